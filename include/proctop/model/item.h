/* Whatever is listed and is not a task: CPUs, devices, a process's mappings and open files. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"
#include "proctop/base/refcount.h"
#include "proctop/base/text.h"
#include "proctop/model/value.h"

enum item_kind {
	ITEM_CPU,
	ITEM_DISK,
	ITEM_NET,
	ITEM_NFS,
	ITEM_LUSTRE,
	ITEM_INFINIBAND,
	ITEM_MAPPING,
	ITEM_FILE,
};

/* The first eight are in ticks, in the order of /proc/stat. */
enum cpu_field {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_TIME_COUNT,
	CPU_NUMA_NODE = CPU_TIME_COUNT,
	CPU_SOCKET,
};

/* For a network device, reading is receiving and an operation is a packet. */
enum device_field {
	DEVICE_READ,
	DEVICE_WRITE,
	DEVICE_READ_OPS,
	DEVICE_WRITE_OPS,
	DEVICE_BUSY_MS,
	DEVICE_WAIT_MS, /* summed over the operations */
	DEVICE_ERRORS,
	DEVICE_RANK,
};

/* The node's total is over the highest rank present, so that no byte counts twice. */
enum device_rank {
	RANK_NEVER,   /* loopback, a partition */
	RANK_VIRTUAL, /* may pass its traffic on to another device */
	RANK_PHYSICAL,
};

enum mapping_field {
	MAPPING_SIZE,
	MAPPING_RSS,
	MAPPING_PSS,
	MAPPING_USS,
	MAPPING_SWAP,
	MAPPING_HUGE,
	MAPPING_AREAS,
};

enum file_field {
	FILE_OFFSET,
	FILE_SIZE,
	FILE_FLAGS,
	FILE_INODE,
};

enum {
	ITEM_FIELD_COUNT = 10
};

/* Its kind, number and name together tell it from the others, from one snapshot to the next. */
struct item {
	enum item_kind kind;
	int number; /* of a CPU or a descriptor */
	struct text *name;
	struct text *note; /* of a mapping: its NUMA nodes */
	uint16_t known;
	uint64_t fields[ITEM_FIELD_COUNT];
};

/* Immutable once it is in a snapshot. */
struct item_list {
	struct refcount refs;
	enum status status;
	int64_t read_ns;
	ARRAY_OF(struct item) all;
};

void item_set(struct item *item, unsigned field, uint64_t number);
bool item_has(const struct item *item, unsigned field);

struct item_list *item_list_new(void);
struct item_list *item_list_hold(struct item_list *list);
void item_list_drop(struct item_list *list);

/* The new item, which lasts until the next one is added; NULL when memory runs out. */
struct item *item_list_add(struct item_list *list, enum item_kind kind, int number,
			   struct span name);

/* Finds the same thing in another list, which may be NULL; looks at place `hint` first. */
const struct item *item_list_find(const struct item_list *list, const struct item *same,
				  size_t hint);
