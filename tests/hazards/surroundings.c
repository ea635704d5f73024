/* Programs that change what is around the library: descriptors, folder, locale, limits, names. */
#include "faults.h"
#include "hazards.h"

#include <fcntl.h>
#include <locale.h>
#include <sys/resource.h>

static int create(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    EXPECT(fd >= 0);
    return fd;
}

/* Arguments: the descriptor, and whether it is closed "before" the first launch. The stray end asks
 * for a warning. */
SCENARIO(reuses_descriptor) {
    int fd = (int)argument(0, STDERR_FILENO);
    if (!argument_is(1, "before")) {
        do_some_work();
    }
    CHECK(close(fd));
    EXPECT(create("data") == fd && write(fd, "mine", 4) == 4);
    do_some_work();
    gputime_end();
}

/* Arguments: the call by which it points stderr at "log", and whether it does so "before" the first
 * launch. The stray end asks for a warning. */
SCENARIO(redirects_stderr) {
    if (!argument_is(1, "before")) {
        do_some_work();
    }
    if (argument_is(0, "freopen")) {
        EXPECT(freopen("log", "w", stderr));
    } else if (argument_is(0, "dup3")) {
        EXPECT(dup3(create("log"), STDERR_FILENO, 0) == STDERR_FILENO);
    } else {
        EXPECT(dup2(create("log"), STDERR_FILENO) == STDERR_FILENO);
    }
    /* A child's redirection is its own, although it shares our memory. */
    int childs = create("childs");
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        _exit(dup2(childs, STDERR_FILENO));
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    do_some_work();
    gputime_end();
}

/* Argument: what it does after pointing stderr at a pipe of its own, which it never reads. */
SCENARIO(captures_stderr) {
    int ends[2];
    int saved = dup(STDERR_FILENO);
    EXPECT(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    do_some_work();
    if (argument_is(0, "restore")) {
        EXPECT(dup2(saved, STDERR_FILENO) == STDERR_FILENO);
    } else if (argument_is(0, "close")) {
        EXPECT(close(saved) == 0 && close(STDERR_FILENO) == 0 && create("data") == STDERR_FILENO);
    }
}

static void print_before_a_write(const char *call) {
    for (int fd = 0; fd <= STDERR_FILENO && strcmp(call, "write") == 0; fd++) {
        if (write(fd, "stray", 5) > 0) {
            return;
        }
    }
}

/* What it prints while a profile is open goes nowhere, and must not go into the profile. */
SCENARIO(prints_to_closed_streams) {
    before_library_call = print_before_a_write;
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        CHECK(close(fd));
    }
    do_some_work();
}

static atomic_bool drafting;
static atomic_bool descriptors_replaced;
static int descriptors[8];

/* As if another of the program's threads had done this at the worst moment. */
static void replace_descriptors(const char *call) {
    drafting = drafting || strcmp(call, "mkdir") == 0;
    if (drafting && argument_is(0, call) && !descriptors_replaced) {
        for (int fd = 3; fd < 1024; fd++) {
            close(fd);
        }
        for (int i = 0; i < 8; i++) {
            descriptors[i] = create("data");
        }
        descriptors_replaced = true;
    }
}

/* Argument: the library's call that it comes just before, while a profile is being written. */
SCENARIO(closes_every_descriptor) {
    before_library_call = replace_descriptors;
    do_some_work();
    while (!descriptors_replaced) {
        sleep_ms(1);
    }
    sleep_ms(50);
    for (int i = 0; i < 8; i++) {
        EXPECT(write(descriptors[i], "x", 1) == 1);
    }
}

SCENARIO(ends_its_only_thread) {
    do_some_work();
    pthread_exit(NULL);
}

SCENARIO(changes_folder) {
    CHECK(chdir(text_argument(0)));
    do_some_work();
}

SCENARIO(sets_locale) {
    EXPECT(setlocale(LC_NUMERIC, text_argument(0)));
    printf("%.1f\n", 1.5);
    gputime_begin("work");
    do_some_work();
    gputime_end();
}

/* Works once more, with no room for any file, when the test says so. */
SCENARIO(runs_out_of_room) {
    do_some_work();
    say_ready();
    await_test();
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}));
    do_some_work();
    sleep_ms(100);
    _exit(7);
}

SCENARIO(waits_in_a_region) {
    gputime_begin("outer");
    gputime_begin("inner");
    do_some_work();
    say_ready();
    await_test();
    gputime_end();
    gputime_end();
}

SCENARIO(prints_its_sigterm_action) {
    do_some_work();
    say(is_caught(SIGTERM) ? "caught" : "default");
}

/* Joins its arguments into one title, as setproctitle does. */
SCENARIO(changes_title) {
    extern char *program_invocation_name;
    for (char *at = program_invocation_name; at < text_argument(0); at++) {
        *at = (char)(*at ? *at : ' ');
    }
    do_some_work();
}

/* Each argument names a region, and a kernel that is launched and awaited in it. */
SCENARIO(names) {
    use_device(0);
    for (int i = 0; text_argument(i); i++) {
        gputime_begin(text_argument(i));
        spin(spin_kernel(text_argument(i)), NULL, MS);
        CHECK(cuCtxSynchronize());
        gputime_end();
    }
}
