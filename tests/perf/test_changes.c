/* Counter sets whose targets change under them, and counter sets on old kernels. */
#include <errno.h>

#include "proctop/base/clock.h"

#include "fake_kernel.h"
#include "watch.h"

static struct watch watch_faults(struct fake_kernel *kernel, struct counted what)
{
	return watch_open(fake_boot(kernel, FAKE_ONE_PMU), "page-faults,minor-faults", what);
}

static void run(struct fake_kernel *kernel, pid_t tid, int cpu, uint64_t ns)
{
	fake_run(kernel,
		 (struct fake_slice){ .tid = tid, .cpu = cpu, .ns = ns, .in_cgroup = true });
}

static const struct fake_event *faults_event(const struct fake_kernel *kernel)
{
	return fake_find(kernel, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}

static void test_a_process_outlives_its_first_thread(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->zombie = FAKE_PID;
	fake_add_thread(kernel, FAKE_PID + 1);
	fake_add_thread(kernel, FAKE_PID + 2);
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));
	run(kernel, FAKE_PID + 1, 0, 10);
	run(kernel, FAKE_PID + 2, 1, 20);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 30);
	watch_close(&watch);
}

static void test_a_birth_during_the_opening_starts_it_over(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->births = 3;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));
	run(kernel, FAKE_PID + 1, 0, 10);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 10);
	assert_int_equal(fake_open_count(kernel), 4);
	watch_close(&watch);
}

static void test_endless_births_are_marked_until_they_stop(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->births = 1000;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));
	assert_int_equal(fake_group_count(kernel), fake_open_count(kernel));
	fake_add_thread(kernel, FAKE_PID + 5000);
	run(kernel, FAKE_PID, 0, 10);
	watch_read(&watch);
	assert_state(watch.counts[1], STATUS_PARTIAL, REFUSAL_CHURN);
	assert_int_equal(rounded(watch.counts[1]), 10);
	assert_false(counter_set_is_outdated(watch.counter_set));
	watch_read(&watch);
	assert_true(counter_set_is_outdated(watch.counter_set));
	watch_close(&watch);
}

static void test_reads_are_retried_while_threads_come_and_go(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));

	run(kernel, FAKE_PID, 0, 10);
	kernel->failing_reads = 10;
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 10);
	watch_close(&watch);
}

static void test_a_lost_read_marks_two_intervals_and_loses_nothing(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));

	run(kernel, FAKE_PID, 0, 10);
	kernel->failing_reads = 1000;
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_CHURN);
	kernel->failing_reads = 0;
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_CHURN);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 10);
	assert_false(counter_set_is_outdated(watch.counter_set));

	kernel->failing_reads = 1000;
	watch_read(&watch);
	watch_read(&watch);
	assert_true(counter_set_is_outdated(watch.counter_set));
	watch_close(&watch);
}

static void test_detached_counters_are_not_an_idle_task(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));

	run(kernel, FAKE_PID, 0, NS_PER_S);
	watch_read(&watch);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	fake_detach_all(kernel);
	run(kernel, FAKE_PID, 0, NS_PER_S);
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_DETACHED);
	assert_true(counter_set_is_outdated(watch.counter_set));
	watch_close(&watch);
}

static void check_new_threads_need_a_new_counter_set(struct fake_kernel *kernel)
{
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));

	assert_false(faults_event(kernel)->attr.inherit);
	run(kernel, FAKE_PID, 0, 10);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_false(counter_set_is_outdated(watch.counter_set));
	fake_add_thread(kernel, FAKE_PID + 1);
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_NEW_THREADS);
	assert_true(counter_set_is_outdated(watch.counter_set));
	watch_close(&watch);
}

static void test_a_kernel_without_inherit_thread(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->lacks_inherit_thread = true;
	check_new_threads_need_a_new_counter_set(kernel);
}

static void test_a_kernel_without_inherited_groups(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->refuses_inherited_groups = true;
	check_new_threads_need_a_new_counter_set(kernel);
}

static void test_a_kernel_without_the_cloexec_flag(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->lacks_cloexec_flag = true;
	struct watch watch = watch_faults(kernel, counted_process(FAKE_PID));
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_true(faults_event(kernel)->attr.inherit);
	watch_close(&watch);
}

static void test_a_cpu_goes_offline_and_comes_back(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_faults(kernel, counted_cpu(1));

	run(kernel, 0, 1, 10);
	watch_read(&watch);
	fake_set_online(kernel, 1, false);
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_GONE);
	assert_int_equal(counter_set_descriptors(watch.counter_set), 0);
	fake_set_online(kernel, 1, true);
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_REOPENED);
	run(kernel, 0, 1, 20);
	watch_read(&watch);
	assert_whole(watch.counts[1]);
	assert_int_equal(rounded(watch.counts[1]), 30);
	watch_close(&watch);
}

