#include "columns.h"
#include "proctop/derive/rates.h"

static struct value pool_in_use(const struct snapshot *now)
{
	struct value unused = now->system[SYSTEM_HUGETLB_FREE];

	unused.number = -unused.number;
	return value_plus(now->system[SYSTEM_HUGETLB_TOTAL], unused);
}

bool hugetlb_may_be_in_use(const struct snapshot *now)
{
	return now->system[SYSTEM_HUGETLB_TOTAL].number > now->system[SYSTEM_HUGETLB_FREE].number;
}

/* `status` is open to all, but misses pages that came with another process's page tables. */
MEASURE(mapped)
{
	const struct snapshot *now = interval->now;
	const struct task *process = member->task;
	struct value counted = task_gauge(process, FIELD_HUGETLB);
	struct value walked = value_plus(task_gauge(process, FIELD_HUGETLB_PRIVATE),
					 task_gauge(process, FIELD_HUGETLB_SHARED));

	if (value_is_known(pool_in_use(now)) && !hugetlb_may_be_in_use(now))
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

/* Without smaps, any of a process's pages may be shared. */
MEASURE(maybe_shared)
{
	struct value size = mapped(interval, member, argument);

	size.number = MAX(size.number - task_gauge(member->task, FIELD_HUGETLB_PRIVATE).number, 0);
	return size;
}

/*
 * The kernel tells how much of a process's pages is shared, and not with whom. This is the least
 * that the members can hold, and partial where the pool leaves room for more.
 */
static struct value of_one_host(const struct interval *interval, const struct row *row)
{
	static const struct column all = { .total = TOTAL_SUM,
					   .flags = COLUMN_OF_PROCESS,
					   .part.of = mapped };
	static const struct column all_shared = { .total = TOTAL_SUM,
						  .flags = COLUMN_OF_PROCESS,
						  .part.of = maybe_shared };
	static const struct column most_shared = { .total = TOTAL_MAX,
						   .flags = COLUMN_OF_PROCESS,
						   .part.of = maybe_shared };
	struct value size = column_value(&all, interval, row);

	if (size.number <= 0)
		return size;

	const struct value pool = pool_in_use(member_interval(interval, row->members)->now);
	const double least = size.number - column_value(&all_shared, interval, row).number +
			     column_value(&most_shared, interval, row).number;

	if (value_is_known(pool))
		size.number = MIN(size.number, pool.number);
	if (least < size.number)
		size = (struct value){ .number = least, .status = STATUS_PARTIAL };
	return size;
}

/* Partial if only one is known. */
static struct value plus_known(struct value a, struct value b)
{
	if (value_is_known(a) == value_is_known(b))
		return value_plus(a, b);
	return (struct value){ .number = value_is_known(a) ? a.number : b.number,
			       .status = STATUS_PARTIAL };
}

/* A row's members are in the order of their nodes. */
static size_t count_on_first_host(const struct member *members, size_t count)
{
	size_t same = 1;

	if (!count || members[count - 1].interval == members[0].interval)
		return count;
	while (members[same].interval == members[0].interval)
		same++;
	return same;
}

struct value hugetlb_of_row(const struct interval *interval, const struct row *row)
{
	struct row part = *row;

	part.member_count = count_on_first_host(row->members, row->member_count);

	struct value sum = of_one_host(interval, &part);
	for (size_t done = part.member_count; done < row->member_count; done += part.member_count) {
		part.members = row->members + done;
		part.member_count = count_on_first_host(part.members, row->member_count - done);
		sum = plus_known(sum, of_one_host(interval, &part));
	}
	return sum;
}

struct value hugetlb_added_to(struct value pss, const struct interval *interval,
			      const struct row *row)
{
	const struct value hugetlb = hugetlb_of_row(interval, row);

	return !value_is_known(pss) && hugetlb.number <= 0 ? pss : plus_known(pss, hugetlb);
}
