/* What the live source reads, and when. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "rig.h"
#include "support/test.h"

#define EVERY_FILE                                                                 \
	(PROC_FILE(FROM_STATM) | PROC_FILE(FROM_STATUS) | PROC_FILE(FROM_CGROUP) | \
	 PROC_FILE(FROM_IO) | PROC_FILE(FROM_CMDLINE) | PROC_FILE(FROM_SMAPS))

static bool shares_record(const struct rig *rig, pid_t pid)
{
	return rig_task(rig, pid) == task_list_find(rig->before->processes, pid, 0);
}

static void only_what_is_wanted_is_read(void **state)
{
	struct rig *rig = *state;

	rig_write_process(rig, 5, 7);
	rig_write_process(rig, 6, 7);
	rig_open(rig, rig->tree->root, 0);
	rig_focus(rig, 6, EVERY_FILE);
	rig_sample(rig, NS_PER_S);
	for (unsigned proc_file = 0; proc_file < PROC_FILE_COUNT; proc_file++) {
		if (EVERY_FILE & PROC_FILE(proc_file)) {
			assert_int_equal(rig_task(rig, 5)->status[proc_file], STATUS_PENDING);
			assert_int_equal(rig_task(rig, 6)->status[proc_file], STATUS_OK);
		}
	}
}

static void an_unchanged_process_shares_its_record(void **state)
{
	struct rig *rig = *state;

	rig_write_process(rig, 5, 7);
	rig_write_process(rig, 6, 7);
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_IO) | PROC_FILE(FROM_CGROUP));
	rig_sample(rig, NS_PER_S);
	rig_write_process(rig, 6, 9);
	rig_sample(rig, NS_PER_S);
	assert_true(shares_record(rig, 5));
	assert_int_equal(rig_task(rig, 6)->fields[FIELD_READ_TOTAL], 9);
	assert_int_equal(task_list_find(rig->before->processes, 6, 0)->fields[FIELD_READ_TOTAL], 7);
}

static void an_rss_that_lags_in_stat_stays_corrected(void **state)
{
	struct rig *rig = *state;

	rig_write_process(rig, 5, 7);
	tree_write(rig->tree, "Rss: 9000 kB\nPss: 8000 kB\n", "proc/5/smaps_rollup");
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_SMAPS) | PROC_FILE(FROM_STATM));
	for (int i = 0; i < 3; i++)
		rig_sample(rig, NS_PER_S);
	assert_int_equal(rig_task(rig, 5)->fields[FIELD_RSS], 9000 * 1024);
}

static void write_fork(const struct rig *rig, pid_t pid, pid_t ppid, int pss_kb)
{
	char text[128];

	rig_write_process(rig, pid, pss_kb);
	tree_write(rig->tree,
		   string_printf(
			   text, sizeof text,
			   "%d (worker) S %d 0 0 0 0 64 0 0 0 0 0 0 0 0 20 0 1 0 100 4096 9000\n",
			   pid, ppid),
		   "proc/%d/stat", pid);
}

static void a_new_fork_has_the_pss_of_its_parent_and_siblings_read_again(void **state)
{
	struct rig *rig = *state;

	write_fork(rig, 5, 1, 1800);
	write_fork(rig, 6, 5, 1800);
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_SMAPS));
	rig_sample(rig, NS_PER_S);
	rig_sample(rig, NS_PER_S);
	write_fork(rig, 5, 1, 1200);
	write_fork(rig, 6, 5, 1200);
	write_fork(rig, 7, 5, 1200);
	rig_sample(rig, 10 * NS_PER_S);
	for (pid_t pid = 5; pid <= 7; pid++)
		assert_int_equal(task_field(rig_task(rig, pid), FIELD_PSS), 1200 * 1024);
}

static _Atomic int looks_left;
static int tree_fd;

static void vanish_in_time(void)
{
	if (looks_left-- == 0 && renameat(tree_fd, "proc/6", tree_fd, "gone"))
		perror("rename");
}

/* The source looks at the clock between any two reads, so each gap gets its turn. */
static void a_process_that_vanishes_in_mid_read_is_dropped_quietly(void **state)
{
	struct rig *rig = *state;

	tree_fd = rig->tree->fd;
	for (pid_t pid = 5; pid <= 7; pid++)
		rig_write_process(rig, pid, 7);
	for (int looks = 0;; looks++) {
		looks_left = looks;
		rig_on_clock = vanish_in_time;
		rig_open(rig, rig->tree->root, EVERY_FILE);
		rig_sample(rig, NS_PER_S);
		rig_on_clock = NULL;
		if (looks_left >= 0) {
			assert_true(looks > 10);
			return;
		}

		const struct task *last = task_list_find(rig->now->processes, 6, 0);
		for (unsigned proc_file = 0; last && proc_file < PROC_FILE_COUNT; proc_file++)
			assert_int_not_equal(last->status[proc_file], STATUS_UNSUPPORTED);
		assert_int_equal(rig_task(rig, 7)->fields[FIELD_READ_TOTAL], 7);
		rig_sample(rig, NS_PER_S);
		assert_int_equal(rig->now->processes->count, 2);
		rig_close(rig);
		assert_int_equal(renameat(tree_fd, "gone", tree_fd, "proc/6"), 0);
	}
}

