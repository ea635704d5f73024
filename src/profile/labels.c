#include "profile/labels.h"

#define LABEL(constant, key, words) [constant] = {key, words},
const struct label untimed_labels[UNTIMED_REASON_COUNT] = {UNTIMED_REASONS(LABEL)};
const struct label wait_labels[WAIT_KIND_COUNT] = {WAIT_KINDS(LABEL)};
const struct label copy_labels[COPY_KIND_COUNT] = {COPY_KINDS(LABEL)};
const struct label idle_labels[IDLE_CAUSE_COUNT] = {IDLE_CAUSES(LABEL)};
const struct label phase_labels[TRACKER_PHASE_COUNT] = {TRACKER_PHASES(LABEL)};
const struct label note_labels[NOTE_COUNT] = {NOTES(LABEL)};
