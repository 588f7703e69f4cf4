/* The jobs and steps that have been seen on this node, and what their processes have told. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/procfs/job_rules.h"

struct known_job {
	enum job_kind kind;
	struct text *alias; /* what its cgroup calls it, where that is not the id */
	struct text *id;    /* NULL until that is found out */
	struct text *name;  /* "1_7" for an element of an array; otherwise NULL */
	int64_t needed_ns;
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

struct job_book {
	ARRAY_OF(struct known_job *) jobs;
	ARRAY_OF(struct known_step *) steps;
};

/* Finds or adds the step. NULL when memory runs out. */
struct known_step *job_book_step(struct job_book *book, const struct job_match *match,
				 int64_t now_ns);

/* These return 1 where the job is now called something else, 0, or -ENOMEM. */
int job_book_learn_id(struct known_job *job, const char *id);
int job_book_learn_variables(const struct job_book *book, struct known_step *step,
			     const struct slurm_variables *variables);

/* Whether no further process of the step has anything to add. */
bool known_step_is_told(const struct known_step *step);
struct text *known_job_id(const struct known_job *job);
struct text *known_job_name(const struct known_job *job);
/* Raises the CPUs and the memory limit of a step's item, and of its job's, to what it was told. */
void known_step_tell(const struct known_step *step, struct item *of_step, struct item *of_job);

/* Takes NULL too. */
void known_step_mark(struct known_step *step, int64_t now_ns);
/* Forgets those that were last needed before then. */
void job_book_sweep(struct job_book *book, int64_t before_ns);
void job_book_free(struct job_book *book);
