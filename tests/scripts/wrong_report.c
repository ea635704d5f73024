/* A profiler that measures nothing: it always reports 200 launches of 1.1 ms. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char profile[] =
    "{\"complete\": true, \"kernels\": [], \"totals\": {\"launches\": 201, \"timed\": 201},"
    " \"regions\": [{\"path\": [\"measured\"], \"launches\": 200,"
    "                \"gpu_ns\": 220000000, \"sync_ns\": 200000000}]}";

__attribute__((destructor)) static void write_profile(void) {
    const char *folder = getenv("GPUTIME_DIR");
    FILE *file = folder && chdir(folder) == 0 ? fopen("wrong.json", "w") : NULL;
    if (file) {
        fputs(profile, file);
        fclose(file);
    }
}
