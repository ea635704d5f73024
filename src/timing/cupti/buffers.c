#include "timing/cupti/buffers.h"

#include "base/arena.h"
#include "base/clock.h"
#include "state/doorbell.h"
#include "timing/cupti/library.h"
#include <string.h>

/* CUPTI keeps a buffer until all its work has ended, so a small one gives timely figures. This
 * holds some 300 kernels. */
#define BUFFER_BYTES ((size_t)64 << 10)
#define BUFFER_LIMIT 256
#define CLOCK_TRIES 8
#define CLOCK_WIDTH_NS 1000

enum buffer_state {
    BUFFER_FREE,
    BUFFER_LENT,
    BUFFER_FULL
};

static struct buffer {
    _Atomic enum buffer_state state;
    _Atomic uint32_t serial;
    _Atomic(uint8_t *) bytes;
    size_t valid_bytes;
} buffers[BUFFER_LIMIT];

static struct arena memory = {.quota_bytes = BUFFER_LIMIT * BUFFER_BYTES};
static _Atomic uint32_t last_serial;
static _Atomic uint32_t buffers_in_use;
static _Atomic bool records_discarded;
static uint64_t clock_offset_ns;

void cupti_buffer_lend(uint8_t **bytes, size_t *size, size_t *most_records) {
    *bytes = NULL;
    *size = *most_records = 0;
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFER_LIMIT; buffer++) {
        enum buffer_state expected = BUFFER_FREE;
        if (LOAD(buffer->state) != BUFFER_FREE ||
            !atomic_compare_exchange_strong(&buffer->state, &expected, BUFFER_LENT)) {
            continue;
        }
        STORE(buffer->serial, atomic_fetch_add(&last_serial, 1) + 1);
        *bytes = LOAD(buffer->bytes) ? LOAD(buffer->bytes) : arena_alloc(&memory, BUFFER_BYTES);
        *size = *bytes ? BUFFER_BYTES : 0;
        STORE(buffer->bytes, *bytes);
        if (!*bytes) {
            STORE(buffer->state, BUFFER_FREE);
            break;
        }
        atomic_fetch_add(&buffers_in_use, 1);
        return;
    }
    /* The program's life comes before the limit on memory. These records are never read. */
    if (pti.api_version < PTI_REFUSALS_SINCE && (*bytes = pages_map(BUFFER_BYTES))) {
        *size = BUFFER_BYTES;
        STORE(records_discarded, true);
    }
}

bool cupti_buffers_are_scarce(void) {
    return LOAD(buffers_in_use) > BUFFER_LIMIT * 3 / 4;
}

bool cupti_buffers_discarded(void) {
    return atomic_exchange(&records_discarded, false);
}

void cupti_buffer_take_back(void *context, uint32_t stream, uint8_t *bytes, size_t size,
                            size_t valid_bytes) {
    (void)context, (void)stream;
    for (struct buffer *buffer = buffers; bytes && buffer < buffers + BUFFER_LIMIT; buffer++) {
        if (LOAD(buffer->bytes) == bytes) {
            buffer->valid_bytes = valid_bytes;
            STORE(buffer->state, BUFFER_FULL);
            if (LOAD(buffers_in_use) > BUFFER_LIMIT / 4) {
                collector_wake();
            }
            return;
        }
    }
    if (bytes && size == BUFFER_BYTES) {
        pages_unmap(bytes, size);
        STORE(records_discarded, true);
    }
}

/* CUPTI would take our clock through a callback, but that can't be undone for a program that starts
 * CUPTI later. A reading in which this thread was held up is worse than the last good one. */
static void compare_clocks(void) {
    uint64_t best_width_ns = clock_offset_ns ? CLOCK_WIDTH_NS : UINT64_MAX;
    for (int i = 0; i < CLOCK_TRIES; i++) {
        uint64_t theirs_ns = 0;
        uint64_t before_ns = clock_now_ns();
        bool known = pti.timestamp(&theirs_ns) == PTI_SUCCESS;
        uint64_t width_ns = clock_now_ns() - before_ns;
        if (known && width_ns < best_width_ns) {
            best_width_ns = width_ns;
            clock_offset_ns = before_ns + width_ns / 2 - theirs_ns;
        }
    }
}

#define FIELD(type, record, offset) (*(type const *)((const char *)(record) + (offset)))

static bool decode(const void *raw, struct cupti_record *record) {
    uint32_t kind = FIELD(uint32_t, raw, 0);
    *record = (struct cupti_record){0};
    if (kind == PTI_KIND_KERNEL) {
        record->correlation = FIELD(uint32_t, raw, PTI_KERNEL_CORRELATION_AT);
        if (FIELD(uint32_t, raw, PTI_KERNEL_GRAPH_AT) != 0) {
            record->graph_kernel = FIELD(char *, raw, PTI_KERNEL_NAME_AT);
        }
    } else if (kind == PTI_KIND_MEMCPY || kind == PTI_KIND_MEMSET) {
        record->correlation = FIELD(uint32_t, raw, PTI_COPY_CORRELATION_AT);
    } else if (kind == PTI_KIND_PEER_MEMCPY) {
        record->correlation = FIELD(uint32_t, raw, PTI_PEER_CORRELATION_AT);
    } else {
        return false;
    }
    uint64_t start_ns = FIELD(uint64_t, raw, PTI_START_AT);
    uint64_t end_ns = FIELD(uint64_t, raw, PTI_END_AT);
    if (start_ns != 0 && end_ns >= start_ns) {
        record->start_ns = start_ns + clock_offset_ns;
        record->end_ns = end_ns + clock_offset_ns;
    }
    return true;
}

static struct buffer *oldest_full_buffer(void) {
    struct buffer *oldest = NULL;
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFER_LIMIT; buffer++) {
        if (LOAD(buffer->state) == BUFFER_FULL &&
            (!oldest || LOAD(buffer->serial) < LOAD(oldest->serial))) {
            oldest = buffer;
        }
    }
    return oldest;
}

bool cupti_buffers_read(void (*take)(const struct cupti_record *), size_t limit) {
    struct buffer *buffer = oldest_full_buffer();
    if (buffer) {
        compare_clocks();
    }
    for (size_t count = 0; buffer && count < limit; buffer = oldest_full_buffer()) {
        void *raw = NULL;
        while (buffer->valid_bytes > 0 &&
               pti.next_record(LOAD(buffer->bytes), buffer->valid_bytes, &raw) == PTI_SUCCESS) {
            struct cupti_record record;
            if (decode(raw, &record)) {
                take(&record);
            }
            count++;
        }
        STORE(buffer->state, BUFFER_FREE);
        atomic_fetch_sub(&buffers_in_use, 1);
    }
    return buffer;
}

uint32_t cupti_buffers_mark(void) {
    return LOAD(last_serial) + 1;
}

/* A buffer that is just being lent may still show its last serial, which errs on the safe side. */
uint32_t cupti_buffers_passed_mark(void) {
    uint32_t passed = cupti_buffers_mark();
    for (const struct buffer *buffer = buffers; buffer < buffers + BUFFER_LIMIT; buffer++) {
        if (LOAD(buffer->state) != BUFFER_FREE && LOAD(buffer->serial) < passed) {
            passed = LOAD(buffer->serial);
        }
    }
    return passed;
}
