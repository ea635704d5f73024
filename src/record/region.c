#include "record/region.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"

/* The rest of the table and of its memory is kept for each parent's folded row. */
#define NAMED_REGION_BYTES (2 * MIB)

struct table regions = TABLE_OF(struct region, REGION_TABLE_LIMIT, 3 * MIB + MIB / 4);
static struct arena stats_memory = {.quota_bytes = 6 * MIB};

static struct region *main_thread_region(const struct thread_state *state) {
    struct thread_state *main_state = LOAD(main_thread);
    return settings.borrow && main_state && main_state != state ? LOAD(main_state->current) : NULL;
}

struct region *region_for_launch(struct thread_state *state) {
    struct region *region = state ? LOAD(state->current) : NULL;
    if (!region && (region = main_thread_region(state)) && state) {
        state->borrowing = true;
    }
    return region;
}

SLOW_PATH static struct region *add_region(struct key key) {
    static const char folded_name[] = "(other regions)";
    const struct region *parent = key.first;
    struct region *region = NULL;
    if (parent && parent->key.second) {
        count_note(NOTE_FOLDED_REGIONS);
        return NULL;
    }
    if (LOAD(regions.ids_used) < REGION_LIMIT &&
        LOAD(regions.memory.used_bytes) < NAMED_REGION_BYTES) {
        region = table_add(&regions, key);
    }
    if (!region) {
        region = table_find_or_add(
            &regions, (struct key){parent, folded_name, folded_name, sizeof folded_name - 1, 0});
        count_note(region ? NOTE_FOLDED_REGIONS : NOTE_DROPPED_REGIONS);
    }
    return region;
}

static struct region *child_of(const struct region *parent, const char *name) {
    if (UNLIKELY(!name)) {
        LOG_ONCE("gputime_begin was given NULL for a name; the region is called (null)");
        name = "(null)";
    }
    size_t length = strnlen(name, REGION_NAME_LIMIT + 1);
    if (UNLIKELY(length > REGION_NAME_LIMIT)) {
        length = text_clip(name, REGION_NAME_LIMIT);
        count_note(NOTE_CUT_NAMES);
    }
    struct key key = {.first = parent, .text = name, .length = (uint32_t)length};
    struct region *region = table_find(&regions, key);
    return LIKELY(region) ? region : add_region(key);
}

void region_begin(const char *name) {
    struct thread_state *state = thread_state();
    if (UNLIKELY(!state)) {
        this_thread.unowned_depth++;
        count_note(NOTE_DROPPED_REGIONS);
        return;
    }
    uint32_t depth = LOAD(state->depth);
    if (UNLIKELY(depth == REGION_DEPTH_LIMIT || state->skipped_depth > 0)) {
        state->skipped_depth++;
        count_note(depth == REGION_DEPTH_LIMIT ? NOTE_DEEP_REGIONS : NOTE_FOLDED_REGIONS);
        return;
    }
    struct region *parent = LOAD(state->current);
    struct region *region =
        child_of(parent || !state->borrowing ? parent : main_thread_region(state), name);
    if (UNLIKELY(!region)) {
        state->skipped_depth++;
        return;
    }
    STORE(state->frames[depth].region, region);
    STORE(state->frames[depth].start_ns, clock_now_ns());
    STORE(state->current, region);
    STORE(state->depth, depth + 1);
}

static struct region_stats *find_stats(const struct thread_state *state, uint32_t id) {
    _Atomic(struct region_stats *) *page = LOAD(state->stats[id / REGION_PAGE]);
    return page ? LOAD(page[id % REGION_PAGE]) : NULL;
}

const struct region_stats *region_stats_of(const struct thread_state *state, uint32_t id) {
    return find_stats(state, id);
}

SLOW_PATH static struct region_stats *add_stats(struct thread_state *state, uint32_t id) {
    _Atomic(struct region_stats *) *page = LOAD(state->stats[id / REGION_PAGE]);
    if (!page) {
        page = arena_alloc(&stats_memory, REGION_PAGE * sizeof *page);
        STORE(state->stats[id / REGION_PAGE], page);
    }
    struct region_stats *stats = page ? arena_alloc(&stats_memory, sizeof *stats) : NULL;
    if (stats) {
        STORE(page[id % REGION_PAGE], stats);
    }
    return stats;
}

SLOW_PATH static void spill(struct region *region, uint64_t wall_ns, uint64_t children_ns) {
    counter_raise(&region->spilled_max_ns, wall_ns);
    counter_raise(&region->spilled_min_inverted_ns, ~wall_ns);
    counter_add(&region->spilled_children_ns, children_ns);
    counter_add(&region->spilled_ns, wall_ns);
    counter_add(&region->spilled_calls, 1);
}

static void close_innermost(struct thread_state *state) {
    uint32_t depth = LOAD(state->depth) - 1;
    struct frame *frame = &state->frames[depth];
    uint64_t wall_ns = excess(clock_now_ns(), LOAD(frame->start_ns));
    uint64_t children_ns = LOAD(frame->children_ns);
    struct region *region = LOAD(frame->region);
    STORE(state->depth, depth);
    STORE(state->current, depth > 0 ? LOAD(frame[-1].region) : NULL);
    STORE(frame->children_ns, 0);
    if (depth > 0) {
        counter_add_own(&frame[-1].children_ns, wall_ns);
    }
    struct region_stats *stats = find_stats(state, region->key.id);
    if (LIKELY(stats) || (stats = add_stats(state, region->key.id))) {
        histogram_add(&stats->wall, wall_ns, &stats_memory);
        counter_add_own(&stats->children_ns, children_ns);
    } else {
        spill(region, wall_ns, children_ns);
    }
}

void region_end(void) {
    struct thread_state *state = this_thread.state;
    if (state && UNLIKELY(state->skipped_depth > 0)) {
        state->skipped_depth--;
    } else if (LIKELY(state && LOAD(state->depth) > 0)) {
        close_innermost(state);
    } else if (this_thread.unowned_depth > 0) {
        this_thread.unowned_depth--;
    } else {
        LOG_ONCE("gputime_end was called with no region open on its thread, and is ignored");
    }
}

void region_step(void) {
    struct thread_state *state = thread_state();
    if (state) {
        STORE(main_thread, state);
    }
    counter_add(&process_counts.steps, 1);
}

void regions_warn_if_open(void) {
    struct region *region = this_thread.state ? LOAD(this_thread.state->current) : NULL;
    if (region) {
        LOG_ONCE("region \"%.200s\" was left open; it is counted up to the end of its thread",
                 region->key.text);
    }
}

void regions_close_all(struct thread_state *state) {
    regions_warn_if_open();
    state->skipped_depth = 0;
    while (LOAD(state->depth) > 0) {
        close_innermost(state);
    }
}

void regions_reset_after_fork(void) {
    table_release(&regions);
    arena_release(&stats_memory);
}
