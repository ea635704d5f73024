/* Names of native functions, from the symbol table of the file that holds them. */
#include "base/hooks.h"
#include "base/io.h"
#include "base/symbols.h"
#include "stacks/activity.h"
#include "stacks/native.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Places of one file that are named in one pass over its symbols. */
#define BATCH 64

static _Atomic uint32_t places_named;

static bool read_at(int fd, void *into, size_t bytes, uint64_t offset) {
    return pread(fd, into, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* A stripped file still has the symbols that it exports. */
static bool find_symbols(int fd, ElfW(Shdr) * symbols, ElfW(Shdr) * names) {
    ElfW(Ehdr) file;
    if (!read_at(fd, &file, sizeof file, 0) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0) {
        return false;
    }
    ElfW(Shdr) section;
    for (size_t i = 0; i < file.e_shnum && symbols->sh_type != SHT_SYMTAB &&
                       read_at(fd, &section, sizeof section, file.e_shoff + i * sizeof section);
         i++) {
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) {
            *symbols = section;
        }
    }
    return read_at(fd, names, sizeof *names, file.e_shoff + symbols->sh_link * sizeof section);
}

static void match_symbols(int fd, const ElfW(Shdr) * table, struct place *const *batch,
                          size_t count, uint32_t *name_offsets) {
    ElfW(Sym) symbols[512];
    for (uint64_t done = 0; done < table->sh_size; done += sizeof symbols) {
        size_t bytes = lesser(table->sh_size - done, sizeof symbols);
        if (!read_at(fd, symbols, bytes, table->sh_offset + done)) {
            return;
        }
        for (const ElfW(Sym) *symbol = symbols; symbol < symbols + bytes / sizeof *symbol;
             symbol++) {
            for (size_t i = 0; ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && i < count; i++) {
                if ((uintptr_t)batch[i]->key.second - symbol->st_value < symbol->st_size) {
                    name_offsets[i] = symbol->st_name;
                }
            }
        }
    }
}

/* Leaves out the parameters, and what the compiler adds to a part of a function, as in "f.cold". */
static void shorten(char *name) {
    int depth = 0;
    for (char *at = name; *at; at++) {
        depth += (*at == '<' || *at == '{') - (*at == '>' || *at == '}');
        if (depth == 0 && at > name && (*at == '.' || *at == '(') &&
            strncmp(at, "(anonymous", 10) != 0 && strncmp(at, "()(", 3) != 0) {
            *at = '\0';
            return;
        }
    }
}

/* gfortran's "__grid_MOD_advect" becomes "grid::advect". */
static void join_fortran_module(char *name) {
    const char *joint = strncmp(name, "__", 2) == 0 ? strstr(name + 2, "_MOD_") : NULL;
    if (joint) {
        char joined[NAME_BYTES];
        snprintf(joined, sizeof joined, "%.*s::%s", (int)(joint - name - 2), name + 2,
                 joint + strlen("_MOD_"));
        memcpy(name, joined, sizeof joined);
    }
}

/* `symbol` is NULL if the file has none for that place. */
static void set_name(struct place *place, const char *symbol, bool demangles) {
    const struct function *object = place->key.first;
    char name[NAME_BYTES];
    char *(*demangle)(const char *, char *, size_t *, int *) =
        symbol && demangles && strncmp(symbol, "_Z", 2) == 0
            ? symbols_find(RTLD_DEFAULT, "__cxa_demangle")
            : NULL;
    char *readable = demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
    if (symbol) {
        snprintf(name, sizeof name, "%.*s", NAME_BYTES - 1, readable ? readable : symbol);
        shorten(name);
        join_fortran_module(name);
    } else {
        snprintf(name, sizeof name, "0x%" PRIxPTR, (uintptr_t)place->key.second);
    }
    if (readable) {
        free(readable);
    }
    STORE(place->symbol,
          function_of(object->key.text, name, standing_of_symbol(object, symbol), 0));
}

static void name_batch(struct place *const *batch, size_t count, bool demangles) {
    const struct function *object = batch[0]->key.first;
    uint32_t name_offsets[BATCH] = {0};
    ElfW(Shdr) symbols = {0};
    ElfW(Shdr) names = {0};
    int fd = io_open(object->key.text, O_RDONLY | O_NONBLOCK);
    struct stat opened;
    bool is_open = fd >= 0 && fstat(fd, &opened) == 0;
    if (is_open && find_symbols(fd, &symbols, &names)) {
        match_symbols(fd, &symbols, batch, count, name_offsets);
    }
    for (size_t i = 0; i < count; i++) {
        char symbol[2048] = "";
        bool found = name_offsets[i] && pread(fd, symbol, sizeof symbol - 1,
                                              (off_t)(names.sh_offset + name_offsets[i])) > 0;
        set_name(batch[i], found ? symbol : NULL, demangles);
    }
    /* A program that closes all descriptors may have a file of its own under this number by now. */
    struct stat now;
    if (is_open && fstat(fd, &now) == 0 && now.st_ino == opened.st_ino &&
        now.st_dev == opened.st_dev) {
        close(fd);
    }
}

static bool lacks_name(const struct place *place) {
    return place_is_native(place) && !LOAD(place->symbol);
}

void native_name_places(bool demangles) {
    uint32_t end = LOAD(places.ids_used);
    uint32_t first_missing = end;
    for (uint32_t id = LOAD(places_named); id < end; id++) {
        struct place *batch[BATCH] = {table_at(&places, id)};
        /* The newest may not be listed yet. */
        first_missing = !batch[0] && id + BATCH > end && id < first_missing ? id : first_missing;
        if (!batch[0] || !lacks_name(batch[0])) {
            continue;
        }
        size_t count = 1;
        for (uint32_t other = id + 1; count < BATCH && other < end; other++) {
            struct place *place = table_at(&places, other);
            if (place && lacks_name(place) && place->key.first == batch[0]->key.first) {
                batch[count++] = place;
            }
        }
        name_batch(batch, count, demangles);
    }
    STORE(places_named, first_missing);
}

static void reset_after_fork(void) {
    STORE(places_named, 0);
}
AFTER_FORK(reset_after_fork);
