#include "proctop/model/memory_limit.h"

struct value item_memory_used(const struct item *item)
{
	const uint64_t charged = item->fields[ALLOC_MEM_CHARGED];

	if (!item_has(item, ALLOC_MEM_CHARGED) || !item_has(item, ALLOC_MEM_CACHE))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)(charged - MIN(item->fields[ALLOC_MEM_CACHE], charged)));
}

static bool binds_before(struct memory_limit a, struct memory_limit b)
{
	return a.bytes > 0 && (b.bytes <= 0 || a.bytes - a.used.number < b.bytes - b.used.number);
}

static struct memory_limit limit_of(const struct item *item, enum alloc_field field)
{
	struct memory_limit limit = { field, 0, item_memory_used(item) };

	if (item_has(item, field))
		limit.bytes = (double)item->fields[field];
	if (field == ALLOC_MEMSW_LIMIT && item_has(item, ALLOC_MEM_SWAP))
		limit.used = value_plus(limit.used, value_of((double)item->fields[ALLOC_MEM_SWAP]));
	return limit;
}

struct memory_limit item_memory_limit(const struct item *item)
{
	struct memory_limit best = limit_of(item, ALLOC_MEM_LIMIT);

	for (enum alloc_field field = ALLOC_MEM_HIGH; field <= ALLOC_MEMSW_LIMIT; field++)
		if (binds_before(limit_of(item, field), best))
			best = limit_of(item, field);
	return best;
}

bool item_memory_binds_before(const struct item *item, const struct item *other)
{
	return binds_before(item_memory_limit(item),
			    other ? item_memory_limit(other) : (struct memory_limit){ .bytes = 0 });
}
