/* Subtrees of any depth add up right, and at a cost that grows only with their size. */
#include "app/reporting.h"
#include "proctop/base/clock.h"
#include "proctop/model/job.h"
#include "support/made_node.h"
#include "support/random.h"
#include "support/test.h"

static const char *const job_names[] = { "4711", "4712", "4713", "4714", "unlisted" };

static void add_jobs(struct entity_list *jobs)
{
	for (size_t i = 1; i + 1 < ARRAY_SIZE(job_names); i++) {
		struct entity *job =
			entity_list_add(jobs, ENTITY_JOB, JOB_SLURM, span_of(job_names[i]));

		entity_set(job, ALLOC_CPUS, 1000U << i);
		entity_set(job, ALLOC_MEM_CHARGED, 1U << (20 + i));
	}
}

/* The later jobs are rarer, so that some subtrees lack them. */
static void place_in_job(struct task *task, uint64_t *seed)
{
	size_t job = 0;

	while (job + 1 < ARRAY_SIZE(job_names) && !random_below(seed, 3))
		job++;
	task->fields[FIELD_JOB_KIND] = JOB_SLURM;
	task->fields[FIELD_CPU_TIME] += random_below(seed, 100) * NS_PER_S;
	assert_int_equal(text_update(&task->texts[TEXT_JOB], span_of(job_names[job])), 0);
}

/* Each process is the child of one of the `reach` before it. Some of their PSS is denied. */
static struct snapshot *make_tree(size_t count, unsigned reach, int64_t time_ns)
{
	const struct made_node node = { .name = "n1", .processes = count, .busy_percent = 50 };
	struct snapshot *made = made_node_sample(&node, time_ns, NULL);
	struct task **tasks = made->processes->tasks;
	uint64_t seed = reach;

	made->sample = (uint64_t)time_ns;
	add_jobs(made->lists[LIST_JOBS]);
	for (size_t i = 1; i < count; i++) {
		const size_t parent = i - 1 - random_below(&seed, (unsigned)MIN(i, reach));

		tasks[i]->fields[FIELD_PPID] = tasks[parent]->id.pid;
		place_in_job(tasks[i], &seed);
		if (!random_below(&seed, 150))
			tasks[i]->status[FROM_SMAPS] = STATUS_DENIED;
	}
	return made;
}

static void run(struct reporting *reporting, const char *options, size_t count, unsigned reach)
{
	assert_int_equal(reporting_open(reporting, options, NULL), 0);
	for (int64_t second = 1; second <= 2; second++)
		assert_int_equal(
			query_accept(&reporting->query, make_tree(count, reach, second * NS_PER_S)),
			1);
	assert_int_equal(query_run(&reporting->query), 0);
}

static void check_against_plain_sums(const struct query *query, const struct column *column)
{
	for (size_t i = 0; i < query->table.rows.count; i++) {
		const struct row *row = &query->table.rows.items[i];
		struct row plain = *row;

		plain.run_sums = NULL;

		const struct value quick = query_value(query, column, row);
		const struct value slow = query_value(query, column, &plain);
		assert_int_equal(quick.status, slow.status);
		assert_ptr_equal(quick.text, slow.text);
		assert_float_equal(quick.number, slow.number, 1e-6);
	}
}

static void test_quick_sums_are_those_of_the_members(void **state)
{
	(void)state;
	for (unsigned reach = 1; reach <= 3; reach += 2) {
		struct reporting reporting;
		const struct query *query = &reporting.query;
		const struct column *column;

		run(&reporting, "--group subtree", 200 + reach, reach);
		assert_non_null(query->table.run_sums);
		for (size_t i = 0; (column = catalog_column(query->catalog, SUBJECT_TASK, i)); i++)
			check_against_plain_sums(query, column);
		reporting_close(&reporting);
	}
}

static int take_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)source;
	(void)demand;
	(void)serial;
	return 0;
}

