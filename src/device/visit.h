/* A visit makes a context current so that our own events in it can be used. It also puts the
 * thread in relaxed capture mode: in any other, a query would end another thread's capture. */
#ifndef DEVICE_VISIT_H
#define DEVICE_VISIT_H

#include "device/context.h"

struct visit {
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
};

/* Any thread. */
struct visit visit_begin(CUcontext handle);
void visit_end(struct visit visit);

/* Whether events that were made in the context with that serial may still be used. */
bool visit_is_allowed(uint64_t serial);

/* For a process that is ending: no visit is allowed from now on. */
void visits_forbid(void);
bool visits_forbidden(void);

/* The collector announces a context (NULL: none) and then asks visit_is_allowed. A thread that
 * destroys one marks it as closing and then asks visit_is_announced (NULL: any). So at least one of
 * the two sees the other. */
void visit_announce(const struct context *context);
bool visit_is_announced(const struct context *context);

#endif
