#include "cli/read_profile.h"

#include "cli/read_fields.h"
#include <inttypes.h>

static void require(struct reader *reader, const json_t *object, const char *key) {
    if (!json_object_get(object, key)) {
        reader_reject(reader, key, "is missing");
    }
}

static void claim_id(struct reader *reader, const char *list, uint64_t id, void *row) {
    void **place = reader_row_with_id(reader, list, id);
    if (*place) {
        reader_reject(reader, "id", "is that of another row");
    }
    *place = row;
}

static struct profile_kernel *read_kernel(struct reader *reader, const json_t *object) {
    struct profile_kernel *kernel = pool_alloc(&reader->builder->pool, 1, sizeof *kernel);
    require(reader, object, "symbol");
    require(reader, object, "calls");
    require(reader, object, "gpu_ns");
    read_fields(reader, object, &kernel_shape, kernel);
    kernel->name = kernel->name[0] ? kernel->name : kernel->symbol;
    /* The release that wrote the file may have known fewer collectives. */
    kernel->collective |= symbol_is_collective(kernel->symbol);
    kernel->gpu =
        read_spread(reader, object, "gpu",
                    read_number(reader, object, "gpu_histogram_count", kernel->launches.timed),
                    read_number(reader, object, "gpu_histogram_ns", kernel->launches.gpu_ns));
    return kernel;
}

static struct profile_kernel **read_kernels(struct reader *reader, const json_t *document,
                                            const char *key, size_t *count) {
    const struct json_row *rows = read_rows(reader, document, key, count);
    struct profile_kernel **kernels = pool_alloc(&reader->builder->pool, *count, sizeof(void *));
    for (size_t i = 0; i < *count; i++) {
        reader->row = rows[i].place;
        kernels[i] = read_kernel(reader, rows[i].object);
        claim_id(reader, key, rows[i].id, kernels[i]);
    }
    return kernels;
}

static struct profile_region *read_region(struct reader *reader, const struct json_row *row) {
    const json_t *object = row->object;
    require(reader, object, "path");
    require(reader, object, "calls");
    require(reader, object, "wall_ns");
    struct profile_region *region = read_path(reader, object, "path");
    void **seen = lookup_place(&reader->ids, &reader->builder->pool, region, NULL, NULL);
    if (!region->parent || *seen) {
        reader_reject(reader, "path", *seen ? "is that of another row" : "is empty");
    }
    *seen = region;
    claim_id(reader, "regions", row->id, region);
    read_fields(reader, object, &region_shape, region);
    uint64_t wall_ns = read_number(reader, object, "wall_ns", 0);
    region->wall =
        read_spread(reader, object, "wall", read_number(reader, object, "calls", 0), wall_ns);
    return region;
}

static void read_self_time(struct reader *reader, const json_t *object,
                           struct profile_region *region) {
    for (const struct profile_region *child = region->first_child; child;
         child = child->next_sibling) {
        region->children_ns += profile_region_wall_ns(child);
    }
    uint64_t self_ns = read_number(reader, object, "self_ns", profile_region_self_ns(region));
    region->children_ns = excess(profile_region_wall_ns(region), self_ns);
}

static void read_shares(struct reader *reader, const json_t *object,
                        struct profile_region *region) {
    const json_t *shares = read_typed(reader, object, "kernels", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(shares); i++) {
        const json_t *row = json_array_get(shares, i);
        struct profile_share share = {0};
        require(reader, row, "kernel");
        read_fields(reader, row, &share_shape, &share);
        launches_add(&builder_share(reader->builder, region, share.kernel)->launches,
                     &share.launches);
    }
}

/* A region that only its children's paths mention is their sum, as its own row would include. */
static void fill_unlisted(struct reader *reader, struct profile_region *region) {
    bool listed =
        !region->parent || *lookup_place(&reader->ids, &reader->builder->pool, region, NULL, NULL);
    uint64_t calls = 0;
    for (struct profile_region *child = region->first_child; child; child = child->next_sibling) {
        fill_unlisted(reader, child);
        if (!listed) {
            calls = profile_region_calls(child) > calls ? profile_region_calls(child) : calls;
            region->children_ns += profile_region_wall_ns(child);
            launches_add(&region->launches, &child->launches);
            region->syncs += child->syncs;
            region->sync_ns += child->sync_ns;
            region->idle_ns += child->idle_ns;
        }
    }
    if (!listed) {
        region->wall = read_spread(reader, NULL, "wall", calls, region->children_ns);
    }
}

