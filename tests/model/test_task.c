#include "proctop/model/task.h"

#include "proctop/base/array.h"
#include "support/test.h"

static const struct task_id id = { .pid = 10, .start_ns = 500 };

static struct task *commit_new(const struct task *draft)
{
	struct task *record = NULL;

	assert_int_equal(task_commit(&record, draft), 0);
	return record;
}

/* Whether committing `after` over a shared record of `before` makes a new one. */
static bool counts_as_change(const struct task *before, const struct task *after)
{
	struct task *record = commit_new(before);
	struct task *shared = task_hold(record);

	assert_int_equal(task_commit(&record, after), 0);

	const bool replaced = record != shared;
	task_drop(shared);
	task_drop(record);
	return replaced;
}

static void test_a_reused_pid_is_another_task(void **state)
{
	(void)state;
	assert_true(task_id_equal(id, (struct task_id){ 10, 0, 500 }));
	assert_false(task_id_equal(id, (struct task_id){ 10, 0, 501 }));
	assert_false(task_id_equal(id, (struct task_id){ 10, 10, 500 }));
	assert_false(task_id_equal(id, (struct task_id){ 11, 0, 500 }));
}

static void test_a_field_is_known_only_if_its_proc_file_held_it(void **state)
{
	struct task draft;

	(void)state;
	task_init(&draft, id);
	for (enum field field = 0; field < FIELD_COUNT; field++)
		assert_int_equal(task_status(&draft, field), STATUS_PENDING);
	task_set(&draft, FIELD_PSS_SHMEM, 0);
	task_set_status(&draft, FROM_SMAPS, STATUS_STALE, 7);
	assert_int_equal(task_status(&draft, FIELD_PSS_SHMEM), STATUS_STALE);
	assert_int_equal(task_status(&draft, FIELD_PSS_ANON), STATUS_UNSUPPORTED);
	assert_int_equal(task_status(&draft, FIELD_RSS), STATUS_PENDING);
}

static void test_a_failed_read_hides_the_number_and_keeps_the_time(void **state)
{
	struct task draft;

	(void)state;
	task_init(&draft, id);
	task_set(&draft, FIELD_READ, 1);
	task_set_status(&draft, FROM_IO, STATUS_OK, 7);
	task_set_status(&draft, FROM_IO, STATUS_DENIED, 9);
	assert_int_equal(task_status(&draft, FIELD_READ), STATUS_DENIED);
	assert_int_equal(draft.read_ns[FROM_IO], 7);
}

static void test_kernel_threads_are_told_by_their_flag(void **state)
{
	struct task draft;

	(void)state;
	task_init(&draft, id);
	task_set(&draft, FIELD_FLAGS, 0x400100);
	assert_false(task_is_kernel_thread(&draft));
	task_set(&draft, FIELD_FLAGS, 0x208040);
	assert_true(task_is_kernel_thread(&draft));
}

static void test_reading_the_same_again_keeps_the_record(void **state)
{
	struct task before;
	struct task after;

	(void)state;
	task_init(&before, id);
	task_set_status(&before, FROM_STAT, STATUS_OK, 1);
	task_copy(&after, &before);
	task_set_status(&after, FROM_STAT, STATUS_OK, 2);
	assert_false(counts_as_change(&before, &after));
}

static void test_any_other_difference_makes_a_new_record(void **state)
{
	struct task before;
	struct task after[11];

	(void)state;
	task_init(&before, id);
	task_set(&before, FIELD_COUNT - 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(after); i++)
		task_copy(&after[i], &before);
	after[0].id.start_ns++;
	after[1].exact_cpu = true;
	after[2].known[0] |= 1;
	after[3].status[FROM_IO] = STATUS_DENIED;
	after[4].gaps[FROM_IO]++;
	after[5].fields[FIELD_COUNT - 1]++;
	after[6].texts[TEXT_COUNT - 1] = text_new(span_of("x"));
	after[7].threads = task_list_new(0);
	after[8].read_ns[FROM_SMAPS]++;
	after[9].is_blocked = true;
	after[10].command_is_due = true;
	for (size_t i = 0; i < ARRAY_SIZE(after); i++) {
		assert_true(counts_as_change(&before, &after[i]));
		task_clear(&after[i]);
	}
}

static void test_only_an_unshared_record_changes_in_place(void **state)
{
	struct task draft;

	(void)state;
	task_init(&draft, id);

	struct task *record = commit_new(&draft);
	struct task *const first = record;
	task_set(&draft, FIELD_RSS, 1);
	assert_int_equal(task_commit(&record, &draft), 0);
	assert_ptr_equal(record, first);

	task_hold(first);
	task_set(&draft, FIELD_RSS, 2);
	assert_int_equal(task_commit(&record, &draft), 0);
	assert_int_equal(first->fields[FIELD_RSS], 1);
	assert_int_equal(record->fields[FIELD_RSS], 2);
	task_drop(first);
	task_drop(record);
}

static void test_a_record_holds_its_texts_and_threads(void **state)
{
	struct text *name = text_new(span_of("bash"));
	struct task_list *threads = task_list_new(0);
	struct task draft;

	(void)state;
	task_init(&draft, id);
	draft.texts[TEXT_NAME] = text_hold(name);
	draft.threads = task_list_hold(threads);

	struct task *record = commit_new(&draft);
	task_clear(&draft);
	assert_false(refcount_is_sole(&name->refs));
	assert_false(refcount_is_sole(&threads->refs));
	assert_int_equal(task_commit(&record, &draft), 0);
	assert_true(refcount_is_sole(&name->refs));
	assert_true(refcount_is_sole(&threads->refs));
	task_drop(record);
	task_list_drop(threads);
	text_drop(name);
}

static void test_lists_of_every_length_find_all_and_only_their_tasks(void **state)
{
	struct task_list *list = task_list_new(20);

	(void)state;
	assert_null(task_list_find(NULL, 1, 0));
	for (int count = 0; count < 20; count++) {
		struct task draft;

		for (int i = 0; i < 20; i++)
			assert_ptr_equal(task_list_find(list, i / 3, i % 3 * 2),
					 i < count ? list->tasks[i] : NULL);
		assert_null(task_list_find(list, 0, 1));
		task_init(&draft, (struct task_id){ .pid = count / 3, .tid = count % 3 * 2 });
		list->tasks[list->count++] = commit_new(&draft);
	}
	task_list_drop(list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_reused_pid_is_another_task),
		cmocka_unit_test(test_a_field_is_known_only_if_its_proc_file_held_it),
		cmocka_unit_test(test_a_failed_read_hides_the_number_and_keeps_the_time),
		cmocka_unit_test(test_kernel_threads_are_told_by_their_flag),
		cmocka_unit_test(test_reading_the_same_again_keeps_the_record),
		cmocka_unit_test(test_any_other_difference_makes_a_new_record),
		cmocka_unit_test(test_only_an_unshared_record_changes_in_place),
		cmocka_unit_test(test_a_record_holds_its_texts_and_threads),
		cmocka_unit_test(test_lists_of_every_length_find_all_and_only_their_tasks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
