#include "record/kernel.h"

#include "base/text.h"

struct table kernels = TABLE_OF(struct kernel, KERNEL_LIMIT, 8 * MIB);
struct table shares = TABLE_OF(struct share, SHARE_LIMIT, 3 * MIB);
struct kernel other_kernels = {.key = {.text = "(other kernels)"}};
static struct arena bucket_memory = {.quota_bytes = 3 * MIB};

struct kernel *kernel_named(const char *symbol) {
    size_t length = text_clip(symbol, KERNEL_NAME_LIMIT);
    if (symbol[length] != '\0') {
        count_note(NOTE_CUT_NAMES);
    }
    struct kernel *kernel =
        table_find_or_add(&kernels, (struct key){.text = symbol, .length = (uint32_t)length});
    return kernel ? kernel : &other_kernels;
}

struct tally *kernel_share(struct kernel *kernel, struct region *region) {
    if (!region) {
        return NULL;
    }
    struct share *share =
        table_find_or_add(&shares, (struct key){.first = region, .second = kernel});
    return LIKELY(share) ? &share->tally : &region->folded_shares;
}

void kernel_add_gpu_time(struct kernel *kernel, struct tally *share, uint64_t gpu_ns) {
    histogram_add(&kernel->gpu, gpu_ns, &bucket_memory);
    counter_add_own(&kernel->tally.gpu_ns, gpu_ns);
    counter_add_own(&kernel->tally.timed, 1);
    if (share) {
        counter_add_own(&share->gpu_ns, gpu_ns);
        counter_add_own(&share->timed, 1);
    }
}

void kernels_clear_counts(void) {}

void kernels_reset_after_fork(void) {
    table_release(&kernels);
    table_release(&shares);
    arena_release(&bucket_memory);
    other_kernels = (struct kernel){.key = other_kernels.key};
}
