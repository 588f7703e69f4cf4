/* The CPUs that a wrapped command is advised to ask for. */
#include <math.h>

#include "fake_host.h"
#include "proctop/base/clock.h"
#include "proctop/query/usage.h"
#include "support/test.h"

/* Two processes sleep for eight seconds, and then work for two at that share of a CPU each. */
static struct verdict judge_phases(struct fake_host *fake, double per_cent)
{
	struct usage usage;
	struct outcome outcome = { .has_run = true, .elapsed_ns = 10 * NS_PER_S };

	usage_choose_columns(&fake->spec);
	usage_init(&usage, 1);
	fake_host_add(fake, (struct fake_proc){ .pid = 1 });
	fake_host_add(fake, (struct fake_proc){ .pid = 2 });
	fake_host_run(fake, 2);
	for (int second = 0; second < 10; second++) {
		for (size_t i = 0; i < fake->fake_procs.count; i++)
			fake->fake_procs.items[i].cpu = second < 8 ? 0 : per_cent;
		fake_host_run(fake, 1);
		assert_int_equal(usage_observe(&usage, &fake->query), 0);
	}
	outcome.ended_ns = usage.sampled_ns + 1;
	outcome.totals[USED_CPU] = value_of(2 * 2 * per_cent / 100);

	const struct verdict verdict = usage_judge(&usage, &outcome);
	usage_free(&usage);
	return verdict;
}

static void cpus_are_sized_for_the_busiest_phase(void **state)
{
	const struct verdict verdict = judge_phases(*state, 100);

	assert_int_equal(lround(100 * verdict.cpus_mean.number), 40);
	assert_int_equal(lround(100 * verdict.cpus_peak.number), 200);
	assert_int_equal(verdict.need.cpus, 2);
}

static void a_little_more_than_one_cpu_needs_no_second(void **state)
{
	const struct verdict verdict = judge_phases(*state, 55);

	assert_int_equal(lround(100 * verdict.cpus_peak.number), 110);
	assert_int_equal(verdict.need.cpus, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_HOST(cpus_are_sized_for_the_busiest_phase),
		ON_FAKE_HOST(a_little_more_than_one_cpu_needs_no_second),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
