/* Real refusals, which children bring upon themselves. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"

#include "live.h"
#include "watch.h"

enum {
	NOBODY = 65534,
	FAULTS = 1000,
};

/* What a child saw of page faults and of context switches. */
struct report {
	struct event_count own[2];
	struct event_count parent[2];
	struct event_count cpu[2];
};

static void count(struct counted what, struct event_count counts[2])
{
	struct perf_host *host = perf_host_new();
	struct watch watch = watch_open(host, "page-faults,context-switches", what);

	touch_pages(FAULTS);
	counter_set_read(watch.counter_set, counts);
	watch_close(&watch);
	perf_host_free(host);
}

static struct report report_after(bool (*restrict_self)(void))
{
	struct report *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	assert_true(shared != MAP_FAILED);
	const pid_t pid = fork();
	if (!pid) {
		if (!restrict_self())
			_exit(1);
		count(counted_thread(getpid(), getpid()), shared->own);
		count(counted_process(getppid()), shared->parent);
		count(counted_cpu(0), shared->cpu);
		_exit(0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);

	const struct report report = *shared;
	munmap(shared, sizeof *shared);
	return report;
}

static bool become_nobody(void)
{
	return setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 &&
	       prctl(PR_SET_DUMPABLE, 1) == 0;
}

static void test_an_ordinary_user_at_this_machines_setting(void **state)
{
	const struct live *live = *state;

	live_need_root();
	live_need(live, ACCESS_OWN_TASK);
	const int paranoid = perf_access_check(live->host).paranoid;
	const struct report report = report_after(become_nobody);

	/* The cure depends on whether CAP_PERFMON is one on this kernel. */
	const bool needs_admin = report.parent[0].refusal == REFUSAL_OTHER_USER_ADMIN;
	const enum refusal on_cpu = needs_admin ? REFUSAL_PARANOID_CPU_ADMIN : REFUSAL_PARANOID_CPU;

	assert_refused(report.parent[0],
		       needs_admin ? REFUSAL_OTHER_USER_ADMIN : REFUSAL_OTHER_USER);
	assert_refused(report.cpu[0], paranoid > 0 ? on_cpu : REFUSAL_NONE);
	assert_whole(report.own[1]);
	/* Only some distributions' kernels tell 3 from 2. */
	if (paranoid > 2 && report.own[0].refusal == REFUSAL_PARANOID_TASK)
		return;
	assert_int_equal(report.own[0].status, paranoid > 1 ? STATUS_USER_ONLY : STATUS_OK);
	assert_in_range(rounded(report.own[0]), FAULTS, 2 * FAULTS);
}

/* As the default profiles of container runtimes do. */
static bool filter_perf(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { ARRAY_SIZE(steps), steps };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static void test_seccomp(void **state)
{
	live_need(*state, ACCESS_OWN_TASK);
	const struct report report = report_after(filter_perf);

	assert_refused(report.own[0], REFUSAL_SECCOMP);
	assert_refused(report.cpu[1], REFUSAL_SECCOMP);
}

static bool forbid_descriptors(void)
{
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }) == 0;
}

static void test_no_descriptor_left(void **state)
{
	live_need(*state, ACCESS_OWN_TASK);
	const struct report report = report_after(forbid_descriptors);

	assert_refused(report.own[0], REFUSAL_DESCRIPTORS);
	assert_refused(report.parent[0], REFUSAL_DESCRIPTORS);
}

/* An exec with differing real and effective users is to the kernel that of a setuid program. */
static void exec_as_another_user(int socket)
{
	child_pause(socket);
	if (dup2(socket, STDOUT_FILENO) >= 0 && seteuid(NOBODY) == 0)
		execl("/bin/sh", "sh", "-c", "echo; while :; do :; done", (char *)NULL);
}

static void test_a_setuid_exec_is_noticed(void **state)
{
	struct live *live = *state;
	const struct timespec pause = clock_timespec(10 * NS_PER_MS);
	int64_t dumpable = 0;

	live_need_root();
	live_need(live, ACCESS_OWN_TASK);
	(void)file_read_number(AT_FDCWD, "/proc/sys/fs/suid_dumpable", &dumpable);
	if (dumpable == 1) /* then the counters stay */
		skip();

	const pid_t pid = child_begin(live, exec_as_another_user);
	struct watch watches[] = { watch_open(live->host, "task-clock", counted_process(pid)),
				   watch_open(live->host, "task-clock", counted_thread(pid, pid)) };
	child_resume(live);
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		for (int tries = 0;
		     tries < 1000 && !counter_set_is_outdated(watches[i].counter_set); tries++) {
			nanosleep(&pause, NULL);
			watch_read(&watches[i]);
		}
		assert_true(counter_set_is_outdated(watches[i].counter_set));
		assert_int_not_equal(watches[i].counts[0].status, STATUS_OK);
		watch_close(&watches[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(test_an_ordinary_user_at_this_machines_setting),
		LIVE_TEST(test_seccomp),
		LIVE_TEST(test_no_descriptor_left),
		LIVE_TEST(test_a_setuid_exec_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
