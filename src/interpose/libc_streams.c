/* The calls by which a program points stdout or stderr somewhere on purpose. An open or a dup that
 * happens to yield 1 or 2 is not among them: that file may hold the program's data. */
#undef _FILE_OFFSET_BITS /* or freopen would be another name for freopen64 */
#include "base/io.h"
#include "interpose/libc_next.h"
#include "process/life.h"
#include <stdio.h>
#include <unistd.h>

DECLARE_NEXT(dup2, int, int, int)
DECLARE_NEXT(dup3, int, int, int, int)
DECLARE_NEXT(freopen, FILE *, const char *, const char *, FILE *)

/* The child of a vfork shares our memory, but not our descriptors. */
static int note_redirection(int fd) {
    if ((fd == STDOUT_FILENO || fd == STDERR_FILENO) && getpid() == life_pid) {
        io_stream_redirected(fd);
    }
    return fd;
}

EXPORTED int dup2(int fd, int fd2) {
    return note_redirection(next_dup2()(fd, fd2));
}

EXPORTED int dup3(int fd, int fd2, int flags) {
    return note_redirection(next_dup3()(fd, fd2, flags));
}

EXPORTED FILE *freopen(const char *filename, const char *modes, FILE *stream) {
    FILE *opened = next_freopen()(filename, modes, stream);
    if (opened && (stream == stdout || stream == stderr)) {
        note_redirection(fileno(opened));
    }
    return opened;
}

/* On a 64-bit machine the two are the same. */
EXPORTED FILE *freopen64(const char *filename, const char *modes, FILE *stream) {
    return freopen(filename, modes, stream);
}
