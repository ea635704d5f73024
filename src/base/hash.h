/* FNV-1a, for identifiers that must be alike in every process and on every machine. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* The closing zero counts, so that "ab", "c" differs from "a", "bc". */
static inline uint64_t hash_text(uint64_t hash, const char *text) {
    do {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    } while (*text++);
    return hash;
}

#endif
