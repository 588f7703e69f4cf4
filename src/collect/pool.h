/* Threads for reads that can hang. One that does is left behind, and another takes its place. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "crew.h"

/* With this many reads hanging at once, further slow values stay pending. */
enum {
	POOL_WORKER_LIMIT = 512
};

struct collector;
struct job;

struct job_ops {
	/* On a worker, with only the job's own data and descriptors that outlive the crew. */
	void (*run)(struct job *job);
	/* On the scanner, afterwards. */
	void (*finish)(struct job *job, struct collector *collector);
	void (*destroy)(struct job *job);
	/* Takes real CPU time: it goes after light jobs, and never occupies every worker. */
	bool is_heavy;
};

/* Embed it in the job's own data. */
struct job {
	const struct job_ops *ops;
	struct job *next;
	int64_t submitted_ns;
	int64_t cpu_ns;	   /* what run() cost, if it is heavy */
	atomic_bool stuck; /* run() makes no progress */
};

struct job_queue {
	struct job *first;
	struct job *last;
};

struct pool {
	struct crew *crew;
	struct job_queue light;
	struct job_queue heavy;
	struct job_queue done;
	struct worker *workers;
	unsigned worker_count;
	unsigned stuck_count;
	unsigned running; /* jobs under way, stuck ones aside */
	unsigned running_heavy;
	bool is_awaited; /* the scanner waits for all jobs, and need not hear of the first */
};

/* These take the crew's lock. */

void pool_submit(struct pool *pool, struct job *job);
/* Wakes a worker for what was submitted: once for all, as waking costs more than a quick read. */
void pool_start(struct pool *pool);
/* Finishes and destroys the jobs that are done; returns whether there were any. */
bool pool_harvest(struct pool *pool, struct collector *collector);
/* Waits until only stuck jobs remain; false if the deadline came first. */
bool pool_drain(struct pool *pool, int64_t deadline_ns);

/* These need it held. */

bool pool_is_busy(const struct pool *pool);
bool pool_is_exhausted(const struct pool *pool);
/* When the newest job that is not yet harvested was submitted; 0 if there is none. */
int64_t pool_newest_ns(const struct pool *pool);
/* The watchdog's round: replaces workers that have not moved for a few rounds. */
void pool_inspect(struct pool *pool);

/* Once every worker has left. */
void pool_destroy(struct pool *pool);
