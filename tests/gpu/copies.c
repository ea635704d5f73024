/* Copies of one kind, timed by the program's own pair of events.
 * Usage: copies htod|dtoh|dtod|memset|pageable COPIES BYTES; the last kind is a blocking dtoh. */
#include "spin_ptx.h"
#include "workload.h"

#include <stdbool.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: copies htod|dtoh|dtod|memset|pageable COPIES BYTES\n");
        return 2;
    }
    const char *kind = argv[1];
    long copies = strtol(argv[2], NULL, 10);
    size_t bytes = strtoull(argv[3], NULL, 10);

    /* The kinds within the device are the large ones, and take no more memory than they use. */
    bool fills = strcmp(kind, "memset") == 0;
    size_t host_bytes = fills || strcmp(kind, "dtod") == 0 ? 1 : bytes;
    CUdeviceptr from, to;
    CUevent start, end;
    void *pinned, *pageable = malloc(host_bytes);
    use_first_device();
    CHECK(pageable == NULL);
    CHECK(cuMemAlloc(&from, fills ? 1 : bytes));
    CHECK(cuMemAlloc(&to, bytes));
    CHECK(cuMemAllocHost(&pinned, host_bytes));
    CHECK(cuEventCreate(&start, 0));
    CHECK(cuEventCreate(&end, 0));
    memset(pageable, 1, host_bytes);

    struct measurement measured = measurement_begin();
    CHECK(cuEventRecord(start, NULL));
    for (long i = 0; i < copies; i++) {
        if (strcmp(kind, "htod") == 0) {
            CHECK(cuMemcpyHtoDAsync(to, pinned, bytes, NULL));
        } else if (strcmp(kind, "dtoh") == 0) {
            CHECK(cuMemcpyDtoHAsync(pinned, from, bytes, NULL));
        } else if (strcmp(kind, "dtod") == 0) {
            CHECK(cuMemcpyAsync(to, from, bytes, NULL));
        } else if (fills) {
            CHECK(cuMemsetD32Async(to, 0, bytes / 4, NULL));
        } else {
            WAIT(measured, cuMemcpyDtoH(pageable, from, bytes));
        }
    }
    CHECK(cuEventRecord(end, NULL));
    WAIT(measured, cuEventSynchronize(end));
    measurement_end(measured);

    float ms;
    CHECK(cuEventElapsedTime(&ms, start, end));
    printf("span_ns=%.0f\n", ms * 1e6);
    free(pageable);
    return 0;
}
