/* Rates, sums, order and trees, on snapshots that are built by hand. */
#include <stdlib.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/query/query.h"
#include "support/random.h"
#include "support/test.h"

/* What a test says of a process; all else is 0 and known. */
struct sketch {
	pid_t pid;
	pid_t ppid;
	const char *name;
	const char *cgroup;
	int start_s;
	int cpu_ms;
	int rss;
	int read;
	int read_ops;
	enum status io;
	int io_late_s; /* how long after the start of the sample `io` was read */
	uint8_t io_gaps;
};

struct bench {
	struct spec spec;
	struct query query;
	uint64_t samples;
	struct buffer text;
};

static int bench_setup(void **state)
{
	struct bench *bench = calloc(1, sizeof *bench);
	struct event_list *events = calloc(1, sizeof *events);

	assert_true(bench && events);
	refcount_init(&events->refs);
	assert_int_equal(query_init(&bench->query, &bench->spec, AUDIENCE_MACHINE, events), 0);
	event_list_drop(events);
	*state = bench;
	return 0;
}

static int bench_teardown(void **state)
{
	struct bench *bench = *state;

	query_free(&bench->query);
	spec_free(&bench->spec);
	buffer_free(&bench->text);
	free(bench);
	return 0;
}

static struct task *task_from(const struct sketch *sketch, int64_t time_ns)
{
	struct task *task = NULL;
	struct task draft;

	task_init(&draft, (struct task_id){ sketch->pid, 0, sketch->start_s * NS_PER_S });
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (field != FIELD_END_TIME)
			task_set(&draft, field, 0);
	for (enum proc_file proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++)
		task_set_status(&draft, proc_file, STATUS_OK, time_ns);
	task_set(&draft, FIELD_STATE, 'S');
	task_set(&draft, FIELD_THREADS, 1);
	task_set(&draft, FIELD_PPID, sketch->ppid);
	task_set(&draft, FIELD_CPU_TIME, sketch->cpu_ms * NS_PER_MS);
	task_set(&draft, FIELD_RSS, sketch->rss);
	task_set(&draft, FIELD_READ, sketch->read);
	task_set(&draft, FIELD_READ_OPS, sketch->read_ops);
	task_set_status(&draft, FROM_IO, sketch->io, time_ns + sketch->io_late_s * NS_PER_S);
	draft.gaps[FROM_IO] = sketch->io_gaps;
	draft.texts[TEXT_NAME] = text_new(span_of(sketch->name ? sketch->name : "worker"));
	draft.texts[TEXT_CGROUP] = text_new(span_of(sketch->cgroup ? sketch->cgroup : "/"));
	assert_int_equal(task_commit(&task, &draft), 0);
	task_clear(&draft);
	return task;
}

/* Samples are 2 s apart, and the first is 100 s after boot. */
static void add_sample(struct bench *bench, const struct sketch *sketches, size_t count)
{
	struct snapshot *snapshot = snapshot_new();

	assert_non_null(snapshot);
	snapshot->time_ns = snapshot->boot_ns = (100 + 2 * (int64_t)bench->samples) * NS_PER_S;
	snapshot->sample = ++bench->samples;
	snapshot->processes = task_list_new(count);
	assert_non_null(snapshot->processes);
	for (size_t i = 0; i < count; i++)
		snapshot->processes->tasks[i] = task_from(&sketches[i], snapshot->time_ns);
	snapshot->processes->count = count;
	assert_int_equal(query_accept(&bench->query, snapshot), 1);
}

#define SAMPLE(bench, ...)                                         \
	do {                                                       \
		const struct sketch sketches[] = { __VA_ARGS__ };  \
		add_sample(bench, sketches, ARRAY_SIZE(sketches)); \
	} while (0)

static const struct table *sorted(struct bench *bench, const char *sort)
{
	struct layout *layout = &bench->spec.layouts[bench->spec.view];

	span_copy(span_of(sort), layout->sort, sizeof layout->sort);
	assert_int_equal(query_run(&bench->query), 0);
	return &bench->query.table;
}

static struct value value_in(const struct bench *bench, const struct row *row, const char *name)
{
	return query_value(&bench->query,
			   catalog_find(bench->query.catalog, SUBJECT_TASK, span_of(name)), row);
}

