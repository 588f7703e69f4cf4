#include "proctop/derive/rates.h"

#include "proctop/base/clock.h"
#include "proctop/derive/ended.h"

/* Start times are in ticks, rounded down. */
#define START_TIME_STEP_NS (10 * NS_PER_MS)

bool member_may_have_run(const struct member *member)
{
	const struct task *now = member->task;
	const struct task *before = member->task_before;

	if (task_has_ended(now))
		return false;
	return !before || !now->exact_cpu || !before->exact_cpu ||
	       now->fields[FIELD_CPU_TIME] != before->fields[FIELD_CPU_TIME];
}

/* Uses each reading's own time: a scan takes a while, so the interval would be off. */
static struct value counter_rate(struct reading before, struct reading now)
{
	if (now.status != STATUS_OK)
		return value_missing(status_is_known(now.status) ? STATUS_BLOCKED : now.status);
	if (before.status != STATUS_OK || now.time_ns <= before.time_ns || now.count < before.count)
		return value_missing(STATUS_PENDING);
	return value_of((double)(now.count - before.count) / seconds(now.time_ns - before.time_ns));
}

static struct reading task_reading(const struct snapshot *snapshot, const struct task *task,
				   enum field field)
{
	const enum proc_file file = field_proc_file(field);
	const int64_t read_ns = task_read_ns(task, file);

	return (struct reading){
		.count = (uint64_t)task_field(task, field),
		.time_ns =
			proc_file_has(file, OWN_TIME) ? read_ns : MAX(read_ns, snapshot->time_ns),
		.status = task_status(task, field),
	};
}

bool task_was_born_within(const struct interval *interval, const struct task *task)
{
	return interval->before && interval->before->boot_ns &&
	       task->id.start_ns >= interval->before->boot_ns - START_TIME_STEP_NS;
}

/* Most counters of a task that ran have not moved. */
static bool has_stood_still(const struct member *member, enum field field)
{
	const struct task *now = member->task;
	const struct task *before = member->task_before;
	const enum proc_file file = field_proc_file(field);

	return task_status(now, field) == STATUS_OK && task_status(before, field) == STATUS_OK &&
	       now->fields[field] == before->fields[field] && now->gaps[file] == before->gaps[file];
}

/* What `stat` then shows may have happened in any of several intervals. */
static bool stat_lags(const struct member *member)
{
	return member->task != member->task_before && member->task_before &&
	       member_may_have_run(member) &&
	       (task_stat_lags(member->task) || task_stat_lags(member->task_before));
}

struct value task_rate(const struct interval *interval, const struct member *member,
		       enum field field)
{
	const enum proc_file proc_file = field_proc_file(field);
	const bool needs_running = !proc_file_has(proc_file, OWN_TIME);

	if (proc_file == FROM_STAT && stat_lags(member))
		return value_missing(STATUS_PENDING);
	/* Most tasks share their record with the sample before. */
	if (needs_running && member->task == member->task_before &&
	    task_status(member->task, field) == STATUS_OK)
		return value_of(0);
	if (task_has_ended(member->task))
		return ended_rate(interval, member, field);
	if (!status_is_known(task_status(member->task, field)))
		return value_missing(task_status(member->task, field));
	if (needs_running && member->task_before &&
	    (has_stood_still(member, field) ||
	     (proc_file == FROM_STAT && task_stat_lags(member->task_before))))
		return value_of(0);

	const struct reading now = task_reading(interval->now, member->task, field);
	struct reading before = { .status = STATUS_PENDING };
	uint8_t gaps_before = 0;

	if (member->task_before) {
		before = task_reading(interval->before, member->task_before, field);
		gaps_before = member->task_before->gaps[proc_file];
	} else if (task_was_born_within(interval, member->task)) {
		before = (struct reading){ 0, interval->before->time_ns, STATUS_OK };
	}
	/* It may have been read only once, but what did not run did nothing. */
	if (needs_running && now.status == STATUS_OK && before.status != STATUS_OK &&
	    !member_may_have_run(member))
		return value_of(0);

