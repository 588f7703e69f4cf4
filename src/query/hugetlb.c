#include "hugetlb.h"

#include "rates.h"

static struct value pool_in_use(const struct snapshot *now)
{
	struct value unused = now->system[SYSTEM_HUGETLB_FREE];

	unused.number = -unused.number;
	return value_plus(now->system[SYSTEM_HUGETLB_TOTAL], unused);
}

static bool may_be_in_use(const struct snapshot *now)
{
	return now->system[SYSTEM_HUGETLB_TOTAL].number > now->system[SYSTEM_HUGETLB_FREE].number;
}

bool hugetlb_is_in_use(const struct query *query)
{
	for (size_t i = 0; i < query->nodes.count; i++)
		if (query->nodes.items[i].frame.now &&
		    may_be_in_use(query->nodes.items[i].frame.now))
			return true;
	return false;
}

/* `status` is open to all, but misses pages that came with another process's page tables. */
static struct value mapped_by(const struct snapshot *now, const struct task *process)
{
	struct value counted = task_gauge(process, FIELD_HUGETLB);
	struct value walked = value_plus(task_gauge(process, FIELD_HUGETLB_PRIVATE),
					 task_gauge(process, FIELD_HUGETLB_SHARED));

	if (value_is_known(pool_in_use(now)) && !may_be_in_use(now))
		return value_of(0);
	if (process->read_ns[FROM_SMAPS] < now->time_ns)
		walked.status = status_worse(walked.status, STATUS_STALE);
	if (task_memory_is_stale(process, now->time_ns) && counted.number > 0)
		counted.status = status_worse(counted.status, STATUS_STALE);
	if (value_is_known(walked) &&
	    (!value_is_known(counted) ||
	     task_gauge(process, FIELD_HUGETLB_SHARED).number > counted.number))
		return walked;
	return counted;
}

/* The kernel tells how much of a process's pages is shared, and not with whom. */
struct bounds {
	double all;
	double private;
	double most_shared;
};

struct tally {
	struct value sum;
	size_t known;
	enum status missing; /* STATUS_OK while nothing is */
};

static void add_process(struct tally *tally, struct bounds *bounds, const struct snapshot *now,
			const struct task *process)
{
	const struct value mapped = mapped_by(now, process);
	const double private =
		MIN(task_gauge(process, FIELD_HUGETLB_PRIVATE).number, mapped.number);

	if (!value_is_known(mapped)) {
		if (tally->missing == STATUS_OK || mapped.status < tally->missing)
			tally->missing = mapped.status;
		return;
	}
	bounds->all += mapped.number;
	bounds->private += private;
	bounds->most_shared = MAX(bounds->most_shared, mapped.number - private);
	tally->sum.status = status_worse(tally->sum.status, mapped.status);
	tally->known++;
}

/* Adds the least that they can hold. It is partial where the pool leaves room for more. */
static void add_node(struct tally *tally, struct bounds bounds, const struct frame *frame)
{
	const struct value pool = pool_in_use(frame->now);
	const double most = value_is_known(pool) ? MIN(bounds.all, pool.number) : bounds.all;
	const double least = MIN(bounds.private + bounds.most_shared, most);

	tally->sum.number += least;
	if (frame->host && frame->host->state == HOST_SLOW)
		tally->sum.status = status_worse(tally->sum.status, STATUS_STALE);
	if (least < most)
		tally->sum.status = STATUS_PARTIAL;
}

struct value hugetlb_of_row(const struct frame *frame, const struct row *row)
{
	const struct member *members = row->members;
	struct tally tally = { .missing = STATUS_OK };
	struct bounds bounds = { 0 };

	for (size_t i = 0; i < row->member_count; i++) {
		const struct frame *node = member_frame(frame, &members[i]);

		if (!i || members[i].process != members[i - 1].process)
			add_process(&tally, &bounds, node->now, members[i].process);
		if (i + 1 < row->member_count && members[i + 1].frame == members[i].frame)
			continue;
		add_node(&tally, bounds, node);
		bounds = (struct bounds){ 0 };
	}
	if (!tally.known && tally.missing)
		return value_missing(tally.missing);
	if (tally.missing || (frame->lacks_hosts && !row_task(row)))
		tally.sum.status = STATUS_PARTIAL;
	return tally.sum;
}
