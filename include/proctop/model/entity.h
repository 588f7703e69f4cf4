/* What is listed and is not a task: CPUs, devices, jobs, a process's mappings and open files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/bits.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/value.h"

#define ENTITY_KINDS(X)                                             \
	X(CPU, "cpu")                                               \
	X(DISK, "disk")                                             \
	X(NET, "net")                                               \
	X(NFS, "nfs")                                               \
	X(LUSTRE, "lustre")                                         \
	X(INFINIBAND, "infiniband")                                 \
	X(MAPPING, "mapping")                                       \
	X(FILE, "file")                                             \
	X(SOCKET, "socket")                                         \
	X(TRAFFIC, "traffic")                                       \
	X(PROFILE_ENTRY, "spot") /* of a profile: in tables only */ \
	X(METRIC, "metric")	 /* of a node: likewise */          \
	X(JOB, "job")                                               \
	X(STEP, "step")                                             \
	X(CGROUP, "cgroup")                                         \
	X(CONTAINER, "container")                                   \
	X(FILESYSTEM, "filesystem")                                 \
	X(GPU, "gpu")                                               \
	X(GPU_CLIENT, "gpu_client")                                 \
	X(BATCH_NODE, "batch_node")

enum entity_kind {
#define AS_ENUM(id, ...) ENTITY_##id,
	ENTITY_KINDS(AS_ENUM)
#undef AS_ENUM
};

/* The first eight are in ticks, in the order of /proc/stat. */
#define CPU_FIELDS(X)                  \
	X(USER, "user", "ticks")       \
	X(NICE, "nice", "ticks")       \
	X(SYSTEM, "system", "ticks")   \
	X(IDLE, "idle", "ticks")       \
	X(IOWAIT, "iowait", "ticks")   \
	X(IRQ, "irq", "ticks")         \
	X(SOFTIRQ, "softirq", "ticks") \
	X(STEAL, "steal", "ticks")     \
	X(NUMA_NODE, "numa_node", "")  \
	X(SOCKET, "socket", "")

enum cpu_field {
#define AS_ENUM(id, ...) CPU_##id,
	CPU_FIELDS(AS_ENUM)
#undef AS_ENUM
	CPU_TIME_COUNT = CPU_NUMA_NODE,
};

/* For a network device, reading is receiving and an operation is a packet. */
#define DEVICE_FIELDS(X)                                          \
	X(READ, "read", "bytes")                                  \
	X(WRITE, "write", "bytes")                                \
	X(READ_OPS, "read_ops", "")                               \
	X(WRITE_OPS, "write_ops", "")                             \
	X(BUSY_MS, "busy", "ms")                                  \
	X(WAIT_MS, "wait", "ms") /* summed over the operations */ \
	X(ERRORS, "errors", "")                                   \
	X(RANK, "rank", "")                                       \
	X(GAP, "gap", "")                                         \
	X(READ_ERRORS, "read_errors", "")                         \
	X(WRITE_ERRORS, "write_errors", "")                       \
	X(READ_DROPS, "read_drops", "")                           \
	X(WRITE_DROPS, "write_drops", "")

