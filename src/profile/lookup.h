/* A hash table from pairs of numbers to places in an array. It only ever grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/span.h"

enum {
	LOOKUP_MISSING = -1
};

struct lookup_key {
	uint64_t first;
	uint64_t second;
};

struct lookup_entry {
	struct lookup_key key;
	uint32_t place; /* plus one; 0 in a free entry */
};

/* All zeros is an empty one; free(entries) releases it. */
struct lookup {
	struct lookup_entry *entries;
	size_t count;
	size_t capacity; /* a power of two */
};

static inline size_t lookup_hash(struct lookup_key key)
{
	return (size_t)hash_mix(hash_mix(0, key.first), key.second);
}

static inline bool lookup_key_equal(struct lookup_key a, struct lookup_key b)
{
	return a.first == b.first && a.second == b.second;
}

/* The place, or LOOKUP_MISSING. */
int lookup_find(const struct lookup *lookup, struct lookup_key key);
/* For a key that is missing. False when memory runs out. */
bool lookup_add(struct lookup *lookup, struct lookup_key key, size_t place);
