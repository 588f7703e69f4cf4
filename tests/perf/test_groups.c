/* Grouping and scaling, on PMUs that no build machine has. */
#include "fake_kernel.h"
#include "watch.h"

static int leader_of(const struct fake_kernel *kernel, enum perf_hw_id id)
{
	return fake_find(kernel, PERF_TYPE_HARDWARE, id)->leader;
}

static void run_on(struct fake_kernel *kernel, int cpu, uint64_t ns, uint64_t waiting_ns)
{
	fake_run(kernel, (struct fake_slice){ FAKE_PID, cpu, ns, waiting_ns, true });
}

static struct watch watch_process(struct fake_kernel *kernel, enum fake_cores cores,
				  const char *events)
{
	return watch_open(fake_boot(kernel, cores), events, counted_process(FAKE_PID));
}

static void test_each_interval_is_scaled_by_its_own_times(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_process(kernel, FAKE_ONE_PMU, "cycles");
	const int fd = leader_of(kernel, PERF_COUNT_HW_CPU_CYCLES);

	run_on(kernel, 0, 1000, 0);
	watch_read(&watch);
	run_on(kernel, 0, 1000, 750);
	kernel->events[fd].count += 250; /* twice as busy as before */
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 1000 + 2000);
	assert_int_equal(watch.counts[0].enabled_ns, 2000);
	assert_int_equal(watch.counts[0].running_ns, 1250);
	watch_close(&watch);
}

static void test_idle_is_zero_but_never_running_is_not(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_process(kernel, FAKE_ONE_PMU, "cycles");

	watch_read(&watch);
	assert_whole(watch.counts[0]);
	run_on(kernel, 0, 1000, 1000);
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_PMU_BUSY);
	run_on(kernel, 0, 1000, 0);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 1000);
	watch_close(&watch);
}

static void test_software_events_wait_for_the_pmu_only_in_braces(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_process(kernel, FAKE_ONE_PMU, "page-faults,{cs,cycles}");

	run_on(kernel, 0, 1000, 500);
	watch_read(&watch);
	assert_int_equal(watch.counts[0].running_ns, 1000);
	assert_int_equal(watch.counts[1].running_ns, 500);
	assert_int_equal(rounded(watch.counts[1]), 1000);
	assert_int_equal(fake_group_count(kernel), 2);
	watch_close(&watch);
}

static void test_a_failing_event_leaves_its_group_whole(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->lacking = 1 << PERF_COUNT_HW_BUS_CYCLES | 1 << PERF_COUNT_HW_BRANCH_MISSES;
	struct watch watch =
		watch_process(kernel, FAKE_ONE_PMU, "{bus-cycles,cycles,branch-misses,branches}");
	run_on(kernel, 0, 1000, 0);
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_NO_EVENT);
	assert_refused(watch.counts[2], REFUSAL_NO_EVENT);
	assert_int_equal(rounded(watch.counts[1]), 1000);
	assert_int_equal(rounded(watch.counts[3]), 1000);
	assert_int_equal(fake_group_count(kernel), 1);
	watch_close(&watch);
}

static void test_a_large_group_is_split_between_ratios(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->counters = 3;
	struct watch watch = watch_process(
		kernel, FAKE_ONE_PMU, "{cycles,branches,instructions,branch-misses,bus-cycles}");
	assert_int_equal(fake_group_count(kernel), 2);
	assert_int_equal(counter_set_descriptors(watch.counter_set), 5);
	assert_int_equal(leader_of(kernel, PERF_COUNT_HW_CPU_CYCLES),
			 leader_of(kernel, PERF_COUNT_HW_INSTRUCTIONS));
	assert_int_equal(leader_of(kernel, PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
			 leader_of(kernel, PERF_COUNT_HW_BRANCH_MISSES));
	run_on(kernel, 0, 1000, 500);
	watch_read(&watch);
	for (size_t i = 0; i < 5; i++) {
		assert_whole(watch.counts[i]);
		assert_int_equal(rounded(watch.counts[i]), 1000);
	}
	watch_close(&watch);
}

static void test_a_ratio_is_parted_on_a_single_counter(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->counters = 1;
	struct watch watch = watch_process(kernel, FAKE_ONE_PMU, "cycles,instructions");
	watch_read(&watch);
	assert_int_equal(fake_group_count(kernel), 2);
	assert_whole(watch.counts[1]);
	watch_close(&watch);
}

static void test_a_group_across_pmus_counts_each_event_once(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_process(kernel, FAKE_HYBRID, "{tsc,cycles,page-faults}");

	run_on(kernel, 0, 600, 0);
	run_on(kernel, 3, 400, 0);
	watch_read(&watch);
	for (size_t i = 0; i < 3; i++) {
		assert_whole(watch.counts[i]);
		assert_int_equal(rounded(watch.counts[i]), 1000);
		assert_int_equal(watch.counts[i].enabled_ns, 1000);
	}
	watch_close(&watch);
}

static void test_hybrid_cores_are_summed_and_scaled_once(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_process(kernel, FAKE_HYBRID, "cycles");

	run_on(kernel, 1, 600, 300);
	run_on(kernel, 2, 400, 200);
	watch_read(&watch);
	assert_int_equal(rounded(watch.counts[0]), 1000);
	assert_int_equal(watch.counts[0].enabled_ns, 1000);
	assert_int_equal(watch.counts[0].running_ns, 500);
	watch_close(&watch);
}

static void test_an_event_of_one_kind_of_core_is_not_scaled_to_all(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->small_lacking = 1 << PERF_COUNT_HW_BUS_CYCLES;
	struct watch watch = watch_process(kernel, FAKE_HYBRID, "cpu_atom/cycles/,bus-cycles");
	run_on(kernel, 1, 600, 0);
	run_on(kernel, 2, 400, 200);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 400);
	assert_state(watch.counts[1], STATUS_PARTIAL, REFUSAL_NO_EVENT);
	assert_int_equal(rounded(watch.counts[1]), 600);
	watch_close(&watch);
}

