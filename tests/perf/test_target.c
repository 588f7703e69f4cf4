/* target_check() against the real system call. */
#include "proctop/perf/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>

#include "perf/events/mounts.h"
#include "proctop/base/file.h"

#include "live.h"

enum {
	MISSING_TID = INT_MAX,
	MISSING_CPU = 1 << 20,
	UNKNOWN_FLAG = 1 << 20,
};

static int open_event(struct target target, unsigned long flags, uint64_t config)
{
	struct perf_system system = perf_system_real();
	const struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	return system.open(&system, &attr, target_call(target, flags));
}

static int ask_kernel(struct target target, unsigned long flags)
{
	const int fd = open_event(target, flags, PERF_COUNT_SW_CPU_CLOCK);

	file_close(fd);
	return MIN(fd, 0);
}

static void compare_on_each_cpu(const struct live *live, struct target target)
{
	const int cpus[] = { -2, TARGET_ANY_CPU, sched_getcpu(), live->host->highest_cpu + 1,
			     MISSING_CPU };
	const unsigned long flags[] = { 0, PERF_FLAG_FD_NO_GROUP, PERF_FLAG_FD_CLOEXEC,
					UNKNOWN_FLAG };

	for (size_t i = 0; i < ARRAY_SIZE(cpus) * ARRAY_SIZE(flags); i++) {
		const unsigned long flag = flags[i % ARRAY_SIZE(flags)];

		target.cpu = cpus[i / ARRAY_SIZE(flags)];
		const int ours = target_check(live->host, target, flag);
		const int kernels = ask_kernel(target, flag);
		if (ours != kernels)
			fail_msg("kind %d, tid %d, CPU %d, flags %lx: %d, but the kernel says %d",
				 (int)target.kind, target.tid, target.cpu, flag, ours, kernels);
	}
}

static void test_tasks_fail_as_in_the_kernel(void **state)
{
	const struct live *live = *state;

	live_need(live, ACCESS_OWN_TASK);
	compare_on_each_cpu(live, target_self(0));
	compare_on_each_cpu(live, target_thread(getpid(), 0));
	compare_on_each_cpu(live, target_thread(MISSING_TID, 0));
	compare_on_each_cpu(live, target_thread(-2, 0));
}

static void test_cpus_and_cgroups_fail_as_in_the_kernel(void **state)
{
	const struct live *live = *state;
	struct path path;

	live_need(live, ACCESS_CGROUP);
	compare_on_each_cpu(live, target_cpu(0));
	assert_int_equal(mounts_find_cgroup(live->host, "/", &path), 0);

	const int fds[] = { file_open_dir(AT_FDCWD, path.text), file_open_dir(AT_FDCWD, "/"), -1 };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		compare_on_each_cpu(live, target_cgroup(fds[i], 0));
		file_close(fds[i]);
	}
}

static void test_the_order_of_errors(void **state)
{
	const struct perf_host *host = ((struct live *)*state)->host;

	assert_int_equal(target_check(host, target_thread(MISSING_TID, MISSING_CPU), 0), -ESRCH);
	assert_int_equal(target_check(host, target_thread(MISSING_TID, 0), UNKNOWN_FLAG), -EINVAL);
	assert_int_equal(target_check(host, target_cpu(TARGET_ANY_CPU), 0), -EINVAL);
	assert_int_equal(target_check(host, target_cgroup(INT_MAX, TARGET_ANY_CPU), 0), -EINVAL);
	assert_int_equal(target_check(host, target_cgroup(INT_MAX, 0), 0), -EBADF);
}

static void test_the_kernel_refuses_zombies_and_unknown_events(void **state)
{
	struct live *live = *state;

	live_need(live, ACCESS_OWN_TASK);
	const struct target child = target_thread(child_begin(live, child_pause), TARGET_ANY_CPU);
	assert_int_equal(open_event(child, 0, 1000), -ENOENT);
	child_resume(live);
	child_await_end(live);
	assert_int_equal(ask_kernel(child, 0), -ESRCH);
}

static void test_descriptors_close_on_exec_without_the_flag(void **state)
{
	live_need(*state, ACCESS_OWN_TASK);
	const int fd = open_event(target_self(TARGET_ANY_CPU), 0, PERF_COUNT_SW_CPU_CLOCK);

	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	file_close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_tasks_fail_as_in_the_kernel),
		LIVE_TEST(test_cpus_and_cgroups_fail_as_in_the_kernel),
		LIVE_TEST(test_the_order_of_errors),
		LIVE_TEST(test_the_kernel_refuses_zombies_and_unknown_events),
		LIVE_TEST(test_descriptors_close_on_exec_without_the_flag),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
