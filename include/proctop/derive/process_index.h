/*
 * A host's processes, each with its former self and a few traits. A process that shares its record
 * with the last snapshot keeps its traits, so neither an update nor a search touches that record.
 */
#pragma once

#include "proctop/derive/interval.h"

/* Smaller processes are too many, and matter too little, to be looked at while idle. */
#define LARGE_RSS (INT64_C(32) << 20)
#define PROCESS_UNSETTLED UINT32_MAX

enum process_trait {
	TRAIT_RUNNING = 1 << 0,
	TRAIT_UNINTERRUPTIBLE = 1 << 1,
	TRAIT_ZOMBIE = 1 << 2,
	TRAIT_LARGE = 1 << 3,
	TRAIT_WAITING = 1 << 4, /* its wait was read, or it is stopped */
	TRAIT_THREADS_READ = 1 << 5,
	TRAIT_MULTITHREADED = 1 << 6,
	TRAIT_IN_JOB = 1 << 7,
	TRAIT_LIMITED = 1 << 8, /* by a cgroup outside jobs */
	TRAIT_RANK = 1 << 9,
	RECORD_TRAIT_COUNT = 10,

	/* Its record is not that of the sample before. */
	TRAIT_CHANGED = 1 << 10,
	/* Its rates or its record may differ from those at the last update. */
	TRAIT_UNSETTLED = 1 << 11,
};

typedef ARRAY_OF(uint16_t) trait_array;

/* All zeros is an empty one. */
struct process_index {
	member_array members; /* in rising order of pid; borrowed */
	int64_t threads;
	size_t counts[RECORD_TRAIT_COUNT];
	uint64_t updates;
	/*
	 * For each process of the last update: its place in `members`, or PROCESS_UNSETTLED. Where
	 * memory ran out this is empty, and all are unsettled.
	 */
	ARRAY_OF(uint32_t) moves;

	struct task_list *records;
	trait_array traits; /* empty where memory ran out */
	trait_array spare;
};

/* For every snapshot; `is_new` is false for an amendment. `room` gets a member for each process. */
void process_index_update(struct process_index *index, const struct interval *interval, bool is_new,
			  struct member *room);
/* Leaves it empty. */
void process_index_free(struct process_index *index);

/* The next member after `last`, which starts as NULL, that has any of the traits; then NULL. */
const struct member *process_index_next(const struct process_index *index,
					const struct member *last, unsigned traits);
unsigned process_index_traits(const struct process_index *index, const struct member *member);
/* Of one of the first RECORD_TRAIT_COUNT traits. */
size_t process_index_count(const struct process_index *index, enum process_trait trait);
