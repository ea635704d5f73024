#include "report/figure.h"

#include <inttypes.h>
#include <stdio.h>

struct figure figure_time(uint64_t ns, enum time_unit unit) {
    static const struct {
        const char *name;
        uint64_t hundredth_ns;
    } units[] = {[UNIT_S] = {"s", 10000000}, [UNIT_MS] = {"ms", 10000}, [UNIT_US] = {"us", 10}};
    if (unit != UNIT_S && unit != UNIT_MS && unit != UNIT_US) {
        /* The limits allow for rounding, which would otherwise print "1000.00 us". */
        unit = ns < 999995 ? UNIT_US : ns < 999995000 ? UNIT_MS : UNIT_S;
    }
    uint64_t step = units[unit].hundredth_ns;
    uint64_t hundredths = ns / step + (ns % step >= step / 2);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%02u %s", hundredths / 100,
             (unsigned)(hundredths % 100), units[unit].name);
    return figure;
}

struct figure figure_time_if(bool known, uint64_t ns, enum time_unit unit) {
    return known ? figure_time(ns, unit) : (struct figure){"-"};
}

struct figure figure_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {""};
    char *next = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *next++ = ',';
        }
        *next++ = digits[i];
    }
    return figure;
}

struct figure figure_percent(uint64_t part, uint64_t whole) {
    struct figure figure = {"-"};
    if (whole > 0) {
        uint64_t percent = (uint64_t)(((unsigned __int128)part * 100 + whole / 2) / whole);
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 "%%", percent);
    }
    return figure;
}

struct figure figure_fine_percent(uint64_t part, uint64_t whole) {
    struct figure figure = {"-"};
    if (whole > 0) {
        uint64_t tenths = (uint64_t)(((unsigned __int128)part * 1000 + whole / 2) / whole);
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%u%%", tenths / 10,
                 (unsigned)(tenths % 10));
    }
    return figure;
}

static struct figure scaled_bytes(unsigned __int128 bytes, const char *suffix) {
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB", "EB"};
    struct figure figure;
    if (bytes < 1000) {
        snprintf(figure.text, sizeof figure.text, "%u B%s", (unsigned)bytes, suffix);
        return figure;
    }
    size_t unit = 0;
    for (; bytes >= 999950 && unit + 1 < sizeof units / sizeof *units; unit++) {
        bytes /= 1000;
    }
    uint64_t tenths = (uint64_t)((bytes + 50) / 100);
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%u %s%s", tenths / 10,
             (unsigned)(tenths % 10), units[unit], suffix);
    return figure;
}

struct figure figure_bytes(uint64_t bytes) {
    return scaled_bytes(bytes, "");
}

struct figure figure_bandwidth(uint64_t bytes, uint64_t ns) {
    return ns > 0 ? scaled_bytes((unsigned __int128)bytes * 1000000000 / ns, "/s")
                  : (struct figure){"-"};
}
