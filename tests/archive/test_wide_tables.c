/* The model, the recording and the wire, built with 100 more task fields and 70 more files. */

/* clang-format off */
#define TEN(ROW, X, n) \
	ROW(X, n##0) ROW(X, n##1) ROW(X, n##2) ROW(X, n##3) ROW(X, n##4) \
	ROW(X, n##5) ROW(X, n##6) ROW(X, n##7) ROW(X, n##8) ROW(X, n##9)
#define FIFTY(ROW, X, n) \
	TEN(ROW, X, n##0) TEN(ROW, X, n##1) TEN(ROW, X, n##2) TEN(ROW, X, n##3) TEN(ROW, X, n##4)
#define FILE_ROW(X, n) X(n, #n, WITH_STAT, TIMELESS, NUMBER(#n))
#define FIELD_ROW(X, n) X(n, #n, FROM_LAST, "")

#ifdef __SIZEOF_INT128__
#define MOST_FILES(X) FIFTY(FILE_ROW, X, A) TEN(FILE_ROW, X, B) TEN(FILE_ROW, X, C)
#else
#define MOST_FILES(X) TEN(FILE_ROW, X, A) TEN(FILE_ROW, X, B)
#endif
#define MORE_PROC_FILES(X) MOST_FILES(X) X(LAST, "last", WITH_STAT, TIMELESS | PER_THREAD, NUMBER("last"))
#define MORE_TASK_FIELDS(X) FIFTY(FIELD_ROW, X, A) FIFTY(FIELD_ROW, X, B) FIELD_ROW(X, LAST)

/* NOLINTBEGIN(bugprone-suspicious-include): all that depends on the size of a task or a demand */
#include "model/task.c"
#include "model/demand.c"
#include "archive/format/schema.c"
#include "archive/format/cells.c"
#include "archive/format/body_writer.c"
#include "archive/format/task_reader.c"
#include "archive/format/delta_reader.c"
#include "archive/format/body_reader.c"
#include "archive/format/changes.c"
#include "remote/protocol.c"
/* NOLINTEND(bugprone-suspicious-include) */
/* clang-format on */

#include "support/test.h"

static struct snapshot *snapshot_with(enum field field, int64_t number)
{
	struct snapshot *snapshot = snapshot_new();
	struct task draft;

	assert_non_null(snapshot);
	snapshot->processes = task_list_new(1);
	assert_non_null(snapshot->processes);
	snapshot->processes->tasks[snapshot->processes->count++] = NULL;
	task_init(&draft, (struct task_id){ .pid = 7 });
	task_set_status(&draft, field_proc_file(field), STATUS_OK, 5);
	task_set(&draft, field, number);
	assert_int_equal(task_commit(&snapshot->processes->tasks[0], &draft), 0);
	return snapshot;
}

static void test_each_field_is_recorded_apart_from_all_others(void **state)
{
	struct snapshot *base = snapshot_with(FIELD_LAST, -1);

	(void)state;
	assert_true(FIELD_COUNT > 128);
	for (enum field set = 0; set < FIELD_COUNT; set++) {
		struct snapshot *target = snapshot_with(set, 1000 + set);
		struct snapshot *made = NULL;
		struct buffer bytes = { 0 };

		assert_int_equal(changes_encode(base, target, &bytes), 0);
		assert_int_equal(changes_apply(base, buffer_span(&bytes), &made), 0);
		for (enum field field = 0; field < FIELD_COUNT; field++) {
			const struct task *task = made->processes->tasks[0];

			assert_int_equal(task_status(task, field) == STATUS_OK, field == set);
			assert_int_equal(task_field(task, field), field == set ? 1000 + set : 0);
		}
		buffer_free(&bytes);
		snapshot_drop(target);
		snapshot_drop(made);
	}
	snapshot_drop(base);
}

static void test_a_record_has_no_room_for_fields_that_were_not_read(void **state)
{
	struct task draft;

	(void)state;
	task_init(&draft, (struct task_id){ .pid = 7 });
	task_set(&draft, FIELD_RSS, 1);
	assert_int_equal(fields_size(&draft), (FIELD_UID + 1) * sizeof(int64_t));
}

static void test_the_last_file_has_its_traits_and_reaches_an_agent(void **state)
{
	const struct want want = { .pid = 7, .proc_files = PROC_FILE(FROM_LAST) };
	struct demand demand = { .of_all = PROC_FILE(FROM_SLEEPERS) | PROC_FILE(FROM_IO) };
	struct protocol_reader reader = { .serial = 0 };
	struct buffer lines = { 0 };

	(void)state;
	assert_true(proc_file_has(FROM_LAST, PER_THREAD));
	assert_false(proc_file_has(FROM_LAST - 1, PER_THREAD));
	assert_true(ARRAY_PUSH(&demand.wants, want));
	protocol_write_demand(&demand, 0, &lines);
	assert_non_null(strstr(buffer_string(&lines), "all io sleepers\n"));
	assert_non_null(strstr(buffer_string(&lines), "want 7 0 0 last\n"));
	for (struct span rest = buffer_span(&lines); rest.length;)
		protocol_read(&reader, span_cut(&rest, '\n'));
	assert_true(demand_equal(&reader.demand, &demand));
	buffer_free(&lines);
	demand_free(&reader.demand);
	demand_free(&demand);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_field_is_recorded_apart_from_all_others),
		cmocka_unit_test(test_a_record_has_no_room_for_fields_that_were_not_read),
		cmocka_unit_test(test_the_last_file_has_its_traits_and_reaches_an_agent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
