#include "report/files/folded.h"

#include "analysis/focus.h"
#include "base/text.h"
#include "report/text/summary.h"
#include <inttypes.h>

/* The format has no quoting. A semicolon would split the frame, and flamegraph.pl takes the end of
 * "layer 12" for a second count. */
static void write_frame(struct out *out, const char *name) {
    const char *space = strrchr(name, ' ');
    const char *joint = space && space[1 + strspn(space + 1, "0123456789.")] == '\0' ? space : NULL;
    out_text(out, *name ? "" : "(unnamed)");
    for (const char *text = name; *text;) {
        const char *start = text;
        uint32_t code = text_next(&text);
        char character[8] = "";
        char shown[TEXT_BYTES(12)];
        memcpy(character, start, (size_t)(text - start));
        out_text(out, code == ';'      ? "\\x3b"
                      : start == joint ? "_"
                                       : text_display(shown, character, 12));
    }
}

static void write_stack(struct out *out, const struct profile_region *region) {
    if (!region->parent) {
        out_text(out, "(no region)");
        return;
    }
    if (region->parent->parent) {
        write_stack(out, region->parent);
        out_text(out, ";");
    }
    write_frame(out, region->name);
}

static void write_line(struct out *out, const struct profile_region *region, const char *leaf,
                       uint64_t ns) {
    if (ns > 0) {
        write_stack(out, region);
        if (leaf) {
            out_text(out, ";");
            write_frame(out, leaf);
        }
        out_format(out, " %" PRIu64 "\n", ns);
    }
}

static void write_wall(const struct profile *profile, struct out *out) {
    uint64_t outside_ns = profile->focus ? 0 : profile->wall_ns;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        outside_ns =
            excess(outside_ns, region->parent->parent ? 0 : profile_region_wall_ns(region));
        if (focus_contains(profile, region)) {
            write_line(out, region, NULL, profile_region_self_ns(region));
        }
    }
    write_line(out, &profile->root, NULL, outside_ns);
}

/* The stacks are those of the busiest device, and the rest of its idle time has a line too. */
static void write_idle_stacks(const struct profile *profile, struct out *out) {
    const struct profile_device *busiest = profile->devices;
    for (size_t i = 0; i < profile->device_count; i++) {
        busiest = profile->devices[i].busy_ns > busiest->busy_ns ? &profile->devices[i] : busiest;
    }
    uint64_t rest_ns = profile->device_count ? busiest->idle_ns : 0;
    for (size_t i = 0; i < profile->idle_stack_count; i++) {
        const struct profile_stack *stack = profile->idle_stacks[i];
        for (size_t depth = 0; depth < stack->frame_count; depth++) {
            out_text(out, depth ? ";" : "");
            write_frame(out, summary_frame(&stack->frames[depth]).text);
        }
        out_format(out, "%s %" PRIu64 "\n", stack->frame_count ? "" : "(no stack)", stack->idle_ns);
        rest_ns = excess(rest_ns, stack->idle_ns);
    }
    if (rest_ns > 0) {
        out_format(out, "(no stack) %" PRIu64 "\n", rest_ns);
    }
}

static void write_idle_regions(const struct profile *profile, struct out *out) {
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        uint64_t own_ns = region->idle_ns;
        for (const struct profile_region *child = region->first_child; child;
             child = child->next_sibling) {
            own_ns = excess(own_ns, child->idle_ns);
        }
        write_line(out, region, NULL, focus_contains(profile, region) ? own_ns : 0);
    }
    write_line(out, &profile->root, NULL,
               profile->focus ? 0 : profile->root.idle_ns + profile->unattributed_idle_ns);
}

static uint64_t weigh(const struct launches *launches, enum folded_weight weight) {
    return weight == FOLDED_GPU ? launches->gpu_ns : launches->launch_ns;
}

/* Returns the region's own time that its list of kernels doesn't explain. */
static uint64_t write_shares(const struct profile_region *region, enum folded_weight weight,
                             uint64_t *listed_ns, struct out *out) {
    uint64_t rest_ns = weigh(&region->launches, weight);
    for (const struct profile_region *child = region->first_child; child;
         child = child->next_sibling) {
        rest_ns = excess(rest_ns, weigh(&child->launches, weight));
    }
    for (const struct profile_share *share = region->shares; share; share = share->next) {
        if (share->kernel) {
            uint64_t ns = weigh(&share->launches, weight);
            write_line(out, region, share->kernel->name, ns);
            listed_ns[share->kernel->index] += ns;
            rest_ns = excess(rest_ns, ns);
        }
    }
    write_line(out, region, "(other kernels)", rest_ns);
    return rest_ns;
}

void folded_write(const struct profile *profile, enum folded_weight weight, struct out *out) {
    if (weight == FOLDED_WALL) {
        write_wall(profile, out);
        return;
    }
    if (weight == FOLDED_IDLE) {
        bool has_stacks = profile->idle_stack_count > 0 && !profile->focus;
        (has_stacks ? write_idle_stacks : write_idle_regions)(profile, out);
        return;
    }
    struct pool pool = {0};
    uint64_t *listed_ns = pool_alloc(&pool, profile->kernel_count, sizeof *listed_ns);
    uint64_t unnamed_ns = 0;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (focus_contains(profile, region)) {
            unnamed_ns += write_shares(region, weight, listed_ns, out);
        }
    }
    /* What no region lists ran outside them all, unless it is in some region's unnamed time. */
    uint64_t outside_ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        uint64_t ns = excess(weigh(&kernel->launches, weight), listed_ns[i]);
        outside_ns += ns;
        write_line(out, &profile->root, kernel->name, unnamed_ns == 0 ? ns : 0);
    }
    write_line(out, &profile->root, "(other kernels)",
               unnamed_ns ? excess(outside_ns, unnamed_ns) : 0);
    pool_release(&pool);
}
