/* When findings begin and end, on a clock of the test's own, and what many of them cost. */
#include <time.h>

#include "fake_host.h"
#include "proctop/base/clock.h"
#include "support/test.h"

/* These are events, or need what is measured on request or from outside a process. */
static bool is_tested_elsewhere(enum finding_kind kind)
{
	return strncmp(finding_kind_name(kind), "gpu_", 4) == 0 || kind == FINDING_OOM_KILL ||
	       kind == FINDING_KILLED || kind == FINDING_FILESYSTEM_FULL ||
	       kind == FINDING_STRAGGLER;
}

static void start_waits(struct fake_host *fake)
{
	static const char *const jobs[] = { "deadlocked", "stopped", "blocked", "shared" };
	const struct fake_proc waiters[] = {
		{ 20, .wait = WAIT_LOCK, .wait_flags = WAIT_IS_DEADLOCK, .job = jobs[0] },
		{ 21, .state = 'T', .wait = WAIT_STOPPED, .job = jobs[1] },
		{ 22, .job = jobs[1] },
		{ 23, .wait = WAIT_SOCKET, .job = jobs[2] },
		{ 24, .cpu = 50, .waiting = 50, .last_cpu = 5, .allowed = "5", .job = jobs[3] },
		{ 25, .cpu = 50, .last_cpu = 5 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		fake_host_add_allocation(fake, ENTITY_JOB, jobs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		fake_host_add(fake, waiters[i]);
}

/* A sign of every other kind, each in a job of its own. */
static void start_troubles(struct fake_host *fake)
{
	set_memory(fake_host_add_allocation(fake, ENTITY_JOB, "throttled"), ALLOC_MEM_LIMIT, GB, 0);
	set_memory(fake_host_add_allocation(fake, ENTITY_JOB, "full"), ALLOC_MEM_LIMIT, GB,
		   0.97 * GB);
	set_memory(fake_host_add_allocation(fake, ENTITY_JOB, "growing"), ALLOC_MEM_LIMIT, 4 * GB,
		   3 * GB);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "idle"), ALLOC_CPUS, 4000);
	fake_host_add_allocation(fake, ENTITY_JOB, "confined");
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 1, .cpu = 1, .rss = 3 * GB, .job = "growing" });
	fake_host_add(fake, (struct fake_proc){ .pid = 2, .cpu = 50, .job = "throttled" });
	fake_host_add(fake, (struct fake_proc){ .pid = 3, .job = "full" });
	fake_host_add(fake, (struct fake_proc){ .pid = 4, .job = "idle" });
	fake_host_add(fake, (struct fake_proc){ .pid = 5, .state = 'D' });
	fake_host_add(fake, (struct fake_proc){ .pid = 6, .cpu = 1, .writes_per_s = 30000 });
	fake_host_add(fake,
		      (struct fake_proc){ .pid = 7, .cpu = 1, .swap = GB, .faults_per_s = 500 });
	add_crowd(fake, 4, 1, (struct fake_proc){ .pid = 10, .allowed = "3", .job = "confined" });
	start_waits(fake);
}

static void keep_troubles(struct fake_host *fake, int samples)
{
	struct entity *throttled = fake->allocations->all.items;

	for (int i = 0; i < samples; i++) {
		fake->fake_procs.items[0].rss += 8 * MB * fake->delay_s;
		fake->system[SYSTEM_SWAPPED_IN] += MB * fake->delay_s;
		set(throttled, ALLOC_QUOTA, 500);
		set(throttled, ALLOC_PERIODS, 10 * fake->time_s);
		set(throttled, ALLOC_THROTTLED_PERIODS, 9 * fake->time_s);
		set(throttled, ALLOC_THROTTLED_TIME, 0.45e9 * fake->time_s);
		fake_host_run(fake, 0);
	}
}

/* The first sample only starts the rates, so there is one report less. */
static void show_and_end(struct fake_host *fake, double delay_s, int samples)
{
	size_t shown = 0;

	fake->delay_s = delay_s;
	start_troubles(fake);
	keep_troubles(fake, samples);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		if (is_tested_elsewhere(kind))
			continue;
		assert_true(shown < fake->query.findings.count);
		assert_int_equal(fake->query.findings.items[shown].kind, kind);
		assert_true(fake->query.findings.items[shown++].known);
	}
	assert_int_equal(fake->query.findings.count, shown);
	for (size_t i = 0; i < fake->fake_procs.count; i++) {
		fake->fake_procs.items[i].has_ended = i % 2;
		fake->fake_procs.items[i].state = 'Z';
		fake->fake_procs.items[i].rss = 0;
	}
	keep_troubles(fake, 1);
	assert_string_equal(fake_host_findings(fake), "");
}

