/* What is known of one process or thread: raw, and immutable once it is in a snapshot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/bits.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/proc_files.h"
#include "proctop/model/value.h"

#ifndef MORE_TASK_FIELDS /* a test makes the table longer */
#define MORE_TASK_FIELDS(X)
#endif

/*
 * Id, name, file and unit.
 * Those that every process has come first, up to FIELD_UID, and then those of the Memory view.
 * The four runs of I/O fields keep the order of enum io_counter, and the TIME fields that of
 * enum wait_kind.
 */
#define TASK_FIELDS(X)                                                                           \
	X(CPU_TIME, "cpu_time", FROM_CLOCK, "ns")                                                \
	X(CPU_CHILDREN, "cpu_children", FROM_CLOCK, "ns")                                        \
	X(PPID, "ppid", FROM_STAT, "")                                                           \
	X(STATE, "state", FROM_STAT, "")                                                         \
	X(FLAGS, "flags", FROM_STAT, "")                                                         \
	X(NICE, "nice", FROM_STAT, "")                                                           \
	X(PRIORITY, "priority", FROM_STAT, "")                                                   \
	X(THREADS, "threads", FROM_STAT, "")                                                     \
	X(LAST_CPU, "last_cpu", FROM_STAT, "")                                                   \
	X(USER_TIME, "user_time", FROM_STAT, "ns")                                               \
	X(SYSTEM_TIME, "system_time", FROM_STAT, "ns")                                           \
	X(REAPED_TIME, "reaped_time", FROM_STAT, "ns")                                           \
	X(REAPED_FAULTS, "reaped_faults", FROM_STAT, "")                                         \
	X(MINOR_FAULTS, "minor_faults", FROM_STAT, "")                                           \
	X(MAJOR_FAULTS, "major_faults", FROM_STAT, "")                                           \
	X(VSIZE, "vsize", FROM_STAT, "bytes")                                                    \
	X(RSS, "rss", FROM_STAT, "bytes")                                                        \
	X(SESSION, "session", FROM_STAT, "")                                                     \
	X(JOB_KIND, "job_kind", FROM_JOB, "")                                                    \
	X(UID, "uid", FROM_OWNER, "")                                                            \
	X(NOSHARE, "noshare", FROM_STATM, "bytes")                                               \
	X(SWAP, "swap", FROM_STATUS, "bytes")                                                    \
	X(DATA, "data", FROM_STATUS, "bytes")                                                    \
	X(RSS_FILE, "rss_file", FROM_STATUS, "bytes")                                            \
	X(HUGETLB, "hugetlb", FROM_STATUS, "bytes") /* in neither RSS nor PSS */                 \
	X(RSS_PEAK, "rss_peak", FROM_STATUS, "bytes")                                            \
	X(PSS, "pss", FROM_SMAPS, "bytes")                                                       \
	X(USS, "uss", FROM_SMAPS, "bytes")                                                       \
	X(PSS_ANON, "pss_anon", FROM_SMAPS, "bytes")                                             \
	X(PSS_FILE, "pss_file", FROM_SMAPS, "bytes")                                             \
	X(PSS_SHMEM, "pss_shmem", FROM_SMAPS, "bytes")                                           \
	X(HUGETLB_PRIVATE, "hugetlb_private", FROM_SMAPS, "bytes")                               \
	X(HUGETLB_SHARED, "hugetlb_shared", FROM_SMAPS, "bytes") /* in full, for each sharer */  \
	X(VSIZE_LIMIT, "vsize_limit", FROM_LIMITS, "bytes")	 /* absent if unlimited */       \
	X(DATA_LIMIT, "data_limit", FROM_LIMITS, "bytes")                                        \
	X(READ_TOTAL, "read_total", FROM_IO, "bytes")                                            \
	X(WRITE_TOTAL, "write_total", FROM_IO, "bytes")                                          \
	X(READ_OPS_TOTAL, "read_ops_total", FROM_IO, "")                                         \
	X(WRITE_OPS_TOTAL, "write_ops_total", FROM_IO, "")                                       \
	X(DISK_READ_TOTAL, "disk_read_total", FROM_IO, "bytes")                                  \
	X(DISK_WRITE_TOTAL, "disk_write_total", FROM_IO, "bytes")                                \
	X(READ, "read", FROM_IO, "bytes")                                                        \
	X(WRITE, "write", FROM_IO, "bytes")                                                      \
	X(READ_OPS, "read_ops", FROM_IO, "")                                                     \
	X(WRITE_OPS, "write_ops", FROM_IO, "")                                                   \
	X(DISK_READ, "disk_read", FROM_IO, "bytes")                                              \
	X(DISK_WRITE, "disk_write", FROM_IO, "bytes")                                            \
	X(CHILDREN_READ, "children_read", FROM_IO, "bytes")                                      \
	X(CHILDREN_WRITE, "children_write", FROM_IO, "bytes")                                    \
	X(CHILDREN_READ_OPS, "children_read_ops", FROM_IO, "")                                   \
	X(CHILDREN_WRITE_OPS, "children_write_ops", FROM_IO, "")                                 \
	X(CHILDREN_DISK_READ, "children_disk_read", FROM_IO, "bytes")                            \
	X(CHILDREN_DISK_WRITE, "children_disk_write", FROM_IO, "bytes")                          \
	X(CPU_WAIT, "cpu_wait", FROM_SCHEDSTAT, "ns")                                            \
	X(IO_DELAY, "io_delay", FROM_DELAYS, "ns")                                               \
	X(OOM_SCORE, "oom_score", FROM_OOM_SCORE, "")                                            \
	X(OOM_ADJ, "oom_score_adj", FROM_OOM_ADJ, "")                                            \
	X(FDS, "fds", FROM_FDS, "")                                                              \
	X(RANK, "rank", FROM_RANK, "") /* absent if it is none */                                \
	X(MPI_TIME, "mpi_time", FROM_MPI, "ns")                                                  \
	X(MPI_SAMPLED, "mpi_sampled", FROM_MPI, "ns") /* all of its CPU time that was sampled */ \
	/* See derive/ended.h. */                                                                \
	X(NAMED_CPU, "named_cpu", FROM_CLOCK, "ns")                                              \
	X(NAMED_READ, "named_read", FROM_IO, "bytes")                                            \
	X(NAMED_WRITE, "named_write", FROM_IO, "bytes")                                          \
	X(NAMED_READ_OPS, "named_read_ops", FROM_IO, "")                                         \
	X(NAMED_WRITE_OPS, "named_write_ops", FROM_IO, "")                                       \
	X(NAMED_DISK_READ, "named_disk_read", FROM_IO, "bytes")                                  \
	X(NAMED_DISK_WRITE, "named_disk_write", FROM_IO, "bytes")                                \
	/* Only of a process that has ended: see model/ended.h. */                               \
	X(END_TIME, "end_time", FROM_STAT, "ms")   /* since 1970 */                              \
	X(END_SLACK, "end_slack", FROM_STAT, "ms") /* it may have ended so much later */         \
	X(ELAPSED, "elapsed", FROM_STAT, "us")                                                   \
	X(ENDED_COUNT, "ended_count", FROM_STAT, "")                                             \
	X(ANCESTOR, "ancestor", FROM_STAT, "") /* the nearest that a sample has seen */          \
	X(WAIT_STATUS, "wait_status", FROM_EXIT, "")                                             \
	X(WAIT_KIND, "wait_kind", FROM_WAIT, "")                                                 \
	X(WAIT_FLAGS, "wait_flags", FROM_WAIT, "")                                               \
	X(WAIT_SINCE, "wait_since", FROM_WAIT, "ns")                                             \
	X(BLOCKER, "blocker", FROM_WAIT, "")                                                     \
	X(ROOT_BLOCKER, "root_blocker", FROM_WAIT, "")                                           \
	X(TIME_RUNNING, "time_running", FROM_WAIT_TIMES, "ns")                                   \
	X(TIME_CPU, "time_cpu", FROM_WAIT_TIMES, "ns")                                           \
	X(TIME_LOCK, "time_lock", FROM_WAIT_TIMES, "ns")                                         \
	X(TIME_PIPE, "time_pipe", FROM_WAIT_TIMES, "ns")                                         \
	X(TIME_SOCKET, "time_socket", FROM_WAIT_TIMES, "ns")                                     \
	X(TIME_FUTEX, "time_futex", FROM_WAIT_TIMES, "ns")                                       \
	X(TIME_CHILD, "time_child", FROM_WAIT_TIMES, "ns")                                       \
	X(TIME_SLEEP, "time_sleep", FROM_WAIT_TIMES, "ns")                                       \
	X(TIME_POLL, "time_poll", FROM_WAIT_TIMES, "ns")                                         \
	X(TIME_DISK, "time_disk", FROM_WAIT_TIMES, "ns")                                         \
	X(TIME_NETFS, "time_netfs", FROM_WAIT_TIMES, "ns")                                       \
	X(TIME_TERMINAL, "time_terminal", FROM_WAIT_TIMES, "ns")                                 \
	X(TIME_STOPPED, "time_stopped", FROM_WAIT_TIMES, "ns")                                   \
	X(TIME_THROTTLED, "time_throttled", FROM_WAIT_TIMES, "ns")                               \
	X(TIME_OTHER, "time_other", FROM_WAIT_TIMES, "ns")                                       \
	X(TIME_UNKNOWN, "time_unknown", FROM_WAIT_TIMES, "ns")                                   \
	X(TCP_IN, "tcp_in", FROM_TCP, "bytes") /* six as in enum traffic_field */                \
	X(TCP_OUT, "tcp_out", FROM_TCP, "bytes")                                                 \
	X(TCP_LOOPBACK_IN, "tcp_loopback_in", FROM_TCP, "bytes")                                 \
	X(TCP_LOOPBACK_OUT, "tcp_loopback_out", FROM_TCP, "bytes")                               \
	X(TCP_RETRANSMITS, "tcp_retransmits", FROM_TCP, "")                                      \
	X(CONNECTIONS, "connections", FROM_TCP, "")                                              \
	MORE_TASK_FIELDS(X)

