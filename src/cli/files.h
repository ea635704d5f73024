/* The profile files that a command line names. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "base/pool.h"

struct file {
    const char *path;
    bool named; /* itself, and not through its folder */
    bool bad;
    bool left_out;
};

struct file_list {
    struct file *files;
    size_t count;
    bool failed;      /* a folder could not be listed, or had no profile */
    uint64_t version; /* changes when any of the files does */
};

/* A folder stands for its *.json files. Failures are named on stderr unless `quietly`, which also
 * passes over files that don't exist yet. */
struct file_list files_find(char *const *paths, size_t count, bool quietly, struct pool *pool);

bool files_same(const char *a, const char *b);

#endif
