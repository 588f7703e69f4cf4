/* The rules and their hysteresis, on a made-up node. test_growth.c has memory_growth. */
#include <math.h>
#include <string.h>

#include "stage.h"
#include "support/test.h"

static void a_healthy_node_has_none_and_its_idle_processes_cost_no_reads(void **state)
{
	struct stage *stage = *state;

	for (pid_t pid = 1; pid <= 500; pid++)
		stage_add(stage, (struct player){ .pid = pid,
						  .cpu = pid % 10 ? 0 : 0.1,
						  .rss = pid % 50 ? 8 * MB : GB });
	stage_add(stage, (struct player){ .pid = 501, .state = 'R', .cpu = 100, .rss = GB });
	stage_add(stage, (struct player){ .pid = 502, .state = 'D', .is_kernel_thread = true });
	stage_run(stage, 15);

	const uint64_t serial = stage->query.serial;
	stage_run(stage, 60);
	assert_int_equal(stage->changes, 0);
	assert_int_equal(stage->demand.wants.count, 0);
	assert_int_equal(stage->query.serial, serial);
}

static void a_figure_that_wavers_about_its_threshold_does_not_flicker(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .cpu = 5 });

	for (int round = 0; round < 5; round++) {
		player->writes_per_s = 11000;
		stage_run(stage, 8);
		player->writes_per_s = 6000;
		stage_run(stage, 30);
		player->writes_per_s = 0;
		stage_run(stage, 5);
	}
	assert_int_equal(stage->changes, 1);
	stage_run(stage, 6);
	assert_string_equal(stage_findings(stage), "");
}

static void small_io_is_found_though_no_tick_catches_it_in_the_kernel(void **state)
{
	struct stage *stage = *state;

	stage_add(stage,
		  (struct player){
			  .pid = 1, .cpu = 0.25, .writes_per_s = 30000, .misses_ticks = true });
	stage_run(stage, 10);
	assert_string_equal(stage_findings(stage),
			    "p (1): 30K writes a second of only 8 bytes each");
	assert_int_equal(stage_number(stage, NUMBER_WRITE_OPS), 30000);
	assert_int_equal(stage_number(stage, NUMBER_REQUEST_SIZE), 8);
}

static void bursts_are_no_finding(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .cpu = 5 });

	for (int round = 0; round < 10; round++) {
		player->writes_per_s = 500000;
		stage_run(stage, 3);
		player->writes_per_s = 0;
		stage_run(stage, 3);
	}
	assert_int_equal(stage->changes, 0);
}

static void a_finding_ends_with_its_process_and_at_a_break_in_time(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .state = 'D' });

	stage_run(stage, 13);
	assert_string_equal(stage_findings(stage),
			    "p (1): stuck in state D for at least 12s, in nfs_wait");
	stage->follows_break = true;
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage), "");
	stage_run(stage, 5);
	assert_int_equal(stage->query.findings.count, 1);
	player->has_ended = true;
	stage_run(stage, 1);
	assert_string_equal(stage_findings(stage), "");
}

static void waits_between_which_it_runs_do_not_add_up_to_stuck(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .state = 'D' });

	for (int round = 0; round < 10; round++) {
		player->cpu = 0;
		stage_run(stage, 6);
		player->cpu = 0.01;
		stage_run(stage, 1);
	}
	assert_int_equal(stage->changes, 0);
}

static size_t count_searched(const struct stage *stage, bool *ever)
{
	size_t count = 0;

	for (size_t i = 0; i < stage->demand.wants.count; i++) {
		const struct want *want = &stage->demand.wants.items[i];

		if (want->origins & ORIGIN(FROM_THREADS)) {
			ever[want->pid] = true;
			count++;
		}
	}
	return count;
}

static void search_in_turns(struct stage *stage, int quiet_samples, int loaded_samples)
{
	bool ever[61] = { false };

	for (pid_t pid = 1; pid <= 60; pid++)
		stage_add(stage, (struct player){ .pid = pid, .threads = pid <= 40 });
	for (int sample = 0; sample < quiet_samples + loaded_samples; sample++) {
		stage->system[SYSTEM_LOAD_1] = sample < quiet_samples ? 8.2 : 9;
		stage_run(stage, 0);
		assert_true(count_searched(stage, ever) <= (sample < quiet_samples ? 0 : 16));
	}
	for (pid_t pid = 1; pid <= 60; pid++)
		assert_int_equal(ever[pid], pid <= 40);
}

static void idle_threads_are_searched_in_turns_and_only_for_an_unexplained_load(void **state)
{
	search_in_turns(*state, 20, 40);
}

static void every_turn_comes_at_a_long_delay(void **state)
{
	struct stage *stage = *state;

	stage->delay_s = 30;
	search_in_turns(stage, 2, 3);
}

