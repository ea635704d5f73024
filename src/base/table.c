#include "base/table.h"

static _Atomic(struct key *) *slots_of(struct table *table) {
    _Atomic(struct key *) *slots = LOAD(table->slots);
    if (slots) {
        return slots;
    }
    /* Mapped apart from the quota, so that threads racing here can give their copies back. */
    size_t bytes = (size_t)3 * table->limit * sizeof *slots;
    _Atomic(struct key *) *fresh = pages_map(bytes);
    if (fresh && !atomic_compare_exchange_strong(&table->slots, &slots, fresh)) {
        pages_unmap(fresh, bytes);
    }
    return LOAD(table->slots);
}

static struct key *make_entry(struct table *table, struct key key) {
    key.id = LOAD(table->ids_used);
    if (key.id >= table->limit) {
        return NULL;
    }
    char *memory = arena_alloc(&table->memory, (size_t)table->entry_bytes + key.length + 1);
    if (!memory) {
        return NULL;
    }
    while (!atomic_compare_exchange_weak(&table->ids_used, &key.id, key.id + 1)) {
        if (key.id >= table->limit) {
            return NULL;
        }
    }
    if (key.length > 0) {
        memcpy(memory + table->entry_bytes, key.text, key.length);
    }
    key.text = memory + table->entry_bytes;
    return memcpy(memory, &key, sizeof key);
}

void *table_add(struct table *table, struct key key) {
    _Atomic(struct key *) *slots = slots_of(table);
    struct key *fresh = slots ? make_entry(table, key) : NULL;
    if (!fresh) {
        return NULL;
    }
    for (uint32_t at = key_hash(&key);; at++) {
        struct key *entry = NULL;
        bool added =
            atomic_compare_exchange_strong(&slots[at & (2 * table->limit - 1)], &entry, fresh);
        if (added || key_equal(entry, &key)) {
            /* The loser of a race lists the entry too, as it may use it before the winner does. */
            entry = added ? fresh : entry;
            STORE(slots[2 * table->limit + entry->id], entry);
            return entry;
        }
    }
}

void *table_at(struct table *table, uint32_t id) {
    _Atomic(struct key *) *slots = LOAD(table->slots);
    return slots ? LOAD(slots[2 * table->limit + id]) : NULL;
}

void table_release(struct table *table) {
    _Atomic(struct key *) *slots = atomic_exchange(&table->slots, NULL);
    if (slots) {
        pages_unmap(slots, (size_t)3 * table->limit * sizeof *slots);
    }
    STORE(table->ids_used, 0);
    arena_release(&table->memory);
}