enum device_field {
#define AS_ENUM(id, ...) DEVICE_##id,
	DEVICE_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/* The node's total is over the highest rank present, so that no byte counts twice. */
enum device_rank {
	RANK_NEVER,   /* loopback, or another device counts its traffic */
	RANK_VIRTUAL, /* may pass its traffic on to another device */
	RANK_PHYSICAL,
};

/* Why a device lacks counters. The numbers appear in recordings. */
enum device_gap {
	GAP_NONE,
	GAP_DENIED,
	GAP_NO_COUNTERS,
	GAP_IOSTATS_OFF,
	GAP_SATURATED,
	GAP_COUNT,
};

#define MAPPING_FIELDS(X)        \
	X(SIZE, "size", "bytes") \
	X(RSS, "rss", "bytes")   \
	X(PSS, "pss", "bytes")   \
	X(USS, "uss", "bytes")   \
	X(SWAP, "swap", "bytes") \
	X(HUGE, "huge", "bytes") \
	X(AREAS, "areas", "")

enum mapping_field {
#define AS_ENUM(id, ...) MAPPING_##id,
	MAPPING_FIELDS(AS_ENUM)
#undef AS_ENUM
};

#define FILE_FIELDS(X)                                                \
	X(OFFSET, "offset", "bytes")                                  \
	X(SIZE, "size", "bytes")                                      \
	X(FLAGS, "flags", "")                                         \
	X(INODE, "inode", "")                                         \
	X(DEVICE, "device", "")                                       \
	X(PID, "pid", "")                                             \
	X(KIND, "file_kind", "")                                      \
	X(LOCKS, "locks", "")                                         \
	X(DELETED, "deleted", "")                                     \
	X(SPACE, "space", "bytes") /* that a deleted file takes */    \
	X(PACE, "pace", "bytes/s") /* of an offset that only rises */ \
	X(PEER, "peer", "")                                           \
	X(STATE, "state", "")                                         \
	X(READ_NS, "read", "ns") /* of a head: see model/open_file.h */

enum file_field {
#define AS_ENUM(id, ...) FILE_##id,
	FILE_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/* The two growths are signed: how fast what is left has fallen of late. The note has the type. */
#define FILESYSTEM_FIELDS(X)               \
	X(DEVICE, "device", "")            \
	X(STATE, "state", "")              \
	X(READ_ONLY, "read_only", "")      \
	X(SIZE, "size", "bytes")           \
	X(USED, "used", "bytes")           \
	X(AVAILABLE, "available", "bytes") \
	X(INODES, "inodes", "")            \
	X(INODES_FREE, "inodes_free", "")  \
	X(GROWTH, "growth", "bytes/s")     \
	X(INODE_GROWTH, "inode_growth", "1/s")

enum filesystem_field {
#define AS_ENUM(id, ...) FILESYSTEM_##id,
	FILESYSTEM_FIELDS(AS_ENUM)
#undef AS_ENUM
};

/*
 * Of a job, a step or a cgroup. CPUS is the lesser of its CPU set and its QUOTA. MEM_CHARGED
 * includes MEM_CACHE, which the kernel can reclaim. A limit that is not set is absent. The kernel
 * kills at MEM_LIMIT, throttles at MEM_HIGH, and kills where memory and swap reach MEMSW_LIMIT.
 */
#define ALLOC_FIELDS(X)                                                                      \
	X(CPUS, "cpus", "millicpus")                                                         \
	X(QUOTA, "quota", "millicpus")                                                       \
	X(CPU_TIME, "cpu_time", "ns")                                                        \
	X(PERIODS, "periods", "")                                                            \
	X(THROTTLED_PERIODS, "throttled_periods", "")                                        \
	X(THROTTLED_TIME, "throttled_time", "ns")                                            \
	X(MEM_LIMIT, "mem_limit", "bytes")                                                   \
	X(MEM_HIGH, "mem_high", "bytes")                                                     \
	X(MEMSW_LIMIT, "memsw_limit", "bytes")                                               \
	X(MEM_CHARGED, "mem_charged", "bytes")                                               \
	X(MEM_CACHE, "mem_cache", "bytes")                                                   \
	X(MEM_SHMEM, "mem_shmem", "bytes") /* these two are parts of MEM_CHARGED */          \
	X(MEM_HUGETLB, "mem_hugetlb", "bytes")                                               \
	X(MEM_SWAP, "mem_swap", "bytes") /* version 1 only */                                \
	X(MEM_PEAK, "mem_peak", "bytes")                                                     \
	X(OOM_KILLS, "oom_kills", "")                                                        \
	X(OOM_EVENTS, "oom_events", "") /* times that reclaim failed at MEM_LIMIT */         \
	X(GPUS, "gpus", "")		/* absent where the job's variables were not read */ \
	X(PRESSURE_CPU, "pressure_cpu", "0.01%")                                             \
	X(PRESSURE_MEMORY, "pressure_memory", "0.01%")                                       \
	X(PRESSURE_IO, "pressure_io", "0.01%")

enum alloc_field {
#define AS_ENUM(id, ...) ALLOC_##id,
	ALLOC_FIELDS(AS_ENUM)
#undef AS_ENUM
	ALLOC_FIELD_COUNT,
};

enum {
	ENTITY_FIELD_COUNT = ALLOC_FIELD_COUNT
};

/* Its kind, number and name together tell it from the others, from one snapshot to the next. */
struct entity {
	enum entity_kind kind;
	int number; /* of a CPU or a descriptor */
	struct text *name;
	struct text *note; /* of a mapping: its NUMA nodes; of a job or cgroup: its CPU set */
	uint8_t known[BITS_SIZE(ENTITY_FIELD_COUNT)];
	uint64_t fields[ENTITY_FIELD_COUNT];
};

/* Immutable once it is in a snapshot. */
struct entity_list {
	struct refcount refs;
	enum status status;
	int64_t read_ns;
	ARRAY_OF(struct entity) all;
};

void entity_set(struct entity *entity, unsigned field, uint64_t number);
void entity_unset(struct entity *entity, unsigned field);
bool entity_has(const struct entity *entity, unsigned field);
bool entity_has_any(const struct entity *entity);

struct entity_list *entity_list_new(void);
struct entity_list *entity_list_hold(struct entity_list *list);
void entity_list_drop(struct entity_list *list);

/* The new entity, which lasts until the next one is added; NULL when memory runs out. */
struct entity *entity_list_add(struct entity_list *list, enum entity_kind kind, int number,
			       struct span name);

/* Finds the same entity in another list, which may be NULL; looks at index `hint` first. */
const struct entity *entity_list_find(const struct entity_list *list, const struct entity *same,
				      size_t hint);
