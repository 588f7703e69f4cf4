#include "pid_scan.h"

#include <errno.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "refresh.h"

/* Listings may take 0.03% of a CPU. Their cost follows the number of threads too. */
#define PAUSE_PER_COST 3000
/* Too few to take the numbers once around. */
#define MOST_UNEXPLAINED_BIRTHS 4096

static int64_t unexplained_births(const struct pid_scan *scan, struct births now)
{
	return now.forks - scan->births.forks - (now.last_pid - scan->births.last_pid);
}

/*
 * Only a listing finds a process whose PID was chosen, by clone3's set_tid. More births than new
 * PIDs are a sign of that, but mostly mean that another PID namespace is busy. A failed fork can
 * hide the sign. Sandboxes report no births.
 */
static int64_t listing_pause_ns(const struct collector *collector, struct births now)
{
	const struct pid_scan *scan = &collector->pid_scan;
	const int64_t count = (int64_t)collector->proc_table.all.count;

	if (scan->births.forks <= 0 || now.forks < scan->births.forks || scan->settled_pid <= 0 ||
	    scan->settled_pid > scan->births.last_pid || now.last_pid < scan->births.last_pid ||
	    now.last_pid - scan->settled_pid > count ||
	    unexplained_births(scan, now) > MOST_UNEXPLAINED_BIRTHS)
		return 0;
	if (!scan->may_lack_some && unexplained_births(scan, now) <= 0)
		return OLDEST_VALUE_NS;

	const int64_t pause_ns = MIN(scan->cost_ns * PAUSE_PER_COST, OLDEST_VALUE_NS);
	return pause_ns > NS_PER_S ? pause_ns : 0;
}

static bool may_skip_listing(const struct collector *collector)
{
	return collector->is_local && !collector->hints.hides_others &&
	       collector->sample_ns - collector->pid_scan.listed_ns <
		       listing_pause_ns(collector, collector->hints.births);
}

/* Fails with -ENOTSUP where some process's clock does not answer, as a newcomer's may not. */
static int extend_proc_table(struct collector *collector)
{
	const proc_array *known = &collector->proc_table.all;
	int_array *pids = &collector->proc_table.listing;
	const pid_t first = (pid_t)collector->pid_scan.settled_pid + 1;
	const pid_t last = (pid_t)collector->hints.births.last_pid;
	size_t next = 0;

	if (!ARRAY_RESERVE(pids, 2 * known->count))
		return -ENOMEM;
	pids->count = 0;
	for (pid_t candidate = first; next < known->count || candidate <= last;) {
		const struct proc_entry *proc = next < known->count ? known->items[next] : NULL;

		if (next + 8 < known->count)
			__builtin_prefetch(known->items[next + 8]);
		if (proc && proc->lacks_clock)
			return -ENOTSUP;
		if (proc && (candidate > last || proc->pid < candidate)) {
			if (proc->task || process_cpu_ns(collector, proc->pid) >= 0)
				pids->items[pids->count++] = proc->pid;
			next++;
			continue;
		}
		/* A thread's id has no process clock. */
		if (process_cpu_ns(collector, candidate) >= 0)
			pids->items[pids->count++] = candidate;
		next += proc && proc->pid == candidate;
		candidate++;
	}
	return 0;
}

static int list_proc(struct collector *collector)
{
	struct pid_scan *scan = &collector->pid_scan;
	const int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	const int result =
		dir_list_numbers(collector->proc_fd, ".", &collector->proc_table.listing);

	scan->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	scan->listed_ns = collector->sample_ns;
	scan->may_lack_some = false;
	return result;
}

int pid_scan_run(struct collector *collector)
{
	struct pid_scan *scan = &collector->pid_scan;
	int result = may_skip_listing(collector) ? extend_proc_table(collector) : -ENOTSUP;

	scan->may_lack_some |= unexplained_births(scan, collector->hints.births) > 0;
	if (result == -ENOTSUP)
		result = list_proc(collector);
	if (result == 0)
		result = proc_table_update(&collector->proc_table);
	/* After a failure the table lacks some PIDs, so the next sample must list /proc. */
	scan->settled_pid = result < 0 ? 0 : scan->births.last_pid;
	scan->births = result < 0 ? (struct births){ 0 } : collector->hints.births;
	return result;
}
