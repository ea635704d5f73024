/* This process's files in folders that many processes share. One thread at a time. */
#ifndef PROCESS_OWN_FILE_H
#define PROCESS_OWN_FILE_H

#include "profile/profile.h"
#include "report/out.h"

/* Each has a name that no other process uses, and then `extension`, such as "json". */
struct own_file {
    const struct profile_process *process;
    const char *folder;
    const char *extension;
};

/* Between these two, write the new content to `out`. The file is replaced in one step, so that a
 * reader or a SIGKILL finds the old one or the new one. Both return 0, or an errno. */
int own_file_begin(const struct own_file *file, struct out *out);
int own_file_commit(const struct own_file *file, struct out *out);

void own_file_remove(const struct own_file *file);

#endif
