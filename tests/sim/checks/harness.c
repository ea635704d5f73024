#include "harness.h"

#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A case that hangs is ended, so that the rest still run and the log names it. */
#define CASE_LIMIT_S 60

static char folder[PATH_MAX / 2];

static void run_body(void **state) {
    ((const struct sim_case *)*state)->run();
}

static _Noreturn void run_in_child(const struct sim_case *one) {
    static char settings[512];
    snprintf(settings, sizeof settings, "%s", one->settings);
    for (char *rest = settings; rest && *rest;) {
        putenv(strsep(&rest, " "));
    }
    setenv("GPUSIM_LEDGER", folder, 1);
    alarm(CASE_LIMIT_S);
    const struct CMUnitTest tests[] = {
        {.name = one->name, .test_func = run_body, .initial_state = (void *)one}};
    exit(cmocka_run_group_tests_name(one->name, tests, NULL, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int run_cases(const struct sim_case *cases, size_t count) {
    const char *scratch = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gpusim-XXXXXX", scratch ? scratch : "/tmp");
    if (!mkdtemp(folder)) {
        perror(folder);
        return EXIT_FAILURE;
    }
    int result = EXIT_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            run_in_child(&cases[i]);
        }
        int status = -1;
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
            fprintf(stderr, "%s failed with wait status %#x\n", cases[i].name, status);
            result = EXIT_FAILURE;
        }
    }
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return result;
}

CUcontext start(void) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    return context;
}

CUfunction function_named(const char *name) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, "image"));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

CUstream new_stream(unsigned flags) {
    CUstream stream;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    return event;
}

CUevent recorded_on(CUstream stream) {
    CUevent event = new_event();
    OK(cuEventRecord(event, stream));
    return event;
}

CUresult launch(CUfunction function, CUstream stream) {
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

CUresult spin(CUstream stream, uint64_t ns) {
    return cuLaunchKernel(function_named("spin"), 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns},
                          NULL);
}

int64_t elapsed_ns(CUevent start, CUevent end) {
    float ms;
    OK(cuEventElapsedTime(&ms, start, end));
    return (int64_t)((double)ms * 1e6 + (ms < 0 ? -0.5 : 0.5));
}

uint64_t drain(void) {
    uint64_t start_ns = gpusim_now();
    OK(cuCtxSynchronize());
    return gpusim_now() - start_ns;
}

void on_another_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    OK(pthread_join(thread, NULL));
}

const char *ledger_of(pid_t pid) {
    static char text[1 << 16];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.json", folder, (int)pid);
    FILE *file = fopen(path, "r");
    if (!file) {
        return NULL;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static const char *find_in_ledger(const char *text) {
    gpusim_write_ledger();
    const char *ledger = ledger_of(getpid());
    return ledger ? strstr(ledger, text) : NULL;
}

bool ledger_has(const char *text) {
    return find_in_ledger(text);
}

uint64_t ledger_number(const char *key) {
    char quoted[256];
    int length = snprintf(quoted, sizeof quoted, "\"%s\": ", key);
    const char *found = find_in_ledger(quoted);
    if (!found) {
        fail_msg("the ledger has no %s", quoted);
        return 0;
    }
    return strtoull(found + length, NULL, 10);
}
