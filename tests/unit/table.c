#include "base/table.h"
#include "unit.h"

#include <pthread.h>

#define RACERS 4
#define RACED_KEYS 2000

struct row {
    struct key key;
    counter hits;
};

static struct key named(const char *text) {
    return (struct key){.text = text, .length = (uint32_t)strlen(text)};
}

static struct key numbered(uintptr_t number) {
    return (struct key){.first = (const void *)number};
}

TEST(every_part_of_a_key_counts) {
    static struct table table = TABLE_OF(struct row, 8, MIB);
    const struct key keys[] = {{0},        {.first = &table},  {.second = &table},
                               named("a"), named("eight + a"), named("eight + b")};
    for (uint32_t i = 0; i < LENGTH(keys); i++) {
        assert_null(table_find(&table, keys[i]));
        struct row *row = table_add(&table, keys[i]);
        assert_int_equal(row->key.id, i);
        assert_int_equal(row->hits, 0);
    }
    for (uint32_t i = 0; i < LENGTH(keys); i++) {
        assert_ptr_equal(table_find(&table, keys[i]), table_at(&table, i));
    }
}

TEST(the_text_is_copied_and_terminated) {
    static struct table table = TABLE_OF(struct row, 8, MIB);
    char text[] = "forward pass";
    struct row *row = table_add(&table, (struct key){.text = text, .length = 7});
    text[0] = '?';
    assert_string_equal(row->key.text, "forward");
    assert_ptr_equal(table_find(&table, named("forward")), row);
}

TEST(a_full_table_refuses_more_and_keeps_what_it_has) {
    static struct table table = TABLE_OF(struct row, 64, MIB);
    for (uintptr_t i = 0; i < 200; i++) {
        assert_int_equal(table_find_or_add(&table, numbered(i)) != NULL, i < 64);
    }
    for (uintptr_t i = 0; i < 200; i++) {
        assert_int_equal(table_find(&table, numbered(i)) != NULL, i < 64);
    }
    table_release(&table);
    assert_null(table_find(&table, numbered(1)));
    assert_int_equal(((struct row *)table_add(&table, numbered(100)))->key.id, 0);
}

TEST(a_spent_quota_refuses_more) {
    static struct table table = TABLE_OF(struct row, 1024, (MIB / 8));
    static char text[1000];
    uintptr_t added = 0;
    while (table_add(&table, (struct key){(const void *)added, NULL, text, sizeof text, 0})) {
        added++;
    }
    assert_in_range(added, 100, (MIB / 8) / sizeof text);
}

static void *hit_every_key(void *table) {
    for (uintptr_t i = 0; i < RACED_KEYS; i++) {
        counter_add(&((struct row *)table_find_or_add(table, numbered(i)))->hits, 1);
    }
    return NULL;
}

TEST(racing_threads_share_one_entry_for_each_key) {
    static struct table table = TABLE_OF(struct row, 8192, MIB);
    pthread_t threads[RACERS];
    for (int i = 0; i < RACERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, hit_every_key, &table), 0);
    }
    for (int i = 0; i < RACERS; i++) {
        pthread_join(threads[i], NULL);
    }
    uint32_t listed = 0;
    for (uint32_t id = 0; id < table.ids_used; id++) {
        const struct row *row = table_at(&table, id);
        assert_true(!row || row->hits == RACERS);
        listed += row != NULL;
    }
    assert_int_equal(listed, RACED_KEYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_of_a_key_counts),
        cmocka_unit_test(the_text_is_copied_and_terminated),
        cmocka_unit_test(a_full_table_refuses_more_and_keeps_what_it_has),
        cmocka_unit_test(a_spent_quota_refuses_more),
        cmocka_unit_test(racing_threads_share_one_entry_for_each_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
