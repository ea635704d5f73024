/* Usage: questions TOPIC */
#include "ask.h"

#include <pthread.h>
#include <string.h>

static CUfunction spin;
static CUdeviceptr kernels_run;

void answer(const char *question, const char *text) {
    printf("%s\t%s\n", question, text);
    fflush(stdout);
}

const char *status_name(CUresult status) {
    const char *name = NULL;
    if (status == CUDA_SUCCESS) {
        return "SUCCESS";
    }
    return cuGetErrorName(status, &name) == CUDA_SUCCESS ? name + strlen("CUDA_ERROR_") : "unnamed";
}

void answer_status(const char *question, CUresult status) {
    answer(question, status_name(status));
}

void answer_whether(const char *question, bool yes) {
    answer(question, yes ? "yes" : "no");
}

CUcontext start(void) {
    CUcontext context = use_first_device();
    spin = load_spin();
    CHECK(cuMemAlloc(&kernels_run, sizeof(unsigned)));
    CHECK(spin_for(NULL, 0));
    CHECK(cuCtxSynchronize());
    return context;
}

CUresult spin_for(CUstream stream, uint64_t ns) {
    return cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns, &kernels_run}, NULL);
}

CUstream new_stream(unsigned flags) {
    CUstream stream;
    CHECK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void) {
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return event;
}

CUevent recorded_on(CUstream stream) {
    CUevent event = new_event();
    CHECK(cuEventRecord(event, stream));
    return event;
}

void on_another_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument));
    CHECK(pthread_join(thread, NULL));
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*ask)(void);
    } topics[] = {
        {"capture", ask_about_capture}, {"contexts", ask_about_contexts},
        {"copies", ask_about_copies},   {"look-ups", ask_about_look_ups},
        {"process", ask_about_process},
    };
    for (size_t i = 0; count == 2 && i < sizeof topics / sizeof *topics; i++) {
        if (strcmp(words[1], topics[i].name) == 0) {
            topics[i].ask();
            return 0;
        }
    }
    fprintf(stderr, "usage: questions capture|contexts|copies|look-ups|process\n");
    return 2;
}
