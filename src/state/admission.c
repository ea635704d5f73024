#include "state/admission.h"

#include "base/numbered.h"

#define ROWS_PER_FAMILY 8
#define FAMILY_NAME_BYTES 128
/* The last rows take 65,536 uses. */
#define DOUBLINGS 16

uint32_t admission_family(const char *name) {
    char pattern[FAMILY_NAME_BYTES + 1];
    size_t length = name_pattern(pattern, name, strnlen(name, FAMILY_NAME_BYTES));
    return key_hash(&(struct key){.text = pattern, .length = (uint32_t)length}) | 1U << 31;
}

static bool grants_at_first_use(struct admission *admission, uint32_t family, uint32_t rows) {
    _Atomic uint8_t *given = &admission->family_rows[family % ADMISSION_SLOTS];
    if (LOAD(*given) >= ROWS_PER_FAMILY || LOAD(admission->rows_at_first_use) >= rows) {
        return false;
    }
    atomic_fetch_add(given, 1);
    return atomic_fetch_add(&admission->rows_at_first_use, 1) < rows;
}

/* Names that share a slot wear each other's counts down, so one that is used once never gets in,
 * and one that is used more than the rest wins the slot. */
static bool grants_by_count(struct admission *admission, uint32_t hash, uint32_t rows) {
    uint32_t given = LOAD(admission->rows_by_count);
    if (given >= rows) {
        return false;
    }
    counter *slot = &admission->candidates[hash % ADMISSION_SLOTS];
    uint64_t held = LOAD(*slot);
    uint32_t count = (uint32_t)held;
    if (held >> 32 != hash) {
        STORE(*slot, count > 1 ? held - 1 : (uint64_t)hash << 32 | 1);
        return false;
    }
    if (count + 1 < 2U << (DOUBLINGS * given / rows)) {
        STORE(*slot, held + 1);
        return false;
    }
    STORE(*slot, 0);
    return atomic_fetch_add(&admission->rows_by_count, 1) < rows;
}

bool admission_grants(struct admission *admission, const struct key *key, uint32_t family,
                      uint32_t reserve) {
    uint32_t at_first_use = family == NO_FAMILY ? 0 : reserve / 4;
    return grants_at_first_use(admission, family, at_first_use) ||
           grants_by_count(admission, key_hash(key), reserve - at_first_use);
}

void admission_clear(struct admission *admission) {
    if (LOAD(admission->rows_at_first_use) + LOAD(admission->rows_by_count) > 0) {
        memset(admission, 0, sizeof *admission);
    }
}
