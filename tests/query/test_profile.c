/* The rows of the profile view, from stacks that are written as strings of one-letter functions. */
#include <stdlib.h>
#include <string.h>

#include "proctop/query/profile.h"
#include "support/made_profile.h"
#include "support/test.h"

struct rig {
	struct spec spec;
	struct query query;
};

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof *rig);
	struct event_list *events = event_list_new();
	struct snapshot *snapshot = snapshot_new();
	struct histogram histogram;

	made_profile_init(&histogram);
	made_profile_add(&histogram, "mrrr", 50);
	made_profile_add(&histogram, "mrrL", 30);
	made_profile_add(&histogram, "maL", 15);
	made_profile_add(&histogram, "m", 5);
	snapshot->processes = task_list_new(0);
	snapshot->profile = made_profile_read(&histogram);
	histogram_free(&histogram);
	rig->spec.view = VIEW_PROFILE;
	assert_int_equal(query_init(&rig->query, &rig->spec, AUDIENCE_MACHINE, events), 0);
	assert_int_equal(query_accept(&rig->query, snapshot), 1);
	event_list_drop(events);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	query_free(&rig->query);
	free(rig);
	return 0;
}

/* Each row is "name self total". */
static void assert_rows(struct rig *rig, const char *expected)
{
	char rows[256] = "";

	assert_int_equal(query_run(&rig->query), 0);
	for (size_t i = 0; i < rig->query.table.rows.count; i++) {
		const struct profile_entry *profile_entry =
			member_profile_entry(rig->query.table.rows.items[i].members);

		string_append(rows, sizeof rows, "%s%s %.0f %.0f", i ? ", " : "",
			      profile_entry->entity.name->chars, profile_entry->self.number,
			      profile_entry->total.number);
	}
	assert_string_equal(rows, expected);
}

static struct profile_focus focus_on(const struct rig *rig, size_t row)
{
	return (struct profile_focus){
		true, member_profile_entry(rig->query.table.rows.items[row].members)->hash
	};
}

static void test_shares_are_by_weight_and_recursion_counts_once(void **state)
{
	assert_rows(*state, "r 50 80, L 45 45, m 5 100, a 0 15");
}

static void test_callers_then_the_function_then_callees(void **state)
{
	struct rig *rig = *state;

	assert_int_equal(query_run(&rig->query), 0);

	const struct profile_focus of_library = focus_on(rig, 1);
	rig->spec.profile.function = focus_on(rig, 0);
	assert_rows(rig, "r 50 80, m 0 80, r 50 80, r 50 80, L 30 30");
	rig->spec.profile.function = of_library;
	assert_rows(rig, "r 30 30, a 15 15, L 45 45");
}

static void test_binaries_and_the_functions_of_one(void **state)
{
	struct rig *rig = *state;

	rig->spec.profile.grouping = GROUP_BINARY;
	assert_rows(rig, "program 55 100, library 45 45");
	rig->spec.profile.group = focus_on(rig, 1);
	assert_rows(rig, "L 45 45");
}

static void test_the_profile_of_an_earlier_run_is_not_shown(void **state)
{
	struct rig *rig = *state;

	rig->spec.profile.restarts++;
	assert_rows(rig, "");
}

static void test_flames_hold_their_callees_the_widest_first(void **state)
{
	const struct rig *rig = *state;
	flame_array flames = { 0 };

	assert_int_equal(query_flames(&rig->query, &flames), 0);

	const struct flame *outermost = &flames.items[flames.items[PROFILE_ROOT].first_callee];
	const struct flame *widest = &flames.items[outermost->first_callee];
	assert_true(outermost->weight == 100 && outermost->samples == 4 &&
		    !outermost->next_sibling);
	assert_int_equal(widest->weight, 80);
	assert_int_equal(flames.items[widest->next_sibling].weight, 15);
	free(flames.items);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(test_shares_are_by_weight_and_recursion_counts_once),
		WITH_RIG(test_callers_then_the_function_then_callees),
		WITH_RIG(test_binaries_and_the_functions_of_one),
		WITH_RIG(test_the_profile_of_an_earlier_run_is_not_shown),
		WITH_RIG(test_flames_hold_their_callees_the_widest_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