/* One column from top to bottom, with a '>' for each level of the tree: "5 >7:partial denied". */
static const char *listing(struct bench *bench, const char *name, const char *sort)
{
	const struct table *table = sorted(bench, sort);

	buffer_clear(&bench->text);
	for (size_t i = 0; i < table->rows.count; i++) {
		const struct value value = value_in(bench, &table->rows.items[i], name);

		buffer_add(&bench->text, i ? " " : "");
		buffer_repeat(&bench->text, '>', table->rows.items[i].depth);
		if (value_is_known(value))
			buffer_printf(&bench->text, "%g%s", value.number, value.status ? ":" : "");
		buffer_add(&bench->text, status_name(value.status));
	}
	return buffer_string(&bench->text);
}

static void a_rate_needs_two_readings_and_uses_their_own_times(void **state)
{
	SAMPLE(*state, { 1, .read = 100, .cpu_ms = 50 }, { 2, .read = 100 });
	assert_string_equal(listing(*state, "read", "pid"), "pending pending");
	SAMPLE(*state, { 1, .read = 700, .cpu_ms = 1050 }, { 2, .read = 700, .io_late_s = 1 });
	assert_string_equal(listing(*state, "read", "pid"), "300 200");
	assert_string_equal(listing(*state, "cpu", "pid"), "50 0");
}

static void a_doubtful_rate_says_why(void **state)
{
	SAMPLE(*state, { 1, .read = 100 }, { 2, .read = 100 }, { 3, .io = STATUS_DENIED },
	       { 4, .read = 0 });
	SAMPLE(*state, { 1, .read = 99 }, { 2, .io = STATUS_DENIED }, { 3, .read = 100 },
	       { 4, .read = 100, .io_gaps = 1 });
	assert_string_equal(listing(*state, "read", "pid"), "pending denied pending 50:partial");
}

static void only_the_newborn_count_from_zero(void **state)
{
	SAMPLE(*state, { 1, .read = 9000 });
	SAMPLE(*state, { 1, .start_s = 101, .read = 10 }, { 2, .start_s = 50, .read = 9000 });
	assert_string_equal(listing(*state, "read", "pid"), "5 pending");
}

static void groups_add_parts_and_mark_what_they_lack(void **state)
{
	struct bench *bench = *state;

	bench->spec.grouping = GROUP_NAME;
	SAMPLE(bench, { 1, 0, .name = "a" }, { 2, 0, .name = "b" }, { 3, 0, .name = "a" },
	       { 4, 0, .name = "b" }, { 5, 0, .name = "c" });
	SAMPLE(bench, { 1, 0, .name = "a", .read = 1000, .read_ops = 1 },
	       { 2, 0, .name = "b", .read = 8 },
	       { 3, 0, .name = "a", .read = 1000, .read_ops = 99 },
	       { 4, 0, .name = "b", .io = STATUS_DENIED },
	       { 5, 0, .name = "c", .io = STATUS_DENIED });
	assert_string_equal(listing(bench, "count", "name"), "2 2 1");
	assert_string_equal(listing(bench, "read", "name"), "1000 4:partial denied");
	assert_true(value_in(bench, bench->query.table.rows.items, "read_size").number == 20);
}

static void the_total_is_of_what_is_selected(void **state)
{
	struct bench *bench = *state;

	bench->spec.view = VIEW_MEMORY;
	span_copy(span_of("py"), bench->spec.selection.filter, SPEC_TEXT_SIZE);
	SAMPLE(bench, { 1, 0, .name = "Python", .rss = 1 }, { 2, 0, .name = "sh", .rss = 2 },
	       { 3, 0, .name = "mypy", .rss = 4 });
	assert_string_equal(listing(bench, "pid", "rss"), "3 1");
	assert_true(value_in(bench, bench->query.table.totals.items, "rss").number == 5);
}

