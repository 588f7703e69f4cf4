/* memory_growth and time_to_limit, over made-up minutes and hours. */
#include <math.h>

#include "proctop/query/usage.h"
#include "stage.h"
#include "support/random.h"
#include "support/test.h"

/* RSS over time: a base, a leak and a garbage collector's teeth. */
struct curve {
	double base;
	double leak_per_s;
	double tooth;
	double period_s;
};

/* Returns when the first finding came, or -1. */
static double follow(struct stage *stage, struct curve curve, double from_s, double until_s)
{
	struct player *player = stage->players.count
					? stage->players.items
					: stage_add(stage, (struct player){ .pid = 7, .cpu = 1 });
	const double start_s = stage->time_s - from_s;
	double found_s = -1;

	while (stage->time_s - start_s < until_s) {
		const double at_s = stage->time_s - start_s;
		const double phase = curve.tooth > 0 ? fmod(at_s / curve.period_s, 1) : 0;

		player->rss = curve.base + curve.leak_per_s * at_s + curve.tooth * phase;
		stage_run(stage, 0);
		if (found_s < 0 && stage->query.findings.count)
			found_s = at_s;
	}
	return found_s;
}

static struct value time_to_limit(const struct stage *stage, size_t row)
{
	const struct query *query = &stage->query;

	return query_value(query,
			   catalog_find(query->catalog, SUBJECT_TASK, span_of("time_to_limit")),
			   &query->table.rows.items[row]);
}

static void a_limit_under_ten_minutes_away_is_reported_at_once(void **state)
{
	struct stage *stage = *state;

	stage->system[SYSTEM_MEM_AVAILABLE] = 30 * GB;
	assert_in_range(follow(stage, (struct curve){ 30 * GB, .leak_per_s = 64 * MB }, 0, 20), 4,
			12);
	assert_string_equal(stage_findings(stage),
			    "p (7): memory grows 64M/s and in 8m00s reaches the node's 64G");
	assert_string_equal(stage_advice(stage), "unless it levels off, stop it in time");
	assert_int_equal(lround(time_to_limit(stage, 0).number), 480);
	assert_int_equal(stage_number(stage, NUMBER_TIME_TO_LIMIT), 480);
	assert_int_equal(stage_number(stage, NUMBER_MEM_GROWTH), 64 * MB);
}

static void loading_is_no_finding_until_it_has_taken_half_of_the_limit(void **state)
{
	struct stage *stage = *state;
	const struct curve loading = { 8 * MB, .leak_per_s = 20 * MB };

	stage_add(stage, (struct player){ .pid = 7, .cpu = 1, .vsize_limit = 2 * GB });
	follow(stage, loading, 0, 50);
	assert_int_equal(stage->changes, 0);
	assert_in_range(time_to_limit(stage, 0).number, 50, 55);
	assert_in_range(follow(stage, loading, 50, 60), 50, 53);
	assert_string_equal(stage_advice(stage), "unless it levels off, it needs a higher limit");
}

static void minutes_of_growth_toward_a_limit_are_a_leak_however_much_room_is_left(void **state)
{
	struct stage *stage = *state;

	stage_add(stage, (struct player){ .pid = 7, .cpu = 1, .vsize_limit = 700 * MB });
	assert_in_range(follow(stage, (struct curve){ 8 * MB, .leak_per_s = MB }, 0, 300), 180,
			240);
	assert_string_equal(stage_advice(stage), "look for a leak, or raise the limit");
}

static void a_slow_leak_is_reported_after_minutes_and_stays(void **state)
{
	struct stage *stage = *state;

	assert_in_range(follow(stage, (struct curve){ GB, .leak_per_s = MB / 4 }, 0, 3600), 180,
			300);
	assert_string_equal(stage_findings(stage),
			    "p (7): memory grows 15M/min and in 2d20h reaches the node's 64G");
	assert_int_equal(stage->changes, 1);
}

