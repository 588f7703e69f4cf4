#include "watch.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/number_list.h"
#include "proctop/perf/event.h"

struct counted counted_process(pid_t pid)
{
	return counted_thread(pid, 0);
}

struct counted counted_thread(pid_t pid, pid_t tid)
{
	return (struct counted){ .kind = COUNTED_TASK, .task = { .pid = pid, .tid = tid } };
}

struct counted counted_cpu(int cpu)
{
	return (struct counted){ .kind = COUNTED_CPU, .cpu = cpu };
}

struct counted counted_cgroup(const char *path)
{
	return (struct counted){ .kind = COUNTED_CGROUP, .cgroup = text_new(span_of(path)) };
}

struct event_list *parse_events(struct perf_host *host, const char *text)
{
	struct event_list *list = NULL;
	struct error error;

	if (event_list_parse(host, span_of(text), &list, &error) < 0)
		print_error("%s: %s\n", text, error.text);
	assert_non_null(list);
	return list;
}

struct watch watch_open(struct perf_host *host, const char *events, struct counted what)
{
	return watch_open_with(host, events, what, (struct watch_options){ 0 });
}

struct watch watch_open_with(struct perf_host *host, const char *events, struct counted what,
			     struct watch_options options)
{
	struct watch watch = { .events = parse_events(host, events) };
	int_array cpus = { 0 };
	const struct counter_set_request request = {
		.what = what,
		.events = watch.events,
		.cpus = &cpus,
		.descriptor_limit = options.descriptor_limit ? options.descriptor_limit : SIZE_MAX,
	};

	if (options.cpus)
		assert_int_equal(number_list_parse(span_of(options.cpus), INT16_MAX, &cpus), 0);
	watch.counter_set = counter_set_open(host, &request);
	assert_non_null(watch.counter_set);
	free(cpus.items);
	text_drop(what.cgroup);
	return watch;
}

void watch_read(struct watch *watch)
{
	struct event_count counts[EVENT_LIMIT];

	counter_set_read(watch->counter_set, counts);
	for (size_t i = 0; i < watch->events->count; i++) {
		assert_true(counts[i].count >= watch->counts[i].count);
		assert_true(counts[i].enabled_ns >= watch->counts[i].enabled_ns);
		assert_true(counts[i].running_ns >= watch->counts[i].running_ns);
		assert_true(counts[i].running_ns <= counts[i].enabled_ns);
		watch->counts[i] = counts[i];
	}
}

void watch_close(struct watch *watch)
{
	counter_set_close(watch->counter_set);
	event_list_drop(watch->events);
}

uint64_t rounded(struct event_count count)
{
	return (uint64_t)llround(count.count);
}
