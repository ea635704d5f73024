/* The summary's steps: their length, and what each region takes of one. */
#include "analysis/breakdown.h"
#include "analysis/verdict.h"
#include "report/ratio.h"
#include "report/text/summary_blind.h"
#include "report/text/summary_history.h"
#include <stdio.h>

#define CPU_CELLS 2
/* One part in so many. */
#define NOTABLE_DIFFERENCE 50
/* The region table follows with the same rows, so this one is shorter unless more is asked for. */
#define USUAL_TOP 10
#define USUAL_ROWS 5
#define FEWEST_ROWS 3

static void write_warmup(const struct profile_steps *steps, struct page *page) {
    if (steps->warmup > 0 && steps_were_found(steps) && !steps->warming_up) {
        page_sentence(page, "Warm-up: the steps up to step %s count as start-up (GPUTIME_WARMUP).",
                      figure_count(steps->warmup).text);
    } else if (steps->warming_up) {
        page_sentence(page,
                      "Warm-up: step %s has not ended (GPUTIME_WARMUP), so nothing is left out.",
                      figure_count(steps->warmup).text);
    } else if (steps->warmup > 0) {
        page_sentence(page,
                      "Warm-up: everything before the end of step %s is left out (GPUTIME_WARMUP).",
                      figure_count(steps->warmup).text);
    }
}

static struct figure percentile(const struct histogram *wall, unsigned percent,
                                enum time_unit unit) {
    uint64_t ns = 0;
    bool known = histogram_percentile(wall, percent, &ns);
    return figure_time_if(known, ns, unit);
}

static void write_lengths(const struct profile *profile, struct page *page) {
    const struct profile_steps *steps = &profile->steps;
    uint64_t count = LOAD(steps->wall->count);
    uint64_t sum_ns = LOAD(steps->wall->sum_ns);
    char data[64] = "";
    char samples[64] = "";
    if (steps->data_known) {
        snprintf(data, sizeof data, ", %s waiting for data",
                 figure_percent(steps->data_ns, sum_ns).text);
    }
    if (steps->samples > 0) {
        snprintf(samples, sizeof samples, ", %s samples/s",
                 figure_rate(steps->samples, sum_ns).text);
    }
    page_sentence(page, "Steps: %s, mean %s, p50 %s, p99 %s%s, %s steps/s%s. %s",
                  figure_count(steps_were_found(steps) ? steps->count : count).text,
                  figure_time(sum_ns / count, page->unit).text,
                  percentile(steps->wall, 50, page->unit).text,
                  percentile(steps->wall, 99, page->unit).text, data,
                  figure_rate(count, sum_ns).text, samples,
                  steps_were_found(steps) ? "They were found without markers."
                                          : "They were marked by the program.");
    uint64_t steady_ns = steps->steady_count ? steps->steady.wall_ns / steps->steady_count : 0;
    if (steady_ns > 0 && steps->steady_count + steps->lost_count < count &&
        steady_ns + steady_ns / NOTABLE_DIFFERENCE < sum_ns / count) {
        page_sentence(page, "Without those of start-up, their mean is %s.",
                      figure_time(steady_ns, page->unit).text);
    }
    if (steps_were_found(steps) && verdict_find(profile).verdict == VERDICT_NO_WORK) {
        page_sentence(page, "The waits for work lie inside them, so go by p50.");
    }
    if (steps->inner_repeats > 0) {
        page_sentence(page,
                      "A shorter loop repeats in them, %s a step, such as layers or micro-batches.",
                      figure_count(steps->inner_repeats).text);
    }
    if (steps->lost_count > 0 && steps_were_found(steps)) {
        page_sentence(page,
                      "About %s of them are only counted: their calls came too fast to follow.",
                      figure_count(steps->lost_count).text);
    }
}

static uint64_t weight(const struct profile_region *region) {
    return greater(profile_region_in_steps(region).wall_ns,
                   launches_in_steps(&region->launches).gpu_ns);
}