static void a_fading_load_starts_no_search(void **state)
{
	struct stage *stage = *state;
	bool ever[2] = { false };

	stage_add(stage, (struct player){ .pid = 1, .threads = true });
	for (int second = 0; second < 60; second++) {
		stage->system[SYSTEM_LOAD_1] = 8 + 30 * exp(-(second - second % 5) / 60.0);
		stage_run(stage, 1);
		if (second > 25)
			assert_int_equal(count_searched(stage, ever), 0);
	}
	stage_run(stage, 21); /* now something holds it up */
	assert_int_equal(count_searched(stage, ever), 1);
}

static void processes_that_share_few_cpus_are_confined_together(void **state)
{
	struct stage *stage = *state;

	stage_add_holder(stage, ITEM_JOB, "42");
	add_crowd(stage, 100, 1, (struct player){ .pid = 1, .allowed = "3", .job = "42" });
	stage_run(stage, 12);
	add_crowd(stage, 4, 2, (struct player){ .pid = 200, .allowed = "0-1" });
	stage_run(stage, 12);
	assert_string_equal(
		stage_findings(stage),
		"job 42: 100 processes share 1 allowed CPU and wait 99% of the time | "
		"p (200) and others: 4 processes share 2 allowed CPUs and wait 50% of the time");
}

static void a_node_that_is_merely_busy_confines_nobody(void **state)
{
	struct stage *stage = *state;

	add_crowd(stage, 32, 8, (struct player){ .pid = 1, .allowed = "0-127" });
	stage_run(stage, 30);
	assert_int_equal(stage->changes, 0);
}

static void a_job_that_leaves_its_cpus_idle(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "idle"), ALLOC_CPUS, 4000);
	set(stage_add_holder(stage, ITEM_JOB, "half"), ALLOC_CPUS, 2000);
	set(stage_add_holder(stage, ITEM_JOB, "single"), ALLOC_CPUS, 1000);
	set(stage_add_holder(stage, ITEM_JOB, "starved"), ALLOC_CPUS, 2000);
	set(stage_add_holder(stage, ITEM_JOB, "ended"), ALLOC_CPUS, 2000);
	stage_add(stage, (struct player){ .pid = 1, .cpu = 100, .job = "idle" });
	stage_add(stage, (struct player){ .pid = 2, .cpu = 100, .job = "half" });
	stage_add(stage, (struct player){ .pid = 3, .job = "single" });
	stage_add(stage, (struct player){ .pid = 4, .cpu = 20, .waiting = 80, .job = "starved" });
	stage_run(stage, 15);
	assert_string_equal(stage_findings(stage), "job idle: uses 1.0 of its 4 CPUs (25%)");
	assert_string_equal(stage->query.findings.items[0].job, "idle");
}

static void throttling_is_reported_once_though_its_figures_come_seldom(void **state)
{
	struct stage *stage = *state;

	stage_add_holder(stage, ITEM_JOB, "42");
	stage_add_holder(stage, ITEM_STEP, "42.0");
	stage_add(stage, (struct player){ .pid = 1, .cpu = 50, .job = "42" });
	for (int second = 0; second < 15; second++) {
		stage->keeps_lists = second % 3 != 0;
		for (size_t i = 0; i < 2 && !stage->keeps_lists; i++) {
			struct item *holder = &stage->holders->all.items[i];

			set(holder, ALLOC_QUOTA, 500);
			set(holder, ALLOC_PERIODS, 10 * second);
			set(holder, ALLOC_THROTTLED_PERIODS, 9 * second);
			set(holder, ALLOC_THROTTLED_TIME, 0.45e9 * second);
		}
		stage_run(stage, 1);
	}
	assert_string_equal(stage_findings(stage),
			    "job 42: held back by its quota of 50% of a CPU in 90% of all periods");
}

static void cache_does_not_count_toward_a_limit(void **state)
{
	struct stage *stage = *state;
	struct item *cgroup = stage_add_holder(stage, ITEM_CGROUP, "/db");

	stage_add(stage, (struct player){ .pid = 1, .rss = MB, .limited_by = "/db//" });
	set(cgroup, ALLOC_MEM_LIMIT, 10 * GB);
	set(cgroup, ALLOC_MEM_CHARGED, 10 * GB);
	set(cgroup, ALLOC_MEM_CACHE, 2 * GB);
	stage_run(stage, 30);
	assert_int_equal(stage->changes, 0);
	set(cgroup, ALLOC_MEM_CACHE, GB / 2);
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage),
			    "cgroup /db: uses 9.5G, 95% of its 10G limit, not counting cache");
}

