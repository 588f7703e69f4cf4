#include "proctop/base/number_list.h"

#include <errno.h>

static void sort_unique(int_array *numbers)
{
	size_t kept = 0;

	ARRAY_SORT(numbers, array_compare_ints);
	for (size_t i = 0; i < numbers->count; i++)
		if (!kept || numbers->items[kept - 1] != numbers->items[i])
			numbers->items[kept++] = numbers->items[i];
	numbers->count = kept;
}

static int add_range(struct span range, int highest, int_array *numbers)
{
	uint64_t first;
	uint64_t last;

	if (!span_to_range(range, &first, &last) || last > (uint64_t)highest)
		return -EINVAL;
	for (uint64_t number = first; number <= last; number++)
		if (!ARRAY_PUSH(numbers, (int)number))
			return -ENOMEM;
	if (last > first) /* overlapping ranges must not pile up */
		sort_unique(numbers);
	return 0;
}

int number_list_parse(struct span list, int highest, int_array *numbers)
{
	int result = -EINVAL;

	while (list.length) {
		struct span part = span_cut(&list, ',');

		for (struct span word = span_word(&part); word.length; word = span_word(&part)) {
			result = add_range(word, highest, numbers);
			if (result < 0)
				return result;
		}
	}
	sort_unique(numbers);
	return result;
}

bool number_list_has(const int_array *numbers, int number)
{
	return ARRAY_FIND(numbers, &number, array_compare_ints) != NULL;
}
