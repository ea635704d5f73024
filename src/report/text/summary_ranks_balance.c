/* Which ranks hold the others up, in words. */
#include "analysis/ranks_balance.h"
#include "report/ratio.h"
#include "report/text/summary_ranks.h"
#include <stdarg.h>
#include <stdio.h>

#define OTHERS_SHOWN 4
/* A clock this far below the other ranks' is worth naming. */
#define LOW_CLOCK 0.97

struct sentence {
    const struct balance *balance;
    struct page *page;
    char text[2048];
};

__attribute__((format(printf, 2, 3))) static void say(struct sentence *sentence, const char *format,
                                                      ...) {
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, arguments);
    va_end(arguments);
}

static void end_sentence(struct sentence *sentence) {
    if (sentence->text[0]) {
        page_sentence(sentence->page, "%s", sentence->text);
    }
    sentence->text[0] = '\0';
}

#define TIME(ns) figure_time(whole_ns(ns), sentence->page->unit).text
#define EACH (sentence->balance->per_step ? " a step" : "")

static void say_place(struct sentence *sentence, const struct straggler *slow) {
    if (slow->kernel) {
        say(sentence, " in %s %.400s (+%s)",
            2 * slow->kernel_excess_ns > slow->late_ns ? "kernel" : "many kernels, most of all",
            summary_work((struct profile_work){.kernel = slow->kernel}, 80, sentence->page->scratch)
                .text,
            TIME(slow->kernel_excess_ns));
    }
    if (slow->region && slow->kernel) {
        say(sentence, ", in region %s", summary_path(slow->region).text);
    } else if (slow->region) {
        say(sentence, " in region %s (+%s)", summary_path(slow->region).text,
            TIME(slow->region_excess_ns));
    }
}

/* Under CUDA_VISIBLE_DEVICES every rank has device 0, so only the UUID tells which GPU it is. */
static void say_device(struct sentence *sentence, const struct straggler *slow) {
    const struct member_device *device = &slow->peer->member->device;
    const struct group *group = &sentence->balance->groups.each[slow->peer->group - 1];
    for (size_t i = 0; i < group->count; i++) {
        group->values[i] = -(double)group->peers[i]->member->device.clock_mhz;
    }
    double usual_mhz = -median_of(group->values, group->count);
    if (device->uuid || device->bus_id) {
        say(sentence, " Its GPU is %.64s%s%.32s.", device->uuid ? device->uuid : "the one",
            device->bus_id ? " on bus " : "", device->bus_id ? device->bus_id : "");
    }
    if (device->clock_mhz > 0 && (double)device->clock_mhz < LOW_CLOCK * usual_mhz) {
        say(sentence, " It ran at %s MHz, and the others at %s.",
            figure_count(device->clock_mhz).text, figure_count((uint64_t)usual_mhz).text);
    }
}

/* A wait in Gloo or MPI leaves the GPU idle, so it is among the findings, but is nothing to fix. */
static void say_where_others_wait(struct sentence *sentence, const struct straggler *slow) {
    const struct group *group = &sentence->balance->groups.each[slow->peer->group - 1];
    for (size_t i = 0; i < group->count; i++) {
        const struct peer *peer = group->peers[i];
        const struct profile_finding *finding = peer->member->findings;
        if (peer->member->finding_count > 0 &&
            (finding->activity == ACTIVITY_PEERS || finding->activity == ACTIVITY_BACKWARD) &&
            slow->peer->values_ns[MEASURE_LEAD] - peer->values_ns[MEASURE_LEAD] >
                slow->late_ns / 2) {
            say(sentence, " The others are only waiting for it at %s.",
                summary_frame(&finding->at).text);
            return;
        }
    }
}

