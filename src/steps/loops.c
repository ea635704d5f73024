#include "steps/loops.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "base/wait.h"
#include "steps/inner.h"
#include "steps/steady.h"

#define ENTER_WITHIN_NS (500 * MS_NS)
#define ENTER_PAUSE_NS (20 * US_NS)
#define KERNELS_THAT_COUNT 16
#define TRANSFERS_WEIGHT 8
#define TRAINING_WEIGHT 16

struct found_loops found_loops;

/* The collector holds it only to add up, so it never blocks with it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena bucket_memory = {.quota_bytes = MIB / 8};
static struct loop *marked;
static struct pattern *learnt;

static counter steady_since_ns;
static counter found_count;
static counter found_ns;

uint64_t steps_steady_since_ns(void) {
    return LOAD(steady_since_ns);
}

struct step_totals steps_found_so_far(void) {
    return (struct step_totals){LOAD(found_count), LOAD(found_ns)};
}

/* Tuning and loading repeat one or two kernels, so a loop of many weighs more, and so does one
 * that trains or exchanges data with the host. */
static unsigned __int128 weight_of(const struct loop *loop) {
    uint64_t ns = loop->gpu_ns ? loop->gpu_ns : loop->wall_ns;
    unsigned factor = loop->pattern.has_transfers || loop->pattern.trains ? TRANSFERS_WEIGHT : 1;
    return (unsigned __int128)ns * factor *
           lesser(greater(loop->pattern.distinct, 1), KERNELS_THAT_COUNT);
}

/* Where two loops take turns, or share their kernels, the one without an optimizer, or else with
 * the shorter steps, is validation even if it has more work. */
static bool outweighs(const struct loop *a, const struct loop *b) {
    bool take_turns = a->first_ns < b->last_ns && b->first_ns < a->last_ns;
    bool a_trains = a->pattern.trains != b->pattern.trains   ? a->pattern.trains
                    : a->pattern.length != b->pattern.length ? a->pattern.length > b->pattern.length
                                                             : a->first_ns < b->first_ns;
    unsigned lead = take_turns || (a_trains ? b : a)->is_part_of_another ? TRAINING_WEIGHT : 1;
    return weight_of(a) * (a_trains ? lead : 1) > weight_of(b) * (a_trains ? 1 : lead);
}

const struct loop *loops_main(void) {
    if (marked && marked->count > 0) {
        return marked;
    }
    const struct loop *main_loop = NULL;
    for (size_t i = 0; i < found_loops.count; i++) {
        const struct loop *loop = found_loops.all[i];
        bool has_steps = loop->pattern.has_transfers || loop->pattern.trains
                             ? loop->last_number > 0
                             : loop->wall_ns >= LEAST_LOOP_NS * 9 / 10;
        if (has_steps && (!main_loop || outweighs(loop, main_loop))) {
            main_loop = loop;
        }
    }
    return main_loop;
}

static void publish(void) {
    const struct loop *loop = loops_main();
    const struct record *record = loop ? &loop->record : NULL;
    uint64_t since_ns = record ? record->start_ns : 0;
    if (record && !record->is_settled && record->early_count > 0) {
        since_ns = record->early[record_startup_steps(record)].step.start_ns;
    }
    STORE(steady_since_ns, since_ns);
    STORE(found_count, loop && !loop->is_marked ? loop->count : 0);
    STORE(found_ns, loop && !loop->is_marked ? loop->wall_ns : 0);
}

static void forget_figures(struct loop *loop) {
    loop->seen_count = loop->regions_lost_count = loop->startup_count = 0;
    histogram_clear(&loop->lengths);
    parts_clear(&loop->parts);
    memset(&loop->record, 0, sizeof loop->record);
}

/* Memory that was never used stays untouched. */
static void forget_steps(struct loop *loop) {
    if (loop->last_number > 0) {
        memset(loop, 0, offsetof(struct loop, lengths));
        forget_figures(loop);
    }
    loop->last_end = (struct instant){0};
}

struct loop *loops_marked(void) {
    if (UNLIKELY(!marked || !marked->is_marked)) {
        pthread_mutex_lock(&lock);
        marked = marked ? marked : arena_alloc(&steps_memory, sizeof *marked);
        if (marked) {
            marked->is_marked = true;
        }
        pthread_mutex_unlock(&lock);
    }
    return marked;
}

static struct loop *place_for(const struct pattern *pattern) {
    struct loop **all = found_loops.all;
    struct loop *lightest = NULL;
    for (size_t i = 0; i < found_loops.count; i++) {
        if (patterns_are_alike(&all[i]->pattern, pattern)) {
            return all[i];
        }
        lightest = !lightest || weight_of(all[i]) < weight_of(lightest) ? all[i] : lightest;
    }
    size_t next = found_loops.count;
    if (next < FOUND_LOOP_LIMIT && !all[next]) {
        all[next] = arena_alloc(&steps_memory, sizeof *all[next]);
    }
    struct loop *loop = next < FOUND_LOOP_LIMIT && all[next] ? all[found_loops.count++] : lightest;
    if (loop) {
        forget_steps(loop);
    }
    return loop;
}

static void find_parts_of_others(void) {
    for (size_t i = 0; i < found_loops.count; i++) {
        struct loop *loop = found_loops.all[i];
        loop->is_part_of_another = false;
        for (size_t j = 0; j < found_loops.count; j++) {
            loop->is_part_of_another |=
                pattern_is_part_of(&loop->pattern, &found_loops.all[j]->pattern);
        }
    }
}

