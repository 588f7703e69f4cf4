/* A process's files in /proc. Each is read as a whole, and only when something asks for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum proc_file_trait {
	/* When it is read again. Each file has one of these. */
	REFRESH_BY_OWN_RULE = 1 << 0,	/* a provider decides, or the scan itself */
	REFRESH_AFTER_RUNNING = 1 << 1, /* it changes only while the task runs */
	REFRESH_WITH_STAT = 1 << 2,	/* it can change while the task sleeps */
	REFRESH_WITH_MEMORY = 1 << 3,	/* the same; out of sight, only if `stat` shows a change */
	REFRESH_SELDOM = 1 << 4,	/* every 30 s */

	PER_THREAD = 1 << 5,  /* each thread has its own */
	PART_SHARED = 1 << 6, /* some of its fields are those of the thread's process */
	KEEP_OPEN = 1 << 7,   /* for a process that is read at nearly every sample */
	MAY_BLOCK = 1 << 8,   /* it takes the mmap lock, so it is read on the pool */
	RECORDED = 1 << 9,    /* even if no column shows it */
	FOR_RATES = 1 << 10,  /* needed at both ends of an interval */
	TIMELESS = 1 << 11,   /* no rate is taken of it, so its read time is not kept */
	/* It changes while the task sleeps, so it holds only for the moment of its read. */
	OWN_TIME = 1 << 12,
	SKIP_FIRST = 1 << 13,  /* not worth reading in the sample that only starts the rates */
	NO_TOTAL = 1 << 14,    /* a row of totals does not need it */
	ALL_OR_NONE = 1 << 15, /* it cannot be asked of single tasks */
};

#ifndef MORE_PROC_FILES /* a test makes the table longer */
#define MORE_PROC_FILES(X)
#endif

/*
 * Id, word in recordings and on the wire, refresh, other traits, and how collect/core/proc_files.c
 * reads it. The timeless files come last.
 */
/* clang-format off */
#define PROC_FILES(X) \
	X(CLOCK,     "clock",     BY_OWN_RULE,   RECORDED, ELSEWHERE) /* the CPU clock, or ticks */ \
	X(STAT,      "stat",      BY_OWN_RULE,   RECORDED | KEEP_OPEN, ELSEWHERE) \
	X(STATUS,    "status",    WITH_MEMORY,   RECORDED | PER_THREAD | PART_SHARED, \
	  PLAIN("status", store_status)) \
	X(IO,        "io",        AFTER_RUNNING, RECORDED | PER_THREAD | FOR_RATES | KEEP_OPEN, \
	  SUMMED("io", store_thread_io, thread_sums_read_io)) \
	X(SCHEDSTAT, "schedstat", AFTER_RUNNING, RECORDED | PER_THREAD | FOR_RATES, \
	  CUSTOM(thread_sums_read_wait)) \
	X(DELAYS,    "delays",    AFTER_RUNNING, RECORDED | PER_THREAD | FOR_RATES, \
	  CUSTOM(thread_sums_read_delay)) \
	X(SMAPS,     "smaps",     BY_OWN_RULE,   RECORDED | MAY_BLOCK | OWN_TIME | SKIP_FIRST, ELSEWHERE) \
	X(MPI,       "mpi",       BY_OWN_RULE,   FOR_RATES | OWN_TIME, ELSEWHERE) \
	X(OWNER,     "owner",     AFTER_RUNNING, TIMELESS | RECORDED, CUSTOM(read_owner)) \
	X(STATM,     "statm",     WITH_MEMORY,   TIMELESS | RECORDED | KEEP_OPEN | SKIP_FIRST, \
	  PLAIN("statm", store_statm)) \
	X(CGROUP,    "cgroup",    WITH_STAT,     TIMELESS | RECORDED | KEEP_OPEN | NO_TOTAL, \
	  PLAIN("cgroup", store_cgroup)) \
	X(WCHAN,     "wchan",     WITH_STAT,     TIMELESS | PER_THREAD, PLAIN("wchan", store_wchan)) \
	X(LIMITS,    "limits",    SELDOM,        TIMELESS, PLAIN("limits", store_limits)) \
	X(CMDLINE,   "cmdline",   BY_OWN_RULE,   TIMELESS | RECORDED | KEEP_OPEN | MAY_BLOCK | NO_TOTAL, \
	  ELSEWHERE) \
	X(JOB,       "job",       BY_OWN_RULE,   TIMELESS | RECORDED | ALL_OR_NONE, ELSEWHERE) \
	X(EXIT,      "exit",      BY_OWN_RULE,   TIMELESS | RECORDED | ALL_OR_NONE, ELSEWHERE) \
	X(OOM_SCORE, "oom_score", WITH_STAT,     TIMELESS, NUMBER("oom_score")) \
	X(OOM_ADJ,   "oom_score_adj", WITH_STAT, TIMELESS, NUMBER("oom_score_adj")) \
	X(EXE,       "exe",       WITH_STAT,     TIMELESS, LINK("exe")) \
	X(CWD,       "cwd",       WITH_STAT,     TIMELESS | PER_THREAD, LINK("cwd")) \
	X(WRITES_TO, "writes_to", BY_OWN_RULE,   TIMELESS, ELSEWHERE) \
	X(NETNS,     "netns",     AFTER_RUNNING, TIMELESS | RECORDED | FOR_RATES | ALL_OR_NONE, \
	  LINK("ns/net")) \
	/* Its counters hold at the time of LIST_TRAFFIC, so a quiet process keeps its record. */ \
	X(TCP,       "tcp",       BY_OWN_RULE,   TIMELESS | RECORDED | FOR_RATES | ALL_OR_NONE, \
	  ELSEWHERE) \
	X(FDS,       "fds",       WITH_STAT,     TIMELESS, ENTRIES("fd")) \
	X(WAIT,      "wait",      BY_OWN_RULE,   TIMELESS | PER_THREAD | PART_SHARED | FOR_RATES, ELSEWHERE) \
	X(WAIT_TIMES, "wait_times", BY_OWN_RULE, TIMELESS | PER_THREAD | PART_SHARED | FOR_RATES, ELSEWHERE) \
	X(PYTHON,    "python",    BY_OWN_RULE,   TIMELESS | PER_THREAD | PART_SHARED | NO_TOTAL, ELSEWHERE) \
	/* All of the node's GPUs. A process has a status only where they need its fdinfo. */ \
	X(GPUS,      "gpus",      BY_OWN_RULE,   TIMELESS | RECORDED | ALL_OR_NONE, ELSEWHERE) \
	X(RANK,      "rank",      BY_OWN_RULE,   TIMELESS | RECORDED | MAY_BLOCK | NO_TOTAL, ELSEWHERE) \
	MORE_PROC_FILES(X)

