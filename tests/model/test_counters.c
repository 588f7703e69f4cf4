#include "proctop/model/counters.h"

#include <string.h>

#include "support/test.h"

static void test_every_refusal_has_words(void **state)
{
	(void)state;
	for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
		assert_true(strlen(refusal_summary(refusal)) > 0);
		assert_in_range(strlen(refusal_text(refusal)), 1, 78 - strlen("counters: "));
		assert_int_not_equal(refusal_status(refusal), STATUS_OK);
	}
}

static void test_each_reading_is_found_with_its_own_counts(void **state)
{
	struct text *cgroup = text_new(span_of("/job"));
	const struct counted in_order[] = {
		{ .kind = COUNTED_TASK, .task = { 1, 0, 5 } },
		{ .kind = COUNTED_TASK, .task = { 1, 0, 6 } },
		{ .kind = COUNTED_TASK, .task = { 1, 2, 0 } },
		{ .kind = COUNTED_TASK, .task = { 2, 0, 0 } },
		{ .kind = COUNTED_CPU, .cpu = 0 },
		{ .kind = COUNTED_CPU, .cpu = 1 },
		{ .kind = COUNTED_CGROUP },
		{ .kind = COUNTED_CGROUP, .cgroup = cgroup },
	};
	struct event_list *events = event_list_new();

	(void)state;
	events->count = 2;

	struct counter_readings *all = counter_readings_new(events, ARRAY_SIZE(in_order));
	for (size_t i = 0; i < ARRAY_SIZE(in_order); i++) {
		assert_null(counter_readings_find(all, &in_order[i]));

		struct event_count *counts = counter_readings_add(all, in_order[i], 0, 1);
		counts[0].enabled_ns = i;
		counts[1].enabled_ns = 100 + i;
	}
	for (size_t i = 0; i < ARRAY_SIZE(in_order); i++) {
		const struct counter_reading *reading = counter_readings_find(all, &in_order[i]);

		assert_non_null(reading);
		assert_int_equal(reading->counts[0].enabled_ns, i);
		assert_int_equal(reading->counts[1].enabled_ns, 100 + i);
	}
	assert_null(counter_readings_find(NULL, &in_order[0]));
	counter_readings_drop(all);
	assert_true(refcount_is_sole(&cgroup->refs));
	event_list_drop(events);
	text_drop(cgroup);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_refusal_has_words),
		cmocka_unit_test(test_each_reading_is_found_with_its_own_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
