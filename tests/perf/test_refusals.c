/* Each way of being refused, and the cause that is named for it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/perf/access.h"
#include "proctop/perf/catalog.h"

#include "fake_kernel.h"
#include "watch.h"

static struct event_count count_once(struct fake_kernel *kernel, const char *event,
				     struct counted what)
{
	struct watch watch = watch_open(kernel->host, event, what);

	fake_run(kernel, (struct fake_slice){ .tid = FAKE_PID, .ns = 10 });
	watch_read(&watch);
	watch_close(&watch);
	return watch.counts[0];
}

static struct event_count count_task(struct fake_kernel *kernel, const char *event)
{
	return count_once(kernel, event, counted_process(FAKE_PID));
}

static void test_each_paranoid_level(void **state)
{
	static const struct {
		int paranoid;
		enum refusal cycles, switches, cpu;
	} levels[] = {
		{ 3, REFUSAL_PARANOID_TASK, REFUSAL_PARANOID_KERNEL_ADMIN,
		  REFUSAL_PARANOID_CPU_ADMIN },
		{ 2, REFUSAL_PARANOID_KERNEL, REFUSAL_PARANOID_KERNEL, REFUSAL_PARANOID_CPU },
		{ 1, REFUSAL_NONE, REFUSAL_NONE, REFUSAL_PARANOID_CPU },
		{ 0, REFUSAL_NONE, REFUSAL_NONE, REFUSAL_NONE },
	};
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		fake_drop_privileges(kernel, levels[i].paranoid);
		assert_int_equal(count_task(kernel, "cycles").refusal, levels[i].cycles);
		assert_refused(count_task(kernel, "cs"), levels[i].switches);
		assert_refused(count_once(kernel, "cycles", counted_cpu(0)), levels[i].cpu);
		assert_refused(count_once(kernel, "cycles", counted_cgroup("/job")), levels[i].cpu);

		const struct perf_access access = perf_access_check(kernel->host);
		assert_int_equal(access.paranoid, levels[i].paranoid);
		assert_int_equal(access.refusals[ACCESS_OWN_TASK],
				 i ? REFUSAL_NONE : REFUSAL_PARANOID_TASK);
		assert_int_equal(access.refusals[ACCESS_KERNEL_MODE], levels[i].switches);
		assert_int_equal(access.refusals[ACCESS_CPU], levels[i].cpu);
		assert_int_equal(access.refusals[ACCESS_CGROUP], levels[i].cpu);
		assert_int_equal(access.refusals[ACCESS_OTHER_USERS],
				 i ? REFUSAL_OTHER_USER : REFUSAL_OTHER_USER_ADMIN);
		assert_int_equal(access.refusals[ACCESS_TRACEPOINTS], REFUSAL_NO_TRACEFS);
	}
}

static void test_cap_perfmon_is_advised_only_where_it_helps(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 4);
	for (enum access_subject i = ACCESS_OWN_TASK; i <= ACCESS_HARDWARE; i++) {
		const enum refusal refusal = perf_access_check(kernel->host).refusals[i];

		assert_int_equal(refusal_status(refusal), STATUS_DENIED);
		assert_null(strstr(refusal_text(refusal), "CAP_PERFMON"));
	}

	kernel->paranoid = 2; /* a mainline kernel takes 4 for that */
	assert_refused(count_once(kernel, "cs", counted_cpu(0)), REFUSAL_PARANOID_CPU);
	tree_write(kernel->tree, "37\n", "proc/sys/kernel/cap_last_cap");
	assert_refused(count_once(kernel, "cs", counted_cpu(0)), REFUSAL_PARANOID_CPU_ADMIN);
}

static void test_with_cap_perfmon_level_2_is_low_enough(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 3);
	tree_write(kernel->tree, "Uid:\t0\nCapEff:\t0000004000000000\n", "proc/self/status");
	for (enum access_subject i = ACCESS_OWN_TASK; i <= ACCESS_HARDWARE; i++)
		assert_int_equal(perf_access_check(kernel->host).refusals[i],
				 REFUSAL_PARANOID_TASK);
}

