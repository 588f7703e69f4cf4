/* Lists of numbers as users and the kernel write them: "0,2-5". */
#pragma once

#include <stdbool.h>

#include "proctop/base/dir.h"
#include "proctop/base/span.h"

/*
 * Adds the list's numbers, none above `highest`, and leaves `numbers` in rising order without
 * repeats. Commas or blanks separate them. -EINVAL for an empty or malformed list.
 */
int number_list_parse(struct span list, int highest, int_array *numbers);

bool number_list_has(const int_array *numbers, int number);