static void the_unknown_go_last_in_either_direction_and_ties_by_pid(void **state)
{
	SAMPLE(*state, { .pid = 1 }, { .pid = 2 }, { .pid = 3 }, { .pid = 4 });
	SAMPLE(*state, { 1, 0, .name = "b", .io = STATUS_DENIED }, { 2, 0, .name = "C", .read = 2 },
	       { 3, 0, .name = "a", .read = 8 }, { 4, 0, .name = "D", .read = 2 });
	assert_string_equal(listing(*state, "pid", "read"), "3 2 4 1");
	assert_string_equal(listing(*state, "pid", "-read"), "2 4 3 1");
	assert_string_equal(listing(*state, "pid", "name"), "3 1 2 4");
}

static void add_family(struct bench *bench, int cpu_ms_of_4)
{
	SAMPLE(bench, { 1, 0, .rss = 1 }, { 2, 1, .rss = 2 }, { 3, 1, .name = "sh", .rss = 4 },
	       { 4, 2, .name = "sh", .rss = 8, .cpu_ms = cpu_ms_of_4 });
}

static void trees_sort_among_siblings_and_total_what_is_folded(void **state)
{
	struct bench *bench = *state;

	add_family(bench, 0);
	bench->spec.grouping = GROUP_SUBTREE;
	assert_string_equal(listing(bench, "rss", "rss"), "15 >10 >>8 >4");
	bench->spec.grouping = GROUP_TREE;
	assert_string_equal(listing(bench, "rss", "rss"), "1 >4 >2 >>8");
	assert_true(
		row_ids_toggle(&bench->spec.folded, row_id_of(&bench->query.table.rows.items[2])));
	assert_string_equal(listing(bench, "rss", "rss"), "1 >10 >4");
}

static void trees_close_up_around_what_is_left_out(void **state)
{
	struct bench *bench = *state;

	add_family(bench, 0);
	add_family(bench, 10);
	bench->spec.grouping = GROUP_TREE;
	bench->spec.selection.hides_idle = true;
	assert_string_equal(listing(bench, "pid", "pid"), "1 >2 >>4");
	bench->spec.selection.hides_idle = false;
	assert_true(ARRAY_PUSH(&bench->spec.selection.pids, 1));
	assert_true(ARRAY_PUSH(&bench->spec.selection.pids, 4));
	assert_string_equal(listing(bench, "pid", "pid"), "1 >4");
}

static void a_younger_process_is_no_parent(void **state)
{
	struct bench *bench = *state;

	bench->spec.grouping = GROUP_TREE;
	SAMPLE(bench, { 1, 0, .start_s = 9 }, { 2, 1, .start_s = 5 });
	assert_string_equal(listing(bench, "pid", "pid"), "1 2");
}

static void any_parents_give_a_tree_that_counts_each_process_once(void **state)
{
	struct bench *bench = *state;
	struct sketch sketches[12];
	uint64_t seed = 1;

	bench->spec.grouping = GROUP_SUBTREE;
	for (int round = 0; round < 500; round++) {
		double rss_of_roots = 0;

		for (int i = 0; i < 12; i++)
			sketches[i] = (struct sketch){ i + 1, (pid_t)random_below(&seed, 14),
						       .start_s = (int)random_below(&seed, 2),
						       .rss = 1 << i };
		add_sample(bench, sketches, 12);

		const row_array *rows = &sorted(bench, "rss")->rows;
		assert_int_equal(rows->count, 12);
		for (size_t i = 0; i < rows->count; i++)
			if (!rows->items[i].depth)
				rss_of_roots += value_in(bench, &rows->items[i], "rss").number;
		assert_true(rss_of_roots == (1 << 12) - 1);
	}
}

enum {
	CROWD = 300
};

/* With many ties, values of every size, and some that are unknown. */
static void add_crowd(struct bench *bench, uint64_t *seed)
{
	struct sketch sketches[CROWD];

	for (int i = 0; i < CROWD; i++)
		sketches[i] =
			(struct sketch){ i + 1,
					 0,
					 .rss = (int)random_below(seed,
								  1U << random_below(seed, 31)),
					 .read = (int)(bench->samples * random_below(seed, 4)),
					 .read_ops = (int)bench->samples,
					 .io = random_below(seed, 10) ? STATUS_OK : STATUS_DENIED };
	add_sample(bench, sketches, CROWD);
}

