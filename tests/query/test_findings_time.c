/* When findings begin and end, on a clock of the test's own, and what many of them cost. */
#include <time.h>

#include "proctop/base/clock.h"
#include "stage.h"
#include "support/test.h"

/* A sign of every kind but oom_kill, each in a job of its own. */
static void start_troubles(struct stage *stage)
{
	set_memory(stage_add_holder(stage, ITEM_JOB, "throttled"), ALLOC_MEM_LIMIT, GB, 0);
	set_memory(stage_add_holder(stage, ITEM_JOB, "full"), ALLOC_MEM_LIMIT, GB, 0.97 * GB);
	set_memory(stage_add_holder(stage, ITEM_JOB, "growing"), ALLOC_MEM_LIMIT, 4 * GB, 3 * GB);
	set(stage_add_holder(stage, ITEM_JOB, "idle"), ALLOC_CPUS, 4000);
	stage_add_holder(stage, ITEM_JOB, "confined");
	stage_add(stage, (struct player){ .pid = 1, .cpu = 1, .rss = 3 * GB, .job = "growing" });
	stage_add(stage, (struct player){ .pid = 2, .cpu = 50, .job = "throttled" });
	stage_add(stage, (struct player){ .pid = 3, .job = "full" });
	stage_add(stage, (struct player){ .pid = 4, .job = "idle" });
	stage_add(stage, (struct player){ .pid = 5, .state = 'D' });
	stage_add(stage, (struct player){ .pid = 6, .cpu = 1, .writes_per_s = 30000 });
	stage_add(stage, (struct player){ .pid = 7, .cpu = 1, .swap = GB, .faults_per_s = 500 });
	add_crowd(stage, 4, 1, (struct player){ .pid = 10, .allowed = "3", .job = "confined" });
}

static void keep_troubles(struct stage *stage, int samples)
{
	struct item *throttled = stage->holders->all.items;

	for (int i = 0; i < samples; i++) {
		stage->players.items[0].rss += 8 * MB * stage->delay_s;
		stage->system[SYSTEM_SWAPPED_IN] += MB * stage->delay_s;
		set(throttled, ALLOC_QUOTA, 500);
		set(throttled, ALLOC_PERIODS, 10 * stage->time_s);
		set(throttled, ALLOC_THROTTLED_PERIODS, 9 * stage->time_s);
		set(throttled, ALLOC_THROTTLED_TIME, 0.45e9 * stage->time_s);
		stage_run(stage, 0);
	}
}

/* The first sample only starts the rates, so there is one report less. */
static void show_and_end(struct stage *stage, double delay_s, int samples)
{
	stage->delay_s = delay_s;
	start_troubles(stage);
	keep_troubles(stage, samples);
	assert_int_equal(stage->query.findings.count, FINDING_KIND_COUNT - 1);
	for (size_t i = 0; i < stage->query.findings.count; i++) {
		assert_int_equal(stage->query.findings.items[i].kind, i + 1);
		assert_true(stage->query.findings.items[i].known);
	}
	for (size_t i = 0; i < stage->players.count; i++) {
		stage->players.items[i].has_ended = i % 2;
		stage->players.items[i].state = 'Z';
		stage->players.items[i].rss = 0;
	}
	keep_troubles(stage, 1);
	assert_string_equal(stage_findings(stage), "");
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
	struct stage *stage = *state;
	struct item *job = stage_add_holder(stage, ITEM_JOB, "42");

	stage->delay_s = 10;
	stage_add(stage, (struct player){ .pid = 1, .job = "42" });
	set_memory(job, ALLOC_MEM_LIMIT, GB, 0.6 * GB);
	stage_run(stage, 30);
	set(job, ALLOC_MEM_CHARGED, 0.97 * GB);
	stage_run(stage, 0);
	assert_int_equal(stage_number(stage, NUMBER_MEM_USE), 97);
}

static void a_job_that_began_just_before_a_sample_is_not_idle(void **state)
{
	struct stage *stage = *state;

	stage->delay_s = 60;
	stage_run(stage, 120);
	set(stage_add_holder(stage, ITEM_JOB, "42"), ALLOC_CPUS, 2000);

	struct player *player =
		stage_add(stage, (struct player){ .pid = 1, .cpu = 4, .job = "42" });
	stage_run(stage, 0);
	player->cpu = 200;
	stage_run(stage, 120);
	assert_int_equal(stage->changes, 0);
}

static size_t findings_after_a_killed_job(struct stage *stage, double survives_s)
{
	struct item *job = stage_add_holder(stage, ITEM_JOB, "42");
	struct player *player = stage_add(stage, (struct player){ .pid = 1, .job = "42" });

	set(job, ALLOC_OOM_KILLS, 0);
	stage_run(stage, 3);
	set(job, ALLOC_OOM_KILLS, 1);
	stage_run(stage, survives_s);
	assert_int_equal(stage->query.findings.count, 1);
	player->has_ended = true;
	stage_run(stage, 1);
	return stage->query.findings.count;
}

static void a_kill_that_the_job_survived_ends_with_it(void **state)
{
	assert_int_equal(findings_after_a_killed_job(*state, 60), 0);
}

static void a_kill_that_ended_the_job_stays_for_five_minutes(void **state)
{
	assert_int_equal(findings_after_a_killed_job(*state, 2), 1);
	stage_run(*state, 300);
	assert_string_equal(stage_findings(*state), "");
}

/* Each job is crowded, nearly full, loses a process to the OOM killer, and is not selected. */
static void each_of_many_jobs_has_its_findings(void **state)
{
	const int count = 150;
	char(*names)[2][16] = test_calloc((size_t)count, sizeof *names);
	struct stage *stage = *state;

	for (int i = 0; i < count; i++) {
		const char *job = string_printf(names[i][0], sizeof names[i][0], "%d", i);

		set(stage_add_holder(stage, ITEM_JOB, job), ALLOC_MEM_LIMIT, 2 * MB);
		stage_add_holder(stage, ITEM_CGROUP,
				 string_printf(names[i][1], sizeof names[i][1], "/%d", i));
		string_append(names[i][1], sizeof names[i][1], "//");
		add_crowd(stage, 3, 1,
			  (struct player){ .pid = 3 * i + 1,
					   .rss = MB,
					   .pss = MB,
					   .allowed = "3",
					   .job = job,
					   .limited_by = names[i][1] });
	}

	stage->delay_s = 10;
	for (int kills = 0; kills < 3; kills++) {
		for (size_t i = 0; i < stage->holders->all.count; i++)
			set(&stage->holders->all.items[i], ALLOC_OOM_KILLS, kills);
		stage_run(stage, 0);
	}
	assert_int_equal(stage->query.findings.count, 3 * count);
	span_copy(span_of("no such name"), stage->spec.selection.filter,
		  sizeof stage->spec.selection.filter);
	stage_amend(stage);
	assert_int_equal(stage->query.findings.count, 0);
	test_free(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_STAGE(all_show_within_15_s_and_end_with_their_jobs),
		ON_STAGE(at_the_services_delay_all_show_within_five_reports),
		ON_STAGE(so_they_do_at_a_minute),
		ON_STAGE(a_job_last_seen_near_its_limit_has_a_finding_at_a_long_delay),
		ON_STAGE(a_job_that_began_just_before_a_sample_is_not_idle),
		ON_STAGE(a_kill_that_the_job_survived_ends_with_it),
		ON_STAGE(a_kill_that_ended_the_job_stays_for_five_minutes),
		ON_STAGE(each_of_many_jobs_has_its_findings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
