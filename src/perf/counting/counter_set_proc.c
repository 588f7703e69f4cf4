/*
 * Context switches and migrations happen in kernel mode, which perf often denies a user. /proc has
 * both, but for each live thread alone, even in the process's own files. None of these files
 * takes a lock that its task could hold for long.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "proctop/base/file.h"

#include "counter_set_parts.h"
#include "perf/events/machine.h"

static const struct {
	uint64_t config;
	const char *file;
	const char *keys[2]; /* of the lines to add up */
} sources[PROC_COUNT_KINDS] = {
	[PROC_SWITCHES] = { PERF_COUNT_SW_CONTEXT_SWITCHES,
			    "status",
			    { "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches" } },
	[PROC_MIGRATIONS] = { PERF_COUNT_SW_CPU_MIGRATIONS, "sched", { "se.nr_migrations" } },
};

/* Negative where the file or its lines are missing. */
static int64_t read_count(const struct counter_set *set, pid_t tid, enum proc_count kind)
{
	const struct path path = host_path(set->opener.host, "/proc/%d/task/%d/%s",
					   set->what.task.pid, tid, sources[kind].file);
	struct line_reader reader;
	struct span line;
	int64_t sum = -1;

	if (line_reader_open(&reader, AT_FDCWD, path.text) < 0)
		return -1;
	while (line_reader_next(&reader, &line) > 0) {
		const struct span key = span_trim(span_cut(&line, ':'));
		int64_t count;

		for (size_t i = 0; i < ARRAY_SIZE(sources[kind].keys); i++)
			if (sources[kind].keys[i] && span_is(key, sources[kind].keys[i]) &&
			    span_to_i64(span_trim(line), &count))
				sum = MAX(sum, 0) + count;
	}
	line_reader_close(&reader);
	return sum;
}

static int compare_threads(const void *left, const void *right)
{
	return COMPARE(((const struct proc_thread *)left)->tid,
		       ((const struct proc_thread *)right)->tid);
}

/* False if it has ended. */
static bool read_thread(const struct counter_set *set, const struct proc_thread *before,
			struct proc_thread *now)
{
	now->run_ns = counter_set_cpu_time_ns(set, now->tid);
	if (before && now->run_ns > 0 && now->run_ns == before->run_ns) {
		*now = *before;
		return true;
	}
	for (enum proc_count kind = 0; kind < PROC_COUNT_KINDS; kind++) {
		now->counts[kind] = set->proc.events[kind] ? read_count(set, now->tid, kind) : 0;
		if (now->counts[kind] < 0)
			return false;
	}
	return true;
}

/* False, and adds nothing, where the id has passed to another thread. */
static bool add_growth(struct counter_set *set, const struct proc_thread *before,
		       const struct proc_thread *now)
{
	for (enum proc_count kind = 0; kind < PROC_COUNT_KINDS; kind++)
		if (now->counts[kind] < before->counts[kind])
			return false;
	for (enum proc_count kind = 0; kind < PROC_COUNT_KINDS; kind++)
		for (size_t i = 0; i < set->events->count; i++)
			if (set->proc.events[kind] & event_bit(i))
				set->totals[i].count +=
					(double)(now->counts[kind] - before->counts[kind]);
	return true;
}

/* Adds what the threads have done to the totals. Returns whether all the earlier ones live. */
static bool read_threads(struct counter_set *set, const int_array *tids, proc_thread_array *live)
{
	static const struct proc_thread unborn;
	size_t survivors = 0;

	for (size_t i = 0; i < tids->count; i++) {
		struct proc_thread now = { .tid = tids->items[i] };
		const struct proc_thread *before =
			ARRAY_FIND(&set->proc.threads, &now, compare_threads);

		if (!read_thread(set, before, &now))
			continue;
		if (add_growth(set, before ? before : &unborn, &now))
			survivors += before != NULL;
		live->items[live->count++] = now;
	}
	return survivors == set->proc.threads.count;
}

/*
 * A thread that began and ended between two reads leaves CPU time that no live thread has. The
 * process's clock, read before and after the threads, brackets that time.
 */
static bool lost_an_unseen_thread(struct counter_set *set)
{
	struct proc_watch *watch = &set->proc;
	int64_t live_ns = 0;

	if (set->what.task.tid)
		return false;
	for (size_t i = 0; i < watch->threads.count; i++) {
		if (watch->threads.items[i].run_ns < 0)
			return false;
		live_ns += watch->threads.items[i].run_ns;
	}

	const bool has_grown = watch->cpu_time_ns - live_ns > watch->ended_ns;
	watch->ended_ns = MAX(counter_set_cpu_time_ns(set, 0) - live_ns, 0);
	return has_grown && live_ns > 0; /* `schedstat` has only zeros where it is turned off */
}

static int list_threads(const struct counter_set *set, int_array *tids)
{
	if (!set->what.task.tid)
		return host_list_threads(set->opener.host, set->what.task.pid, tids);
	return ARRAY_PUSH(tids, set->what.task.tid) ? 0 : -ENOMEM;
}

enum refusal proc_counter_set_read(struct counter_set *set)
{
	struct proc_watch *watch = &set->proc;
	const int64_t time_ns = counter_set_cpu_time_ns(set, set->what.task.tid);
	proc_thread_array live = { 0 };
	int_array tids = { 0 };

	if (time_ns > 0 && time_ns == watch->cpu_time_ns)
		return REFUSAL_NONE;

	const int result = list_threads(set, &tids);
	if (result < 0 || !ARRAY_RESERVE(&live, tids.count)) {
		free(tids.items);
		set->is_outdated = true;
		return result == -ESRCH ? REFUSAL_GONE : REFUSAL_NO_MEMORY;
	}

	const bool all_live = read_threads(set, &tids, &live);
	free(tids.items);
	free(watch->threads.items);
	watch->threads = live;
	watch->cpu_time_ns = time_ns;
	return lost_an_unseen_thread(set) || !all_live ? REFUSAL_THREAD_ENDED : REFUSAL_NONE;
}

static event_mask events_of_kind(const struct event_list *list, enum proc_count kind)
{
	event_mask found = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct event *event = &list->events[i];

		if (event->code_count && event->codes[0].type == PERF_TYPE_SOFTWARE &&
		    event->codes[0].config[0] == sources[kind].config)
			found |= event_bit(i);
	}
	return found;
}

void proc_counter_set_open(struct counter_set *set, event_mask refused)
{
	const pid_t tid = task_id_number(set->what.task);
	event_mask taken = 0;

	for (enum proc_count kind = 0; kind < PROC_COUNT_KINDS; kind++) {
		const event_mask events = refused & events_of_kind(set->events, kind);

		if (events && read_count(set, tid, kind) >= 0)
			set->proc.events[kind] = events;
		taken |= set->proc.events[kind];
	}
	if (!taken)
		return;
	proc_counter_set_read(set);
	for (size_t i = 0; i < set->events->count; i++)
		if (taken & event_bit(i))
			set->totals[i].count = 0; /* what came before the opening */
}
