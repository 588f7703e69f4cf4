#include "job_peaks.h"

#include <stdlib.h>

#include "proctop/query/jobs.h"
#include "rates.h"

static int compare_peaks(const void *left, const void *right)
{
	const struct job_peak *a = left;
	const struct job_peak *b = right;

	return a->hash != b->hash ? COMPARE(a->hash, b->hash)
				  : COMPARE(a->is_of_step, b->is_of_step);
}

static struct job_peak key_of(const struct task *process, bool of_step)
{
	return (struct job_peak){ .hash = of_step ? step_hash(process) : job_hash(process),
				  .is_of_step = of_step,
				  .peak = value_missing(STATUS_PENDING) };
}

/* A parent that was last read before the fork still has the shared pages in its own PSS. */
static struct value share_of(const struct snapshot *now, const struct task *process)
{
	const struct task *parent =
		task_list_find(now->processes, (pid_t)process->fields[FIELD_PPID], 0);
	const int64_t born_ns = now->time_ns - MAX(now->boot_ns - process->id.start_ns, 0);
	const bool is_in_parent =
		parent && now->boot_ns && status_is_known(parent->status[FROM_SMAPS]) &&
		parent->read_ns[FROM_SMAPS] < born_ns && job_hash(parent) == job_hash(process);
	struct value share = task_gauge(process, is_in_parent ? FIELD_USS : FIELD_PSS);

	if (process->read_ns[FROM_SMAPS] < now->time_ns)
		share.number = MIN(share.number, (double)process->fields[FIELD_RSS]);
	return share;
}

static void add(job_peaks *peaks, struct job_peak key, struct value share)
{
	struct job_peak *found = ARRAY_FIND(peaks, &key, compare_peaks);

	if (!found) {
		if (!ARRAY_PUSH(peaks, key)) {
			peaks->has_gap = true;
			return;
		}
		ARRAY_SORT(peaks, compare_peaks);
		found = ARRAY_FIND(peaks, &key, compare_peaks);
	}
	if (!found->members++)
		found->sum = share;
	else if (value_is_known(share) && value_is_known(found->sum))
		found->sum = value_plus(found->sum, share);
	else if (value_is_known(share) || value_is_known(found->sum))
		found->sum = (struct value){ .number = found->sum.number + share.number,
					     .status = STATUS_PARTIAL };
}

static void conclude(struct job_peak *entry)
{
	const bool is_higher =
		entry->sum.number > entry->peak.number ||
		(entry->sum.number == entry->peak.number && entry->sum.status < entry->peak.status);

	if (!value_is_known(entry->peak) || (value_is_known(entry->sum) && is_higher))
		entry->peak = entry->sum;
	entry->members = 0;
}

void job_peaks_update(job_peaks *peaks, const struct snapshot *now)
{
	const struct item_list *jobs = now->lists[LIST_JOBS];
	size_t kept = 0;

	for (size_t i = 0; jobs && jobs->all.count && i < now->processes->count; i++) {
		const struct task *process = now->processes->tasks[i];

		if (!process->texts[TEXT_JOB])
			continue;

		const struct value share = share_of(now, process);
		add(peaks, key_of(process, false), share);
		if (process->texts[TEXT_STEP])
			add(peaks, key_of(process, true), share);
	}
	for (size_t i = 0; i < peaks->count; i++) {
		if (!peaks->items[i].members)
			continue;
		conclude(&peaks->items[i]);
		peaks->items[kept++] = peaks->items[i];
	}
	peaks->count = kept;
}

struct value job_peaks_get(const job_peaks *peaks, const struct task *process, bool of_step)
{
	const struct job_peak key = key_of(process, of_step && process->texts[TEXT_STEP]);
	const struct job_peak *found = ARRAY_FIND(peaks, &key, compare_peaks);
	struct value peak = found ? found->peak : key.peak;

	if (peaks->has_gap)
		peak.status = status_worse(peak.status, STATUS_PARTIAL);
	return peak;
}

void job_peaks_free(job_peaks *peaks)
{
	free(peaks->items);
}
