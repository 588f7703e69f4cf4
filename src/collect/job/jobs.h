/* Which job each process is in, and what the jobs and limited cgroups have and use. */
#pragma once

#include "cgroup_sets.h"

/* What is remembered about the job of one process. */
struct job_membership {
	struct cgroup_set *cgroup_set; /* NULL where its cgroups are not known */
	/* For slurmstepd, the step that it keeps; for others, the one from which they descend. */
	struct known_step *inherited;
	struct known_step *declared; /* in its environment */
	struct known_step *step;     /* what it has been assigned to */
	int64_t cgroups_read_ns;
	uint32_t name_hash;  /* when its cgroups were last read */
	uint32_t paths_hash; /* of those cgroups */
	bool has_cgroup_set;
	bool is_overhead; /* by its name or cgroup, slurmstepd, conmon or our own: part of no job */
	bool is_supervisor; /* likewise, by where it stands in the job */
	bool is_stepd;	    /* slurmstepd */
	bool is_daemon;	    /* shows that this is a batch node */
	bool has_read_env;
	bool found_nothing; /* in its environment, as happens in mid-exec */
	bool is_assigned;
};

struct stepd_session {
	int64_t session;
	struct proc_entry *proc;
};

struct jobs {
	struct provider_context context;
	const struct host_reader *host;
	struct job_table table;
	struct cgroup_sets cgroup_sets;
	struct cgroups cgroups;
	struct cgroup_set *own_set;

	uint64_t counted_in;  /* the last sample whose processes were counted into their cgroups */
	bool has_batch_signs; /* so far in that sample */
	bool is_batch_node;
	bool searches; /* every environment, and not only those of known jobs */
	bool has_unassigned;
	bool assigns_all; /* something has changed that may concern any process */
	ARRAY_OF(struct stepd_session) stepds; /* by session, while jobs are being assigned */

	struct entity_list *job_list;
	struct entity_list *cgroup_list;
};

static inline struct job_membership *membership_of(const struct jobs *jobs, struct proc_entry *proc)
{
	return context_process_state(&jobs->context, proc);
}

static inline struct jobs *jobs_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct jobs, context);
}

/* jobs.c: NULL unless the process has been read. */
struct proc_entry *jobs_live_process(const struct jobs *jobs, int64_t pid);

/* job_supervisors.c: `step` is where the process would be otherwise, or NULL. */
bool job_is_supervisor(const struct jobs *jobs, struct proc_entry *proc,
		       const struct known_step *step);

/* job_assign.c: stores the job in the record of each process that is due. */
void jobs_assign(struct jobs *jobs);

/* slurm_env.c: reads slurmstepd's title, or another process's variables and limits. */
void slurm_env_read(struct jobs *jobs, struct proc_entry *proc);

/* job_lists.c */
int job_lists_build(struct jobs *jobs);
