#include "device/image.h"

#include "base/table.h"
#include <elf.h>

#define HASHED_BYTES (4 * MIB)

/* From the toolkit's fatbinary_section.h: what nvcc's start-up code registers, and points at. */
#define WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FAT_BINARY_MAGIC "\x50\xed\x55\xba"
struct wrapper {
    int magic;
    int version;
    const void *data;
};
/* A library's fat binaries run to hundreds of megabytes, which must not be paged in. Their first
 * words hold their size. */
#define FAT_BINARY_HEAD_BYTES 16

static uint32_t hash_of(const void *bytes, size_t length) {
    return key_hash(
               &(struct key){.text = bytes, .length = (uint32_t)lesser(length, HASHED_BYTES)}) |
           1;
}

static bool starts_with(const void *image, const char *magic) {
    return strncmp(image, magic, strlen(magic)) == 0;
}

struct image_id image_identify(const void *image) {
    if (starts_with(image, WRAPPER_MAGIC)) {
        struct wrapper wrapper;
        memcpy(&wrapper, image, sizeof wrapper);
        return (struct image_id){wrapper.data ? image_identify(wrapper.data).hash : 1, true};
    }
    if (starts_with(image, FAT_BINARY_MAGIC)) {
        return (struct image_id){hash_of(image, FAT_BINARY_HEAD_BYTES), true};
    }
    if (starts_with(image, ELFMAG "\2\1")) {
        /* A cubin's table of sections follows its code. */
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        return (struct image_id){hash_of(image, header.e_shoff), false};
    }
    return (struct image_id){hash_of(image, strnlen(image, HASHED_BYTES)), false}; /* PTX */
}

struct image_id image_identify_file(const char *path) {
    return (struct image_id){hash_of(path, strlen(path)), false};
}
