/* Threads for reads that can hang. One that does is left behind, and another takes its place. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "thread_group.h"

/* With this many reads hanging at once, further slow values stay pending. */
enum {
	POOL_WORKER_LIMIT = 512
};

struct provider_context;
struct work;

struct work_ops {
	/* On a worker. It may use only its own data, and the context's descriptors. */
	void (*run)(struct work *work);
	/* On the scanner, afterwards. */
	void (*finish)(struct work *work, struct provider_context *owner);
	void (*destroy)(struct work *work);
	/* Takes real CPU time: it goes after light work items, and never occupies every worker. */
	bool is_heavy;
};

/* Embed it in the work item's own data. */
struct work {
	const struct work_ops *ops;
	struct provider_context *owner;
	struct work *next;
	int64_t submitted_ns;
	int64_t cpu_ns;	   /* what run() cost, if it is heavy */
	atomic_bool stuck; /* run() makes no progress */
};

/* Takes NULL too. */
bool work_hangs(const struct work *work);

struct work_list {
	struct work *first;
	struct work *last;
};

struct pool {
	struct thread_group *thread_group;
	struct work_list light;
	struct work_list heavy;
	struct work_list done;
	struct worker *workers;
	unsigned worker_count;
	unsigned stuck_count;
	unsigned running; /* work items under way, stuck ones aside */
	unsigned running_heavy;
	bool is_awaited; /* the scanner waits for all work items, and need not hear of the first */
};

/* These take the thread group's lock. */

void pool_submit(struct pool *pool, struct work *work);
/* Wakes a worker for what was submitted: once for all, as waking costs more than a quick read. */
void pool_start(struct pool *pool);
/* Finishes and destroys the work items that are done; returns whether there were any. */
bool pool_harvest(struct pool *pool);
/* Waits until only stuck work items remain; false if the deadline came first. */
bool pool_drain(struct pool *pool, int64_t deadline_ns);

/* These need it held. */

bool pool_is_busy(const struct pool *pool);
bool pool_is_exhausted(const struct pool *pool);
/* When the newest work item that is not yet harvested was submitted; 0 if there is none. */
int64_t pool_newest_ns(const struct pool *pool);
/* The watchdog's round: replaces workers that have not moved for a few rounds. */
void pool_inspect(struct pool *pool);

/* Once every worker has left. */
void pool_destroy(struct pool *pool);
