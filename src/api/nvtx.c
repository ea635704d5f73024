/* An NVTX tool. Each copy of NVTX in the program loads the library that an environment variable
 * names, and lets it fill a table of functions. */
#include "api/nvtx.h"

#include "api/nvtx_intervals.h"
#include "api/nvtx_names.h"
#include "base/numbered.h"
#include "base/symbols.h"
#include "calls/region.h"
#include "interpose/entry.h"
#include "process/life.h"
#include <dlfcn.h>
#include <errno.h>
#include <gputime.h>
#include <pthread.h>
#include <unistd.h>

#define VARIABLE "NVTX_INJECTION64_PATH"
#define DOMAIN_LIMIT 256
#define STRING_LIMIT 4096
#define RANGE_DEPTH_LIMIT 256

/* The part of NVTX's stable binary interface that is used here, from the toolkit's nvtx3/ headers.
 * Older toolkits and the build's header packages don't have those. */
enum {
    EXPORT_CALLBACKS = 1,
    MODULE_CORE = 1,
    MODULE_DOMAINS = 5,
    PAYLOAD_EXTENSION = 2,
    PAYLOAD_INTERFACE = 1,
    SLOT_PUSH_PAYLOAD = 3,
    SLOT_POP_PAYLOAD = 4,
    SLOT_START_PAYLOAD = 5,
    SLOT_END_PAYLOAD = 6,
    MESSAGE_ASCII = 1,
    MESSAGE_WIDE = 2,
    MESSAGE_REGISTERED = 3,
    /* What a push or a pop returns without a tool, and so what the program is used to. */
    NO_PUSH_POP_TRACKING = -2,
};

struct attributes {
    uint16_t version;
    uint16_t size;
    uint32_t category_colour_and_payload[7];
    int32_t message_type;
    const void *message;
};

typedef void (*callback)(void);

struct callbacks {
    size_t size;
    int (*table_of)(int module, callback ***table, unsigned *count);
};

struct extension {
    uint16_t version;
    uint16_t size;
    uint16_t module;
    uint16_t interface; /* the high byte changes when the slots do */
    size_t segment_count;
    struct {
        size_t id;
        size_t slot_count;
        intptr_t *slots;
    } * segments;
};

/* Domains and strings are never released: the program keeps their handles, through a fork too. A
 * domain's key has this for its first word if its ranges are left out. */
static const struct key ignored_domain = {.first = &ignored_domain};
static const struct key other_domain;
static const struct key other_string = {.text = "(other regions)"};
static struct table domains = TABLE_OF(struct key, DOMAIN_LIMIT, MIB / 64);
static struct table strings = TABLE_OF(struct key, STRING_LIMIT, MIB / 4);

struct range {
    struct range *below;
    const struct key *domain; /* NULL for the default one */
    struct region_call call;
};

static THREAD_LOCAL struct ranges {
    struct range *top;
    struct range *spares;
    uint32_t depth;
    uint32_t skipped; /* pushes that got no range, and whose pops are still to come */
} ranges;

static struct arena range_memory = {.quota_bytes = MIB / 8};
static _Atomic(struct range *) abandoned; /* by threads that have ended */
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t thread_key;
static bool has_thread_key;
static _Atomic bool taken;

static void abandon(struct range *range) {
    for (struct range *below; range; range = below) {
        below = range->below;
        range->below = LOAD(abandoned);
        while (!atomic_compare_exchange_weak(&abandoned, &range->below, range)) {
        }
    }
}

static void leave_thread(void *unused) {
    (void)unused;
    for (struct range *range = ranges.top; range; range = range->below) {
        region_close(&range->call);
    }
    abandon(ranges.top);
    abandon(ranges.spares);
    ranges = (struct ranges){0};
}

static void make_thread_key(void) {
    has_thread_key = pthread_key_create(&thread_key, leave_thread) == 0;
}

/* Takes the whole list and gives the rest back: taking just its head could meet a reused one. */
SLOW_PATH static struct range *new_range(void) {
    pthread_once(&key_once, make_thread_key);
    if (has_thread_key) {
        pthread_setspecific(thread_key, &thread_key);
    }
    struct range *range = atomic_exchange(&abandoned, NULL);
    if (!range) {
        return arena_alloc(&range_memory, sizeof *range);
    }
    abandon(range->below);
    range->below = NULL;
    return range;
}

static bool is_ignored(const struct key *domain) {
    return domain && domain->first;
}

