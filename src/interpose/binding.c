#include "interpose/binding.h"

#include "base/arena.h"
#include "base/symbols.h"
#include "interpose/objects.h"
#include <dlfcn.h>
#include <errno.h>

static struct arena memory = {.quota_bytes = MIB / 8};

_Atomic uint64_t binding_epoch = 2;

/* This thread's latest direct caller of the runtime: the best clue to who has jumped to us. */
THREAD_LOCAL const void *binding_latest_caller;

static void *find_in_library(void *library, const char *symbol) {
    void *found = library ? symbols_find(library, symbol) : NULL;
    if (library) {
        dlclose(library);
    }
    return found;
}

/* The linker passes over a runtime of another major version, but not over a definition with no
 * version, such as another interposer's. */
static void *find_global(const char *symbol, const struct object *caller) {
    void *found = symbols_find(RTLD_NEXT, symbol);
    const char *version = found ? object_runtime_version(caller) : NULL;
    struct object owner;
    if (version && object_holding(found, &owner) && object_defines_runtime_version(&owner)) {
        found = dlvsym(RTLD_NEXT, symbol, version);
        dlerror();
    }
    return found;
}

static void *find_local(const char *symbol, const struct object *caller) {
    return caller->file[0] ? find_in_library(symbols_open_loaded(caller->file), symbol) : NULL;
}

void *binding_in_scope(const char *symbol, const void *caller) {
    struct object object;
    void *found = symbols_find(RTLD_NEXT, symbol);
    return found || !object_holding(caller, &object) ? found : find_local(symbol, &object);
}

bool binding_precedes_us(const void *caller) {
    struct object theirs;
    struct object ours;
    return object_holding(caller, &theirs) && object_holding(&memory, &ours) &&
           theirs.position < ours.position;
}

static void *find_anywhere(const char *symbol) {
    struct object object;
    void *found = NULL;
    for (size_t position = 0; !found && object_at(position, &object); position++) {
        found = find_local(symbol, &object);
    }
    return found;
}

static struct binding *binding_of(const struct entry *entry, const struct object *object) {
    struct binding *binding = LOAD(entry->state->bindings);
    while (binding && (binding->start != object->start || binding->size != object->size)) {
        binding = binding->next;
    }
    if (!binding && (binding = arena_alloc(&memory, sizeof *binding))) {
        binding->start = object->start;
        binding->size = object->size;
        binding->next = LOAD(entry->state->bindings);
        while (!atomic_compare_exchange_weak(&entry->state->bindings, &binding->next, binding)) {
        }
    }
    return binding;
}

struct answer {
    void *real;
    enum binding_evidence evidence;
};

SLOW_PATH static struct answer resolve(const struct entry *entry, const void *caller,
                                       uint64_t generation) {
    struct object object;
    if (!object_holding(caller, &object)) {
        /* Generated code, such as a foreign function interface's. */
        object = (struct object){
            .start = (uintptr_t)caller & ~(uintptr_t)0xfff, .size = 0x1000, .file = ""};
    }
    struct answer answer = {find_global(entry->symbol, &object),
                            object_mentions(&object, entry->symbol) ? IMPORTED : FOUND_IN_SCOPE};
    bool pinned = answer.real && answer.evidence == IMPORTED;
    if (!answer.real && !(answer.real = find_local(entry->symbol, &object))) {
        answer = (struct answer){find_anywhere(entry->symbol), FOUND_ELSEWHERE};
    }
    /* There is one driver, so it doesn't matter who calls it. */
    pinned = pinned || (answer.real && entry->since > 0);
    if (pinned) {
        symbols_open_owner(answer.real);
    }
    struct binding *binding = answer.real ? binding_of(entry, &object) : NULL;
    if (binding) {
        STORE(binding->epoch, 0);
        STORE(binding->real, answer.real);
        STORE(binding->evidence, answer.evidence);
        STORE(binding->pinned, pinned);
        STORE(binding->generation, generation);
    }
    return answer;
}

static struct answer answer_for(const struct entry *entry, const void *caller) {
    uint64_t epoch = atomic_fetch_or(&binding_epoch, 1) | 1;
    uint64_t generation = objects_generation();
    for (struct binding *binding = LOAD(entry->state->bindings); binding; binding = binding->next) {
        if ((uintptr_t)caller - binding->start < binding->size &&
            LOAD(binding->generation) == generation) {
            if (LOAD(binding->pinned)) {
                STORE(binding->epoch, epoch);
            }
            return (struct answer){LOAD(binding->real), LOAD(binding->evidence)};
        }
    }
    int saved_errno = errno;
    struct answer answer = resolve(entry, caller, generation);
    errno = saved_errno;
    return answer;
}

void *binding_find(const struct entry *entry, const void *caller) {
    struct answer answer = answer_for(entry, caller);
    if (entry->since == 0 && answer.evidence == IMPORTED) {
        binding_latest_caller = caller;
    } else if (entry->since == 0 && binding_latest_caller) {
        struct answer clue = answer_for(entry, binding_latest_caller);
        answer = clue.evidence > answer.evidence ? clue : answer;
    }
    return answer.real;
}
