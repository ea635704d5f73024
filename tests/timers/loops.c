#include "report.h"
#include <stdbool.h>
#include <string.h>

static bool has(const char *word) {
    return strstr(text_argument(0), word);
}

/* Argument: words for the loop's shape. Ten iterations of 2 ms and one kernel each. */
SCENARIO(marked) {
    use_device(0);
    CUfunction setup = spin_kernel("spin_setup");
    CUfunction kernel = spin_kernel("spin");
    gputime_begin("setup");
    spin(setup, NULL, MS);
    gpusim_spend(70 * MS);
    gputime_end();
    if (has("before")) {
        gputime_step();
    }
    for (int i = 0; i < 10; i++) {
        if (has("top")) {
            gputime_step();
        }
        if (has("regions")) {
            gputime_begin("forward");
        }
        spin(kernel, NULL, MS);
        gpusim_spend(i == 0 && has("slow") ? SECOND : 2 * MS);
        if (has("regions")) {
            gputime_end();
        }
        if (has("bottom")) {
            gputime_step();
        }
    }
    gputime_begin("save");
    spin(setup, NULL, MS);
    gpusim_spend(90 * MS);
    gputime_end();
}

/* Step i lasts i ms. Steps 3 and 4 are paused, and a line of 5 us precedes each switch. */
SCENARIO(controlled) {
    for (uint64_t i = 1; i <= 8; i++) {
        gputime_step();
        gpusim_spend(i == 3 || i == 5 ? 5 * US : 0);
        if (i == 3) {
            gputime_pause();
        } else if (i == 5) {
            gputime_resume();
        } else if (i == 7 && argument(0, 0)) {
            CHECK(gputime_print());
            gputime_reset();
        }
        gputime_begin("work");
        gpusim_spend(i * MS);
        gputime_end();
    }
    gputime_step();
}

static gputime_tracker *tracker;

static void mark(enum gputime_mark which, uint64_t after_ms, uint64_t count) {
    gpusim_spend(after_ms * MS);
    CHECK(gputime_tracker_mark(tracker, which, count));
}

static struct gputime_progress progress(void) {
    struct gputime_progress now;
    gputime_tracker_read(tracker, &now);
    return now;
}

static void say_stats(const char *phase, struct gputime_stats stats) {
    const char *names[] = {"count", "last", "mean", "min", "max", "sum"};
    double values[] = {(double)stats.count, stats.last, stats.mean,
                       stats.min,           stats.max,  stats.sum};
    for (size_t i = 0; i < 6; i++) {
        printf("%s_", phase);
        say(names[i], values[i]);
    }
}

SCENARIO(timm) {
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 0, 0));
    mark(GPUTIME_MARK_EPOCH, 500, 0);
    mark(GPUTIME_MARK_ITER, 100, 0);
    CHECK(progress().iter.count + progress().epoch.count);
    for (uint64_t i = 3; i >= 1; i--) {
        mark(GPUTIME_MARK_DATA, 10 * i, 0);
        mark(GPUTIME_MARK_STEP, 100 * i, 0);
        mark(GPUTIME_MARK_ITER, 30, 25);
    }
    mark(GPUTIME_MARK_EPOCH, 150, 0);
    say_stats("data", progress().data);
    say_stats("step", progress().step);
    say_stats("iter", progress().iter);
    say_stats("epoch", progress().epoch);
    say("rate", progress().samples_per_second);
    say("eta", progress().eta);
    gputime_tracker_free(tracker);
}

static void run_model(CUfunction kernel, uint64_t times, uint64_t ns) {
    for (uint64_t i = 0; i < times; i++) {
        gputime_begin("model");
        spin(kernel, NULL, ns);
        CHECK(cuCtxSynchronize());
        gputime_end();
    }
}

/* Argument: words for how the epochs are marked. A trial run, and then two epochs of ten steps of
 * 2 + 10 ms. Validation follows each, in the same region and kernel. */
