/* Helpers for plain C arrays, fixed and growing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
/* -1, 0 or 1, as qsort wants, without the overflow of a subtraction. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* A growing array. All zeros is an empty one; free(items) releases it. */
#define ARRAY_OF(type)           \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Both give false when memory runs out, and leave the array as it was. */
#define ARRAY_RESERVE(array, wanted)                                              \
	((wanted) <= (array)->capacity ||                                         \
	 ((array)->items = array_grow((array)->items, &(array)->capacity, wanted, \
				      sizeof(__typeof__(*(array)->items))),       \
	  (wanted) <= (array)->capacity))
#define ARRAY_PUSH(array, item)                      \
	(ARRAY_RESERVE(array, (array)->count + 1) && \
	 ((array)->items[(array)->count++] = (item), true))

#define ARRAY_SORT(array, compare) \
	array_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)
#define ARRAY_FIND(array, key, compare)                                                      \
	array_find(key, (array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), \
		   compare)

#define ARRAY_BISECT(array, key, is_before)                                                    \
	array_bisect(key, (array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), \
		     is_before)

typedef ARRAY_OF(int) int_array;

typedef int compare_fn(const void *left, const void *right);

/* Returns the moved items; on failure the old ones, with *capacity unchanged. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* As qsort, but free of cost and of allocation for what is already in order. */
void array_sort(void *items, size_t count, size_t item_size, compare_fn *compare);

/* As bsearch, but defined for an array that was never allocated. */
void *array_find(const void *key, const void *items, size_t count, size_t item_size,
		 compare_fn *compare);

/* How many items are before the key, where all those come first. */
size_t array_bisect(const void *key, const void *items, size_t count, size_t item_size,
		    bool (*is_before)(const void *item, const void *key));

/* False, with `to` as it was, when memory runs out. */
bool int_array_copy(int_array *to, const int_array *from);
bool int_array_equal(const int_array *a, const int_array *b);

int array_compare_ints(const void *left, const void *right);
int array_compare_doubles(const void *left, const void *right);
