/* The rules and their hysteresis, on a made-up node. test_growth.c has memory_growth. */
#include <math.h>
#include <string.h>

#include "fake_host.h"
#include "support/test.h"

static void a_healthy_node_has_none_and_its_idle_processes_cost_no_reads(void **state)
{
	struct fake_host *fake = *state;

	for (pid_t pid = 1; pid <= 500; pid++)
		fake_host_add(fake, (struct fake_proc){ .pid = pid,
							.cpu = pid % 10 ? 0 : 0.1,
							.rss = pid % 50 ? 8 * MB : GB });
	fake_host_add(fake, (struct fake_proc){ .pid = 501, .state = 'R', .cpu = 100, .rss = GB });
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 502, .state = 'D', .is_kernel_thread = true });
	fake_host_run(fake, 30); /* a young sleeper's wait is read once */

	const uint64_t serial = fake->query.serial;
	fake_host_run(fake, 60);
	assert_int_equal(fake->changes, 0);
	assert_int_equal(fake->demand.wants.count, 0);
	assert_int_equal(fake->query.serial, serial);
}

static void a_figure_that_wavers_about_its_threshold_does_not_flicker(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc = fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 5 });

	for (int round = 0; round < 5; round++) {
		fake_proc->writes_per_s = 11000;
		fake_host_run(fake, 8);
		fake_proc->writes_per_s = 6000;
		fake_host_run(fake, 30);
		fake_proc->writes_per_s = 0;
		fake_host_run(fake, 5);
	}
	assert_int_equal(fake->changes, 1);
	fake_host_run(fake, 6);
	assert_string_equal(fake_host_findings(fake), "");
}

static void small_io_is_found_though_no_tick_catches_it_in_the_kernel(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake,
		      (struct fake_proc){
			      .pid = 1, .cpu = 0.25, .writes_per_s = 30000, .misses_ticks = true });
	fake_host_run(fake, 10);
	assert_string_equal(fake_host_findings(fake),
			    "p (1): 30K writes a second of only 8 bytes each");
	assert_int_equal(fake_host_number(fake, NUMBER_WRITE_OPS), 30000);
	assert_int_equal(fake_host_number(fake, NUMBER_REQUEST_SIZE), 8);
}

static void bursts_are_no_finding(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc = fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 5 });

	for (int round = 0; round < 10; round++) {
		fake_proc->writes_per_s = 500000;
		fake_host_run(fake, 3);
		fake_proc->writes_per_s = 0;
		fake_host_run(fake, 3);
	}
	assert_int_equal(fake->changes, 0);
}

static void a_finding_ends_with_its_process_and_at_a_break_in_time(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .state = 'D' });

	fake_host_run(fake, 13);
	assert_string_equal(fake_host_findings(fake),
			    "p (1): stuck in state D for at least 12s, in nfs_wait");
	fake->follows_break = true;
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake), "");
	fake_host_run(fake, 5);
	assert_int_equal(fake->query.findings.count, 1);
	fake_proc->has_ended = true;
	fake_host_run(fake, 1);
	assert_string_equal(fake_host_findings(fake), "");
}

static void waits_between_which_it_runs_do_not_add_up_to_stuck(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .state = 'D' });

	for (int round = 0; round < 10; round++) {
		fake_proc->cpu = 0;
		fake_host_run(fake, 6);
		fake_proc->cpu = 0.01;
		fake_host_run(fake, 1);
	}
	assert_int_equal(fake->changes, 0);
}

static size_t count_searched(const struct fake_host *fake, bool *ever)
{
	size_t count = 0;

	for (size_t i = 0; i < fake->demand.wants.count; i++) {
		const struct want *want = &fake->demand.wants.items[i];

		if (want->proc_files & PROC_FILE(FROM_THREADS)) {
			ever[want->pid] = true;
			count++;
		}
	}
	return count;
}

