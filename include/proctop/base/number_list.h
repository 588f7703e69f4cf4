/* Lists of numbers as users and the kernel write them: "0,2-5". */
#pragma once

#include <stdbool.h>

#include "proctop/base/array.h"
#include "proctop/base/span.h"

enum {
	/* In a list of CPUs: twice what any kernel can be built for. */
	HIGHEST_CPU = 16383
};

/*
 * Adds the list's numbers, none above `highest`, and leaves `numbers` in rising order without
 * repeats. Commas or blanks separate them. -EINVAL for an empty or malformed list.
 */
int number_list_parse(struct span list, int highest, int_array *numbers);

bool number_list_has(const int_array *numbers, int number);