static int push(const struct key *domain, const char *folded_name) {
    if (!life_recording()) {
        return NO_PUSH_POP_TRACKING;
    }
    bool fits = ranges.skipped == 0 && ranges.depth < RANGE_DEPTH_LIMIT;
    struct range *range = !fits ? NULL : ranges.spares ? ranges.spares : new_range();
    if (UNLIKELY(!range)) {
        ranges.skipped++;
        count_note(fits ? NOTE_DROPPED_REGIONS : NOTE_DEEP_REGIONS);
        return NO_PUSH_POP_TRACKING;
    }
    ranges.spares = range->below;
    range->below = ranges.top;
    range->domain = domain;
    ranges.top = range;
    ranges.depth++;
    region_open(&range->call, folded_name);
    return NO_PUSH_POP_TRACKING;
}

static int pop_in(const struct key *domain) {
    if (is_ignored(domain)) {
        return NO_PUSH_POP_TRACKING;
    }
    if (UNLIKELY(ranges.skipped > 0)) {
        ranges.skipped--;
        return NO_PUSH_POP_TRACKING;
    }
    struct range **link = &ranges.top;
    while (*link && (*link)->domain != domain) {
        link = &(*link)->below;
    }
    struct range *range = *link;
    if (range) {
        region_close(&range->call);
        *link = range->below;
        range->below = ranges.spares;
        ranges.spares = range;
        ranges.depth--;
    }
    return NO_PUSH_POP_TRACKING;
}

static const char *name_in(const struct attributes *attributes, struct nvtx_name *room) {
    int type = attributes && attributes->size >= sizeof *attributes ? attributes->message_type : 0;
    if (type == MESSAGE_REGISTERED && attributes->message) {
        return ((const struct key *)attributes->message)->text;
    }
    const char *name = type == MESSAGE_ASCII  ? attributes->message
                       : type == MESSAGE_WIDE ? nvtx_narrow(attributes->message, room)
                                              : NULL;
    return nvtx_fold(name, room);
}

static int push_in(const struct key *domain, const struct attributes *attributes) {
    struct nvtx_name room;
    return is_ignored(domain) ? NO_PUSH_POP_TRACKING : push(domain, name_in(attributes, &room));
}

static int push_extended(const struct attributes *attributes) {
    return push_in(NULL, attributes);
}

static int push_ascii(const char *name) {
    struct nvtx_name room;
    return push(NULL, nvtx_fold(name, &room));
}

static int push_wide(const wchar_t *name) {
    struct nvtx_name room;
    return push(NULL, nvtx_fold(nvtx_narrow(name, &room), &room));
}

static int pop(void) {
    return pop_in(NULL);
}

static uint64_t start_in(const struct key *domain, const struct attributes *attributes) {
    struct nvtx_name room;
    return is_ignored(domain) ? 0 : nvtx_interval_start(name_in(attributes, &room));
}

static uint64_t start_extended(const struct attributes *attributes) {
    return start_in(NULL, attributes);
}

static uint64_t start_ascii(const char *name) {
    struct nvtx_name room;
    return nvtx_interval_start(nvtx_fold(name, &room));
}

static uint64_t start_wide(const wchar_t *name) {
    struct nvtx_name room;
    return nvtx_interval_start(nvtx_fold(nvtx_narrow(name, &room), &room));
}

static void end_in(const struct key *domain, uint64_t id) {
    (void)domain;
    nvtx_interval_end(id);
}

static struct key key_of(const char *text, const void *first) {
    return (struct key){
        .first = first, .text = text, .length = (uint32_t)strnlen(text, REGION_NAME_LIMIT + 1)};
}

/* Folded first, so that "step 1" to "step 1000000" take one entry. Other names with numbers may
 * take three quarters of the entries. */
static const struct key *register_ascii(const struct key *domain, const char *text) {
    if (is_ignored(domain)) {
        return &other_string;
    }
    struct nvtx_name room;
    char pattern[REGION_NAME_LIMIT + 2];
    struct key key = key_of(nvtx_fold(text, &room), NULL);
    if (LOAD(strings.ids_used) >= STRING_LIMIT * 3 / 4 && !table_find(&strings, key)) {
        name_pattern(pattern, key.text, key.length);
        key = key_of(pattern, NULL);
    }
    const struct key *entry = table_find_or_add(&strings, key);
    return entry ? entry : &other_string;
}

static const struct key *register_wide(const struct key *domain, const wchar_t *text) {
    struct nvtx_name room;
    return register_ascii(domain, nvtx_narrow(text, &room));
}

static const struct key *create_ascii(const char *name) {
    name = name ? name : "";
    const struct key *ignored = nvtx_domain_is_recorded(name) ? NULL : &ignored_domain;
    const struct key *domain = table_find_or_add(&domains, key_of(name, ignored));
    return domain ? domain : ignored ? ignored : &other_domain;
}

static const struct key *create_wide(const wchar_t *name) {
    struct nvtx_name room;
    return create_ascii(nvtx_narrow(name, &room));
}

