/* gputime's markers and timers. SPDX-License-Identifier: MIT
 *
 *   gputime_begin("forward");  opens a region on this thread; the name is copied
 *   gputime_end();             closes this thread's innermost region
 *   GPUTIME_SCOPE("forward");  a region that ends with the enclosing block
 *   gputime_step();            one iteration ends and the next begins
 *
 * Timers, groups of timers and trackers follow the markers; docs/timers.md describes them.
 *
 * No link flag is needed. Unless libgputime.so is in the process, preloaded or linked with
 * -lgputime, every function does nothing. */
#ifndef GPUTIME_H
#define GPUTIME_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

/* An undefined symbol that nothing uses is no error, yet it makes a linker in --as-needed mode keep
 * -lgputime. In a shared library it would become an error for whoever links with that library. */
#if (!defined(__PIC__) || defined(__PIE__)) && !defined(__CUDA_ARCH__)
__asm__(".globl gputime_api");
#endif

#ifdef __cplusplus
#define GPUTIME_NULL_ nullptr
#if __cplusplus < 201103L
#undef GPUTIME_NULL_
#define GPUTIME_NULL_ 0
#endif
extern "C" {
#else
#define GPUTIME_NULL_ ((void *)0)
#endif

/* Names that end in an underscore are private.
 *
 * The markers are found with dlsym because a weak reference to them would be fixed at zero when a
 * non-PIE program is linked. dlsym itself is weak so that glibc before 2.34 needs no -ldl. */
static void *gputime_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));
static char *gputime_dlerror_(void) __attribute__((weakref("dlerror")));

#define GPUTIME_INLINE_ static __inline__ __attribute__((unused))

struct gputime_api_;

union gputime_entry_ {
    void *address;
    const struct gputime_api_ *(*api)(void);
    void (*plain)(void);
    void (*named)(const char *);
};

/* A cache that holds its own address means that the library is absent. */
static __attribute__((noinline, cold, unused)) void *gputime_look_up_(void **cache,
                                                                      const char *symbol) {
    int saved_errno = errno;
    void *found = gputime_dlsym_ ? gputime_dlsym_(GPUTIME_NULL_, symbol) : GPUTIME_NULL_;
    if (!found) {
        found = cache;
        if (gputime_dlerror_) {
            gputime_dlerror_();
        }
    }
    __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    errno = saved_errno;
    return found;
}

GPUTIME_INLINE_ int gputime_find_(void **cache, const char *symbol, union gputime_entry_ *entry) {
    entry->address = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(!entry->address, 0)) {
        entry->address = gputime_look_up_(cache, symbol);
    }
    return entry->address != cache;
}

GPUTIME_INLINE_ void gputime_begin(const char *name) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_begin", &entry)) {
        entry.named(name);
    }
}

GPUTIME_INLINE_ void gputime_end(void) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_end", &entry)) {
        entry.plain();
    }
}

/* The first call begins step 1. The thread that calls this is the main thread. */
GPUTIME_INLINE_ void gputime_step(void) {
    static void *cache;
    union gputime_entry_ entry;
    if (gputime_find_(&cache, "gputime_step", &entry)) {
        entry.plain();
    }
}

GPUTIME_INLINE_ void gputime_scope_end_(const char *scope) {
    (void)scope;
    gputime_end();
}

/* A call that returns anything but GPUTIME_OK has changed nothing. */
enum gputime_status {
    GPUTIME_OK,
    GPUTIME_ALREADY_RUNNING,
    GPUTIME_NOT_RUNNING,
    GPUTIME_NEVER_STARTED,
    GPUTIME_BAD_UNIT,
    GPUTIME_BAD_ARGUMENT,
    GPUTIME_NO_MEMORY,
    GPUTIME_NOT_PRINTED
};

/* Times are in seconds. One that was not measured is negative. */
#define GPUTIME_UNMEASURED (-1.0)

/* These come from the program's own heap. NULL stands for one that is turned off: calls on it
 * succeed, and read zero. Any thread may use them. */
