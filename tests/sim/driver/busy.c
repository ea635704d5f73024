/* The time in which any stream of a device runs: the union of its work, in bounded memory.
 *
 * Streams queue work out of order, but never in the past. So spans wait in a heap until their start
 * has passed, and are then swept in order. */
#include "driver.h"

/* With more separate spans than this still in the future, the earliest are swept ahead of time, and
 * work that is later queued into the gaps between them is not counted. */
#define MAX_SPANS 65536

struct span {
    uint64_t start_ns, end_ns;
};

struct sweep {
    uint64_t busy_ns, covered_until_ns;
};

static struct timeline {
    struct sweep swept;
    struct span growing; /* back-to-back work joins this, and never reaches the heap */
    struct span *heap;
    size_t count;
} timelines[MAX_DEVICES];

static void sweep_over(struct sweep *sweep, struct span span) {
    if (span.end_ns > sweep->covered_until_ns) {
        sweep->busy_ns += span.end_ns - later(span.start_ns, sweep->covered_until_ns);
        sweep->covered_until_ns = span.end_ns;
    }
}

static void push(struct timeline *line, struct span span) {
    size_t at = line->count++;
    for (; at > 0 && line->heap[(at - 1) / 2].start_ns > span.start_ns; at = (at - 1) / 2) {
        line->heap[at] = line->heap[(at - 1) / 2];
    }
    line->heap[at] = span;
}

static void sweep_earliest(struct timeline *line) {
    struct span *heap = line->heap;
    sweep_over(&line->swept, heap[0]);
    struct span last = heap[--line->count];
    size_t at = 0;
    for (size_t child = 1; child < line->count; at = child, child = 2 * at + 1) {
        child += child + 1 < line->count && heap[child + 1].start_ns < heap[child].start_ns;
        if (heap[child].start_ns >= last.start_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = last;
}

void busy_add(CUdevice device, uint64_t now_ns, uint64_t start_ns, uint64_t end_ns) {
    struct timeline *line = &timelines[device];
    if (start_ns >= line->growing.start_ns && start_ns <= line->growing.end_ns) {
        line->growing.end_ns = later(line->growing.end_ns, end_ns);
        return;
    }
    if (!line->heap) {
        line->heap = allocate(MAX_SPANS * sizeof *line->heap);
    }
    push(line, line->growing);
    line->growing = (struct span){start_ns, end_ns};
    while (line->count == MAX_SPANS || (line->count > 0 && line->heap[0].start_ns <= now_ns)) {
        sweep_earliest(line);
    }
}

/* Works on a copy, since more may yet be queued between the spans that are still in the future. */
uint64_t busy_ns(CUdevice device) {
    struct timeline copy = timelines[device];
    copy.heap = allocate((copy.count + 1) * sizeof *copy.heap);
    if (copy.count > 0) {
        memcpy(copy.heap, timelines[device].heap, copy.count * sizeof *copy.heap);
    }
    push(&copy, copy.growing);
    while (copy.count > 0) {
        sweep_earliest(&copy);
    }
    free(copy.heap);
    return copy.swept.busy_ns;
}
