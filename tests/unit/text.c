#include "base/text.h"
#include "base/counter.h"
#include "unit.h"

#include <string.h>

static const char *shown(const char *text, size_t columns) {
    static char out[TEXT_BYTES(100)];
    return text_display(out, text, columns);
}

TEST(utf8_of_each_length_is_read) {
    const char *text = "aé漢😀";
    const uint32_t codes[] = {0x61, 0xe9, 0x6f22, 0x1f600};
    for (size_t i = 0; i < LENGTH(codes); i++) {
        assert_int_equal(text_next(&text), codes[i]);
    }
    assert_string_equal(text, "");
}

TEST(a_bad_sequence_costs_one_byte) {
    const char *const bad[] = {"\x80",     "\xc0\xaf",         "\xe0\x80\xaf", "\xed\xa0\x80",
                               "\xe6\xbc", "\xf4\x90\x80\x80", "\xff"};
    for (size_t i = 0; i < LENGTH(bad); i++) {
        const char *text = bad[i];
        assert_int_equal(text_next(&text), TEXT_INVALID);
        assert_ptr_equal(text, bad[i] + 1);
    }
}

TEST(a_clip_keeps_whole_characters) {
    const size_t lengths[] = {0, 1, 1, 1, 1, 5, 6, 6};
    for (size_t limit = 0; limit < LENGTH(lengths); limit++) {
        assert_int_equal(text_clip("a😀b", limit), lengths[limit]);
    }
}

TEST(columns_are_those_of_a_terminal) {
    assert_int_equal(text_columns("naïve"), 5);
    assert_int_equal(text_columns("e\xcc\x81"), 1);
    assert_int_equal(text_columns("漢字😀"), 6);
    assert_int_equal(text_columns("\n"), 4);
}

TEST(what_would_move_the_cursor_is_escaped) {
    assert_string_equal(shown("a\nb\x1b[2J\x7f\xff", 100), "a\\x0ab\\x1b[2J\\x7f\\xff");
    assert_string_equal(shown("\xc2\x9b\xe2\x80\xae", 100), "\\u009b\\u202e");
    assert_string_equal(shown("漢字 %s \\", 100), "漢字 %s \\");
}

TEST(a_long_text_loses_its_middle) {
    assert_string_equal(shown("abcdefghijkl", 12), "abcdefghijkl");
    assert_string_equal(shown("abcdefghijklm", 12), "abcdef...klm");
    assert_string_equal(shown("一二三四五六七", 12), "一二三...七");
    assert_string_equal(shown("abcde", 4), "a...");
}

TEST(any_bytes_fit_their_columns_and_their_buffer) {
    const char *const pieces[] = {"a", "漢", "😀", "\xcc\x81", "\n", "\xe6", "\xf3\xa0\x80\x81"};
    for (int round = 0; round < 3000; round++) {
        char text[1024] = "";
        char *end = text;
        uint64_t favourite = draw(LENGTH(pieces));
        for (uint64_t count = draw(200); count > 0; count--) {
            end = stpcpy(end, pieces[draw(4) ? favourite : draw(LENGTH(pieces))]);
        }
        size_t columns = 4 + draw(60);
        const char *out = shown(text, columns);
        assert_in_range(strlen(out), 0, TEXT_BYTES(columns) - 1);
        assert_in_range(text_columns(out), 0, columns);
        while (*out) {
            uint32_t code = text_next(&out);
            assert_false(code == TEXT_INVALID || text_is_control(code));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_of_each_length_is_read),
        cmocka_unit_test(a_bad_sequence_costs_one_byte),
        cmocka_unit_test(a_clip_keeps_whole_characters),
        cmocka_unit_test(columns_are_those_of_a_terminal),
        cmocka_unit_test(what_would_move_the_cursor_is_escaped),
        cmocka_unit_test(a_long_text_loses_its_middle),
        cmocka_unit_test(any_bytes_fit_their_columns_and_their_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
