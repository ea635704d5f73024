#include "report/summary.h"

void summary_timers(const struct profile *profile, struct page *page) {
    (void)profile;
    (void)page;
}
