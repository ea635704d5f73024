#include "base/table.h"

static size_t slot_bytes(const struct table *table) {
    return (size_t)(table->unlisted ? 2 : 3) * table->limit * sizeof(uint32_t);
}

static _Atomic uint32_t *slots_of(struct table *table) {
    _Atomic uint32_t *slots = LOAD(table->slots);
    if (slots) {
        return slots;
    }
    /* Mapped apart from the quota, so that threads racing here can give their copies back. */
    size_t bytes = slot_bytes(table);
    _Atomic uint32_t *fresh = pages_map(bytes);
    if (fresh && !atomic_compare_exchange_strong(&table->slots, &slots, fresh)) {
        pages_unmap(fresh, bytes);
    }
    return LOAD(table->slots);
}

static uint32_t make_entry(struct table *table, struct key key) {
    key.id = LOAD(table->ids_used);
    size_t bytes = (size_t)table->entry_bytes + key.length + 1;
    uint32_t place = key.id < table->limit ? arena_alloc_place(&table->memory, bytes) : 0;
    char *memory = arena_at(&table->memory, place);
    if (!memory) {
        return 0;
    }
    while (!atomic_compare_exchange_weak(&table->ids_used, &key.id, key.id + 1)) {
        if (key.id >= table->limit) {
            return 0;
        }
    }
    if (key.length > 0) {
        memcpy(memory + table->entry_bytes, key.text, key.length);
    }
    key.text = memory + table->entry_bytes;
    memcpy(memory, &key, sizeof key);
    return place;
}

void *table_add(struct table *table, struct key key) {
    _Atomic uint32_t *slots = slots_of(table);
    uint32_t fresh = slots ? make_entry(table, key) : 0;
    if (!fresh) {
        return NULL;
    }
    for (uint32_t at = key_hash(&key);; at++) {
        uint32_t place = 0;
        bool added =
            atomic_compare_exchange_strong(&slots[at & (2 * table->limit - 1)], &place, fresh);
        place = added ? fresh : place;
        struct key *entry = arena_at(&table->memory, place);
        if (added || key_equal(entry, &key)) {
            /* The loser of a race lists the entry too, as it may use it before the winner does. */
            if (!table->unlisted) {
                STORE(slots[2 * table->limit + entry->id], place);
            }
            return entry;
        }
    }
}

void *table_at(struct table *table, uint32_t id) {
    _Atomic uint32_t *slots = LOAD(table->slots);
    return slots ? arena_at(&table->memory, LOAD(slots[2 * table->limit + id])) : NULL;
}

void table_release(struct table *table) {
    _Atomic uint32_t *slots = atomic_exchange(&table->slots, NULL);
    if (slots) {
        pages_unmap(slots, slot_bytes(table));
    }
    STORE(table->ids_used, 0);
    arena_release(&table->memory);
}
