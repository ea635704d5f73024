/* The GPUSIM_* variables, read at the first driver call. A bad value ends the process: a test that
 * ran on with the default would pass for the wrong reason. */
#include "driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#define DEFAULT_KERNEL_NS 10000

struct settings settings;

#define H100_DRIFT_PPM 9

/* `h100` is the value under GPUSIM_MODEL=h100. An unset value is that of `like`, if given. */
static const struct number {
    const char *name;
    uint64_t *value;
    uint64_t fallback, h100, least, most;
    const uint64_t *like;
} numbers[] = {
#define TIME(name, field, h100, like) \
    { name, &settings.field, 0, h100, 0, INT64_MAX, like }
    {"GPUSIM_DEVICES", &settings.devices, 1, 1, 0, MAX_DEVICES, NULL},
    {"GPUSIM_DRIVER_VERSION", &settings.driver_version, 0, 0, 11030, 99990, NULL},
    {"GPUSIM_COMPUTE_CAPABILITY", &settings.compute_capability, 80, 90, 50, 999, NULL},
    {"GPUSIM_QUEUE_DEPTH", &settings.queue_depth, 0, 1022, 0, 1 << 20, NULL},
    {"GPUSIM_QUERIES_BLOCK", &settings.queries_block, 0, 0, 0, 1, NULL},
    {"CUDA_LAUNCH_BLOCKING", &settings.launch_blocking, 0, 0, 0, 1, NULL},
    TIME("GPUSIM_LAUNCH_NS", launch_ns, 3500, NULL),
    TIME("GPUSIM_RECORD_NS", record_ns, 1000, NULL),
    TIME("GPUSIM_QUERY_NS", query_ns, 200, NULL),
    TIME("GPUSIM_ELAPSED_NS", elapsed_ns, 80, NULL),
    TIME("GPUSIM_CREATE_NS", create_ns, 200, NULL),
    TIME("GPUSIM_COPY_NS", copy_ns, 1550, NULL),
    TIME("GPUSIM_PIN_NS", pin_ns, 0, NULL),
    TIME("GPUSIM_LOAD_NS", load_ns, 0, NULL),
    TIME("GPUSIM_HANDOVER_NS", handover_ns, 0, NULL),
    TIME("GPUSIM_SYNC_LATENCY_NS", sync_latency_ns, 3450, NULL),
    TIME("GPUSIM_EVENT_GPU_NS", event_gpu_ns, 1280, NULL),
    TIME("GPUSIM_DISPATCH_NS", dispatch_ns, 1770, NULL),
    TIME("GPUSIM_DISPATCH_IDLE_NS", dispatch_idle_ns, 1450, &settings.dispatch_ns),
    TIME("GPUSIM_DISPATCH_BARE_NS", dispatch_bare_ns, 1050, &settings.dispatch_ns),
    {"GPUSIM_TICK_NS", &settings.tick_ns, 1, 32, 1, INT64_MAX, NULL},
    {"GPUSIM_COPY_BYTES_PER_US", &settings.copy_bytes_per_us, 10000, 53000, 1, INT64_MAX, NULL},
    {"GPUSIM_DEVICE_BYTES_PER_US", &settings.device_bytes_per_us, 0, 1420000, 1, INT64_MAX,
     &settings.copy_bytes_per_us},
    {"GPUSIM_PAGEABLE_BYTES_PER_US", &settings.pageable_bytes_per_us, 0, 12500, 0, INT64_MAX, NULL},
};

static struct kernel_rule {
    char *substring;
    uint64_t gpu_ns;
} * kernel_rules;
static size_t kernel_rule_count;

static _Noreturn void reject(const char *variable) {
    fprintf(stderr, "gpusim: bad value in %s=%s\n", variable, getenv(variable));
    _exit(EX_USAGE);
}

static const char *value_of(const char *variable) {
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

static uint64_t parse_number(const char *variable, const char *text) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno) {
        reject(variable);
    }
    return value;
}

