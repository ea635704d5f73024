#include "stacks/peek.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel reads the new signal mask before it finds that the request is invalid, so this changes
 * nothing. Every sandbox allows the call. */
bool peek_is_readable(uintptr_t address) {
    return address >= PEEK_BLOCK_BYTES &&
           syscall(SYS_rt_sigprocmask, -1, address & ~(uintptr_t)7, NULL, 8) == -1 &&
           errno == EINVAL;
}

static const char *block_at(struct peek_copies *copies, uintptr_t start) {
    size_t slot = 0;
    while (slot < PEEK_BLOCKS && copies->starts[slot] != start) {
        slot++;
    }
    if (slot == PEEK_BLOCKS) {
        slot = copies->copied++ % PEEK_BLOCKS;
        struct iovec to = {copies->blocks[slot], PEEK_BLOCK_BYTES};
        struct iovec from = {(void *)start, PEEK_BLOCK_BYTES};
        long copied = syscall(SYS_process_vm_readv, copies->reader, &to, 1, &from, 1, 0);
        copies->starts[slot] = copied == PEEK_BLOCK_BYTES ? start : 0;
        if (copied < 0 && errno != EFAULT && errno != ENOMEM) {
            copies->error = errno;
        }
    }
    return copies->starts[slot] == start ? copies->blocks[slot] : NULL;
}

bool peek_with_care(struct peek how, void *to, uintptr_t from, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        size_t offset = (from + done) % PEEK_BLOCK_BYTES;
        uintptr_t start = from + done - offset;
        const char *block = start == 0                ? NULL
                            : how.copies              ? block_at(how.copies, start)
                            : peek_is_readable(start) ? (const char *)start
                                                      : NULL;
        if (!block) {
            return false;
        }
        size_t part = lesser(bytes - done, PEEK_BLOCK_BYTES - offset);
        memcpy((char *)to + done, block + offset, part);
        done += part;
    }
    return true;
}