typedef struct gputime_timer gputime_timer;
typedef struct gputime_group gputime_group;
typedef struct gputime_tracker gputime_tracker;

/* For a new timer or group. With neither of the first two it has both. */
#define GPUTIME_CPU 1U
#define GPUTIME_GPU 2U
#define GPUTIME_SYNC 4U /* synchronise the device at both ends */
#define GPUTIME_OFF 8U
/* For a read. GPUTIME_CPU alone never waits. */
#define GPUTIME_RESET 16U
#define GPUTIME_MEMORY 32U /* gputime_group_line: add the device memory in use */

#define GPUTIME_CURRENT_DEVICE (-1)

/* A lone timer's latest interval; in a group, all its intervals since its last reset. */
struct gputime_reading {
    double cpu;
    double gpu;
    double elapsed; /* GPU time, with CPU time in place of any that is missing */
    double mean;    /* of `elapsed`, over the intervals that have ended */
    double trimmed_mean;
    uint64_t count; /* of those intervals */
};

enum gputime_mode {
    GPUTIME_TRAIN,
    GPUTIME_VAL,
    GPUTIME_TEST
};

/* `count` is the last argument of gputime_tracker_mark. */
enum gputime_mark {
    GPUTIME_MARK_ITER,        /* an iteration ends and the next begins; count: its samples */
    GPUTIME_MARK_DATA,        /* the batch is loaded; count: its samples, if not given above */
    GPUTIME_MARK_STEP,        /* the model's step is done */
    GPUTIME_MARK_EPOCH,       /* an epoch ends and the next begins; count: its iterations, or 0 */
    GPUTIME_MARK_EPOCH_BEGIN, /* the two halves of that, for epochs with other work between */
    GPUTIME_MARK_EPOCH_END
};

struct gputime_stats {
    uint64_t count;
    double last, mean, min, max, sum;
};

struct gputime_progress {
    struct gputime_stats data, step, iter, epoch;
    uint64_t done;
    uint64_t total; /* 0 if not known */
    uint64_t samples;
    double samples_per_second;
    double eta;
};

struct gputime_heap_ {
    void *(*allocate)(size_t, size_t);
    void (*release)(void *);
};

/* Members are only ever added at the end. */
struct gputime_api_ {
    size_t size;
    void (*begin)(const char *);
    void (*end)(void);
    void (*step)(void);
    void (*pause)(void);
    void (*resume)(void);
    void (*reset)(void);
    int (*print)(void);
    int (*inside)(void);
    const char *(*status_text)(int);
    int (*format_time)(double, const char *, char *, size_t);
    int (*timer_new)(gputime_timer **, const char *, unsigned, struct gputime_heap_);
    void (*timer_free)(gputime_timer *);
    int (*timer_start)(gputime_timer *, void *, int);
    int (*timer_stop)(gputime_timer *);
    void (*timer_reset)(gputime_timer *);
    int (*timer_running)(gputime_timer *);
    int (*timer_read)(gputime_timer *, unsigned, struct gputime_reading *);
    int (*timer_line)(gputime_timer *, const char *, char *, size_t);
    int (*group_new)(gputime_group **, unsigned, struct gputime_heap_);
    void (*group_free)(gputime_group *);
    gputime_timer *(*group_timer)(gputime_group *, const char *);
    int (*group_line)(gputime_group *, const char *const *, double, unsigned, const char *, char *,
                      size_t);
    int (*tracker_new)(gputime_tracker **, const char *, int, uint64_t, uint64_t,
                       struct gputime_heap_);
    void (*tracker_free)(gputime_tracker *);
    int (*tracker_mark)(gputime_tracker *, int, uint64_t);
    void (*tracker_read)(gputime_tracker *, struct gputime_progress *);
    /* For language bindings. A call is a region that is closed by its handle, in any order. */
    void (*call_open)(uint64_t *, const char *, const uint64_t *);
    void (*call_close)(uint64_t *);
    void (*take_nvtx)(void);
    const struct gputime_binding_ *binding;
};
#define GPUTIME_CALL_WORDS_ 8

