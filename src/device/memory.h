/* What a copy's arguments say about its two ends. Any thread. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include "device/driver.h"

/* What a call's signature or description declares an end to be. */
enum place {
    PLACE_DEVICE,
    PLACE_HOST,
    PLACE_EITHER,
};

struct copy_end {
    enum place place;
    CUdeviceptr address; /* not needed for the device */
};

struct transfer {
    struct copy_end to;
    struct copy_end from;
    uint64_t bytes;
};

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_PINNED,
    MEMORY_PAGEABLE,
};

/* Asks the driver, unless the end is the device's. Where it doesn't answer, host memory is taken
 * as pageable and either kind as the device's. */
enum memory_kind memory_kind_of(struct copy_end end);

/* Each takes NULL, which the driver will refuse. */
struct transfer transfer_of_2d(const CUDA_MEMCPY2D *copy);
struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy);
struct transfer transfer_of_3d_peer(const CUDA_MEMCPY3D_PEER *copy);
/* An item of cuMemcpy3DBatchAsync's list. */
struct transfer transfer_of_3d_batch(const void *operations, size_t index);

/* The bytes of cuFabricCpyBatchAsync's list. */
uint64_t fabric_batch_bytes(const void *operations, size_t count);

#endif
