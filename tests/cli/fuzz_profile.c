/* For libFuzzer: any bytes into the reader, and whatever it accepts into all that uses a profile.
 */
#include "analysis/focus.h"
#include "analysis/ranks_balance.h"
#include "cli/formats.h"
#include "cli/read_profile.h"
#include "profile/merge.h"
#include "report/text/diff_text.h"
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

/* Most changes of bytes break the JSON, so two in three only replace numbers. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed) {
    static const char *const values[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "7",
                                         "600",
                                         "null",
                                         "4294967296",
                                         "4611686018427387904",
                                         "9223372036854775807"};
    if (size == 0 || seed % 3 == 0) {
        return LLVMFuzzerMutate(data, size, limit);
    }
    for (int changes = 1 + rand_r(&seed) % 4; changes > 0; changes--) {
        size_t start = 1 + (size_t)rand_r(&seed) % size;
        while (start < size && !(isdigit(data[start]) && strchr(" [,", data[start - 1]))) {
            start++;
        }
        size_t end = start;
        while (end < size && isdigit(data[end])) {
            end++;
        }
        const char *value = values[(size_t)rand_r(&seed) % LENGTH(values)];
        size_t length = strlen(value);
        if (end > start && size - (end - start) + length <= limit) {
            memmove(data + start + length, data + end, size - end);
            for (size_t i = 0; i < length; i++) {
                data[start + i] = (uint8_t)value[i];
            }
            size = size - (end - start) + length;
        }
    }
    return size;
}

static bool read_bytes(const char *bytes, size_t size, struct builder *builder) {
    struct problem problem = {""};
    json_t *document = json_file_parse(bytes, size, &problem);
    bool read = document && read_profile(document, builder, &problem);
    if (read == (problem.text[0] != '\0')) {
        abort();
    }
    return read;
}

static void report(struct profile *profile, const struct profile *other, struct page *page) {
    struct view views[] = {{.weight_chosen = true},
                           {&orders[profile->wall_ns % 8], true, true, FOLDED_WALL}};
    for (size_t i = 0; i < LENGTH(views); i++) {
        format_write(FORMAT_text, profile, &views[i], page);
        format_write(FORMAT_csv, profile, &views[i], page);
        format_write(FORMAT_folded, profile, &views[i], page);
    }
    format_write(FORMAT_json, profile, views, page);
    format_write(FORMAT_html, profile, views, page);
    struct pool pool = {0};
    struct diff diff = diff_profiles(other, profile, profile->focus, &pool);
    struct run_ending ending = run_ending_of(profile);
    diff_write_gate(&diff, 10, &ending, page);
    diff_write_ending(page, "new", &ending);
    diff_write_run(page, "New", "fuzz", profile);
    diff_write_tables(&diff, page);
    pool_release(&pool);
    arena_release(page->scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char buffer[OUT_MIN_CAPACITY * 16];
    static struct out out = {.bytes = buffer, .capacity = sizeof buffer};
    static struct arena scratch = {.quota_bytes = ARENA_MAX_BYTES};
    struct page page = {.out = &out, .scratch = &scratch, .top = 2};
    out.fd = out.fd ? out.fd : open("/dev/null", O_WRONLY);

    struct builder one = {0};
    struct builder twin = {0};
    struct merge merge = {0};
    if (read_bytes((const char *)data, size, &one) && read_bytes((const char *)data, size, &twin)) {
        twin.profile.process.rank++;
        twin.profile.launches.gpu_ns /= 2;
        twin.profile.steps.count /= 2;
        report(&one.profile, &twin.profile, &page);
        merge_add(&merge, &one.profile);
        merge_add(&merge, &twin.profile);
        const struct profile_region *region = twin.profile.root.first_child;
        region = region && region->first_child ? region->first_child : region;
        if (!merge.overflowed) {
            balance_record(merge_finish(&merge));
            report(&merge.sum.profile, &one.profile, &page);
        }
        if (!merge.overflowed && region && focus_on(&merge.sum, region->name)) {
            report(&merge.sum.profile, &one.profile, &page);
        }
    }
    merge_release(&merge);
    builder_release(&one);
    builder_release(&twin);
    return 0;
}
