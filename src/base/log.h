/* One-line warnings on the program's stderr. Any thread; errno is kept. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdatomic.h>

/* The whole line is escaped, so arguments may be users' text. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* strerror without its locks and translations. */
const char *log_error_text(int error);

#define LOG_ONCE(...)                               \
    do {                                            \
        static atomic_flag said = ATOMIC_FLAG_INIT; \
        if (!atomic_flag_test_and_set(&said)) {     \
            log_warning(__VA_ARGS__);               \
        }                                           \
    } while (0)

#endif