/* Returning 0 makes every call of that copy of NVTX do nothing. */
EXPORTED int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id)) {
    static const struct {
        int module;
        unsigned id;
        callback function;
    } rows[] = {
        {MODULE_CORE, 4, (callback)start_extended},
        {MODULE_CORE, 5, (callback)start_ascii},
        {MODULE_CORE, 6, (callback)start_wide},
        {MODULE_CORE, 7, (callback)nvtx_interval_end},
        {MODULE_CORE, 8, (callback)push_extended},
        {MODULE_CORE, 9, (callback)push_ascii},
        {MODULE_CORE, 10, (callback)push_wide},
        {MODULE_CORE, 11, (callback)pop},
        {MODULE_DOMAINS, 2, (callback)start_in},
        {MODULE_DOMAINS, 3, (callback)end_in},
        {MODULE_DOMAINS, 4, (callback)push_in},
        {MODULE_DOMAINS, 5, (callback)pop_in},
        {MODULE_DOMAINS, 10, (callback)register_ascii},
        {MODULE_DOMAINS, 11, (callback)register_wide},
        {MODULE_DOMAINS, 12, (callback)create_ascii},
        {MODULE_DOMAINS, 13, (callback)create_wide},
    };
    const struct callbacks *callbacks = LOAD(taken) ? export_table(EXPORT_CALLBACKS) : NULL;
    if (!callbacks || callbacks->size < sizeof *callbacks) {
        return 0;
    }
    for (size_t i = 0; i < LENGTH(rows); i++) {
        callback **table = NULL;
        unsigned count = 0;
        if (callbacks->table_of(rows[i].module, &table, &count) && rows[i].id < count &&
            table[rows[i].id]) {
            *table[rows[i].id] = rows[i].function;
        }
    }
    return 1;
}

/* The name is in a payload, which is not decoded; the range must be there for its pop. */
static int push_with_payload(const struct key *domain, const void *payloads, size_t count) {
    (void)payloads;
    (void)count;
    return push_in(domain, NULL);
}

static int pop_with_payload(const struct key *domain, const void *payloads, size_t count) {
    (void)payloads;
    (void)count;
    return pop_in(domain);
}

static uint64_t start_with_payload(const struct key *domain, const void *payloads, size_t count) {
    (void)payloads, (void)count;
    return start_in(domain, NULL);
}

static void end_with_payload(const struct key *domain, uint64_t id, const void *payloads,
                             size_t count) {
    (void)payloads, (void)count;
    end_in(domain, id);
}

/* NCCL pushes some ranges in the usual way, and pops them through this extension. */
EXPORTED int InitializeInjectionNvtxExtension(const struct extension *extension) {
    if (!LOAD(taken) || extension->size < sizeof *extension ||
        extension->module != PAYLOAD_EXTENSION || extension->interface >> 8 != PAYLOAD_INTERFACE ||
        extension->segment_count == 0 || extension->segments->slot_count <= SLOT_END_PAYLOAD) {
        return 0;
    }
    extension->segments->slots[SLOT_PUSH_PAYLOAD] = (intptr_t)push_with_payload;
    extension->segments->slots[SLOT_POP_PAYLOAD] = (intptr_t)pop_with_payload;
    extension->segments->slots[SLOT_START_PAYLOAD] = (intptr_t)start_with_payload;
    extension->segments->slots[SLOT_END_PAYLOAD] = (intptr_t)end_with_payload;
    return 1;
}

/* A value that a parent's copy of this library left is not another tool's. */
static bool has_other_tool(void) {
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, VARIABLE "=", sizeof VARIABLE) == 0) {
            const char *path = *entry + sizeof VARIABLE;
            const char *slash = strrchr(path, '/');
            return *path && !strstr(slash ? slash : path, "libgputime");
        }
    }
    return false;
}

void nvtx_take(void) {
    static char setting[sizeof VARIABLE + PATH_MAX] = VARIABLE "=";
    if (!life_enabled() || !settings.nvtx || atomic_exchange(&taken, true) || has_other_tool()) {
        return;
    }
    int saved_errno = errno;
    /* bash has a putenv of its own, which doesn't work before its main has run. */
    int (*put)(char *) = (int (*)(char *))symbols_find(RTLD_NEXT, "putenv");
    Dl_info self;
    if (put && dladdr(setting, &self) && realpath(self.dli_fname, setting + sizeof VARIABLE)) {
        put(setting);
    }
    errno = saved_errno;
}

/* A child that inherits the variable but not the preload has this library opened by NVTX, and so
 * outside the global scope. There it stays inert. */
__attribute__((constructor)) static void take_if_global(void) {
    int saved_errno = errno;
    void *program = symbols_open_loaded(NULL);
    bool global = program && symbols_is_ours(symbols_real_dlsym()(program, "gputime_api"));
    dlerror();
    errno = saved_errno;
    if (global) {
        nvtx_take();
    }
}
