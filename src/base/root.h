/* The library doesn't link libm. */
#ifndef BASE_ROOT_H
#define BASE_ROOT_H

#include <stdint.h>

/* Rounded down. */
static inline uint64_t square_root(unsigned __int128 square) {
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        root |= (unsigned __int128)(root | bit) * (root | bit) <= square ? bit : 0;
    }
    return root;
}

#endif