static void search_in_turns(struct fake_host *fake, int quiet_samples, int loaded_samples)
{
	bool ever[61] = { false };

	for (pid_t pid = 1; pid <= 60; pid++)
		fake_host_add(fake, (struct fake_proc){ .pid = pid, .threads = pid <= 40 });
	for (int sample = 0; sample < quiet_samples + loaded_samples; sample++) {
		fake->system[SYSTEM_LOAD_1] = sample < quiet_samples ? 8.2 : 9;
		fake_host_run(fake, 0);
		assert_true(count_searched(fake, ever) <= (sample < quiet_samples ? 0 : 16));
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
	struct fake_host *fake = *state;

	fake->delay_s = 30;
	search_in_turns(fake, 2, 3);
}

static void a_fading_load_starts_no_search(void **state)
{
	struct fake_host *fake = *state;
	bool ever[2] = { false };

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .threads = true });
	for (int second = 0; second < 60; second++) {
		fake->system[SYSTEM_LOAD_1] = 8 + 30 * exp(-(second - second % 5) / 60.0);
		fake_host_run(fake, 1);
		if (second > 25)
			assert_int_equal(count_searched(fake, ever), 0);
	}
	ever[1] = false;
	for (int second = 0; second < 21; second++) { /* now something holds it up */
		fake_host_run(fake, 1);
		count_searched(fake, ever);
	}
	assert_true(ever[1]);
}

/* As a source does once the threads are asked for: two, of which the second is in this state. */
static void give_threads(struct fake_host *fake, struct fake_proc *process, char state)
{
	const struct want *want = demand_find(&fake->demand, process->pid, 0);
	struct task draft;
	struct task thread;

	task_copy(&draft, process->record);
	task_list_drop(draft.threads);
	draft.threads =
		want && want->proc_files & PROC_FILE(FROM_THREADS) ? task_list_new(2) : NULL;
	for (pid_t i = 0; draft.threads && i < 2; i++) {
		task_init(&thread, (struct task_id){ process->pid, process->pid + i, 0 });
		task_set(&thread, FIELD_STATE, i ? state : 'S');
		task_set_status(&thread, FROM_STAT, STATUS_OK, 1);
		draft.threads->tasks[draft.threads->count++] = NULL;
		assert_int_equal(task_commit(&draft.threads->tasks[i], &thread), 0);
	}
	assert_int_equal(task_commit(&process->record, &draft), 0);
	task_clear(&draft);
}

/* Returns at how many of so many samples the threads were asked for. */
static size_t run_with_threads(struct fake_host *fake, int samples, char state)
{
	bool ever[2];
	size_t count = 0;

	for (int i = 0; i < samples; i++) {
		fake_host_run(fake, 0);
		count += count_searched(fake, ever);
		give_threads(fake, fake->fake_procs.items, state);
	}
	return count;
}

static void sleeping_threads_are_searched_once_until_their_process_runs(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *process =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .threads = 1 });

	fake->system[SYSTEM_LOAD_1] = 9;
	assert_int_equal(run_with_threads(fake, 45, 'S'), 1);
	process->cpu = 1;
	run_with_threads(fake, 1, 'D');
	process->cpu = 0;
	run_with_threads(fake, 20, 'D');
	assert_non_null(strstr(fake_host_findings(fake), "thread 2 is stuck in state D"));
}

static void processes_that_share_few_cpus_are_confined_together(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_JOB, "42");
	add_crowd(fake, 100, 1, (struct fake_proc){ .pid = 1, .allowed = "3", .job = "42" });
	fake_host_run(fake, 12);
	add_crowd(fake, 4, 2, (struct fake_proc){ .pid = 200, .allowed = "0-1" });
	fake_host_run(fake, 12);
	assert_string_equal(
		fake_host_findings(fake),
		"job 42: 100 processes share 1 allowed CPU and wait 99% of the time | "
		"p (200) and others: 4 processes share 2 allowed CPUs and wait 50% of the time");
}

static void a_node_that_is_merely_busy_confines_nobody(void **state)
{
	struct fake_host *fake = *state;

	add_crowd(fake, 32, 8, (struct fake_proc){ .pid = 1, .allowed = "0-127" });
	fake_host_run(fake, 30);
	assert_int_equal(fake->changes, 0);
}

