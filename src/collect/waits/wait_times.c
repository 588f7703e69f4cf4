#include "wait_times.h"

enum {
	/* A thread is busy if it runs or is runnable for this part of the time. */
	BUSY_PART = 10,
	/* Beside the busiest thread, one with less than this part of its work is idle. */
	IDLE_PART = 20,
	LONGEST_OWNER_CHAIN = 64,
};

static int64_t work_ns(const struct thread_wait *thread)
{
	return thread->ran_ns + thread->queued_ns;
}

/* Helper threads idle in pipes and sockets too, so the main thread's own wait goes before theirs.
 */
static int rank_of(const struct thread_wait *thread, pid_t pid)
{
	enum wait_concern concern = wait_concern_of(wait_cause_kind(thread->cause),
						    thread->is_deadlocked ? WAIT_IS_DEADLOCK : 0);

	if (thread->cause == CAUSE_ACCEPT)
		concern = CONCERN_IDLE;
	if (thread->cause == CAUSE_WOKEN || thread->call.awaited ||
	    (thread->tid == pid && thread->cause != CAUSE_FUTEX))
		concern = MAX(concern, CONCERN_PEER);
	return 2 * (int)concern + (thread->tid == pid);
}

static struct thread_wait *busiest_of(const struct wait_reading *reading)
{
	struct thread_wait *busiest = reading->threads.items;

	for (size_t i = 1; i < reading->threads.count; i++)
		if (work_ns(&reading->threads.items[i]) > work_ns(busiest))
			busiest = &reading->threads.items[i];
	return busiest;
}

static bool is_busy(const struct wait_reading *reading, const struct thread_wait *thread)
{
	return work_ns(thread) > reading->wall_ns / BUSY_PART;
}

struct thread_wait *wait_reading_lead(const struct wait_reading *reading, pid_t pid)
{
	struct thread_wait *lead = reading->threads.items;

	for (size_t i = 1; i < reading->threads.count; i++)
		if (rank_of(&reading->threads.items[i], pid) > rank_of(lead, pid))
			lead = &reading->threads.items[i];
	if (!lead->is_deadlocked && is_busy(reading, busiest_of(reading)))
		return busiest_of(reading);
	/* The owner of a mutex has the wait that matters. */
	for (int step = 0; step < LONGEST_OWNER_CHAIN && !lead->is_deadlocked; step++) {
		struct thread_wait *owner = wait_reading_find(reading, lead->call.awaited);

		if (!owner)
			break;
		lead = owner;
	}
	return lead;
}

static enum wait_kind kind_of(const struct thread_wait *thread, enum wait_cause cause)
{
	return cause == thread->described_cause ? thread->described_kind : wait_cause_kind(cause);
}

/* Shares out what running and runnable leave, by the weights of the other kinds. */
static void share_out(struct time_split *split, int64_t wall_ns, const struct time_split *weights)
{
	double total = 0;

	split->ns[WAIT_NONE] = MIN(split->ns[WAIT_NONE], wall_ns);
	/* The kernel books a wait for a CPU as it ends, so that can exceed the interval. */
	split->ns[WAIT_CPU] = MIN(split->ns[WAIT_CPU], wall_ns - split->ns[WAIT_NONE]);

	const int64_t blocked_ns = wall_ns - split->ns[WAIT_NONE] - split->ns[WAIT_CPU];
	for (enum wait_kind kind = WAIT_CPU + 1; kind < WAIT_KIND_COUNT; kind++)
		total += (double)weights->ns[kind];
	if (total == 0)
		split->ns[WAIT_UNKNOWN] = blocked_ns;
	for (enum wait_kind kind = WAIT_CPU + 1; total > 0 && kind < WAIT_KIND_COUNT; kind++)
		split->ns[kind] = (int64_t)((double)blocked_ns * (double)weights->ns[kind] / total);
}

struct time_split thread_time_split(const struct wait_reading *reading,
				    const struct thread_wait *thread,
				    const uint32_t counts[CAUSE_COUNT])
{
	const bool is_starved = thread->cause == CAUSE_NONE && thread->cause_before == CAUSE_NONE &&
				!thread->ran_ns;
	struct time_split split = { { [WAIT_NONE] = thread->ran_ns,
				      [WAIT_CPU] =
					      is_starved ? reading->wall_ns : thread->queued_ns } };
	struct time_split weights = { { 0 } };
	int64_t seen = 0;

	/* The readings at both ends are samples too. */
	for (enum wait_cause cause = CAUSE_NONE + 1; cause < CAUSE_UNKNOWN; cause++) {
		const int64_t count = (int64_t)counts[cause] + (cause == thread->cause) +
				      (cause == thread->cause_before);

		weights.ns[kind_of(thread, cause)] += count;
		seen += count;
	}
	/* The kernel's "0" for a stopped thread of another user says nothing of its other waits. */
	if (!seen && thread->last_sleep && !reading->is_denied)
		weights.ns[kind_of(thread, thread->last_sleep)] = 1;
	share_out(&split, reading->wall_ns, &weights);
	return split;
}

struct process_split process_split_begin(const struct wait_reading *reading, pid_t pid)
{
	const struct thread_wait *busiest = busiest_of(reading);

	return (struct process_split){
		.least_work_ns = is_busy(reading, busiest) ? work_ns(busiest) / IDLE_PART
							   : reading->wall_ns / BUSY_PART / 2,
		.lead = wait_reading_lead(reading, pid),
	};
}

void process_split_add(struct process_split *split, const struct thread_wait *thread,
		       const struct time_split *times)
{
	int64_t held_ns = 0;

	/* No thread idles in a lock or on a disk. */
	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		if (wait_concern_of(kind, 0) == CONCERN_RESOURCE)
			held_ns += times->ns[kind];

	const bool counts =
		thread == split->lead || work_ns(thread) + held_ns > split->least_work_ns;
	split->counted += counts;
	for (enum wait_kind kind = 0; kind < (counts ? WAIT_KIND_COUNT : WAIT_CPU + 1); kind++)
		split->sum.ns[kind] += times->ns[kind];
}

struct time_split process_split_end(const struct process_split *split, int64_t wall_ns,
				    int64_t cpu_ns)
{
	/* Only the clock knows of threads that have ended. It was read a moment before the rest. */
	const bool lost_threads = cpu_ns > split->sum.ns[WAIT_NONE] + wall_ns / BUSY_PART;
	struct time_split mean = { {
		[WAIT_NONE] = (lost_threads ? cpu_ns : split->sum.ns[WAIT_NONE]) / split->counted,
		[WAIT_CPU] = split->sum.ns[WAIT_CPU] / split->counted,
	} };

	share_out(&mean, wall_ns, &split->sum);
	return mean;
}
