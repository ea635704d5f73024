/* Reading and writing that can't disturb the program. Any thread. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <stdbool.h>
#include <stddef.h>

/* Notes which files stdout and stderr are. Call it before the program runs. */
void io_remember_standard_streams(void);

/* The program has pointed descriptor 1 or 2 at another file on purpose. Async-signal-safe. */
void io_stream_redirected(int fd);

/* False once the program has closed descriptor 1 or 2, even if a file has since got that number. */
bool io_stream_is_intended(int fd);

/* Where a program has pointed 1 or 2 at a pipe that it reads itself, as Jupyter does: the copy that
 * it keeps of the original stream. Otherwise -1. */
int io_stream_behind_own_pipe(int fd);

/* Writes it all, or returns false with errno set. Raises neither SIGPIPE nor SIGXFSZ. */
bool io_write(int fd, const char *bytes, size_t length);

/* Like open, with O_CLOEXEC, but yields a high number. With a low one, a program that closes or
 * replaces descriptors it never opened would get our bytes in its file, or its bytes in ours. */
int io_open(const char *path, int flags);

/* Reads a small file as a string. */
bool io_read_file(const char *path, char *text, size_t size);

#endif