static void say_straggler(struct sentence *sentence) {
    static const char *const causes[] = {[MEASURE_GPU] = "kernels other than collectives take",
                                         [MEASURE_LEAD] = "waits for other ranks take",
                                         [MEASURE_LOADER] = "data loader takes",
                                         [MEASURE_CPU] = "CPU work outside waits takes"};
    static const char *const scopes[] = {[SCOPE_REGION] = "time there is",
                                         [SCOPE_SHARED_KERNELS] =
                                             "kernels that other stages also run take"};
    const struct straggler *slow = sentence->balance->stragglers.slow;
    const struct profile_member *member = slow->peer->member;
    double sign = slow->cause == MEASURE_LEAD ? -1 : 1;
    say(sentence, "Straggler: %s, on %.64s, %s", rank_name(member).text, member->process.host,
        slow->cause == MEASURE_LEAD ? "arrives last" : "is slow");
    say_place(sentence, slow);
    say(sentence, ". Its %s %s%s; %s %s.",
        scopes[slow->scope] ? scopes[slow->scope] : causes[slow->cause], TIME(sign * slow->own_ns),
        EACH,
        slow->scope == SCOPE_SHARED_KERNELS   ? "theirs take"
        : sentence->balance->groups.count > 1 ? "the median of the ranks with the same work is"
                                              : "the median is",
        TIME(sign * slow->median_ns));
    if (slow->peer->late_part > 0 && slow->peer->late_part < 0.8) {
        say(sentence, " It is late in about %.0f%% of the steps.", 100 * slow->peer->late_part);
    }
    const struct profile_finding *finding = member->finding_count > 0 ? member->findings : NULL;
    if (slow->cause == MEASURE_GPU) {
        say_device(sentence, slow);
    } else if (finding && finding->kind != FINDING_WAIT &&
               (double)finding->idle_ns * slow->peer->scale > slow->late_ns / 2) {
        say(sentence, " See %s.", summary_frame(&finding->at).text);
    }
    say_where_others_wait(sentence, slow);
    end_sentence(sentence);
}

static void say_rest(struct sentence *sentence, size_t count) {
    if (count > OTHERS_SHOWN + 1) {
        say(sentence, " and %s more", figure_count(count - OTHERS_SHOWN - 1).text);
    }
    say(sentence, "%s", count > 1 ? "." : "");
    end_sentence(sentence);
}

static void say_other_stragglers(struct sentence *sentence) {
    static const char *const causes[] = {[MEASURE_GPU] = "GPU",
                                         [MEASURE_LEAD] = "arrival",
                                         [MEASURE_LOADER] = "loader",
                                         [MEASURE_CPU] = "CPU"};
    const struct stragglers *found = &sentence->balance->stragglers;
    for (size_t i = 1; i < found->count && i <= OTHERS_SHOWN; i++) {
        const struct straggler *slow = &found->slow[i];
        say(sentence, "%s%s on %.64s (%s +%s)",
            i > 1 ? ", " : "Also slow: ", rank_name(slow->peer->member).text,
            slow->peer->member->process.host, causes[slow->cause], TIME(slow->late_ns));
    }
    say_rest(sentence, found->count);
}

static void say_stalls(struct sentence *sentence) {
    const struct balance *balance = sentence->balance;
    const struct profile_member *member = balance->stalled[0]->member;
    const struct stalls *stalls = &balance->stalled[0]->stalls;
    say(sentence, "Stall: %s, on %.64s, held the others up ", rank_name(member).text,
        member->process.host);
    if (stalls->count == 1) {
        say(sentence, "once, for %s", TIME(stalls->sum_ns));
    } else {
        say(sentence, "%s times, for %s in all%s", figure_count(stalls->count).text,
            TIME(stalls->sum_ns), stalls->steps > 0 ? ", and longest" : "");
    }
    if (stalls->steps == 1) {
        say(sentence, " at step %s", figure_count(stalls->first_step).text);
    } else if (stalls->steps > 1) {
        say(sentence, " between steps %s and %s", figure_count(stalls->first_step).text,
            figure_count(stalls->first_step + stalls->steps - 1).text);
    }
    say(sentence, ".");
    for (size_t i = 1; i < balance->stalled_count && i <= OTHERS_SHOWN; i++) {
        say(sentence, "%s%s (%s)", i > 1 ? ", " : " So did ",
            rank_name(balance->stalled[i]->member).text, TIME(balance->stalled[i]->stalls.sum_ns));
    }
    say_rest(sentence, balance->stalled_count);
}

static void say_turns(struct sentence *sentence) {
    const struct stragglers *some = &sentence->balance->taking_turns;
    struct rank_list ranks = {0};
    for (size_t i = 0; i < some->count; i++) {
        rank_list_add(&ranks, some->slow[i].peer->member);
    }
    say(sentence,
        "Ranks take turns at being last%s%s, and wait for each other. Look for uneven "
        "batches, garbage collection or an unsteady loader.",
        some->count > 0 ? ", mostly " : "", some->count > 0 ? rank_list_text(&ranks) : "");
    end_sentence(sentence);
}

