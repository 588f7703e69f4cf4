/* Recognises jobs and containers by their cgroup, slurmstepd's title, or Slurm's variables. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"
#include "proctop/model/job.h"

enum {
	JOB_NAME_SIZE = 128
};

struct job_match {
	enum job_kind kind; /* JOB_NONE where no rule applies */
	int rank;	    /* of two matches, the higher says more */
	bool is_alias;	    /* `job` stands for an id that the path does not hold */
	bool is_supervisor; /* the folder is that of the scheduler's or the runtime's own process */
	bool is_claimed;    /* by an environment, and not by the scheduler itself */
	char job[JOB_NAME_SIZE];
	char step[JOB_NAME_SIZE]; /* may be empty */
	/* How much of the path names the job's folder, and the step's. */
	size_t job_length;
	size_t step_length;
};

struct job_match job_match_cgroup(struct span path);
/* "slurmstepd: [42.batch]" */
struct job_match job_match_title(struct span title);

enum slurm_variable {
	SLURM_JOB_ID,
	SLURM_STEP_ID,
	SLURM_ARRAY_JOB_ID,
	SLURM_ARRAY_TASK_ID,
	SLURM_HET_SIZE,
	SLURM_GPUS_ON_NODE,	 /* of the step */
	SLURM_CPUS_ON_NODE,	 /* of the step; those that follow are of the job */
	SLURM_JOB_CPUS_PER_NODE, /* only where every node has as many */
	SLURM_MEM_PER_NODE,	 /* MiB */
	SLURM_MEM_PER_CPU,
	SLURM_VARIABLE_COUNT,
};

/*
 * All that is ever taken from an environment: numbers, and -1 for what is absent. In a
 * heterogeneous job they are those of the task's component; where that cannot be told, the id is
 * the leader's.
 */
struct slurm_variables {
	int64_t of[SLURM_VARIABLE_COUNT];
	int64_t leader;
	int component;
	char sluid[SLUID_SIZE]; /* may be empty */
};

/* `job` is the id where that is known from elsewhere, as it tells the component; otherwise -1. */
struct slurm_variables slurm_variables_parse(struct span environment, int64_t job);
struct job_match job_match_variables(const struct slurm_variables *variables);