static void without_a_cgroup_shared_pages_count_once(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_MEM_LIMIT, 4 * GB);
	for (pid_t pid = 1; pid <= 4; pid++)
		stage_add(stage,
			  (struct player){ .pid = pid, .rss = 2 * GB, .pss = GB / 2, .job = "42" });
	stage_run(stage, 30);
	assert_int_equal(stage->changes, 0);
	for (size_t i = 0; i < 4; i++)
		stage->players.items[i].pss = GB;
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage), "job 42: uses 4.0G, 100% of its 4.0G limit");
}

static void a_node_that_is_nearly_full_concerns_its_largest_process(void **state)
{
	struct stage *stage = *state;

	stage_add(stage, (struct player){ .pid = 1, .rss = GB });
	stage_add(stage, (struct player){ .pid = 2, .rss = 50 * GB });
	stage->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	stage_run(stage, 6);
	assert_string_equal(stage_findings(stage),
			    "node: only 2.0G of 64G of memory is still available");
	assert_int_equal(stage->query.findings.items[0].task.pid, 2);
}

static void a_kill_is_reported_once_whichever_count_is_read_first(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_CGROUP, "/a"), ALLOC_OOM_KILLS, 5);
	set(stage_add_holder(stage, ITEM_CGROUP, "/a/b"), ALLOC_OOM_KILLS, 0);
	stage_run(stage, 10);
	assert_int_equal(stage->changes, 0);
	for (int kill = 0; kill < 2; kill++) {
		stage->system[SYSTEM_OOM_KILLS] += kill == 0;
		stage_run(stage, 1);
		stage->holders->all.items[0].fields[ALLOC_OOM_KILLS]++;
		stage->holders->all.items[1].fields[ALLOC_OOM_KILLS]++;
		stage_run(stage, 1);
		stage->system[SYSTEM_OOM_KILLS] += kill == 1;
		stage_run(stage, 20);
	}
	assert_string_equal(stage_findings(stage),
			    "cgroup /a/b: the kernel killed 2 processes for lack of memory");
	assert_int_equal(stage->changes, 1);
	stage_run(stage, 300);
	assert_string_equal(stage_findings(stage), "");
}

static void a_jobs_kill_explains_only_the_cgroups_that_hold_it(void **state)
{
	struct stage *stage = *state;

	stage_add_holder(stage, ITEM_JOB, "42");
	stage_add_holder(stage, ITEM_CGROUP, "/above");
	stage_add_holder(stage, ITEM_CGROUP, "/beside");
	stage_add(stage, (struct player){ .pid = 1, .job = "42", .limited_by = "/above//" });
	for (int kills = 0; kills < 2; kills++) {
		for (size_t i = 0; i < 3; i++)
			set(&stage->holders->all.items[i], ALLOC_OOM_KILLS, kills);
		stage->system[SYSTEM_OOM_KILLS] = 2 * kills;
		stage_run(stage, 5);
	}
	assert_int_equal(stage->query.findings.count, 2);
	assert_non_null(strstr(stage_findings(stage), "job 42: "));
	assert_non_null(strstr(stage_findings(stage), "cgroup /beside: "));
}

static void the_kills_of_several_jobs_explain_the_cgroup_above_them(void **state)
{
	struct stage *stage = *state;

	stage_add_holder(stage, ITEM_CGROUP, "/above");
	stage_add_holder(stage, ITEM_JOB, "1");
	stage_add_holder(stage, ITEM_JOB, "2");
	stage_add(stage, (struct player){ .pid = 1, .job = "1", .limited_by = "/above//" });
	stage_add(stage, (struct player){ .pid = 2, .job = "2", .limited_by = "/above//" });
	for (int kills = 0; kills < 2; kills++) {
		for (size_t i = 0; i < 3; i++)
			set(&stage->holders->all.items[i], ALLOC_OOM_KILLS, i ? kills : 2 * kills);
		stage->system[SYSTEM_OOM_KILLS] = 2 * kills;
		stage_run(stage, 5);
	}
	assert_int_equal(stage->query.findings.count, 2);
	assert_null(strstr(stage_findings(stage), "cgroup"));
}

static void a_kill_that_no_cgroup_explains_is_the_nodes(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_CGROUP, "/a"), ALLOC_OOM_KILLS, 0);
	stage_add(stage, (struct player){ .pid = 1, .rss = 40 * GB });
	stage_add(stage, (struct player){ .pid = 2, .rss = 10 * GB });
	stage_run(stage, 3);
	stage->players.items[1].has_ended = true;
	stage->system[SYSTEM_OOM_KILLS]++;
	stage_run(stage, 5);
	assert_string_equal(stage_findings(stage),
			    "node: the kernel killed 1 process for lack of memory");
	assert_int_equal(stage->query.findings.items[0].task.pid, 2);
}

