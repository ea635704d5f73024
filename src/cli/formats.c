#include "cli/formats.h"

#include "cli/debug_lines.h"
#include "cli/options.h"
#include "report/files/csv.h"
#include "report/files/profile_json.h"
#include "report/html.h"
#include "report/text/summary_ranks.h"

/* The sentences under the heading. A verdict is of a whole run, so one region gets none. */
static void write_findings(const struct profile *profile, struct page *page) {
    if (profile->member_count > 0) {
        summary_ranks_findings(profile, page);
    } else {
        summary_hang(profile, page);
    }
    if (profile->focus) {
        page_sentence(page, "Only the region %.200s: %s launches, GPU time %s.", profile->focus,
                      figure_count(profile->launches.calls).text,
                      summary_gpu_time(profile, &profile->launches, page->unit).text);
    } else {
        summary_conclusion(profile, page);
    }
}

static void write_text(struct profile *profile, const struct view *view, struct page *page) {
    if (profile->member_count == 0 && !profile->focus && !view->order) {
        summary_write(profile, page);
        return;
    }
    if (profile->member_count > 0) {
        summary_ranks_heading(profile, page);
    } else {
        summary_heading(profile, page);
    }
    write_findings(profile, page);
    page->brief = page->brief && !view->order && !profile->focus;

    struct pool pool = {0};
    struct profile_kernel **by_gpu_time = profile->kernels;
    profile->kernels = order_kernels(profile, view->order, &pool);
    page->region_weight = view->order ? view->order->region_weight : NULL;
    if (profile->focus) {
        summary_regions(profile, page);
        summary_kernels(profile, page);
        summary_waits(profile, page);
    } else {
        summary_tables(profile, page);
    }
    profile->kernels = by_gpu_time;
    summary_ranks_tables(profile, view->order, page);
    summary_hint(profile, page);
    pool_release(&pool);
}

static void write_json(struct profile *profile, const struct view *view, struct page *page) {
    (void)view;
    profile_write_json(profile, page->out);
}

static void write_csv(struct profile *profile, const struct view *view, struct page *page) {
    csv_write(profile, view->order, view->top_chosen ? page->top : SIZE_MAX, page->out);
}

static void write_folded(struct profile *profile, const struct view *view, struct page *page) {
    bool wall = !view->weight_chosen && profile->launches.gpu_ns == 0;
    if (wall) {
        warn_user("there is no GPU time, so the stacks carry wall time");
    }
    folded_write(profile, wall ? FOLDED_WALL : view->weight, page->out);
}

/* The page has sentences where the text has the table of findings. */
static void write_opening(const struct profile *profile, struct page *page) {
    write_findings(profile, page);
    summary_findings_in_words(profile, page);
}

static void write_html(struct profile *profile, const struct view *view, struct page *page) {
    (void)view;
    int error = html_write(profile, write_opening, page);
    if (error) {
        fail("can't make the page: %s", strerror(error));
    }
}

void format_write(enum format format, struct profile *profile, const struct view *view,
                  struct page *page) {
#define WRITER(name) write_##name,
    static void (*const writers[])(struct profile *, const struct view *,
                                   struct page *) = {FORMATS(WRITER)};
#undef WRITER
    if (format != FORMAT_json) {
        debug_lines_add(profile);
    }
    writers[format](profile, view, page);
}
