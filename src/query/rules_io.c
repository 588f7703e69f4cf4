/* Rules about waiting for I/O, and about how it is asked for. */
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"
#include "rates.h"
#include "rules.h"

/* Per cent of one CPU: so many system calls cannot cost less. */
#define LEAST_CPU 0.3

static const struct bar many_requests = { 10000, 5000 }; /* a second */
static const struct bar tiny_request = { 500, 1000 };	 /* bytes */

struct requests {
	double per_s;
	double mean_bytes;
};

/* None unless they are many and tiny. */
static struct requests tiny_requests(const struct inquiry *inquiry, const struct member *member,
				     enum field bytes, enum field calls)
{
	const struct concern concern = concern_of(member->process);
	const double per_s = task_rate(inquiry->frame, member, calls).number;
	const struct value volume = task_rate(inquiry->frame, member, bytes);

	if (per_s < inquiry_bar(inquiry, concern, many_requests) || !value_is_known(volume) ||
	    volume.number / per_s > inquiry_bar(inquiry, concern, tiny_request))
		return (struct requests){ 0 };
	return (struct requests){ per_s, volume.number / per_s };
}

static bool is_busy_in_kernel(const struct frame *frame, const struct member *member)
{
	return task_share(frame, member, FIELD_SYSTEM_TIME).number > 0 &&
	       task_share(frame, member, FIELD_CPU_TIME).number >= LEAST_CPU;
}

static void examine_requests(struct inquiry *inquiry, const struct member *member)
{
	const struct requests reads = tiny_requests(inquiry, member, FIELD_READ, FIELD_READ_OPS);
	const struct requests writes = tiny_requests(inquiry, member, FIELD_WRITE, FIELD_WRITE_OPS);
	const struct requests worse = writes.per_s >= reads.per_s ? writes : reads;

	if (worse.per_s > 0 || is_busy_in_kernel(inquiry->frame, member))
		inquiry_want(inquiry, member->process, ORIGIN(FROM_IO));
	if (worse.per_s > 0)
		inquiry_report(inquiry, concern_of(member->process),
			       "buffer them, or use a larger block size",
			       "%s %s a second of only %.0f byte%s each",
			       units_count(worse.per_s).text,
			       writes.per_s >= reads.per_s ? "writes" : "reads", worse.mean_bytes,
			       worse.mean_bytes > 0.5 && worse.mean_bytes < 1.5 ? "" : "s");
}

void rule_small_io(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->active.count; i++)
		examine_requests(inquiry, &inquiry->active.items[i]);
}

static bool is_uninterruptible(const struct task *task)
{
	return task && task->fields[FIELD_STATE] == 'D';
}

/* Heavy I/O is in state D at most samples too, but gets some CPU time between them. */
static bool is_motionless(const struct task *now, const struct task *before)
{
	return is_uninterruptible(now) && is_uninterruptible(before) &&
	       now->fields[FIELD_CPU_TIME] == before->fields[FIELD_CPU_TIME];
}

static const struct task *main_thread(const struct task *process)
{
	return task_list_find(process->threads, process->id.pid, process->id.pid);
}

static void report_stuck(struct inquiry *inquiry, const struct task *process)
{
	const struct suspicion *earlier = inquiry_recall(inquiry, concern_of(process));
	const enum status status = process->status[FROM_WCHAN];
	const char *wchan = status == STATUS_OK ? text_chars(process->texts[TEXT_WCHAN]) : "";
	char place[96] = "";

	if (wchan[0])
		string_printf(place, sizeof place, ", in %s", wchan);
	else if (status == STATUS_DENIED)
		string_printf(place, sizeof place, " (only its owner is told where)");

	/* A pause after which it ran again does not add to this one. */
	const bool goes_on = earlier && earlier->last_ns == inquiry->frame->before->time_ns;
	const double waited_s =
		(goes_on ? earlier->tally : 0) +
		seconds(inquiry->frame->now->time_ns - inquiry->frame->before->time_ns);
	struct suspicion *suspicion = inquiry_report(
		inquiry, concern_of(process),
		"check the disk, file server or process that it waits for, and dmesg",
		"stuck in state D for at least %s%s", units_duration(waited_s).text, place);
	if (!suspicion)
		return;
	suspicion->tally = waited_s;
	if (!goes_on && !(earlier && earlier->is_raised)) {
		suspicion->first_ns = suspicion->last_ns;
		suspicion->is_raised = false;
	}
}

void rule_stuck(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->active.count; i++) {
		const struct task *process = inquiry->active.items[i].task;
		const struct task *before = inquiry->active.items[i].task_before;

		if (!is_uninterruptible(process) || !is_uninterruptible(before))
			continue;

		/* The state is the main thread's, but the CPU time may be that of the others. */
		const bool has_run = !is_motionless(process, before);
		if (has_run && process->fields[FIELD_THREADS] > 1 &&
		    process->fields[FIELD_THREADS] <= MOST_THREADS_READ)
			inquiry_want(inquiry, process, ORIGIN(FROM_THREADS));
		if (has_run && !is_motionless(main_thread(process), main_thread(before)))
			continue;
		inquiry_want(inquiry, process, ORIGIN(FROM_WCHAN));
		report_stuck(inquiry, process);
	}
}
