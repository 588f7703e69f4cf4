#include "proctop/model/snapshot.h"

#include "support/test.h"

static void test_the_last_holder_releases_the_parts(void **state)
{
	struct snapshot *snapshot = snapshot_new();
	struct task_list *processes = task_list_new(0);
	struct entity_list *items = entity_list_new();
	struct event_list *events = event_list_new();

	(void)state;
	snapshot->processes = task_list_hold(processes);
	snapshot->lists[LIST_COUNT - 1] = entity_list_hold(items);
	snapshot->counters = counter_readings_new(events, 0);
	snapshot->users = user_list_new(0);
	snapshot_drop(snapshot_hold(snapshot));
	assert_false(refcount_is_sole(&processes->refs));
	snapshot_drop(snapshot);
	assert_true(refcount_is_sole(&processes->refs));
	assert_true(refcount_is_sole(&items->refs));
	assert_true(refcount_is_sole(&events->refs));
	task_list_drop(processes);
	entity_list_drop(items);
	event_list_drop(events);
}

static void test_users_are_found_over_the_whole_range_of_uids(void **state)
{
	static const uid_t uids[] = { 0, 1000, 0x80000000, 0xFFFFFFFE };
	struct user_list *list = user_list_new(ARRAY_SIZE(uids));

	(void)state;
	assert_null(user_list_find(NULL, 0));
	assert_null(user_list_find(list, 0));
	for (size_t i = 0; i < ARRAY_SIZE(uids); i++)
		list->users[list->count++] =
			(struct user){ .uid = uids[i], .name = text_new(span_of("name")) };
	for (size_t i = 0; i < ARRAY_SIZE(uids); i++)
		assert_ptr_equal(user_list_find(list, uids[i]), &list->users[i]);
	assert_null(user_list_find(list, 999));
	user_list_drop(list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_last_holder_releases_the_parts),
		cmocka_unit_test(test_users_are_found_over_the_whole_range_of_uids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