static void test_a_hybrid_cpu_counts_on_its_own_pmu(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_open(fake_boot(kernel, FAKE_HYBRID),
					"{cycles,page-faults},cpu_core/cycles/", counted_cpu(3));

	run_on(kernel, 3, 1000, 0);
	watch_read(&watch);
	for (size_t i = 0; i < 2; i++) {
		assert_whole(watch.counts[i]);
		assert_int_equal(rounded(watch.counts[i]), 1000);
	}
	assert_refused(watch.counts[2], REFUSAL_OTHER_CPU);
	watch_close(&watch);
}

static void test_time_on_other_cpus_is_not_multiplexing(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_open_with(fake_boot(kernel, FAKE_ONE_PMU), "cycles,page-faults",
					     counted_process(FAKE_PID),
					     (struct watch_options){ .cpus = "1,2,9" });

	run_on(kernel, 0, 5000, 0);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(watch.counts[0].enabled_ns, 0);
	run_on(kernel, 0, 5000, 0);
	run_on(kernel, 1, 600, 300);
	run_on(kernel, 2, 400, 0);
	watch_read(&watch);
	for (size_t i = 0; i < 2; i++) {
		assert_whole(watch.counts[i]);
		assert_int_equal(rounded(watch.counts[i]), 1000);
		assert_int_equal(watch.counts[i].enabled_ns, 1000);
	}
	assert_int_equal(watch.counts[0].running_ns, 700);
	watch_close(&watch);
}

static void test_uncore_events_count_on_their_own_cpus_only(void **state)
{
	struct fake_kernel *kernel = *state;
	struct perf_host *host = fake_boot(kernel, FAKE_ONE_PMU);
	struct watch watches[] = {
		watch_open(host, "power/energy-pkg/", counted_cpu(2)),
		watch_open(host, "power/energy-pkg/", counted_cpu(3)),
		watch_open(host, "power/energy-pkg/", counted_process(FAKE_PID)),
		watch_open(host, "power/energy-pkg/", counted_cgroup("/job")),
	};

	run_on(kernel, 2, 1000, 0);
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		watch_read(&watches[i]);
		watch_close(&watches[i]);
	}
	assert_int_equal(rounded(watches[0].counts[0]), 250);
	assert_refused(watches[1].counts[0], REFUSAL_OTHER_CPU);
	assert_refused(watches[2].counts[0], REFUSAL_CPU_ONLY);
	assert_refused(watches[3].counts[0], REFUSAL_CPU_ONLY);
}

static void test_the_estimate_of_descriptors_is_enough(void **state)
{
	struct perf_host *host = fake_boot(*state, FAKE_HYBRID);
	static const char *const lists[] = { "", "cycles", "{cycles,cs}", "cpu_core/cycles/,tsc" };
	int both[] = { 1, 2 };
	const int_array filters[] = { { 0 }, { both, 2, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(lists) * 4; i++) {
		struct counter_set_request request = {
			.what = i & 1 ? counted_cpu(0) : counted_process(FAKE_PID),
			.events = parse_events(host, lists[i / 4]),
			.cpus = &filters[i / 2 % 2],
		};
		struct event_count counts[EVENT_LIMIT];

		request.descriptor_limit = counter_set_descriptors_each(host, &request);
		struct counter_set *counter_set = counter_set_open(host, &request);
		fake_run(*state, (struct fake_slice){ .tid = FAKE_PID, .ns = 1 });
		counter_set_read(counter_set, counts);
		assert_whole(counts[0]);
		counter_set_close(counter_set);
		event_list_drop(request.events);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_TEST(test_each_interval_is_scaled_by_its_own_times),
		FAKE_TEST(test_idle_is_zero_but_never_running_is_not),
		FAKE_TEST(test_software_events_wait_for_the_pmu_only_in_braces),
		FAKE_TEST(test_a_failing_event_leaves_its_group_whole),
		FAKE_TEST(test_a_large_group_is_split_between_ratios),
		FAKE_TEST(test_a_ratio_is_parted_on_a_single_counter),
		FAKE_TEST(test_a_group_across_pmus_counts_each_event_once),
		FAKE_TEST(test_hybrid_cores_are_summed_and_scaled_once),
		FAKE_TEST(test_an_event_of_one_kind_of_core_is_not_scaled_to_all),
		FAKE_TEST(test_a_hybrid_cpu_counts_on_its_own_pmu),
		FAKE_TEST(test_time_on_other_cpus_is_not_multiplexing),
		FAKE_TEST(test_uncore_events_count_on_their_own_cpus_only),
		FAKE_TEST(test_the_estimate_of_descriptors_is_enough),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