enum field {
#define AS_ENUM(id, ...) FIELD_##id,
	TASK_FIELDS(AS_ENUM)
#undef AS_ENUM
	FIELD_COUNT
};

enum io_counter {
	IO_READ,
	IO_WRITE,
	IO_READ_OPS,
	IO_WRITE_OPS,
	IO_DISK_READ,
	IO_DISK_WRITE,
	IO_COUNTER_COUNT,
};

#define TASK_TEXTS(X)                                                                             \
	X(NAME, "name", FROM_STAT)                                                                \
	X(COMMAND, "command", FROM_CMDLINE)                                                       \
	X(CGROUP, "cgroup", FROM_CGROUP)                                                          \
	X(ALL_CGROUPS, "all_cgroups",                                                             \
	  FROM_CGROUP) /* its path in every hierarchy, each with a closing slash */               \
	X(CPUS_ALLOWED, "cpus_allowed", FROM_STATUS)                                              \
	X(WCHAN, "wchan", FROM_WCHAN)                                                             \
	X(EXE, "exe", FROM_EXE)                                                                   \
	X(WRITES_TO, "writes_to", FROM_WRITES_TO) /* FILESYSTEM_DEVICEs: "65024,27" */            \
	X(NETNS, "netns", FROM_NETNS)                                                             \
	X(PORTS, "ports", FROM_TCP)                                                               \
	X(CWD, "cwd", FROM_CWD)                                                                   \
	X(WAITING_FOR, "waiting_for", FROM_WAIT)                                                  \
	X(PYTHON_STACK, "python_stack", FROM_PYTHON) /* see python_stack.h */                     \
	X(JOB, "job", FROM_JOB)			     /* as the scheduler prints it: "1_7" */      \
	X(JOB_ID, "job_id", FROM_JOB)		     /* as the node knows it: "8" */              \
	X(STEP, "step", FROM_JOB)                                                                 \
	X(LIMITED_BY, "limited_by", FROM_JOB) /* entities of LIST_CGROUPS, each ending in "//" */ \
	X(JOB_SLUID, "job_sluid", FROM_JOB)   /* Slurm's other id for it: "s5K1KKYAYG5D00" */

