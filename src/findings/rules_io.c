/* The rule about how I/O is asked for. */
#include "proctop/base/buffer.h"
#include "proctop/derive/rates.h"
#include "rules.h"

/* Per cent of one CPU: so many system calls cannot cost less. */
#define LEAST_CPU 0.15
/* System time is sampled at the timer's ticks, which a process that runs less can miss for good. */
#define SAMPLED_CPU 10.0

static const struct hysteresis many_requests = { 10000, 5000 }; /* a second */
static const struct hysteresis tiny_request = { 500, 1000 };	/* bytes */

struct requests {
	double per_s;
	double mean_bytes;
};

/* None unless they are many and tiny. */
static struct requests tiny_requests(const struct rule_context *context,
				     const struct member *member, enum field bytes,
				     enum field calls)
{
	const struct finding_subject subject = subject_of(member->process);
	const double per_s = task_rate(context->interval, member, calls).number;
	const struct value volume = task_rate(context->interval, member, bytes);

	if (per_s < rule_context_threshold(context, subject, many_requests) ||
	    !value_is_known(volume) ||
	    volume.number / per_s > rule_context_threshold(context, subject, tiny_request))
		return (struct requests){ 0 };
	return (struct requests){ per_s, volume.number / per_s };
}

static void report_requests(struct rule_context *context, const struct task *process,
			    struct requests requests, bool are_writes)
{
	/* The counts cover sockets, eventfds and devices too, where small requests may be right. */
	const char *advice =
		requests.mean_bytes < 0.5
			? "most calls move no data: wait for data with poll(), not in a loop"
			: "on a file or pipe, buffer them or use a larger block size";
	struct pending_finding *pending = rule_context_report(
		context, subject_of(process), advice, "%s %s a second of only %.0f byte%s each",
		units_count(requests.per_s).text, are_writes ? "writes" : "reads",
		requests.mean_bytes,
		requests.mean_bytes > 0.5 && requests.mean_bytes < 1.5 ? "" : "s");

	pending_finding_set(pending, are_writes ? NUMBER_WRITE_OPS : NUMBER_READ_OPS,
			    requests.per_s);
	pending_finding_set(pending, NUMBER_REQUEST_SIZE, requests.mean_bytes);
}

static void examine_requests(struct rule_context *context, const struct member *member)
{
	const double cpu = task_share(context->interval, member, FIELD_CPU_TIME).number;
	const bool only_computes =
		cpu >= SAMPLED_CPU &&
		task_share(context->interval, member, FIELD_SYSTEM_TIME).number == 0;

	/* Even where the view has read its `io`: all views have the same findings. */
	if (only_computes && !rule_context_recall(context, subject_of(member->process)))
		return;

	const struct requests reads = tiny_requests(context, member, FIELD_READ, FIELD_READ_OPS);
	const struct requests writes = tiny_requests(context, member, FIELD_WRITE, FIELD_WRITE_OPS);
	const bool are_writes = writes.per_s >= reads.per_s;
	const struct requests worse = are_writes ? writes : reads;

	if (worse.per_s > 0 || cpu >= LEAST_CPU)
		rule_context_want(context, member->process, PROC_FILE(FROM_IO));
	if (worse.per_s > 0)
		report_requests(context, member->process, worse, are_writes);
}

void rule_small_io(struct rule_context *context)
{
	for (size_t i = 0; i < context->active.count; i++)
		examine_requests(context, &context->active.items[i]);
}
