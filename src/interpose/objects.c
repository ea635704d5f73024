#include "interpose/objects.h"

#include <string.h>

#define RUNTIME_VERSION_PREFIX "libcudart.so."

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
    return address &&
           dl_iterate_phdr(visit, &(struct search){.address = address, .object = object});
}

bool object_at(size_t position, struct object *object) {
    return dl_iterate_phdr(visit, &(struct search){.position = position, .object = object});
}

static int count_changes(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    *(uint64_t *)data = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

uint64_t objects_generation(void) {
    uint64_t generation = 0;
    dl_iterate_phdr(count_changes, &generation);
    return generation;
}

/* The dynamic linker relocates some of these entries and leaves others as offsets. */
static const char *dynamic_pointer(const struct object *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            uintptr_t value = entry->d_un.d_ptr;
            return (const char *)(value - object->start < object->size ? value
                                                                       : value + object->bias);
        }
    }
    return NULL;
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
