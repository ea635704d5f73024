#include "usage/interval_union.h"

static void union_doubt(struct interval_union *spans, uint64_t start_ns, uint64_t end_ns) {
    uint64_t overlap_ns =
        excess(lesser(end_ns, spans->doubt_to_ns), greater(start_ns, spans->doubt_from_ns));
    if (spans->doubt_ns == 0 || overlap_ns == 0) {
        return;
    }
    uint64_t taken_ns =
        scaled(spans->doubt_ns, overlap_ns, spans->doubt_to_ns - spans->doubt_from_ns);
    spans->doubt_ns -= taken_ns;
    spans->doubt_from_ns += start_ns <= spans->doubt_from_ns ? overlap_ns : 0;
    counter_add_own(&spans->busy_ns, taken_ns);
    STORE(spans->idle_ns, LOAD(spans->idle_ns) - taken_ns);
}

uint64_t union_add(struct interval_union *spans, uint64_t start_ns, uint64_t end_ns,
                   enum gap_rule rule) {
    if (!spans->begun) {
        spans->begun = true;
        spans->first_ns = spans->frontier_ns = start_ns;
    }
    if (start_ns < spans->first_ns) {
        counter_add_own(&spans->busy_ns, lesser(end_ns, spans->first_ns) - start_ns);
        counter_add_own(&spans->idle_ns, excess(spans->first_ns, end_ns));
        spans->first_ns = start_ns;
    }
    union_doubt(spans, start_ns, end_ns);
    uint64_t gap_ns = rule == GAP_IGNORED ? 0 : excess(start_ns, spans->frontier_ns);
    if (gap_ns > 0 && rule == GAP_IN_DOUBT) {
        spans->doubt_from_ns = spans->doubt_ns ? spans->doubt_from_ns : spans->frontier_ns;
        spans->doubt_to_ns = start_ns;
        spans->doubt_ns += gap_ns;
    }
    counter_add_own(&spans->idle_ns, gap_ns);
    counter_add_own(&spans->busy_ns, excess(end_ns, greater(start_ns, spans->frontier_ns)));
    spans->frontier_ns = greater(spans->frontier_ns, end_ns);
    return rule == GAP_COUNTS ? gap_ns : 0;
}

void union_complete_until(struct interval_union *spans, uint64_t until_ns) {
    spans->doubt_ns = until_ns >= spans->doubt_to_ns ? 0 : spans->doubt_ns;
}

void union_clear(struct interval_union *spans) {
    STORE(spans->busy_ns, 0);
    STORE(spans->idle_ns, 0);
    spans->begun = false;
    spans->doubt_ns = 0;
}