static pid_t start_stopped_child(void)
{
	const pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(raise(SIGSTOP));
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	return child;
}

/* A nice value changes without the process running, so its CPU clock does not tell. */
static void a_sleeper_is_rarely_read_but_never_older_than_30_s(void **state)
{
	struct rig *rig = *state;
	const pid_t child = start_stopped_child();
	int nice = getpriority(PRIO_PROCESS, (id_t)child);
	int total_wait_s = 0;

	rig_open(rig, NULL, 0);
	rig_sample(rig, NS_PER_S);
	for (int round = 0; round < 3 && nice < 19; round++) {
		assert_int_equal(setpriority(PRIO_PROCESS, (id_t)child, ++nice), 0);
		for (int waited_s = 0; rig_task(rig, child)->fields[FIELD_NICE] != nice;
		     total_wait_s++) {
			assert_true(++waited_s <= 30);
			rig_sample(rig, NS_PER_S);
		}
		assert_true(total_wait_s > 20 * (round - 1));
	}
	rig_sample(rig, NS_PER_S);
	assert_true(shares_record(rig, child));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

enum {
	WALKED = 40
};

static int count_walked_now(const struct rig *rig)
{
	int count = 0;

	for (pid_t pid = 1; pid <= WALKED; pid++)
		count += rig_task(rig, pid)->read_ns[FROM_SMAPS] == rig_time_ns;
	return count;
}

/* Returns the mean CPU time of a first walk, which is made to dwarf all else. */
static int64_t walk_all_once(struct rig *rig)
{
	struct buffer smaps = { 0 };

	for (int line = 0; line < 50000; line++)
		buffer_add(&smaps, "Pss: 4 kB\n");
	tree_write_span(rig->tree, buffer_span(&smaps), "smaps");
	buffer_free(&smaps);
	rig_open(rig, rig->tree->root, 0);
	for (pid_t pid = 1; pid <= WALKED; pid++) {
		rig_write_process(rig, pid, 1);
		tree_symlink(rig->tree, "../../smaps", "proc/%d/smaps_rollup", pid);
		rig_focus(rig, pid, PROC_FILE(FROM_SMAPS));
	}

	const int64_t cpu_before_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	rig_sample(rig, NS_PER_S);
	assert_int_equal(count_walked_now(rig), WALKED);
	return (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before_ns) / WALKED;
}

static void smaps_reads_rest_100_times_their_cost_and_share_2_per_cent(void **state)
{
	struct rig *rig = *state;
	const int64_t cost_ns = walk_all_once(rig);

	rig_sample(rig, 10 * cost_ns);
	assert_int_equal(count_walked_now(rig), 0);

	/* By now all have rested, and 2% of this time pays for about 8. */
	rig_sample(rig, 400 * cost_ns);
	assert_in_range(count_walked_now(rig), 1, WALKED * 3 / 4);

	rig_sample(rig, 100000 * cost_ns);
	assert_int_equal(count_walked_now(rig), WALKED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(a_sleeper_is_rarely_read_but_never_older_than_30_s),
		WITH_RIG(only_what_is_wanted_is_read),
		WITH_RIG(an_unchanged_process_shares_its_record),
		WITH_RIG(an_rss_that_lags_in_stat_stays_corrected),
		WITH_RIG(a_new_fork_has_the_pss_of_its_parent_and_siblings_read_again),
		WITH_RIG(a_process_that_vanishes_in_mid_read_is_dropped_quietly),
		WITH_RIG(smaps_reads_rest_100_times_their_cost_and_share_2_per_cent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
