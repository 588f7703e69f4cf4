#include "pid_scan.h"

#include <errno.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "refresh.h"

/* Bounds the delay for a process with a chosen PID, should a failed fork have hidden its birth. */
#define LISTING_PERIOD_NS (15 * NS_PER_S)

/*
 * More births than new PIDs mean that the numbers have wrapped, or that one was chosen by
 * clone3's set_tid, or merely that another PID namespace is busy. Sandboxes report no births.
 */
static bool new_pids_explain_births(const struct pid_scan *scan, struct births now)
{
	return scan->births.forks > 0 && now.forks >= scan->births.forks && scan->settled_pid > 0 &&
	       scan->settled_pid <= scan->births.last_pid &&
	       now.forks - scan->births.forks <= now.last_pid - scan->births.last_pid;
}

static bool may_skip_listing(const struct collector *collector)
{
	const struct pid_scan *scan = &collector->pid_scan;
	const struct births now = collector->hints.births;

	return collector->is_local && !collector->hints.hides_others &&
	       collector->sample_ns - scan->listed_ns < LISTING_PERIOD_NS &&
	       new_pids_explain_births(scan, now) &&
	       now.last_pid - scan->settled_pid <= (int64_t)collector->proc_table.all.count;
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

int pid_scan_run(struct collector *collector)
{
	struct pid_scan *scan = &collector->pid_scan;
	int result = may_skip_listing(collector) ? extend_proc_table(collector) : -ENOTSUP;

	if (result == -ENOTSUP) {
		result = dir_list_numbers(collector->proc_fd, ".", &collector->proc_table.listing);
		scan->listed_ns = collector->sample_ns;
	}
	if (result == 0)
		result = proc_table_update(&collector->proc_table);
	/* After a failure the table lacks some PIDs, so the next sample must list /proc. */
	scan->settled_pid = result < 0 ? 0 : scan->births.last_pid;
	scan->births = result < 0 ? (struct births){ 0 } : collector->hints.births;
	return result;
}
