/* gputime run */
#include "base/counter.h"
#include "base/pool.h"
#include "cli/options.h"
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define LIBRARY_NAME "libgputime.so"
/* As in the shell. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

enum {
#define PLACE(name, ...) SETTING_##name,
    SETTINGS(PLACE)
#undef PLACE
    LIBRARY,
    OPTION_COUNT
};

static const char *const setting_names[] = {
#define NAME(name, ...) #name,
    SETTINGS(NAME)
#undef NAME
};

static struct option_row options[OPTION_COUNT] = {
    [LIBRARY] = {"library", "FILE", "the " LIBRARY_NAME " to use, instead of this command's own"}};

/* NVTX_DOMAINS is --nvtx-domains. */
static void add_setting(size_t index, const char *fallback, const char *accepted,
                        const char *help) {
    static char names[LIBRARY][32];
    static char helps[LIBRARY][256];
    for (size_t i = 0; setting_names[index][i] && i + 1 < sizeof names[index]; i++) {
        char letter = setting_names[index][i];
        names[index][i] = (char)(letter == '_' ? '-' : tolower(letter));
    }
    snprintf(helps[index], sizeof helps[index], "%s (%s%s%s)", help, accepted,
             *fallback ? "; default " : "", fallback);
    options[index] = (struct option_row){names[index], "VALUE", helps[index]};
}

__attribute__((constructor)) static void add_settings(void) {
#define ADD(name, field, type, parse, fallback, accepted, help) \
    add_setting(SETTING_##name, fallback, accepted, help);
    SETTINGS(ADD)
#undef ADD
}

__attribute__((format(printf, 2, 3))) static void set_variable(const char *name, const char *format,
                                                               ...) {
    char *value = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (length < 0 || setenv(name, value, 1) != 0) {
        fail("out of memory");
    }
    free(value);
}

/* A path is made absolute, since a launcher may start its workers in another folder. */
static void export_setting(size_t index, const char *value) {
    const struct settings *parsed =
        option_setting(options[index].name, value, setting_names[index]);
    const char *path = parsed->summary.place == SUMMARY_FILE ? parsed->summary.path : "";
#define PATH(name, field, type, ...) \
    path = index == SETTING_##name ? _Generic(&parsed->field, const folder_path *: parsed->field, default: path) : path;
    SETTINGS(PATH)
#undef PATH
    char variable[64];
    snprintf(variable, sizeof variable, "GPUTIME_%s", setting_names[index]);
    set_variable(variable, "%s", *path ? path : value);
}

static bool library_in(const char *folder, const char *then, char found[PATH_MAX]) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/" LIBRARY_NAME, folder, then);
    return realpath(path, found) != NULL;
}

/* Beside the command in a build tree and in a wheel; else in the prefix, even if that has moved. */
static void find_library(char found[PATH_MAX]) {
    char self[PATH_MAX] = "";
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    const char *folder = started_as && realpath(started_as, self) ? dirname(self) : GPUTIME_LIBDIR;
    if (!library_in(folder, ".", found) && !library_in(folder, GPUTIME_LIBDIR_FROM_BINDIR, found) &&
        !library_in(GPUTIME_LIBDIR, ".", found)) {
        fail("can't find " LIBRARY_NAME " in %s, %s/%s or %s; name it with --library", folder,
             folder, GPUTIME_LIBDIR_FROM_BINDIR, GPUTIME_LIBDIR);
    }
}

/* Joins two lists, of which either may be missing. */
static void set_list(const char *variable, const char *first, const char *second) {
    first = first ? first : "";
    second = second ? second : "";
    set_variable(variable, "%s%s%s", first, *first && *second ? ":" : "", second);
}

/* A program linked with musl can't load the library, and exits if it tries. But musl's loader
 * passes over a file that it can't open, and only glibc's expands $LIB. So where there may be such
 * programs, the path gets a detour that only glibc can follow. */
