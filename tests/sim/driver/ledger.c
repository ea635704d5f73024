/* The record of what really happened, and its JSON file. */
#include "driver.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <unistd.h>

#define MAX_VIOLATIONS 64
#define VIOLATION_BYTES 128

struct ledger ledger;

static struct {
    struct symbol *first_symbol, *last_symbol;
    struct {
        uint64_t launches, gpu_ns;
        bool used;
    } devices[MAX_DEVICES];
    uint64_t violation_count;
    char violations[MAX_VIOLATIONS][VIOLATION_BYTES];
    char last_violation[VIOLATION_BYTES];
} details;

static void *symbols_by_name;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

struct symbol *ledger_symbol(const char *name) {
    struct symbol key = {.name = (char *)name};
    struct symbol **found = tfind(&key, &symbols_by_name, compare_names);
    if (found) {
        return *found;
    }
    struct symbol *symbol = allocate(sizeof *symbol);
    symbol->name = duplicate(name);
    must_have(tsearch(symbol, &symbols_by_name, compare_names));
    *(details.last_symbol ? &details.last_symbol->next : &details.first_symbol) = symbol;
    details.last_symbol = symbol;
    return symbol;
}

void ledger_launch(struct symbol *symbol, CUdevice device, uint64_t gpu_ns) {
    ledger.launches++;
    ledger.gpu_ns += gpu_ns;
    symbol->calls++;
    symbol->gpu_ns += gpu_ns;
    details.devices[device].launches++;
    details.devices[device].gpu_ns += gpu_ns;
}

void ledger_busy(CUdevice device, uint64_t now_ns, uint64_t start_ns, uint64_t end_ns) {
    details.devices[device].used = true;
    busy_add(device, now_ns, start_ns, end_ns);
}

void ledger_violation(const char *call, const char *what) {
    snprintf(details.last_violation, VIOLATION_BYTES, "%s: %s", call, what);
    if (details.violation_count < MAX_VIOLATIONS) {
        memcpy(details.violations[details.violation_count], details.last_violation,
               VIOLATION_BYTES);
    }
    details.violation_count++;
}

void ledger_forget(void) {
    memset(&ledger, 0, sizeof ledger);
    memset(&details, 0, sizeof details);
}

/* The length of the well-formed UTF-8 sequence of two bytes or more that starts here, or 0. */
static size_t sequence_length(const unsigned char *text) {
    if (text[0] < 0xc2 || text[0] > 0xf4) {
        return 0;
    }
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

static void write_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        size_t length = sequence_length(at);
        if (length > 0) {
            fwrite(at, 1, length, file);
            at += length - 1;
        } else if (*at >= 0x80) {
            fputs("\\ufffd", file);
        } else if (*at < ' ' || *at == '"' || *at == '\\') {
            fprintf(file, "\\u%04x", *at);
        } else {
            fputc(*at, file);
        }
    }
    fputc('"', file);
}

static void write_total(FILE *file, const char *name, uint64_t value) {
    fprintf(file, " \"%s\": %" PRIu64 ",\n", name, value);
}

static void write_kernels(FILE *file) {
    const char *separator = "";
    fputs(" \"kernels\": [", file);
    for (const struct symbol *symbol = details.first_symbol; symbol; symbol = symbol->next) {
        if (symbol->calls > 0) {
            fprintf(file, "%s\n  {\"symbol\": ", separator);
            write_string(file, symbol->name);
            fprintf(file, ", \"calls\": %" PRIu64 ", \"gpu_ns\": %" PRIu64 "}", symbol->calls,
                    symbol->gpu_ns);
            separator = ",";
        }
    }
    fputs("],\n", file);
}

static void write_devices(FILE *file) {
    fputs(" \"devices\": [", file);
    for (int device = 0; device < (int)settings.devices; device++) {
        fprintf(file,
                "%s\n  {\"index\": %d, \"launches\": %" PRIu64 ", \"gpu_ns\": %" PRIu64
                ", \"busy_ns\": %" PRIu64 "}",
                device ? "," : "", device, details.devices[device].launches,
                details.devices[device].gpu_ns, details.devices[device].used ? busy_ns(device) : 0);
    }
    fputs("],\n", file);
}