SCENARIO(validated) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 0, 0));
    run_model(kernel, 1, 500 * MS);
    for (int epoch = 0; epoch < 2; epoch++) {
        if (!has("timm") || epoch == 0) {
            mark(has("halves") ? GPUTIME_MARK_EPOCH_BEGIN : GPUTIME_MARK_EPOCH, 0, 0);
        }
        if (has("timm")) {
            mark(GPUTIME_MARK_ITER, 0, 0);
        }
        for (int i = 0; i < 10; i++) {
            gputime_begin("load");
            gpusim_spend(2 * MS);
            gputime_end();
            mark(GPUTIME_MARK_DATA, 0, 0);
            run_model(kernel, 1, 10 * MS);
            mark(GPUTIME_MARK_ITER, 0, 0);
        }
        mark(has("timm") ? GPUTIME_MARK_EPOCH : GPUTIME_MARK_EPOCH_END, 0, 0);
        run_model(kernel, 30, 25 * MS);
    }
}

/* Arguments: mode, total, start, iterations of the last epoch, whether there is an earlier one.
 * That has four iterations of 7 s; the last one's take 2 s. */
SCENARIO(mmengine) {
    enum gputime_mode mode = (enum gputime_mode)argument(0, 0);
    CHECK(gputime_tracker_new(&tracker, NULL, mode, 5, 6) != GPUTIME_BAD_ARGUMENT);
    CHECK(gputime_tracker_new(&tracker, NULL, mode, argument(1, 0), argument(2, 0)));
    say("eta_at_first", progress().eta);
    for (int last = !argument(4, 0); last < 2; last++) {
        mark(GPUTIME_MARK_EPOCH_BEGIN, 60000, 0);
        for (uint64_t i = 0; i < (last ? argument(3, 0) : 4); i++) {
            mark(GPUTIME_MARK_DATA, 500, 0);
            mark(GPUTIME_MARK_ITER, last ? 1500 : 6500, 0);
        }
        mark(GPUTIME_MARK_EPOCH_END, 0, 0);
    }
    say("data", progress().data.mean);
    say("iter", progress().iter.last);
    say("done", (double)progress().done);
    say("eta", progress().eta);
}

static void iterate(gputime_tracker *loop, uint64_t count, uint64_t ms, uint64_t samples) {
    for (uint64_t i = 0; i < count; i++) {
        CHECK(gputime_tracker_mark(loop, GPUTIME_MARK_DATA, 0));
        gpusim_spend(ms * MS);
        CHECK(gputime_tracker_mark(loop, GPUTIME_MARK_ITER, samples));
    }
}

static void say_pace(void) {
    say("rate", progress().samples_per_second);
    say("eta", progress().eta);
    say("longest", progress().iter.max);
}

/* Arguments: the first iterations in ms. The rest of 50 take 0.2 s, and 4,950 are then left. */
SCENARIO(slow_start) {
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 5000, 0));
    mark(GPUTIME_MARK_EPOCH_BEGIN, 0, 0);
    for (int i = 0; i < 50; i++) {
        iterate(tracker, 1, argument(i, 200), 64);
    }
    say_pace();
}

/* Arguments: the inner loop's mode, after how many iterations it runs, and whether it marks its
 * epochs. 100 iterations of 0.1 s are done and 100 left; the inner loop has 30 of 0.05 s. */
SCENARIO(interrupted) {
    gputime_tracker *inner;
    CHECK(gputime_tracker_new(&tracker, NULL, GPUTIME_TRAIN, 200, 0));
    CHECK(gputime_tracker_new(&inner, "inner", (enum gputime_mode)argument(0, 0), 0, 0));
    mark(GPUTIME_MARK_EPOCH_BEGIN, 0, 0);
    for (uint64_t i = 1; i <= 100; i++) {
        if (i % argument(1, 1) == 0) {
            CHECK(argument(2, 0) && gputime_tracker_mark(inner, GPUTIME_MARK_EPOCH_BEGIN, 0));
            iterate(inner, 30, 50, 8);
            CHECK(argument(2, 0) && gputime_tracker_mark(inner, GPUTIME_MARK_EPOCH_END, 0));
        }
        iterate(tracker, 1, 100, 32);
    }
    say_pace();
    struct gputime_progress now;
    gputime_tracker_read(inner, &now);
    say("inner_rate", now.samples_per_second);
}
