/* Which threads run on which of the CPUs that they are allowed. */
#include <errno.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"
#include "proctop/derive/rates.h"
#include "proctop/model/job.h"
#include "proctop/query/jobs.h"

static int compare_cpus(const void *left, const void *right)
{
	return COMPARE(((const struct mapped_cpu *)left)->number,
		       ((const struct mapped_cpu *)right)->number);
}

/* A thread may have been given a CPU that its process's main thread lacks. */
static struct mapped_cpu *cpu_of(struct cpu_map *map, int number)
{
	const struct mapped_cpu key = { .number = number };

	if (!ARRAY_FIND(&map->cpus, &key, compare_cpus) && ARRAY_PUSH(&map->cpus, key))
		ARRAY_SORT(&map->cpus, compare_cpus);

	struct mapped_cpu *cpu = ARRAY_FIND(&map->cpus, &key, compare_cpus);
	if (!cpu)
		map->status = STATUS_PENDING;
	return cpu;
}

static void add_thread(struct cpu_map *map, const struct interval *interval,
		       const struct member *thread)
{
	const struct task *task = thread->task;
	const struct value load = task_share(interval, thread, FIELD_CPU_TIME);
	const bool has_run = load.number > 0 || task->fields[FIELD_STATE] == 'R';
	struct mapped_cpu *cpu = has_run && status_is_known(task_status(task, FIELD_LAST_CPU))
					 ? cpu_of(map, (int)task->fields[FIELD_LAST_CPU])
					 : NULL;

	if (!value_is_known(load))
		map->status = status_worse(map->status, STATUS_PARTIAL);
	if (!cpu) {
		map->idle++;
		return;
	}
	if (cpu->thread_count < MAP_THREAD_LIMIT)
		cpu->tids[cpu->thread_count] = task->id.tid;
	cpu->thread_count++;
	cpu->load += load.number;
	map->running++;
}

static void add_allowed(struct cpu_map *map, const struct text *list)
{
	int_array numbers = { 0 };
	const int result = number_list_parse(span_of(text_chars(list)), HIGHEST_CPU, &numbers);

	if (result == -ENOMEM)
		map->status = STATUS_PENDING;
	for (size_t i = 0; result == 0 && i < numbers.count; i++)
		cpu_of(map, numbers.items[i]);
	free(numbers.items);
}

static void add_process(struct cpu_map *map, const struct interval *interval,
			const struct member *process)
{
	const struct task_list *threads = process->task->threads;

	for (size_t i = 0; threads && i < threads->count; i++) {
		const struct member thread = thread_member(process, threads->tasks[i]);

		add_thread(map, interval, &thread);
	}
	if (!threads)
		map->status = status_worse(map->status, STATUS_PARTIAL);
}

static struct member whole_process(const struct interval *interval, const struct member *member)
{
	const struct task_list *before = interval->before ? interval->before->processes : NULL;

	return (struct member){ .task = member->process,
				.task_before = task_list_find_id(before, member->process->id),
				.process = member->process };
}

/* The extern step only holds the job's place, and is not bound to its CPUs. */
static bool is_bound(const struct row *row, const struct task *process)
{
	return row->member_count == 1 ||
	       !span_is(span_of(text_chars(process->texts[TEXT_STEP])), "extern");
}

void cpu_map_build(struct cpu_map *map, const struct query *query, const struct row *row)
{
	const struct interval *interval = member_interval(&query->interval, row->members);
	const struct entity *allocation =
		row_is_of_job(row) && row->label_column->part.argument == TEXT_JOB
			? snapshot_job(interval->now, row->members[0].process)
			: NULL;

	*map = (struct cpu_map){ .cpus = { map->cpus.items, 0, map->cpus.capacity } };
	if (allocation)
		add_allowed(map, allocation->note);
	for (size_t i = 0;
	     i < row->member_count && row->members[i].interval == row->members[0].interval; i++) {
		const struct member process = whole_process(interval, &row->members[i]);

		if (is_bound(row, process.task))
			add_allowed(map, process.task->texts[TEXT_CPUS_ALLOWED]);
		add_process(map, interval, &process);
	}
	if (!map->running && !map->idle)
		map->status = interval->is_past ? STATUS_UNRECORDED : STATUS_PENDING;
}

void cpu_map_free(struct cpu_map *map)
{
	free(map->cpus.items);
}
