#include "proctop/perf/event.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/buffer.h"

#include "fake_kernel.h"
#include "watch.h"

static struct event parse_one(struct perf_host *host, const char *text)
{
	struct event_list *list = parse_events(host, text);
	const struct event event = list->events[0];

	assert_int_equal(list->count, 1);
	event_list_drop(list);
	return event;
}

static void assert_names(struct event_list *list, const char *expected)
{
	char names[512] = "";

	for (size_t i = 0; i < list->count; i++)
		string_append(names, sizeof names, "%s%s", i ? " " : "", list->events[i].name);
	assert_string_equal(names, expected);
	event_list_drop(list);
}

static void assert_mistake(struct perf_host *host, const char *text, const char *expected)
{
	struct event_list *list;
	struct error error;

	assert_int_equal(event_list_parse(host, span_of(text), &list, &error), -EINVAL);
	assert_null(list);
	if (!strstr(error.text, expected))
		fail_msg("%s: %s", text, error.text);
}

static void test_names_give_codes(void **state)
{
	static const struct {
		const char *text, *base;
		uint64_t type, config;
		unsigned modes;
	} cases[] = {
		{ "cpu-cycles", "cycles", PERF_TYPE_HARDWARE, 0, 0 },
		{ "branch-instructions:u", "branches", PERF_TYPE_HARDWARE, 4, EVENT_MODE_USER },
		{ "branch-misses", "branch-misses", PERF_TYPE_HARDWARE, 5, 0 },
		{ "cs:kh", "context-switches", PERF_TYPE_SOFTWARE, 3,
		  EVENT_MODE_KERNEL | EVENT_MODE_HYPERVISOR },
		{ "faults:u", "page-faults", PERF_TYPE_SOFTWARE, 2, EVENT_MODE_USER },
		{ "L1-dcache-loads", "L1-dcache-loads", PERF_TYPE_HW_CACHE, 0, 0 },
		{ "l1d-miss", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000, 0 },
		{ "LLC-prefetches", "LLC-prefetches", PERF_TYPE_HW_CACHE, 0x202, 0 },
		{ "dTLB-store-misses", "dTLB-store-misses", PERF_TYPE_HW_CACHE, 0x10103, 0 },
		{ "r1a8:k", "r1a8", PERF_TYPE_RAW, 0x1a8, EVENT_MODE_KERNEL },
		{ "cpu/event=0x1c2,umask=3,edge/u", "cpu/event=0x1c2,umask=3,edge/", PERF_TYPE_RAW,
		  0x1000403c2, EVENT_MODE_USER },
		{ "cpu/config=0x12/:k", "cpu/config=0x12/", PERF_TYPE_RAW, 0x12,
		  EVENT_MODE_KERNEL },
		{ "cpu/mem-loads,umask=2/", "cpu/mem-loads,umask=2/", PERF_TYPE_RAW, 0x2cd, 0 },
		{ "mem-loads", "mem-loads", PERF_TYPE_RAW, 0x1cd, 0 },
		{ "cpu/cpu-cycles/", "cycles", PERF_TYPE_HARDWARE, 0, 0 },
	};
	struct perf_host *host = fake_boot(*state, FAKE_ONE_PMU);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct event event = parse_one(host, cases[i].text);

		assert_string_equal(event.name, cases[i].text);
		assert_string_equal(event.base, cases[i].base);
		assert_int_equal(event.code_count, 1);
		assert_int_equal(event.codes[0].type, cases[i].type);
		assert_int_equal(event.codes[0].config[0], cases[i].config);
		assert_int_equal(event.modes, cases[i].modes);
	}
	assert_int_equal(parse_one(host, "mem-loads").codes[0].config[1], 3);
	assert_string_equal(parse_one(host, "cpu/event=1,name=mine/").name, "mine");
}

static void test_scales_and_units(void **state)
{
	struct fake_kernel *kernel = *state;
	struct perf_host *host = fake_boot(kernel, FAKE_NO_PMU);

	tree_write(kernel->tree, "2.3283064365386962890625e-10\n",
		   "sys/bus/event_source/devices/power/events/energy-pkg.scale");
	const struct event energy = parse_one(host, "power/energy-pkg/");
	assert_float_equal((float)(energy.scale * 0x1p32), 1, 1e-6F);
	assert_string_equal(energy.unit, "Joules");
	assert_string_equal(energy.cpus, "0,2");

	const struct event clock = parse_one(host, "task-clock");
	assert_float_equal((float)(clock.scale * 1e9), 1, 1e-6F);
	assert_string_equal(clock.unit, "s");
}

