#include "state/admission.h"

#include <string.h>

/* The last rows take 65,536 uses. */
#define DOUBLINGS 16

/* Names that share a slot wear each other's counts down, so one that is used once never gets in,
 * and one that is used more than the rest wins the slot. */
bool admission_grants(struct admission *admission, uint32_t hash, uint32_t reserve) {
    uint32_t admitted = LOAD(admission->admitted);
    if (admitted >= reserve) {
        return false;
    }
    counter *slot = &admission->candidates[hash % ADMISSION_SLOTS];
    uint64_t held = LOAD(*slot);
    uint32_t count = (uint32_t)held;
    if (held >> 32 != hash) {
        STORE(*slot, count > 1 ? held - 1 : (uint64_t)hash << 32 | 1);
        return false;
    }
    if (count + 1 < 2U << (DOUBLINGS * admitted / reserve)) {
        STORE(*slot, held + 1);
        return false;
    }
    STORE(*slot, 0);
    return atomic_fetch_add(&admission->admitted, 1) < reserve;
}

void admission_clear(struct admission *admission) {
    if (LOAD(admission->admitted) > 0) {
        memset(admission, 0, sizeof *admission);
    }
}
