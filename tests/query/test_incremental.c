/* What is kept up to date from snapshot to snapshot equals what is worked out from scratch. */
#include <stdlib.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/query/query.h"
#include "query/columns/columns.h"
#include "support/random.h"
#include "support/test.h"

enum {
	PIDS = 60,
	SEEDS = 30,
	STEPS = 120,
};

struct world {
	uint64_t seed;
	struct spec spec;
	struct query query;
	struct task *records[PIDS];
	uint64_t sample;
	size_t settled; /* over all steps */
};

static bool one_in(struct world *world, unsigned chances)
{
	return random_below(&world->seed, chances) == 0;
}

static int64_t time_of(const struct world *world)
{
	return (int64_t)world->sample * NS_PER_S;
}

/* Few values, so that there are many ties. */
static void change(struct world *world, struct task *draft)
{
	const enum proc_file file = random_below(&world->seed, PROC_FILE_COUNT);

	for (enum field field = 0; field < FIELD_END_TIME; field++)
		if (field <= FIELD_UID ? !bits_has(draft->known, field) || one_in(world, 2)
				       : one_in(world, 3))
			task_set(draft, field,
				 draft->fields[field] +
					 random_below(&world->seed, 3) * LARGE_RSS / 2);
	task_set(draft, FIELD_STATE, "SSSSRDZT"[random_below(&world->seed, 8)]);
	task_set(draft, FIELD_THREADS, 1 + random_below(&world->seed, 2));
	task_set(draft, FIELD_FLAGS, one_in(world, 5) ? 0x00200000 : 0);
	for (enum proc_file read = 0; read < PROC_FILE_COUNT; read++)
		if (one_in(world, 2))
			task_set_status(draft, read, STATUS_OK, time_of(world));
	task_set_status(draft,
			one_in(world, 3)   ? FROM_SMAPS
			: one_in(world, 3) ? FROM_IO
					   : file,
			one_in(world, 2) ? STATUS_DENIED : STATUS_BLOCKED, 0);
	draft->exact_cpu = !one_in(world, 8);
	text_drop(draft->texts[TEXT_JOB]);
	draft->texts[TEXT_JOB] = one_in(world, 4) ? text_new(span_of("7")) : NULL;
}

static void move_on(struct world *world, pid_t pid, unsigned calm)
{
	struct task **record = &world->records[pid];
	struct task draft;

	if (!one_in(world, calm))
		return;
	if (*record && one_in(world, 4)) {
		task_drop(*record);
		*record = NULL;
		return;
	}
	if (*record && !one_in(world, 8))
		task_copy(&draft, *record);
	else
		task_init(&draft, (struct task_id){ pid, 0, time_of(world) });
	change(world, &draft);
	assert_int_equal(task_commit(record, &draft), 0);
	task_clear(&draft);
}

static struct snapshot *next_snapshot(struct world *world)
{
	struct snapshot *made = snapshot_new();
	const unsigned calm = !world->sample || one_in(world, 20) ? 1 : 10;

	world->sample += !world->sample || !one_in(world, 3);
	made->sample = world->sample;
	made->time_ns = made->wall_ns = made->boot_ns = time_of(world);
	made->processes = task_list_new(PIDS);
	for (pid_t pid = 1; pid < PIDS; pid++) {
		move_on(world, pid, calm);
		if (world->records[pid])
			made->processes->tasks[made->processes->count++] =
				task_hold(world->records[pid]);
	}
	return made;
}

static void choose_order(struct world *world)
{
	const struct column_table all = task_columns();
	const struct column *column;

	do
		column = &all.columns[random_below(&world->seed, (unsigned)all.count)];
	while (!column_is_steady(column));
	string_printf(world->spec.layouts[VIEW_PROCESSES].sort,
		      sizeof world->spec.layouts[VIEW_PROCESSES].sort, "%c%s",
		      one_in(world, 2) ? '+' : '-', column->name);
}

static void start_query(struct query *query, struct spec *spec, enum audience audience)
{
	struct event_list *events = calloc(1, sizeof *events);

	refcount_init(&events->refs);
	assert_int_equal(query_init(query, spec, audience, events), 0);
	event_list_drop(events);
}

