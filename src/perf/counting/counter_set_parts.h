/* The inside of a counter set: what all kinds share, and the part that each kind adds. */
#pragma once

#include <sys/types.h>

#include "proctop/perf/counter_set.h"

#include "site.h"

struct task_watch {
	int_array threads;   /* of a process: those that were there at the opening */
	int_array last_seen; /* at the last read, while they keep changing */
	int64_t cpu_time_ns; /* when the counters last moved; negative if unknown */
	bool was_unreadable;
};

/* What /proc counts for each thread. */
enum proc_count {
	PROC_SWITCHES,
	PROC_MIGRATIONS,
	PROC_COUNT_KINDS,
};

struct proc_thread {
	pid_t tid;
	int64_t run_ns; /* negative if unknown */
	int64_t counts[PROC_COUNT_KINDS];
};

typedef ARRAY_OF(struct proc_thread) proc_thread_array;

struct proc_watch {
	event_mask events[PROC_COUNT_KINDS]; /* those that perf refuses, and /proc gives */
	proc_thread_array threads;	     /* at the last read, in rising order */
	int64_t cpu_time_ns;		     /* before that read; negative if unknown */
	int64_t ended_ns;		     /* at most this much of it was that of ended threads */
};

struct cgroup_watch {
	char *directory;
	ino_t inode; /* 0 while there is no such directory */
};

struct counter_set {
	struct counted what;
	struct event_list *events;
	int_array cpus;			   /* the filter; empty for all */
	int_array event_cpus[EVENT_LIMIT]; /* where each event can be counted; empty for all */
	struct opener opener;
	ARRAY_OF(struct site) sites;
	enum refusal shortfall; /* why some sites or all are lacking */
	bool is_outdated;
	struct task_watch task;
	struct proc_watch proc;
	struct cgroup_watch cgroup;
	struct event_count totals[EVENT_LIMIT];
};

/* The events that can be counted on a CPU; for TARGET_ANY_CPU, those that can be on all. */
event_mask counter_set_events_on(const struct counter_set *set, int cpu);

/* Does nothing where no event is wanted. */
enum refusal counter_set_add_site(struct counter_set *set, struct target target, event_mask wanted);
void counter_set_close_sites(struct counter_set *set);
int counter_set_read_site(struct counter_set *set, struct site *site);

/* Of one thread of the counted process, or with `tid` 0 of all. Negative if unknown. */
int64_t counter_set_cpu_time_ns(const struct counter_set *set, pid_t tid);

/* Each read returns why this interval, as opposed to all of them, is incomplete. */
void task_counter_set_open(struct counter_set *set);
enum refusal task_counter_set_read(struct counter_set *set);

/* For a task's context switches and migrations, among the events that perf has refused. */
void proc_counter_set_open(struct counter_set *set, event_mask refused);
enum refusal proc_counter_set_read(struct counter_set *set);

/* For a CPU, and for a cgroup, which is counted CPU by CPU. */
void cpu_counter_set_open(struct counter_set *set);
enum refusal cpu_counter_set_read(struct counter_set *set);
