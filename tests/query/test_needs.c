/* What the query asks of the source. */
#include "fake_host.h"
#include "support/test.h"

static bool asks_only_clocks(struct fake_host *fake)
{
	fake_host_run(fake, 1);
	return fake->query.sent.of_all & PROC_FILE(FROM_CLOCKS_ONLY);
}

static void only_the_default_screen_makes_do_with_clocks(void **state)
{
	struct fake_host *fake = *state;
	char *sort = fake->spec.layouts[VIEW_PROCESSES].sort;

	fake_host_add(fake, (struct fake_proc){ .pid = 10, .cpu = 50 });
	fake->query.audience = AUDIENCE_SCREEN;
	assert_true(asks_only_clocks(fake));

	fake->query.audience = AUDIENCE_TEXT;
	assert_false(asks_only_clocks(fake));
	fake->query.audience = AUDIENCE_SCREEN;

	span_copy(span_of("rss"), sort, sizeof fake->spec.layouts[0].sort);
	assert_false(asks_only_clocks(fake));
	sort[0] = '\0';

	fake->spec.grouping = GROUP_USER;
	assert_false(asks_only_clocks(fake));
	fake->spec.grouping = GROUP_NONE;

	spec_set_where(&fake->spec, "cpu>1");
	assert_false(asks_only_clocks(fake));
	spec_set_where(&fake->spec, "");

	assert_true(asks_only_clocks(fake));
	fake->query.recorded = PROC_FILE(FROM_IO);
	assert_false(asks_only_clocks(fake));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(only_the_default_screen_makes_do_with_clocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