static void a_leak_is_found_at_a_recordings_long_delay(void **state)
{
	struct stage *stage = *state;

	stage->delay_s = 60;
	assert_in_range(follow(stage, (struct curve){ GB, .leak_per_s = MB }, 0, 3600), 180, 420);
	assert_int_equal(stage->changes, 1);
}

static void a_leak_that_stops_is_cleared(void **state)
{
	struct stage *stage = *state;

	follow(stage, (struct curve){ GB, .leak_per_s = MB }, 0, 600);
	assert_int_equal(stage->query.findings.count, 1);
	stage_run(stage, 150);
	assert_string_equal(stage_findings(stage), "");
	assert_int_equal(time_to_limit(stage, 0).status, STATUS_NONE);
	assert_int_equal(stage->changes, 2);
}

static void loading_for_two_minutes_is_no_leak(void **state)
{
	struct stage *stage = *state;

	follow(stage, (struct curve){ GB, .leak_per_s = 20 * MB }, 0, 120);
	stage_run(stage, 1800);
	assert_int_equal(stage->changes, 0);
}

static void one_allocation_is_no_leak(void **state)
{
	struct stage *stage = *state;

	follow(stage, (struct curve){ GB, .leak_per_s = 1 }, 0, 10);
	follow(stage, (struct curve){ 30 * GB, .leak_per_s = 1 }, 10, 1800);
	assert_int_equal(stage->changes, 0);
}

/* With a limit so near that any tooth would reach it in minutes, were it to go on. */
static void no_sawtooth_counts_once_it_has_fallen(void **state)
{
	uint64_t seed = 5;

	for (int round = 0; round < 16; round++) {
		const struct curve curve = {
			GB, 0, GB, 1.01 + pow((double)random_below(&seed, 1300) / 100, 2)
		};
		struct stage *stage;

		stage_teardown(state);
		stage_setup(state);
		stage = *state;
		stage->system[SYSTEM_MEM_TOTAL] = 4 * GB;
		stage->system[SYSTEM_MEM_AVAILABLE] = GB;
		follow(stage, curve, 0, curve.period_s + 20);
		if (follow(stage, curve, ceil(curve.period_s + 20), 1500) >= 0)
			fail_msg("period %g s: %s", curve.period_s, stage_findings(stage));
	}
}

static void troughs_that_vary_by_chance_do_not_count(void **state)
{
	struct stage *stage = *state;
	uint64_t seed = 9;

	while (stage->time_s < 4 * 3600) {
		const double trough = GB + random_below(&seed, 500) * MB;
		const double period_s = 30 + random_below(&seed, 20);

		follow(stage, (struct curve){ trough, 0, 2 * GB - trough, period_s }, 0, period_s);
	}
	assert_int_equal(stage->changes, 0);
}

static void a_leak_under_a_sawtooth_is_found_with_its_own_pace(void **state)
{
	struct stage *stage = *state;

	assert_in_range(follow(stage, (struct curve){ GB, 2 * MB, GB, 20 }, 0, 3600), 180, 420);
	assert_int_equal(stage->changes, 1);
	assert_in_range(time_to_limit(stage, 0).number, 0.95 * 30720, 1.05 * 30720);
}

static void reading_through_a_mapped_file_is_no_leak(void **state)
{
	struct stage *stage = *state;
	struct player *player = stage_add(stage, (struct player){ .pid = 7, .rss = 8 * GB });

	stage->system[SYSTEM_MEM_AVAILABLE] = 8 * GB;
	for (int second = 0; second < 300; second++) {
		player->rss += 150 * MB;
		player->rss_file += 150 * MB;
		stage_run(stage, 1);
	}
	assert_int_equal(stage->changes, 0);
}