static const char *detour(void) {
    glob_t loaders;
    bool has_musl = glob("/lib/ld-musl-*.so.1", 0, NULL, &loaders) == 0;
    globfree(&loaders);
    return has_musl ? "/$LIB/../../../.." : "";
}

/* What to put in LD_PRELOAD for the library at that absolute path. */
static const char *entry_for(const char *library) {
    static char entry[PATH_MAX + 32];
    snprintf(entry, sizeof entry, "%s%s", detour(), library);
    char *name = strrchr(entry, '/') + 1;
    if (strchr(entry, ':') || strchr(name, ' ') || (strchr(entry, ' ') && strchr(entry, ';'))) {
        fail("%s can't be preloaded, since the loader splits its path; move it", library);
    }
    if (!strchr(entry, ' ')) {
        return entry;
    }
    /* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
    name[-1] = '\0';
    set_list("LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"), entry);
    return name;
}

static bool is_sanitizer(const char *name) {
    return fnmatch("lib*san.so*", name, 0) == 0 || fnmatch("libclang_rt.*", name, 0) == 0;
}

/* Another library that replaces dlsym seldom passes look-ups on to the next one. Ours does, so it
 * goes first, after only a sanitizer's runtime. It is listed once: two copies would each count
 * every call. */
static void preload(const char *chosen) {
    const char *before = getenv("LD_PRELOAD");
    struct pool pool = {0};
    char *list = pool_text(&pool, before ? before : "");
    char *others = pool_alloc(&pool, strlen(list) + 2, 1);
    const char *ours = NULL;
    unsetenv("LD_PRELOAD");
    for (const char *entry; (entry = strsep(&list, ": "));) {
        const char *name = strrchr(entry, '/') ? strrchr(entry, '/') + 1 : entry;
        if (strcmp(name, LIBRARY_NAME) == 0) {
            ours = ours ? ours : entry;
        } else if (is_sanitizer(name)) {
            set_list("LD_PRELOAD", getenv("LD_PRELOAD"), entry);
        } else if (*entry) {
            sprintf(others + strlen(others), "%s%s", *others ? ":" : "", entry);
        }
    }
    char library[PATH_MAX];
    if (chosen && !realpath(chosen, library)) {
        fail("--library %s: %s", chosen, strerror(errno));
    } else if (chosen && ours) {
        fail("--library can't be used while LD_PRELOAD already names " LIBRARY_NAME);
    } else if (!chosen && !ours) {
        find_library(library);
    }
    set_list("LD_PRELOAD", getenv("LD_PRELOAD"), ours ? ours : entry_for(library));
    set_list("LD_PRELOAD", getenv("LD_PRELOAD"), others);
    pool_release(&pool);
    /* A program built with AddressSanitizer exits unless its runtime is the first library, for fear
     * that another hides its malloc. Ours has none, and passes on each call that both wrap. */
    set_list("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
}

/* It becomes the command, so signals, the terminal and the exit status need no passing on. */
static int run(const char *const *values, char **operands, size_t count) {
    if (count == 0) {
        fail("run needs a command, as in: gputime run -- python train.py");
    }
    for (size_t i = 0; i < LIBRARY; i++) {
        if (values[i]) {
            export_setting(i, values[i]);
        }
    }
    preload(values[LIBRARY]);
    execvp(operands[0], operands);
    int error = errno;
    warn_user("can't run %s: %s", operands[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct subcommand run_command = {
    .name = "run",
    .purpose = "Run a program with the profiler, and print the summary when it ends",
    .operands = "-- COMMAND [ARGUMENT...]",
    .details = "Each option but --library sets the variable of its name: --dir sets GPUTIME_DIR.\n"
               "The exit status is the command's.\n\n"
               "Examples:\n"
               "  gputime run -- ./train\n"
               "  gputime run --dir profiles --hang 5m -- torchrun --nproc-per-node 8 train.py\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .options_come_first = true,
    .main = run};