/* These are asked for in the same way, but leave nothing in a task's record. */
#define OTHER_DEMANDS(X) \
	X(THREADS,     "threads",     BY_OWN_RULE, 0, ELSEWHERE) \
	X(PERF,        "perf",        BY_OWN_RULE, FOR_RATES, ELSEWHERE) \
	X(USER_NAMES,  "user_names",  BY_OWN_RULE, RECORDED | ALL_OR_NONE, ELSEWHERE) \
	X(OPEN_FILES,  "open_files",  BY_OWN_RULE, 0, ELSEWHERE) /* for LIST_FILES */ \
	X(LOGINS,      "logins",      BY_OWN_RULE, 0, ELSEWHERE) \
	/* Each descendant of the process is followed to its end, however short it is. */ \
	X(DESCENDANTS, "descendants", BY_OWN_RULE, 0, ELSEWHERE) \
	/* Its wait, but only if that is for a lock or a futex. */ \
	X(LOCK_WAIT,   "lock_wait",   BY_OWN_RULE, 0, ELSEWHERE) \
	/* The node's metrics beyond those of the header. */ \
	X(NODE_METRICS, "node_metrics", BY_OWN_RULE, RECORDED | ALL_OR_NONE, ELSEWHERE) \
	/* Jobs are looked for harder, and all their figures are read each time. */ \
	X(JOB_DETAILS, "job_details", BY_OWN_RULE, RECORDED | ALL_OR_NONE, ELSEWHERE) \
	/* A recorder runs for months, so the PSS of an unchanged process can wait longer. */ \
	X(RECORDER,    "recorder",    BY_OWN_RULE, RECORDED | ALL_OR_NONE, ELSEWHERE) \
	/* Processes that have not run are read at every sample too. */ \
	X(SLEEPERS,    "sleepers",    BY_OWN_RULE, 0, ELSEWHERE) \
	/* Of a process that is not named and has barely run, the CPU clock is enough. */ \
	X(CLOCKS_ONLY, "clocks_only", BY_OWN_RULE, 0, ELSEWHERE)

#define AS_FILE_ID(id, ...) FROM_##id,
/* NOLINTBEGIN(bugprone-macro-parentheses): these are the terms of a sum */
#define AS_PLUS_ONE(...) +1
#define AS_ONE_IF_TIMED(id, word, refresh, traits, how) +!((traits) & TIMELESS)
/* NOLINTEND(bugprone-macro-parentheses) */

enum proc_file {
	PROC_FILES(AS_FILE_ID) OTHER_DEMANDS(AS_FILE_ID) DEMAND_COUNT,
	PROC_FILE_COUNT = PROC_FILES(AS_PLUS_ONE),
	TIMED_FILE_COUNT = PROC_FILES(AS_ONE_IF_TIMED),
};
/* clang-format on */

/* The narrowest integer with a bit for each: a demand can hold a set for every task. */
#ifdef __SIZEOF_INT128__
#define WIDE_SET __builtin_choose_expr(DEMAND_COUNT <= 64, (uint64_t)0, (__uint128_t)0)
#else
#define WIDE_SET ((uint64_t)0)
#endif
typedef __typeof__(__builtin_choose_expr(DEMAND_COUNT <= 32, (uint32_t)0, WIDE_SET)) proc_file_set;
_Static_assert(DEMAND_COUNT <= 8 * sizeof(proc_file_set), "no integer has a bit for each file");

#define PROC_FILE(file) ((proc_file_set)1 << (file))

/* What TCP traffic and sockets need, of all processes: any of them may hold a socket. */
#define TRAFFIC_FILES (PROC_FILE(FROM_TCP) | PROC_FILE(FROM_NETNS))

/* The files that have any of these traits. It folds to a constant. */
__attribute__((always_inline)) static inline proc_file_set proc_files_with(unsigned any)
{
#define AS_BIT(id, word, refresh, traits, how) \
	| (proc_file_set)(((REFRESH_##refresh | (traits)) & any) != 0) << FROM_##id
	return 0 PROC_FILES(AS_BIT) OTHER_DEMANDS(AS_BIT);
#undef AS_BIT
}

#define proc_file_has(file, trait) ((proc_files_with(trait) & PROC_FILE(file)) != 0)
