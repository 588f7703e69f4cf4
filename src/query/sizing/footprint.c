#include "proctop/query/footprint.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "proctop/derive/sizes.h"

#define PAGE_TABLE_ENTRY 8
/* A task's kernel stack and structures, and a process's upper page tables. */
#define KERNEL_PER_THREAD (32 * 1024.0)
#define KERNEL_PER_PROCESS (64 * 1024.0)
/* With no more than this in other processes, the cgroup's figures are the command's. */
#define FEW_OTHERS (64 * MIB)
/* Bounds that are this close tell which part of the kernel's figure is not the command's. */
#define TIGHT 1.05
/* Up to this multiple of the kernel's figure the bound is kept, as neighbours do not affect it. */
#define LOOSE 1.5
/* fallocate() fills a tmpfs without writing, but no faster than this in a second of CPU time. */
#define FASTEST_ALLOCATION (32 * GIB)

/* Sums over the command's processes at one sample. */
struct sums {
	double rss;
	double noshare;
	double largest_anon; /* of one process */
	double vsize;
	double unlisted; /* charged, but in no PSS: swap and the kernel's own memory */
	double private_hugetlb;
	double shared_hugetlb;
	double mapped_shmem;
	size_t count;
	bool has_run;
};

static double field_of(const struct task *process, enum field field)
{
	return (double)task_field(process, field);
}

/* Shared hugetlb pages are in full in each sharer's figure, which only a PSS reading splits. */
static void add_hugetlb(struct sums *sums, const struct task *process)
{
	const double shared = field_of(process, FIELD_HUGETLB_SHARED);

	sums->shared_hugetlb = MAX(sums->shared_hugetlb, shared);
	sums->private_hugetlb += MAX(field_of(process, FIELD_HUGETLB) - shared,
				     field_of(process, FIELD_HUGETLB_PRIVATE));
}

/* Its share of the tmpfs pages that it maps, so that those do not count as files too. */
static double mapped_shmem_of(const struct task *process)
{
	const double rss = MAX(field_of(process, FIELD_RSS) - field_of(process, FIELD_NOSHARE) -
				       field_of(process, FIELD_RSS_FILE),
			       0);
	const bool is_split = status_is_known(task_status(process, FIELD_PSS_SHMEM));

	if (process->read_ns[FROM_SMAPS] < process->read_ns[FROM_STAT] &&
	    field_of(process, FIELD_PSS) - field_of(process, FIELD_USS) < rss / 1000)
		return rss; /* it shares none of them, so what it has mapped since is its own too */
	return MIN(field_of(process, is_split ? FIELD_PSS_SHMEM : FIELD_PSS), rss);
}

static void add_process(struct sums *sums, const struct member *member)
{
	const struct task *process = member->task;
	const double rss = field_of(process, FIELD_RSS);

	sums->count++;
	sums->rss += rss;
	sums->noshare += status_is_known(task_status(process, FIELD_NOSHARE))
				 ? field_of(process, FIELD_NOSHARE)
				 : rss;
	sums->largest_anon = MAX(sums->largest_anon, field_of(process, FIELD_NOSHARE));
	sums->vsize += field_of(process, FIELD_VSIZE);
	sums->unlisted += field_of(process, FIELD_SWAP) + rss / getpagesize() * PAGE_TABLE_ENTRY +
			  KERNEL_PER_PROCESS + field_of(process, FIELD_THREADS) * KERNEL_PER_THREAD;
	sums->mapped_shmem += mapped_shmem_of(process);
	sums->has_run |= !member->task_before || member->task_before->fields[FIELD_CPU_TIME] !=
							 process->fields[FIELD_CPU_TIME];
	add_hugetlb(sums, process);
}

/* Slurm charges the job for the watcher, its parent, a batch script and slurmstepd too. */
static void observe_own(struct footprint *summed, const struct task_list *all, pid_t watcher)
{
	const struct task *process = task_list_find(all, watcher, 0);
	double rss = 0;
	double vsize = 0;

	for (size_t depth = 1; process && depth <= all->count; depth++) {
		const bool is_stepd =
			strcmp(text_chars(process->texts[TEXT_NAME]), "slurmstepd") == 0;

		rss += field_of(process, FIELD_RSS);
		vsize += is_stepd ? 0 : field_of(process, FIELD_VSIZE);
		if (depth == 2 || is_stepd) {
			summed->own_rss = MAX(summed->own_rss, rss);
			summed->own_vsize = MAX(summed->own_vsize, vsize);
		}
		process = is_stepd ? NULL
				   : task_list_find(all, (pid_t)process->fields[FIELD_PPID], 0);
	}
}

