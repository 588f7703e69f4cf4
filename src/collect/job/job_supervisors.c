/* Tells the processes that a scheduler or a container runtime puts in a job from the user's own. */
#include <string.h>

#include "jobs.h"

#define KIND(kind) (1U << (kind))
#define PBS (KIND(JOB_PBS) | KIND(JOB_TORQUE))
#define BATCH (KIND(JOB_FLUX + 1) - KIND(JOB_SLURM))
#define PODS (KIND(JOB_KUBERNETES) | KIND(JOB_PODMAN))
#define CONTAINERS (PODS | KIND(JOB_DOCKER))

enum {
	MOST_GENERATIONS = 16
};

/* For a name that a user's own program may have too. */
enum condition {
	AT_TOP = 1, /* no work of the job is above it */
	AS_ROOT = 2,
	IN_EXTERN = 4,
};

struct supervisor {
	const char *name; /* as the kernel cuts it, to 15 bytes */
	unsigned kinds;
	unsigned conditions;
};

static const struct supervisor supervisors[] = {
	{ "sleep", KIND(JOB_SLURM), AT_TOP | AS_ROOT | IN_EXTERN },
	/* The privileged half of a login that PAM has adopted into the job. */
	{ "sshd", BATCH, AT_TOP | AS_ROOT },
	{ "sshd-session", BATCH, AT_TOP | AS_ROOT },
	{ "pbs_mom", PBS, 0 },
	{ "pbs_demux", PBS, 0 },
	{ "sbatchd", KIND(JOB_LSF), 0 },
	{ "res", KIND(JOB_LSF), AT_TOP },
	{ "condor_starter", KIND(JOB_HTCONDOR), 0 },
	{ "condor_procd", KIND(JOB_HTCONDOR), 0 },
	{ "condor_pid_ns_i", KIND(JOB_HTCONDOR), 0 },
	{ "sge_shepherd", KIND(JOB_GRIDENGINE), 0 },
	{ "sge_coshepherd", KIND(JOB_GRIDENGINE), 0 },
	{ "qrsh_starter", KIND(JOB_GRIDENGINE), 0 },
	{ "flux-imp", KIND(JOB_FLUX), 0 },
	{ "flux-shell", KIND(JOB_FLUX), 0 },
	{ "pause", PODS, AT_TOP },
	{ "pod", KIND(JOB_KUBERNETES), AT_TOP }, /* OpenShift's pause */
	{ "conmon", BATCH | CONTAINERS, 0 },
	{ "conmonrs", BATCH | CONTAINERS, 0 },
	{ "containerd-shim", BATCH | CONTAINERS, 0 },
	{ "starter-suid", BATCH, 0 }, /* Apptainer's */
	{ "docker-containe", CONTAINERS, AT_TOP },
	{ "runc", CONTAINERS, AT_TOP },
	{ "runc:[2:INIT]", CONTAINERS, AT_TOP },
	{ "crun", CONTAINERS, AT_TOP },
	{ "catatonit", CONTAINERS, AT_TOP },
	{ "docker-init", CONTAINERS, AT_TOP },
	{ "podman-init", CONTAINERS, AT_TOP },
};

static struct proc_entry *parent_of(const struct jobs *jobs, struct proc_entry *proc)
{
	return jobs_live_process(jobs, proc->task->fields[FIELD_PPID]);
}

static int64_t owner_of(struct proc_entry *proc)
{
	return task_status(proc->task, FIELD_UID) == STATUS_OK ? proc->task->fields[FIELD_UID] : -1;
}

static const struct supervisor *find_supervisor(struct proc_entry *proc, unsigned kinds)
{
	const char *name = text_chars(proc->task->texts[TEXT_NAME]);

	for (size_t i = 0; i < ARRAY_SIZE(supervisors); i++)
		if (supervisors[i].kinds & kinds && strcmp(supervisors[i].name, name) == 0)
			return &supervisors[i];
	return NULL;
}

/* Users come into the extern step only by adoption: what its slurmstepd starts is Slurm's. */
static bool is_started_by_slurm(const struct jobs *jobs, struct proc_entry *proc)
{
	const int64_t owner = owner_of(proc);

	for (int i = 0; i < MOST_GENERATIONS && proc && owner_of(proc) == owner; i++) {
		if (membership_of(jobs, proc)->is_stepd)
			return true;
		proc = parent_of(jobs, proc);
	}
	return false;
}

static bool is_in_cgroup_of(const struct jobs *jobs, struct proc_entry *proc,
			    const struct known_job *job)
{
	const struct cgroup_set *set = proc ? membership_of(jobs, proc)->cgroup_set : NULL;

	return set && set->step && set->step->job == job && !membership_of(jobs, proc)->is_overhead;
}

bool job_is_supervisor(const struct jobs *jobs, struct proc_entry *proc,
		       const struct known_step *step)
{
	if (!step) {
		const struct supervisor *named = find_supervisor(proc, BATCH);

		return named && !named->conditions;
	}

	const bool is_extern = known_step_is_extern(step);
	if (is_extern && is_started_by_slurm(jobs, proc))
		return true;
	for (int i = 0; i < MOST_GENERATIONS; i++) {
		const struct supervisor *named = find_supervisor(proc, KIND(step->job->kind));

		if (!named || (named->conditions & AS_ROOT && owner_of(proc) != 0) ||
		    (named->conditions & IN_EXTERN && !is_extern))
			return false;
		proc = parent_of(jobs, proc);
		if (!(named->conditions & AT_TOP) || !is_in_cgroup_of(jobs, proc, step->job))
			return true;
	}
	return false;
}