GPUTIME_INLINE_ const struct gputime_api_ *gputime_library_(void) {
    static void *cache;
    union gputime_entry_ entry;
    const struct gputime_api_ *api =
        gputime_find_(&cache, "gputime_api", &entry) ? entry.api() : GPUTIME_NULL_;
    return api && api->size >= sizeof *api ? api : GPUTIME_NULL_;
}

GPUTIME_INLINE_ struct gputime_heap_ gputime_own_heap_(void) {
    struct gputime_heap_ heap = {calloc, free};
    return heap;
}

GPUTIME_INLINE_ int gputime_no_text_(char *text, size_t size) {
    if (text && size > 0) {
        *text = 0;
    }
    return GPUTIME_OK;
}

/* Whether the library is in the process. */
GPUTIME_INLINE_ int gputime_available(void) {
    return gputime_library_() != GPUTIME_NULL_;
}

#define GPUTIME_DO_(call)             \
    do {                              \
        if (gputime_available()) {    \
            gputime_library_()->call; \
        }                             \
    } while (0)
#define GPUTIME_ASK_(call, otherwise) (gputime_available() ? gputime_library_()->call : (otherwise))

/* These four act on the profile. What timers and trackers read stays as it is. */
GPUTIME_INLINE_ void gputime_pause(void) {
    GPUTIME_DO_(pause());
}

GPUTIME_INLINE_ void gputime_resume(void) {
    GPUTIME_DO_(resume());
}

GPUTIME_INLINE_ void gputime_reset(void) {
    GPUTIME_DO_(reset());
}

GPUTIME_INLINE_ int gputime_print(void) {
    return GPUTIME_ASK_(print(), 0);
}

/* Whether this thread has a region open, or started a timer that is still running. */
GPUTIME_INLINE_ int gputime_inside(void) {
    return GPUTIME_ASK_(inside(), 0);
}

GPUTIME_INLINE_ const char *gputime_status_text(int status) {
    return GPUTIME_ASK_(status_text(status), "");
}

/* `unit` is "s", "ms", "us", or "auto" or NULL. 32 bytes are enough. */
GPUTIME_INLINE_ int gputime_format_time(double seconds, const char *unit, char *text, size_t size) {
    return GPUTIME_ASK_(format_time(seconds, unit, text, size), gputime_no_text_(text, size));
}

/* The name is copied. Timers of one name share a row of the profile. */
GPUTIME_INLINE_ int gputime_timer_new(gputime_timer **timer, const char *name, unsigned flags) {
    *timer = GPUTIME_NULL_;
    return GPUTIME_ASK_(timer_new(timer, name, flags, gputime_own_heap_()), 0);
}

/* Stops it if it is running, and never waits: its GPU time still reaches the profile. */
GPUTIME_INLINE_ void gputime_timer_free(gputime_timer *timer) {
    GPUTIME_DO_(timer_free(timer));
}

/* `stream` is a cudaStream_t or CUstream. `device` matters only for a default stream. */
GPUTIME_INLINE_ int gputime_timer_start_on(gputime_timer *timer, void *stream, int device) {
    return GPUTIME_ASK_(timer_start(timer, stream, device), 0);
}

/* On the stream that the including file means by 0. */
GPUTIME_INLINE_ int gputime_timer_start(gputime_timer *timer) {
    union {
        uintptr_t number;
        void *handle;
    } stream = {0};
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
    stream.number = 2;
#endif
    return gputime_timer_start_on(timer, stream.handle, GPUTIME_CURRENT_DEVICE);
}

GPUTIME_INLINE_ int gputime_timer_stop(gputime_timer *timer) {
    return GPUTIME_ASK_(timer_stop(timer), 0);
}