struct loop *loops_adopt(const struct repeat *repeat) {
    if (!learnt && !(learnt = arena_alloc(&steps_memory, sizeof *learnt))) {
        return NULL;
    }
    pattern_learn(learnt, repeat);
    pthread_mutex_lock(&lock);
    struct loop *loop = place_for(learnt);
    if (loop) {
        loop->pattern = *learnt;
        loop->cursor = (struct cursor){0};
        find_parts_of_others();
    }
    pthread_mutex_unlock(&lock);
    return loop;
}

/* A mark's number has only 32 bits. */
static uint64_t steps_until(const struct loop *loop, uint64_t number) {
    return (uint32_t)(number - loop->last_number);
}

/* False if that ended the warm-up. Marks reset the whole profile then, but found steps are known
 * too late for that. */
static bool advance(struct loop *loop, uint64_t steps) {
    bool was_warming_up = !loop->is_marked && loop->last_number < settings.warmup;
    loop->last_number += steps;
    loop->count += steps;
    if (was_warming_up && loop->last_number >= settings.warmup) {
        forget_figures(loop);
        loop->count = loop->lost_count = loop->last_number - settings.warmup;
        return false;
    }
    return true;
}

/* A step is known to be start-up only some steps later, and can't be taken out of the totals by
 * kernel and region. So they begin afresh, and the later steps stand for all. */
static void leave_out_start_up(struct loop *loop) {
    const struct record *record = &loop->record;
    size_t steps = record->is_settled ? record->startup_count : record_startup_steps(record);
    if (steps > loop->startup_count) {
        loop->startup_count = steps;
        loop->seen_count = loop->regions_lost_count = 0;
        parts_clear(&loop->parts);
    }
}

bool loop_count_step(struct loop *loop, struct step *step, const struct parts *parts,
                     uint64_t number, bool regions_lost) {
    pthread_mutex_lock(&lock);
    loop->last_number += number ? excess(steps_until(loop, number), 1) : 0;
    bool counts = advance(loop, 1);
    step->number = loop->last_number;
    loop->first_ns = loop->first_ns ? loop->first_ns : step->start_ns + 1;
    loop->last_ns = step->start_ns;
    loop->wall_ns += step->figures.named.wall_ns;
    loop->gpu_ns += step->figures.named.kernel_ns;
    if (counts) {
        leave_out_start_up(loop);
        loop->seen_count++;
        loop->regions_lost_count += regions_lost;
        parts_add_step(&loop->parts, parts, step->number, step->figures.named.launches);
    }
    pthread_mutex_unlock(&lock);
    return counts;
}

void loop_add_step(struct loop *loop, const struct step_with_devices *step) {
    pthread_mutex_lock(&lock);
    record_add(&loop->record, step, &loop->lengths, &bucket_memory);
    publish();
    pthread_mutex_unlock(&lock);
}

void loop_skip_lost(struct loop *loop, uint64_t ns, uint64_t number) {
    pthread_mutex_lock(&lock);
    const struct record *record = &loop->record;
    uint64_t mean_ns = record->steady_count ? record->sum.named.wall_ns / record->steady_count
                                            : loop->wall_ns / greater(loop->last_number, 1);
    uint64_t fitting = mean_ns ? greater((ns + mean_ns / 2) / mean_ns, 1) : 1;
    uint64_t steps = number ? steps_until(loop, number) : fitting;
    loop->lost_count += steps;
    advance(loop, steps);
    loop->wall_ns += ns;
    pthread_mutex_unlock(&lock);
}

/* Only now and then, since it takes time: at steps 1, 2, 4, 8 and so on. */
void loop_look_inside(struct loop *loop, struct piece step) {
    if ((loop->last_number & (loop->last_number + 1)) == 0) {
        uint32_t repeats = inner_loop_rounds(loop, step);
        pthread_mutex_lock(&lock);
        loop->inner_repeats = repeats;
        pthread_mutex_unlock(&lock);
    }
}

void loop_count_only(struct loop *loop) {
    pthread_mutex_lock(&lock);
    advance(loop, 1);
    pthread_mutex_unlock(&lock);
}

void loops_note_end(struct instant end) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i <= found_loops.count; i++) {
        struct loop *loop = i < found_loops.count ? found_loops.all[i] : marked;
        if (loop && loop->last_end.ns) {
            loop->tail_ns = greater(loop->tail_ns, recorded_ns(loop->last_end, end));
        }
    }
    pthread_mutex_unlock(&lock);
}

void loops_clear(void) {
    pthread_mutex_lock(&lock);
    found_loops.count = 0;
    if (marked) {
        forget_steps(marked);
    }
    publish();
    pthread_mutex_unlock(&lock);
}

bool loops_enter(void) {
    uint64_t deadline = deadline_in(ENTER_WITHIN_NS);
    while (pthread_mutex_trylock(&lock) != 0) {
        if (deadline_passed(deadline)) {
            return false;
        }
        wait_until(deadline_in(ENTER_PAUSE_NS));
    }
    return true;
}

void loops_leave(void) {
    pthread_mutex_unlock(&lock);
}

static void reset_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    found_loops = (struct found_loops){0};
    marked = NULL;
    learnt = NULL;
    publish();
    arena_release(&bucket_memory);
}
AFTER_FORK(reset_after_fork);
