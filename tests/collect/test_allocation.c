#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "collect/host/remote_io.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/model/job.h"
#include "proctop/procfs/task_files.h"
#include "proctop/query/query.h"
#include "rig.h"
#include "support/alloc_fail.h"
#include "support/test.h"

#define QUICK_FILES                                                                \
	(PROC_FILE(FROM_STATM) | PROC_FILE(FROM_STATUS) | PROC_FILE(FROM_CGROUP) | \
	 PROC_FILE(FROM_IO) | PROC_FILE(FROM_JOB))
#define EVERYTHING                                                       \
	(QUICK_FILES | PROC_FILE(FROM_CMDLINE) | PROC_FILE(FROM_SMAPS) | \
	 PROC_FILE(FROM_USER_NAMES) | PROC_FILE(FROM_THREADS))

/* The least of several: on a busy machine the pool may start a thread in any one of them. */
static int allocations_of_a_quiet_sample(struct rig *rig, pid_t process_count)
{
	int least = INT_MAX;

	for (pid_t pid = 1; pid <= process_count; pid++)
		rig_write_process(rig, pid, 7);
	for (int warming = 0; warming < 2; warming++)
		rig_sample(rig, NS_PER_S);
	for (int round = 0; round < 5; round++) {
		alloc_fail_allocations = 0;
		rig_sample(rig, 60 * NS_PER_S); /* all that is read now and then is due */
		least = MIN(least, alloc_fail_allocations);
	}
	return least;
}

static void unchanged_processes_cost_no_allocation(void **state)
{
	struct rig *rig = *state;

	rig_open(rig, rig->tree->root, QUICK_FILES);

	const int for_one = allocations_of_a_quiet_sample(rig, 1);
	assert_true(for_one > 0);
	assert_int_equal(allocations_of_a_quiet_sample(rig, 100), for_one);
}

static int allocations_of_a_quiet_table(struct rig *rig, struct query *query, pid_t process_count)
{
	for (pid_t pid = 1; pid <= process_count; pid++)
		rig_write_process(rig, pid, 7);
	for (int warming = 0; warming < 4; warming++) {
		rig_sample(rig, NS_PER_S);
		alloc_fail_allocations = 0;
		assert_int_equal(query_accept(query, snapshot_hold(rig->now)), 1);
		assert_int_equal(query_run(query), 0);
	}
	assert_int_equal(query->table.rows.count, process_count);
	return alloc_fail_allocations;
}

static void idle_rows_cost_the_query_no_allocation(void **state)
{
	struct rig *rig = *state;
	struct spec spec = { .delay_ns = NS_PER_S };
	struct event_list *events = event_list_new();
	struct query query;

	rig_open(rig, rig->tree->root, QUICK_FILES);
	assert_int_equal(query_init(&query, &spec, AUDIENCE_SCREEN, events), 0);
	assert_in_range(allocations_of_a_quiet_table(rig, &query, 200), 0, 4);
	query_free(&query);
	event_list_drop(events);
}

static void check_field(const struct task *task, enum field field, int64_t truth)
{
	assert_int_equal(task_status(task, field), STATUS_OK);
	assert_int_equal(task->fields[field], truth);
}

/* After a failure a slow value may still be on its way, but none may be wrong. */
static void check_process(const struct task *task, int ticks, bool may_wait)
{
	check_field(task, FIELD_CPU_TIME, ticks_to_ns(ticks, kernel_units()));
	check_field(task, FIELD_READ, ticks);
	check_field(task, FIELD_CHILDREN_READ, 0);
	check_field(task, FIELD_SWAP, 4096);
	if (!may_wait || task->read_ns[FROM_SMAPS] == rig_time_ns)
		check_field(task, FIELD_PSS, ticks * INT64_C(1024));
	assert_string_equal(text_chars(task->texts[TEXT_NAME]), "worker");
	assert_string_equal(text_chars(task->texts[TEXT_CGROUP]), "/job");
	if (!may_wait || task->status[FROM_CMDLINE] != STATUS_PENDING)
		assert_string_equal(text_chars(task->texts[TEXT_COMMAND]), "worker --fast");
	assert_non_null(task->threads);
	assert_int_equal(task->threads->count, 1);
}

static void check_sample(const struct rig *rig, bool may_wait)
{
	assert_int_equal(rig->now->processes->count, 3);
	check_process(rig_task(rig, 1), 10, may_wait);
	check_process(rig_task(rig, 2), 25, may_wait);
	check_process(rig_task(rig, 4), 40, may_wait);
	assert_int_equal(rig->now->lists[LIST_CPUS]->all.count, 2);
	assert_true(rig->now->system[SYSTEM_MEM_TOTAL].number == 8192);
	assert_non_null(user_list_find(rig->now->users, 0));
}

