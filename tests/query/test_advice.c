/* One sign has several causes, and each has its advice: the rules about CPUs, waits and I/O. */
#include "fake_host.h"
#include "support/test.h"

static void a_job_bound_to_a_part_of_its_cpus_needs_other_binding(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 8000);
	add_crowd(fake, 2, 1, (struct fake_proc){ .pid = 1, .allowed = "3", .job = "42" });
	fake_host_run(fake, 30);
	assert_advice_has(
		fake, "bind each to its own, or do not bind them"); /* and none to give up CPUs */
	assert_int_equal(fake_host_number(fake, NUMBER_THREADS), 2);
	assert_int_equal(fake_host_number(fake, NUMBER_CPUS_ALLOWED), 1);
	assert_int_equal(fake_host_number(fake, NUMBER_CPU_WAIT), 50);
}

static void too_many_for_all_its_cpus_need_both(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 2000);
	add_crowd(fake, 8, 1, (struct fake_proc){ .pid = 1, .allowed = "3", .job = "42" });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "bind each to its own, and start fewer");
}

static void binding_is_no_cure_where_the_jobs_other_cpus_are_busy(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 2000);
	add_crowd(fake, 4, 1, (struct fake_proc){ .pid = 1, .allowed = "3", .job = "42" });
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 9, .cpu = 100, .allowed = "2", .job = "42" });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "ask for more CPUs");
}

static void a_small_step_needs_the_cpus_that_its_job_has(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 4000);
	set(fake_host_add_allocation(fake, ENTITY_STEP, "42.0"), ALLOC_CPUS, 1000);
	add_crowd(fake, 4, 1, (struct fake_proc){ .pid = 1, .allowed = "3", .job = "42" });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "srun -c");
}

static void a_job_with_the_whole_node_cannot_ask_for_more(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 8000);
	add_crowd(fake, 32, 8, (struct fake_proc){ .pid = 1, .job = "42" });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "the node has no other CPU");
}

static void outside_a_job_the_mask_can_be_widened(void **state)
{
	struct fake_host *fake = *state;

	add_crowd(fake, 4, 1, (struct fake_proc){ .pid = 1, .allowed = "3" });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "taskset");
}

/* All allocations are throttled in nine of ten periods, under a quota of half a CPU. */
static void throttle(struct fake_host *fake)
{
	for (int second = 0; second < 15; second++) {
		for (size_t i = 0; i < fake->allocations->all.count; i++) {
			struct entity *allocation = &fake->allocations->all.items[i];

			set(allocation, ALLOC_QUOTA, 500);
			set(allocation, ALLOC_PERIODS, 10 * fake->time_s);
			set(allocation, ALLOC_THROTTLED_PERIODS, 9 * fake->time_s);
			set(allocation, ALLOC_THROTTLED_TIME, 0.45e9 * fake->time_s);
		}
		fake_host_run(fake, 1);
	}
}

static void a_quota_is_used_up_or_met_in_bursts(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc = fake_host_add(
		fake, (struct fake_proc){ .pid = 1, .cpu = 50, .limited_by = "/a//" });

	fake_host_add_allocation(fake, ENTITY_CGROUP, "/a");
	throttle(fake);
	assert_string_equal(fake_host_advice(fake), "it uses all of that: raise the quota");
	assert_int_equal(fake_host_number(fake, NUMBER_CPU_QUOTA), 50);
	assert_int_equal(fake_host_number(fake, NUMBER_THROTTLED_PERIODS), 90);
	fake_proc->cpu = 20;
	throttle(fake);
	assert_advice_has(fake, "bursts");
}

static void an_outer_quota_is_not_the_jobs_nor_a_lack_of_cpus(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_CGROUP, "/slice");
	fake_host_add_allocation(fake, ENTITY_JOB, "42");
	for (pid_t pid = 1; pid <= 4; pid++)
		fake_host_add(fake, (struct fake_proc){ .pid = pid,
							.cpu = 12.5,
							.waiting = 87.5,
							.allowed = "0-1",
							.job = "42",
							.limited_by = "/slice//" });
	throttle(fake);
	assert_string_equal(
		fake_host_findings(fake),
		"cgroup /slice: held back by its quota of 50% of a CPU in 90% of all periods");
}

static void idle_cpus_have_several_causes(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 100, .job = "42" });

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 4000);
	fake_host_run(fake, 15);
	assert_advice_has(fake, "fewer CPUs with the same memory");
	assert_int_equal(fake_host_number(fake, NUMBER_CPU_USE), 25);
	fake_proc->state = 'D';
	fake_host_run(fake, 15);
	assert_advice_has(fake, "waits for I/O");
	fake_proc->cpu = 0;
	fake_host_run(fake, 15);
	assert_advice_has(fake, "file server"); /* of `stuck` alone */
	fake_proc->state = 'S';
	fake_host_run(fake, 15);
	assert_advice_has(fake, "hardly runs");
	fake_proc->state = 'T';
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake), "");
}

static void the_kernel_function_tells_why_it_is_stuck(void **state)
{
	static const char *const cases[][2] = {
		{ "__refrigerator", "frozen" },
		{ "__mem_cgroup_handle_over_high", "memory.high" },
		{ "mem_cgroup_oom_synchronize", "OOM killer off" },
		{ "kernel_clone", "child" },
		{ "rpc_wait_bit_killable", "file server, the network" },
		{ "request_wait_answer", "FUSE" },
		{ "folio_wait_bit_common", "disk" },
	};
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .state = 'D' });

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		fake_proc->wchan = cases[i][0];
		fake_host_run(fake, 10);
		assert_advice_has(fake, cases[i][1]);
	}
	assert_int_equal(fake_host_number(fake, NUMBER_STUCK_TIME), 69);
}

static void reads_that_return_nothing_need_no_buffer(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 5, .empty_reads_per_s = 50000 });
	fake_host_run(fake, 15);
	assert_advice_has(fake, "poll()");
	assert_int_equal(fake_host_number(fake, NUMBER_READ_OPS), 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(a_job_bound_to_a_part_of_its_cpus_needs_other_binding),
		ON_FAKE_HOST(too_many_for_all_its_cpus_need_both),
		ON_FAKE_HOST(binding_is_no_cure_where_the_jobs_other_cpus_are_busy),
		ON_FAKE_HOST(a_small_step_needs_the_cpus_that_its_job_has),
		ON_FAKE_HOST(a_job_with_the_whole_node_cannot_ask_for_more),
		ON_FAKE_HOST(outside_a_job_the_mask_can_be_widened),
		ON_FAKE_HOST(a_quota_is_used_up_or_met_in_bursts),
		ON_FAKE_HOST(an_outer_quota_is_not_the_jobs_nor_a_lack_of_cpus),
		ON_FAKE_HOST(idle_cpus_have_several_causes),
		ON_FAKE_HOST(the_kernel_function_tells_why_it_is_stuck),
		ON_FAKE_HOST(reads_that_return_nothing_need_no_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
