/* The table of include/gputime_binding.h. */
#ifndef API_BINDING_H
#define API_BINDING_H

#include <gputime_binding.h>

extern const struct gputime_binding_ api_binding;

#endif