static double rss_of_all(const struct task_list *all)
{
	double rss = 0;

	for (size_t i = 0; i < all->count; i++)
		rss += field_of(all->tasks[i], FIELD_RSS);
	return rss;
}

/* Whether the cgroup holds more than the command can ever have had, seen from both sides. */
static bool has_neighbours(const struct footprint_tracker *tracker)
{
	return MIN(tracker->previous.mapped, tracker->newest.mapped) - tracker->at_start.mapped >
	       tracker->bound.without_tmpfs + FEW_OTHERS;
}

/*
 * Faults cannot tell copy-on-write from memory that is freed and taken again, so a forked pool that
 * does the latter has a useless upper bound. But the sum grows no more than the kernel's figure
 * does, plus what other processes give up.
 */
static double cap_by_kernel(struct footprint_tracker *tracker, double others_rss)
{
	const struct pss_bounds *bounds = &tracker->bounds;
	const struct kernel_memory before = tracker->previous;
	const struct kernel_memory after = tracker->newest;
	const double mapped = MAX(before.mapped, after.mapped);

	/* It is made up, as in some sandboxes, or the command has left the cgroup. */
	if (!before.is_known || !after.is_known || mapped < bounds->low / 2)
		return bounds->high;
	if (bounds->high <= bounds->low * TIGHT + MIB) {
		tracker->others_mapped = MIN(before.mapped, after.mapped) - bounds->high;
		tracker->others_rss = others_rss;
	}
	tracker->others_mapped = MIN(tracker->others_mapped, mapped - bounds->low);
	if (tracker->others_rss == 0)
		tracker->others_rss = others_rss;

	const double given_up = CLAMP(tracker->others_rss - others_rss, 0, tracker->others_mapped);
	return MIN(mapped - tracker->others_mapped + given_up, bounds->high);
}

/* The kernel does not say whose a tmpfs file is: what changes while the command runs counts. */
static void follow_tmpfs(struct footprint_tracker *tracker, bool has_run)
{
	const struct kernel_memory after = tracker->newest;

	if (!after.is_known)
		return;
	/* A fall may be a neighbour's, and must not hide what the command has written. */
	if (has_run)
		tracker->tmpfs += tracker->shares_cgroup ? tracker->shmem_risen
							 : after.shmem - tracker->shmem_at_sample;
	tracker->shmem_risen = 0;
	tracker->tmpfs = CLAMP(tracker->tmpfs, 0, after.shmem);
	tracker->shmem_at_sample = after.shmem;
}

static void raise_charge(struct charge_peak *peak, double charge, double tmpfs)
{
	peak->without_tmpfs = MAX(peak->without_tmpfs, charge);
	peak->with_tmpfs = MAX(peak->with_tmpfs, charge + tmpfs);
}

static void raise_peaks(struct footprint_tracker *tracker, const struct sums *sums, double capped)
{
	const double hugetlb = sums->private_hugetlb + sums->shared_hugetlb;
	const double beside_pss = sums->unlisted + hugetlb;
	const double tmpfs = MAX(tracker->tmpfs - sums->mapped_shmem, 0);
	/* Neighbours that are out of sight can free as much as the command takes. */
	const double certain = tracker->shares_cgroup ? tracker->bounds.high : capped;

	pss_peak_update(&tracker->pss_peak, &tracker->bounds, certain);
	tracker->highest_pss = MAX(tracker->highest_pss, certain);
	raise_charge(&tracker->bound, tracker->bounds.high + beside_pss, tmpfs);
	raise_charge(&tracker->capped, capped + beside_pss, tmpfs);
	tracker->headroom = tracker->capped.with_tmpfs - (capped + beside_pss + tmpfs);
	tracker->hugetlb_peak = MAX(tracker->hugetlb_peak, hugetlb);
	tracker->summed.rss = MAX(tracker->summed.rss, sums->rss);
	tracker->summed.noshare = MAX(tracker->summed.noshare, sums->noshare);
	tracker->summed.vsize = MAX(tracker->summed.vsize, sums->vsize);
}

void footprint_start(struct footprint_tracker *tracker, struct kernel_memory kernel)
{
	tracker->watcher = getpid();
	tracker->at_start = kernel;
	tracker->others_mapped = kernel.mapped;
	tracker->shmem_at_sample = kernel.shmem;
	tracker->shares_cgroup = !kernel.is_of_cgroup || kernel.used > FEW_OTHERS;
	footprint_poll(tracker, kernel);
}

