#include "stacks/native.h"

#include "base/hooks.h"
#include "base/symbols.h"
#include "stacks/activity.h"
#include "stacks/peek.h"
#include "stacks/unwind.h"
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#define DEPTH_LIMIT 48
#define BUILD_ID_BYTES 32
/* No frame is this large; a Fortran procedure's arrays can take megabytes. */
#define LARGEST_FRAME (256 * MIB)

/* What is known of one call instruction. Threads that race to fill it in write the same values. */
struct call_site {
    struct key key; /* first: an address inside the instruction */
    _Atomic(struct place *) place;
    _Atomic int32_t frame_offset, return_offset, saved_offset;
    _Atomic bool from_frame_pointer, has_rule, ready;
};

static struct table call_sites = TABLE_OF(struct call_site, 2048, MIB / 8);

struct owner {
    uintptr_t pc;
    uintptr_t bias;
    const uint8_t *unwind_index;
    char path[PATH_BYTES];
    char build_id[2 * BUILD_ID_BYTES + 1];
};

static void read_build_id(const char *notes, size_t bytes, char *into) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t data = at + sizeof *note + ((note->n_namesz + 3) & ~3U);
        at = data + ((note->n_descsz + 3) & ~3U);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= BUILD_ID_BYTES && at <= bytes) {
            for (size_t i = 0; i < note->n_descsz; i++) {
                snprintf(into + 2 * i, 3, "%02x", (unsigned char)notes[data + i]);
            }
        }
    }
}

static int find_owner(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct owner *owner = argument;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    bool owns = false;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        owns = owns || (part->p_type == PT_LOAD &&
                        owner->pc - object->dlpi_addr - part->p_vaddr < part->p_memsz);
    }
    for (const ElfW(Phdr) *part = object->dlpi_phdr; owns && part < end; part++) {
        const void *start = (const void *)(object->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_GNU_EH_FRAME) {
            owner->unwind_index = start;
        } else if (part->p_type == PT_NOTE && part->p_align == 4) {
            read_build_id(start, part->p_memsz, owner->build_id);
        }
    }
    if (owns) {
        owner->bias = object->dlpi_addr;
        snprintf(owner->path, sizeof owner->path, "%s", object->dlpi_name);
    }
    return owns;
}

SLOW_PATH static void learn(struct call_site *site) {
    struct owner owner = {.pc = (uintptr_t)site->key.first};
    struct unwind_rule rule = {0};
    if (dl_iterate_phdr(find_owner, &owner)) {
        /* The program itself has no name in the linker's list. */
        if (owner.path[0] || readlink("/proc/self/exe", owner.path, sizeof owner.path - 1) > 0) {
            struct function *object =
                function_of(owner.path, owner.build_id, standing_of_object(owner.path), 0);
            bool is_ours = symbols_is_ours(site->key.first);
            STORE(site->place, is_ours ? NULL : place_in_object(object, owner.pc - owner.bias));
        }
        STORE(site->has_rule, unwind_rule_at(owner.unwind_index, owner.pc, &rule));
    }
    STORE(site->frame_offset, rule.frame_offset);
    STORE(site->return_offset, rule.return_offset);
    STORE(site->saved_offset, rule.saved_offset);
    STORE(site->from_frame_pointer, rule.from_frame_pointer);
    STORE(site->ready, true);
}

/* Hand-written assembly may describe its frame wrongly, so no address is taken on trust. */
__attribute__((no_sanitize("address", "thread"))) static bool
read_stack(struct stack_blocks *blocks, uintptr_t address, uintptr_t *word) {
    uintptr_t block = address / PEEK_BLOCK_BYTES;
    uintptr_t *known = &blocks->readable[block % LENGTH(blocks->readable)];
    if (address % sizeof *word != 0 || block == 0 ||
        (*known != block && !peek_is_readable(address))) {
        return false;
    }
    *known = block;
    *word = *(const uintptr_t *)address;
    return true;
}

__attribute__((noinline)) const struct stack *native_own_stack(struct stack_blocks *blocks) {
    uintptr_t frame_pointer = *(const uintptr_t *)__builtin_frame_address(0);
    uintptr_t stack_pointer = (uintptr_t)__builtin_dwarf_cfa();
    uintptr_t returns_to = (uintptr_t)__builtin_return_address(0);
    struct place *frames[DEPTH_LIMIT];
    size_t count = 0;
    while (count < DEPTH_LIMIT) {
        /* AArch64 may sign the address in its top bits. */
        const void *pc = (const void *)((returns_to & UINT64_MAX >> 16) - 1);
        struct call_site *site = table_find_or_add(&call_sites, (struct key){.first = pc});
        if (!site) {
            return NULL;
        }
        if (UNLIKELY(!LOAD(site->ready))) {
            learn(site);
        }
        frames[count] = LOAD(site->place);
        count += !symbols_is_ours(pc);
        uintptr_t frame = (LOAD(site->from_frame_pointer) ? frame_pointer : stack_pointer) +
                          (uintptr_t)LOAD(site->frame_offset);
        int32_t saved_offset = LOAD(site->saved_offset);
        if (!LOAD(site->has_rule) || frame - stack_pointer - 1 >= LARGEST_FRAME ||
            !read_stack(blocks, frame + (uintptr_t)LOAD(site->return_offset), &returns_to) ||
            (saved_offset &&
             !read_stack(blocks, frame + (uintptr_t)saved_offset, &frame_pointer))) {
            break;
        }
        stack_pointer = frame;
    }
    return stack_of(frames, count);
}

static void reset_after_fork(void) {
    table_release(&call_sites);
}
AFTER_FORK(reset_after_fork);