/* One process stays, one runs, one ends and one begins. False once `turn` is past the last. */
static bool fail_one_allocation(struct rig *rig, int turn, bool is_first_sample)
{
	rig_write_process(rig, 2, 20);
	rig_write_process(rig, 3, 30);
	rig_open(rig, rig->tree->root, EVERYTHING);
	for (pid_t pid = 1; pid <= 4; pid++)
		rig_focus(rig, pid, EVERYTHING);
	if (!is_first_sample)
		rig_sample(rig, NS_PER_S);
	rig_write_process(rig, 2, 25);
	tree_remove(rig->tree, "proc/3");
	rig_write_process(rig, 4, 40);

	alloc_fail_allocations = 0;
	alloc_fail_doomed = turn;
	const int result = rig_try_sample(rig, 60 * NS_PER_S);
	alloc_fail_doomed = -1;

	const bool has_failed = alloc_fail_allocations > turn;
	if (result == 0)
		check_sample(rig, has_failed);
	else
		assert_int_equal(result, -ENOMEM);
	rig_sample(rig, 60 * NS_PER_S);
	check_sample(rig, false);
	rig_close(rig);
	tree_remove(rig->tree, "proc/4");
	return has_failed;
}

static void a_failed_allocation_costs_only_its_refresh(void **state)
{
	struct rig *rig = *state;

	rig_write_process(rig, 1, 10);
	for (int is_first_sample = 0; is_first_sample <= 1; is_first_sample++) {
		int turn = 0;

		while (fail_one_allocation(rig, turn, is_first_sample))
			turn++;
		assert_true(turn > 20);
	}
}

static void check_job(const struct rig *rig)
{
	const struct task *member = rig_task(rig, 1);
	const struct entity *job = snapshot_job(rig->now, member);
	size_t cursor = 0;

	assert_string_equal(text_chars(member->texts[TEXT_JOB]), "40_2");
	assert_string_equal(text_chars(member->texts[TEXT_STEP]), "0");
	assert_non_null(job);
	assert_int_equal(job->fields[ALLOC_MEM_LIMIT], 4096);
	assert_int_equal(job->fields[ALLOC_CPUS], 3000);
	assert_non_null(snapshot_next_limit(rig->now, rig_task(rig, 2), &cursor));
}

static void jobs_recover_from_a_failed_allocation(void **state)
{
	static const char variables[] =
		"SLURM_JOB_ID=42\0SLURM_ARRAY_JOB_ID=40\0SLURM_ARRAY_TASK_ID=2";
	struct rig *rig = *state;
	bool has_failed = true;

	rig_write_process(rig, 1, 10);
	rig_write_process(rig, 2, 10);
	tree_write(rig->tree, "0::/slurmstepd.scope/job_42/step_0/user\n", "proc/1/cgroup");
	tree_write_span(rig->tree, (struct span){ variables, sizeof variables }, "proc/1/environ");
	tree_write(rig->tree, "4096\n", "sys/fs/cgroup/slurmstepd.scope/job_42/memory.max");
	tree_write(rig->tree, "0-2\n", "sys/fs/cgroup/slurmstepd.scope/job_42/cpuset.cpus");
	tree_write(rig->tree, "8192\n", "sys/fs/cgroup/job/memory.max");
	for (int turn = 0; has_failed; turn++) {
		rig_open(rig, rig->tree->root, PROC_FILE(FROM_JOB));
		alloc_fail_allocations = 0;
		alloc_fail_doomed = turn;
		const int result = rig_try_sample(rig, NS_PER_S);
		alloc_fail_doomed = -1;
		has_failed = alloc_fail_allocations > turn;
		assert_true(result == 0 || result == -ENOMEM);
		/* A slow read that ends late has the failed sample reported once more. */
		if (result < 0)
			rig_try_sample(rig, NS_PER_S);
		rig_sample(rig, NS_PER_S);
		check_job(rig);
		rig_close(rig);
	}
}

static void a_device_is_not_absent_for_lack_of_descriptors(void **state)
{
	struct rig *rig = *state;
	struct rlimit usual;
	int result = -EMFILE;

	tree_write(rig->tree, "25\n", "sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data");

	const int root_fd = file_open_dir(AT_FDCWD, rig->tree->root);
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	for (rlim_t most = 0; result == -EMFILE; most++) {
		struct entity_list *list = entity_list_new();

		assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, usual.rlim_max }),
				 0);
		result = remote_io_read(root_fd, list);
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
		if (result != -EMFILE) {
			assert_int_equal(result, 0);
			assert_int_equal(list->all.count, 1);
			assert_int_equal(list->all.items[0].fields[DEVICE_READ], 100);
		}
		entity_list_drop(list);
	}
	file_close(root_fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(unchanged_processes_cost_no_allocation),
		WITH_RIG(idle_rows_cost_the_query_no_allocation),
		WITH_RIG(a_failed_allocation_costs_only_its_refresh),
		WITH_RIG(jobs_recover_from_a_failed_allocation),
		WITH_RIG(a_device_is_not_absent_for_lack_of_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