static void a_job_that_leaves_its_cpus_idle(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "idle"), ALLOC_CPUS, 4000);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "half"), ALLOC_CPUS, 2000);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "single"), ALLOC_CPUS, 1000);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "starved"), ALLOC_CPUS, 2000);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "ended"), ALLOC_CPUS, 2000);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 100, .job = "idle" });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .cpu = 100, .job = "half" });
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .job = "single" });
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 4, .cpu = 20, .waiting = 80, .job = "starved" });
	fake_host_run(fake, 15);
	assert_string_equal(fake_host_findings(fake), "job idle: uses 1.0 of its 4 CPUs (25%)");
	assert_string_equal(fake->query.findings.items[0].job, "idle");
}

static void throttling_is_reported_once_though_its_figures_come_seldom(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_JOB, "42");
	fake_host_add_allocation(fake, ENTITY_STEP, "42.0");
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 50, .job = "42" });
	for (int second = 0; second < 15; second++) {
		fake->keeps_lists = second % 3 != 0;
		for (size_t i = 0; i < 2 && !fake->keeps_lists; i++) {
			struct entity *allocation = &fake->allocations->all.items[i];

			set(allocation, ALLOC_QUOTA, 500);
			set(allocation, ALLOC_PERIODS, 10 * second);
			set(allocation, ALLOC_THROTTLED_PERIODS, 9 * second);
			set(allocation, ALLOC_THROTTLED_TIME, 0.45e9 * second);
		}
		fake_host_run(fake, 1);
	}
	assert_string_equal(fake_host_findings(fake),
			    "job 42: held back by its quota of 50% of a CPU in 90% of all periods");
}

static void cache_does_not_count_toward_a_limit(void **state)
{
	struct fake_host *fake = *state;
	struct entity *cgroup = fake_host_add_allocation(fake, ENTITY_CGROUP, "/db");

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = MB, .limited_by = "/db//" });
	set(cgroup, ALLOC_MEM_LIMIT, 10 * GB);
	set(cgroup, ALLOC_MEM_CHARGED, 10 * GB);
	set(cgroup, ALLOC_MEM_CACHE, 2 * GB);
	fake_host_run(fake, 30);
	assert_int_equal(fake->changes, 0);
	set(cgroup, ALLOC_MEM_CACHE, GB / 2);
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake),
			    "cgroup /db: uses 9.5G, 95% of its 10G limit, not counting cache");
}

static void without_a_cgroup_shared_pages_count_once(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_MEM_LIMIT, 4 * GB);
	for (pid_t pid = 1; pid <= 4; pid++)
		fake_host_add(fake,
			      (struct fake_proc){
				      .pid = pid, .rss = 2 * GB, .pss = GB / 2, .job = "42" });
	fake_host_run(fake, 30);
	assert_int_equal(fake->changes, 0);
	for (size_t i = 0; i < 4; i++)
		fake->fake_procs.items[i].pss = GB;
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake), "job 42: uses 4.0G, 100% of its 4.0G limit");
}

static void a_node_that_is_nearly_full_concerns_its_largest_process(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = GB });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .rss = 50 * GB });
	fake->system[SYSTEM_MEM_AVAILABLE] = 2 * GB;
	fake_host_run(fake, 6);
	assert_string_equal(fake_host_findings(fake),
			    "node: only 2.0G of 64G of memory is still available");
	assert_int_equal(fake->query.findings.items[0].task.pid, 2);
}

