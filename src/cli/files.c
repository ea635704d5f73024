#include "cli/files.h"

#include "cli/options.h"
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void add_file(struct file_list *list, const char *path, bool named,
                     const struct stat *status, struct pool *pool) {
    list->files = pool_grow(pool, list->files, list->count, sizeof *list->files);
    list->files[list->count++] = (struct file){.path = path, .named = named};
    uint64_t parts[] = {status->st_ino, (uint64_t)status->st_size, (uint64_t)status->st_mtim.tv_sec,
                        (uint64_t)status->st_mtim.tv_nsec};
    for (size_t i = 0; i < LENGTH(parts); i++) {
        list->version = (list->version ^ parts[i]) * 0x100000001b3;
    }
}

/* Hidden files are drafts, or the ._ companions that macOS leaves in archives. */
static int is_profile_name(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension && strcasecmp(extension, ".json") == 0;
}

/* Returns what is wrong with the folder, or NULL. */
static const char *add_folder(struct file_list *list, const char *folder, struct pool *pool) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_profile_name, alphasort);
    if (count < 0) {
        return strerror(errno);
    }
    size_t before = list->count;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = pool_alloc(pool, strlen(folder) + strlen(entries[i]->d_name) + 2, 1);
        stpcpy(stpcpy(stpcpy(path, folder), slash), entries[i]->d_name);
        struct stat status = {0};
        /* Opening a named pipe would wait for ever. A dead link is named when it fails to open. */
        if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
            add_file(list, path, false, &status, pool);
        }
        free(entries[i]);
    }
    free(entries);
    return list->count > before ? NULL
                                : "no *.json profile in this folder; a run writes one there when "
                                  "GPUTIME_DIR or gputime run --dir names it";
}

struct file_list files_find(char *const *paths, size_t count, bool quietly, struct pool *pool) {
    struct file_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct stat status = {0};
        bool exists = stat(paths[i], &status) == 0;
        if (exists && S_ISDIR(status.st_mode)) {
            const char *fault = add_folder(&list, paths[i], pool);
            list.failed |= fault != NULL;
            if (fault && !quietly) {
                warn_user("%s: %s", paths[i], fault);
            }
        } else if (exists || !quietly) {
            add_file(&list, paths[i], true, &status, pool);
        }
    }
    return list;
}

bool files_same(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