static void all_show_within_15_s_and_end_with_their_jobs(void **state)
{
	show_and_end(*state, 1, 15);
}

static void at_the_services_delay_all_show_within_five_reports(void **state)
{
	show_and_end(*state, 10, 6);
}

static void so_they_do_at_a_minute(void **state)
{
	show_and_end(*state, 60, 6);
}

static void a_job_last_seen_near_its_limit_has_a_finding_at_a_long_delay(void **state)
{
	struct fake_host *fake = *state;
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");

	fake->delay_s = 10;
	fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42" });
	set_memory(job, ALLOC_MEM_LIMIT, GB, 0.6 * GB);
	fake_host_run(fake, 30);
	set(job, ALLOC_MEM_CHARGED, 0.97 * GB);
	fake_host_run(fake, 0);
	assert_int_equal(fake_host_number(fake, NUMBER_MEM_USE), 97);
}

static void a_job_that_began_just_before_a_sample_is_not_idle(void **state)
{
	struct fake_host *fake = *state;

	fake->delay_s = 60;
	fake_host_run(fake, 120);
	set(fake_host_add_allocation(fake, ENTITY_JOB, "42"), ALLOC_CPUS, 2000);

	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .cpu = 4, .job = "42" });
	fake_host_run(fake, 0);
	fake_proc->cpu = 200;
	fake_host_run(fake, 120);
	assert_int_equal(fake->changes, 0);
}

static size_t findings_after_a_killed_job(struct fake_host *fake, double survives_s)
{
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 1, .job = "42" });

	set(job, ALLOC_OOM_KILLS, 0);
	fake_host_run(fake, 3);
	set(job, ALLOC_OOM_KILLS, 1);
	fake_host_run(fake, survives_s);
	assert_int_equal(fake->query.findings.count, 1);
	fake_proc->has_ended = true;
	fake_host_run(fake, 1);
	return fake->query.findings.count;
}

static void a_kill_that_the_job_survived_ends_with_it(void **state)
{
	assert_int_equal(findings_after_a_killed_job(*state, 60), 0);
}

static void a_kill_that_ended_the_job_stays_for_five_minutes(void **state)
{
	assert_int_equal(findings_after_a_killed_job(*state, 2), 1);
	fake_host_run(*state, 300);
	assert_string_equal(fake_host_findings(*state), "");
}

/* Each job is crowded, nearly full, loses a process to the OOM killer, and is not selected. */
static void each_of_many_jobs_has_its_findings(void **state)
{
	const int count = 150;
	char(*names)[2][16] = test_calloc((size_t)count, sizeof *names);
	struct fake_host *fake = *state;

	for (int i = 0; i < count; i++) {
		const char *job = string_printf(names[i][0], sizeof names[i][0], "%d", i);

		set(fake_host_add_allocation(fake, ENTITY_JOB, job), ALLOC_MEM_LIMIT, 2 * MB);
		fake_host_add_allocation(fake, ENTITY_CGROUP,
					 string_printf(names[i][1], sizeof names[i][1], "/%d", i));
		string_append(names[i][1], sizeof names[i][1], "//");
		add_crowd(fake, 3, 1,
			  (struct fake_proc){ .pid = 3 * i + 1,
					      .rss = MB,
					      .pss = MB,
					      .allowed = "3",
					      .job = job,
					      .limited_by = names[i][1] });
	}

	fake->delay_s = 10;
	for (int kills = 0; kills < 3; kills++) {
		for (size_t i = 0; i < fake->allocations->all.count; i++)
			set(&fake->allocations->all.items[i], ALLOC_OOM_KILLS, kills);
		fake_host_run(fake, 0);
	}
	assert_int_equal(fake->query.findings.count, 3 * count);
	span_copy(span_of("no such name"), fake->spec.selection.filter,
		  sizeof fake->spec.selection.filter);
	fake_host_amend(fake);
	assert_int_equal(fake->query.findings.count, 0);
	test_free(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(all_show_within_15_s_and_end_with_their_jobs),
		ON_FAKE_HOST(at_the_services_delay_all_show_within_five_reports),
		ON_FAKE_HOST(so_they_do_at_a_minute),
		ON_FAKE_HOST(a_job_last_seen_near_its_limit_has_a_finding_at_a_long_delay),
		ON_FAKE_HOST(a_job_that_began_just_before_a_sample_is_not_idle),
		ON_FAKE_HOST(a_kill_that_the_job_survived_ends_with_it),
		ON_FAKE_HOST(a_kill_that_ended_the_job_stays_for_five_minutes),
		ON_FAKE_HOST(each_of_many_jobs_has_its_findings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