static void test_a_cgroup_notices_a_cpu_that_blinked(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch =
		watch_open(fake_boot(kernel, FAKE_ONE_PMU), "cycles", counted_cgroup("/job"));

	fake_set_online(kernel, 3, false);
	fake_set_online(kernel, 3, true);
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_REOPENED);
	run(kernel, 0, 3, 20);
	run(kernel, 0, 0, 10);
	fake_run(kernel, (struct fake_slice){ .cpu = 1, .ns = 500, .in_cgroup = false });
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 30);
	watch_close(&watch);
}

static void test_a_cgroup_is_whole_without_offline_or_unwanted_cpus(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_set_online(kernel, 2, false);
	struct watch watch =
		watch_open_with(fake_boot(kernel, FAKE_ONE_PMU), "cycles", counted_cgroup("/job"),
				(struct watch_options){ .cpus = "1-2" });
	run(kernel, 0, 0, 500);
	run(kernel, 0, 1, 10);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	fake_set_online(kernel, 2, true);
	watch_read(&watch);
	run(kernel, 0, 2, 20);
	watch_read(&watch);
	assert_int_equal(rounded(watch.counts[0]), 30);
	watch_close(&watch);
}

static void test_a_cgroup_is_followed_through_a_restart(void **state)
{
	struct fake_kernel *kernel = *state;
	struct watch watch = watch_faults(kernel, counted_cgroup("/job"));

	tree_remove(kernel->tree, "cg/job");
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_GONE);
	tree_mkdir(kernel->tree, "cg/job");
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_REOPENED);
	run(kernel, 0, 0, 10);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_int_equal(rounded(watch.counts[0]), 10);
	watch_close(&watch);
}

static enum refusal cgroup_refusal(struct fake_kernel *kernel, const char *path)
{
	struct watch watch = watch_open(kernel->host, "page-faults", counted_cgroup(path));

	watch_read(&watch);
	watch_close(&watch);
	return watch.counts[0].refusal;
}

static void test_the_cgroup_mount_is_the_one_with_the_controller(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_NO_PMU);
	assert_int_equal(cgroup_refusal(kernel, "/job"), REFUSAL_NONE);
	assert_int_equal(cgroup_refusal(kernel, "/missing"), REFUSAL_NO_CGROUP);
	assert_int_equal(cgroup_refusal(kernel, "/../cg/job"), REFUSAL_NO_CGROUP);
	kernel->cgroup_error = -ENOENT;
	assert_int_equal(cgroup_refusal(kernel, "/job"), REFUSAL_NO_CGROUP);
	kernel->cgroup_error = 0;

	tree_write(kernel->tree,
		   "1 0 0:1 / /cg rw - cgroup2 none rw\n"
		   "2 0 0:2 / /cg rw - cgroup none rw,cpu\n"
		   "3 0 0:3 /pod /v\\0401 rw shared:2 - cgroup none rw,perf_event\n",
		   "proc/self/mountinfo");
	tree_mkdir(kernel->tree, "v 1/step");
	assert_int_equal(cgroup_refusal(kernel, "/pod/step"), REFUSAL_NONE);
	assert_int_equal(cgroup_refusal(kernel, "/pod"), REFUSAL_NONE);
	assert_int_equal(cgroup_refusal(kernel, "/podium"), REFUSAL_NO_CGROUP);
	assert_int_equal(cgroup_refusal(kernel, "/job"), REFUSAL_NO_CGROUP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_TEST(test_a_process_outlives_its_first_thread),
		FAKE_TEST(test_a_birth_during_the_opening_starts_it_over),
		FAKE_TEST(test_endless_births_are_marked_until_they_stop),
		FAKE_TEST(test_reads_are_retried_while_threads_come_and_go),
		FAKE_TEST(test_a_lost_read_marks_two_intervals_and_loses_nothing),
		FAKE_TEST(test_detached_counters_are_not_an_idle_task),
		FAKE_TEST(test_a_kernel_without_inherit_thread),
		FAKE_TEST(test_a_kernel_without_inherited_groups),
		FAKE_TEST(test_a_kernel_without_the_cloexec_flag),
		FAKE_TEST(test_a_cpu_goes_offline_and_comes_back),
		FAKE_TEST(test_a_cgroup_notices_a_cpu_that_blinked),
		FAKE_TEST(test_a_cgroup_is_whole_without_offline_or_unwanted_cpus),
		FAKE_TEST(test_a_cgroup_is_followed_through_a_restart),
		FAKE_TEST(test_the_cgroup_mount_is_the_one_with_the_controller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
