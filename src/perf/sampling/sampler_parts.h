/* The inside of a sampler. */
#pragma once

#include <poll.h>

#include "perf/events/diagnosis.h"
#include "proctop/perf/sampler.h"
#include "ring.h"

enum {
	SAMPLER_CLAIMS = 4096
};

/* All events on one CPU write to its ring, which an idle event of our own holds open. */
struct cpu_ring {
	int cpu;
	int fd;
	struct ring ring;
	unsigned skipped; /* samples since the last that was kept */
};

/* A thread may have two events on a CPU: this names the one whose samples count. */
struct claim {
	pid_t tid;
	int cpu;
	uint64_t event_id;
	unsigned rivals; /* samples from another since its last */
};

enum reach {
	REACH_THREAD,
	REACH_NEW_THREADS,
	REACH_DESCENDANTS,
};

struct perf_sampler {
	struct perf_host *host;
	struct sampler_state state;
	struct diagnosis diagnosis;
	struct event event;
	struct perf_event_attr attr;
	struct record_format format;
	ARRAY_OF(struct cpu_ring) rings;
	ARRAY_OF(struct pollfd) descriptors;
	size_t descriptor_limit;
	bool copies_stacks;

	struct record_queue backlog;
	bool lacked_memory;
	struct thinning {
		unsigned most_per_s; /* 0 for no limit */
		unsigned keeps_one_in;
		uint64_t seen;
		int64_t since_ns;
	} thinning;

	bool is_wide;	  /* it samples a cgroup or whole CPUs, and needs no list of tasks */
	bool is_sampling; /* something has been opened */
	bool takes_children;
	enum reach reach;  /* of the events on a process's threads */
	int_array members; /* the ids in the last demand, rising */
	int_array covered; /* the threads that have events, opened or inherited, rising */
	struct claim claims[SAMPLER_CLAIMS];
	char spare[RING_RECORD_MOST];
};

/* sampler_event.c */
/* Settles on the event and its attributes, or says why none will do. */
enum refusal sampler_choose_event(struct perf_sampler *sampler);
/* Suits the rate and the copy of the stack to rings of that size. Returns the size of a sample. */
size_t sampler_fit_event(struct perf_sampler *sampler, size_t ring_size);
/* Opens the event on every CPU that has a ring, or on none. The target's own CPU is ignored. */
enum refusal sampler_attach(struct perf_sampler *sampler, struct target target, enum reach reach);

/* sampler_tasks.c */
/* Learns from a record which threads are covered. False for a sample that is not to count. */
bool sampler_admits(struct perf_sampler *sampler, const struct record *record, struct span bytes);
