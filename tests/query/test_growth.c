/* memory_growth and time_to_limit, over made-up minutes and hours. */
#include <math.h>

#include "fake_host.h"
#include "proctop/query/usage.h"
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
static double follow(struct fake_host *fake, struct curve curve, double from_s, double until_s)
{
	struct fake_proc *fake_proc =
		fake->fake_procs.count
			? fake->fake_procs.items
			: fake_host_add(fake, (struct fake_proc){ .pid = 7, .cpu = 1 });
	const double start_s = fake->time_s - from_s;
	double found_s = -1;

	while (fake->time_s - start_s < until_s) {
		const double at_s = fake->time_s - start_s;
		const double phase = curve.tooth > 0 ? fmod(at_s / curve.period_s, 1) : 0;

		fake_proc->rss = curve.base + curve.leak_per_s * at_s + curve.tooth * phase;
		fake_host_run(fake, 0);
		if (found_s < 0 && fake->query.findings.count)
			found_s = at_s;
	}
	return found_s;
}

static struct value time_to_limit(const struct fake_host *fake, size_t row)
{
	const struct query *query = &fake->query;

	return query_value(query,
			   catalog_find(query->catalog, SUBJECT_TASK, span_of("time_to_limit")),
			   &query->table.rows.items[row]);
}

static void a_limit_under_ten_minutes_away_is_reported_at_once(void **state)
{
	struct fake_host *fake = *state;

	fake->system[SYSTEM_MEM_AVAILABLE] = 30 * GB;
	assert_in_range(follow(fake, (struct curve){ 30 * GB, .leak_per_s = 64 * MB }, 0, 20), 4,
			12);
	assert_string_equal(fake_host_findings(fake),
			    "p (7): memory grows 64M/s and in 8m00s reaches the node's 64G");
	assert_string_equal(fake_host_advice(fake), "unless it levels off, stop it in time");
	assert_int_equal(lround(time_to_limit(fake, 0).number), 480);
	assert_int_equal(fake_host_number(fake, NUMBER_TIME_TO_LIMIT), 480);
	assert_int_equal(fake_host_number(fake, NUMBER_MEM_GROWTH), 64 * MB);
}

static void loading_is_no_finding_until_it_has_taken_half_of_the_limit(void **state)
{
	struct fake_host *fake = *state;
	const struct curve loading = { 8 * MB, .leak_per_s = 20 * MB };

	fake_host_add(fake, (struct fake_proc){ .pid = 7, .cpu = 1, .vsize_limit = 2 * GB });
	follow(fake, loading, 0, 50);
	assert_int_equal(fake->changes, 0);
	assert_in_range(time_to_limit(fake, 0).number, 50, 55);
	assert_in_range(follow(fake, loading, 50, 60), 50, 53);
	assert_string_equal(fake_host_advice(fake),
			    "unless it levels off, it needs a higher limit");
}

static void minutes_of_growth_toward_a_limit_are_a_leak_however_much_room_is_left(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake, (struct fake_proc){ .pid = 7, .cpu = 1, .vsize_limit = 700 * MB });
	assert_in_range(follow(fake, (struct curve){ 8 * MB, .leak_per_s = MB }, 0, 300), 180, 240);
	assert_string_equal(fake_host_advice(fake), "look for a leak, or raise the limit");
}

static void a_slow_leak_is_reported_after_minutes_and_stays(void **state)
{
	struct fake_host *fake = *state;

	assert_in_range(follow(fake, (struct curve){ GB, .leak_per_s = MB / 4 }, 0, 3600), 180,
			300);
	assert_string_equal(fake_host_findings(fake),
			    "p (7): memory grows 15M/min and in 2d20h reaches the node's 64G");
	assert_int_equal(fake->changes, 1);
}

static void a_leak_is_found_at_a_recordings_long_delay(void **state)
{
	struct fake_host *fake = *state;

	fake->delay_s = 60;
	assert_in_range(follow(fake, (struct curve){ GB, .leak_per_s = MB }, 0, 3600), 180, 420);
	assert_int_equal(fake->changes, 1);
}

static void a_leak_that_stops_is_cleared(void **state)
{
	struct fake_host *fake = *state;

	follow(fake, (struct curve){ GB, .leak_per_s = MB }, 0, 600);
	assert_int_equal(fake->query.findings.count, 1);
	fake_host_run(fake, 150);
	assert_string_equal(fake_host_findings(fake), "");
	assert_int_equal(time_to_limit(fake, 0).status, STATUS_NONE);
	assert_int_equal(fake->changes, 2);
}

static void loading_for_two_minutes_is_no_leak(void **state)
{
	struct fake_host *fake = *state;

	follow(fake, (struct curve){ GB, .leak_per_s = 20 * MB }, 0, 120);
	fake_host_run(fake, 1800);
	assert_int_equal(fake->changes, 0);
}

static void one_allocation_is_no_leak(void **state)
{
	struct fake_host *fake = *state;

	follow(fake, (struct curve){ GB, .leak_per_s = 1 }, 0, 10);
	follow(fake, (struct curve){ 30 * GB, .leak_per_s = 1 }, 10, 1800);
	assert_int_equal(fake->changes, 0);
}

