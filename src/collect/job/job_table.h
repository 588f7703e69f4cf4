/* The jobs and steps that have been seen on this node, and what their processes have told. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/procfs/job_rules.h"

struct known_job {
	enum job_kind kind;
	struct text *key;   /* what it was first called: its id or its SLUID */
	struct text *id;    /* NULL until that is found out */
	struct text *sluid; /* may be NULL */
	struct text *name;  /* "1_7" in an array, "42+1" in a heterogeneous job; otherwise NULL */
	bool is_id_sure;    /* an environment may give the id of the heterogeneous job's leader */
	uint64_t leader;    /* 0 unless the job is heterogeneous */
	int64_t needed_ns;

	ARRAY_OF(struct known_step *) steps;
	void *steps_by_name; /* for tsearch() */
};

/* Each job's processes are in steps; where the scheduler has none, in one without a name. */
struct known_step {
	struct known_job *job;
	struct text *name;
	int64_t needed_ns;

	/* For want of a cgroup. */
	bool has_variables;
	struct slurm_variables variables;
	uint64_t resident_limit; /* 0 for none */
	int_array cpus;		 /* on which its processes may run */
};

struct job_table {
	ARRAY_OF(struct known_job *) jobs;
	/* For tsearch(). */
	void *jobs_by_key;
	void *array_elements; /* by name */
};

/* Finds or adds the step. NULL when memory runs out. */
struct known_step *job_table_step(struct job_table *table, const struct job_match *match,
				  int64_t now_ns);

/* These return 1 where the job is now called something else, 0, or -ENOMEM. */
int job_table_learn_sure_id(struct known_job *job, const char *id);
int job_table_learn_variables(struct job_table *table, struct known_step *step,
			      const struct slurm_variables *variables);

/* Whether no further process of the step has anything to add. */
bool known_step_is_told(const struct known_step *step);
bool known_step_is_extern(const struct known_step *step);
struct text *known_job_id(const struct known_job *job);
struct text *known_job_name(const struct known_job *job);
/* Raises the CPUs and the memory limit of a step's entity, and of its job's, to what it was told.
 */
void known_step_tell(const struct known_step *step, struct entity *of_step, struct entity *of_job);

/* Takes NULL too. */
void known_step_mark(struct known_step *step, int64_t now_ns);
/* Forgets those that were last needed before then. */
void job_table_sweep(struct job_table *table, int64_t before_ns);
void job_table_free(struct job_table *table);
