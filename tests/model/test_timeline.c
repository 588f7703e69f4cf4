#include "proctop/model/timeline.h"

#include "proctop/base/clock.h"
#include "support/test.h"

#define START_NS (1000 * NS_PER_S)

enum {
	CELLS = 10
};

static void add_run(struct timeline *timeline, struct timeline_pen *pen, int64_t from_s,
		    int64_t to_s, struct frame_summary frame_summary)
{
	for (int64_t second = from_s; second <= to_s; second++)
		timeline_add(timeline, pen, START_NS + second * NS_PER_S, frame_summary, false);
}

static void test_a_cell_has_the_mean_load_and_the_peak_memory(void **state)
{
	struct timeline timeline;
	struct timeline_pen pen = { 0 };

	(void)state;
	timeline_init(&timeline, START_NS, START_NS + 9999 * NS_PER_S);
	add_run(&timeline, &pen, 0, 499, (struct frame_summary){ 20, 10, 0, false });
	add_run(&timeline, &pen, 500, 500,
		(struct frame_summary){ FRAME_SUMMARY_UNKNOWN, 90, 2, true });
	add_run(&timeline, &pen, 501, 1500, (struct frame_summary){ 60, 10, 0, false });
	add_run(&timeline, &pen, 1501, 9999,
		(struct frame_summary){ FRAME_SUMMARY_UNKNOWN, FRAME_SUMMARY_UNKNOWN,
					FRAME_SUMMARY_UNKNOWN, false });

	const struct timeline_bin first = timeline_cell(&timeline, 0, CELLS);
	const struct timeline_bin last = timeline_cell(&timeline, CELLS - 1, CELLS);
	assert_int_equal((int)(first.cpu_sum / first.cpu_count), 40);
	assert_int_equal((int)first.memory_peak, 90);
	assert_true(first.has_findings && !timeline_cell(&timeline, 1, CELLS).has_findings);
	assert_true(first.closes_job && !timeline_cell(&timeline, 1, CELLS).closes_job);
	assert_true(last.has_samples && !last.cpu_count && !last.has_memory && !last.has_findings);
}

static void test_a_stall_is_a_gap_and_an_interval_is_not(void **state)
{
	struct timeline timeline;
	struct timeline_pen pen = { 0 };

	(void)state;
	timeline_init(&timeline, START_NS, START_NS);
	add_run(&timeline, &pen, 0, 2, (struct frame_summary){ 0 });
	add_run(&timeline, &pen, 7, 10, (struct frame_summary){ 0 });
	assert_int_equal(timeline.last_ns, START_NS + 10 * NS_PER_S);
	for (size_t cell = 0; cell < CELLS; cell++) {
		const struct timeline_bin bin = timeline_cell(&timeline, cell, CELLS);
		const size_t resumes = timeline_cell_at(&timeline, START_NS + 7 * NS_PER_S, CELLS);

		assert_int_equal(bin.follows_gap, cell == resumes);
		if (cell != 2)
			assert_int_equal(bin.has_samples, cell < 2 || cell >= resumes);
	}
}

static void test_cells_and_times_agree_over_any_span(void **state)
{
	static const int64_t ends_ns[] = { START_NS + NS_PER_S, 86400 * START_NS, INT64_MAX };
	struct timeline timeline;

	(void)state;
	for (size_t i = 0; i < sizeof ends_ns / sizeof ends_ns[0]; i++) {
		timeline_init(&timeline, START_NS, ends_ns[i]);
		for (size_t cell = 0; cell < 182; cell++)
			assert_int_equal(timeline_cell_at(&timeline,
							  timeline_cell_start(&timeline, cell, 182),
							  182),
					 cell);
		assert_int_equal(timeline_cell_at(&timeline, 0, 182), 0);
		assert_int_equal(timeline_cell_at(&timeline, INT64_MAX, 182), 181);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_cell_has_the_mean_load_and_the_peak_memory),
		cmocka_unit_test(test_a_stall_is_a_gap_and_an_interval_is_not),
		cmocka_unit_test(test_cells_and_times_agree_over_any_span),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