static void a_kill_is_reported_once_whichever_count_is_read_first(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_CGROUP, "/a"), ALLOC_OOM_KILLS, 5);
	set(fake_host_add_allocation(fake, ENTITY_CGROUP, "/a/b"), ALLOC_OOM_KILLS, 0);
	fake_host_run(fake, 10);
	assert_int_equal(fake->changes, 0);
	for (int kill = 0; kill < 2; kill++) {
		fake->system[SYSTEM_OOM_KILLS] += kill == 0;
		fake_host_run(fake, 1);
		fake->allocations->all.items[0].fields[ALLOC_OOM_KILLS]++;
		fake->allocations->all.items[1].fields[ALLOC_OOM_KILLS]++;
		fake_host_run(fake, 1);
		fake->system[SYSTEM_OOM_KILLS] += kill == 1;
		fake_host_run(fake, 20);
	}
	assert_string_equal(fake_host_findings(fake),
			    "cgroup /a/b: the kernel killed 2 processes for lack of memory");
	assert_int_equal(fake->changes, 1);
	fake_host_run(fake, 300);
	assert_string_equal(fake_host_findings(fake), "");
}

static void a_jobs_kill_explains_only_the_cgroups_that_hold_it(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_JOB, "42");
	fake_host_add_allocation(fake, ENTITY_CGROUP, "/above");
	fake_host_add_allocation(fake, ENTITY_CGROUP, "/beside");
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42", .limited_by = "/above//" });
	for (int kills = 0; kills < 2; kills++) {
		for (size_t i = 0; i < 3; i++)
			set(&fake->allocations->all.items[i], ALLOC_OOM_KILLS, kills);
		fake->system[SYSTEM_OOM_KILLS] = 2 * kills;
		fake_host_run(fake, 5);
	}
	assert_int_equal(fake->query.findings.count, 2);
	assert_non_null(strstr(fake_host_findings(fake), "job 42: "));
	assert_non_null(strstr(fake_host_findings(fake), "cgroup /beside: "));
}

static void the_kills_of_several_jobs_explain_the_cgroup_above_them(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add_allocation(fake, ENTITY_CGROUP, "/above");
	fake_host_add_allocation(fake, ENTITY_JOB, "1");
	fake_host_add_allocation(fake, ENTITY_JOB, "2");
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "1", .limited_by = "/above//" });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .job = "2", .limited_by = "/above//" });
	for (int kills = 0; kills < 2; kills++) {
		for (size_t i = 0; i < 3; i++)
			set(&fake->allocations->all.items[i], ALLOC_OOM_KILLS,
			    i ? kills : 2 * kills);
		fake->system[SYSTEM_OOM_KILLS] = 2 * kills;
		fake_host_run(fake, 5);
	}
	assert_int_equal(fake->query.findings.count, 2);
	assert_null(strstr(fake_host_findings(fake), "cgroup"));
}

static void a_kill_that_no_cgroup_explains_is_the_nodes(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_CGROUP, "/a"), ALLOC_OOM_KILLS, 0);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .rss = 40 * GB });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .rss = 10 * GB });
	fake_host_run(fake, 3);
	fake->fake_procs.items[1].has_ended = true;
	fake->system[SYSTEM_OOM_KILLS]++;
	fake_host_run(fake, 5);
	assert_string_equal(fake_host_findings(fake),
			    "node: the kernel killed 1 process for lack of memory");
	assert_int_equal(fake->query.findings.items[0].task.pid,
			 0); /* the largest that has gone is a guess */
}

static void a_batch_jobs_earlier_kill_shows_while_it_runs(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_OOM_KILLS, 1);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42" });
	fake_host_run(fake, 2);
	assert_string_equal(fake_host_findings(fake),
			    "job 42: the kernel killed 1 process for lack of memory");
	fake_host_run(fake, 600);
	assert_int_equal(fake->changes, 1);
}

static void swapping_is_traffic_and_names_who_waits(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 1, .swap = GB });

	fake_proc->faults_per_s = 500; /* from files */
	fake_host_run(fake, 30);
	assert_int_equal(fake->changes, 0);
	for (int second = 0; second < 40; second++) {
		fake_proc->faults_per_s = second < 10 ? 0 : 500;
		fake->system[SYSTEM_SWAPPED_IN] += 4 * MB;
		fake_host_run(fake, 1);
		if (second == 9)
			assert_string_equal(fake_host_findings(fake),
					    "node: swaps 4.0M/s in and 0/s out");
	}
	assert_string_equal(fake_host_findings(fake),
			    "p (1): has 1.0G in swap and waits for 500 pages a second");
}

