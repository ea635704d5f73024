/* What the Python package needs from the library beyond gputime.h. It is not installed: the two
 * must be of one release, and the package checks `size`. */
#ifndef GPUTIME_BINDING_H
#define GPUTIME_BINDING_H

#include <gputime.h>
#include <stdbool.h>

#define GPUTIME_DEVICES_ 64
/* The word of a call's handle that names its thread. */
#define GPUTIME_CALL_THREAD_ 1

/* Sums that no reset clears, for a reader who takes differences. */
struct gputime_totals_ {
    uint64_t steps;
    uint64_t steps_ns;
    uint64_t launches; /* kernels, graphs and copies */
    uint64_t wait_ns;  /* for the GPU */
    uint64_t known_ns; /* from the GPU's first work to where its doings are not yet known */
    uint64_t busy_ns[GPUTIME_DEVICES_];
};

enum gputime_form_ {
    GPUTIME_FORM_JSON_,
    GPUTIME_FORM_SUMMARY_,
    GPUTIME_FORM_SUMMARY_AND_FILES_ /* also saves what gputime_print would */
};

enum gputime_outcome_ {
    GPUTIME_WRITTEN_,
    GPUTIME_NO_ROOM_,
    GPUTIME_NO_ANSWER_,
    GPUTIME_DISABLED_
};

struct gputime_binding_ {
    size_t size;
    const char *release;
    void (*totals)(struct gputime_totals_ *);
    /* Waits that long at most for the GPU's pending work to end and be counted. */
    void (*await_work)(uint64_t ns);
    /* `*length` is the room on the way in, and the bytes written on the way out. */
    enum gputime_outcome_ (*report)(enum gputime_form_, char *text, size_t *length);
    /* For code that can be suspended inside a call. From now on the library asks `running` which
     * call a thread is in, at each launch, wait and marker, with or without the GIL. `thread` is
     * NULL for the calling one. It copies that call's handle, or zeros for none, and returns true;
     * false means the one opened last. */
    void (*follow)(bool (*running)(const void *thread, uint64_t *call));
    /* The interpreter is shutting down after Ctrl-C. */
    void (*interrupted)(void);
};

#endif
