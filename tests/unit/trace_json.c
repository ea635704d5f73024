#include "report/files/trace_json.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

static struct arena scratch = {.quota_bytes = 2 * MIB};

static bool name_thread(uint32_t tid, char *name, size_t size) {
    return snprintf(name, size, "t%u", tid) > 0;
}

static const char *text_of(const struct timeline_call *calls, size_t count) {
    static char text[MIB];
    struct out out = {.bytes = text, .capacity = sizeof text - 1, .fd = -1};
    struct profile profile = {.process = {.pid = 7, .command = "", .host = ""}};
    struct trace_json *json = trace_json_begin(&profile, 0, name_thread, &out, &scratch);
    for (size_t i = count; i-- > 0;) {
        trace_json_add(json, &calls[i]);
    }
    trace_json_end(json, 0, 0);
    text[out.length] = '\0';
    return text;
}

static struct timeline_call launch(const char *name, uint64_t start_ns, uint64_t length_ns) {
    return (struct timeline_call){.kind = TIMELINE_LAUNCH,
                                  .name = name,
                                  .has_work = true,
                                  .work = {{start_ns, length_ns, false}, 0, 1}};
}

static bool line_has(const char *text, const char *mark, const char *wanted) {
    const char *line = strstr(text, mark);
    return line && memmem(line, strcspn(line, "\n"), wanted, strlen(wanted));
}

TEST(a_slight_overlap_moves_the_earlier_kernel) {
    struct timeline_call calls[] = {launch("first", 100000, 50003), launch("second", 150000, 1)};
    const char *text = text_of(calls, 2);
    assert_true(line_has(text, "\"first\"", "\"ts\":99.997,\"dur\":50.003"));
    assert_true(line_has(text, "\"second\"", "\"ts\":150.000,\"dur\":0.001"));
    assert_null(strstr(text, "overlapping"));
}

TEST(a_real_overlap_gets_another_lane) {
    struct timeline_call calls[] = {launch("first", 100000, 90000),
                                    launch("second", 150000, 90000)};
    const char *text = text_of(calls, 2);
    assert_true(line_has(text, "\"first\"", "\"ts\":100.000,"));
    assert_non_null(strstr(text, "default stream, overlapping"));
}

TEST(a_region_that_may_cross_others_is_asynchronous) {
    struct timeline_call call = {
        .kind = TIMELINE_LOOSE_REGION, .name = "task", .span = {1000, 2000, false}};
    const char *text = text_of(&call, 1);
    assert_true(line_has(text, "\"ph\":\"b\"", "\"ts\":1.000,\"id\":1"));
    assert_true(line_has(text, "\"ph\":\"e\"", "\"ts\":3.000,\"id\":1"));
    assert_null(strstr(text, "\"ph\":\"X\""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slight_overlap_moves_the_earlier_kernel),
        cmocka_unit_test(a_real_overlap_gets_another_lane),
        cmocka_unit_test(a_region_that_may_cross_others_is_asynchronous)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
