#include "proctop/derive/job_figures.h"

#include "proctop/derive/rates.h"
#include "proctop/model/job.h"
#include "proctop/model/memory_limit.h"

uint64_t job_hash(const struct task *process)
{
	const enum job_kind kind = task_job_kind(process);

	if (kind == JOB_STRAY)
		return span_hash(span_of(job_kind_name(kind))) +
		       (uint64_t)process->fields[FIELD_UID];
	return kind == JOB_NONE
		       ? 0
		       : span_hash(span_of(text_chars(process->texts[TEXT_JOB]))) * 31 + kind;
}

uint64_t step_hash(const struct task *process)
{
	if (!process->texts[TEXT_STEP])
		return job_hash(process);
	return job_hash(process) ^ span_hash(span_of(process->texts[TEXT_STEP]->chars)) << 1;
}

static enum list_id list_of(const struct entity *allocation)
{
	return allocation->kind == ENTITY_JOB || allocation->kind == ENTITY_STEP ? LIST_JOBS
										 : LIST_CGROUPS;
}

/* Pairs the entity with its former self. */
static struct member allocation_member(const struct interval *interval,
				       const struct entity *allocation)
{
	const enum list_id list = list_of(allocation);

	return entity_member(interval, list,
			     (size_t)(allocation - interval->now->lists[list]->all.items));
}

static struct value scaled(const struct entity *allocation, enum alloc_field field, double unit)
{
	if (!entity_has(allocation, field))
		return value_missing(STATUS_UNSUPPORTED);
	return value_of((double)allocation->fields[field] / unit);
}

/* A limit is absent both where none is set and where no cgroup could be read. */
static struct value limit(const struct entity *allocation, enum alloc_field field, double unit)
{
	const bool is_readable = field == ALLOC_CPUS ? entity_has_any(allocation)
						     : entity_has(allocation, ALLOC_MEM_CHARGED);

	if (!entity_has(allocation, field) && is_readable)
		return value_missing(STATUS_NONE);
	return scaled(allocation, field, unit);
}

/* The node runs out before a limit that is larger than its memory. */
static struct value binding_limit(const struct interval *interval, const struct entity *allocation)
{
	const enum alloc_field field = entity_memory_limit(allocation).field;
	const struct value host = interval->now->system[SYSTEM_MEM_TOTAL];
	struct value bytes = limit(allocation, field, 1);

	if (value_is_known(host) && field != ALLOC_MEMSW_LIMIT)
		bytes.number = MIN(bytes.number, host.number);
	return bytes;
}

static struct value charged(const struct entity *allocation)
{
	const struct value used = entity_memory_used(allocation);

	return value_is_known(used) ? used : scaled(allocation, ALLOC_MEM_CHARGED, 1);
}

static struct value throttled(const struct interval *interval, const struct entity *allocation)
{
	const struct member member = allocation_member(interval, allocation);
	const struct value periods = entity_growth(&member, ALLOC_PERIODS);
	const struct value held = entity_growth(&member, ALLOC_THROTTLED_PERIODS);

	if (!entity_has(allocation, ALLOC_QUOTA) && !entity_has(allocation, ALLOC_PERIODS) &&
	    entity_has(allocation, ALLOC_CPU_TIME))
		return value_of(0);
	if (!value_is_known(periods) || !value_is_known(held))
		return value_plus(periods, held);
	return value_of(periods.number > 0 ? MIN(100 * held.number / periods.number, 100) : 0);
}

static struct value cpu_used(const struct interval *interval, const struct entity *allocation)
{
	const struct member member = allocation_member(interval, allocation);

	return entity_share(&member, ALLOC_CPU_TIME);
}

static struct value figure(const struct interval *interval, const struct entity *allocation,
			   enum alloc_field field)
{
	switch (field) {
	case ALLOC_CPUS:
		return limit(allocation, field, 1000);
	case ALLOC_MEM_LIMIT:
		return binding_limit(interval, allocation);
	case ALLOC_MEM_HIGH:
		return limit(allocation, field, 1);
	case ALLOC_MEM_CHARGED:
		return charged(allocation);
	case ALLOC_THROTTLED_PERIODS:
		return throttled(interval, allocation);
	case ALLOC_CPU_TIME:
		return cpu_used(interval, allocation);
	default:
		return scaled(allocation, field, field >= ALLOC_PRESSURE_CPU ? 100 : 1);
	}
}

struct value allocation_figure(const struct interval *interval, const struct entity *allocation,
			       enum alloc_field field)
{
	const int64_t read_ns = interval->now->lists[list_of(allocation)]->read_ns;
	const struct value value = figure(interval, allocation, field);

	if (read_ns >= interval->now->time_ns)
		return value;
	/* The cgroups' files have not answered yet for this sample. */
	if (!read_ns || !value_is_known(value))
		return value_missing(read_ns ? value.status : STATUS_PENDING);
	return (struct value){ .number = value.number, .status = STATUS_STALE };
}

struct value allocation_limited_use(const struct interval *interval,
				    const struct entity *allocation)
{
	const struct value used = allocation_figure(interval, allocation, ALLOC_MEM_CHARGED);

	if (entity_memory_limit(allocation).field != ALLOC_MEMSW_LIMIT)
		return used;
	return value_plus(used, allocation_figure(interval, allocation, ALLOC_MEM_SWAP));
}
