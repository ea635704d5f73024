/* Takes a snapshot and delivers it where the settings say. One thread at a time. */
#ifndef PROCESS_OUTPUT_H
#define PROCESS_OUTPUT_H

#include "base/arena.h"
#include "profile/profile.h"

/* The profile and what is taken from `scratch` last until it returns. */
typedef void profile_user(const struct profile *profile, struct arena *scratch, void *data);

/* The profile and the metrics, as the settings ask. For a profile_user. */
void output_save_files(const struct profile *profile);

/* False if there was no memory for the profile. */
bool output_to_user(profile_user *use, void *data);

/* Before the first interval is over: the profile, but no metrics. */
void output_early_profile(void);
void output_periodic_profile(void);
void output_interim_report(void);
void output_before_exec(void);
void output_hang(void);
void output_last_report(const char *how_it_ended);

#endif
