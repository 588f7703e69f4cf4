/* Sets of small numbers, with no upper bound: `uint8_t set[BITS_SIZE(COUNT)]`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BITS_SIZE(count) (((count) + 7) / 8)

static inline bool bits_has(const uint8_t *set, size_t number)
{
	return set[number / 8] >> number % 8 & 1;
}

static inline void bits_put(uint8_t *set, size_t number, bool is_member)
{
	set[number / 8] &= (uint8_t) ~(1U << number % 8);
	set[number / 8] |= (uint8_t)((unsigned)is_member << number % 8);
}

/* One more than the highest member; 0 for an empty set. */
static inline size_t bits_end(const uint8_t *set, size_t size)
{
	while (size && !set[size - 1])
		size--;
	return size ? size * 8 + 24 - (size_t)__builtin_clz(set[size - 1]) : 0;
}
