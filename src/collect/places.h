/* The contents of /proc/PID/cgroup, each parsed once for all the processes that share it. */
#pragma once

#include "folders.h"
#include "job_book.h"

struct place {
	uint64_t hash;		 /* of the file */
	struct known_step *step; /* NULL outside jobs */
	bool is_keepers;	 /* the scheduler or the runtime keeps its own process here */
	/* Any of these may be NULL. */
	struct folder *leaves[HIERARCHY_COUNT];
	struct folder *step_folders[HIERARCHY_COUNT];
	struct folder *job_folders[HIERARCHY_COUNT];
	struct text *limited_by;

	int64_t needed_ns;
	unsigned population;
	unsigned population_before;
	bool has_run;
};

struct places {
	ARRAY_OF(struct place *) all;
	void *by_hash;		/* for tsearch() */
	uint64_t limits_serial; /* that `limited_by` answers */
};

/* Finds or adds the place. NULL when memory runs out. */
struct place *places_get(struct collector *collector, struct span cgroup_file);

/* Once each sample's processes have been counted: passes on what has been active. */
void places_conclude(struct collector *collector);
/* Brings every `limited_by` up to date. Returns whether they were due. */
bool places_follow_limits(struct collector *collector);

/* Forgets those that were last needed before then. */
void places_sweep(struct places *places, int64_t before_ns);
void places_free(struct places *places);
