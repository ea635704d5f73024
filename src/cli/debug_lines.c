#include "cli/debug_lines.h"

#include "base/pool.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* libdw is opened by name, so that one binary serves machines with and without it. These are the
 * parts of <elfutils/libdwfl.h> that it needs. */
struct dwfl_callbacks {
    void *find_elf;
    void *find_debuginfo;
    void *section_address;
    char **debuginfo_path;
};

/* clang-format off */
#define LIBDW_CALLS(X)                                                                             \
    X(void *, dwfl_begin, const struct dwfl_callbacks *)                                           \
    X(void, dwfl_end, void *)                                                                      \
    X(void *, dwfl_report_elf, void *, const char *, const char *, int, uint64_t, bool)            \
    X(int, dwfl_report_end, void *, void *, void *)                                                \
    X(void *, dwfl_module_getelf, void *, uint64_t *)                                              \
    X(int, dwfl_module_build_id, void *, const unsigned char **, uint64_t *)                       \
    X(void *, dwfl_module_getsrc, void *, uint64_t)                                                \
    X(const char *, dwfl_lineinfo, void *, uint64_t *, int *, int *, uint64_t *, uint64_t *)       \
    X(void *, dwfl_module_addrdie, void *, uint64_t, uint64_t *)                                   \
    X(int, dwarf_getscopes, void *, uint64_t, struct dwarf_die **)                                 \
    X(int, dwarf_getscopes_die, struct dwarf_die *, struct dwarf_die **)                           \
    X(int, dwarf_tag, struct dwarf_die *)                                                          \
    X(const char *, dwarf_diename, struct dwarf_die *)                                             \
    X(void *, dwarf_attr, struct dwarf_die *, unsigned, struct dwarf_die *)                        \
    X(int, dwarf_formudata, void *, uint64_t *)                                                    \
    X(int, dwarf_getsrcfiles, void *, void **, size_t *)                                           \
    X(const char *, dwarf_filesrc, void *, size_t, uint64_t *, uint64_t *)                         \
    X(int, dwfl_build_id_find_debuginfo, void)
/* clang-format on */

/* The size of a Dwarf_Die, which also holds a Dwarf_Attribute. */
struct dwarf_die {
    void *opaque[4];
};

enum {
    TAG_INLINED_SUBROUTINE = 0x1d,
    TAG_SUBPROGRAM = 0x2e,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59
};

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
LIBDW_CALLS(DECLARE)

struct object {
    void *session;
    void *module; /* NULL if the file is gone, or is not the one that ran */
    uint64_t bias;
    struct object *next;
};

struct resolver {
    struct pool *pool;
    struct lookup by_path;
    struct object *objects;
};

static bool load_libdw(void) {
    static void *library;
    library = library ? library : dlopen("libdw.so.1", RTLD_NOW);
    bool whole = library;
#define FIND(result, name, ...) whole = whole && (name = dlsym(library, #name));
    LIBDW_CALLS(FIND)
    return whole;
}

static bool has_build_id(void *module, const char *wanted) {
    const unsigned char *bytes = NULL;
    uint64_t address;
    int count = dwfl_module_build_id(module, &bytes, &address);
    char text[129] = "";
    for (size_t i = 0; (int)i < count && 2 * i + 2 < sizeof text; i++) {
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    }
    return strcmp(text, wanted ? wanted : "") == 0;
}

static const struct object *object_of(struct resolver *resolver,
                                      const struct profile_frame *frame) {
    static struct dwfl_callbacks callbacks;
    callbacks.find_debuginfo = dwfl_build_id_find_debuginfo;
    char key[4096];
    snprintf(key, sizeof key, "%.128s %s", frame->build_id ? frame->build_id : "", frame->object);
    void **place = lookup_place(&resolver->by_path, resolver->pool, NULL, NULL, key);
    if (*place) {
        return *place;
    }
    struct object *object = *place = pool_alloc(resolver->pool, 1, sizeof *object);
    object->next = resolver->objects;
    resolver->objects = object;
    struct stat status;
    if (stat(frame->object, &status) == 0 && S_ISREG(status.st_mode) &&
        (object->session = dwfl_begin(&callbacks))) {
        void *module = dwfl_report_elf(object->session, frame->object, frame->object, -1, 0, true);
        dwfl_report_end(object->session, NULL, NULL);
        bool is_right = module && dwfl_module_getelf(module, &object->bias) &&
                        has_build_id(module, frame->build_id);
        object->module = is_right ? module : NULL;
    }
    return object;
}

