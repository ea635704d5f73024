/* Which process this is: its name, its parent and its rank. */
#ifndef PROCESS_IDENTITY_H
#define PROCESS_IDENTITY_H

#include "profile/parts/process.h"

/* Both before the program runs, since it may overwrite its arguments with a title. */
void identity_remember(void);
void identity_read_arguments(int count, char *const *arguments);

/* In the child of a fork. */
void identity_become_worker(int forked_from);

/* At first use, by when a program that gives itself a rank has usually done so. */
void identity_read_rank(void);

/* The program has set this variable, given as NAME or NAME=VALUE. */
void identity_variable_set(const char *assignment);

/* For whoever writes a report, one thread at a time. The texts last until the next call. */
struct profile_process identity_now(void);

#endif