/* The thread has switched `count` times of its own will, once otherwise, and moved twice that. */
static void write_thread(struct fake_kernel *kernel, pid_t tid, int count)
{
	char text[128];

	tree_write(kernel->tree,
		   string_printf(text, sizeof text,
				 "voluntary_ctxt_switches:\t%d\nnonvoluntary_ctxt_switches:\t1\n",
				 count),
		   "proc/%d/task/%d/status", FAKE_PID, tid);
	tree_write(kernel->tree,
		   string_printf(text, sizeof text, "se.nr_migrations   :   %d\n", 2 * count),
		   "proc/%d/task/%d/sched", FAKE_PID, tid);
	tree_write(kernel->tree, string_printf(text, sizeof text, "Uid:\t%u\n", getuid()),
		   "proc/%d/status", tid);
	kernel->cpu_time_ns++;
}

static void test_proc_gives_the_switches_and_migrations_of_all_threads(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 2);
	write_thread(kernel, FAKE_PID, 1000);
	write_thread(kernel, FAKE_PID + 1, 2000);

	struct watch process = watch_open(kernel->host, "cs,migrations", counted_process(FAKE_PID));
	struct watch thread =
		watch_open(kernel->host, "cs", counted_thread(FAKE_PID, FAKE_PID + 1));
	write_thread(kernel, FAKE_PID, 1005);
	write_thread(kernel, FAKE_PID + 1, 2070);
	write_thread(kernel, FAKE_PID + 2, 299);
	watch_read(&process);
	watch_read(&thread);
	assert_whole(process.counts[0]);
	assert_int_equal(rounded(process.counts[0]), 5 + 70 + 300);
	assert_int_equal(rounded(process.counts[1]), 2 * (5 + 70 + 299));
	assert_int_equal(rounded(thread.counts[0]), 70);

	tree_remove(kernel->tree, "proc/%d/task/%d/status", FAKE_PID, FAKE_PID + 1);
	write_thread(kernel, FAKE_PID, 1006);
	watch_read(&process);
	assert_state(process.counts[0], STATUS_PARTIAL, REFUSAL_THREAD_ENDED);
	assert_int_equal(rounded(process.counts[0]), 376);
	watch_read(&process);
	assert_whole(process.counts[0]);
	watch_close(&process);
	watch_close(&thread);
}

static void test_proc_does_not_stand_in_on_chosen_cpus(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 2);
	write_thread(kernel, FAKE_PID, 1000);

	struct watch watch = watch_open_with(kernel->host, "cs", counted_process(FAKE_PID),
					     (struct watch_options){ .cpus = "1" });
	watch_read(&watch);
	assert_refused(watch.counts[0], REFUSAL_PARANOID_KERNEL);
	watch_close(&watch);
}

static void test_user_mode_is_marked_where_it_is_not_all(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	kernel->lacking = 1 << PERF_COUNT_HW_BUS_CYCLES;
	fake_drop_privileges(kernel, 2);
	assert_state(count_task(kernel, "cycles"), STATUS_USER_ONLY, REFUSAL_PARANOID_KERNEL);
	assert_whole(count_task(kernel, "cycles:u"));
	assert_whole(count_task(kernel, "task-clock"));
	assert_refused(count_task(kernel, "cycles:k"), REFUSAL_PARANOID_KERNEL);
	assert_refused(count_task(kernel, "migrations"), REFUSAL_PARANOID_KERNEL);
	assert_refused(count_task(kernel, "software/config=3/"), REFUSAL_PARANOID_KERNEL);
	assert_refused(count_task(kernel, "msr/tsc/"), REFUSAL_PARANOID_KERNEL);
	assert_refused(count_task(kernel, "cs:u"), REFUSAL_KERNEL_ONLY);
	assert_refused(count_task(kernel, "bus-cycles"), REFUSAL_NO_EVENT);
}

static void test_the_owner_of_a_task_comes_before_the_setting(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	kernel->task_error = -EACCES;
	assert_refused(count_task(kernel, "cycles"), REFUSAL_POLICY);
	fake_drop_privileges(kernel, 2);
	tree_write(kernel->tree, "Uid:\t123456\n", "proc/%d/status", FAKE_PID);
	assert_refused(count_task(kernel, "cycles"), REFUSAL_OTHER_USER);
	assert_refused(count_task(kernel, "cs"), REFUSAL_OTHER_USER);
	tree_write(kernel->tree, "Uid:\t123456\n", "proc/self/status");
	assert_refused(count_task(kernel, "cycles"), REFUSAL_PROTECTED);
}