struct source_line {
    const char *path;
    uint64_t line;
    const char *function;
};

/* The toolkit's and the system's headers, and the stubs that nvcc writes. */
static bool is_foreign(const char *path) {
    return strncmp(path, "/usr/include/", 13) == 0 || strstr(path, ".stub.c") ||
           (strstr(path, "/include/") && (strstr(path, "cuda") || strstr(path, "/c++/")));
}

static uint64_t number_of(struct dwarf_die *die, unsigned attribute) {
    struct dwarf_die room;
    uint64_t number = 0;
    dwarf_formudata(dwarf_attr(die, attribute, &room), &number);
    return number;
}

/* Moves out of inlined calls until the line is the program's own, and names its function. */
static void follow_inlining(void *module, uint64_t address, struct source_line *source) {
    uint64_t bias = 0;
    void *unit = dwfl_module_addrdie(module, address, &bias);
    struct dwarf_die *innermost = NULL;
    struct dwarf_die *scopes = NULL;
    void *files = NULL;
    int count = unit && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
                        dwarf_getscopes(unit, address - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != TAG_SUBPROGRAM; i++) {
        if (dwarf_tag(&scopes[i]) != TAG_INLINED_SUBROUTINE) {
            continue;
        }
        const char *path = dwarf_filesrc(files, number_of(&scopes[i], AT_CALL_FILE), NULL, NULL);
        if (!is_foreign(source->path) || !path) {
            source->function = dwarf_diename(&scopes[i]);
            break;
        }
        *source = (struct source_line){path, number_of(&scopes[i], AT_CALL_LINE), NULL};
    }
    free(innermost);
    free(scopes);
}

/* Each name is kept once, for as long as the command runs. */
static const char *kept(const char *text) {
    static struct pool pool;
    static struct lookup texts;
    void **place = lookup_place(&texts, &pool, NULL, NULL, text);
    return *place = *place ? *place : pool_text(&pool, text);
}

static void resolve(struct resolver *resolver, struct profile_frame *frame) {
    const struct object *object =
        frame->object && frame->line == 0 && load_libdw() ? object_of(resolver, frame) : NULL;
    if (!object || !object->module) {
        return;
    }
    uint64_t address = frame->address + object->bias;
    void *row = dwfl_module_getsrc(object->module, address);
    int line = 0;
    const char *path = row ? dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL) : NULL;
    if (!path || line <= 0) {
        return;
    }
    struct source_line source = {path, (uint64_t)line, NULL};
    follow_inlining(object->module, address, &source);
    const char *slash = strrchr(source.path, '/');
    frame->file = kept(slash ? slash + 1 : source.path);
    frame->line = source.line;
    frame->function = source.function ? kept(source.function) : frame->function;
}

static void resolve_all(struct resolver *resolver, struct profile_frame *frames, size_t count) {
    for (size_t i = 0; i < count; i++) {
        resolve(resolver, &frames[i]);
    }
}

static void resolve_finding(struct resolver *resolver, struct profile_finding *finding) {
    resolve(resolver, &finding->at);
    resolve(resolver, &finding->via);
    resolve(resolver, &finding->after);
}

static void resolve_hang(struct resolver *resolver, const struct profile_hang *hang) {
    for (size_t i = 0; i < hang->thread_count; i++) {
        resolve_all(resolver, hang->threads[i].frames, hang->threads[i].frame_count);
    }
}

void debug_lines_add(struct profile *profile) {
    struct pool pool = {0};
    struct resolver resolver = {.pool = &pool};
    for (size_t i = 0; i < profile->finding_count; i++) {
        resolve_finding(&resolver, profile->findings[i]);
    }
    for (size_t i = 0; i < profile->idle_stack_count; i++) {
        resolve_all(&resolver, profile->idle_stacks[i]->frames,
                    profile->idle_stacks[i]->frame_count);
    }
    for (size_t i = 0; i < profile->wait_count; i++) {
        resolve(&resolver, &profile->waits[i]->at);
    }
    resolve_hang(&resolver, &profile->hang);
    for (size_t i = 0; i < profile->member_count; i++) {
        resolve_hang(&resolver, &profile->members[i].hang);
        for (size_t j = 0; j < profile->members[i].finding_count; j++) {
            resolve_finding(&resolver, &profile->members[i].findings[j]);
        }
    }
    for (const struct object *object = resolver.objects; object; object = object->next) {
        if (object->session) {
            dwfl_end(object->session);
        }
    }
    pool_release(&pool);
}
