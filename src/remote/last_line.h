/* The last thing that a program has said, in fixed memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty one. */
struct last_line {
	char text[240]; /* raw, and cut where it is long */
	size_t length;
	bool is_ended;
	size_t bytes_read;
};

/* Reads what is there. False once the descriptor is at its end. */
bool last_line_read(struct last_line *line, int fd);
