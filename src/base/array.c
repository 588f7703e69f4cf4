#include "proctop/base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	const size_t roomy = MAX(wanted, *capacity + *capacity / 2 + 4);

	if (roomy > SIZE_MAX / item_size)
		return items;
	void *moved = realloc(items, roomy * item_size);
	if (!moved)
		return items;
	*capacity = roomy;
	return moved;
}

void array_sort(void *items, size_t count, size_t item_size, compare_fn *compare)
{
	const char *bytes = items;

	for (size_t i = 1; i < count; i++) {
		if (compare(bytes + (i - 1) * item_size, bytes + i * item_size) > 0) {
			qsort(items, count, item_size, compare);
			return;
		}
	}
}

void *array_find(const void *key, const void *items, size_t count, size_t item_size,
		 compare_fn *compare)
{
	return count ? bsearch(key, items, count, item_size, compare) : NULL;
}

size_t array_bisect(const void *key, const void *items, size_t count, size_t item_size,
		    bool (*is_before)(const void *item, const void *key))
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (is_before((const char *)items + middle * item_size, key))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool int_array_copy(int_array *to, const int_array *from)
{
	if (!ARRAY_RESERVE(to, from->count))
		return false;
	for (to->count = 0; to->count < from->count; to->count++)
		to->items[to->count] = from->items[to->count];
	return true;
}

bool int_array_equal(const int_array *a, const int_array *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->items, b->items, a->count * sizeof(int)) == 0);
}

int array_compare_ints(const void *left, const void *right)
{
	return COMPARE(*(const int *)left, *(const int *)right);
}

int array_compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}
