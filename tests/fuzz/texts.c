/* The targets that take text: from the kernel, from a user, or from a viewer. */
#include <stdlib.h>
#include <string.h>

#include "app/reporting.h"
#include "app/setup/config_file.h"
#include "app/setup/options.h"
#include "app/setup/state_file.h"
#include "fuzz.h"
#include "procfs/all_parsers.h"
#include "proctop/base/clock.h"
#include "proctop/base/number_list.h"
#include "proctop/base/quantity.h"
#include "proctop/base/timestamp.h"
#include "proctop/perf/event.h"
#include "proctop/query/job_list.h"
#include "proctop/remote/protocol.h"
#include "proctop/remote/slurm_job.h"
#include "proctop/remote/targets.h"

static bool seed_proc(size_t index, struct buffer *out)
{
	const char *sample = all_parsers_sample(index);

	return fuzz_seed_from(&sample, 0, out);
}

static void take_proc(const struct fuzz_bench *bench, struct span input)
{
	(void)bench;
	all_parsers_take(input);
}

static bool seed_events(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"cycles:u,instructions,r1a8:k",
		"{cycles,branch-misses}:u,L1-dcache-load-misses",
		"cpu_core/event=0x1c2,umask=3,edge,name=x/u,cpu_atom/config=0x12/",
		"cache,mem-loads,sched:sched_switch,power/energy-pkg/,msr/tsc/",
		NULL,
	};

	return fuzz_seed_from(seeds, index, out);
}

static void take_events(const struct fuzz_bench *bench, struct span input)
{
	struct event_list *events = NULL;
	struct reporting reporting;
	struct error error = { "" };

	if (event_list_parse(bench->perf, input, &events, &error) < 0) {
		fuzz_check_message(error.text);
		return;
	}
	assert_true(events->count <= EVENT_LIMIT);
	assert_int_equal(reporting_open(&reporting, "--view counters", events), 0);
	reporting_close(&reporting);
	event_list_drop(events);
}

static bool seed_hosts(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"n[01-16],gpu3",
		"8|1_7|CANCELLED by 0|None|0:15|1798612171|1798612260|1-02:00:00|2|8|4|1000|a|b\n",
		"r[1-2]n[008-010,12]-ib me@login.example",
		"\xEF\xBB\xBF# nodes\r\n\"n1\"\r\n\r\nn[2-3] # spare\r\n",
		NULL,
	};

	return fuzz_seed_from(seeds, index, out);
}

static void check_targets(target_array *targets, int result, const struct error *error)
{
	if (result < 0)
		fuzz_check_message(error->text);
	assert_true(targets->count <= TARGET_LIMIT);
	for (size_t i = 0; i < targets->count; i++) {
		const char *name = targets->items[i].name;

		assert_true(name[0] && name[0] != '-');
		assert_null(strpbrk(name, " \t\n;&|$`'\"\\<>(){}*?!"));
	}
	free(targets->items);
	*targets = (target_array){ 0 };
}

static void take_hosts(const struct fuzz_bench *bench, struct span input)
{
	target_array targets = { 0 };
	struct error error = { "" };

	(void)bench;
	assert_true(slurm_job_parse(input, "8").time_limit_s >= 0);
	check_targets(&targets, targets_add_list(&targets, input, 0, &error), &error);
	check_targets(&targets, targets_add_file(&targets, input, "hosts", &error), &error);
}

static bool seed_times(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"03:00",
		"yesterday 3pm",
		"monday 3:00:01.5",
		"2026-03-29T02:30:00+01:00",
		"1h 10m ago",
		"+1.5h",
		"@1798081200.25",
		"now",
		"2026-12-24",
		"[Tue Dec 29 03:00:05 2026]",
		"29 Feb 3:00 PM CET",
		"03:00 Europe/Berlin",
		"now-1-12:00:00",
		"1,5GiB",
		"0,2-5",
		"JOBID\n200_[1,4-9:2%2].batch 42+1.0,s5K1KKYAYG5D00",
		"123[4].srv,slot1_1@n,1b4e28ba-2f;c",
		NULL,
	};

	return fuzz_seed_from(seeds, index, out);
}

static void take_job_list(struct span input)
{
	struct job_list *jobs = NULL;
	struct error error = { "" };
	char *typed = strndup(input.at, input.length);

	assert_non_null(typed);
	if (job_list_add(&jobs, typed, &error) < 0)
		fuzz_check_message(error.text);
	else
		job_list_may_name(jobs, "200_4", "205");
	job_list_free(jobs);
	free(typed);
}

