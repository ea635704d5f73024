/* The JSON of docs/profile-format.md, back into a profile. */
#ifndef CLI_READ_PROFILE_H
#define CLI_READ_PROFILE_H

#include "cli/json_file.h"
#include "profile/builder.h"

/* Both fill a new builder, which the caller releases in either case. */
bool read_profile(const json_t *document, struct builder *builder, struct problem *problem);
bool read_profile_file(const char *path, struct builder *builder, struct problem *problem);

#endif
