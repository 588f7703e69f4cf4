/* The inside of a meter: what all kinds share, and the part that each kind adds. */
#pragma once

#include <sys/types.h>

#include "proctop/perf/meter.h"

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

struct thread_counts {
	pid_t tid;
	int64_t run_ns; /* negative if unknown */
	int64_t counts[PROC_COUNT_KINDS];
};

typedef ARRAY_OF(struct thread_counts) thread_counts_array;

struct proc_watch {
	event_mask events[PROC_COUNT_KINDS]; /* those that perf refuses, and /proc gives */
	thread_counts_array threads;	     /* at the last read, in rising order */
	int64_t cpu_time_ns;		     /* before that read; negative if unknown */
	int64_t ended_ns;		     /* at most this much of it was that of ended threads */
};

struct cgroup_watch {
	char *directory;
	ino_t inode; /* 0 while there is no such directory */
};

struct meter {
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
event_mask meter_events_on(const struct meter *meter, int cpu);

/* Does nothing where no event is wanted. */
enum refusal meter_add_site(struct meter *meter, struct target target, event_mask wanted);
void meter_close_sites(struct meter *meter);
int meter_read_site(struct meter *meter, struct site *site);

/* Each read returns why this interval, as opposed to all of them, is incomplete. */
void task_meter_open(struct meter *meter);
enum refusal task_meter_read(struct meter *meter);

/* For a task's context switches and migrations, among the events that perf has refused. */
void proc_meter_open(struct meter *meter, event_mask refused);
enum refusal proc_meter_read(struct meter *meter);

/* For a CPU, and for a cgroup, which is counted CPU by CPU. */
void cpu_meter_open(struct meter *meter);
enum refusal cpu_meter_read(struct meter *meter);
