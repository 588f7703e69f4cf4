/* A recording can hold any values, so no view may trust them. The sanitizers see the most here. */
#include "proctop/base/clock.h"
#include "proctop/report/report.h"
#include "random_snapshots.h"
#include "support/made_node.h"
#include "support/test.h"

static void report_all(const struct random_snapshots *random_snapshots, struct spec spec)
{
	const struct report_options options = { .format = FORMAT_JSON, .row_limit = SIZE_MAX };
	struct event_list *events = event_list_new();
	struct buffer out = { 0 };
	struct query query;

	assert_int_equal(query_init(&query, &spec, AUDIENCE_MACHINE, events), 0);
	for (size_t i = 0; i < random_snapshots->count; i++) {
		assert_true(query_accept(&query, snapshot_hold(random_snapshots->snapshots[i])) >=
			    0);
		assert_int_equal(query_run(&query), 0);
		if (!query.interval.before)
			continue;
		buffer_clear(&out);
		report_write(&query, &options, false, &out);
		assert_true(utf8_is_valid(buffer_span(&out)));
		assert_string_equal(buffer_string(&out) + out.length - 2, "}\n");
	}
	buffer_free(&out);
	query_free(&query);
	event_list_drop(events);
}

static void test_every_view_takes_random_snapshots(void **state)
{
	static const enum view_id views[] = { VIEW_PROCESSES, VIEW_MEMORY, VIEW_IO,
					      VIEW_COUNTERS,  VIEW_JOBS,   VIEW_CPUS,
					      VIEW_DEVICES,   VIEW_GPUS,   VIEW_GPU_CLIENTS };

	(void)state;
	for (uint64_t seed = 1; seed <= 3; seed++) {
		struct random_snapshots random_snapshots;

		random_snapshots_make(&random_snapshots, seed, 30, 12, RANDOM_SNAPSHOTS_LIMIT);
		for (size_t i = 0; i < ARRAY_SIZE(views); i++)
			report_all(&random_snapshots,
				   (struct spec){ .view = views[i], .delay_ns = NS_PER_S });
		random_snapshots_free(&random_snapshots);
	}
}

static void test_a_first_sample_may_claim_fewer_than_no_threads(void **state)
{
	const struct made_node node = { .name = "n1", .processes = 20 };
	struct random_snapshots random_snapshots = { 1, .snapshots = { made_node_sample(
								&node, NS_PER_S, NULL) } };

	(void)state;
	random_snapshots.snapshots[0]->processes->tasks[0]->fields[FIELD_THREADS] = -1;
	report_all(&random_snapshots, (struct spec){ .delay_ns = NS_PER_S });
	random_snapshots_free(&random_snapshots);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_view_takes_random_snapshots),
		cmocka_unit_test(test_a_first_sample_may_claim_fewer_than_no_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
