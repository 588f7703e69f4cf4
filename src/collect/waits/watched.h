/* What the provider of waits keeps of a process, for as long as its wait is wanted. */
#pragma once

#include "description.h"
#include "wait_times.h"

/* Each includes those before it. */
enum watch_level {
	WATCH_NONE,
	WATCH_LOCKS, /* its wait, if that is for a lock or a futex */
	WATCH_WAIT,
	WATCH_TIMES,
};

struct watched {
	struct task_id id;
	enum watch_level level;	  /* in this update */
	enum watch_level visited; /* likewise */
	enum watch_level stored_level;
	bool is_in_sight;
	bool is_thorough; /* see struct wait_reading */

	struct work *work;
	uint64_t read_in;    /* the sample */
	int64_t cpu_time_ns; /* the process's at that time; negative where it may have run since */
	int64_t clock_ns;    /* the same, always */
	int64_t clock_growth_ns;
	int64_t asleep_since_ns; /* 0 if it ran in the last interval */
	enum status status;	 /* of the reading */
	struct wait_reading reading;
	bool has_new_times;
	bool lacks_lock; /* so at WATCH_LOCKS it is not read again */

	/* Of its leading thread. */
	int64_t described_until_ns; /* 0 where it is due */
	int64_t since_ns;
	enum wait_kind kind;
	unsigned flags;
	pid_t blocker;
	bool is_bound;
	struct text *words;

	/* Of its chain. */
	struct watched *next; /* the blocker; in this update */
	uint64_t mark;
	bool is_deadlocked;
	pid_t root;

	bool is_changed; /* since its record was written */
};

/* Takes a negative errno too. */
static inline bool is_lock_or_futex(int cause)
{
	return cause == CAUSE_FILE_LOCK || cause == CAUSE_FUTEX;
}

/* wait_records.c */

/* Describes the wait anew if that is due. */
void watched_describe(struct watched *watched, struct describer *describer,
		      struct proc_entry *proc);
/* Brings the records of the process and its listed threads up to date. `sampler` may be NULL. */
void watched_store(struct watched *watched, struct describer *describer, struct proc_entry *proc,
		   struct wait_sampler *sampler);