static void assert_true_index(struct world *world)
{
	const struct query *query = &world->query;
	const struct process_index *index = &query->hosts.items[0].index;
	const struct value *figures = query->summary.figures;
	const struct member *large = NULL;
	const struct member *changed = NULL;
	const struct member *in_job = NULL;
	int64_t threads = 0;
	int64_t stuck = 0;

	assert_int_equal(index->members.count, query->now->processes->count);
	for (size_t i = 0; i < index->members.count; i++) {
		const struct member *member = &index->members.items[i];
		const struct task *task = query->now->processes->tasks[i];

		assert_ptr_equal(member->task, task);
		assert_ptr_equal(member->task_before,
				 task_list_find_id(query->before ? query->before->processes : NULL,
						   task->id));
		if (task->fields[FIELD_RSS] >= LARGE_RSS)
			assert_ptr_equal(large = process_index_next(index, large, TRAIT_LARGE),
					 member);
		if (task != member->task_before)
			assert_ptr_equal(changed =
						 process_index_next(index, changed, TRAIT_CHANGED),
					 member);
		if (task->texts[TEXT_JOB])
			assert_ptr_equal(in_job = process_index_next(index, in_job, TRAIT_IN_JOB),
					 member);
		threads += task->fields[FIELD_THREADS];
		stuck += task->fields[FIELD_STATE] == 'D';
		world->settled += !(process_index_traits(index, member) & TRAIT_UNSETTLED);
	}
	assert_null(process_index_next(index, large, TRAIT_LARGE));
	assert_null(process_index_next(index, changed, TRAIT_CHANGED));
	assert_null(process_index_next(index, in_job, TRAIT_IN_JOB));
	assert_int_equal((int64_t)figures[FIGURE_THREADS].number, threads);
	assert_int_equal((int64_t)figures[FIGURE_UNINTERRUPTIBLE].number, stuck);
}

/* Naming every PID lists the same rows, by the way that any other selection takes. */
static void assert_table_as_from_scratch(const struct world *world)
{
	const struct table *table = &world->query.table;
	struct spec spec = world->spec;
	struct query fresh;

	for (int pid = 1; pid < PIDS; pid++)
		assert_true(ARRAY_PUSH(&spec.selection.pids, pid));
	start_query(&fresh, &spec, world->query.audience);
	if (world->query.before)
		assert_int_equal(query_accept(&fresh, snapshot_hold(world->query.before)), 1);
	assert_int_equal(query_accept(&fresh, snapshot_hold(world->query.now)), 1);
	assert_int_equal(query_run(&fresh), 0);
	assert_non_null(table->ranking.sort);
	assert_null(fresh.table.ranking.sort);
	assert_int_equal(table->listed.count, fresh.table.listed.count);
	assert_int_equal(table->denied.count, fresh.table.denied.count);
	assert_int_equal(table->rows.count, fresh.table.rows.count);
	for (size_t i = 0; i < table->rows.count; i++) {
		assert_int_equal(table->rows.items[i].member_count, 1);
		assert_int_equal(table->rows.items[i].depth, 0);
		assert_ptr_equal(row_task(&table->rows.items[i]),
				 row_task(&fresh.table.rows.items[i]));
	}
	query_free(&fresh);
	spec_free(&spec);
}

static void run_world(struct world *world, enum audience audience)
{
	start_query(&world->query, &world->spec, audience);
	for (int step = 0; step < STEPS; step++) {
		const struct arrival arrival = { .follows_break = one_in(world, 40) };

		if (!step || one_in(world, 12))
			choose_order(world);
		assert_true(query_receive(&world->query, next_snapshot(world), arrival) >= 0);
		assert_true_index(world);
		if (one_in(world, 20)) { /* another table leaves other rows behind */
			world->spec.grouping = one_in(world, 2) ? GROUP_USER : GROUP_SUBTREE;
			assert_int_equal(query_run(&world->query), 0);
			world->spec.grouping = GROUP_NONE;
		}
		/* A lead-in has no run, and a key makes a second one. */
		for (int runs = one_in(world, 10) ? 0 : 1 + one_in(world, 10); runs; runs--) {
			assert_int_equal(query_run(&world->query), 0);
			assert_table_as_from_scratch(world);
		}
	}
	query_free(&world->query);
	for (size_t i = 0; i < PIDS; i++)
		task_drop(world->records[i]);
}

static void test_the_kept_table_equals_one_from_scratch(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct world world = { .seed = seed };

		run_world(&world, (enum audience)(seed % (AUDIENCE_MACHINE + 1)));
		assert_true(world.settled > STEPS * PIDS / 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_kept_table_equals_one_from_scratch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
