/* What is wrong on a node, in plain words. query_run() leaves the list in `query.findings`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/derive/unit.h"
#include "proctop/model/task.h"

/* The most pressing first. The names are those of JSON. */
#define FINDING_KINDS(X)                          \
	X(OOM_KILL, "oom_kill")                   \
	X(KILLED, "killed")                       \
	X(GPU_LOST, "gpu_lost")                   \
	X(MEMORY_NEAR_LIMIT, "memory_near_limit") \
	X(DEADLOCK, "deadlock")                   \
	X(STOPPED, "stopped")                     \
	X(STUCK, "stuck")                         \
	X(BLOCKED, "blocked")                     \
	X(FILESYSTEM_FULL, "filesystem_full")     \
	X(MEMORY_GROWTH, "memory_growth")         \
	X(GPU_MEMORY_FULL, "gpu_memory_full")     \
	X(GPU_MEMORY_GROWTH, "gpu_memory_growth") \
	X(GPU_THROTTLED, "gpu_throttled")         \
	X(SWAPPING, "swapping")                   \
	X(CPU_THROTTLED, "cpu_throttled")         \
	X(CPU_CONFINED, "cpu_confined")           \
	X(CPU_SHARED, "cpu_shared")               \
	X(STRAGGLER, "straggler")                 \
	X(SMALL_IO, "small_io")                   \
	X(GPU_STARVED, "gpu_starved")             \
	X(GPU_IDLE, "gpu_idle")                   \
	X(GPU_STRAY, "gpu_stray")                 \
	X(CPU_IDLE_ALLOCATION, "cpu_idle_allocation")

enum finding_kind {
#define AS_ENUM(id, name) FINDING_##id,
	FINDING_KINDS(AS_ENUM)
#undef AS_ENUM
	FINDING_KIND_COUNT
};

/* The numbers of a finding's text, with their names in JSON and their units. */
#define FINDING_NUMBERS(X)                                        \
	X(OOM_KILLS, "oom_kills", UNIT_INTEGER)                   \
	X(SIGNAL, "exit_signal", UNIT_INTEGER)                    \
	X(COUNT, "count", UNIT_INTEGER)                           \
	X(MEM_USED, "mem_used", UNIT_BYTES)                       \
	X(MEM_LIMIT, "mem_limit", UNIT_BYTES)                     \
	X(MEM_USE, "mem_use", UNIT_PERCENT)                       \
	X(MEM_AVAILABLE, "mem_available", UNIT_BYTES)             \
	X(SHMEM, "shmem", UNIT_BYTES)                             \
	X(HUGETLB, "hugetlb", UNIT_BYTES)                         \
	X(HUGETLB_FREE, "hugetlb_free", UNIT_BYTES)               \
	X(MEM_KERNEL, "mem_kernel", UNIT_BYTES)                   \
	X(COMMITTED, "committed", UNIT_BYTES)                     \
	X(COMMIT_LIMIT, "commit_limit", UNIT_BYTES)               \
	X(RSS, "rss", UNIT_BYTES)                                 \
	X(MEM_GROWTH, "mem_growth", UNIT_GROWTH)                  \
	X(TIME_TO_LIMIT, "time_to_limit", UNIT_SECONDS)           \
	X(TID, "tid", UNIT_INTEGER)                               \
	X(STUCK_TIME, "stuck_time", UNIT_SECONDS)                 \
	X(WAITED, "waited", UNIT_SECONDS)                         \
	X(BLOCKER, "blocker", UNIT_INTEGER)                       \
	X(ROOT_BLOCKER, "root_blocker", UNIT_INTEGER)             \
	X(BLOCKER_CPU, "blocker_cpu", UNIT_PERCENT)               \
	X(CPU_ID, "cpu_id", UNIT_INTEGER)                         \
	X(SWAP, "swap", UNIT_BYTES)                               \
	X(MAJOR_FAULTS, "major_faults", UNIT_RATE)                \
	X(SWAP_IN, "swap_in", UNIT_BYTE_RATE)                     \
	X(SWAP_OUT, "swap_out", UNIT_BYTE_RATE)                   \
	X(CPU_QUOTA, "cpu_quota", UNIT_PERCENT)                   \
	X(THROTTLED_PERIODS, "throttled_periods", UNIT_PERCENT)   \
	X(THREADS, "threads", UNIT_INTEGER)                       \
	X(CPUS_ALLOWED, "cpus_allowed", UNIT_INTEGER)             \
	X(CPU_WAIT, "cpu_wait", UNIT_PERCENT)                     \
	X(CPUS, "cpus", UNIT_RATIO)                               \
	X(CPUS_USED, "cpus_used", UNIT_RATIO)                     \
	X(CPU_USE, "cpu_use", UNIT_PERCENT)                       \
	X(GPU, "gpu", UNIT_PERCENT)                               \
	X(GPUS, "gpus", UNIT_INTEGER)                             \
	X(GPUS_USED, "gpus_used", UNIT_INTEGER)                   \
	X(GPU_MEM, "gpu_mem", UNIT_BYTES)                         \
	X(GPU_MEM_TOTAL, "gpu_mem_total", UNIT_BYTES)             \
	X(TEMPERATURE, "temperature", UNIT_INTEGER)               \
	X(RANK, "rank", UNIT_INTEGER)                             \
	X(MPI_WAIT, "mpi_wait", UNIT_PERCENT)                     \
	X(MPI_WAIT_OF_OTHERS, "mpi_wait_of_others", UNIT_PERCENT) \
	X(FS_AVAILABLE, "available", UNIT_BYTES)                  \
	X(FS_SIZE, "size", UNIT_BYTES)                            \
	X(INODES_FREE, "inodes_free", UNIT_INTEGER)               \
	X(INODES, "inodes", UNIT_INTEGER)                         \
	X(READ_OPS, "read_ops", UNIT_RATE)                        \
	X(WRITE_OPS, "write_ops", UNIT_RATE)                      \
	X(REQUEST_SIZE, "request_size", UNIT_COUNT)

enum finding_number {
#define AS_ENUM(id, ...) NUMBER_##id,
	FINDING_NUMBERS(AS_ENUM)
#undef AS_ENUM
	FINDING_NUMBER_COUNT
};

/* Plain data, which may be copied and kept. */
struct finding {
	enum finding_kind kind;
	uint64_t key;	     /* the same for as long as the finding lasts, and for no other */
	struct task_id task; /* the process most concerned; pid 0 where there is none */
	char job[72];	     /* empty where there is none */
	char host[128];
	uint64_t host_id;
	bool is_of_job;	       /* as a whole */
	int64_t since_wall_ns; /* when its first sign was seen */
	int64_t seen_wall_ns;  /* and its last */
	size_t fact_length;    /* of the text without its closing advice */
	char text[400];
	uint64_t known; /* a bit for each of the numbers that it has */
	double numbers[FINDING_NUMBER_COUNT];
};

typedef ARRAY_OF(struct finding) finding_array;

const char *finding_kind_name(enum finding_kind kind);

static inline bool finding_has(const struct finding *finding, enum finding_number number)
{
	return finding->known >> number & 1;
}
