/* The last thing that a program has said, in fixed memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/base/span.h"

/* All zeros is an empty one. */
struct last_line {
	char text[240]; /* raw, and cut where it is long */
	size_t length;
	bool is_ended;
	size_t bytes_read;
};

/* Takes a whole line, without its end. */
void last_line_add_line(struct last_line *line, struct span text);
/* Takes output that is cut anywhere. */
void last_line_add(struct last_line *line, struct span bytes);