static void test_a_refused_process_is_not_tried_thread_by_thread(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	for (pid_t i = 1; i < 100; i++)
		fake_add_thread(kernel, FAKE_PID + i);
	kernel->task_error = -EACCES;
	assert_refused(count_task(kernel, "cycles"), REFUSAL_POLICY);
	assert_in_range(kernel->calls, 1, 10);
}

static void test_capabilities_of_a_user_namespace_are_none(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 2);
	tree_write(kernel->tree, "Uid:\t0\nCapEff:\t000001ffffffffff\n", "proc/self/status");
	tree_write(kernel->tree, "   0  1000  1\n", "proc/self/uid_map");
	assert_refused(count_once(kernel, "cycles", counted_cpu(0)), REFUSAL_PARANOID_CPU);
}

static void test_seccomp_is_told_from_a_kernel_without_perf(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	kernel->barrier = -ENOSYS;
	assert_refused(count_task(kernel, "cs"), REFUSAL_NO_PERF);
	tree_write(kernel->tree, "Uid:\t0\nSeccomp:\t2\n", "proc/self/status");
	assert_refused(count_task(kernel, "cs"), REFUSAL_SECCOMP);
	tree_remove(kernel->tree, "proc/sys/kernel/perf_event_paranoid");
	assert_refused(count_task(kernel, "cs"), REFUSAL_NO_PERF);
	kernel->barrier = -EPERM;
	assert_refused(count_task(kernel, "page-faults"), REFUSAL_SECCOMP);
	assert_int_equal(perf_access_check(kernel->host).refusals[ACCESS_OTHER_USERS],
			 REFUSAL_SECCOMP);
}

static void test_a_filter_that_lets_perf_through_is_not_blamed(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	fake_drop_privileges(kernel, 2);
	tree_write(kernel->tree, "Uid:\t0\nSeccomp:\t2\n", "proc/self/status");
	assert_refused(count_once(kernel, "cs", counted_cpu(0)), REFUSAL_PARANOID_CPU);
}

static void test_a_missing_pmu_or_target(void **state)
{
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_NO_PMU);
	fake_drop_privileges(kernel, 2);
	assert_refused(count_task(kernel, "cycles"), REFUSAL_NO_PMU);
	assert_refused(count_task(kernel, "cpu/event=0x3c/"), REFUSAL_NO_PMU);
	assert_int_equal(perf_access_check(kernel->host).refusals[ACCESS_HARDWARE], REFUSAL_NO_PMU);
	assert_refused(count_once(kernel, "cs", counted_process(1)), REFUSAL_GONE);
	assert_refused(count_once(kernel, "cs", counted_thread(1, 1)), REFUSAL_GONE);
	assert_refused(count_once(kernel, "cs", counted_cpu(FAKE_CPUS)), REFUSAL_GONE);
}

static void check_descriptor_limit(struct fake_kernel *kernel, struct watch_options options)
{
	fake_boot(kernel, FAKE_NO_PMU);
	fake_add_thread(kernel, FAKE_PID + 1);
	fake_add_thread(kernel, FAKE_PID + 2);

	struct watch watch =
		watch_open_with(kernel->host, "cs,page-faults", counted_process(FAKE_PID), options);
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PARTIAL, REFUSAL_DESCRIPTORS);
	assert_int_equal(counter_set_descriptors(watch.counter_set), 4); /* whole threads only */
	assert_int_equal(fake_open_count(kernel), 4);
	watch_close(&watch);

	watch = watch_open_with(kernel->host, "scheduler,faults", counted_cgroup("/job"), options);
	watch_read(&watch);
	assert_state(watch.counts[0], STATUS_PENDING, REFUSAL_DESCRIPTORS);
	assert_int_equal(counter_set_descriptors(watch.counter_set), 0);
	watch_close(&watch);
}

