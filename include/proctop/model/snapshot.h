/* One node at one moment. Immutable once a source has handed it over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/refcount.h"
#include "proctop/model/counters.h"
#include "proctop/model/entity.h"
#include "proctop/model/gpu.h"
#include "proctop/model/host_metrics.h"
#include "proctop/model/profile.h"
#include "proctop/model/socket.h"
#include "proctop/model/task.h"

/* Id, name, and the fields of its entities. */
#define LISTS(X)                                                                             \
	X(CPUS, "cpus", CPU_FIELDS)                                                          \
	X(DISKS, "disks", DEVICE_FIELDS)                                                     \
	X(INTERFACES, "interfaces", DEVICE_FIELDS)                                           \
	X(JOBS, "jobs", ALLOC_FIELDS)		 /* and their steps */                       \
	X(CGROUPS, "cgroups", ALLOC_FIELDS)	 /* those with a limit, outside jobs */      \
	X(REMOTE_IO, "remote_io", DEVICE_FIELDS) /* NFS, Lustre, InfiniBand */               \
	X(TRAFFIC, "traffic", TRAFFIC_FIELDS)	 /* TCP: in all, and what is no process's */ \
	X(SOCKETS, "sockets", SOCKET_FIELDS)                                                 \
	X(MAPPINGS, "mappings", MAPPING_FIELDS) /* of the process in `detail` */             \
	X(FILESYSTEMS, "filesystems", FILESYSTEM_FIELDS)                                     \
	X(GPUS, "gpus", GPU_FIELDS)                                                          \
	X(GPU_CLIENTS, "gpu_clients", GPU_CLIENT_FIELDS) /* by PID */                        \
	X(FILES, "files", FILE_FIELDS) /* of it, and of those with FROM_OPEN_FILES */

enum list_id {
#define AS_ENUM(id, ...) LIST_##id,
	LISTS(AS_ENUM)
#undef AS_ENUM
	LIST_COUNT,
};

/* In a demand: GPUs are looked for even where no driver shows, or where they sleep. */
#define GPU_LISTS (1U << LIST_GPUS | 1U << LIST_GPU_CLIENTS)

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
#define RESTRICTIONS(X)                                                                           \
	X(hides_others, "hides_others", bool)		  /* /proc is mounted with hidepid */     \
	X(out_of_readers, "out_of_readers", bool)	  /* too many reads hang to start more */ \
	X(is_filtered, "excerpt", bool)			  /* only selected tasks were recorded */ \
	X(blocked, "blocked", unsigned)			  /* processes with a read that hangs */  \
	X(node_is_blocked, "node_blocked", bool)	  /* a file of the whole node hangs */    \
	X(pss_waiting, "pss_waiting", unsigned)		  /* processes that await a first PSS */  \
	X(exit_sources, "exit_sources", unsigned)	  /* bits of enum exit_source */          \
	X(exits_lost, "exits_lost", unsigned)		  /* events, in this sample */            \
	X(gpu_trouble, "gpu_trouble", unsigned)		  /* an enum gpu_trouble */               \
	X(gpus_unseen, "gpus_unseen", unsigned)		  /* NVIDIA's driver has so many more */  \
	X(counters_waiting, "counters_waiting", unsigned) /* rows that lack descriptors */

struct restrictions {
#define AS_MEMBER(id, name, type) type id;
	RESTRICTIONS(AS_MEMBER)
#undef AS_MEMBER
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
	char boot_id[40]; /* differs from one boot to the next; "" where the kernel has none */
	bool is_local;	  /* its PIDs are ours to signal */
	struct restrictions restrictions;

	struct value system[SYSTEM_FIELD_COUNT];
	int64_t system_ns[HOST_SNMP + 1]; /* when each file's counters were read; 0 for `time_ns` */
	struct task_list *processes;
	/* Since the sample before (model/ended.h), by PID, which may repeat. NULL for none. */
	struct task_list *ended;
	struct user_list *users;
	struct entity_list *lists[LIST_COUNT]; /* NULL where not asked for */
	struct task_id detail;
	struct counter_readings *counters;
	/* Never recorded. A profile is sent in frames of its own. */
	struct profile *profile;
	bool profile_is_late; /* its maps or symbols take long */

	/* Where it stands for several nodes (model/hosts.h); it has no tasks of its own then. */
	struct host_list *hosts;
};

struct snapshot *snapshot_new(void);
/* The same with empty lists of processes and users. */
struct snapshot *snapshot_new_empty(void);
/* A copy that lacks only the processes, lists, profile and hosts. NULL when memory runs out. */
struct snapshot *snapshot_copy_head(const struct snapshot *whole);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_drop(struct snapshot *snapshot);

/* With room for `capacity` users and none in it. */
struct user_list *user_list_new(size_t capacity);
/* These two take NULL too. */
struct user_list *user_list_hold(struct user_list *list);
void user_list_drop(struct user_list *list);
const struct user *user_list_find(const struct user_list *list, uid_t uid);
