#include "proctop/derive/ended.h"

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"

static double interval_s(const struct interval *interval)
{
	return interval->before ? seconds(interval->now->time_ns - interval->before->time_ns) : 0;
}

static bool is_in_run(enum field field, enum field first)
{
	return field >= first && field < first + IO_COUNTER_COUNT;
}

struct value ended_rate(const struct interval *interval, const struct member *member,
			enum field field)
{
	const struct task *ended = member->task;
	const enum field named =
		field == FIELD_CPU_TIME ? FIELD_NAMED_CPU : FIELD_NAMED_READ + (field - FIELD_READ);

	if (field == FIELD_CPU_CHILDREN || is_in_run(field, FIELD_CHILDREN_READ))
		return value_of(0);
	/* These two only say how the CPU time divides. */
	if (field == FIELD_USER_TIME || field == FIELD_SYSTEM_TIME)
		return bits_has(ended->known, field) ? value_of(0)
						     : value_missing(STATUS_UNSUPPORTED);
	if (field != FIELD_CPU_TIME && !is_in_run(field, FIELD_READ))
		return value_missing(STATUS_NONE);
	if (member->task_before) /* it ended in an earlier interval */
		return value_of(0);
	if (!bits_has(ended->known, named))
		return value_missing(STATUS_NONE);
	if (interval_s(interval) <= 0)
		return value_missing(STATUS_PENDING);
	return value_of((double)MAX(ended->fields[named], 0) / interval_s(interval));
}

bool ended_has_rates(const struct task *ended)
{
	bool has_any = task_field(ended, FIELD_NAMED_CPU) > 0;

	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		has_any |= task_field(ended, FIELD_NAMED_READ + i) > 0;
	return has_any;
}

static double growth_of(const struct member *member, enum field field)
{
	const double before =
		member->task_before ? (double)task_field(member->task_before, field) : 0;

	return MAX((double)task_field(member->task, field) - before, 0);
}

struct value unnamed_children_rate(const struct interval *interval, const struct member *member,
				   enum field field)
{
	const enum field named = field == FIELD_CPU_CHILDREN
					 ? FIELD_NAMED_CPU
					 : FIELD_NAMED_READ + (field - FIELD_CHILDREN_READ);
	struct value rate = task_rate(interval, member, field);

	if (rate.number > 0)
		rate.number *=
			MAX(1 - growth_of(member, named) / MAX(growth_of(member, field), 1), 0);
	return rate;
}

/* From the counters themselves: a rate is over the time between two reads, not the interval. */
static struct value amount(const struct interval *interval, const struct member *member,
			   enum field own, enum field of_children, enum field named)
{
	struct value sum = task_rate(interval, member, own);
	struct value children = task_rate(interval, member, of_children);

	if (task_has_ended(member->task)) {
		sum.number *= interval_s(interval);
		/* Without a share of its own, its use is with an ancestor's children. */
		return sum.status == STATUS_NONE ? value_of(0) : sum;
	}
	if (sum.number > 0)
		sum.number = growth_of(member, own);
	if (children.number > 0)
		children.number = MAX(growth_of(member, of_children) - growth_of(member, named), 0);
	return value_plus(sum, children);
}

struct process_use process_use(const struct interval *interval, const struct member *member)
{
	struct process_use use = { .cpu_s = amount(interval, member, FIELD_CPU_TIME,
						   FIELD_CPU_CHILDREN, FIELD_NAMED_CPU) };

	use.cpu_s.number /= (double)NS_PER_S;
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		use.io[i] = amount(interval, member, FIELD_READ + i, FIELD_CHILDREN_READ + i,
				   FIELD_NAMED_READ + i);
	return use;
}
