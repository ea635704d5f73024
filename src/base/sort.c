#include "base/sort.h"

typedef void *__attribute__((may_alias)) any_pointer;

/* Shell sort, with gaps that shrink by about 2.2. */
void sort_pointers(void *array, size_t count, bool (*before)(const void *, const void *)) {
    any_pointer *items = array;
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            void *item = items[i];
            size_t at = i;
            for (; at >= gap && before(item, items[at - gap]); at -= gap) {
                items[at] = items[at - gap];
            }
            items[at] = item;
        }
    }
}
