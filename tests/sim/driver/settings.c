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

static const struct {
    const char *name;
    uint64_t *value;
    uint64_t fallback, least, most;
} numbers[] = {
    {"GPUSIM_DEVICES", &settings.devices, 1, 0, MAX_DEVICES},
    {"GPUSIM_DRIVER_VERSION", &settings.driver_version, 0, 11030, 99990},
    {"GPUSIM_QUEUE_DEPTH", &settings.queue_depth, 0, 0, 1 << 20},
    {"GPUSIM_QUERIES_BLOCK", &settings.queries_block, 0, 0, 1},
    {"CUDA_LAUNCH_BLOCKING", &settings.launch_blocking, 0, 0, 1},
    {"GPUSIM_LAUNCH_NS", &settings.launch_ns, 0, 0, INT64_MAX},
    {"GPUSIM_RECORD_NS", &settings.record_ns, 0, 0, INT64_MAX},
    {"GPUSIM_QUERY_NS", &settings.query_ns, 0, 0, INT64_MAX},
    {"GPUSIM_ELAPSED_NS", &settings.elapsed_ns, 0, 0, INT64_MAX},
    {"GPUSIM_LOAD_NS", &settings.load_ns, 0, 0, INT64_MAX},
    {"GPUSIM_HANDOVER_NS", &settings.handover_ns, 0, 0, INT64_MAX},
    {"GPUSIM_EVENT_GPU_NS", &settings.event_gpu_ns, 0, 0, INT64_MAX},
    {"GPUSIM_TICK_NS", &settings.tick_ns, 1, 1, INT64_MAX},
    {"GPUSIM_COPY_BYTES_PER_US", &settings.copy_bytes_per_us, 10000, 1, INT64_MAX},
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

void settings_load(void) {
    int saved_errno = errno;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        const char *text = value_of(numbers[i].name);
        uint64_t value = text ? parse_number(numbers[i].name, text) : numbers[i].fallback;
        if (text && (value < numbers[i].least || value > numbers[i].most)) {
            reject(numbers[i].name);
        }
        *numbers[i].value = value;
    }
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
