#include "base/settings.h"
#include "base/clock.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct settings *with(const char *name, const char *value) {
    static struct settings parsed;
    static char variable[2 * PATH_MAX];
    snprintf(variable, sizeof variable, "GPUTIME_%s=%s", name, value);
    settings_read(&parsed, (char *[]){"PATH=/bin", "GPUTIMER=1", variable, NULL});
    return &parsed;
}

static const struct settings *accepted(const char *name, const char *value) {
    const struct settings *parsed = with(name, value);
    assert_string_equal(parsed->complaints, "");
    return parsed;
}

/* In one line that names the variable. */
static const struct settings *refused(const char *name, const char *value) {
    const struct settings *parsed = with(name, value);
    assert_non_null(strstr(parsed->complaints, name));
    assert_string_equal(strchr(parsed->complaints, '\n'), "\n");
    return parsed;
}

TEST(the_defaults_are_those_of_the_manual) {
    const struct settings *parsed = accepted("DIR", "");
    assert_true(parsed->enable && parsed->borrow);
    assert_int_equal(parsed->summary.place, SUMMARY_STDERR);
    assert_string_equal(parsed->dir, "");
    assert_int_equal(parsed->interval_ns, 10 * SECOND_NS);
    assert_int_equal(parsed->unit, UNIT_AUTO);
    assert_int_equal(parsed->top, 0);
    assert_int_equal(parsed->backend, BACKEND_EVENTS);
    assert_int_equal(parsed->clock, CLOCK_CHOICE_AUTO);
    assert_int_equal(parsed->budget_ppm, 5000);
    assert_int_equal(parsed->warmup + parsed->hang_ns + parsed->trace, 0);
}

TEST(a_switch_is_read_as_people_type_it) {
    const char *const off[] = {"0", "OFF", "False", "no", " n\t", "disabled\r\n", "'0'", "\"off\""};
    const char *const on[] = {"1", "On", "TRUE", "yes\r", "", "  ", "''"};
    for (size_t i = 0; i < sizeof off / sizeof *off; i++) {
        assert_false(accepted("ENABLE", off[i])->enable);
    }
    for (size_t i = 0; i < sizeof on / sizeof *on; i++) {
        assert_true(accepted("ENABLE", on[i])->enable);
    }
    assert_true(refused("ENABLE", "of")->enable);
    assert_true(refused("ENABLE", "0, off")->enable);
}

TEST(a_choice_is_a_whole_word) {
    assert_int_equal(accepted("UNIT", "S")->unit, UNIT_S);
    assert_int_equal(accepted("UNIT", "ms")->unit, UNIT_MS);
    assert_int_equal(accepted("UNIT", "us ")->unit, UNIT_US);
    assert_int_equal(accepted("BACKEND", "cpu")->backend, BACKEND_CPU);
    assert_int_equal(refused("UNIT", "m")->unit, UNIT_AUTO);
    assert_int_equal(refused("BACKEND", "cpus")->backend, BACKEND_EVENTS);
}

TEST(a_number_is_whole_and_in_range) {
    const char *const bad[] = {"0", "-3", "2.5", "5x", "1e3", "+", "1000001", "4294967297"};
    assert_int_equal(accepted("TOP", "+25")->top, 25);
    assert_int_equal(accepted("TOP", "010")->top, 10);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_int_equal(refused("TOP", bad[i])->top, 0);
    }
}

TEST(a_time_has_a_unit_or_is_in_seconds) {
    const char *const bad[] = {"0", "9ms", "25h", "s", "-1s", "1,500s", "5 parsecs", "1m30s"};
    assert_int_equal(accepted("INTERVAL", "3")->interval_ns, 3 * SECOND_NS);
    assert_int_equal(accepted("INTERVAL", "500MS")->interval_ns, 500 * MS_NS);
    assert_int_equal(accepted("INTERVAL", "1.5 min")->interval_ns, 90 * SECOND_NS);
    assert_int_equal(accepted("INTERVAL", "0,25s")->interval_ns, 250 * MS_NS);
    assert_int_equal(accepted("HANG", "24h")->hang_ns, 86400 * SECOND_NS);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_int_equal(refused("INTERVAL", bad[i])->interval_ns, 10 * SECOND_NS);
    }
}

TEST(a_share_is_in_percent) {
    assert_int_equal(accepted("BUDGET", "1%")->budget_ppm, 10000);
    assert_int_equal(accepted("BUDGET", "0.5 %")->budget_ppm, 5000);
    assert_int_equal(refused("BUDGET", "101%")->budget_ppm, 5000);
    assert_int_equal(refused("BUDGET", "%")->budget_ppm, 5000);
    assert_int_equal(accepted("BUDGET", " Off")->budget_ppm, 0);
}

TEST(the_summary_goes_to_a_stream_nowhere_or_a_file) {
    assert_int_equal(accepted("SUMMARY", "Stdout")->summary.place, SUMMARY_STDOUT);
    assert_int_equal(accepted("SUMMARY", "off")->summary.place, SUMMARY_NONE);
    assert_int_equal(accepted("SUMMARY", "yes")->summary.place, SUMMARY_STDERR);
    assert_int_equal(accepted("SUMMARY", "./none")->summary.place, SUMMARY_FILE);
    assert_string_equal(accepted("SUMMARY", " /A b=c\r")->summary.path, "/A b=c");
}

TEST(a_path_is_made_absolute_and_never_cut) {
    static char long_path[PATH_MAX + 1];
    assert_int_equal(chdir("/usr"), 0);
    assert_string_equal(accepted("DIR", "out")->dir, "/usr/out");
    memset(long_path, '/', PATH_MAX);
    assert_string_equal(refused("DIR", long_path)->dir, "");
}

TEST(an_unknown_name_is_answered_with_the_known_ones) {
    assert_non_null(strstr(refused("SUMARY", "none")->complaints, "ENABLE, SUMMARY, DIR"));
    assert_true(refused("enable", "0")->enable);
    assert_true(refused("ENABLED", "0")->enable);
}

TEST(any_number_of_mistakes_leaves_the_good_values) {
    static struct settings parsed;
    char *environment[202] = {[200] = "GPUTIME_TOP=3"};
    for (size_t i = 0; i < 200; i++) {
        environment[i] = "GPUTIME_WRONG=1";
    }
    settings_read(&parsed, environment);
    assert_int_equal(parsed.top, 3);
    assert_non_null(memchr(parsed.complaints, '\0', sizeof parsed.complaints));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_those_of_the_manual),
        cmocka_unit_test(a_switch_is_read_as_people_type_it),
        cmocka_unit_test(a_choice_is_a_whole_word),
        cmocka_unit_test(a_number_is_whole_and_in_range),
        cmocka_unit_test(a_time_has_a_unit_or_is_in_seconds),
        cmocka_unit_test(a_share_is_in_percent),
        cmocka_unit_test(the_summary_goes_to_a_stream_nowhere_or_a_file),
        cmocka_unit_test(a_path_is_made_absolute_and_never_cut),
        cmocka_unit_test(an_unknown_name_is_answered_with_the_known_ones),
        cmocka_unit_test(any_number_of_mistakes_leaves_the_good_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
