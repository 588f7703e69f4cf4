/* What a row of the profile stands for: a function, a source line, a binary, a thread or a process.
 */
#pragma once

#include "proctop/model/profile.h"
#include "proctop/query/row.h"

/* To the function that was entered, in the order of the rows. */
enum relation {
	RELATION_NONE,
	RELATION_CALLER,
	RELATION_ITSELF,
	RELATION_LINE,
	RELATION_CALLEE,
};

struct profile_entry {
	struct entity entity; /* comes first, for member_profile_entry(); borrows its name */
	uint64_t hash;
	enum grouping grouping;
	/* One of these two; of a binary or a process, any of its own. */
	const struct profile_function *function;
	const struct profile_thread *thread;
	enum relation relation;
	uint64_t samples;
	struct value self;
	struct value total;
	const struct text *hot_place; /* of a Python function's hottest line; or NULL */
};

static inline const struct profile_entry *member_profile_entry(const struct member *member)
{
	return (const struct profile_entry *)(const void *)member->entity;
}
