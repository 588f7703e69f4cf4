#include "proctop/model/demand.h"

#include "support/random.h"
#include "support/test.h"

static void add_want(struct demand *demand, struct want want)
{
	assert_true(ARRAY_PUSH(&demand->wants, want));
}

static void fill(struct demand *demand, struct text *cgroup)
{
	*demand = (struct demand){
		.of_all = PROC_FILE(FROM_STAT),
		.of_threads = PROC_FILE(FROM_IO),
		.lists = 1U << LIST_FILES,
		.detail = { .pid = 3 },
		.delay_ns = 1000,
		.events = event_list_new(),
	};
	add_want(demand, (struct want){ 3, 0, PROC_FILE(FROM_IO), URGENCY_VISIBLE, 0 });
	assert_true(ARRAY_PUSH(&demand->counted_cpus, 1));
	assert_int_equal(demand_add_counted(demand, (struct counted){ .kind = COUNTED_CGROUP,
								      .cgroup = cgroup }),
			 0);
}

static void test_an_empty_demand_wants_nothing(void **state)
{
	struct demand demand = { 0 };
	struct demand copy = { 0 };

	(void)state;
	demand_seal(&demand);
	assert_null(demand_find(&demand, 1, 0));
	assert_int_equal(demand_copy(&copy, &demand), 0);
	assert_true(demand_equal(&copy, &demand));
	demand_free(&copy);
}

static void test_sealing_unites_proc_files_and_keeps_the_highest_urgency(void **state)
{
	uint64_t seed = 7;

	(void)state;
	for (int round = 0; round < 200; round++) {
		struct want expected[12] = { { 0 } };
		struct demand demand = { 0 };
		size_t tasks = 0;

		for (int i = 0; i < 20; i++) {
			const int task = (int)random_below(&seed, ARRAY_SIZE(expected));
			const proc_file_set proc_files =
				PROC_FILE(random_below(&seed, PROC_FILE_COUNT));
			const enum urgency urgency = random_below(&seed, URGENCY_FOCUSED + 1);

			add_want(&demand,
				 (struct want){ task / 3, task % 3, proc_files, urgency, 0 });
			tasks += !expected[task].proc_files;
			expected[task].proc_files |= proc_files;
			expected[task].urgency = MAX(expected[task].urgency, urgency);
		}
		demand_seal(&demand);
		assert_int_equal(demand.wants.count, tasks);
		for (int task = 0; task < (int)ARRAY_SIZE(expected); task++) {
			const struct want *want = demand_find(&demand, task / 3, task % 3);

			assert_int_equal(want ? want->proc_files : 0, expected[task].proc_files);
			assert_int_equal(want ? want->urgency : 0, expected[task].urgency);
		}
		demand_free(&demand);
	}
}

static void test_a_copy_replaces_and_holds_its_own_references(void **state)
{
	struct text *cgroup = text_new(span_of("/job"));
	struct demand demand;
	struct demand copy;

	(void)state;
	fill(&demand, cgroup);
	fill(&copy, cgroup);
	assert_int_equal(demand_copy(&copy, &demand), 0);
	assert_true(demand_equal(&copy, &demand));
	demand_free(&demand);
	assert_false(refcount_is_sole(&cgroup->refs));
	assert_true(refcount_is_sole(&copy.events->refs));
	demand_clear(&copy);
	assert_true(refcount_is_sole(&cgroup->refs));
	assert_null(demand_find(&copy, 3, 0));
	demand_free(&copy);
	text_drop(cgroup);
}

static void test_every_part_counts_for_equality(void **state)
{
	struct demand demand;
	struct demand other[12] = { { 0 } };

	(void)state;
	fill(&demand, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(other); i++)
		assert_int_equal(demand_copy(&other[i], &demand), 0);
	other[0].of_all = 0;
	other[1].lists = 0;
	other[2].detail.start_ns++;
	other[3].delay_ns++;
	other[4].wants.count = 0;
	other[5].wants.items[0].urgency = URGENCY_FOCUSED;
	other[6].counted.count = 0;
	other[7].counted.items[0].kind = COUNTED_CPU;
	other[8].counted_cpus.count = 0;
	other[9].counted_cpus.items[0]++;
	event_list_drop(other[10].events);
	other[10].events = NULL;
	other[11].of_threads = 0;
	for (size_t i = 0; i < ARRAY_SIZE(other); i++) {
		assert_false(demand_equal(&demand, &other[i]));
		demand_free(&other[i]);
	}
	demand_free(&demand);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_empty_demand_wants_nothing),
		cmocka_unit_test(test_sealing_unites_proc_files_and_keeps_the_highest_urgency),
		cmocka_unit_test(test_a_copy_replaces_and_holds_its_own_references),
		cmocka_unit_test(test_every_part_counts_for_equality),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
