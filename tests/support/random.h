/* Random numbers for property tests. The caller's seed makes a failure repeat. */
#pragma once

#include <stdint.h>

/* Knuth's MMIX generator; its low bits are poor, so they are folded with the high ones. */
static inline uint64_t random_next(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return *seed ^ *seed >> 32;
}

static inline unsigned random_below(uint64_t *seed, unsigned limit)
{
	return (unsigned)(random_next(seed) % limit);
}
