#include "usage/interval_union.h"

static void cover_doubt(struct cover *cover, uint64_t start_ns, uint64_t end_ns) {
    uint64_t overlap_ns =
        excess(lesser(end_ns, cover->doubt_to_ns), greater(start_ns, cover->doubt_from_ns));
    if (cover->doubt_ns == 0 || overlap_ns == 0) {
        return;
    }
    uint64_t taken_ns = (uint64_t)((unsigned __int128)cover->doubt_ns * overlap_ns /
                                   (cover->doubt_to_ns - cover->doubt_from_ns));
    cover->doubt_ns -= taken_ns;
    cover->doubt_from_ns += start_ns <= cover->doubt_from_ns ? overlap_ns : 0;
    counter_add_own(&cover->busy_ns, taken_ns);
    STORE(cover->idle_ns, LOAD(cover->idle_ns) - taken_ns);
}

uint64_t cover_add(struct cover *cover, uint64_t start_ns, uint64_t end_ns, enum gap_rule rule) {
    if (!cover->begun) {
        cover->begun = true;
        cover->first_ns = cover->frontier_ns = start_ns;
    }
    if (start_ns < cover->first_ns) {
        counter_add_own(&cover->busy_ns, lesser(end_ns, cover->first_ns) - start_ns);
        counter_add_own(&cover->idle_ns, excess(cover->first_ns, end_ns));
        cover->first_ns = start_ns;
    }
    cover_doubt(cover, start_ns, end_ns);
    uint64_t gap_ns = rule == GAP_IGNORED ? 0 : excess(start_ns, cover->frontier_ns);
    if (gap_ns > 0 && rule == GAP_IN_DOUBT) {
        cover->doubt_from_ns = cover->doubt_ns ? cover->doubt_from_ns : cover->frontier_ns;
        cover->doubt_to_ns = start_ns;
        cover->doubt_ns += gap_ns;
    }
    counter_add_own(&cover->idle_ns, gap_ns);
    counter_add_own(&cover->busy_ns, excess(end_ns, greater(start_ns, cover->frontier_ns)));
    cover->frontier_ns = greater(cover->frontier_ns, end_ns);
    return rule == GAP_COUNTS ? gap_ns : 0;
}

void cover_settle(struct cover *cover, uint64_t until_ns) {
    cover->doubt_ns = until_ns >= cover->doubt_to_ns ? 0 : cover->doubt_ns;
}

void cover_clear(struct cover *cover) {
    STORE(cover->busy_ns, 0);
    STORE(cover->idle_ns, 0);
    cover->begun = false;
    cover->doubt_ns = 0;
}
