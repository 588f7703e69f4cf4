/* The walk over descriptors: what it skips, its budget, and its failures. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/derive/open_files.h"
#include "proctop/model/open_file.h"
#include "rig.h"
#include "support/alloc_fail.h"
#include "support/test.h"

enum {
	/* Fewer are walked at every sample. */
	MANY = 17
};

static struct file_run files_of(const struct rig *rig, pid_t pid)
{
	const struct task *task = rig_task(rig, pid);

	return file_run_of(&(struct interval){ .now = rig->now },
			   &(struct member){ .task = task, .process = task });
}

static void open_rig(struct rig *rig, const char *root, proc_file_set of_all)
{
	rig->demand.lists = 1U << LIST_FILES;
	rig_open(rig, root, of_all);
}

/* It opens one more descriptor whenever it is stopped and continued. */
static pid_t start_sleeper(void)
{
	const pid_t pid = fork();

	if (pid == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
		while (raise(SIGSTOP) == 0 && dup(STDERR_FILENO) >= 0)
			continue;
	if (pid == 0)
		_exit(1);
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
	return pid;
}

static void a_process_is_walked_again_only_after_it_has_run(void **state)
{
	struct rig *rig = *state;
	pid_t pids[MANY];

	for (size_t i = 0; i < MANY; i++)
		pids[i] = start_sleeper();
	open_rig(rig, NULL, 0);
	for (size_t i = 0; i < MANY; i++)
		rig_focus(rig, pids[i], PROC_FILE(FROM_OPEN_FILES));
	do /* a process may still be on its CPU when its stop is reported */
		rig_sample(rig, 10 * NS_PER_S);
	while (!rig->before ||
	       task_field(rig_task(rig, pids[1]), FIELD_CPU_TIME) !=
		       task_field(task_list_find(rig->before->processes, pids[1], 0),
				  FIELD_CPU_TIME));

	const int64_t walked_ns = rig_time_ns;
	const size_t count = files_of(rig, pids[0]).count;
	kill(pids[0], SIGCONT);
	assert_int_equal(waitpid(pids[0], NULL, WUNTRACED), pids[0]);
	rig_sample(rig, NS_PER_S);
	assert_int_equal(files_of(rig, pids[0]).count, count + 1);
	assert_int_equal(files_of(rig, pids[1]).now.read_ns, walked_ns);
	assert_int_equal(files_of(rig, pids[1]).status, STATUS_OK);

	rig_sample(rig, 5 * NS_PER_S); /* others may have deleted its files */
	assert_int_equal(files_of(rig, pids[1]).now.read_ns, rig_time_ns);
	for (size_t i = 0; i < MANY; i++)
		assert_true(kill(pids[i], SIGKILL) == 0 && waitpid(pids[i], NULL, 0) == pids[i]);
}

static size_t count_stale(const struct rig *rig)
{
	size_t count = 0;

	for (pid_t pid = 1; pid <= MANY; pid++)
		count += files_of(rig, pid).status == STATUS_STALE;
	return count;
}

/* In a made-up tree, every process has always run. */
static void walks_end_with_the_budget_and_begin_again_with_time(void **state)
{
	struct rig *rig = *state;

	for (int fd = 0; fd < 200; fd++)
		tree_symlink(rig->tree, "socket:[7]", "links/%d", fd);
	for (pid_t pid = 1; pid <= MANY; pid++) {
		rig_write_process(rig, pid, 1);
		tree_symlink(rig->tree, "../../links", "proc/%d/fd", pid);
	}
	open_rig(rig, rig->tree->root, PROC_FILE(FROM_OPEN_FILES));
	for (int sample = 0; !rig->now || count_stale(rig) < MANY; sample++) {
		assert_true(sample < 1000);
		rig_sample(rig, 1);
	}
	assert_int_equal(files_of(rig, MANY).count, 200);
	rig_sample(rig, 3600 * NS_PER_S);
	assert_int_equal(count_stale(rig), 0);
}

static void check_files(const struct rig *rig, bool may_wait)
{
	const struct file_run run = files_of(rig, 1);

	if (may_wait && run.status == STATUS_PENDING)
		return;
	assert_int_equal(run.count, 2);
	assert_string_equal(text_chars(run.now.files[0].name), "/data");
	assert_int_equal(run.now.files[0].fields[FILE_OFFSET], 9);
	assert_int_equal(run.now.files[0].fields[FILE_LOCKS], LOCK_BIT(LOCK_KIND_FLOCK, true));
	assert_true(may_wait || run.now.files[1].fields[FILE_PEER] == 2);
}

static void a_failed_allocation_leaves_no_wrong_list(void **state)
{
	struct rig *rig = *state;
	bool has_failed = true;

	for (pid_t pid = 1; pid <= 2; pid++) {
		rig_write_process(rig, pid, 1);
		tree_symlink(rig->tree, "pipe:[5]", "proc/%d/fd/4", pid);
	}
	tree_symlink(rig->tree, "/data", "proc/1/fd/3");
	tree_write(
		rig->tree,
		"pos:\t9\nflags:\t02\nmnt_id:\t4\nlock:\t1: FLOCK ADVISORY WRITE 1 08:01:6 0 EOF\n",
		"proc/1/fdinfo/3");
	tree_write(rig->tree, "4 1 8:1 / / rw - lustre none rw\n", "proc/1/mountinfo");
	for (int turn = 0; has_failed; turn++) {
		rig->demand.lists = 1U << LIST_FILES | 1U << LIST_FILESYSTEMS;
		rig_open(rig, rig->tree->root,
			 PROC_FILE(FROM_OPEN_FILES) | PROC_FILE(FROM_WRITES_TO));
		alloc_fail_allocations = 0;
		alloc_fail_doomed = turn;

		const int result = rig_try_sample(rig, NS_PER_S);
		alloc_fail_doomed = -1;
		has_failed = alloc_fail_allocations > turn;
		if (result == 0)
			check_files(rig, has_failed);
		else
			assert_int_equal(result, -ENOMEM);
		rig_sample(rig, 60 * NS_PER_S);
		check_files(rig, false);
		assert_string_equal(text_chars(rig_task(rig, 1)->texts[TEXT_WRITES_TO]), "2049");
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(a_process_is_walked_again_only_after_it_has_run),
		WITH_RIG(walks_end_with_the_budget_and_begin_again_with_time),
		WITH_RIG(a_failed_allocation_leaves_no_wrong_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
