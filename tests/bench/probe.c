/* Measures one thing and prints one number: `probe WHAT [NUMBER...]`. A time is in ns per
 * operation, and is the least of several rounds. */
#include <cuda.h>
#include <dirent.h>
#include <dlfcn.h>
#include <gputime.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_NAMES 5000
#define CHECK(call)                                \
    do {                                           \
        if ((call) != 0) {                         \
            fprintf(stderr, "%s failed\n", #call); \
            exit(1);                               \
        }                                          \
    } while (0)

static char **words;
static long rounds, per_round, pause_us;
static int name_count = 1;
static char names[MOST_NAMES][24];
static CUfunction kernels[MOST_NAMES];
static CUcontext context;
static uint64_t kernel_ns;
static __typeof__(cuLaunchKernel) *launch_kernel;
static __thread CUstream stream;
static __thread int next_name;
static pthread_barrier_t together;

static long number(int index) {
    return strtol(words[index], NULL, 10);
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int take_name(void) {
    return next_name = next_name + 1 == name_count ? 0 : next_name + 1;
}

static void clocks(long count) {
    struct timespec now;
    for (long i = 0; i < 2 * count; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

static void regions(long count) {
    GPUTIME_SCOPE("outer");
    for (long i = 0; i < count; i++) {
        gputime_begin(names[take_name()]);
        gputime_end();
    }
}

static void launch(int index) {
    void *parameters[] = {&kernel_ns};
    CHECK(launch_kernel(kernels[index], 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
}

static void launches(long count) {
    GPUTIME_SCOPE("outer");
    for (long i = 0; i < count; i++) {
        launch(take_name());
    }
}

static void launches_in_regions(long count) {
    for (long i = 0; i < count; i++) {
        GPUTIME_SCOPE(names[take_name()]);
        launch(next_name);
    }
}

static void launches_to_the_end(long count) {
    launches(count);
    CHECK(cuStreamSynchronize(stream));
}

static void look_ups(long count) {
    for (long i = 0; i < count; i++) {
        CHECK(!dlsym(RTLD_DEFAULT, i % 2 ? "strlen" : "clock_gettime"));
    }
}

static void starts(long count) {
    for (long i = 0; i < count; i++) {
        pid_t child;
        CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ));
        waitpid(child, NULL, 0);
    }
}

/* Through a looked-up pointer, as NVIDIA's runtime and libraries call it. */
static void start_cuda(void) {
    CUdevice device = 0;
    CUmodule module = NULL;
    CHECK(cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    launch_kernel = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    for (int i = 0; i < name_count; i++) {
        char ptx[512];
        snprintf(ptx, sizeof ptx,
                 ".version 6.0\n.target sm_50\n.address_size 64\n"
                 ".visible .entry %.23s(.param .u64 ns) { .reg .u64 end, now; .reg .pred early;\n"
                 "ld.param.u64 end, [ns]; mov.u64 now, %%globaltimer; add.u64 end, end, now;\n"
                 "again: mov.u64 now, %%globaltimer; setp.lt.u64 early, now, end;\n"
                 "@early bra again; ret; }\n",
                 names[i]);
        CHECK(cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&kernels[i], module, names[i]));
    }
}

struct task {
    void (*work)(long count);
    double least_ns;
};

/* The pauses let the collector catch up, as it does at a real driver's pace. */
static void *measure(void *argument) {
    struct task *task = argument;
    if (launch_kernel) {
        CHECK(cuCtxSetCurrent(context) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    }
    task->work(2L * name_count);
    task->least_ns = 1e18;
    for (long round = 0; round < rounds; round++) {
        usleep((useconds_t)pause_us);
        pthread_barrier_wait(&together);
        double began_ns = now_ns();
        task->work(per_round);
        double ns = (now_ns() - began_ns) / (double)per_round;
        task->least_ns = ns < task->least_ns ? ns : task->least_ns;
        if (launch_kernel) {
            CHECK(cuStreamSynchronize(stream));
        }
    }
    return NULL;
}

static double time_on_threads(void (*work)(long), long threads) {
    struct task first = {work, 0};
    struct task second = first;
    pthread_t other;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    CHECK(threads > 1 && pthread_create(&other, NULL, measure, &second));
    measure(&first);
    CHECK(threads > 1 && pthread_join(other, NULL));
    return first.least_ns > second.least_ns ? first.least_ns : second.least_ns;
}

static long status_field(const char *path, const char *field) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    if (file) {
        CHECK(fread(text, 1, sizeof text - 1, file) == 0);
        fclose(file);
    }
    const char *found = strstr(text, field);
    return found ? strtol(found + strlen(field), NULL, 10) : 0;
}

static long our_threads_sleeps(void) {
    long sleeps = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300];
        char name[16] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && strstr(name, "gputime") == name) {
            snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
            sleeps += status_field(path, "\nvoluntary_ctxt_switches:");
        }
        if (file) {
            fclose(file);
        }
    }
    closedir(tasks);
    return sleeps;
}

static double wakes_per_second(void) {
    launches_to_the_end(100);
    usleep(300 * 1000);
    long before = our_threads_sleeps();
    sleep((unsigned)rounds);
    return (double)(our_threads_sleeps() - before) / (double)rounds;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*work)(long);
    } timed[] = {{"clocks", clocks},
                 {"regions", regions},
                 {"look-ups", look_ups},
                 {"starts", starts},
                 {"launches", launches},
                 {"launches-in-regions", launches_in_regions},
                 {"launches-to-the-end", launches_to_the_end}};
    if (argc != 8) {
        fprintf(stderr, "usage: probe WHAT ROUNDS PER_ROUND PAUSE_US THREADS NAMES KERNEL_NS\n");
        return 2;
    }
    words = argv;
    rounds = number(2);
    per_round = number(3);
    pause_us = number(4);
    name_count = (int)number(6);
    kernel_ns = (uint64_t)number(7);
    for (int i = 0; i < name_count; i++) {
        snprintf(names[i], sizeof names[i], "spin_layer_%d", i);
    }
    if (strstr(argv[1], "launch")) {
        start_cuda();
    }
    for (size_t i = 0; i < sizeof timed / sizeof *timed; i++) {
        if (strcmp(argv[1], timed[i].name) == 0) {
            return printf("%f\n", time_on_threads(timed[i].work, number(5))) < 0;
        }
    }
    if (strcmp(argv[1], "wakes-after-launches") == 0) {
        return printf("%f\n", wakes_per_second()) < 0;
    }
    CHECK(strcmp(argv[1], "kib-after-launches"));
    launches_in_regions(per_round);
    return printf("%ld\n", status_field("/proc/self/status", "VmHWM:")) < 0;
}
