/* Sorting without qsort, which calls malloc. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include <stdbool.h>
#include <stddef.h>

/* Sorts an array of pointers; `before` is given the pointers themselves. */
void sort_pointers(void *array, size_t count, bool (*before)(const void *, const void *));

#endif