/* Times, and the other quantities that options take. */
static void take_times(const struct fuzz_bench *bench, struct span input)
{
	const int64_t now_ns = INT64_C(1798081200) * NS_PER_S;
	const struct timestamp_context contexts[] = {
		{ now_ns, now_ns - 200000 * NS_PER_S, now_ns, now_ns - 600 * NS_PER_S },
		{ now_ns, 0, INT64_MAX, INT64_MAX }, /* as a recording may claim */
	};
	int_array numbers = { 0 };
	struct error error = { "" };
	struct when when;
	int64_t duration_ns;
	uint64_t bytes;

	(void)bench;
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		if (timestamp_parse_with_zone(input, &contexts[i], &when, &error) < 0)
			fuzz_check_message(error.text);
		else
			assert_true(when.first_ns <= when.last_ns &&
				    timestamp_label(when.last_ns, TIMESTAMP_IN_FULL).text[0]);
	}
	if (quantity_parse_duration(input, &duration_ns, &error) < 0)
		fuzz_check_message(error.text);
	else
		assert_true(duration_ns >= 0);
	if (quantity_parse_size(input, &bytes, &error) < 0)
		fuzz_check_message(error.text);
	if (number_list_parse(input, 255, &numbers) == 0)
		assert_in_range(numbers.count, 1, 256);
	free(numbers.items);
	take_job_list(input);
}

/* One for each option, so that a new one is covered. */
static bool seed_config(size_t index, struct buffer *out)
{
	const struct option *option = option_at(index);

	if (!index)
		buffer_add(out, "\xEF\xBB\xBF# mine\r\nView = \"memory\"\r\ndelay = 0,5\n"
				"columns.io = +cgroup,-pid\nsort.cpus = -cpu\ngroup = user\n"
				"where = rss>1,5G and name~'a|b' or elapsed<=1h30m; CPU% != 0\n");
	if (option)
		buffer_printf(out, "%s = %s\n", option->name, option->value_name ? "1" : "yes");
	return option != NULL;
}

static void take_config(const struct fuzz_bench *bench, struct span input)
{
	struct settings *settings = settings_new(false);
	struct event_list *events = event_list_new();
	struct error error = { "" };
	struct query query = { 0 };

	if (config_parse(settings, input, "config", false, &error) < 0 ||
	    settings_conclude(settings, &error) < 0 ||
	    query_init(&query, &settings->spec, AUDIENCE_SCREEN, events) < 0 ||
	    settings_apply_layouts(settings, &query, bench->perf, &error) < 0)
		fuzz_check_message(error.text);
	else
		assert_int_equal(query_run(&query), 0);
	if (query.catalog && state_file_apply(settings, &query, bench->perf, input, &error) < 0)
		fuzz_check_message(error.text);
	query_free(&query);
	event_list_drop(events);
	settings_free(settings);
}

static bool seed_orders(size_t index, struct buffer *out)
{
	struct demand demand = { .of_all = 6, .lists = 3, .delay_ns = NS_PER_S, .detail.pid = 7 };

	if (index)
		return false;
	assert_true(
		ARRAY_PUSH(&demand.wants, ((struct want){ .pid = 7, .tid = 8, .proc_files = 5 })));
	assert_true(ARRAY_PUSH(&demand.counted_cpus, 3));
	demand_add_counted(&demand, (struct counted){ .cgroup = NULL });
	protocol_write_demand(&demand, 0, out);
	protocol_close_demand(9, out);
	buffer_add(out, ORDER_SAMPLE_LINE ORDER_ALIVE_LINE);
	demand_free(&demand);
	return true;
}

static void take_orders(const struct fuzz_bench *bench, struct span input)
{
	struct protocol_reader reader = { .serial = 0 };
	struct buffer again = { 0 };

	(void)bench;
	while (input.length) {
		const int order = protocol_read(&reader, span_cut(&input, '\n'));

		assert_true(order >= 0 && strlen(reader.events) < sizeof reader.events);
		if (order == ORDER_DEMAND)
			protocol_write_demand(&reader.demand, 0, &again);
	}
	buffer_free(&again);
	demand_free(&reader.demand);
}

const struct fuzz_target fuzz_proc = { "proc", seed_proc, take_proc };
const struct fuzz_target fuzz_events = { "events", seed_events, take_events };
const struct fuzz_target fuzz_hosts = { "hosts", seed_hosts, take_hosts };
const struct fuzz_target fuzz_times = { "times", seed_times, take_times };
const struct fuzz_target fuzz_config = { "config", seed_config, take_config };
const struct fuzz_target fuzz_orders = { "orders", seed_orders, take_orders };
