/* Calls before cuInit, in a forked child and in exit handlers. */
#include "ask.h"

#include <sys/wait.h>
#include <unistd.h>

static CUevent event;

static void in_a_child(void (*ask)(void)) {
    pid_t child = fork();
    if (child == 0) {
        ask();
        _exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    CHECK(status);
}

static void ask_in_early_child(void) {
    answer_status("fork before cuInit: cuInit", cuInit(0));
}

/* The parent's handles mean nothing here, so none is passed. */
static void ask_in_late_child(void) {
    int count;
    answer_status("fork after cuInit: cuDeviceGetCount", cuDeviceGetCount(&count));
    answer_status("fork after cuInit: cuInit", cuInit(0));
}

static void ask_in_early_handler(void) {
    CUcontext context;
    /* By now the driver no longer names its errors. */
    char text[32];
    snprintf(text, sizeof text, "status %d", (int)cuCtxGetCurrent(&context));
    answer("exit handler from before cuInit: cuCtxGetCurrent", text);
}

static void ask_in_late_handler(void) {
    answer_status("exit handler from after cuInit: cuEventSynchronize", cuEventSynchronize(event));
}

void ask_about_process(void) {
    int version;
    CUcontext context;
    answer_status("before cuInit: cuDriverGetVersion", cuDriverGetVersion(&version));
    answer_status("before cuInit: cuCtxGetCurrent", cuCtxGetCurrent(&context));
    in_a_child(ask_in_early_child);
    atexit(ask_in_early_handler);
    start();
    atexit(ask_in_late_handler);
    in_a_child(ask_in_late_child);
    CHECK(spin_for(NULL, LONG_KERNEL_NS));
    event = recorded_on(NULL);
}