static void the_selection_narrows_findings_and_reads(void **state)
{
	struct fake_host *fake = *state;

	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 8000);
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .state = 'D' });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .cpu = 100, .job = "42" });
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .job = "42" });
	fake->system[SYSTEM_MEM_AVAILABLE] = GB;
	fake_host_run(fake, 15);
	assert_int_equal(fake->query.findings.count, 3);
	assert_non_null(demand_find(&fake->demand, 1, 0));

	fake->spec.scope = (struct scope){ SCOPE_PROCESS, { .task = { .pid = 3 } } };
	fake_host_amend(fake);
	assert_int_equal(fake->query.findings.count, 3);

	selection_add_user(&fake->spec.selection, span_of("3"), 3);
	fake_host_amend(fake);
	assert_string_equal(fake_host_findings(fake), "job 42: uses 1.0 of its 8 CPUs (12%)");
	assert_null(demand_find(&fake->demand, 1, 0));
}

static void each_host_has_its_own_findings_and_reads(void **state)
{
	struct fake_host *fake = *state;

	fake->has_twin = true;
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .state = 'D' });
	fake_host_run(fake, 11);
	assert_int_equal(fake->query.findings.count, 2);
	assert_int_equal(fake->demand.wants.count, 2);

	fake->spec.selection.host_id = fake->query.hosts.items[1].interval.host_id;
	fake_host_amend(fake);
	assert_string_equal(fake_host_findings(fake),
			    "n2, p (1): stuck in state D for at least 10s, in nfs_wait");
	assert_string_equal(fake->query.findings.items[0].host, "n2");
	assert_int_equal(fake->demand.wants.count, 1);
	assert_int_equal(fake->demand.wants.items[0].host, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(a_healthy_node_has_none_and_its_idle_processes_cost_no_reads),
		ON_FAKE_HOST(a_figure_that_wavers_about_its_threshold_does_not_flicker),
		ON_FAKE_HOST(small_io_is_found_though_no_tick_catches_it_in_the_kernel),
		ON_FAKE_HOST(bursts_are_no_finding),
		ON_FAKE_HOST(a_finding_ends_with_its_process_and_at_a_break_in_time),
		ON_FAKE_HOST(waits_between_which_it_runs_do_not_add_up_to_stuck),
		ON_FAKE_HOST(idle_threads_are_searched_in_turns_and_only_for_an_unexplained_load),
		ON_FAKE_HOST(every_turn_comes_at_a_long_delay),
		ON_FAKE_HOST(a_fading_load_starts_no_search),
		ON_FAKE_HOST(sleeping_threads_are_searched_once_until_their_process_runs),
		ON_FAKE_HOST(processes_that_share_few_cpus_are_confined_together),
		ON_FAKE_HOST(a_node_that_is_merely_busy_confines_nobody),
		ON_FAKE_HOST(a_job_that_leaves_its_cpus_idle),
		ON_FAKE_HOST(throttling_is_reported_once_though_its_figures_come_seldom),
		ON_FAKE_HOST(cache_does_not_count_toward_a_limit),
		ON_FAKE_HOST(without_a_cgroup_shared_pages_count_once),
		ON_FAKE_HOST(a_node_that_is_nearly_full_concerns_its_largest_process),
		ON_FAKE_HOST(a_kill_is_reported_once_whichever_count_is_read_first),
		ON_FAKE_HOST(a_jobs_kill_explains_only_the_cgroups_that_hold_it),
		ON_FAKE_HOST(the_kills_of_several_jobs_explain_the_cgroup_above_them),
		ON_FAKE_HOST(a_kill_that_no_cgroup_explains_is_the_nodes),
		ON_FAKE_HOST(a_batch_jobs_earlier_kill_shows_while_it_runs),
		ON_FAKE_HOST(swapping_is_traffic_and_names_who_waits),
		ON_FAKE_HOST(the_selection_narrows_findings_and_reads),
		ON_FAKE_HOST(each_host_has_its_own_findings_and_reads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
