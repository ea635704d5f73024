#include "process/metrics_file.h"

int metrics_file_save(const struct profile *profile, const char *folder, struct out *out,
                      struct arena *scratch) {
    (void)profile;
    (void)folder;
    (void)out;
    (void)scratch;
    return 0;
}
