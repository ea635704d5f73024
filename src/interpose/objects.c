#include "interpose/objects.h"

#include "base/counter.h"
#include "base/wait.h"
#include <pthread.h>
#include <string.h>

#define RUNTIME_VERSION_PREFIX "libcudart.so."

/* dl_iterate_phdr takes a lock that glibc doesn't reset in a forked child, whose first dlopen would
 * then hang. So a fork waits for our walks, and the frequent one is left out during a fork. */
static _Atomic unsigned walks;
static _Atomic unsigned forks;

static int walk(int (*visitor)(struct dl_phdr_info *, size_t, void *), void *data) {
    atomic_fetch_add(&walks, 1);
    int result = dl_iterate_phdr(visitor, data);
    atomic_fetch_sub(&walks, 1);
    return result;
}

/* Not for ever: a signal handler may fork from within a walk. */
static void before_fork(void) {
    atomic_fetch_add(&forks, 1);
    uint64_t deadline = deadline_in(SECOND_NS);
    while (atomic_load(&walks) > 0 && !deadline_passed(deadline)) {
        wait_until(deadline_in(MS_NS / 20));
    }
}

static void after_fork_in_parent(void) {
    atomic_fetch_sub(&forks, 1);
}

static void after_fork_in_child(void) {
    STORE(forks, 0);
    STORE(walks, 0);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

struct search {
    const void *address; /* NULL to search by position */
    size_t position;
    size_t visited;
    struct object *object;
};

static int visit(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    struct object object = {
        info->dlpi_name, search->visited++, UINTPTR_MAX, 0, info->dlpi_addr, NULL};
    uintptr_t end = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            end = start + segment->p_memsz > end ? start + segment->p_memsz : end;
        } else if (segment->p_type == PT_DYNAMIC) {
            object.dynamic = (const ElfW(Dyn) *)start;
        }
    }
    object.size = end - object.start;
    *search->object = object;
    return search->address ? (uintptr_t)search->address - object.start < object.size
                           : object.position == search->position;
}

bool object_holding(const void *address, struct object *object) {
    return address && walk(visit, &(struct search){.address = address, .object = object});
}

bool object_at(size_t position, struct object *object) {
    return walk(visit, &(struct search){.position = position, .object = object});
}

static int count_unloads(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    STORE(*(_Atomic uint64_t *)data, 1 + info->dlpi_subs);
    return 1;
}

uint64_t objects_generation(void) {
    static _Atomic uint64_t generation = 1;
    if (LOAD(forks) == 0) {
        /* Counted before the second look, so that either it sees the fork or the fork sees it. */
        atomic_fetch_add(&walks, 1);
        if (atomic_load(&forks) == 0) {
            dl_iterate_phdr(count_unloads, &generation);
        }
        atomic_fetch_sub(&walks, 1);
    }
    return LOAD(generation);
}

static const ElfW(Dyn) * dynamic_entry(const struct object *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry;
        }
    }
    return NULL;
}

/* The dynamic linker relocates some of these entries and leaves others as offsets. */
static const char *dynamic_pointer(const struct object *object, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = dynamic_entry(object, tag);
    if (!entry) {
        return NULL;
    }
    uintptr_t value = entry->d_un.d_ptr;
    return (const char *)(value - object->start < object->size ? value : value + object->bias);
}

/* The linker may store a name as the end of a longer one, so no start is asked for. */
bool object_mentions(const struct object *object, const char *symbol) {
    const char *strings = dynamic_pointer(object, DT_STRTAB);
    const ElfW(Dyn) *size = dynamic_entry(object, DT_STRSZ);
    return strings && size && memmem(strings, size->d_un.d_val, symbol, strlen(symbol) + 1);
}

static bool is_runtime_version(const char *name) {
    return strncmp(name, RUNTIME_VERSION_PREFIX, strlen(RUNTIME_VERSION_PREFIX)) == 0;
}

const char *object_runtime_version(const struct object *object) {
    const char *strings = dynamic_pointer(object, DT_STRTAB);
    for (const char *at = dynamic_pointer(object, DT_VERNEED); strings && at;) {
        const ElfW(Verneed) *need = (const void *)at;
        const ElfW(Vernaux) *version = (const void *)(at + need->vn_aux);
        if (is_runtime_version(strings + version->vna_name)) {
            return strings + version->vna_name;
        }
        at = need->vn_next ? at + need->vn_next : NULL;
    }
    return NULL;
}

bool object_defines_runtime_version(const struct object *object) {
    const char *strings = dynamic_pointer(object, DT_STRTAB);
    for (const char *at = dynamic_pointer(object, DT_VERDEF); strings && at;) {
        const ElfW(Verdef) *definition = (const void *)at;
        const ElfW(Verdaux) *version = (const void *)(at + definition->vd_aux);
        if (!(definition->vd_flags & VER_FLG_BASE) &&
            is_runtime_version(strings + version->vda_name)) {
            return true;
        }
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return false;
}