enum task_text {
#define AS_ENUM(id, ...) TEXT_##id,
	TASK_TEXTS(AS_ENUM)
#undef AS_ENUM
	TEXT_COUNT,
};

/* PIDs are reused, so within one boot of one host a task is its ids and its start time. */
struct task_id {
	pid_t pid;
	pid_t tid;	  /* 0 for the process as a whole */
	int64_t start_ns; /* since boot */
};

/*
 * A counter with STATUS_OK was read after the task last ran. So it also holds at the time of every
 * later snapshot that shares this record. That is not so for a file with OWN_TIME, nor for `stat`
 * while task_stat_lags().
 */
struct task {
	struct refcount refs;
	bool exact_cpu;	 /* FIELD_CPU_TIME is in true nanoseconds: unchanged means did not run */
	bool is_blocked; /* a read of one of its files hangs */
	bool command_is_due; /* it has run since its command line was read */
	bool is_followed; /* read at every sample, though an unchanged record keeps its old times */
	struct task_id id;
	uint8_t known[BITS_SIZE(FIELD_COUNT)]; /* the fields that their files held */
	uint8_t status[PROC_FILE_COUNT];
	/* Steps whenever a file's counters missed something: a rate across a step is partial. */
	uint8_t gaps[PROC_FILE_COUNT];
	struct text *texts[TEXT_COUNT];
	struct task_list *threads; /* NULL unless asked for */
	int64_t read_ns[TIMED_FILE_COUNT];
	/* A record ends after FIELD_UID or its last known field: beyond, use task_field(). */
	int64_t fields[FIELD_COUNT];
};

/* In rising order of pid, then tid. */
struct task_list {
	struct refcount refs;
	bool has_no_threads; /* true only if none of its tasks has `threads`; false says nothing */
	size_t count;
	struct task *tasks[];
};