/* The regions come first, since their order in the tree is that of their first mention. */
static void read_regions_and_kernels(struct reader *reader, const json_t *document) {
    struct profile *profile = &reader->builder->profile;
    size_t count = 0;
    const struct json_row *rows = read_rows(reader, document, "regions", &count);
    struct profile_region **regions = pool_alloc(&reader->builder->pool, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        reader->row = rows[i].place;
        regions[i] = read_region(reader, &rows[i]);
    }
    fill_unlisted(reader, &profile->root);
    profile->kernels = read_kernels(reader, document, "kernels", &profile->kernel_count);
    profile->graph_kernels =
        read_kernels(reader, document, "graph_kernels", &profile->graph_kernel_count);
    reader->section = "regions";
    for (size_t i = 0; i < count && !reader->problem->text[0]; i++) {
        reader->row = rows[i].place;
        read_self_time(reader, rows[i].object, regions[i]);
        read_shares(reader, rows[i].object, regions[i]);
    }
}

static void read_copies(struct reader *reader, const json_t *document) {
    size_t count = 0;
    const struct json_row *rows = read_rows(reader, document, "copies", &count);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = rows[i].object;
        reader->row = rows[i].place;
        size_t kind = read_label(reader, row, "kind", copy_labels, COPY_KIND_COUNT);
        const json_t *pinned = read_typed(reader, row, "pinned", JSON_OBJECT);
        const json_t *pageable = read_typed(reader, row, "pageable", JSON_OBJECT);
        if (kind < COPY_KIND_COUNT) {
            struct copies *copies = reader->builder->profile.copies[kind];
            read_fields(reader, pinned || pageable ? pinned : row, &copies_shape, &copies[0]);
            read_fields(reader, pageable, &copies_shape, &copies[1]);
            reader->builder->profile.memory_unknown[kind] =
                !pinned && !pageable && copies[0].work.calls > 0;
        }
    }
}

static bool is_ours(struct reader *reader, const json_t *document) {
    const char *format = json_string_value(json_object_get(document, "format"));
    if (!format || strcmp(format, "gputime") != 0) {
        problem_set(reader->problem, "not a gputime profile: %s",
                    json_object_get(document, "traceEvents")
                        ? "it is a timeline, which Perfetto opens"
                        : "it lacks \"format\": \"gputime\"");
        return false;
    }
    uint64_t version = read_number(reader, document, "version", 0);
    if (version > PROFILE_VERSION) {
        problem_set(reader->problem,
                    "it has format version %" PRIu64 ", and this gputime reads up to version %d; "
                    "install a newer one",
                    version, PROFILE_VERSION);
    } else if (version == 0) {
        reader_reject(reader, "version", "is missing or 0");
    }
    return !reader->problem->text[0];
}

bool read_profile(const json_t *document, struct builder *builder, struct problem *problem) {
    struct reader reader = {.builder = builder, .problem = problem};
    if (!is_ours(&reader, document)) {
        return false;
    }
    static const char *const required[] = {"complete", "process", "totals", "regions", "kernels"};
    for (size_t i = 0; i < LENGTH(required); i++) {
        if (json_is_null(json_object_get(document, required[i]))) {
            reader_reject(&reader, required[i], "is null");
        }
        require(&reader, document, required[i]);
    }
    read_fields(&reader, document, &profile_head_shape, &builder->profile);
    read_regions_and_kernels(&reader, document);
    read_copies(&reader, document);
    reader.section = NULL;
    reader.row = 0;
    read_fields(&reader, document, &profile_tail_shape, &builder->profile);
    for (size_t i = 0; i < builder->profile.device_count; i++) {
        struct profile_device *device = &builder->profile.devices[i];
        device->name = device->name[0] ? device->name : "unnamed GPU";
    }
    if (problem->text[0]) {
        return false;
    }
    builder_finish(builder);
    return true;
}

bool read_profile_file(const char *path, struct builder *builder, struct problem *problem) {
    json_t *document = json_file_load(path, problem);
    return document && read_profile(document, builder, problem);
}
