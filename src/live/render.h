/* The profile of this moment as text in the caller's memory. Any thread but the reporter. */
#ifndef LIVE_RENDER_H
#define LIVE_RENDER_H

#include <gputime_binding.h>

/* `*length` is the room on the way in, and the bytes written on the way out. */
enum gputime_outcome_ live_render(enum gputime_form_ form, char *text, size_t *length,
                                  uint64_t deadline);

#endif
