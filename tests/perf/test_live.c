/* Real events on workloads whose true counts are known. */
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"

#include "live.h"
#include "watch.h"

enum {
	THREADS = 8,
	FAULTS = 20000, /* by each thread */
	CALLS = 1234,
};

static void assert_faults(struct event_count count, uint64_t expected)
{
	assert_true(count.status == STATUS_OK || count.status == STATUS_USER_ONLY);
	assert_in_range(rounded(count), expected, expected + expected / 100);
}

static void *fault(void *gate)
{
	if (gate)
		pthread_barrier_wait(gate);
	touch_pages(FAULTS);
	return NULL;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		_exit(1);
	return thread;
}

/* Of the threads, the first and one more are there before the counter set. A forked child faults
 * too. */
static void fault_in_threads(int socket)
{
	pthread_barrier_t gate;

	pthread_barrier_init(&gate, NULL, 2);
	const pthread_t early = start_thread(fault, &gate);
	child_pause(socket);
	fault(&gate);
	pthread_join(early, NULL);
	for (int i = 2; i < THREADS; i++)
		pthread_join(start_thread(fault, NULL), NULL);

	const pid_t forked = fork();
	if (!forked) {
		fault(NULL);
		_exit(0);
	}
	waitpid(forked, NULL, 0);
	child_pause(socket);
}

static void need_to_follow_threads(const struct live *live)
{
	live_need(live, ACCESS_OWN_TASK);
	if (!perf_access_check(live->host).follows_threads)
		skip();
}

static void test_a_process_has_each_thread_once_and_no_child(void **state)
{
	struct live *live = *state;

	need_to_follow_threads(live);
	const pid_t pid = child_begin(live, fault_in_threads);
	struct watch process = watch_open(live->host, "page-faults", counted_process(pid));
	struct watch thread = watch_open(live->host, "page-faults", counted_thread(pid, pid));

	child_resume(live);
	watch_read(&process);
	watch_read(&thread);
	assert_faults(process.counts[0], THREADS * FAULTS);
	assert_in_range(rounded(thread.counts[0]), FAULTS, FAULTS + FAULTS / 10);
	assert_int_equal(process.counts[0].running_ns, process.counts[0].enabled_ns);
	assert_false(counter_set_is_outdated(process.counter_set));
	watch_close(&process);
	watch_close(&thread);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void churn_for_ever(int socket)
{
	if (write(socket, "", 1) != 1)
		return;
	for (;;)
		pthread_join(start_thread(do_nothing, NULL), NULL);
}

static void test_churn_never_stops_the_counting(void **state)
{
	struct live *live = *state;

	need_to_follow_threads(live);
	const pid_t pid = child_begin(live, churn_for_ever);
	for (int round = 0; round < 10; round++) {
		struct watch watch =
			watch_open(live->host, "task-clock,faults", counted_process(pid));
		const int64_t deadline_ns = clock_now_ns() + 30 * NS_PER_S;

		while (watch.counts[0].count < 0.01 &&
		       !counter_set_is_outdated(watch.counter_set)) {
			watch_read(&watch);
			assert_true(status_is_known(watch.counts[0].status));
			assert_true(clock_now_ns() < deadline_ns);
		}
		watch_close(&watch);
	}
}

static void fault_and_end(int socket)
{
	child_pause(socket);
	fault(NULL);
}

static void test_the_counts_outlast_the_process(void **state)
{
	struct live *live = *state;

	live_need(live, ACCESS_OWN_TASK);
	const struct counted child = counted_process(child_begin(live, fault_and_end));
	struct watch watch = watch_open(live->host, "page-faults", child);

	child_resume(live);
	child_await_end(live);
	watch_read(&watch);
	watch_read(&watch);
	assert_faults(watch.counts[0], FAULTS);
	watch_close(&watch);

	watch = watch_open(live->host, "page-faults", child);
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_GONE);
	watch_close(&watch);
}

static void become_shell(int socket)
{
	child_pause(socket);
	dup2(socket, STDIN_FILENO);
	dup2(socket, STDOUT_FILENO);
	execl("/bin/sh", "sh", "-c",
	      "echo; read -r cue; i=0; while [ $i -lt 9999 ]; do i=$((i+1)); done", (char *)NULL);
}

