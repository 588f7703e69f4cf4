#include <math.h>

#include "proctop/base/array.h"
#include "support/test.h"
#include "ui/terminal/graph.h"

enum {
	SAMPLES = 60
};

/* Each sample's value is its number. */
static struct graph rising_graph(uint64_t newest, int cells)
{
	float samples[SAMPLES];

	for (size_t i = 0; i < SAMPLES; i++)
		samples[i] = (float)(newest - (SAMPLES - 1 - i));
	return graph_of(samples, SAMPLES, newest, cells, 0);
}

static void test_a_width_divides_the_samples_evenly(void **state)
{
	(void)state;
	static const int widths[][2] = { { -3, 0 },  { 4, 0 },	 { 5, 5 },   { 9, 6 },
					 { 19, 15 }, { 29, 20 }, { 500, 30 } };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		assert_int_equal(graph_cells_within(widths[i][0], SAMPLES), widths[i][1]);
}

static void test_now_is_in_the_last_cell_and_the_others_move_unchanged(void **state)
{
	(void)state;
	for (uint64_t newest = 100; newest < 130; newest++) {
		const struct graph before = rising_graph(newest - 1, 12);
		const struct graph now = rising_graph(newest, 12);
		const int shift = newest % 5 == 0;

		assert_true(now.values[11] == (float)newest && now.peak == (float)newest);
		for (int cell = 0; cell < 11; cell++)
			assert_true(now.values[cell] == before.values[cell + shift]);
	}
}

static void test_one_high_sample_shows_and_unread_ones_are_no_zeros(void **state)
{
	(void)state;
	float samples[SAMPLES];

	for (size_t i = 0; i < SAMPLES; i++)
		samples[i] = i < 20 ? NAN : 0;
	samples[33] = 7;

	const struct graph graph = graph_of(samples, SAMPLES, SAMPLES - 1, 6, 0);
	assert_true(isnan(graph.values[1]) && graph.values[2] == 0 && graph.values[3] == 7);
	assert_true(graph.peak == 7 && graph.top == 7);
	assert_true(graph_of(samples, SAMPLES, SAMPLES - 1, 6, 100).top == 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_width_divides_the_samples_evenly),
		cmocka_unit_test(test_now_is_in_the_last_cell_and_the_others_move_unchanged),
		cmocka_unit_test(test_one_high_sample_shows_and_unread_ones_are_no_zeros),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
