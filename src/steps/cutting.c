#include "steps/cutting.h"

#include "base/hooks.h"
#include "steps/loops.h"
#include "steps/marks.h"

#define FIRST_SEARCH 8
/* A program with no loop would be searched for ever, so after so many thinnings in vain it is
 * searched only before every so many. */
#define PATIENCE 8
#define REVIEWED_STEPS 6
#define TRUSTED_STEPS 256
#define MOST_EXTRA_STEPS 16

static struct cutting {
    bool has_marks;
    /* Searches happen at fixed counts of entries, so the result doesn't depend on how the collector
     * was scheduled. */
    size_t search_at;
    unsigned thinnings;
    /* See calls_for_review. */
    uint64_t review_launches; /* no step is taken until so many are pending; 0 if none is due */
    bool had_extras;          /* any step of the latest loop, and its last step */
    bool has_extras;
    uint64_t steps_on_trust;
    struct loop *latest; /* which had the last step */
} cutting;

static void apply_mark(const struct mark *mark) {
    struct instant at = {mark->ns, mark->paused_ns};
    struct loop *loop = loops_marked();
    if (mark->kind == MARK_LEAVES) {
        step_leave(at);
    } else if (mark->kind == MARK_RETURNS) {
        step_return(at);
    } else if (mark->kind == MARK_ENDS && loop && cutting.has_marks) {
        bool calls_lost = pending.count > 0 && (pending.entries->flags & ENTRY_AFTER_LOSS);
        step_end(loop, at, mark->number | UINT64_C(1) << 32, mark->after_loss || calls_lost);
    } else {
        step_skip(at);
    }
    cutting.has_marks = true;
}

/* On a coarse clock, calls have the very time of a mark. A step ends with a wait or a copy to the
 * host, and begins with anything else. */
static bool precedes(const struct entry *entry, const struct mark *mark) {
    bool ends = entry->token >= TOKEN_FIRST_WAIT || token_copy_kind(entry->token) == COPY_DTOH;
    return entry->returned_ns <= mark->ns && (entry->called_ns < mark->ns || ends);
}

/* A mark waits for a later call, since the calls before it may still be on their way. */
static void cut_at_marks(bool take_all) {
    for (const struct mark *mark; (mark = marks_peek()); marks_take()) {
        size_t before = 0;
        while (before < pending.ready && precedes(&pending.entries[before], mark)) {
            before++;
        }
        step_take(before);
        if (!take_all && (pending.count == 0 || precedes(pending.entries, mark))) {
            return;
        }
        apply_mark(mark);
    }
    step_take(pending.ready);
}

static void restart_cursors(void) {
    for (size_t i = 0; i < found_loops.count; i++) {
        found_loops.all[i]->cursor = (struct cursor){0};
    }
}

/* A short loop's step may be a part of a longer loop's, as validation's is of training's. So it
 * stands only once it is clear that no longer step overlaps it. */
static bool is_contested(const struct loop *loop, size_t count, bool last) {
    for (size_t i = 0; i < found_loops.count; i++) {
        const struct loop *rival = found_loops.all[i];
        const struct cursor *cursor = &rival->cursor;
        if (rival->pattern.length <= loop->pattern.length) {
            continue;
        }
        if (cursor->found
                ? cursor->step.from < loop->cursor.step.to
                : !last && pending_launches(loop->cursor.step.to, count) <= rival->pattern.length) {
            return true;
        }
    }
    return false;
}

static struct loop *loop_with_next_step(size_t count, bool last) {
    for (size_t i = 0; i < found_loops.count; i++) {
        pattern_follow(&found_loops.all[i]->pattern, &found_loops.all[i]->cursor, count, last);
    }
    struct loop *earliest = NULL;
    for (size_t i = 0; i < found_loops.count; i++) {
        struct loop *loop = found_loops.all[i];
        if (loop->cursor.found && !is_contested(loop, count, last) &&
            (!earliest || loop->cursor.step.to < earliest->cursor.step.to)) {
            earliest = loop;
        }
    }
    return earliest;
}

static bool calls_were_lost(size_t count) {
    uint8_t flags = 0;
    for (size_t i = 0; i < count; i++) {
        flags |= pending.entries[i].flags;
    }
    return flags & ENTRY_AFTER_LOSS;
}

/* After something else, a step begins as long before its first call as steps usually do. */
static void skip_to_step(const struct loop *loop, size_t from) {
    step_take(from);
    const struct entry *first = pending.entries;
    uint64_t start_ns = excess(first->called_ns, loop->pattern.lead_ns);
    step_skip((struct instant){greater(start_ns, step_latest_call().ns), first->paused_ns});
}

static void shift_cursors(size_t taken) {
    for (size_t i = 0; i < found_loops.count; i++) {
        struct cursor *cursor = &found_loops.all[i]->cursor;
        if (cursor->next < taken || (cursor->found && cursor->step.from < taken)) {
            *cursor = (struct cursor){0};
        } else {
            cursor->next -= taken;
            cursor->step.from -= (uint32_t)taken;
            cursor->step.to -= (uint32_t)taken;
        }
    }
}

static bool has_extras(const struct loop *loop) {
    uint64_t extra = pending_launches(0, loop->cursor.step.from);
    return cutting.latest == loop && extra > loop->pattern.length / 4 &&
           extra <= MOST_EXTRA_STEPS * (loop->pattern.length + 1);
}

