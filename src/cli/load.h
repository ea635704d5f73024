/* Files in, one job's profile out. Whatever is left out is named on stderr. */
#ifndef CLI_LOAD_H
#define CLI_LOAD_H

#include "cli/files.h"
#include "profile/merge.h"

/* Otherwise a job's number, from 1. */
#define JOB_NEWEST 0
#define JOB_ALL SIZE_MAX

/* Start from zeros, and don't move it. */
struct loaded {
    struct profile *profile; /* NULL if there is nothing to show */
    struct builder *builder; /* the one that holds it */
    bool failed;             /* something that the command line named could not be used */
    struct builder single;
    struct merge merge;
};

/* Ends the program if the value of --job is not valid. NULL is JOB_NEWEST. */
size_t load_job_option(const char *value);

void load(struct loaded *loaded, struct file_list *list, size_t job);
void load_release(struct loaded *loaded);

#endif
