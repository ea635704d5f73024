#include "report/summary.h"

void summary_steps(const struct profile *profile, struct page *page) {
    (void)profile;
    (void)page;
}