static void the_ranks_of_a_job_grow_together_toward_its_limit(void **state)
{
	struct stage *stage = *state;
	struct item *job = stage_add_holder(stage, ITEM_JOB, "42");

	for (pid_t pid = 1; pid <= 4; pid++)
		stage_add(stage, (struct player){ .pid = pid, .rss = 500 * MB, .job = "42" });
	item_set(job, ALLOC_MEM_LIMIT, (uint64_t)(4 * GB));
	item_set(job, ALLOC_MEM_CACHE, (uint64_t)GB);
	item_set(job, ALLOC_MEM_CHARGED, (uint64_t)(3 * GB));
	for (int second = 0; second < 14; second++) {
		for (size_t i = 0; i < 4; i++)
			stage->players.items[i].rss += 2 * MB;
		stage_run(stage, 1);
	}
	assert_string_equal(stage_findings(stage),
			    "job 42: memory grows 8.0M/s and in 4m16s reaches its 4.0G limit");

	stage->spec.grouping = GROUP_NAME;
	stage_amend(stage);
	assert_int_equal(lround(time_to_limit(stage, 0).number), 256);
}

/* The findings in the summary of a command that grows fast, rests, and ends with that status. */
static size_t findings_of_run(struct stage *stage, int growing_s, int resting_s, int status)
{
	struct player *player =
		stage_add(stage, (struct player){ .pid = 7, .cpu = 1, .rss = 8 * GB });
	struct usage usage;
	bool was_found = false;

	stage->system[SYSTEM_MEM_AVAILABLE] = 8 * GB;
	usage_init(&usage, player->pid);
	stage_run(stage, 0);
	for (int second = 0; second < growing_s + resting_s; second++) {
		player->rss += second < growing_s ? 128 * MB : 0;
		stage_run(stage, 0);
		was_found |= stage->query.findings.count > 0;
		assert_int_equal(usage_observe(&usage, &stage->query), 0);
	}
	assert_true(was_found);
	usage_conclude(&usage, &(struct outcome){ .status = status });

	const size_t count = usage.findings.count;
	usage_free(&usage);
	return count;
}

static void a_summary_forgets_growth_that_stopped(void **state)
{
	assert_int_equal(findings_of_run(*state, 100, 60, 1), 0);
}

static void a_summary_forgets_brief_growth_that_ended_well(void **state)
{
	assert_int_equal(findings_of_run(*state, 20, 0, 0), 0);
}

static void a_summary_keeps_growth_that_ended_badly(void **state)
{
	assert_int_equal(findings_of_run(*state, 20, 0, 137), 1);
}

static void a_summary_keeps_growth_that_went_on(void **state)
{
	assert_int_equal(findings_of_run(*state, 100, 0, 0), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_STAGE(a_limit_under_ten_minutes_away_is_reported_at_once),
		ON_STAGE(loading_is_no_finding_until_it_has_taken_half_of_the_limit),
		ON_STAGE(minutes_of_growth_toward_a_limit_are_a_leak_however_much_room_is_left),
		ON_STAGE(a_slow_leak_is_reported_after_minutes_and_stays),
		ON_STAGE(a_leak_is_found_at_a_recordings_long_delay),
		ON_STAGE(a_leak_that_stops_is_cleared),
		ON_STAGE(loading_for_two_minutes_is_no_leak),
		ON_STAGE(one_allocation_is_no_leak),
		ON_STAGE(no_sawtooth_counts_once_it_has_fallen),
		ON_STAGE(troughs_that_vary_by_chance_do_not_count),
		ON_STAGE(a_leak_under_a_sawtooth_is_found_with_its_own_pace),
		ON_STAGE(reading_through_a_mapped_file_is_no_leak),
		ON_STAGE(the_ranks_of_a_job_grow_together_toward_its_limit),
		ON_STAGE(a_summary_forgets_growth_that_stopped),
		ON_STAGE(a_summary_forgets_brief_growth_that_ended_well),
		ON_STAGE(a_summary_keeps_growth_that_ended_badly),
		ON_STAGE(a_summary_keeps_growth_that_went_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
