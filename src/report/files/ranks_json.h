/* What the page knows of a job's ranks. For the command. */
#ifndef REPORT_FILES_RANKS_JSON_H
#define REPORT_FILES_RANKS_JSON_H

#include "profile/profile.h"
#include "report/json_writer.h"

/* Adds "processes", "rankRegions" and "job" to the open object. web/ranks.js reads them. */
void ranks_write_json(struct json_writer *json, const struct profile *profile);

#endif
