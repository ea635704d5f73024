/* Tells apart the images from which a program loads its kernels. Any thread. */
#ifndef DEVICE_IMAGE_H
#define DEVICE_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

struct image_id {
    uint32_t hash; /* never 0 */
    bool is_fat_binary;
};

/* Only for an image that the driver has accepted, since its header is trusted for its size. */
struct image_id image_identify(const void *image);
struct image_id image_identify_file(const char *path);

#endif
