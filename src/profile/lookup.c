#include "lookup.h"

#include <stdlib.h>

enum {
	FIRST_CAPACITY = 256
};

/* The key's entry, or the free one that it would take. */
static struct lookup_entry *entry_for(const struct lookup *lookup, struct lookup_key key)
{
	for (size_t i = lookup_hash(key);; i++) {
		struct lookup_entry *entry = &lookup->entries[i & (lookup->capacity - 1)];

		if (!entry->place || lookup_key_equal(entry->key, key))
			return entry;
	}
}

int lookup_find(const struct lookup *lookup, struct lookup_key key)
{
	return lookup->capacity ? (int)entry_for(lookup, key)->place - 1 : LOOKUP_MISSING;
}

static bool grow(struct lookup *lookup)
{
	const size_t capacity = lookup->capacity ? 2 * lookup->capacity : FIRST_CAPACITY;
	const struct lookup grown = { calloc(capacity, sizeof *grown.entries), lookup->count,
				      capacity };

	if (!grown.entries)
		return false;
	for (size_t i = 0; i < lookup->capacity; i++)
		if (lookup->entries[i].place)
			*entry_for(&grown, lookup->entries[i].key) = lookup->entries[i];
	free(lookup->entries);
	*lookup = grown;
	return true;
}

bool lookup_add(struct lookup *lookup, struct lookup_key key, size_t place)
{
	if (4 * lookup->count >= 3 * lookup->capacity && !grow(lookup))
		return false;
	*entry_for(lookup, key) = (struct lookup_entry){ key, (uint32_t)place + 1 };
	lookup->count++;
	return true;
}
