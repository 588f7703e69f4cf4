/* What the collector remembers of jobs, and forgets, over minutes. */
#include "proctop/base/clock.h"
#include "proctop/model/job.h"
#include "rig.h"
#include "support/test.h"

#define JOB_CGROUP "sys/fs/cgroup/memory/slurm/uid_7/job_42"

static void write_in_job(const struct rig *rig, pid_t pid)
{
	rig_write_process(rig, pid, 1);
	tree_write(rig->tree, "4:memory:/slurm/uid_7/job_42/step_0/task_1\n", "proc/%d/cgroup",
		   pid);
}

static const struct entity *job_42(const struct rig *rig)
{
	return entity_list_search(rig->now->lists[LIST_JOBS], ENTITY_JOB, JOB_SLURM, span_of("42"));
}

static void a_kill_that_empties_a_job_is_seen_and_later_forgotten(void **state)
{
	struct rig *rig = *state;

	rig_write_process(rig, 1, 1);
	write_in_job(rig, 2);
	tree_write(rig->tree, "oom_kill 0\n", JOB_CGROUP "/memory.oom_control");
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_JOB));
	rig_sample(rig, NS_PER_S);
	assert_true(entity_has(job_42(rig), ALLOC_OOM_KILLS));
	assert_int_equal(job_42(rig)->fields[ALLOC_OOM_KILLS], 0);

	/* Version 1 counts it only in the victim's own cgroup. */
	tree_write(rig->tree, "oom_kill 1\n", JOB_CGROUP "/step_0/task_1/memory.oom_control");
	tree_remove(rig->tree, "proc/2");
	for (int i = 0; i < 3; i++) {
		rig_sample(rig, 9 * NS_PER_S);
		assert_int_equal(job_42(rig)->fields[ALLOC_OOM_KILLS], 1);
	}
	for (int i = 0; i < 3; i++)
		rig_sample(rig, 20 * NS_PER_S);
	assert_false(snapshot_has_jobs(rig->now));

	write_in_job(rig, 3); /* requeued */
	rig_sample(rig, 20 * NS_PER_S);
	assert_true(entity_has(job_42(rig), ALLOC_OOM_KILLS));
}

static void a_move_and_a_new_limit_are_noticed(void **state)
{
	struct rig *rig = *state;
	size_t cursor = 0;

	rig_write_process(rig, 1, 1);
	rig_write_process(rig, 2, 1);
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_JOB));
	rig_sample(rig, NS_PER_S);
	assert_null(rig_task(rig, 2)->texts[TEXT_JOB]);
	assert_null(snapshot_next_limit(rig->now, rig_task(rig, 1), &cursor));

	write_in_job(rig, 2);
	tree_write(rig->tree, "4096\n", "sys/fs/cgroup/job/memory.max");
	tree_write(rig->tree, "50000 100000\n", "sys/fs/cgroup/cpu.max");
	rig_sample(rig, 5 * NS_PER_S);
	assert_string_equal(text_chars(rig_task(rig, 2)->texts[TEXT_JOB]), "42");

	const struct entity *inner = snapshot_next_limit(rig->now, rig_task(rig, 1), &cursor);
	const struct entity *outer = snapshot_next_limit(rig->now, rig_task(rig, 1), &cursor);
	assert_non_null(inner);
	assert_non_null(outer);
	assert_int_equal(inner->fields[ALLOC_MEM_LIMIT], 4096);
	assert_string_equal(text_chars(outer->name), "/");
	assert_int_equal(outer->fields[ALLOC_QUOTA], 500);
	assert_null(snapshot_next_limit(rig->now, rig_task(rig, 1), &cursor));
}

static void an_unchanged_member_keeps_its_record(void **state)
{
	struct rig *rig = *state;

	write_in_job(rig, 1);
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_JOB) | PROC_FILE(FROM_JOB_DETAILS));
	for (int i = 0; i < 3; i++)
		rig_sample(rig, 20 * NS_PER_S);
	assert_ptr_equal(rig_task(rig, 1), task_list_find(rig->before->processes, 1, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(a_kill_that_empties_a_job_is_seen_and_later_forgotten),
		WITH_RIG(a_move_and_a_new_limit_are_noticed),
		WITH_RIG(an_unchanged_member_keeps_its_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
