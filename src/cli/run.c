/* gputime run */
#include "base/counter.h"
#include "cli/options.h"
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Beside the command in a build tree and in a wheel; else in the prefix, wherever that was moved.
 */
static void find_library(char found[PATH_MAX]) {
    char self[PATH_MAX] = "";
    const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : GPUTIME_LIBDIR;
    if (!library_in(folder, ".", found) && !library_in(folder, GPUTIME_LIBDIR_FROM_BINDIR, found) &&
        !library_in(GPUTIME_LIBDIR, ".", found)) {
        fail("can't find " LIBRARY_NAME " in %s, %s/%s or %s; name it with --library", folder,
             folder, GPUTIME_LIBDIR_FROM_BINDIR, GPUTIME_LIBDIR);
    }
}

/* Two copies would each count every call. */
static bool is_preloaded(const char *list) {
    for (const char *at = strstr(list, LIBRARY_NAME); at; at = strstr(at + 1, LIBRARY_NAME)) {
        if ((at == list || strchr("/: ", at[-1])) && strchr(": ", at[strlen(LIBRARY_NAME)])) {
            return true;
        }
    }
    return false;
}

static void append_to(const char *variable, const char *item) {
    const char *list = getenv(variable);
    set_variable(variable, "%s%s%s", list ? list : "", list && *list ? ":" : "", item);
}

/* Last, since a sanitizer's runtime must stay first. */
static void preload(char library[PATH_MAX]) {
    char *name = strrchr(library, '/') + 1;
    if (strchr(library, ':') || strchr(name, ' ') ||
        (strchr(library, ' ') && strchr(library, ';'))) {
        fail("%s can't be preloaded, since the loader splits its path; move it", library);
    }
    if (strchr(library, ' ')) {
        /* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
        name[-1] = '\0';
        append_to("LD_LIBRARY_PATH", library);
        library = name;
    }
    append_to("LD_PRELOAD", library);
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
    char library[PATH_MAX];
    if (values[LIBRARY] && !realpath(values[LIBRARY], library)) {
        fail("--library %s: %s", values[LIBRARY], strerror(errno));
    }
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !is_preloaded(preloaded)) {
        if (!values[LIBRARY]) {
            find_library(library);
        }
        preload(library);
    } else if (values[LIBRARY]) {
        fail("--library can't be used while LD_PRELOAD already names " LIBRARY_NAME);
    }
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
