/* Which job each process is in, and what the jobs and limited cgroups have and use. */
#pragma once

#include "places.h"
#include "roster.h"

struct step_keeper {
	int64_t session;
	struct watched *watched;
};

struct jobs {
	struct job_book book;
	struct places places;
	struct folders folders;
	struct place *own_place;

	uint64_t counted_in;  /* the last sample whose processes were placed */
	bool has_batch_signs; /* so far in that sample */
	bool is_batch_node;
	bool searches; /* every environment, and not only those of known jobs */
	bool has_unjudged;
	bool judges_all; /* something has changed that may concern any process */
	ARRAY_OF(struct step_keeper) keepers; /* by session, while they are judged */

	struct item_list *job_list;
	struct item_list *cgroup_list;
};

/* jobs.c */
/* The stage of a pass that finds the cgroups of new processes; it goes on after a takeover. */
void jobs_scan(struct collector *collector);
void jobs_dispatch(struct collector *collector);
void jobs_publish(struct collector *collector, struct snapshot *snapshot);
void jobs_free(struct jobs *jobs);
/* NULL unless it has been read. */
struct watched *jobs_live_process(const struct collector *collector, int64_t pid);

/* job_supervisors.c: `step` is where the process would be otherwise, or NULL. */
bool job_is_supervisor(const struct collector *collector, const struct watched *watched,
		       const struct known_step *step);

/* job_verdicts.c: stores the job in the record of each process that is due. */
void jobs_judge(struct collector *collector);

/* job_probes.c: reads slurmstepd's title, or another process's variables and limits. */
void job_probe_start(struct collector *collector, struct watched *watched);

/* job_lists.c */
int job_lists_build(struct collector *collector);
