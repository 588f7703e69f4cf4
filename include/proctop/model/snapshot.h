/* One node at one moment. Immutable once a source has handed it over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/refcount.h"
#include "proctop/model/counters.h"
#include "proctop/model/item.h"
#include "proctop/model/task.h"

/* Memory in bytes, uptime in seconds, pressure in per cent of the last ten seconds. */
enum system_field {
	SYSTEM_UPTIME,
	SYSTEM_LOAD_1,
	SYSTEM_LOAD_5,
	SYSTEM_LOAD_15,
	SYSTEM_MEM_TOTAL,
	SYSTEM_MEM_FREE,
	SYSTEM_MEM_AVAILABLE,
	SYSTEM_SWAP_TOTAL,
	SYSTEM_SWAP_FREE,
	SYSTEM_PRESSURE_CPU,
	SYSTEM_PRESSURE_MEMORY,
	SYSTEM_PRESSURE_IO,
	SYSTEM_FIELD_COUNT,
};

enum list_id {
	LIST_CPUS,
	LIST_DISKS,
	LIST_INTERFACES,
	LIST_REMOTE_IO, /* NFS, Lustre, InfiniBand */
	LIST_MAPPINGS,	/* of the process in `detail` */
	LIST_FILES,	/* likewise */
	LIST_COUNT,
};

struct user {
	uid_t uid;
	struct text *name; /* the number, until a name is found */
	bool settled;	   /* the look-up has ended, with or without a name */
};

/* In rising order of uid. */
struct user_list {
	struct refcount refs;
	size_t count;
	struct user users[];
};

/* What keeps the source from showing everything. */
struct limits {
	bool hides_others;	   /* /proc is mounted with hidepid */
	bool out_of_readers;	   /* so many reads hang that no more are started */
	unsigned blocked;	   /* processes with a read that hangs */
	unsigned pss_waiting;	   /* processes whose first PSS waits for the budget */
	unsigned counters_waiting; /* rows whose counters wait for descriptors */
};

struct snapshot {
	struct refcount refs;
	/* A later snapshot with the same number adds slow or newly wanted values to this sample. */
	uint64_t sample;
	uint64_t demand_serial; /* of the demand that it answers */
	/* When the newest read that is still under way began; 0 when there is none. */
	int64_t unfinished_ns;

	int64_t time_ns; /* monotonic, as the sample began */
	int64_t wall_ns;
	int64_t boot_ns; /* the base of start times; 0 where that is not known */
	char host[128];
	bool is_local; /* its PIDs are ours to signal */
	struct limits limits;

	struct value system[SYSTEM_FIELD_COUNT];
	struct task_list *processes;
	struct user_list *users;
	struct item_list *lists[LIST_COUNT]; /* NULL where not asked for */
	struct task_id detail;
	struct counter_readings *counters;
};

struct snapshot *snapshot_new(void);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_drop(struct snapshot *snapshot);

/* With room for `capacity` users and none in it. */
struct user_list *user_list_new(size_t capacity);
void user_list_drop(struct user_list *list);
const struct user *user_list_find(const struct user_list *list, uid_t uid);
