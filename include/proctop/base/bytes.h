/* Takes numbers from bytes at any alignment. An overrun sticks, so that a parser checks once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "proctop/base/span.h"

struct bytes {
	struct span rest;
	bool overran;
};

/* Empty after an overrun. */
static inline struct span bytes_take(struct bytes *bytes, uint64_t length)
{
	if (length > bytes->rest.length) {
		bytes->overran = true;
		bytes->rest.length = 0;
		return bytes->rest;
	}

	const struct span taken = { bytes->rest.at, (size_t)length };
	bytes->rest.at += length;
	bytes->rest.length -= (size_t)length;
	return taken;
}

static inline struct span bytes_take_array(struct bytes *bytes, uint64_t count, size_t item_size)
{
	return bytes_take(bytes, count > bytes->rest.length ? UINT64_MAX : count * item_size);
}

/* Leaves `out` alone on an overrun. */
static inline void bytes_copy(struct bytes *bytes, void *out, size_t size)
{
	const struct span taken = bytes_take(bytes, size);

	if (taken.length == size)
		memcpy(out, taken.at, size);
}

static inline uint64_t bytes_u64(struct bytes *bytes)
{
	uint64_t number = 0;

	bytes_copy(bytes, &number, sizeof number);
	return number;
}

static inline uint32_t bytes_u32(struct bytes *bytes)
{
	uint32_t number = 0;

	bytes_copy(bytes, &number, sizeof number);
	return number;
}

/* A string in a field of that length: up to its NUL, if it has one. */
static inline struct span bytes_string(struct bytes *bytes, uint64_t length)
{
	struct span field = bytes_take(bytes, length);

	return span_cut(&field, '\0');
}