	struct value rate = counter_rate(before, now);
	if (value_is_known(rate) && member->task->gaps[proc_file] != gaps_before)
		rate.status = STATUS_PARTIAL;
	return rate;
}

struct value task_share(const struct interval *interval, const struct member *member,
			enum field field)
{
	struct value share = task_rate(interval, member, field);

	share.number *= 100.0 / (double)NS_PER_S;
	return share;
}

double task_cpu_with_children(const struct interval *interval, const struct member *member)
{
	return task_share(interval, member, FIELD_CPU_TIME).number +
	       task_share(interval, member, FIELD_CPU_CHILDREN).number;
}

double system_growth(const struct interval *interval, enum system_field field)
{
	const struct value now = interval->now->system[field];
	const struct value before = interval->before->system[field];

	return value_is_known(now) && value_is_known(before) ? MAX(now.number - before.number, 0)
							     : 0;
}

struct value entity_growth(const struct member *member, unsigned field)
{
	const struct entity *before = member->entity_before;

	if (!entity_has(member->entity, field))
		return value_missing(STATUS_UNSUPPORTED);
	if (!before || !entity_has(before, field) || member->entity_interval_s <= 0 ||
	    member->entity->fields[field] < before->fields[field])
		return value_missing(STATUS_PENDING);
	return value_of((double)(member->entity->fields[field] - before->fields[field]));
}

struct value entity_rate(const struct member *member, unsigned field)
{
	struct value rate = entity_growth(member, field);

	if (value_is_known(rate))
		rate.number /= member->entity_interval_s;
	return rate;
}

struct value entity_share(const struct member *member, unsigned field)
{
	struct value share = entity_rate(member, field);

	share.number *= 100.0 / (double)NS_PER_S;
	return share;
}

/* Idle, iowait and steal can run backwards; that counts as nothing, so shares stay in range. */
static double ticks_in(const struct member *member, int states)
{
	double ticks = 0;

	for (unsigned field = 0; field < CPU_TIME_COUNT; field++)
		if (states & CPU_STATE(field))
			ticks += entity_growth(member, field).number;
	return ticks;
}

struct value cpu_ticks(const struct interval *interval, const struct member *member, int states)
{
	bool has_ever_ticked = false;
	bool has_the_states = false;

	(void)interval;
	for (unsigned field = 0; field < CPU_TIME_COUNT; field++) {
		has_ever_ticked |= member->entity->fields[field] != 0;
		has_the_states |= states & CPU_STATE(field) && entity_has(member->entity, field);
	}
	if (!has_ever_ticked || !has_the_states) /* some sandboxes print only zeros */
		return value_missing(STATUS_UNSUPPORTED);
	if (ticks_in(member, CPU_IN_ANY) == 0)
		return value_missing(STATUS_PENDING);
	return value_of(ticks_in(member, states));
}

struct member entity_member(const struct interval *interval, enum list_id list, size_t index)
{
	const struct entity_list *now = interval->now->lists[list];
	const struct entity_list *before = interval->before ? interval->before->lists[list] : NULL;
	const bool is_of_a_process = list == LIST_MAPPINGS;
	struct member member = { .entity = &now->all.items[index],
				 .interval = interval->host ? interval : NULL };

	if (!before ||
	    (is_of_a_process && !task_id_equal(interval->before->detail, interval->now->detail)))
		return member;
	member.entity_before = entity_list_find(before, member.entity, index);
	member.entity_interval_s = seconds(now->read_ns - before->read_ns);
	return member;
}

struct member thread_member(const struct member *process, const struct task *thread)
{
	const struct task_list *before =
		process->task_before ? process->task_before->threads : NULL;

	return (struct member){
		.task = thread,
		.task_before = task_list_find_id(before, thread->id),
		.process = process->task,
		.interval = process->interval,
	};
}
