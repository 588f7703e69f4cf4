/* Which of the memory limits of a job, a step or a cgroup binds, and how much counts against it. */
#pragma once

#include <stdbool.h>

#include "proctop/model/entity.h"

struct memory_limit {
	enum alloc_field field; /* ALLOC_MEM_LIMIT, ALLOC_MEM_HIGH or ALLOC_MEMSW_LIMIT */
	double bytes;		/* 0 where there is none */
	/* What the kernel cannot reclaim; with swap for ALLOC_MEMSW_LIMIT. */
	struct value used;
};

/* The charge less the cache. Unknown without either, as the cache can be nearly all of it. */
struct value entity_memory_used(const struct entity *entity);
/* The one with the least room left. */
struct memory_limit entity_memory_limit(const struct entity *entity);
/* Whether `entity` has a limit, with less room than that of `other`, which may be NULL. */
bool entity_memory_binds_before(const struct entity *entity, const struct entity *other);
