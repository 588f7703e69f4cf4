/* What keeps an account in bounded memory, and Slurm's answers. */
#include <math.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/query/series.h"
#include "proctop/query/tally.h"
#include "proctop/remote/slurm_job.h"
#include "support/random.h"
#include "support/test.h"

static void a_series_keeps_its_mean_and_its_peak_however_long(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 20; seed++) {
		static struct time_series series;
		uint64_t random = seed;
		int64_t at_ns = NS_PER_DAY;
		double sum = 0;
		double covered_s = 0;
		double peak = 0;
		double highest_bin = 0;

		series = (struct time_series){ 0 };
		for (unsigned i = 0; i < 50 * seed; i++) {
			const int64_t length_ns =
				1 + (int64_t)random_below(&random, 1U << seed) * NS_PER_MS;
			const double value = random_below(&random, 1000000);

			series_add(&series, at_ns, at_ns + length_ns, value_of(value));
			sum += value * seconds(length_ns);
			covered_s += seconds(length_ns);
			peak = fmax(peak, value);
			at_ns += length_ns * (random_below(&random, 20) ? 1 : 9);
		}
		for (size_t i = 0; i < series.bin_count; i++)
			highest_bin = fmax(highest_bin, series.bins[i].peak);
		assert_true(fabs(series_mean(&series).number * covered_s / sum - 1) < 1e-9);
		assert_true(series_peak(&series).number == peak && highest_bin == peak);
	}
}

static void a_series_with_a_hole_is_partial(void **state)
{
	static struct time_series series;

	(void)state;
	series_add(&series, 1, 2, value_missing(STATUS_DENIED));
	assert_int_equal(series_peak(&series).status, STATUS_DENIED);
	series_add(&series, 2, 3, value_of(7));
	assert_int_equal(series_peak(&series).status, STATUS_PARTIAL);
}

static void a_tally_folds_its_least_rows_and_keeps_their_sum(void **state)
{
	struct tally tally = { 0 };
	struct tally_row *living = tally_row(&tally, NULL, -1);
	double sum = 0;

	(void)state;
	living->members = 1;
	for (int i = 0; i < 3 * TALLY_ROW_LIMIT; i++) {
		gathered_add(&tally_row(&tally, NULL, i)->flows[FLOW_CPU],
			     value_of(i == 5 ? 1000 : 1));
		tally_fold(&tally);
		assert_true(tally.rows.count <= TALLY_ROW_LIMIT + 2);
	}
	tally_sort(&tally, false);
	for (size_t i = 0; i < tally.rows.count; i++)
		sum += tally.rows.items[i]->flows[FLOW_CPU].number;
	assert_int_equal(lround(sum), 3 * TALLY_ROW_LIMIT + 999);
	assert_int_equal(tally.rows.items[0]->number, 5);
	assert_int_equal(tally_row_flow(tally.rows.items[0], FLOW_CPU).status, STATUS_OK);
	assert_ptr_equal(tally_row(&tally, NULL, -1), living);

	/* It has been folded away, and comes again. */
	struct tally_row *again = tally_row(&tally, NULL, TALLY_ROW_LIMIT - 9);
	gathered_add(&again->flows[FLOW_CPU], value_of(1));
	assert_int_equal(tally_row_flow(again, FLOW_CPU).status, STATUS_PARTIAL);
	tally_free(&tally);
}

static void squeue_and_sacct_give_one_record(void **state)
{
	const struct span squeue = span_of(
		"7|6_3|FAILED|NonZeroExitCode|768|1798612171|1798612172|365-00:00:00|1|1|1|0|"
		"other\n"
		"6|6_4|COMPLETING|TimeLimit|15|1798612171|1798612260|1:00|2|8|4|1000|a|b\x1b\n");
	struct job_record record = slurm_job_parse(squeue, "6");

	(void)state;
	assert_true(job_record_has_ended(&record) && record.exit_signal == 15 &&
		    record.time_limit_s == 60);
	assert_true(record.nodes == 2 && record.tasks == 8 && record.cpus_per_task == 4 &&
		    record.uid == 1000);
	assert_string_equal(record.name, "a|b\xEF\xBF\xBD");
	record = slurm_job_parse(squeue, "6_3");
	assert_true(record.exit_status == 3 && !record.exit_signal && !record.time_limit_s);
	assert_false(slurm_job_parse(squeue, "8").is_known);

	record = slurm_job_parse(
		span_of("9|9|CANCELLED by "
			"1000|None|0:9|1798612171|Unknown|2-01:00:00|1||CANCELLED|1000|x\n"),
		"9");
	assert_true(job_record_is(&record, "CANCELLED") && record.exit_signal == 9 &&
		    !record.tasks);
	assert_int_equal(record.time_limit_s, 49 * 3600);
	assert_int_equal(record.start_wall_ns, 1798612171 * NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_series_keeps_its_mean_and_its_peak_however_long),
		cmocka_unit_test(a_series_with_a_hole_is_partial),
		cmocka_unit_test(a_tally_folds_its_least_rows_and_keeps_their_sum),
		cmocka_unit_test(squeue_and_sacct_give_one_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