static void a_batch_jobs_earlier_kill_shows_while_it_runs(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_OOM_KILLS, 1);
	stage_add(stage, (struct player){ .pid = 1, .job = "42" });
	stage_run(stage, 2);
	assert_string_equal(stage_findings(stage),
			    "job 42: the kernel killed 1 process for lack of memory");
	stage_run(stage, 600);
	assert_int_equal(stage->changes, 1);
}

static void swapping_is_traffic_and_names_who_waits(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .cpu = 1, .swap = GB });

	player->faults_per_s = 500; /* from files */
	stage_run(stage, 30);
	assert_int_equal(stage->changes, 0);
	for (int second = 0; second < 40; second++) {
		player->faults_per_s = second < 10 ? 0 : 500;
		stage->system[SYSTEM_SWAPPED_IN] += 4 * MB;
		stage_run(stage, 1);
		if (second == 9)
			assert_string_equal(stage_findings(stage),
					    "node: swaps 4.0M/s in and 0/s out");
	}
	assert_string_equal(stage_findings(stage),
			    "p (1): has 1.0G in swap and waits for 500 pages a second");
}

static void the_selection_narrows_findings_and_reads(void **state)
{
	struct stage *stage = *state;

	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 8000);
	stage_add(stage, (struct player){ .pid = 1, .state = 'D' });
	stage_add(stage, (struct player){ .pid = 2, .cpu = 100, .job = "42" });
	stage_add(stage, (struct player){ .pid = 3, .job = "42" });
	stage->system[SYSTEM_MEM_AVAILABLE] = GB;
	stage_run(stage, 15);
	assert_int_equal(stage->query.findings.count, 3);
	assert_non_null(demand_find(&stage->demand, 1, 0));

	stage->spec.scope = (struct scope){ SCOPE_PROCESS, { .task = { .pid = 3 } } };
	stage_amend(stage);
	assert_int_equal(stage->query.findings.count, 3);

	selection_add_user(&stage->spec.selection, span_of("3"), 3);
	stage_amend(stage);
	assert_string_equal(stage_findings(stage), "job 42: uses 1.0 of its 8 CPUs (12%)");
	assert_null(demand_find(&stage->demand, 1, 0));
}

static void each_host_has_its_own_findings_and_reads(void **state)
{
	struct stage *stage = *state;

	stage->has_twin = true;
	stage_add(stage, (struct player){ .pid = 1, .state = 'D' });
	stage_run(stage, 11);
	assert_int_equal(stage->query.findings.count, 2);
	assert_int_equal(stage->demand.wants.count, 2);

	stage->spec.selection.host_id = stage->query.nodes.items[1].frame.host_id;
	stage_amend(stage);
	assert_string_equal(stage_findings(stage),
			    "n2, p (1): stuck in state D for at least 10s, in nfs_wait");
	assert_string_equal(stage->query.findings.items[0].host, "n2");
	assert_int_equal(stage->demand.wants.count, 1);
	assert_int_equal(stage->demand.wants.items[0].host, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_STAGE(a_healthy_node_has_none_and_its_idle_processes_cost_no_reads),
		ON_STAGE(a_figure_that_wavers_about_its_threshold_does_not_flicker),
		ON_STAGE(small_io_is_found_though_no_tick_catches_it_in_the_kernel),
		ON_STAGE(bursts_are_no_finding),
		ON_STAGE(a_finding_ends_with_its_process_and_at_a_break_in_time),
		ON_STAGE(waits_between_which_it_runs_do_not_add_up_to_stuck),
		ON_STAGE(idle_threads_are_searched_in_turns_and_only_for_an_unexplained_load),
		ON_STAGE(every_turn_comes_at_a_long_delay),
		ON_STAGE(a_fading_load_starts_no_search),
		ON_STAGE(processes_that_share_few_cpus_are_confined_together),
		ON_STAGE(a_node_that_is_merely_busy_confines_nobody),
		ON_STAGE(a_job_that_leaves_its_cpus_idle),
		ON_STAGE(throttling_is_reported_once_though_its_figures_come_seldom),
		ON_STAGE(cache_does_not_count_toward_a_limit),
		ON_STAGE(without_a_cgroup_shared_pages_count_once),
		ON_STAGE(a_node_that_is_nearly_full_concerns_its_largest_process),
		ON_STAGE(a_kill_is_reported_once_whichever_count_is_read_first),
		ON_STAGE(a_jobs_kill_explains_only_the_cgroups_that_hold_it),
		ON_STAGE(the_kills_of_several_jobs_explain_the_cgroup_above_them),
		ON_STAGE(a_kill_that_no_cgroup_explains_is_the_nodes),
		ON_STAGE(a_batch_jobs_earlier_kill_shows_while_it_runs),
		ON_STAGE(swapping_is_traffic_and_names_who_waits),
		ON_STAGE(the_selection_narrows_findings_and_reads),
		ON_STAGE(each_host_has_its_own_findings_and_reads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