/* Of a whole report on a chain. */
static int64_t cpu_time_ns(const char *options, size_t depth)
{
	const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct viewport viewport = { .row_count = depth,
					   .proc_files =
						   PROC_FILE(FROM_SMAPS) | PROC_FILE(FROM_PERF) };
	struct source source = { .ops = &(struct source_ops){ .demand = take_demand } };
	struct reporting reporting;
	struct query *query = &reporting.query;
	struct buffer out = { 0 };

	run(&reporting, options, depth, 1);
	assert_int_equal(query_demand(query, &viewport, &source), 1);
	assert_in_range(query->sent.wants.capacity, query->table.rows.count, 8 * depth);
	assert_in_range(query->sent.counted.capacity, query->table.rows.count, 8 * depth);
	report_write(query, &reporting.settings->report, true, &out);
	buffer_free(&out);
	reporting_close(&reporting);
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void test_subtrees_of_a_long_chain_cost_about_as_much_as_its_tree(void **state)
{
	const size_t depth = 5000;
	const int64_t plain_ns = cpu_time_ns("-f json --group tree", depth);

	(void)state;
	/* Adding up each row on its own takes over a hundred times as long. */
	assert_in_range(cpu_time_ns("-f json --group subtree", depth), 0, 10 * plain_ns);
	assert_in_range(
		cpu_time_ns("-f csv --group subtree --columns program,mem_use,pss_peak", depth), 0,
		10 * plain_ns);
	assert_in_range(cpu_time_ns("-f text --view memory --group subtree -i", depth), 0,
			10 * plain_ns);
}

/* Returns the CPU time of selecting below the second process. The last two are a circle. */
static int64_t select_descendants(size_t count, unsigned reach, bool checks)
{
	struct snapshot *made = make_tree(count, reach, NS_PER_S);
	struct task **tasks = made->processes->tasks;
	struct reporting reporting;

	assert_int_equal(reporting_open(&reporting, "-f csv", NULL), 0);

	struct selection *selection = &reporting.query.spec->selection;
	tasks[2]->fields[FIELD_PPID] = tasks[3]->fields[FIELD_PPID] = tasks[1]->id.pid;
	tasks[count - 2]->fields[FIELD_PPID] = tasks[count - 1]->id.pid;
	tasks[count - 1]->fields[FIELD_PPID] = tasks[count - 2]->id.pid;
	selection->ancestor = tasks[1]->id.pid;
	assert_true(ARRAY_PUSH(&selection->strangers, tasks[2]->id.pid));

	const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	assert_int_equal(query_accept(&reporting.query, made), 1);
	assert_int_equal(query_run(&reporting.query), 0);

	const int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	const member_array *listed = &reporting.query.table.listed;
	size_t found = 0;
	for (size_t i = 2; checks && i < count - 2; i++) {
		const struct task *top = tasks[i];

		while (top && top->fields[FIELD_PPID] != selection->ancestor)
			top = task_list_find(made->processes, (pid_t)top->fields[FIELD_PPID], 0);
		if (top && top != tasks[2])
			assert_ptr_equal(listed->items[found++].task, tasks[i]);
	}
	if (checks)
		assert_int_equal(listed->count, found);
	reporting_close(&reporting);
	return cost_ns;
}

static void test_descendants_leave_out_strangers_and_circles(void **state)
{
	(void)state;
	for (unsigned reach = 1; reach < 40; reach += 3)
		select_descendants(100, reach, true);
}

static void test_descendants_cost_no_more_in_a_chain_than_in_a_shallow_tree(void **state)
{
	(void)state;
	assert_in_range(select_descendants(5000, 1, false), 0,
			10 * select_descendants(5000, 5000, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quick_sums_are_those_of_the_members),
		cmocka_unit_test(test_subtrees_of_a_long_chain_cost_about_as_much_as_its_tree),
		cmocka_unit_test(test_descendants_leave_out_strangers_and_circles),
		cmocka_unit_test(test_descendants_cost_no_more_in_a_chain_than_in_a_shallow_tree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