static void test_an_alias_may_leave_a_term_to_the_user(void **state)
{
	struct fake_kernel *kernel = *state;
	struct perf_host *host = fake_boot(kernel, FAKE_ONE_PMU);

	tree_write(kernel->tree, "event=1,umask=?\n",
		   "sys/bus/event_source/devices/cpu/events/ask");
	assert_int_equal(parse_one(host, "cpu/umask=2,ask/").codes[0].config[0], 0x201);
	assert_mistake(host, "cpu/ask/", "'umask' needs a number");
}

static void test_hybrid_events_have_a_code_for_each_pmu(void **state)
{
	struct perf_host *host = fake_boot(*state, FAKE_HYBRID);
	const struct event generic = parse_one(host, "instructions");
	const struct event raw = parse_one(host, "r3c");

	assert_int_equal(generic.code_count, 2);
	assert_int_equal(generic.codes[0].pmu + generic.codes[1].pmu, FAKE_BIG + FAKE_SMALL);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(generic.codes[i].config[0],
				 (uint64_t)generic.codes[i].pmu << 32 | 1);
		assert_int_equal(raw.codes[i].type, generic.codes[i].pmu);
	}
	assert_int_equal(parse_one(host, "mem-loads").code_count, 2);
	assert_string_equal(parse_one(host, "mem-loads").cpus, "");
	assert_string_equal(parse_one(host, "cpu_atom/mem-loads/").cpus, "2-3");
}

static void test_groups_and_bundles(void **state)
{
	struct event_list *list = parse_events(
		fake_boot(*state, FAKE_ONE_PMU),
		"{cycles, cpu/event=1,umask=2/, instructions}:u, LLC-load-misses, cs, LLC-loads,"
		"branches:u, branch-misses:k, page-faults");
	const struct event *events = list->events;

	assert_int_equal(list->count, 9);
	assert_int_equal(events[1].modes, EVENT_MODE_USER);
	assert_true(events[0].group == events[1].group && events[1].group == events[2].group);
	assert_true(events[0].bundle && events[0].bundle == events[2].bundle && !events[1].bundle);
	assert_true(events[3].bundle == events[5].bundle && events[3].bundle != events[0].bundle);
	assert_true(events[3].group == events[5].group && events[3].group != events[0].group);
	assert_true(events[4].group == events[8].group && events[4].group != events[3].group);
	assert_true(!events[6].bundle && events[6].group != events[7].group);
	event_list_drop(list);
}

static void test_the_default_without_a_pmu_opens_nothing(void **state)
{
	struct fake_kernel *kernel = *state;
	struct event_list *list = parse_events(fake_boot(kernel, FAKE_NO_PMU), "");

	assert_int_equal(list->hardware, REFUSAL_NO_PMU);
	assert_names(list, "task-clock page-faults major-faults context-switches cpu-migrations");
	assert_names(parse_events(kernel->host, "branch"),
		     "cycles instructions branches branch-misses");
	assert_int_equal(kernel->calls, 0);
}

static void test_sets_keep_the_hardware_events_that_exist(void **state)
{
	struct fake_kernel *kernel = *state;
	struct perf_host *host = fake_boot(kernel, FAKE_ONE_PMU);
	struct event_list *list;
	struct error error;

	kernel->lacking = 1 << PERF_COUNT_HW_CACHE_MISSES | 1 << PERF_COUNT_HW_BRANCH_MISSES;
	assert_int_equal(event_list_parse_untried(host, span_of("branch"), &list, &error), 0);
	assert_names(list, "cycles instructions branches branch-misses");
	assert_int_equal(kernel->calls, 0);

	list = parse_events(host, "overview,scheduler");
	assert_int_equal(list->hardware, REFUSAL_NONE);
	assert_names(list, "cycles instructions cache-references branches task-clock page-faults "
			   "context-switches cpu-migrations");
	fake_drop_privileges(kernel, 3);
	list = parse_events(host, "");
	assert_int_equal(list->hardware, REFUSAL_PARANOID_TASK);
	event_list_drop(list);
}

