/* A profile as the JSON object of docs/profile-format.md. */
#ifndef REPORT_FILES_PROFILE_JSON_H
#define REPORT_FILES_PROFILE_JSON_H

#include "profile/profile.h"
#include "report/out.h"

void profile_write_json(const struct profile *profile, struct out *out);

#endif
