#include "api/nvtx_names.h"

#include <strings.h>

const char *nvtx_narrow(const wchar_t *wide, struct nvtx_name *room) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (!wide) {
        return NULL;
    }
    size_t length = 0;
    for (; *wide && length <= REGION_NAME_LIMIT; wide++) {
        uint32_t code = (uint32_t)*wide;
        code = code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0xfffd : code;
        unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        room->text[length++] = (char)(leads[more] | code >> (6 * more));
        while (more-- > 0) {
            room->text[length++] = (char)(0x80 | ((code >> (6 * more)) & 0x3f));
        }
    }
    room->text[length] = '\0';
    return room->text;
}

/* What PyTorch's emit_nvtx appends to an operator's name. */
static size_t length_without_details(const char *name) {
    static const char *const details[] = {
        ", seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = "};
    const char *comma = strchrnul(name, ',');
    for (; *comma; comma = strchrnul(comma + 1, ',')) {
        for (size_t i = 0; i < LENGTH(details); i++) {
            if (comma > name && strncmp(comma, details[i], strlen(details[i])) == 0) {
                return (size_t)(comma - name);
            }
        }
    }
    return (size_t)(comma - name);
}

/* XLA's and TensorFlow's form is "name:#key=value,key=value#", with or without the colon. */
static size_t length_without_arguments(const char *name, size_t length) {
    const char *first = memchr(name, '#', length);
    if (!first || name[length - 1] != '#' || !memchr(first, '=', length - (size_t)(first - name))) {
        return length;
    }
    size_t stem = (size_t)(first - name);
    stem -= stem > 0 && name[stem - 1] == ':';
    return stem > 0 ? stem : length;
}

/* "step 12" and "step#12" lose their number. "fc2" and "layer_2" are names in their own right. */
static size_t length_without_number(const char *name, size_t length) {
    size_t digits = length;
    while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9') {
        digits--;
    }
    size_t stem = digits;
    while (stem > 0 && (name[stem - 1] == ' ' || name[stem - 1] == '#')) {
        stem--;
    }
    return stem > 0 && stem < digits && digits < length ? stem : length;
}

const char *nvtx_fold(const char *name, struct nvtx_name *room) {
    if (!name || !*name) {
        return "(unnamed)";
    }
    size_t length = length_without_arguments(name, length_without_details(name));
    length = length_without_number(name, length);
    if (!name[length] || length >= sizeof room->text) {
        return name;
    }
    memmove(room->text, name, length);
    room->text[length] = '\0';
    return room->text;
}

/* "cuBLAS" stands for "cuBLASLt" too, while "CUB" must not catch a program's "cube". */
static bool is_of_nvidia_library(const char *name) {
    static const char *const families[] = {
        "cublas",   "cudnn",      "cufft",     "cusparse",  "cusolver",  "curand",
        "cutensor", "cufile",     "cudss",     "cupti",     "nvjpeg",    "nvcomp",
        "nvshmem",  "tensorrt",   "libcudf",   "libcuml",   "libcufile", "libkvikio",
        "librmm",   "custatevec", "cuquantum", "nvimgcodec"};
    static const char *const names[] = {"cccl",  "cub", "thrust", "npp",  "dali",       "cuda",
                                        "nvrtc", "rmm", "raft",   "cuvs", "cudf_python"};
    for (size_t i = 0; i < LENGTH(families); i++) {
        if (strncasecmp(name, families[i], strlen(families[i])) == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_chosen(const char *name) {
    for (const char *word = settings.nvtx_domains; *(word += strspn(word, ", "));) {
        size_t length = strcspn(word, ",");
        while (word[length - 1] == ' ') {
            length--;
        }
        if (length == strlen(name) && strncasecmp(word, name, length) == 0) {
            return true;
        }
        word += length;
    }
    return false;
}

bool nvtx_domain_is_recorded(const char *name) {
    return !is_of_nvidia_library(name) || is_chosen(name) || is_chosen("all");
}
