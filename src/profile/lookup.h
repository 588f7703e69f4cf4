/* A hash table from pairs of numbers to places in an array. It only ever grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
	uint64_t hash = key.first * UINT64_C(0x9e3779b97f4a7c15) + key.second;

	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return (size_t)(hash ^ hash >> 32);
}

static inline bool lookup_key_equal(struct lookup_key a, struct lookup_key b)
{
	return a.first == b.first && a.second == b.second;
}

/* The place, or LOOKUP_MISSING. */
int lookup_find(const struct lookup *lookup, struct lookup_key key);
/* For a key that is missing. False when memory runs out. */
bool lookup_add(struct lookup *lookup, struct lookup_key key, size_t place);
