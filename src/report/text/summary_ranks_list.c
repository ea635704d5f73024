#include "report/text/summary_ranks.h"
#include <inttypes.h>
#include <stdio.h>

struct rank_set_size rank_set_size(const struct rank_set *set) {
    static const char *const nouns[2][2] = {{"processes", "process"}, {"ranks", "rank"}};
    bool partial = set->count < set->world_size;
    struct rank_set_size size;
    snprintf(size.text, sizeof size.text, "%s%s%s %s", figure_count(set->count).text,
             partial ? " of " : "", partial ? figure_count(set->world_size).text : "",
             nouns[set->ranked][set->world_size == 1]);
    return size;
}

static void add_run(struct rank_list *list, uint64_t first, uint64_t last) {
    list->count += last - first + 1;
    if (list->run_count > 0 && !list->pids && list->runs[list->run_count - 1].last + 1 == first) {
        list->runs[list->run_count - 1].last = last;
    } else if (list->run_count < LENGTH(list->runs)) {
        list->runs[list->run_count].first = first;
        list->runs[list->run_count++].last = last;
    } else {
        list->unlisted += last - first + 1;
    }
}

void rank_list_add(struct rank_list *list, const struct profile_member *member) {
    list->pids = !member->process.ranked;
    uint64_t number = list->pids ? (unsigned)member->process.pid : member->process.rank;
    add_run(list, number, number);
}

struct rank_list rank_list_of_missing(const struct rank_set *set) {
    struct rank_list list = {0};
    uint64_t expected = 0;
    for (size_t i = 0; set->ranked && i <= set->count; i++) {
        uint64_t found = i < set->count ? set->ranks[i]->process.rank : set->world_size;
        if (found > expected) {
            add_run(&list, expected, found - 1);
        }
        expected = found + 1;
    }
    return list;
}

const char *rank_list_text(struct rank_list *list) {
    char *end = stpcpy(stpcpy(list->text, list->pids ? "pid" : "rank"), list->count > 1 ? "s" : "");
    for (size_t i = 0; i < list->run_count; i++) {
        end += sprintf(end, "%s %" PRIu64, i > 0 ? "," : "", list->runs[i].first);
        if (list->runs[i].last > list->runs[i].first) {
            end += sprintf(end, "-%" PRIu64, list->runs[i].last);
        }
    }
    if (list->unlisted > 0) {
        sprintf(end, " and %s more", figure_count(list->unlisted).text);
    }
    return list->text;
}