struct choice {
    const struct profile *profile;
    size_t recurring;
    size_t rows;
    uint64_t least_weight;
};

static size_t count_from(const struct profile *profile, uint64_t least_weight) {
    size_t count = 0;
    for (const struct profile_region *region = &profile->root; region;
         region = profile_next_region(region)) {
        count += region_recurs(profile, region) && weight(region) >= least_weight;
    }
    return count;
}

/* The greatest weight that `rows` regions reach, found bit by bit. */
static uint64_t least_weight_of(const struct profile *profile, size_t rows) {
    uint64_t least = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit > 0; bit >>= 1) {
        least |= count_from(profile, least | bit) >= rows ? bit : 0;
    }
    return least;
}

static void add_region(struct grid *grid, const struct profile *profile,
                       const struct profile_region *region) {
    enum time_unit unit = grid->page->unit;
    uint64_t steps = profile->steps.count;
    struct region_part part = profile_region_in_steps(region);
    struct launches launches = launches_in_steps(&region->launches);
    launches.gpu_ns /= steps;
    struct path_text path = summary_path(region);
    struct grid_row row = {
        .name = path.text,
        .cells = {figure_ratio(part.calls, steps), figure_time(part.wall_ns / steps, unit),
                  summary_gpu_time(profile, &launches, unit), figure_ratio(launches.calls, steps),
                  figure_time(part.sync_ns / steps, unit)}};
    summary_drop_unseen_cells(profile, &row, CPU_CELLS);
    grid_add(grid, &row);
}

static void fill(struct grid *grid, const void *rows) {
    const struct choice *choice = rows;
    const struct profile *profile = choice->profile;
    size_t shown = 0;
    size_t ties = excess(choice->rows, count_from(profile, choice->least_weight + 1));
    for (const struct profile_region *region = &profile->root; region;
         region = profile_next_region(region)) {
        bool tied = weight(region) == choice->least_weight && ties > 0;
        if (region_recurs(profile, region) && (tied || weight(region) > choice->least_weight)) {
            add_region(grid, profile, region);
            ties -= tied;
            shown++;
        }
    }
    if (shown < choice->recurring) {
        struct figure name = summary_more(choice->recurring - shown, "region");
        grid_add(grid, &(struct grid_row){.name = name.text});
    }
}

static void write_regions(const struct profile *profile, struct page *page) {
    char name[64] = "Per step";
    if (!steps_were_found(&profile->steps) &&
        profile->steps.count != LOAD(profile->steps.wall->count)) {
        snprintf(name, sizeof name, "Per step (%s ran)", figure_count(profile->steps.count).text);
    }
    struct grid_row heading = {.name = name,
                               .cells = {{"calls"}, {"total"}, {"GPU"}, {"launches"}, {"wait"}}};
    summary_drop_unseen_cells(profile, &heading, CPU_CELLS);
    size_t rows = page->top > USUAL_TOP || page->top < USUAL_ROWS ? page->top : USUAL_ROWS;
    rows = page->brief ? FEWEST_ROWS : rows;
    struct choice choice = {profile, count_from(profile, 0), rows, 0};
    /* The short summary has no room for a second table that is cut. */
    if (choice.recurring == 0 || (page->brief && choice.recurring > rows) ||
        profile->steps.count == 1) {
        return;
    }
    choice.least_weight = least_weight_of(profile, rows);
    page_table(page, &heading, fill, &choice);
}

void summary_steps(const struct profile *profile, struct page *page) {
    const struct profile_steps *steps = &profile->steps;
    bool has_steps = steps->count > 0 && steps->wall && LOAD(steps->wall->count) > 0;
    if (has_steps || steps->warmup > 0) {
        out_text(page->out, "\n");
    }
    write_warmup(steps, page);
    if (has_steps) {
        write_lengths(profile, page);
        summary_history(profile, page);
        write_regions(profile, page);
    }
}