/* Makes it as new, and stops it if it is running. */
GPUTIME_INLINE_ void gputime_timer_reset(gputime_timer *timer) {
    GPUTIME_DO_(timer_reset(timer));
}

GPUTIME_INLINE_ int gputime_timer_running(gputime_timer *timer) {
    return GPUTIME_ASK_(timer_running(timer), 0);
}

/* Waits for the timer's own last event. A running timer gives its time so far, and runs on. */
GPUTIME_INLINE_ int gputime_timer_read(gputime_timer *timer, unsigned flags,
                                       struct gputime_reading *reading) {
    struct gputime_reading none = {0, GPUTIME_UNMEASURED, 0, 0, 0, 0};
    return GPUTIME_ASK_(timer_read(timer, flags, reading), (*reading = none, 0));
}

/* "decode: CPU 1.20 ms, GPU 3.40 ms" */
GPUTIME_INLINE_ int gputime_timer_line(gputime_timer *timer, const char *unit, char *text,
                                       size_t size) {
    return GPUTIME_ASK_(timer_line(timer, unit, text, size), gputime_no_text_(text, size));
}

GPUTIME_INLINE_ int gputime_group_new(gputime_group **group, unsigned flags) {
    *group = GPUTIME_NULL_;
    return GPUTIME_ASK_(group_new(group, flags, gputime_own_heap_()), 0);
}

/* Frees its timers too. */
GPUTIME_INLINE_ void gputime_group_free(gputime_group *group) {
    GPUTIME_DO_(group_free(group));
}

/* The timer of that name, made on first use. NULL without memory. */
GPUTIME_INLINE_ gputime_timer *gputime_group_timer(gputime_group *group, const char *name) {
    return gputime_available() ? gputime_library_()->group_timer(group, name) : GPUTIME_NULL_;
}

/* "fwd: 1.20 ms | bwd: 2.40 ms", each divided by `normalizer`. `names` ends with NULL; NULL in its
 * place means all. `text` needs 80 bytes, and for each name 40 and its length. */
GPUTIME_INLINE_ int gputime_group_line(gputime_group *group, const char *const *names,
                                       double normalizer, unsigned flags, const char *unit,
                                       char *text, size_t size) {
    return GPUTIME_ASK_(group_line(group, names, normalizer, flags, unit, text, size),
                        gputime_no_text_(text, size));
}

/* `name` may be NULL, for the mode's. `total` counts the iterations of the whole training, of which
 * `start` are done already; in the other modes, those of an epoch. 0 if it is not known. */
GPUTIME_INLINE_ int gputime_tracker_new(gputime_tracker **tracker, const char *name,
                                        enum gputime_mode mode, uint64_t total, uint64_t start) {
    *tracker = GPUTIME_NULL_;
    return GPUTIME_ASK_(tracker_new(tracker, name, mode, total, start, gputime_own_heap_()), 0);
}

GPUTIME_INLINE_ void gputime_tracker_free(gputime_tracker *tracker) {
    GPUTIME_DO_(tracker_free(tracker));
}

GPUTIME_INLINE_ int gputime_tracker_mark(gputime_tracker *tracker, enum gputime_mark mark,
                                         uint64_t count) {
    return GPUTIME_ASK_(tracker_mark(tracker, mark, count), 0);
}

GPUTIME_INLINE_ void gputime_tracker_read(gputime_tracker *tracker,
                                          struct gputime_progress *progress) {
    __builtin_memset(progress, 0, sizeof *progress);
    progress->eta = GPUTIME_UNMEASURED;
    GPUTIME_DO_(tracker_read(tracker, progress));
}

#ifdef __cplusplus
}
#endif

#define GPUTIME_PASTE_(a, b) a##b
#define GPUTIME_JOIN_(a, b) GPUTIME_PASTE_(a, b)
#define GPUTIME_SCOPE(name)                               \
    const char GPUTIME_JOIN_(gputime_scope_, __COUNTER__) \
        __attribute__((cleanup(gputime_scope_end_), unused)) = (gputime_begin(name), 0)

#endif