static inline enum proc_file field_proc_file(enum field field)
{
	static const uint8_t proc_files[] = {
#define AS_PROC_FILE(id, name, proc_file, unit) proc_file,
		TASK_FIELDS(AS_PROC_FILE)
#undef AS_PROC_FILE
	};

	return (enum proc_file)proc_files[field];
}

enum proc_file task_text_proc_file(enum task_text text);
bool task_id_equal(struct task_id a, struct task_id b);

/* A thread's TID, or a process's PID. */
static inline pid_t task_id_number(struct task_id id)
{
	return id.tid ? id.tid : id.pid;
}

struct rank_suffix {
	char text[32];
};

/* ", rank 3", to follow a PID; empty where it is no rank. */
struct rank_suffix task_rank_suffix(const struct task *process);

/* A draft is a task in the caller's own memory. It holds references until task_clear(). */
void task_init(struct task *draft, struct task_id id);
void task_copy(struct task *draft, const struct task *model);
void task_clear(struct task *draft);
/* Makes *record equal the draft. Allocates only if they differ and the record is shared. */
int task_commit(struct task **record, const struct task *draft);
/* Makes *record the caller's alone, to be changed in place; it may replace it with a copy. */
int task_unshare(struct task **record);

void task_set(struct task *draft, enum field field, int64_t number);
void task_unset(struct task *draft, enum field field);
void task_set_status(struct task *draft, enum proc_file file, enum status status, int64_t time_ns);

static inline struct task *task_hold(struct task *task)
{
	refcount_hold(&task->refs);
	return task;
}

void task_drop(struct task *task);

/* 0 where it is not known. */
static inline int64_t task_field(const struct task *task, enum field field)
{
	return bits_has(task->known, field) ? task->fields[field] : 0;
}

/* These share their file with a field that an ended process has, but end with it. */
static inline bool field_is_of_the_living(enum field field)
{
	return field_proc_file(field) == FROM_STATUS && field != FIELD_RSS_PEAK;
}

static inline bool task_has_ended(const struct task *task)
{
	return bits_has(task->known, FIELD_END_TIME);
}

static inline enum status task_status(const struct task *task, enum field field)
{
	const enum status status = task->status[field_proc_file(field)];

	if (bits_has(task->known, field))
		return status;
	if (task_has_ended(task) && (status_is_known(status) || field_is_of_the_living(field)))
		return STATUS_NONE;
	return status_is_known(status) ? STATUS_UNSUPPORTED : status;
}

/* 0 for a timeless file. */
static inline int64_t task_read_ns(const struct task *task, enum proc_file file)
{
	return file < TIMED_FILE_COUNT ? task->read_ns[file] : 0;
}

static inline bool task_is_kernel_thread(const struct task *task)
{
	return task->fields[FIELD_FLAGS] & 0x00200000; /* PF_KTHREAD */
}

/* Whether it has not called exec since its fork. */
static inline bool task_is_fork(const struct task *process)
{
	return process->fields[FIELD_FLAGS] & 0x40; /* PF_FORKNOEXEC */
}

/* False for kernel threads and zombies, which have no command line or mappings either. */
static inline bool task_has_memory(const struct task *task)
{
	return !task_is_kernel_thread(task) && task->fields[FIELD_STATE] != 'Z';
}

/*
 * Reclaim and truncation change a process's memory while it sleeps. Without an exact clock, every
 * process is read at every sample.
 */
static inline bool task_memory_is_stale(const struct task *task, int64_t sample_ns)
{
	return task->exact_cpu && !task->is_followed && task->read_ns[FROM_STAT] < sample_ns &&
	       task_has_memory(task);
}

/* It has run since `stat` was read, but so little that only its clock was asked. */
static inline bool task_stat_lags(const struct task *task)
{
	return task->read_ns[FROM_STAT] < task->read_ns[FROM_CLOCK] &&
	       task->status[FROM_STAT] == STATUS_OK;
}

/* Starts to load the whole record, for a loop that will soon need many of its fields. */
static inline void task_prefetch(const struct task *task)
{
	for (size_t offset = 0; task && offset < sizeof *task; offset += 64)
		__builtin_prefetch((const char *)task + offset);
}

/* With room for `capacity` tasks and none in it; NULL when memory runs out. */
struct task_list *task_list_new(size_t capacity);
struct task_list *task_list_hold(struct task_list *list);
void task_list_drop(struct task_list *list);
/* Takes a NULL list too. */
struct task *task_list_find(const struct task_list *list, pid_t pid, pid_t tid);
/* The same; NULL also where its number has passed to another task. */
const struct task *task_list_find_id(const struct task_list *list, struct task_id id);