static void test_counting_goes_on_after_an_exec(void **state)
{
	struct live *live = *state;

	live_need(live, ACCESS_OWN_TASK);
	struct watch watch = watch_open(live->host, "task-clock",
					counted_process(child_begin(live, become_shell)));
	child_resume(live);
	watch_read(&watch);
	const double before = watch.counts[0].count;
	shutdown(live->child.socket, SHUT_WR);
	child_await_end(live);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_true(watch.counts[0].count > before + 0.001);
	watch_close(&watch);
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)cpu, &set);
	if (sched_setaffinity(0, sizeof set, &set))
		_exit(1);
}

/* The lowest CPU above `after` that this process may use, or -1. */
static int next_cpu(int after)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof set, &set) == 0)
		for (int cpu = after + 1; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET((size_t)cpu, &set))
				return cpu;
	return -1;
}

static void fault_on_two_cpus(int socket)
{
	const int first = next_cpu(-1);
	const int second = next_cpu(first);

	pin(second);
	child_pause(socket);
	fault(NULL);
	pin(first);
	fault(NULL);
	child_pause(socket);
}

static void test_a_cpu_filter_leaves_out_the_other_cpus(void **state)
{
	struct live *live = *state;
	char cpu[16];

	live_need(live, ACCESS_OWN_TASK);
	if (next_cpu(next_cpu(-1)) < 0)
		skip();
	string_printf(cpu, sizeof cpu, "%d", next_cpu(-1));
	struct watch watch = watch_open_with(live->host, "page-faults",
					     counted_process(child_begin(live, fault_on_two_cpus)),
					     (struct watch_options){ .cpus = cpu });
	child_resume(live);
	watch_read(&watch);
	assert_faults(watch.counts[0], FAULTS);
	assert_int_equal(watch.counts[0].running_ns, watch.counts[0].enabled_ns);
	watch_close(&watch);
}

static void test_a_cpus_clock_is_the_interval(void **state)
{
	const struct live *live = *state;
	const struct timespec pause = clock_timespec(100 * NS_PER_MS);

	live_need(live, ACCESS_CPU);
	struct watch watch = watch_open(live->host, "cs,cpu-clock", counted_cpu(next_cpu(-1)));
	const int64_t outer_start_ns = clock_now_ns();
	watch_read(&watch);
	const double before = watch.counts[1].count;
	const int64_t inner_start_ns = clock_now_ns();
	nanosleep(&pause, NULL);
	const double least = seconds(clock_now_ns() - inner_start_ns);
	watch_read(&watch);
	const double most = seconds(clock_now_ns() - outer_start_ns);

	assert_whole(watch.counts[1]);
	assert_true(watch.counts[1].count - before > least * 0.99);
	assert_true(watch.counts[1].count - before < most * 1.01);
	watch_close(&watch);
}

static void test_the_top_cgroup_holds_our_faults(void **state)
{
	const struct live *live = *state;

	live_need(live, ACCESS_CGROUP);
	struct watch watch = watch_open(live->host, "page-faults", counted_cgroup("/"));
	fault(NULL);
	watch_read(&watch);
	assert_whole(watch.counts[0]);
	assert_true(watch.counts[0].count >= FAULTS);
	watch_close(&watch);
}

static void make_calls(int socket)
{
	child_pause(socket);
	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	child_pause(socket);
}

/* The last test, since the mount namespace stays. */
static void test_a_tracepoint_count_is_exact(void **state)
{
	struct live *live = *state;

	live_need_root();
	live_need(live, ACCESS_KERNEL_MODE);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		skip();
	(void)mount("none", "/sys/kernel/tracing", "tracefs", 0,
		    NULL); /* it may be there already */
	live_need(live, ACCESS_TRACEPOINTS);

	struct watch watch =
		watch_open(live->host, "syscalls:sys_enter_getppid,syscalls:sys_exit_getppid:u",
			   counted_process(child_begin(live, make_calls)));
	child_resume(live);
	watch_read(&watch);
	for (size_t i = 0; i < 2; i++) {
		assert_whole(watch.counts[i]);
		assert_int_equal(rounded(watch.counts[i]), CALLS);
	}
	watch_close(&watch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_a_process_has_each_thread_once_and_no_child),
		LIVE_TEST(test_churn_never_stops_the_counting),
		LIVE_TEST(test_the_counts_outlast_the_process),
		LIVE_TEST(test_counting_goes_on_after_an_exec),
		LIVE_TEST(test_a_cpu_filter_leaves_out_the_other_cpus),
		LIVE_TEST(test_a_cpus_clock_is_the_interval),
		LIVE_TEST(test_the_top_cgroup_holds_our_faults),
		LIVE_TEST(test_a_tracepoint_count_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
