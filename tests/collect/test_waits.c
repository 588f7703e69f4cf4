/* Waits on a made-up tree: the names of other kernels, the shares of time, and Yama. */
#include <sys/syscall.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/waits.h"
#include "proctop/procfs/wait_files.h"
#include "rig.h"
#include "support/test.h"

#define BOTH (PROC_FILE(FROM_WAIT) | PROC_FILE(FROM_WAIT_TIMES))

static void write_thread(const struct rig *rig, pid_t pid, pid_t tid, const char *wchan, int run_ms,
			 int wait_ms)
{
	char text[128];

	tree_write(rig->tree, wchan, "proc/%d/task/%d/wchan", pid, tid);
	string_printf(text, sizeof text, "%d000001 %d000000 1\n", run_ms, wait_ms);
	tree_write(rig->tree, text, "proc/%d/task/%d/schedstat", pid, tid);
}

static void add_sleeper(const struct rig *rig, pid_t pid, const char *wchan)
{
	rig_write_process(rig, pid, 1);
	write_thread(rig, pid, pid, wchan, 0, 0);
}

/* A real link's own mode tells the direction; a made-up one is open both ways. */
static void add_link(const struct rig *rig, pid_t pid, int fd, const char *target)
{
	tree_symlink(rig->tree, target, "proc/%d/fd/%d", pid, fd);
}

static void sample_twice(struct rig *rig)
{
	rig_open(rig, rig->tree->root, BOTH);
	rig_sample(rig, NS_PER_S);
	rig_sample(rig, NS_PER_S);
}

static const char *words_of(const struct rig *rig, pid_t pid)
{
	assert_int_equal(rig_task(rig, pid)->status[FROM_WAIT], STATUS_OK);
	return text_chars(rig_task(rig, pid)->texts[TEXT_WAITING_FOR]);
}

static long milliseconds(const struct rig *rig, pid_t pid, enum wait_kind kind)
{
	const struct task *task = rig_task(rig, pid);
	const struct member member = { task, task_list_find(rig->before->processes, pid, 0),
				       .process = task };
	const struct wait_split split = wait_split_of(
		&(struct interval){ .now = rig->now, .before = rig->before }, &member);

	assert_int_equal(split.status, STATUS_OK);
	return (long)(split.ns[kind] / 1e6 + 0.5);
}

