#include "api/timer_lines.h"

#include "base/text.h"
#include "report/figure.h"
#include "timers/stream.h"
#include "timers/timers.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#define NAME_COLUMNS 200
#define LINE_SPARE_BYTES 80
#define NAME_SPARE_BYTES 40

static bool parse_unit(const char *word, enum time_unit *unit) {
    static const char *const words[] = {
        [UNIT_AUTO] = "auto", [UNIT_S] = "s", [UNIT_MS] = "ms", [UNIT_US] = "us"};
    for (*unit = UNIT_AUTO; *unit < LENGTH(words); ++*unit) {
        if (!word || strcmp(word, words[*unit]) == 0) {
            return true;
        }
    }
    return false;
}

static struct figure figure_seconds(double seconds, enum time_unit unit) {
    double ns = seconds * (double)SECOND_NS + 0.5;
    return seconds >= 0 && ns < (double)INT64_MAX ? figure_time((uint64_t)ns, unit)
                                                  : (struct figure){"unmeasured"};
}

static int deliver(const char *line, char *text, size_t size) {
    size_t bytes = strlen(line) + 1;
    if (!text || bytes > size) {
        return GPUTIME_BAD_ARGUMENT;
    }
    memcpy(text, line, bytes);
    return GPUTIME_OK;
}

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...) {
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

int line_of_time(double seconds, const char *unit_word, char *text, size_t size) {
    enum time_unit unit;
    return parse_unit(unit_word, &unit) ? deliver(figure_seconds(seconds, unit).text, text, size)
                                        : GPUTIME_BAD_UNIT;
}

int line_of_timer(gputime_timer *timer, const char *unit_word, char *text, size_t size) {
    enum time_unit unit;
    if (!parse_unit(unit_word, &unit)) {
        return GPUTIME_BAD_UNIT;
    }
    if (!timer) {
        return deliver("", text, size);
    }
    struct gputime_reading reading;
    int status = timer_read(timer, 0, &reading);
    if (status != GPUTIME_OK) {
        return status;
    }
    char line[TEXT_BYTES(NAME_COLUMNS) + LINE_SPARE_BYTES];
    text_display(line, timer_name(timer), NAME_COLUMNS);
    append(line, sizeof line, ":");
    if (reading.cpu >= 0) {
        append(line, sizeof line, " CPU %s", figure_seconds(reading.cpu, unit).text);
    }
    if (timer_flags(timer) & GPUTIME_GPU) {
        append(line, sizeof line, "%s GPU %s", reading.cpu >= 0 ? "," : "",
               figure_seconds(reading.gpu, unit).text);
    }
    return deliver(line, text, size);
}

/* Walks the chosen timers, and passes over names that the group doesn't have. */
struct choice {
    gputime_group *group;
    const char *const *names;
    gputime_timer *timer;
    char name[TEXT_BYTES(NAME_COLUMNS)];
};

static bool choose_next(struct choice *choice) {
    choice->timer = choice->names ? NULL : group_next(choice->group, choice->timer);
    while (!choice->timer && choice->names && *choice->names) {
        choice->timer = group_find(choice->group, *choice->names++, false);
    }
    if (choice->timer) {
        text_display(choice->name, timer_name(choice->timer), NAME_COLUMNS);
    }
    return choice->timer;
}

static void append_memory(char *text, size_t size) {
    size_t used = 0;
    size_t total = 0;
    int saved_errno = errno;
    append(text, size, "%sdevice memory: ", *text ? " | " : "");
    if (timer_stream_memory_in_use(&used, &total)) {
        append(text, size, "%s of %s MiB", figure_count((used + MIB / 2) / MIB).text,
               figure_count((total + MIB / 2) / MIB).text);
    } else {
        append(text, size, "unmeasured");
    }
    errno = saved_errno;
}

int line_of_group(gputime_group *group, const char *const *names, double normalizer, unsigned flags,
                  const char *unit_word, char *text, size_t size) {
    enum time_unit unit;
    if (!parse_unit(unit_word, &unit)) {
        return GPUTIME_BAD_UNIT;
    }
    /* The room is checked first, since reading may reset the timers. */
    size_t needed = LINE_SPARE_BYTES;
    for (struct choice choice = {.group = group, .names = names}; group && choose_next(&choice);) {
        needed += strlen(choice.name) + NAME_SPARE_BYTES;
    }
    if (!(normalizer > 0) || !text || size < needed) {
        return GPUTIME_BAD_ARGUMENT;
    }
    *text = '\0';
    for (struct choice choice = {.group = group, .names = names}; group && choose_next(&choice);) {
        struct gputime_reading reading;
        bool mixed;
        timer_read_mixed(choice.timer, flags & GPUTIME_RESET, &reading, &mixed);
        bool stands_in = reading.gpu < 0 && reading.elapsed > 0;
        const char *mark = mixed ? " (partly CPU)" : stands_in ? " (CPU)" : "";
        append(text, size, "%s%s: %s%s", *text ? " | " : "", choice.name,
               figure_seconds(reading.elapsed / normalizer, unit).text, mark);
    }
    if (group && flags & GPUTIME_MEMORY) {
        append_memory(text, size);
    }
    return GPUTIME_OK;
}