void footprint_poll(struct footprint_tracker *tracker, struct kernel_memory kernel)
{
	if (tracker->newest.is_known)
		tracker->shmem_risen += MAX(kernel.shmem - tracker->newest.shmem, 0);
	tracker->previous = tracker->newest;
	tracker->newest = kernel;
	tracker->cgroup_used_peak = MAX(tracker->cgroup_used_peak, kernel.used);
	tracker->cgroup_cache_peak = MAX(tracker->cgroup_cache_peak, kernel.cache);
}

int footprint_observe(struct footprint_tracker *tracker, const struct query *query, pid_t waiting)
{
	const member_array *listed = &query->table.listed;
	const struct task_list *all = query->interval.now->processes;
	const size_t count_before = tracker->bounds.members.count;
	struct sums sums = { 0 };

	pss_bounds_begin(&tracker->bounds, query->interval.now);
	for (size_t i = 0; i < listed->count; i++) {
		const struct task *process = listed->items[i].task;

		if (!task_has_memory(process) || process->id.pid == waiting)
			continue;
		pss_bounds_add(&tracker->bounds, process);
		add_process(&sums, &listed->items[i]);
		tracker->largest_rss = MAX(tracker->largest_rss, field_of(process, FIELD_RSS));
	}

	const int result = pss_bounds_end(&tracker->bounds);
	if (result < 0)
		return result;

	/* Only the command's own processes can share anonymous pages, so PSS has these in full. */
	tracker->bounds.low = CLAMP(sums.largest_anon, tracker->bounds.low, tracker->bounds.high);
	observe_own(&tracker->summed, all, tracker->watcher);
	/* With no process in sight, it has come and gone since the last sample. */
	follow_tmpfs(tracker, sums.has_run || sums.count != count_before || !sums.count);
	raise_peaks(tracker, &sums, cap_by_kernel(tracker, rss_of_all(all) - sums.rss));
	tracker->shares_cgroup |= has_neighbours(tracker);
	return 0;
}

void footprint_free(struct footprint_tracker *tracker)
{
	pss_bounds_free(&tracker->bounds);
}

/* The kernel's peak has the spikes between readings, but the cache too. */
static double cgroup_peak(const struct footprint_tracker *tracker)
{
	const double peak = tracker->newest.peak;
	const double spike = peak > tracker->at_start.peak ? peak - tracker->cgroup_cache_peak : 0;

	return MAX(tracker->cgroup_used_peak, spike) - tracker->at_start.used +
	       tracker->hugetlb_peak;
}

/* A spike of one process between samples may have come on top of all else. */
static double unseen_spike(const struct footprint_tracker *tracker, double largest_rss)
{
	return MAX(largest_rss - tracker->largest_rss, 0);
}

struct footprint footprint_result(const struct footprint_tracker *tracker, struct reaped_use reaped)
{
	const double unseen = unseen_spike(tracker, reaped.largest_rss);
	const bool keeps_bound = tracker->shares_cgroup &&
				 tracker->bound.with_tmpfs <= LOOSE * tracker->capped.with_tmpfs;
	const struct charge_peak peak = keeps_bound ? tracker->bound : tracker->capped;
	struct footprint result = tracker->summed;

	result.rss += unseen;
	result.noshare += unseen;
	result.vsize += unseen;
	result.charged = MAX(peak.without_tmpfs + unseen, reaped.largest_rss);
	if (tracker->shares_cgroup)
		result.tmpfs = MIN(peak.with_tmpfs - peak.without_tmpfs,
				   reaped.written + reaped.system_s * FASTEST_ALLOCATION);
	else
		result.charged = MAX(result.charged, cgroup_peak(tracker));
	return result;
}

struct value footprint_pss_peak(const struct footprint_tracker *tracker, double largest_rss)
{
	struct value peak = pss_peak_value(&tracker->pss_peak);

	if (unseen_spike(tracker, largest_rss) > MAX(peak.number / 20, 4 * MIB))
		peak.status = status_worse(peak.status, STATUS_PARTIAL);
	return peak;
}

double footprint_pss_bound(const struct footprint_tracker *tracker, double largest_rss)
{
	return tracker->highest_pss + unseen_spike(tracker, largest_rss);
}

bool footprint_saw_oom_kill(const struct footprint_tracker *tracker)
{
	return tracker->newest.oom_kills > tracker->at_start.oom_kills;
}
