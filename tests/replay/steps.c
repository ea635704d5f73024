#include "steps.h"

#include <allocate.h>
#include <err.h>
#include <stdbool.h>
#include <sysexits.h>

static bool read_numbers(char **rest, int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char *field = strsep(rest, "\t"), *end;
        numbers[i] = strtoll(field, &end, 10);
        if (end == field || *end || !*rest) {
            return false;
        }
    }
    return true;
}

static bool read_step(struct steps *steps, char *line) {
    int64_t numbers[14];
    if (!read_numbers(&line, numbers, sizeof numbers / sizeof *numbers)) {
        return false;
    }
    const int64_t *next = numbers;
    struct step *step = &steps->items[steps->count];
    step->call = (enum call)(*next++);
    step->thread = (size_t)*next++;
    step->stream = (size_t)*next++;
    step->start_ns = (uint64_t)*next++;
    step->host_ns = (uint64_t)*next++;
    step->bytes = (uint64_t)*next++;
    step->script.cpu_ns = (uint64_t)*next++;
    step->script.handover_ns = (uint64_t)*next++;
    step->script.dispatch_ns = (uint64_t)*next++;
    step->script.gpu_ns = (uint64_t)*next++;
    step->script.waits = (int)*next++;
    step->script.return_ns = *next++;
    step->hold_ns = (uint64_t)*next++;
    step->hold_behind = (size_t)*next < steps->count ? &steps->items[*next] : NULL;
    step->name = duplicate(strsep(&line, "\n"));
    return step->call <= RANGE_POP && step->thread < MAX_THREADS && step->stream < MAX_STREAMS;
}

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

struct steps steps_read(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) {
        err(EX_NOINPUT, "%s", path);
    }
    char *line = NULL;
    size_t room = 0, lines = 0;
    while (getline(&line, &room, file) > 0) {
        lines++;
    }
    rewind(file);
    struct steps steps = {.items = allocate(lines * sizeof *steps.items), .largest_bytes = 1};
    for (; steps.count < lines; steps.count++) {
        if (getline(&line, &room, file) <= 0 || !read_step(&steps, line)) {
            errx(EX_DATAERR, "%s:%zu: not a step", path, steps.count + 1);
        }
        const struct step *step = &steps.items[steps.count];
        steps.threads = larger(steps.threads, step->thread + 1);
        steps.streams = larger(steps.streams, step->stream + 1);
        steps.span_ns = larger(steps.span_ns, step->start_ns + step->host_ns);
        steps.largest_bytes = larger(steps.largest_bytes, step->bytes);
    }
    if (steps.span_ns == 0) {
        errx(EX_DATAERR, "%s: nothing to play", path);
    }
    free(line);
    fclose(file);
    return steps;
}
