/* One query over made-up nodes that all have the same PIDs. */
#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/query/query.h"
#include "support/made_node.h"
#include "support/test.h"

enum {
	NODE_COUNT = 3,
	PROCESSES = 3000,
};

struct fleet {
	struct spec spec;
	struct query query;
	struct made_node nodes[NODE_COUNT];
	struct snapshot *last[NODE_COUNT];
	uint64_t samples;
};

/* The nodes come in the order of the digits in `present`. */
static void add_sample(struct fleet *fleet, const char *present)
{
	struct snapshot *all = snapshot_of_hosts(NODE_COUNT);

	assert_non_null(all);
	all->sample = ++fleet->samples;
	for (; *present; present++) {
		const int i = *present - '0';
		const struct host host = {
			.name = text_new(span_of(fleet->nodes[i].name)),
			.now = made_node_sample(&fleet->nodes[i],
						(100 + (int64_t)fleet->samples) * NS_PER_S,
						fleet->last[i]),
			.before = fleet->last[i],
		};

		snapshot_add_host(all, &host);
		text_drop(host.name);
		snapshot_drop(fleet->last[i]);
		fleet->last[i] = host.now;
	}
	assert_int_equal(query_accept(&fleet->query, all), 1);
}

static int fleet_setup(void **state)
{
	struct fleet *fleet = calloc(1, sizeof *fleet);
	struct event_list *events = event_list_new();

	assert_true(fleet && events);
	fleet->nodes[0] = (struct made_node){ "a", PROCESSES, 100, 1000, 0, NULL };
	fleet->nodes[1] = (struct made_node){ "b", PROCESSES, 50, 2000, 3600 * NS_PER_S, NULL };
	fleet->nodes[2] = (struct made_node){ "c", PROCESSES, 25, 1000, -50 * NS_PER_S, NULL };
	assert_int_equal(query_init(&fleet->query, &fleet->spec, AUDIENCE_MACHINE, events), 0);
	event_list_drop(events);
	add_sample(fleet, "012");
	add_sample(fleet, "012");
	*state = fleet;
	return 0;
}

static int fleet_teardown(void **state)
{
	struct fleet *fleet = *state;

	query_free(&fleet->query);
	spec_free(&fleet->spec);
	for (size_t i = 0; i < NODE_COUNT; i++)
		snapshot_drop(fleet->last[i]);
	free(fleet);
	return 0;
}

static const row_array *rows_of(struct fleet *fleet)
{
	assert_int_equal(query_run(&fleet->query), 0);
	return &fleet->query.table.rows;
}

static struct value value_in(const struct fleet *fleet, size_t row, const char *name)
{
	const struct query *query = &fleet->query;

	return query_value(query,
			   catalog_find(query->catalog, query->table.view->subject, span_of(name)),
			   &query->table.rows.items[row]);
}

static void a_subtree_keeps_to_its_node(void **state)
{
	struct fleet *fleet = *state;

	fleet->spec.grouping = GROUP_SUBTREE;
	assert_true(ARRAY_PUSH(&fleet->spec.selection.pids, 2));
	assert_int_equal(rows_of(fleet)->count, NODE_COUNT);
	for (size_t i = 0; i < NODE_COUNT; i++) {
		assert_string_equal(value_in(fleet, i, "host").text, fleet->nodes[i].name);
		assert_int_equal(value_in(fleet, i, "count").number, MADE_CPUS + 1);
		assert_int_equal(lround(value_in(fleet, i, "cpu").number),
				 MADE_CPUS * fleet->nodes[i].busy_percent);
	}
}

static void a_user_is_a_name_whatever_its_number(void **state)
{
	struct fleet *fleet = *state;

	fleet->spec.grouping = GROUP_USER;
	selection_add_user(&fleet->spec.selection, span_of("mara"), 1000);
	assert_int_equal(rows_of(fleet)->count, 1);
	assert_int_equal(value_in(fleet, 0, "nodes").number, 3);
	selection_clear_users(&fleet->spec.selection);
	selection_add_user(&fleet->spec.selection, span_of("1000"), 1000);
	assert_int_equal(rows_of(fleet)->count, 1);
	assert_int_equal(value_in(fleet, 0, "nodes").number, 2);
}

static void rows_and_trends_follow_a_node_to_another_place(void **state)
{
	struct fleet *fleet = *state;

	assert_true(ARRAY_PUSH(&fleet->spec.selection.pids, MADE_FIRST_RANK));

	const struct row_id of_b = row_id_of(&rows_of(fleet)->items[1]);
	assert_false(row_id_equal(of_b, row_id_of(&rows_of(fleet)->items[0])));
	add_sample(fleet, "21");
	add_sample(fleet, "1");
	assert_true(row_id_equal(of_b, row_id_of(&rows_of(fleet)->items[0])));
	assert_int_equal(value_in(fleet, 0, "mem_growth").status,
			 STATUS_OK); /* takes four samples */
}

static int take_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)source;
	(void)demand;
	(void)serial;
	return 0;
}

static void a_row_is_wanted_of_its_own_node_only(void **state)
{
	static const struct source_ops ops = { .demand = take_demand };
	struct fleet *fleet = *state;
	const struct viewport viewport = { .first_row = MADE_CPUS,
					   .row_count = 1,
					   .proc_files = PROC_FILE(FROM_SMAPS) };
	size_t count = 0;

	assert_true(rows_of(fleet)->count > MADE_CPUS);
	assert_int_equal(query_demand(&fleet->query, &viewport, &(struct source){ .ops = &ops }),
			 1);
	for (size_t i = 0; i < fleet->query.sent.wants.count; i++) {
		const struct want *want = &fleet->query.sent.wants.items[i];

		if (want->proc_files & PROC_FILE(FROM_SMAPS)) {
			assert_int_equal(want->host, 1);
			count++;
		}
	}
	assert_int_equal(count, 1);
}

static void a_sealed_table_never_adds_up_a_very_large_row(void **state)
{
	struct fleet *fleet = *state;

	fleet->spec.grouping = GROUP_USER;
	assert_int_equal(rows_of(fleet)->count, 2);

	const double rss = value_in(fleet, 1, "rss").number;
	assert_int_equal(query_seal(&fleet->query, &(struct cached_value_plan){ 0 }), 0);
	assert_true(rss > 0 && value_in(fleet, 1, "rss").number == rss);
	assert_int_equal(value_in(fleet, 1, "swap").status, STATUS_PENDING);
	assert_int_equal(value_in(fleet, 0, "swap").status, STATUS_OK);
	rows_of(fleet);
	assert_int_equal(value_in(fleet, 1, "swap").status, STATUS_OK);
}

static void no_node_is_odd_among_two_or_in_a_wide_spread(void **state)
{
	struct fleet *fleet = *state;

	fleet->spec.view = VIEW_HOSTS;
	assert_false(row_stands_out(&rows_of(fleet)->items[0]));
	add_sample(fleet, "02");
	assert_false(row_stands_out(&rows_of(fleet)->items[0]));
}

int main(void)
{
#define ON_FLEET(test) cmocka_unit_test_setup_teardown(test, fleet_setup, fleet_teardown)
	const struct CMUnitTest tests[] = {
		ON_FLEET(a_subtree_keeps_to_its_node),
		ON_FLEET(a_user_is_a_name_whatever_its_number),
		ON_FLEET(rows_and_trends_follow_a_node_to_another_place),
		ON_FLEET(a_row_is_wanted_of_its_own_node_only),
		ON_FLEET(a_sealed_table_never_adds_up_a_very_large_row),
		ON_FLEET(no_node_is_odd_among_two_or_in_a_wide_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
