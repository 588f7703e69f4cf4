/* Jobs and containers: which one a process is in, and what each was given and has used. */
#pragma once

#include <stdbool.h>

#include "proctop/model/snapshot.h"

/* FIELD_JOB_KIND, and the number of a job's entity. Recordings hold these: add only at the end. */
enum job_kind {
	JOB_NONE,  /* also a scheduler's own processes, such as slurmstepd */
	JOB_STRAY, /* a user's process outside every job, on a batch node */
	JOB_SLURM,
	JOB_PBS,
	JOB_TORQUE,
	JOB_LSF,
	JOB_HTCONDOR,
	JOB_GRIDENGINE,
	JOB_FLUX,
	JOB_KUBERNETES,
	JOB_DOCKER,
	JOB_PODMAN,
	JOB_KIND_COUNT,
};

/* "" for JOB_NONE. */
const char *job_kind_name(enum job_kind kind);
/* Whether a batch scheduler grants it, so that what it leaves unused is lost to others. */
bool job_kind_is_batch(enum job_kind kind);
/* JOB_NONE also while that is not known. */
enum job_kind task_job_kind(const struct task *process);

enum {
	SLUID_SIZE = 15
};

/* Writes a SLUID, Slurm's "s5K1KKYAYG5D00", as Slurm spells it. False for any other text. */
bool sluid_parse(struct span text, char out[SLUID_SIZE]);

/* Whether the cgroup is one of those in a TEXT_LIMITED_BY. */
bool limited_by_lists(const char *paths, const char *path);

/* Whether it is a batch node, or has had a job in the last moments. Takes NULL too. */
bool snapshot_has_jobs(const struct snapshot *snapshot);

/* These give NULL where there is none, or it has not been read. */

const struct entity *snapshot_job(const struct snapshot *snapshot, const struct task *process);
const struct entity *snapshot_step(const struct snapshot *snapshot, const struct task *process);
/* The limits under which proctop itself runs. */
const struct entity *snapshot_container(const struct snapshot *snapshot);
/* The next limited cgroup that holds the process, from the inside out. *cursor starts at 0. */
const struct entity *snapshot_next_limit(const struct snapshot *snapshot,
					 const struct task *process, size_t *cursor);

/* LIST_JOBS and LIST_CGROUPS are in this order: by kind, number and name. */
int entity_compare(const void *left, const void *right);
/* For those two lists; takes NULL too. */
const struct entity *entity_list_search(const struct entity_list *list, enum entity_kind kind,
					int number, struct span name);