/* With a limit so near that any tooth would reach it in minutes, were it to go on. */
static void no_sawtooth_counts_once_it_has_fallen(void **state)
{
	uint64_t seed = 5;

	for (int round = 0; round < 16; round++) {
		const struct curve curve = {
			GB, 0, GB, 1.01 + pow((double)random_below(&seed, 1300) / 100, 2)
		};
		struct fake_host *fake;

		fake_host_teardown(state);
		fake_host_setup(state);
		fake = *state;
		fake->system[SYSTEM_MEM_TOTAL] = 4 * GB;
		fake->system[SYSTEM_MEM_AVAILABLE] = GB;
		follow(fake, curve, 0, curve.period_s + 20);
		if (follow(fake, curve, ceil(curve.period_s + 20), 1500) >= 0)
			fail_msg("period %g s: %s", curve.period_s, fake_host_findings(fake));
	}
}

static void troughs_that_vary_by_chance_do_not_count(void **state)
{
	struct fake_host *fake = *state;
	uint64_t seed = 9;

	while (fake->time_s < 4 * 3600) {
		const double trough = GB + random_below(&seed, 500) * MB;
		const double period_s = 30 + random_below(&seed, 20);

		follow(fake, (struct curve){ trough, 0, 2 * GB - trough, period_s }, 0, period_s);
	}
	assert_int_equal(fake->changes, 0);
}

static void a_leak_under_a_sawtooth_is_found_with_its_own_pace(void **state)
{
	struct fake_host *fake = *state;

	assert_in_range(follow(fake, (struct curve){ GB, 2 * MB, GB, 20 }, 0, 3600), 180, 420);
	assert_int_equal(fake->changes, 1);
	assert_in_range(time_to_limit(fake, 0).number, 0.95 * 30720, 1.05 * 30720);
}

static void reading_through_a_mapped_file_is_no_leak(void **state)
{
	struct fake_host *fake = *state;
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 7, .rss = 8 * GB });

	fake->system[SYSTEM_MEM_AVAILABLE] = 8 * GB;
	for (int second = 0; second < 300; second++) {
		fake_proc->rss += 150 * MB;
		fake_proc->rss_file += 150 * MB;
		fake_host_run(fake, 1);
	}
	assert_int_equal(fake->changes, 0);
}

static void the_ranks_of_a_job_grow_together_toward_its_limit(void **state)
{
	struct fake_host *fake = *state;
	struct entity *job = fake_host_add_allocation(fake, ENTITY_JOB, "42");

	for (pid_t pid = 1; pid <= 4; pid++)
		fake_host_add(fake, (struct fake_proc){ .pid = pid, .rss = 500 * MB, .job = "42" });
	entity_set(job, ALLOC_MEM_LIMIT, (uint64_t)(4 * GB));
	entity_set(job, ALLOC_MEM_CACHE, (uint64_t)GB);
	entity_set(job, ALLOC_MEM_CHARGED, (uint64_t)(3 * GB));
	for (int second = 0; second < 14; second++) {
		for (size_t i = 0; i < 4; i++)
			fake->fake_procs.items[i].rss += 2 * MB;
		fake_host_run(fake, 1);
	}
	assert_string_equal(fake_host_findings(fake),
			    "job 42: memory grows 8.0M/s and in 4m16s reaches its 4.0G limit");

	fake->spec.grouping = GROUP_NAME;
	fake_host_amend(fake);
	assert_int_equal(lround(time_to_limit(fake, 0).number), 256);
}

/* The findings in the summary of a command that grows fast, rests, and ends with that status. */
static size_t findings_of_run(struct fake_host *fake, int growing_s, int resting_s, int status)
{
	struct fake_proc *fake_proc =
		fake_host_add(fake, (struct fake_proc){ .pid = 7, .cpu = 1, .rss = 8 * GB });
	struct usage usage;
	bool was_found = false;

	fake->system[SYSTEM_MEM_AVAILABLE] = 8 * GB;
	usage_init(&usage, fake_proc->pid);
	fake_host_run(fake, 0);
	for (int second = 0; second < growing_s + resting_s; second++) {
		fake_proc->rss += second < growing_s ? 128 * MB : 0;
		fake_host_run(fake, 0);
		was_found |= fake->query.findings.count > 0;
		assert_int_equal(usage_observe(&usage, &fake->query), 0);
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
		ON_FAKE_HOST(a_limit_under_ten_minutes_away_is_reported_at_once),
		ON_FAKE_HOST(loading_is_no_finding_until_it_has_taken_half_of_the_limit),
		ON_FAKE_HOST(minutes_of_growth_toward_a_limit_are_a_leak_however_much_room_is_left),
		ON_FAKE_HOST(a_slow_leak_is_reported_after_minutes_and_stays),
		ON_FAKE_HOST(a_leak_is_found_at_a_recordings_long_delay),
		ON_FAKE_HOST(a_leak_that_stops_is_cleared),
		ON_FAKE_HOST(loading_for_two_minutes_is_no_leak),
		ON_FAKE_HOST(one_allocation_is_no_leak),
		ON_FAKE_HOST(no_sawtooth_counts_once_it_has_fallen),
		ON_FAKE_HOST(troughs_that_vary_by_chance_do_not_count),
		ON_FAKE_HOST(a_leak_under_a_sawtooth_is_found_with_its_own_pace),
		ON_FAKE_HOST(reading_through_a_mapped_file_is_no_leak),
		ON_FAKE_HOST(the_ranks_of_a_job_grow_together_toward_its_limit),
		ON_FAKE_HOST(a_summary_forgets_growth_that_stopped),
		ON_FAKE_HOST(a_summary_forgets_brief_growth_that_ended_well),
		ON_FAKE_HOST(a_summary_keeps_growth_that_ended_badly),
		ON_FAKE_HOST(a_summary_keeps_growth_that_went_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
