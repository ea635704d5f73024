/* A timeline in Chrome's trace event format, which Perfetto opens. */
#ifndef REPORT_FILES_TRACE_JSON_H
#define REPORT_FILES_TRACE_JSON_H

#include "profile/profile.h"
#include "profile/timeline.h"
#include "report/out.h"

struct trace_json;

/* Times are written from `origin_ns`. NULL if `scratch` runs out. `name_thread` fills in a name,
 * and returns false if it knows none. */
struct trace_json *trace_json_begin(const struct profile *profile, uint64_t origin_ns,
                                    bool (*name_thread)(uint32_t tid, char *name, size_t size),
                                    struct out *out, struct arena *scratch);

/* Give the newest call first. */
void trace_json_add(struct trace_json *json, const struct timeline_call *call);

/* Adds the profile's stuck work, and how many calls are missing. */
void trace_json_end(struct trace_json *json, uint64_t now_ns, uint64_t left_out);

#endif
