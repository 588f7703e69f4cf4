/* The rule about how I/O is asked for. */
#include "proctop/base/buffer.h"
#include "rates.h"
#include "rules.h"

/* Per cent of one CPU: so many system calls cannot cost less. */
#define LEAST_CPU 0.15
/* System time is sampled at the timer's ticks, which a process that runs less can miss for good. */
#define SAMPLED_CPU 10.0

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

static void report_requests(struct inquiry *inquiry, const struct task *process,
			    struct requests requests, bool are_writes)
{
	/* The counts cover sockets, eventfds and devices too, where small requests may be right. */
	const char *advice = requests.mean_bytes < 0.5
				     ? "most move nothing: wait for data with poll(), not in a loop"
				     : "on a file or pipe, buffer them or use a larger block size";
	struct suspicion *suspicion = inquiry_report(
		inquiry, concern_of(process), advice, "%s %s a second of only %.0f byte%s each",
		units_count(requests.per_s).text, are_writes ? "writes" : "reads",
		requests.mean_bytes,
		requests.mean_bytes > 0.5 && requests.mean_bytes < 1.5 ? "" : "s");

	suspicion_set(suspicion, are_writes ? NUMBER_WRITE_OPS : NUMBER_READ_OPS, requests.per_s);
	suspicion_set(suspicion, NUMBER_REQUEST_SIZE, requests.mean_bytes);
}

static void examine_requests(struct inquiry *inquiry, const struct member *member)
{
	const double cpu = task_share(inquiry->frame, member, FIELD_CPU_TIME).number;
	const bool only_computes =
		cpu >= SAMPLED_CPU &&
		task_share(inquiry->frame, member, FIELD_SYSTEM_TIME).number == 0;

	/* Even where the view has read its `io`: all views have the same findings. */
	if (only_computes && !inquiry_recall(inquiry, concern_of(member->process)))
		return;

	const struct requests reads = tiny_requests(inquiry, member, FIELD_READ, FIELD_READ_OPS);
	const struct requests writes = tiny_requests(inquiry, member, FIELD_WRITE, FIELD_WRITE_OPS);
	const bool are_writes = writes.per_s >= reads.per_s;
	const struct requests worse = are_writes ? writes : reads;

	if (worse.per_s > 0 || cpu >= LEAST_CPU)
		inquiry_want(inquiry, member->process, ORIGIN(FROM_IO));
	if (worse.per_s > 0)
		report_requests(inquiry, member->process, worse, are_writes);
}

void rule_small_io(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->active.count; i++)
		examine_requests(inquiry, &inquiry->active.items[i]);
}
