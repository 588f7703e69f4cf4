#include "proctop/derive/job_peaks.h"

#include <stdlib.h>

#include "proctop/derive/job_figures.h"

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
				  .is_of_step = of_step };
}

/* A process counts for its job, and then for its step if it has one. */
static int key_count(const struct task *process)
{
	return process->texts[TEXT_JOB] ? 1 + (process->texts[TEXT_STEP] != NULL) : 0;
}

/* A job costs nothing until the PSS of one of its processes has been asked for. */
static void add_new_jobs(job_peaks *peaks, const struct process_index *processes)
{
	const size_t sorted = peaks->count;
	size_t kept = 0;

	for (const struct member *member = NULL;
	     (member = process_index_next(processes, member, TRAIT_IN_JOB));) {
		const struct task *process = member->task;

		for (int k = 0;
		     process->status[FROM_SMAPS] != STATUS_PENDING && k < key_count(process); k++) {
			const struct job_peak key = key_of(process, k);

			if (!array_find(&key, peaks->items, sorted, sizeof key, compare_peaks))
				peaks->has_gap |= !ARRAY_PUSH(peaks, key);
		}
	}
	ARRAY_SORT(peaks, compare_peaks);
	for (size_t i = 0; i < peaks->count; i++)
		if (!kept || compare_peaks(&peaks->items[kept - 1], &peaks->items[i]))
			peaks->items[kept++] = peaks->items[i];
	peaks->count = kept;
}

static void add_members(job_peaks *peaks, const struct process_index *processes)
{
	for (const struct member *member = NULL;
	     (member = process_index_next(processes, member, TRAIT_IN_JOB));) {
		const struct task *process = member->task;

		for (int k = 0; task_has_memory(process) && k < key_count(process); k++) {
			const struct job_peak key = key_of(process, k);
			struct job_peak *found = ARRAY_FIND(peaks, &key, compare_peaks);

			if (found)
				pss_bounds_add(&found->bounds, process);
		}
	}
}

void job_peaks_update(job_peaks *peaks, const struct snapshot *now,
		      const struct process_index *processes)
{
	const struct entity_list *jobs = now->lists[LIST_JOBS];
	size_t kept = 0;

	if (jobs && jobs->all.count)
		add_new_jobs(peaks, processes);
	for (size_t i = 0; i < peaks->count; i++)
		pss_bounds_begin(&peaks->items[i].bounds, now);
	if (peaks->count)
		add_members(peaks, processes);
	for (size_t i = 0; i < peaks->count; i++) {
		struct job_peak *job = &peaks->items[i];

		peaks->has_gap |= pss_bounds_end(&job->bounds) < 0;
		pss_peak_update(&job->peak, &job->bounds, job->bounds.high);
		if (job->bounds.members.count)
			peaks->items[kept++] = *job;
		else
			pss_bounds_free(&job->bounds);
	}
	peaks->count = kept;
}

struct value job_peaks_get(const job_peaks *peaks, const struct task *process, bool of_step)
{
	const struct job_peak key = key_of(process, of_step && process->texts[TEXT_STEP]);
	const struct job_peak *found = ARRAY_FIND(peaks, &key, compare_peaks);
	struct value peak = pss_peak_value(found ? &found->peak : &key.peak);

	if (peaks->has_gap)
		peak.status = status_worse(peak.status, STATUS_PARTIAL);
	return peak;
}

void job_peaks_free(job_peaks *peaks)
{
	for (size_t i = 0; i < peaks->count; i++)
		pss_bounds_free(&peaks->items[i].bounds);
	free(peaks->items);
}
