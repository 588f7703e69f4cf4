/* One sign has several causes, and each has its advice: the rules about CPUs, waits and I/O. */
#include "stage.h"
#include "support/test.h"

static void a_job_bound_to_a_part_of_its_cpus_needs_other_binding(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 8000);
	add_crowd(stage, 2, 1, (struct player){ .pid = 1, .allowed = "3", .job = "42" });
	stage_run(stage, 30);
	assert_advice_has(stage, "bind them apart, or not at all"); /* and none to give up CPUs */
	assert_int_equal(stage_number(stage, NUMBER_THREADS), 2);
	assert_int_equal(stage_number(stage, NUMBER_CPUS_ALLOWED), 1);
	assert_int_equal(stage_number(stage, NUMBER_CPU_WAIT), 50);
}

static void too_many_for_all_its_cpus_need_both(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 2000);
	add_crowd(stage, 8, 1, (struct player){ .pid = 1, .allowed = "3", .job = "42" });
	stage_run(stage, 15);
	assert_advice_has(stage, "bind them apart, and start fewer");
}

static void binding_is_no_cure_where_the_jobs_other_cpus_are_busy(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 2000);
	add_crowd(stage, 4, 1, (struct player){ .pid = 1, .allowed = "3", .job = "42" });
	stage_add(stage, (struct player){ .pid = 9, .cpu = 100, .allowed = "2", .job = "42" });
	stage_run(stage, 15);
	assert_advice_has(stage, "ask for more CPUs");
}

static void a_small_step_needs_the_cpus_that_its_job_has(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 4000);
	set(stage_add_holder(stage, ITEM_STEP, "42.0"), ALLOC_CPUS, 1000);
	add_crowd(stage, 4, 1, (struct player){ .pid = 1, .allowed = "3", .job = "42" });
	stage_run(stage, 15);
	assert_advice_has(stage, "srun -c");
}

static void a_job_with_the_whole_node_cannot_ask_for_more(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 8000);
	add_crowd(stage, 32, 8, (struct player){ .pid = 1, .job = "42" });
	stage_run(stage, 15);
	assert_advice_has(stage, "the node has no other CPU");
}

static void outside_a_job_the_mask_can_be_widened(void **state)
{
	struct stage *stage = *state;

	add_crowd(stage, 4, 1, (struct player){ .pid = 1, .allowed = "3" });
	stage_run(stage, 15);
	assert_advice_has(stage, "taskset");
}

/* All holders are throttled in nine of ten periods, under a quota of half a CPU. */
static void throttle(struct stage *stage)
{
	for (int second = 0; second < 15; second++) {
		for (size_t i = 0; i < stage->holders->all.count; i++) {
			struct item *holder = &stage->holders->all.items[i];

			set(holder, ALLOC_QUOTA, 500);
			set(holder, ALLOC_PERIODS, 10 * stage->time_s);
			set(holder, ALLOC_THROTTLED_PERIODS, 9 * stage->time_s);
			set(holder, ALLOC_THROTTLED_TIME, 0.45e9 * stage->time_s);
		}
		stage_run(stage, 1);
	}
}

static void a_quota_is_used_up_or_met_in_bursts(void **state)
{
	struct stage *stage = *state;
	struct player *player =
		stage_add(stage, (struct player){ .pid = 1, .cpu = 50, .limited_by = "/a//" });

	stage_add_holder(stage, ITEM_CGROUP, "/a");
	throttle(stage);
	assert_string_equal(stage_advice(stage), "it uses all of that: raise the quota");
	assert_int_equal(stage_number(stage, NUMBER_CPU_QUOTA), 50);
	assert_int_equal(stage_number(stage, NUMBER_THROTTLED_PERIODS), 90);
	player->cpu = 20;
	throttle(stage);
	assert_advice_has(stage, "bursts");
}

static void an_outer_quota_is_not_the_jobs_nor_a_lack_of_cpus(void **state)
{
	struct stage *stage = *state;

	stage_add_holder(stage, ITEM_CGROUP, "/slice");
	stage_add_holder(stage, ITEM_JOB, "42");
	for (pid_t pid = 1; pid <= 4; pid++)
		stage_add(stage, (struct player){ .pid = pid,
						  .cpu = 12.5,
						  .waiting = 87.5,
						  .allowed = "0-1",
						  .job = "42",
						  .limited_by = "/slice//" });
	throttle(stage);
	assert_string_equal(
		stage_findings(stage),
		"cgroup /slice: held back by its quota of 50% of a CPU in 90% of all periods");
}

static void idle_cpus_have_several_causes(void **state)
{
	struct stage *stage = *state;
	struct player *player =
		stage_add(stage, (struct player){ .pid = 1, .cpu = 100, .job = "42" });

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 4000);
	stage_run(stage, 15);
	assert_advice_has(stage, "fewer CPUs with the same memory");
	assert_int_equal(stage_number(stage, NUMBER_CPU_USE), 25);
	player->state = 'D';
	stage_run(stage, 15);
	assert_advice_has(stage, "waits for I/O");
	player->cpu = 0;
	stage_run(stage, 15);
	assert_advice_has(stage, "file server"); /* of `stuck` alone */
	player->state = 'S';
	stage_run(stage, 15);
	assert_advice_has(stage, "hardly runs");
	player->state = 'T';
	stage_run(stage, 15);
	assert_string_equal(stage_findings(stage), "");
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
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .state = 'D' });

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		player->wchan = cases[i][0];
		stage_run(stage, 10);
		assert_advice_has(stage, cases[i][1]);
	}
	assert_int_equal(stage_number(stage, NUMBER_STUCK_TIME), 69);
}

static void reads_that_return_nothing_need_no_buffer(void **state)
{
	struct stage *stage = *state;

	stage_add(stage, (struct player){ .pid = 1, .cpu = 5, .empty_reads_per_s = 50000 });
	stage_run(stage, 15);
	assert_advice_has(stage, "poll()");
	assert_int_equal(stage_number(stage, NUMBER_READ_OPS), 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_STAGE(a_job_bound_to_a_part_of_its_cpus_needs_other_binding),
		ON_STAGE(too_many_for_all_its_cpus_need_both),
		ON_STAGE(binding_is_no_cure_where_the_jobs_other_cpus_are_busy),
		ON_STAGE(a_small_step_needs_the_cpus_that_its_job_has),
		ON_STAGE(a_job_with_the_whole_node_cannot_ask_for_more),
		ON_STAGE(outside_a_job_the_mask_can_be_widened),
		ON_STAGE(a_quota_is_used_up_or_met_in_bursts),
		ON_STAGE(an_outer_quota_is_not_the_jobs_nor_a_lack_of_cpus),
		ON_STAGE(idle_cpus_have_several_causes),
		ON_STAGE(the_kernel_function_tells_why_it_is_stuck),
		ON_STAGE(reads_that_return_nothing_need_no_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