static void write_traffic(FILE *file) {
    static const char *const names[] = {"htod", "dtoh", "dtod", "htoh", "peer", "memset"};
    fputs(" \"copy_kinds\": {", file);
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        const struct traffic *row = &ledger.traffic[direction];
        fprintf(file,
                "%s\n  \"%s\": {\"calls\": %" PRIu64 ", \"bytes\": %" PRIu64
                ", \"pageable_bytes\": %" PRIu64 ", \"gpu_ns\": %" PRIu64 ", \"wait_ns\": %" PRIu64
                "}",
                direction ? "," : "", names[direction], row->calls, row->bytes, row->pageable_bytes,
                row->gpu_ns, row->wait_ns);
    }
    fputs("},\n", file);
}

static void write_counts(FILE *file, const char *name, const uint64_t *counts, bool by_symbol) {
    const char *separator = "";
    fprintf(file, " \"%s\": {", name);
    for (int call = 0; call < CALL_COUNT; call++) {
        if (counts[call] > 0) {
            fprintf(file, "%s\n  \"%s\": %" PRIu64, separator,
                    by_symbol ? calls[call].symbol : calls[call].name, counts[call]);
            separator = ",";
        }
    }
    fputs("},\n", file);
}

static void write_json(FILE *file) {
    struct traffic all = {0};
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        all.calls += ledger.traffic[direction].calls;
        all.gpu_ns += ledger.traffic[direction].gpu_ns;
        all.wait_ns += ledger.traffic[direction].wait_ns;
    }
    fputs("{\n", file);
    write_total(file, "launches", ledger.launches);
    write_total(file, "gpu_ns", ledger.gpu_ns);
    write_total(file, "launch_ns", ledger.launch_ns);
    write_total(file, "syncs", ledger.syncs);
    write_total(file, "sync_ns", ledger.sync_ns + all.wait_ns);
    write_total(file, "captured", ledger.captured);
    write_total(file, "copies", all.calls);
    write_total(file, "copy_gpu_ns", all.gpu_ns);
    write_total(file, "copy_wait_ns", all.wait_ns);
    write_total(file, "free_wait_ns", ledger.free_wait_ns);
    write_kernels(file);
    write_devices(file);
    write_traffic(file);
    write_counts(file, "calls", ledger.by_family, false);
    write_counts(file, "entry_points", ledger.by_symbol, true);
    write_total(file, "violation_count", details.violation_count);
    fputs(" \"violations\": [", file);
    for (uint64_t i = 0; i < earlier(details.violation_count, MAX_VIOLATIONS); i++) {
        fputs(i ? ",\n  " : "\n  ", file);
        write_string(file, details.violations[i]);
    }
    fputs("]\n}\n", file);
}

/* Renamed into place, so that a process killed meanwhile leaves no half file. */
void ledger_write(void) {
    if (!settings.ledger_folder) {
        return;
    }
    int saved_errno = errno;
    char draft[PATH_MAX], path[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/.%d.draft", settings.ledger_folder, (int)getpid());
    snprintf(path, sizeof path, "%s/%d.json", settings.ledger_folder, (int)getpid());
    FILE *file = fopen(draft, "we");
    if (file) {
        write_json(file);
    }
    if (!file || fclose(file) != 0 || rename(draft, path) != 0) {
        fprintf(stderr, "gpusim: can't write %s: %s\n", path, strerror(errno));
    }
    errno = saved_errno;
}

EXPORT void gpusim_write_ledger(void) {
    driver_lock();
    ledger_write();
    driver_unlock();
}

EXPORT uint64_t gpusim_violation_count(void) {
    driver_lock();
    uint64_t count = details.violation_count;
    driver_unlock();
    return count;
}

EXPORT const char *gpusim_last_violation(void) {
    static _Thread_local char copy[VIOLATION_BYTES];
    driver_lock();
    memcpy(copy, details.last_violation, VIOLATION_BYTES);
    driver_unlock();
    return copy;
}