static void test_the_budget_of_descriptors(void **state)
{
	check_descriptor_limit(*state, (struct watch_options){ .descriptor_limit = 5 });
}

static void test_the_kernels_limit_on_descriptors(void **state)
{
	struct fake_kernel *kernel = *state;

	kernel->descriptor_limit = 5;
	check_descriptor_limit(kernel, (struct watch_options){ 0 });
}

struct listing {
	struct catalog_visitor visitor;
	struct buffer lines;
};

static int add_line(struct catalog_visitor *visitor, const struct catalog_entry *entry)
{
	buffer_printf(&CONTAINER_OF(visitor, struct listing, visitor)->lines, "<%s %s>",
		      catalog_kind_name(entry->kind), entry->name);
	return 0;
}

static bool is_listed(struct fake_kernel *kernel, const char *line)
{
	struct listing listing = { .visitor.visit = add_line };

	assert_int_equal(catalog_list(kernel->host, CATALOG_TRACEPOINT, &listing.visitor), 0);
	const bool is_found = strstr(buffer_string(&listing.lines), line);
	buffer_free(&listing.lines);
	return is_found;
}

static void test_the_catalog_has_only_what_opens(void **state)
{
	static const char *const privileged[] = { "<software context-switches>", "<pmu msr/tsc/>",
						  "<pmu power/energy-pkg/>",
						  "<tracepoint sched:sched_switch>" };
	static const char *const for_all[] = { "<set branch>", "<hardware cycles>",
					       "<cache LLC-load-misses>", "<pmu cpu/mem-loads/>",
					       "<tracepoint syscalls:sys_enter_read>" };
	struct fake_kernel *kernel = *state;

	fake_boot(kernel, FAKE_ONE_PMU);
	kernel->lacking = 1 << PERF_COUNT_HW_BUS_CYCLES;
	tree_write(kernel->tree, "1 0 0:1 / /t rw - tracefs none rw\n", "proc/self/mountinfo");
	tree_write(kernel->tree, "7\n", "t/events/sched/sched_switch/id");
	tree_write(kernel->tree, "8\n", "t/events/syscalls/sys_enter_read/id");
	tree_write(kernel->tree, "0\n", "t/events/sched/enable");
	assert_false(is_listed(kernel, "<hardware bus-cycles>"));
	assert_false(is_listed(kernel, "sched:enable"));
	assert_false(is_listed(kernel, ".scale"));
	for (size_t i = 0; i < ARRAY_SIZE(privileged); i++)
		assert_true(is_listed(kernel, privileged[i]));
	fake_drop_privileges(kernel, 2);
	for (size_t i = 0; i < ARRAY_SIZE(privileged); i++)
		assert_false(is_listed(kernel, privileged[i]));
	for (size_t i = 0; i < ARRAY_SIZE(for_all); i++)
		assert_true(is_listed(kernel, for_all[i]));
	fake_drop_privileges(kernel, 3);
	assert_false(is_listed(kernel, "<"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_TEST(test_each_paranoid_level),
		FAKE_TEST(test_cap_perfmon_is_advised_only_where_it_helps),
		FAKE_TEST(test_with_cap_perfmon_level_2_is_low_enough),
		FAKE_TEST(test_proc_gives_the_switches_and_migrations_of_all_threads),
		FAKE_TEST(test_proc_does_not_stand_in_on_chosen_cpus),
		FAKE_TEST(test_user_mode_is_marked_where_it_is_not_all),
		FAKE_TEST(test_the_owner_of_a_task_comes_before_the_setting),
		FAKE_TEST(test_a_refused_process_is_not_tried_thread_by_thread),
		FAKE_TEST(test_capabilities_of_a_user_namespace_are_none),
		FAKE_TEST(test_seccomp_is_told_from_a_kernel_without_perf),
		FAKE_TEST(test_a_filter_that_lets_perf_through_is_not_blamed),
		FAKE_TEST(test_a_missing_pmu_or_target),
		FAKE_TEST(test_the_budget_of_descriptors),
		FAKE_TEST(test_the_kernels_limit_on_descriptors),
		FAKE_TEST(test_the_catalog_has_only_what_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
