/* The rule about how I/O is asked for. */
#include "proctop/base/buffer.h"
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