static void assert_in_order(const struct bench *bench, const char *name, const struct row *row)
{
	const struct value first = value_in(bench, &row[0], name);
	const struct value second = value_in(bench, &row[1], name);

	if (value_is_known(first) != value_is_known(second))
		assert_true(value_is_known(first));
	else if (first.number != second.number)
		assert_int_equal(first.number < second.number, bench->query.table.is_rising);
	else
		assert_true(row_task(&row[0])->id.pid < row_task(&row[1])->id.pid);
}

static void any_numbers_come_in_order(void **state)
{
	static const char *const sorts[] = { "rss",   "-rss",	    "read",
					     "-read", "mem_growth", "-mem_growth" };
	struct bench *bench = *state;
	uint64_t seed = 1;

	for (size_t round = 0; round < 5 * ARRAY_SIZE(sorts); round++) {
		const char *sort = sorts[round % ARRAY_SIZE(sorts)];

		add_crowd(bench, &seed);

		const row_array *rows = &sorted(bench, sort)->rows;
		assert_int_equal(rows->count, CROWD);
		for (size_t i = 0; i + 1 < rows->count; i++)
			assert_in_order(bench, sort + (sort[0] == '-'), &rows->items[i]);
	}
}

static void totals_are_the_same_together_as_one_by_one(void **state)
{
	struct bench *bench = *state;
	const struct column *columns[TABLE_COLUMN_LIMIT];
	struct value alone[TABLE_COLUMN_LIMIT] = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 6; round++) {
		bench->spec.view = round % 2 ? VIEW_MEMORY : VIEW_IO;
		add_crowd(bench, &seed);

		const struct table *table = sorted(bench, "pid");
		for (size_t i = 0; i < table->column_count; i++) {
			columns[i] = table->columns[i].column;
			alone[i] = column_value(columns[i], &bench->query.interval,
						table->totals.items);
		}
		query_note_totals(&bench->query, columns, table->column_count);
		assert_int_equal(bench->query.value_cache.count, table->column_count);
		for (size_t i = 0; i < table->column_count; i++) {
			const struct value noted =
				query_value(&bench->query, columns[i], table->totals.items);

			assert_int_equal(noted.status, alone[i].status);
			assert_true(noted.number == alone[i].number);
		}
	}
}

static void only_a_cgroup_with_none_below_it_is_counted_whole(void **state)
{
	struct bench *bench = *state;
	char counted[64] = "";

	SAMPLE(bench, { .pid = 1 }, { 2, .cgroup = "/a" }, { 3, .cgroup = "/a-b" },
	       { 4, .cgroup = "/a/b/c" }, { 5, .cgroup = "/a.b" }, { 6, .cgroup = "/ab" });
	bench->spec.grouping = GROUP_CGROUP;

	const struct table *table = sorted(bench, "cgroup");
	for (size_t i = 0; i < table->rows.count; i++)
		if (table->rows.items[i].counted_cgroup)
			string_append(counted, sizeof counted, "%s ",
				      table->rows.items[i].counted_cgroup->chars);
	assert_string_equal(counted, "/a-b /a.b /a/b/c /ab ");
}

int main(void)
{
#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, bench_setup, bench_teardown)
	const struct CMUnitTest tests[] = {
		ON_BENCH(a_rate_needs_two_readings_and_uses_their_own_times),
		ON_BENCH(a_doubtful_rate_says_why),
		ON_BENCH(only_the_newborn_count_from_zero),
		ON_BENCH(groups_add_parts_and_mark_what_they_lack),
		ON_BENCH(only_a_cgroup_with_none_below_it_is_counted_whole),
		ON_BENCH(the_total_is_of_what_is_selected),
		ON_BENCH(the_unknown_go_last_in_either_direction_and_ties_by_pid),
		ON_BENCH(any_numbers_come_in_order),
		ON_BENCH(totals_are_the_same_together_as_one_by_one),
		ON_BENCH(trees_sort_among_siblings_and_total_what_is_folded),
		ON_BENCH(trees_close_up_around_what_is_left_out),
		ON_BENCH(a_younger_process_is_no_parent),
		ON_BENCH(any_parents_give_a_tree_that_counts_each_process_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
