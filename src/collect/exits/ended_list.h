/* Makes a sample's list of ended processes from their last samples and what the kernel has told. */
#pragma once

#include "exit_log.h"
#include "proctop/model/ended.h"

struct ended_entry {
	struct task *record; /* held by nothing else */
	bool is_zombie;	     /* its own row still shows all that it has used */
	bool is_told;	     /* the kernel's record of it has been taken in */
	int64_t unshown_ns;  /* CPU time that was read, but an amendment has dropped its row */
	pid_t heir;	     /* the living process whose totals of children it goes to */
};

typedef ARRAY_OF(struct ended_entry) ended_entries;

/* One sample's end. */
struct ended_round {
	const struct snapshot *before; /* the last snapshot of the sample before */
	struct snapshot *now;
	int64_t taken_ns;   /* when the round before took the log, since boot */
	enum status untold; /* of what only taskstats would tell */
	ended_entries *entries;
	size_t lost;
	int64_t tick_ns; /* the scheduler's */
};

/* ended_list.c */
/* By PID, as the others need it. */
void ended_entries_sort(ended_entries *entries);
/* Of the first `count`, which are sorted; NULL if there is none. */
struct ended_entry *ended_entries_find(const ended_entries *entries, size_t count, pid_t pid);
/*
 * Completes the entries of the processes that samples have seen, and adds the others. What is still
 * in /proc stays in the log.
 */
void ended_take_log(struct ended_round *round, struct exit_log *log);
/* The list for an amendment, with the jobs and cgroups that its ancestors have been given since. */
struct task_list *ended_amend(struct task_list *ended, const struct snapshot *now);

/* attribution.c */
/*
 * Holds the entries' FIELD_NAMED_* to what their heirs' children have grown by, and adds them to
 * the heirs' own, whose records it replaces in `now`. Leaves the entries in another order.
 */
void ended_attribute(struct ended_round *round);
