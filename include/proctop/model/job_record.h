/* What Slurm's controller or database says of a job. No node can see these for itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All zeros is none. A number that Slurm did not give is 0. */
struct job_record {
	bool is_known;
	char state[24];	 /* as Slurm spells it: "RUNNING", "TIMEOUT" */
	char reason[32]; /* the same: "TimeLimit"; it tells the cause while the state is COMPLETING
			  */
	int exit_status;
	int exit_signal;
	int64_t start_wall_ns;
	int64_t end_wall_ns; /* for a job that runs, when it would reach its limit */
	int64_t time_limit_s;
	unsigned nodes;
	unsigned tasks;
	unsigned cpus_per_task;
	uid_t uid;
	char name[128];
};

bool job_record_is(const struct job_record *record, const char *state);
/* Its work is over, though Slurm may still be cleaning up. */
bool job_record_has_ended(const struct job_record *record);
