/* Plays a program that a test has written as a file of words:
 *
 *   NAME:NS   launches that kernel, which runs so long     +NS       CPU work
 *   wait      synchronises the stream                      item      a copy to the host, and a wait
 *   upload    a copy to the device                         @N        goes on with stream N
 *   graph:NS  replays a graph of two kernels               ^N        goes on with device N
 *   [NAME ]   a region                                     N( )      repeats what is between
 *   { }       runs what is between on another thread       mark, pause, resume, reset, print
 */
#include "scenario.h"
#include <gputime_binding.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <string.h>

#define WORD_LIMIT (1 << 20)
#define DEVICES 2
#define STREAMS 4

static char *words[WORD_LIMIT];
static CUfunction kernels[DEVICES][WORD_LIMIT];
static uint64_t launches_at_a_time;
static int device;
static int stream_index;
static CUcontext contexts[DEVICES];

static CUstream stream(void) {
    static CUstream streams[DEVICES][STREAMS];
    CUstream *place = &streams[device][stream_index];
    return *place ? *place : (*place = new_stream());
}

static CUdeviceptr memory(void) {
    static CUdeviceptr pointers[DEVICES];
    if (!pointers[device]) {
        CHECK(cuMemAlloc(&pointers[device], 4));
    }
    return pointers[device];
}

static CUfunction kernel_named(const char *word) {
    char *name = NULL;
    CHECK(asprintf(&name, "%.*s_spin%.*s", (int)strcspn(word, ":"), word, device, "_") < 0);
    ENTRY *entry = hsearch((ENTRY){name, NULL}, ENTER);
    return entry->data ? entry->data : (entry->data = spin_kernel(name));
}

static void replay(uint64_t ns) {
    static CUgraphExec runnable;
    if (!runnable) {
        CUfunction parts[] = {kernel_named("first"), kernel_named("second")};
        CUgraph graph;
        CHECK(cuStreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_GLOBAL));
        spin(parts[0], stream(), ns / 2);
        spin(parts[1], stream(), ns / 2);
        CHECK(cuStreamEndCapture(stream(), &graph));
        CHECK(cuGraphInstantiate(&runnable, graph, 0));
    }
    CHECK(cuGraphLaunch(runnable, stream()));
}

/* Virtual time lets a program run faster than any GPU, and than the collector. Pending work never
 * ends while it stands still, so the best time is after a wait. */
static void catch_up_now_and_then(bool has_waited) {
    static uint64_t launches;
    launches += !has_waited;
    if (launches_at_a_time > 0 && launches >= (has_waited ? 1 : 2) * launches_at_a_time) {
        launches = 0;
        gputime_library_()->binding->await_work(50 * MS);
    }
}

static void print(void) {
    gputime_print();
}

static bool call_a_marker(const char *word) {
    static const struct {
        const char *word;
        void (*call)(void);
    } markers[] = {{"mark", gputime_step},   {"pause", gputime_pause}, {"resume", gputime_resume},
                   {"reset", gputime_reset}, {"print", print},         {"]", gputime_end}};
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++) {
        if (strcmp(word, markers[i].word) == 0) {
            markers[i].call();
            return true;
        }
    }
    return false;
}

static void play_word(size_t at) {
    const char *word = words[at];
    const char *colon = strchr(word, ':');
    uint64_t number = strtoull(colon ? colon + 1 : word + 1, NULL, 10);
    uint32_t value = 0;
    struct gpusim_script instant = {0}; /* copies take no time, so that figures are round */
    if (strncmp(word, "graph:", 6) == 0) {
        replay(number);
    } else if (colon) {
        kernels[device][at] = kernels[device][at] ? kernels[device][at] : kernel_named(word);
        spin(kernels[device][at], stream(), number);
        catch_up_now_and_then(false);
    } else if (word[0] == '+') {
        gpusim_spend(number);
    } else if (word[0] == '@') {
        stream_index = (int)number;
    } else if (word[0] == '^') {
        device = (int)number;
        contexts[device] = contexts[device] ? contexts[device] : use_device(device);
        CHECK(cuCtxSetCurrent(contexts[device]));
    } else if (word[0] == '[') {
        gputime_begin(word + 1);
    } else if (strcmp(word, "upload") == 0) {
        gpusim_script_next(&instant);
        CHECK(cuMemcpyHtoDAsync(memory(), &value, sizeof value, stream()));
    } else if (!call_a_marker(word)) {
        if (strcmp(word, "wait") != 0) {
            CHECK(strcmp(word, "item"));
            gpusim_script_next(&instant);
            CHECK(cuMemcpyDtoHAsync(&value, memory(), sizeof value, stream()));
        }
        CHECK(cuStreamSynchronize(stream()));
        catch_up_now_and_then(true);
    }
}

static size_t play_from(size_t at);

static void *play_on_thread(void *at) {
    CHECK(cuCtxSetCurrent(contexts[device]));
    return (void *)play_from((size_t)at);
}

/* Returns the place of the word that closes the part. */
static size_t play_from(size_t at) {
    for (; words[at] && words[at][0] != ')' && words[at][0] != '}'; at++) {
        size_t first = at + 1;
        if (strchr(words[at], '(')) {
            for (uint64_t left = strtoull(words[at], NULL, 10); left > 0; left--) {
                at = play_from(first);
            }
        } else if (words[at][0] == '{') {
            pthread_t thread;
            void *end = NULL;
            CHECK(pthread_create(&thread, NULL, play_on_thread, (void *)first));
            CHECK(pthread_join(thread, &end));
            at = (size_t)end;
        } else {
            play_word(at);
        }
    }
    return at;
}

/* getrusage would give the peak of the process that started this one, if that is higher. */
static void print_peak_memory(void) {
    char line[256];
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(!file);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "VmHWM:", 6) == 0) {
            fputs(line, stdout);
        }
    }
    CHECK(fclose(file));
}

/* Arguments: the file, and after how many launches to wait for the collector; 0 is never. */
SCENARIO(play) {
    FILE *file = fopen(text_argument(0), "r");
    CHECK(!file || !hcreate(1 << 14));
    for (size_t at = 0; fscanf(file, "%ms", &words[at]) == 1; at++) {
        CHECK(at + 2 == WORD_LIMIT);
    }
    CHECK(fclose(file));
    launches_at_a_time = argument(1, 0);
    contexts[0] = use_device(0);
    play_from(0);
    print_peak_memory();
}
