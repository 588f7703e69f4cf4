#include "proctop/model/memory_limit.h"

struct value entity_memory_used(const struct entity *entity)
{
	const uint64_t charged = entity->fields[ALLOC_MEM_CHARGED];

	if (!entity_has(entity, ALLOC_MEM_CHARGED) || !entity_has(entity, ALLOC_MEM_CACHE))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)(charged - MIN(entity->fields[ALLOC_MEM_CACHE], charged)));
}

static bool binds_before(struct memory_limit a, struct memory_limit b)
{
	return a.bytes > 0 && (b.bytes <= 0 || a.bytes - a.used.number < b.bytes - b.used.number);
}

static struct memory_limit limit_of(const struct entity *entity, enum alloc_field field)
{
	struct memory_limit limit = { field, 0, entity_memory_used(entity) };

	if (entity_has(entity, field))
		limit.bytes = (double)entity->fields[field];
	if (field == ALLOC_MEMSW_LIMIT && entity_has(entity, ALLOC_MEM_SWAP))
		limit.used =
			value_plus(limit.used, value_of((double)entity->fields[ALLOC_MEM_SWAP]));
	return limit;
}

struct memory_limit entity_memory_limit(const struct entity *entity)
{
	struct memory_limit best = limit_of(entity, ALLOC_MEM_LIMIT);

	for (enum alloc_field field = ALLOC_MEM_HIGH; field <= ALLOC_MEMSW_LIMIT; field++)
		if (binds_before(limit_of(entity, field), best))
			best = limit_of(entity, field);
	return best;
}

bool entity_memory_binds_before(const struct entity *entity, const struct entity *other)
{
	return binds_before(entity_memory_limit(entity),
			    other ? entity_memory_limit(other)
				  : (struct memory_limit){ .bytes = 0 });
}
