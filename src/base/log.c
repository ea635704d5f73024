#include "base/log.h"

#include "base/io.h"
#include "base/text.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOG_COLUMNS 400

void log_warning(const char *format, ...) {
    int saved_errno = errno;
    char raw[1024] = "gputime: ";
    char line[TEXT_BYTES(LOG_COLUMNS)];
    size_t length = strlen(raw);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw + length, sizeof raw - length, format, arguments);
    va_end(arguments);
    length = strlen(text_display(line, raw, LOG_COLUMNS));
    line[length] = '\n';
    if (io_stream_is_intended(STDERR_FILENO)) {
        io_write(STDERR_FILENO, line, length + 1);
    }
    errno = saved_errno;
}

const char *log_error_text(int error) {
#if __GLIBC_PREREQ(2, 32)
    const char *text = strerrordesc_np(error);
    return text ? text : "unknown error";
#else
    return strerror(error);
#endif
}
