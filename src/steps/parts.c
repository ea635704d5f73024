#include "steps/parts.h"

#include "base/hooks.h"
#include "steps/figures.h"

#define FIRST_CAPACITY 64
#define GROWTH 4
#define PART_LIMIT 4096

struct arena steps_memory = {.quota_bytes = 5 * MIB};

static bool grow(struct parts *parts) {
    size_t capacity = parts->capacity ? GROWTH * (size_t)parts->capacity : FIRST_CAPACITY;
    size_t bytes = capacity * (sizeof *parts->list + 2 * sizeof *parts->rows);
    struct part *list = capacity <= PART_LIMIT ? arena_alloc(&steps_memory, bytes) : NULL;
    if (!list) {
        return false;
    }
    const struct part *old = parts->list;
    parts->list = list;
    parts->rows = (uint16_t *)(list + capacity);
    parts->capacity = (uint32_t)capacity;
    for (uint32_t i = 0; old && i < parts->count; i++) {
        list[i] = old[i];
        *parts_row(parts, list[i].subject) = (uint16_t)(i + 1);
    }
    return true;
}

struct part *parts_add(struct parts *parts, uint16_t subject) {
    static struct part unread;
    if (UNLIKELY(!parts->list || parts->count == parts->capacity) && !grow(parts)) {
        parts->overflowed = true;
        return &unread;
    }
    struct part *part = &parts->list[parts->count++];
    *part = (struct part){.subject = subject};
    *parts_row(parts, subject) = (uint16_t)parts->count;
    return part;
}

/* The latest first, since the way to a row leads only over earlier ones. */
void parts_clear(struct parts *parts) {
    for (uint32_t i = parts->count; i-- > 0;) {
        *parts_row(parts, parts->list[i].subject) = 0;
    }
    parts->count = 0;
    parts->overflowed = false;
}

static uint64_t take(uint64_t *total, uint64_t part, uint64_t whole) {
    uint64_t taken = scaled(*total, part, whole);
    *total -= taken;
    return taken;
}

void parts_move(struct parts *into, struct parts *from, uint64_t part, uint64_t whole) {
    struct part dropped = {0};
    for (uint32_t i = 0; i < from->count; i++) {
        struct part *source = &from->list[i];
        struct part *target = into ? parts_get(into, source->subject) : &dropped;
        target->calls += take(&source->calls, part, whole);
        target->gpu_ns += take(&source->gpu_ns, part, whole);
        target->wait_ns += take(&source->wait_ns, part, whole);
    }
    if (part >= whole) {
        parts_clear(from);
    }
}

void cadence_add(struct cadence *cadence, uint64_t step) {
    uint32_t distance = (uint32_t)lesser(step - cadence->last_step, UINT32_MAX);
    if (cadence->count > 0 && distance == cadence->every) {
        cadence->regular += cadence->regular < UINT32_MAX;
    } else if (2 * (uint64_t)cadence->regular < cadence->count) {
        cadence->every = distance;
        cadence->regular = 1;
    }
    cadence->count += cadence->count < UINT32_MAX;
    cadence->last_step = step;
}

uint32_t cadence_every(const struct cadence *cadence, uint32_t least_count) {
    bool is_regular = cadence->count >= least_count && cadence->every > 1 &&
                      5 * (uint64_t)cadence->regular >= 4 * (uint64_t)(cadence->count - 1);
    return is_regular ? cadence->every : 0;
}

void parts_add_step(struct parts *loop, const struct parts *step, uint64_t number,
                    uint64_t launches) {
    for (uint32_t i = 0; i < step->count; i++) {
        const struct part *part = &step->list[i];
        struct part *total = parts_get(loop, part->subject);
        total->calls += part->calls;
        total->gpu_ns += part->gpu_ns;
        total->gpu_squares += (double)part->gpu_ns * (double)part->gpu_ns;
        total->begun += part->begun;
        total->wall_ns += part->wall_ns;
        total->wait_ns += part->wait_ns;
        if (part->calls > 0) {
            cadence_add(&total->steps, number);
            total->step_launches += launches;
        }
    }
    loop->overflowed |= step->overflowed;
}

void main_parts_add(struct main_parts *parts, uint16_t subject, uint64_t ns) {
    size_t least = 0;
    for (size_t i = 0; i < MAIN_PARTS; i++) {
        if (parts->subjects[i] == subject && parts->ns[i] > 0) {
            parts->ns[i] += ns;
            return;
        }
        least = parts->ns[i] < parts->ns[least] ? i : least;
    }
    if (ns > parts->ns[least]) {
        parts->subjects[least] = subject;
        parts->ns[least] = ns;
    }
}

void main_parts_merge(struct main_parts *into, const struct main_parts *more) {
    for (size_t i = 0; i < MAIN_PARTS && more->ns[i] > 0; i++) {
        main_parts_add(into, more->subjects[i], more->ns[i]);
    }
}

uint64_t main_parts_ns(const struct main_parts *parts, uint16_t subject) {
    for (size_t i = 0; i < MAIN_PARTS; i++) {
        if (parts->subjects[i] == subject) {
            return parts->ns[i];
        }
    }
    return 0;
}

static void reset_after_fork(void) {
    arena_release(&steps_memory);
}
AFTER_FORK(reset_after_fork);
