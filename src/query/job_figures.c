#include "job_figures.h"

#include "proctop/model/memory_limit.h"
#include "rates.h"

static enum list_id list_of(const struct item *holder)
{
	return holder->kind == ITEM_JOB || holder->kind == ITEM_STEP ? LIST_JOBS : LIST_CGROUPS;
}

/* Pairs the item with its former self. */
static struct member holder_member(const struct frame *frame, const struct item *holder)
{
	const enum list_id list = list_of(holder);

	return item_member(frame, list, (size_t)(holder - frame->now->lists[list]->all.items));
}

static struct value scaled(const struct item *holder, enum alloc_field field, double unit)
{
	if (!item_has(holder, field))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)holder->fields[field] / unit);
}

/* A limit is absent both where none is set and where no cgroup could be read. */
static struct value limit(const struct item *holder, enum alloc_field field, double unit)
{
	const bool is_readable =
		field == ALLOC_CPUS ? holder->known != 0 : item_has(holder, ALLOC_MEM_CHARGED);

	if (!item_has(holder, field) && is_readable)
		return value_missing(STATUS_NONE);
	return scaled(holder, field, unit);
}

/* The node runs out before a limit that is larger than its memory. */
static struct value binding_limit(const struct frame *frame, const struct item *holder)
{
	const enum alloc_field field = item_memory_limit(holder).field;
	const struct value node = frame->now->system[SYSTEM_MEM_TOTAL];
	struct value bytes = limit(holder, field, 1);

	if (value_is_known(node) && field != ALLOC_MEMSW_LIMIT)
		bytes.number = MIN(bytes.number, node.number);
	return bytes;
}

static struct value charged(const struct item *holder)
{
	const struct value used = item_memory_used(holder);

	return value_is_known(used) ? used : scaled(holder, ALLOC_MEM_CHARGED, 1);
}

static struct value throttled(const struct frame *frame, const struct item *holder)
{
	const struct member member = holder_member(frame, holder);
	const struct value periods = item_growth(&member, ALLOC_PERIODS);
	const struct value held = item_growth(&member, ALLOC_THROTTLED_PERIODS);

	if (!item_has(holder, ALLOC_QUOTA) && !item_has(holder, ALLOC_PERIODS) &&
	    item_has(holder, ALLOC_CPU_TIME))
		return value_of(0);
	if (!value_is_known(periods) || !value_is_known(held))
		return value_plus(periods, held);
	return value_of(periods.number > 0 ? MIN(100 * held.number / periods.number, 100) : 0);
}

static struct value cpu_used(const struct frame *frame, const struct item *holder)
{
	const struct member member = holder_member(frame, holder);

	return item_share(&member, ALLOC_CPU_TIME);
}

static struct value figure(const struct frame *frame, const struct item *holder,
			   enum alloc_field field)
{
	switch (field) {
	case ALLOC_CPUS:
		return limit(holder, field, 1000);
	case ALLOC_MEM_LIMIT:
		return binding_limit(frame, holder);
	case ALLOC_MEM_HIGH:
		return limit(holder, field, 1);
	case ALLOC_MEM_CHARGED:
		return charged(holder);
	case ALLOC_THROTTLED_PERIODS:
		return throttled(frame, holder);
	case ALLOC_CPU_TIME:
		return cpu_used(frame, holder);
	default:
		return scaled(holder, field, field >= ALLOC_PRESSURE_CPU ? 100 : 1);
	}
}

struct value holder_figure(const struct frame *frame, const struct item *holder,
			   enum alloc_field field)
{
	const int64_t read_ns = frame->now->lists[list_of(holder)]->read_ns;
	const struct value value = figure(frame, holder, field);

	if (read_ns >= frame->now->time_ns)
		return value;
	/* The cgroups' files have not answered yet for this sample. */
	if (!read_ns || !value_is_known(value))
		return value_missing(read_ns ? value.status : STATUS_PENDING);
	return (struct value){ .number = value.number, .status = STATUS_STALE };
}

struct value holder_limited_use(const struct frame *frame, const struct item *holder)
{
	const struct value used = holder_figure(frame, holder, ALLOC_MEM_CHARGED);

	if (item_memory_limit(holder).field != ALLOC_MEMSW_LIMIT)
		return used;
	return value_plus(used, holder_figure(frame, holder, ALLOC_MEM_SWAP));
}
