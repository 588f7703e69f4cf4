#include "proctop/query/advice.h"

#include <math.h>

#include "proctop/derive/sizes.h"

/* A helper thread that runs now and then is not worth a CPU. */
#define SPARE_CPU 0.15
#define MEMORY_MARGIN 1.2
/* proctop's own memory, where it has ended too soon to be measured. */
#define LEAST_OWN_MEMORY (16 * MIB)

const char *doubt_reason(enum doubt doubt)
{
	static const char *const reasons[] = {
		[DOUBT_NONE] = "",
		[DOUBT_FAILED] =
			"the command did not finish, so it may need more than it got to use",
		[DOUBT_OOM_KILL] = "the kernel killed a process in its cgroup for lack of memory",
		[DOUBT_LAUNCHER] = (" starts work that proctop cannot follow; put `proctop --` "
				    "before what it runs"),
		[DOUBT_LEFT_RUNNING] = "the work has not finished; make the command wait for it",
		[DOUBT_UNSAMPLED] = "proctop could not sample part of the run",
		[DOUBT_OTHER_TASK] = "another task's summary says why",
	};

	return reasons[doubt];
}

double cpus_to_ask_for(double most_used)
{
	return MAX(ceil(most_used - SPARE_CPU), 1);
}

struct label memory_limit_label(double bytes)
{
	const double mib = bytes / MIB;

	return fmod(mib, 1024) == 0 ? units_fixed(mib / 1024, false, "G")
				    : units_fixed(mib, false, "M");
}

void need_add_task(struct need *all, const struct need *task)
{
	if (task->doubt && !all->doubt)
		all->doubt = DOUBT_OTHER_TASK;
	all->cpus = MAX(all->cpus, task->cpus);
	all->memory.charged += task->memory.charged;
	all->memory.tmpfs = MAX(all->memory.tmpfs, task->memory.tmpfs);
	all->memory.rss += task->memory.rss;
	all->memory.noshare += task->memory.noshare;
	all->memory.vsize += task->memory.vsize;
	all->memory.own_rss += task->memory.own_rss;
	all->memory.own_vsize += task->memory.own_vsize;
}

static double round_memory_up(double bytes)
{
	const double step = bytes <= GIB ? 16 * MIB : bytes <= 8 * GIB ? 128 * MIB : GIB;

	return ceil(bytes / step) * step;
}

double need_memory_limit(const struct need *need, struct site_rules site)
{
	const struct footprint *memory = &need->memory;
	const double summed = site.measure == MEASURE_RSS	? memory->rss
			      : site.measure == MEASURE_NOSHARE ? memory->noshare
								: 0;
	double bytes = MAX(memory->charged + memory->tmpfs, summed) * MEMORY_MARGIN +
		       MAX(memory->own_rss, LEAST_OWN_MEMORY);

	if (site.vsize_factor > 0)
		bytes = MAX(bytes, (memory->vsize + memory->own_vsize) * MEMORY_MARGIN /
					   site.vsize_factor);
	return round_memory_up(bytes);
}

double need_rss_limit(const struct need *need, struct site_rules site)
{
	const double rss = need->memory.rss + need->memory.own_rss;

	if (site.measure != MEASURE_UNKNOWN ||
	    rss * sqrt(MEMORY_MARGIN) <= need_memory_limit(need, site))
		return 0;
	return need_memory_limit(need, (struct site_rules){ .measure = MEASURE_RSS });
}

bool program_is_launcher(const char *name, const char *parent, bool has_other_nodes)
{
	/* As the kernel has the names: cut to 15 bytes. */
	static const char always[] =
		"srun,sbatch,salloc,qsub,qrsh,pbsdsh,pbs_tmrsh,pbs_attach,bsub,blaunch,jsrun,aprun,"
		"flux,condor_submit,condor_run,oarsub,oarsh,pjsub,ssh,rsh,pdsh,clush,docker,"
		"docker-compose,nerdctl,kubectl,systemd-run";
	/* These can reach other nodes through the scheduler's library, without a process to see. */
	static const char of_mpi[] = "mpirun,mpiexec,mpiexec.hydra,mpirun.openmpi,mpiexec.openmpi,"
				     "mpirun.mpich,mpiexec.mpich,orterun,prterun,mpirun_rsh";
	/* These use ssh only to carry files. */
	static const char copiers[] = "git,git-lfs,svn,rsync,scp,sftp";

	if (span_lists(span_of(always), name))
		return !span_lists(span_of(copiers), parent);
	return has_other_nodes && span_lists(span_of(of_mpi), name);
}
