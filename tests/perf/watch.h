/* A counter set with its events and its latest counts, on a real kernel or a fake one. */
#pragma once

#include "proctop/perf/counter_set.h"
#include "support/test.h"

struct watch {
	struct event_list *events;
	struct counter_set *counter_set;
	struct event_count counts[EVENT_LIMIT];
};

struct watch_options {
	const char *cpus;	 /* NULL for all */
	size_t descriptor_limit; /* 0 for none */
};

struct counted counted_process(pid_t pid);
struct counted counted_thread(pid_t pid, pid_t tid);
struct counted counted_cpu(int cpu);
/* The watch takes over the path. */
struct counted counted_cgroup(const char *path);

struct event_list *parse_events(struct perf_host *host, const char *text);

struct watch watch_open(struct perf_host *host, const char *events, struct counted what);
struct watch watch_open_with(struct perf_host *host, const char *events, struct counted what,
			     struct watch_options options);
/* Also checks that no sum falls. */
void watch_read(struct watch *watch);
void watch_close(struct watch *watch);

#define assert_state(count, expected_status, expected_refusal)       \
	do {                                                         \
		assert_int_equal((count).refusal, expected_refusal); \
		assert_int_equal((count).status, expected_status);   \
	} while (0)
#define assert_refused(count, refusal) assert_state(count, refusal_status(refusal), refusal)
#define assert_whole(count) assert_state(count, STATUS_OK, REFUSAL_NONE)

/* The count, to the nearest whole number. */
uint64_t rounded(struct event_count count);
