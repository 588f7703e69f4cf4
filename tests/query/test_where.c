/* Conditions on columns, on a made-up node that tells only what the query asks for. */
#include "fake_host.h"
#include "proctop/query/where.h"
#include "support/test.h"

static struct fake_host *populate(void **state)
{
	struct fake_host *fake = *state;

	fake_host_add(fake,
		      (struct fake_proc){ 10, .state = 'R', .cpu = 90, .rss = 4 * GB, .job = "7" });
	fake_host_add(fake, (struct fake_proc){ 11, .state = 'D', .rss = 1.5 * GB, .job = "7" });
	fake_host_add(fake, (struct fake_proc){ 12, .cpu = 5, .rss = 20 * MB, .wchan = "do_wait" });
	strcpy(fake->spec.layouts[VIEW_PROCESSES].sort, "pid");
	fake_host_run(fake, 3);
	return fake;
}

/* The PID of each row's first member. */
static const char *passing(struct fake_host *fake, const char *where)
{
	const row_array *rows = &fake->query.table.rows;
	struct error error;

	if (where_check(&fake->query, SUBJECT_TASK, where, &error) < 0)
		fail_msg("%s: %s", where, error.text);
	spec_set_where(&fake->spec, where);
	assert_int_equal(query_run(&fake->query), 0);
	buffer_clear(&fake->text);
	for (size_t i = 0; i < rows->count; i++)
		buffer_printf(&fake->text, "%s%d", i ? " " : "",
			      rows->items[i].members->task->id.pid);
	return buffer_string(&fake->text);
}

static void test_conditions_as_people_type_them(void **state)
{
	static const char *const cases[][2] = {
		{ "rss>1G", "10 11" },
		{ " RES >= 1,5 GiB ", "10 11" },
		{ "rss>1.5g", "10" },
		{ "rss\u22641536MB", "11 12" },
		{ "CPU%>50%", "10" },
		{ "%CPU=0", "11" },
		{ "pid<>11", "10 12" },
		{ "pid<0.011k", "10" },
		{ "cpu>-1", "10 11 12" },
		{ "major_faults<1k/s", "10 11 12" },
		{ "TIME>1500ms", "10" },
		{ "state=r|d", "10 11" },
		{ "state != R", "11 12" },
		{ "job=\"\"", "12" },
		{ "job!=7", "12" },
		{ "job~'x and y=1|7'", "10 11" },
		{ "rss>1,2G,cpu>1", "10" },
		{ "rss>1G AND cpu<1 or pid=12", "11 12" },
		{ "pid=12 || pid=10 && cpu<1", "12" },
		{ "pid=12 or pid=10; cpu>50", "10" },
		{ "", "10 11 12" },
	};
	struct fake_host *fake = populate(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (strcmp(passing(fake, cases[i][0]), cases[i][1]) != 0)
			fail_msg("%s gives '%s'", cases[i][0], buffer_string(&fake->text));
}

static void test_mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "pss", "a shell needs in quotes" },
		{ ">1G", "is not a condition" },
		{ "psss>1G", "did you mean 'pss'" },
		{ "pss>", "nothing to compare" },
		{ "pss>1X", "the unit is unknown" },
		{ "pss>1,000M", "ambiguous" },
		{ "threads>1,000", "ambiguous" },
		{ "elapsed>5:00", "ambiguous" },
		{ "cpu>lots", "is not a number" },
		{ "user>ann", "user is text" },
		{ "pid~12", "pid is a number" },
		{ "name='a", "is not closed" },
		{ "name='a' b", "follows the quotes" },
		{ "rss>1G cpu>5", "join conditions with and" },
	};
	struct fake_host *fake = *state;
	char many[CONDITIONS_SIZE] = "pid>0";
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(where_check(&fake->query, SUBJECT_TASK, cases[i][0], &error) < 0);
		if (!strstr(error.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], error.text);
	}
	for (int i = 0; i < CONDITION_LIMIT; i++)
		string_append(many, sizeof many, ",pid>0");
	assert_true(where_check(&fake->query, SUBJECT_TASK, many, &error) < 0);
	assert_string_equal(error.text, "there are more than 16 conditions");
}

static void test_unknown_is_not_zero_and_gets_read(void **state)
{
	struct fake_host *fake = populate(state);
	char note[128];

	assert_string_equal(passing(fake, "oom_score<1 or oom_score>=1"), "");
	assert_true(where_describe_doubt(&fake->query, note, sizeof note));
	assert_string_equal(note, "3 rows are left out because their oom_score has not been read");
	assert_string_equal(passing(fake, "oom_score=0 and pid=10 or pid=11"), "11");
	assert_int_equal(fake->query.table.unjudged.count, 1);
	assert_false(fake->demand.of_all & PROC_FILE(FROM_OOM_SCORE));
	fake_host_run(fake, 1);
	assert_true(fake->demand.of_all & PROC_FILE(FROM_OOM_SCORE));
}

static struct value partial(const struct frozen_row *row, const struct column *column)
{
	(void)row;
	(void)column;
	return (struct value){ .number = 12 * MB, .status = STATUS_PARTIAL };
}

static void test_a_partial_value_is_a_lower_bound(void **state)
{
	static const struct {
		const char *text;
		enum truth truth;
	} cases[] = {
		{ "pss>1M", TRUTH_YES },     { "pss>=12M", TRUTH_YES },
		{ "pss<1M", TRUTH_NO },	     { "pss<1G", TRUTH_UNKNOWN },
		{ "pss>1G", TRUTH_UNKNOWN }, { "pss=12M", TRUTH_UNKNOWN },
	};
	struct fake_host *fake = *state;
	struct frozen_row frozen = { partial };
	const struct row row = { ROW_GROUP, .frozen = &frozen };
	struct conditions conditions;
	const struct column *doubt;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(conditions_parse(fake->query.catalog, SUBJECT_TASK, cases[i].text,
						  &conditions, &error),
				 0);
		assert_int_equal(conditions_judge(&conditions, NULL, &row, &doubt), cases[i].truth);
	}
}

static void test_groups_and_totals(void **state)
{
	struct fake_host *fake = populate(state);
	const struct column *rss = query_column(&fake->query, SUBJECT_TASK, "rss");

	fake->spec.view = VIEW_MEMORY;
	assert_string_equal(passing(fake, "rss<2G and cpu=0"), "11");
	assert_true(query_value(&fake->query, rss, fake->query.table.totals.items).number ==
		    1.5 * GB);
	fake->spec.grouping = GROUP_JOB;
	assert_string_equal(passing(fake, "rss>5G"), "10");
	assert_string_equal(passing(fake, "state=D"), "10");
	assert_true(query_value(&fake->query, rss, fake->query.table.totals.items).number ==
		    5.5 * GB);
	assert_string_equal(passing(fake, "state=Z"), "");
	assert_int_equal(fake->query.table.totals.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(test_conditions_as_people_type_them),
		ON_FAKE_HOST(test_mistakes_are_named),
		ON_FAKE_HOST(test_unknown_is_not_zero_and_gets_read),
		ON_FAKE_HOST(test_a_partial_value_is_a_lower_bound),
		ON_FAKE_HOST(test_groups_and_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