static void say_uneven(struct sentence *sentence) {
    const struct balance *balance = sentence->balance;
    struct rank_list ranks = {0};
    for (size_t i = 0; i < balance->heavier->count; i++) {
        rank_list_add(&ranks, balance->heavier->peers[i]->member);
    }
    say(sentence, "Uneven stage: %s %s more work than others", rank_list_text(&ranks),
        ranks.count > 1 ? "have" : "has");
    say(sentence, "%s", balance->extra.kernel || balance->extra.region ? "," : "");
    say_place(sentence, &balance->extra);
    say(sentence, ": %s%s on the GPU, against %s. Share the work out more evenly.",
        TIME(balance->extra.own_ns), EACH, TIME(balance->extra.median_ns));
    end_sentence(sentence);
}

static void say_doubt(struct sentence *sentence) {
    const struct balance *balance = sentence->balance;
    struct figure doubt = figure_time(whole_ns(balance->doubt_ns), sentence->page->unit);
    const char *time = doubt.text;
    say(sentence, "Can't tell whether one rank holds the others up: ");
    switch (balance->doubt) {
    case DOUBT_TOO_SHORT:
        say(sentence, "they ran too few steps. A longer run would tell.");
        break;
    case DOUBT_NO_GPU_TIMES:
        say(sentence, "there are no GPU times. GPUTIME_BACKEND=events would give them.");
        break;
    case DOUBT_GRAPHS:
        say(sentence,
            "%s%s is in graphs that may hold waits for other ranks. GPUTIME_BACKEND=cupti shows "
            "inside them.",
            time, EACH);
        break;
    case DOUBT_NONE_STANDS_OUT:
        say(sentence,
            "they differ by up to %s%s, but none stands out from the rest. The page shows each "
            "(--format html).",
            time, EACH);
        break;
    case DOUBT_MISSING_RANKS:
        say(sentence, "these are alike, but may be waiting for one that left no figures.");
        break;
    case DOUBT_NO_HISTORY:
        say(sentence,
            "their means are alike, but they may take turns in their waits, which are not known "
            "step by step.");
        break;
    case DOUBT_UNSEEN_WAITS:
        say(sentence,
            "no collective was seen, and %s%s on the CPU could hide a wait in Gloo or MPI. "
            "A region named barrier around that wait would tell.",
            time, EACH);
        break;
    case DOUBT_NONE:
        break;
    }
    if (balance->suspect) {
        say(sentence, " So far %s waits least, as the last to arrive would.",
            rank_name(balance->suspect->member).text);
    }
    end_sentence(sentence);
}

/* Waits are known by step. With several collectives in one, each may have another last rank. */
static void say_waiting(struct sentence *sentence) {
    const struct profile_balance *summary = &sentence->balance->summary;
    if (summary->communication_ns > 0) {
        const struct profile_member *member = sentence->balance->groups.all.peers[0]->member;
        say(sentence, "Of the %s%s in communication, %s%s (%s) is waiting for the last rank.",
            TIME((double)summary->communication_ns), EACH,
            member->collective_calls >= 2 * member->steps ? "at least " : "",
            TIME((double)summary->waiting_ns),
            figure_percent(summary->waiting_ns, summary->communication_ns).text);
    }
    end_sentence(sentence);
}

void summary_ranks_balance(const struct profile *profile, struct page *page) {
    struct pool pool = {0};
    struct balance balance = balance_of(profile, &pool);
    enum balance_verdict verdict = balance.summary.verdict;
    struct sentence sentence = {&balance, page, ""};
    if (balance.stragglers.count > 0) {
        say_straggler(&sentence);
        say_other_stragglers(&sentence);
    }
    if (balance.stalled_count > 0) {
        say_stalls(&sentence);
    }
    if (verdict == BALANCE_TURNS) {
        say_turns(&sentence);
    }
    if (balance.heavier) {
        say_uneven(&sentence);
    }
    if (verdict == BALANCE_EVEN) {
        page_sentence(page, "Balanced: no %s's own work stands out from the others'.",
                      profile->members->process.ranked ? "rank" : "process");
    }
    if (verdict == BALANCE_UNKNOWN) {
        say_doubt(&sentence);
    }
    /* Without a history, the ranks' turns would be missing from it. */
    if (verdict != BALANCE_UNKNOWN || balance.doubt == DOUBT_NONE_STANDS_OUT) {
        say_waiting(&sentence);
    }
    if (balance.summary.samples_per_hour > 0) {
        page_sentence(page, "The job: %s samples/s, as the sum of its ranks' rates.",
                      figure_ratio(balance.summary.samples_per_hour, 3600).text);
    }
    pool_release(&pool);
}