static void test_tracepoints(void **state)
{
	struct fake_kernel *kernel = *state;
	struct perf_host *host = fake_boot(kernel, FAKE_NO_PMU);

	assert_int_equal(parse_one(host, "sched:sched_switch").refusal, REFUSAL_NO_TRACEFS);
	tree_write(kernel->tree, "1 0 0:1 / /d rw - debugfs none rw\n", "proc/self/mountinfo");
	tree_write(kernel->tree, "316\n", "d/tracing/events/sched/sched_switch/id");
	tree_write(kernel->tree, "317\n", "d/tracing/events/mine/hit/id");
	tree_write(kernel->tree, "p:mine/hit /bin/sh:0x42\n", "d/tracing/uprobe_events");

	const struct event event = parse_one(host, "sched:sched_switch:k");
	assert_string_equal(event.base, "sched:sched_switch");
	assert_int_equal(event.codes[0].type, PERF_TYPE_TRACEPOINT);
	assert_int_equal(event.codes[0].config[0], 316);
	assert_int_equal(event.user_share, EVENT_USER_NONE);
	assert_int_equal(parse_one(host, "mine:hit").user_share, EVENT_USER_ALL);
	assert_mistake(host, "sched:sched_swich", "did you mean 'sched:sched_switch'?");
}

static void test_libpfm_names(void **state)
{
	struct perf_host *host = fake_boot(*state, FAKE_ONE_PMU);
	static const char name[] = "perf::PERF_COUNT_SW_PAGE_FAULTS:u";

#ifdef HAVE_LIBPFM
	const struct event event = parse_one(host, name);
	assert_string_equal(event.base, "page-faults");
	assert_int_equal(event.modes, EVENT_MODE_USER);
#else
	assert_mistake(host, name, "unknown event");
#endif
}

static void test_mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "cycels", "unknown event 'cycels'; did you mean 'cycles'?" },
		{ "cs,instrutions:u", "did you mean 'instructions'?" },
		{ "LLC-lod-misses", "did you mean 'LLC-load-misses'?" },
		{ "schedular", "did you mean 'scheduler'?" },
		{ "energy-pgk", "did you mean 'energy-pkg'?" },
		{ "zzzzzzzzzzzz", "see --list-events" },
		{ "cycles:x", "unknown modifier 'x'" },
		{ "cycles:", "unknown modifier ''" },
		{ "{cycles}:pp", "unknown modifier 'pp'" },
		{ "cycles,", "name is missing" },
		{ "{}", "name is missing" },
		{ "{cycles", "closing '}'" },
		{ "{a,{b}}", "cannot hold another" },
		{ "cpu/event=1", "closing '/'" },
		{ "cpu//", "no event" },
		{ "cpu/evnt=1/", "did you mean 'event'?" },
		{ "cpu/umask=256/", "does not fit config:8-15" },
		{ "cpu/event=x/", "needs a number" },
		{ "cpu/event=1,name=/", "a name needs" },
		{ "powr/energy-pkg/", "did you mean 'power'?" },
		{ "power/energy-pkg.scale/", "unknown term" },
		{ "../x/", "unknown PMU" },
		{ "r12345678901234567", "unknown event" },
	};
	struct perf_host *host = fake_boot(*state, FAKE_ONE_PMU);
	char many[256] = "r0";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_mistake(host, cases[i][0], cases[i][1]);
	for (int i = 1; i <= EVENT_LIMIT; i++)
		string_append(many, sizeof many, ",r%d", i);
	assert_mistake(host, many, "too many events");
}

/* Every sequence of four pieces of the syntax. */
static void test_any_text_gives_events_or_an_error(void **state)
{
	static const char *const pieces[] = { "", "{", "}", ",", "/", ":", "cs", "cpu/", "edge" };
	const size_t count = ARRAY_SIZE(pieces);
	struct perf_host *host = fake_boot(*state, FAKE_ONE_PMU);

	for (size_t number = 0; number < count * count * count * count; number++) {
		char text[64] = "";
		struct event_list *list;
		struct error error = { "" };

		for (size_t rest = number; rest; rest /= count)
			string_append(text, sizeof text, "%s", pieces[rest % count]);
		if (event_list_parse_untried(host, span_of(text), &list, &error) < 0)
			assert_true(error.text[0] && !list);
		else
			assert_true(list->count && list->events[0].name[0]);
		event_list_drop(list);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_TEST(test_names_give_codes),
		FAKE_TEST(test_scales_and_units),
		FAKE_TEST(test_an_alias_may_leave_a_term_to_the_user),
		FAKE_TEST(test_hybrid_events_have_a_code_for_each_pmu),
		FAKE_TEST(test_groups_and_bundles),
		FAKE_TEST(test_the_default_without_a_pmu_opens_nothing),
		FAKE_TEST(test_sets_keep_the_hardware_events_that_exist),
		FAKE_TEST(test_tracepoints),
		FAKE_TEST(test_libpfm_names),
		FAKE_TEST(test_mistakes_are_named),
		FAKE_TEST(test_any_text_gives_events_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
