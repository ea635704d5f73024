/* The figures at the top of the page, as analysis/ gives them to the summary too. */
#ifndef REPORT_WEB_OVERVIEW_JSON_H
#define REPORT_WEB_OVERVIEW_JSON_H

#include "profile/profile.h"
#include "report/json_writer.h"

/* Adds the key "overview" to the object that is open. */
void overview_write_json(struct json_writer *json, const struct profile *profile);

#endif