/* A loop of forward passes that warms up would go on to match a part of each training step. So when
 * other launches first come between a loop's steps, or do so twice running, a few steps' calls are
 * left to gather, and are searched for a longer loop. */
static bool calls_for_review(struct loop *loop) {
    return has_extras(loop) && (!cutting.had_extras || cutting.has_extras) &&
           cutting.steps_on_trust == 0 &&
           !pattern_sees_a_part_repeat(&loop->pattern, loop->cursor.step.from);
}

/* Returns how many entries went. */
static size_t take_step(struct loop *loop) {
    struct piece step = loop->cursor.step;
    bool goes_on =
        cutting.latest == loop &&
        (!pattern_sees_another_loop(&loop->pattern, step.from) || calls_were_lost(step.from + 1));
    cutting.has_extras = has_extras(loop);
    cutting.had_extras = cutting.latest == loop && (cutting.had_extras || cutting.has_extras);
    cutting.steps_on_trust = excess(cutting.steps_on_trust, 1);
    if (loop->last_number == 0 && pattern_sees_a_first_step(&loop->pattern, step.from)) {
        loop_count_only(loop);
    }
    loop_look_inside(loop, (struct piece){goes_on ? 0 : step.from, step.to});
    if (!goes_on) {
        skip_to_step(loop, step.from);
    }
    step_take(step.to - (goes_on ? 0 : step.from));
    step_end(loop, step_latest_call(), 0, false);
    shift_cursors(step.to);
    cutting.latest = loop;
    cutting.thinnings = 0;
    return step.to;
}

static bool adopt(const struct repeat *repeat) {
    /* The loop of the step that is waiting to be handed over may be the one to make room. */
    step_hand_over();
    return loops_adopt(repeat);
}

/* False while too few calls have gathered. */
static bool review(size_t count, bool last) {
    size_t enough = 0;
    while (enough < count && pending_launches(0, enough) < cutting.review_launches) {
        enough++;
    }
    if (enough == count && !last) {
        return false;
    }
    struct repeat repeat;
    bool is_longer = search_for_loop(enough, SEARCH_LAST, &repeat) &&
                     4 * repeat.length > 5 * cutting.latest->pattern.length;
    cutting.steps_on_trust = is_longer && adopt(&repeat) ? 1
                             : cutting.had_extras        ? TRUSTED_STEPS
                                                         : 1;
    cutting.review_launches = 0;
    return true;
}

/* Returns how many of the first `count` entries are left. */
static size_t take_steps(size_t count, bool last) {
    for (struct loop *loop; (!cutting.review_launches || review(count, last)) &&
                            (loop = loop_with_next_step(count, last));) {
        if (calls_for_review(loop)) {
            cutting.review_launches = REVIEWED_STEPS * pending_launches(0, loop->cursor.step.to);
        } else {
            count -= take_step(loop);
        }
    }
    return count;
}

static bool adopt_a_loop(size_t count, enum search_need need) {
    struct repeat repeat;
    bool is_early =
        cutting.latest && pending_launches(0, count) < 3 * cutting.latest->pattern.length;
    return !is_early && !cutting.review_launches && search_for_loop(count, need, &repeat) &&
           adopt(&repeat);
}

static void find_steps(void) {
    for (;;) {
        size_t limit = greater(cutting.search_at, FIRST_SEARCH);
        size_t count = lesser(pending.ready, limit);
        size_t left = take_steps(count, false);
        if (left < count) {
            cutting.search_at = lesser(2 * (count - left) + left, SEARCH_LIMIT / 2 + left / 2);
            continue;
        }
        if (count < limit) {
            return;
        }
        bool is_full = count == SEARCH_LIMIT;
        bool is_due =
            cutting.thinnings < PATIENCE || (is_full && cutting.thinnings % PATIENCE == 0);
        if (is_due && adopt_a_loop(count, is_full ? SEARCH_BEFORE_THINNING : SEARCH_AT_LEISURE)) {
            count = take_steps(count, false);
        }
        if (count == SEARCH_LIMIT) {
            /* The steps that gather for a review must still be found after it. */
            count = pending_thin(count, cutting.review_launches
                                            ? cutting.latest->pattern.landmarks[0].token
                                            : TOKEN_COUNT);
            cutting.thinnings++;
            restart_cursors();
        }
        cutting.search_at = lesser(count + greater(count / 2, FIRST_SEARCH), SEARCH_LIMIT);
    }
}

void cutting_advance(bool caught_up) {
    if (cutting.has_marks || marks_peek()) {
        cut_at_marks(caught_up && marks_are_piling_up());
    } else {
        find_steps();
    }
}

void cutting_give_up(void) {
    step_take(pending.ready);
    step_skip(step_latest_call());
    restart_cursors();
    cutting.search_at = 0;
}

void cutting_finish(void) {
    if (cutting.has_marks || marks_peek()) {
        cut_at_marks(true);
        step_flush(false);
        return;
    }
    find_steps();
    size_t count = take_steps(pending.ready, true);
    for (size_t before = SIZE_MAX; count < before && adopt_a_loop(count, SEARCH_LAST);) {
        before = count;
        count = take_steps(count, true);
    }
    bool is_a_loop = cutting.latest && pattern_sees_another_loop(&cutting.latest->pattern, count);
    step_take(count);
    restart_cursors();
    step_flush(is_a_loop);
}

void cutting_clear(void) {
    cutting = (struct cutting){0};
}
AFTER_FORK(cutting_clear);