static int family_named(const char *name) {
    for (int call = 0; call < CALL_COUNT; call++) {
        if (strcmp(calls[call].name, name) == 0) {
            return call;
        }
    }
    return -1;
}

static int parse_family(const char *variable, const char *name) {
    int family = family_named(name);
    if (family < 0) {
        reject(variable);
    }
    return family;
}

/* Cuts the item at its last separator, and returns what followed. */
static char *split(const char *variable, char *item, char separator) {
    char *found = strrchr(item, separator);
    if (!found || !found[1]) {
        reject(variable);
    }
    *found = '\0';
    return found + 1;
}

static void read_kernel_rule(const char *variable, char *item) {
    uint64_t gpu_ns = parse_number(variable, split(variable, item, '='));
    kernel_rules = reallocate(kernel_rules, (kernel_rule_count + 1) * sizeof *kernel_rules);
    kernel_rules[kernel_rule_count++] = (struct kernel_rule){duplicate(item), gpu_ns};
}

static void read_failure(const char *variable, char *item) {
    char *number = split(variable, item, ':');
    char *last = number + strlen(number) - 1;
    bool onwards = *last == '+';
    if (onwards) {
        *last = '\0';
    }
    int family = parse_family(variable, item);
    settings.fail_from[family] = parse_number(variable, number);
    settings.fail_to[family] = onwards ? UINT64_MAX : settings.fail_from[family];
}

static void read_hidden(const char *variable, char *item) {
    settings.hidden[parse_family(variable, item)] = true;
}

static void read_list(const char *variable, void (*read_item)(const char *, char *)) {
    const char *text = value_of(variable);
    if (!text) {
        return;
    }
    char *list = duplicate(text);
    for (char *rest = list; rest;) {
        read_item(variable, strsep(&rest, ","));
    }
    free(list);
}

static void read_drift(const char *variable) {
    const char *text = value_of(variable);
    if (text) {
        bool slow = *text == '-';
        settings.drift_ppm = (double)parse_number(variable, text + slow) * (slow ? -1 : 1);
    }
}

/* The path is made absolute now, since the program may change folder before it exits. */
static void read_ledger_folder(const char *variable) {
    const char *folder = value_of(variable);
    if (folder) {
        mkdir(folder, 0777);
        settings.ledger_folder = realpath(folder, NULL);
        if (!settings.ledger_folder) {
            reject(variable);
        }
    }
}

static void read_number(const struct number *number, bool h100) {
    const char *text = value_of(number->name);
    if (!text) {
        *number->value = h100 ? number->h100 : number->like ? *number->like : number->fallback;
        return;
    }
    *number->value = parse_number(number->name, text);
    if (*number->value < number->least || *number->value > number->most) {
        reject(number->name);
    }
}

void settings_load(void) {
    int saved_errno = errno;
    const char *model = value_of("GPUSIM_MODEL");
    if (model && strcmp(model, "h100") != 0) {
        reject("GPUSIM_MODEL");
    }
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        read_number(&numbers[i], model);
    }
    settings.drift_ppm = model ? H100_DRIFT_PPM : 0;
    if (settings.driver_version == 0) {
        settings.driver_version = (uint64_t)built_version;
    }
    for (int call = 0; call < CALL_COUNT; call++) {
        settings.family[call] = family_named(calls[call].name);
    }
    read_list("GPUSIM_KERNELS", read_kernel_rule);
    read_list("GPUSIM_FAIL", read_failure);
    read_list("GPUSIM_HIDE", read_hidden);
    read_drift("GPUSIM_DRIFT_PPM");
    read_ledger_folder("GPUSIM_LEDGER");
    errno = saved_errno;
}

uint64_t settings_kernel_ns(const char *name) {
    for (size_t i = 0; i < kernel_rule_count; i++) {
        if (strstr(name, kernel_rules[i].substring)) {
            return kernel_rules[i].gpu_ns;
        }
    }
    return DEFAULT_KERNEL_NS;
}
