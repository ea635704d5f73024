#include "timing/cupti/library.h"

#include "base/settings.h"
#include "base/symbols.h"
#include "device/driver.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEWEST_MAJOR 13
#define OLDEST_MAJOR 12

struct pti pti;

struct search {
    const char *part;
    char path[PATH_MAX];
};

static int match_path(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    return strstr(object->dlpi_name, search->part) &&
           snprintf(search->path, sizeof search->path, "%s", object->dlpi_name) > 0;
}

/* Where `part` begins in the path of a loaded library that has it, or NULL. */
static char *find_loaded(struct search *search, const char *part) {
    search->part = part;
    return dl_iterate_phdr(match_path, search) ? strstr(search->path, part) : NULL;
}

static void *open_at(const char *root, const char *folder, int major) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
    return length < (int)sizeof path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
}

static void *open_under(const char *root, int major) {
    static const char *const folders[] = {"/nvidia/cu13/lib/", "/nvidia/cuda_cupti/lib/",
                                          "/torch/lib/",       "/extras/CUPTI/lib64/",
                                          "/lib64/",           "/lib/"};
    void *library = NULL;
    for (size_t i = 0; root && root[0] && !library && i < LENGTH(folders); i++) {
        library = open_at(root, folders[i], major);
    }
    return library;
}

/* The linker will give the program our copy if it later asks for that name, so the one that it
 * would have got comes first: PyTorch's, even before PyTorch is imported. */
static void *open_beside_python(int major) {
    static const char *const folders[] = {"/site-packages/", "/dist-packages/"};
    struct search search;
    void *library = NULL;
    for (size_t i = 0; !library && i < LENGTH(folders); i++) {
        char *folder = find_loaded(&search, folders[i]);
        if (folder) {
            folder[strlen(folders[i]) - 1] = '\0';
            library = open_under(search.path, major);
        }
    }
    return library;
}

static void *open_installed(int major) {
    void *library = open_under(getenv("CUDA_HOME"), major);
    library = library ? library : open_under(getenv("CUDA_PATH"), major);
    library = library ? library : open_at("", "", major);
    return library ? library : open_under("/usr/local/cuda", major);
}

/* Two copies in one process would both claim the driver, so a loaded one beats the setting. */
static void *open_library(void) {
    struct search search;
    if (find_loaded(&search, "/libcupti.so") || find_loaded(&search, "/libcupti-")) {
        return dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    }
    if (settings.cupti[0]) {
        return dlopen(settings.cupti, RTLD_LAZY | RTLD_LOCAL);
    }
    /* CUPTI needs a driver of its own major version or a later one. */
    int newest = LOAD(driver.release) / 1000 == OLDEST_MAJOR ? OLDEST_MAJOR : NEWEST_MAJOR;
    void *library = NULL;
    for (int major = newest; !library && major >= OLDEST_MAJOR; major--) {
        library = open_beside_python(major);
    }
    for (int major = newest; !library && major >= OLDEST_MAJOR; major--) {
        library = open_installed(major);
    }
    return library;
}

/* Returns the first symbol that is missing. */
static const char *find_calls(void *library) {
#define FIND(field, symbol, parameters)                                          \
    if (!(pti.field = (unsigned(*) parameters)symbols_find(library, #symbol))) { \
        return #symbol;                                                          \
    }
    PTI_CALLS(FIND)
    return NULL;
}

bool cupti_library_open(char *reason, size_t reason_bytes) {
    void *library = open_library();
    const char *error = dlerror();
    if (!library && settings.cupti[0]) {
        snprintf(reason, reason_bytes, "can't open GPUTIME_CUPTI: %s", error ? error : "no reason");
        return false;
    }
    if (!library) {
        snprintf(reason, reason_bytes, "CUPTI 12 or 13 was not found (GPUTIME_CUPTI can name it)");
        return false;
    }
    const char *missing = find_calls(library);
    if (missing) {
        snprintf(reason, reason_bytes, "this CUPTI lacks %s", missing);
        return false;
    }
    uint32_t version = 0;
    if (pti.version(&version) != PTI_SUCCESS || version < PTI_FIRST_VERSION ||
        version >= PTI_VERSION_LIMIT) {
        snprintf(reason, reason_bytes, "this CUPTI (API version %u) is not 12 or 13", version);
        return false;
    }
    pti.api_version = version;
    return true;
}
