/* The stacks under which a device was idle, for the flame graph. */
#include "snapshot/frames.h"
#include "stacks/ledger.h"

/* A stack with less than this part of the idle time is counted with its caller. */
#define STACK_PARTS 200

static void add_stack(struct snapshot *snapshot, const struct stack *stack, const char *leaf,
                      uint64_t idle_ns) {
    struct profile *profile = snapshot->profile;
    struct profile_stack *row = profile->idle_stack_count < (size_t)2 * STACK_PARTS
                                    ? snapshot_allocate(snapshot, 1, sizeof *row)
                                    : NULL;
    if (row && (row->frames = snapshot_frames(snapshot, stack, &row->frame_count))) {
        row->frames[row->frame_count].function = leaf;
        row->frame_count += leaf != NULL;
        row->idle_ns = idle_ns;
        profile->idle_stacks[profile->idle_stack_count++] = row;
    }
}

/* What the frames don't show becomes a frame of its own. */
static const char *leaf_for(struct suspect_sort sort) {
    return sort.activity == ACTIVITY_GARBAGE ? "(garbage collection)"
           : sort.kind == FINDING_BEFORE     ? "(before this call)"
           : sort.kind == FINDING_WAIT       ? "(after this wait)"
           : sort.kind == FINDING_DRIVER     ? "(in the driver)"
                                             : NULL;
}

void snapshot_idle_stacks(struct snapshot *snapshot, const struct profile_device *device) {
    uint32_t totals = LOAD(stack_totals.ids_used);
    uint32_t ids = LOAD(stacks.ids_used);
    uint64_t *own_ns = snapshot_allocate(snapshot, ids, sizeof *own_ns);
    snapshot->profile->idle_stacks =
        snapshot_allocate(snapshot, (size_t)2 * STACK_PARTS, sizeof(void *));
    uint64_t least_ns = device->idle_ns / STACK_PARTS + 1;
    for (uint32_t id = 0; !snapshot->failed && id < totals; id++) {
        const struct stack_total *total = table_at(&stack_totals, id);
        const struct stack *stack = total ? total->key.first : NULL;
        if (stack && sort_of(&total->key).device == device->index) {
            const char *leaf = leaf_for(sort_of(&total->key));
            uint64_t ns = LOAD(total->idle_ns);
            if (leaf && ns >= least_ns) {
                add_stack(snapshot, stack, leaf, ns);
            } else {
                own_ns[stack->key.id] += ns;
            }
        }
    }
    /* A caller is always older than its callees. */
    for (uint32_t id = ids; !snapshot->failed && id-- > 0;) {
        const struct stack *stack = own_ns[id] > 0 ? table_at(&stacks, id) : NULL;
        if (stack && own_ns[id] >= least_ns) {
            add_stack(snapshot, stack, NULL, own_ns[id]);
        } else if (stack && stack_caller(stack)) {
            own_ns[stack_caller(stack)->key.id] += own_ns[id];
        }
    }
}