static void kernel_functions_old_and_new_have_their_kinds(void **state)
{
	static const struct {
		const char *name;
		enum wait_kind kind;
	} cases[] = {
		{ "0", WAIT_NONE },
		{ "anon_pipe_write", WAIT_PIPE },
		{ "pipe_wait", WAIT_PIPE },
		{ "futex_wait_queue_me", WAIT_FUTEX },
		{ "flock_lock_file_wait", WAIT_LOCK },
		{ "nfs4_retry_setlk", WAIT_LOCK },
		{ "poll_schedule_timeout.constprop.0", WAIT_POLL },
		{ "ep_poll", WAIT_POLL },
		{ "sk_wait_data", WAIT_SOCKET },
		{ "n_tty_read", WAIT_TERMINAL },
		{ "__arm64_sys_pause", WAIT_SLEEP },
		{ "rpc_wait_bit_killable", WAIT_NETFS },
		{ "kernfs_fop_read_iter", WAIT_OTHER },
		{ "folio_wait_bit_common", WAIT_DISK },
		{ "mem_cgroup_handle_over_high", WAIT_THROTTLED },
		{ "do_freezer_trap", WAIT_STOPPED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			wait_kind_name(wait_cause_kind(wchan_parse(span_of(cases[i].name)))),
			wait_kind_name(cases[i].kind));
}

static void idle_threads_do_not_swamp_the_working_ones(void **state)
{
	struct rig *rig = *state;

	add_sleeper(rig, 10, "futex_wait");
	write_thread(rig, 10, 11, "io_schedule", 0, 0);
	write_thread(rig, 10, 12, "pipe_read", 0, 0);
	for (pid_t tid = 13; tid < 40; tid++)
		write_thread(rig, 10, tid, tid % 2 ? "futex_wait" : "ep_poll", 0, 0);
	sample_twice(rig);
	assert_int_equal(milliseconds(rig, 10, WAIT_DISK), 1000);

	write_thread(rig, 10, 11, "io_schedule", 200, 100);
	write_thread(rig, 10, 12, "pipe_read", 600, 300);
	rig_sample(rig, NS_PER_S);
	assert_int_equal(milliseconds(rig, 10, WAIT_NONE), 400);
	assert_int_equal(milliseconds(rig, 10, WAIT_CPU), 200);
	assert_int_equal(milliseconds(rig, 10, WAIT_DISK), 350);
	assert_int_equal(milliseconds(rig, 10, WAIT_PIPE), 50);
	assert_int_equal(milliseconds(rig, 10, WAIT_FUTEX), 0);
}

static void a_silent_kernel_gives_no_kind_and_no_cause(void **state)
{
	struct rig *rig = *state;

	add_sleeper(rig, 10, "0");
	sample_twice(rig);
	assert_int_equal(rig_task(rig, 10)->status[FROM_WAIT], STATUS_UNSUPPORTED);
	assert_int_equal(milliseconds(rig, 10, WAIT_UNKNOWN), 1000);
}

static void add_reader_of_two_pipes(const struct rig *rig)
{
	char call[64];

	add_sleeper(rig, 10, "pipe_read");
	add_link(rig, 10, 0, "pipe:[5]");
	add_link(rig, 10, 3, "pipe:[6]");
	tree_write(rig->tree,
		   string_printf(call, sizeof call, "%d 0x3 0x0 0x0 0x0 0x0 0x0", SYS_read),
		   "proc/10/syscall");
	add_sleeper(rig, 20, "hrtimer_nanosleep");
	add_link(rig, 20, 1, "pipe:[5]");
	add_sleeper(rig, 30, "hrtimer_nanosleep");
	add_link(rig, 30, 1, "pipe:[6]");
}

static void the_call_tells_which_pipe(void **state)
{
	struct rig *rig = *state;

	add_reader_of_two_pipes(rig);
	sample_twice(rig);
	assert_string_equal(words_of(rig, 10), "data in the pipe from worker (30)");
	assert_int_equal(task_field(rig_task(rig, 10), FIELD_BLOCKER), 30);
}

static void under_yama_the_call_is_not_read_and_no_blocker_is_made_up(void **state)
{
	struct rig *rig = *state;

	tree_write(rig->tree, "3\n", "proc/sys/kernel/yama/ptrace_scope");
	add_reader_of_two_pipes(rig);
	sample_twice(rig);
	assert_string_equal(words_of(rig, 10), "data in the pipe from worker (20), or data in the "
					       "pipe from worker (30)");
	assert_int_equal(task_field(rig_task(rig, 10), FIELD_BLOCKER), 0);
}

/* Each waits for a lock of the next, and the last for one of `last_holder`, if that is not 0. */
static void add_lock_chain(const struct rig *rig, pid_t last_holder)
{
	struct buffer locks = { 0 };

	for (pid_t pid = 10; pid <= 30; pid += 10) {
		const pid_t holder = pid < 30 ? pid + 10 : last_holder;

		add_sleeper(rig, pid, holder ? "fcntl_setlk" : "hrtimer_nanosleep");
		if (holder)
			buffer_printf(&locks,
				      "%d: POSIX  ADVISORY  WRITE %d 08:01:%d 0 EOF\n"
				      "%d: -> POSIX  ADVISORY  WRITE %d 08:01:%d 0 EOF\n",
				      pid, holder, pid, pid, pid, pid);
	}
	tree_write(rig->tree, buffer_string(&locks), "proc/locks");
	buffer_free(&locks);
}

static void a_chain_is_followed_beyond_what_was_asked_for(void **state)
{
	struct rig *rig = *state;

	add_lock_chain(rig, 0);
	add_sleeper(rig, 40, "hrtimer_nanosleep");
	rig_open(rig, rig->tree->root, 0);
	rig_focus(rig, 10, PROC_FILE(FROM_WAIT));
	rig_sample(rig, NS_PER_S);
	rig_sample(rig, NS_PER_S);
	assert_int_equal(task_field(rig_task(rig, 10), FIELD_BLOCKER), 20);
	assert_int_equal(task_field(rig_task(rig, 10), FIELD_ROOT_BLOCKER), 30);
	assert_string_equal(words_of(rig, 30), "a timer");
	assert_int_equal(rig_task(rig, 40)->status[FROM_WAIT], STATUS_PENDING);

	rig->demand.wants.count = 0;
	rig_focus(rig, 40, PROC_FILE(FROM_WAIT));
	rig_sample(rig, NS_PER_S);
	assert_int_equal(rig_task(rig, 10)->status[FROM_WAIT], STATUS_PENDING);
}

static void a_cycle_is_a_deadlock_only_while_no_member_runs(void **state)
{
	struct rig *rig = *state;

	add_lock_chain(rig, 20);
	sample_twice(rig);
	assert_string_equal(words_of(rig, 20), "deadlock: lock on a file, held by worker (30)");
	assert_true(task_wait_is(rig_task(rig, 30), WAIT_IS_DEADLOCK));
	assert_false(task_wait_is(rig_task(rig, 10), WAIT_IS_DEADLOCK));
	assert_int_equal(task_field(rig_task(rig, 10), FIELD_ROOT_BLOCKER), 20);

	write_thread(rig, 30, 30, "fcntl_setlk", 1, 0);
	rig_sample(rig, NS_PER_S);
	assert_string_equal(words_of(rig, 20), "lock on a file, held by worker (30)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_functions_old_and_new_have_their_kinds),
		WITH_RIG(idle_threads_do_not_swamp_the_working_ones),
		WITH_RIG(a_silent_kernel_gives_no_kind_and_no_cause),
		WITH_RIG(the_call_tells_which_pipe),
		WITH_RIG(under_yama_the_call_is_not_read_and_no_blocker_is_made_up),
		WITH_RIG(a_chain_is_followed_beyond_what_was_asked_for),
		WITH_RIG(a_cycle_is_a_deadlock_only_while_no_member_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
