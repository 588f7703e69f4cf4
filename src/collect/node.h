/* The node as a whole: load, memory, CPUs and devices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"
#include "proctop/procfs/node_files.h"

struct collector;

/* What can hang apart from the rest. */
enum node_file {
	NODE_STAT,
	NODE_DISKSTATS,
	NODE_NET_DEV,
	NODE_UPTIME,
	NODE_LOADAVG,
	NODE_MEMINFO,
	NODE_ARCSTATS,
	NODE_OVERCOMMIT,
	NODE_VMSTAT,
	NODE_PRESSURE_CPU,
	NODE_PRESSURE_MEMORY,
	NODE_PRESSURE_IO,
	NODE_HOSTNAME,
	NODE_BOOT_ID,
	NODE_OWN_CGROUP,
	NODE_FIRST_CGROUP,
	/* These are for node_call(). */
	NODE_CPU_PLACES,
	NODE_DEVICE_RANKS,
	NODE_HUGETLB_POOLS,
	NODE_LOGINS,
	NODE_MOUNTS,
	NODE_DELAY_SWITCH,
};

struct node {
	bool has_mounts;	 /* they are read once */
	struct buffer mountinfo; /* its lines about cgroups */
	bool has_hybrid_cgroups;
	bool has_local_memory_events; /* by a mount option of cgroup2 */
	bool has_fake_meminfo;
	bool has_boot_id;
	bool lacks_cpu_places; /* their reads have hung */
	char host[sizeof((struct snapshot *)0)->host];
	char boot_id[sizeof((struct snapshot *)0)->boot_id];
	int64_t wall_ns;
	int64_t boot_ns;
	bool hides_others;
	uint32_t stuck; /* the files whose reads hang */
	struct births births;
	bool accounts_delays;
	uint64_t delays_asked_in; /* the sample */
	struct value system[SYSTEM_FIELD_COUNT];
	struct value reclaimable_slab;
	struct item_list *lists[LIST_COUNT];
	struct item_list *draft;
};

void node_sample(struct collector *collector);
/* Empty where it cannot be read. It lasts until the next read. */
struct span node_text(struct collector *collector, enum node_file file);
/* reader_call_node(), for this node. */
int node_call(struct collector *collector, enum node_file file,
	      void (*call)(void *context, struct buffer *scratch), void *context);
/* Our own `cgroup` file. The text lasts until the next read. */
int node_read_own_cgroup(struct collector *collector, struct span *text);
/* Whether the kernel now accounts for I/O delay. */
bool node_has_delays(struct collector *collector);

void node_publish(const struct node *node, struct snapshot *snapshot);
void node_free(struct node *node);

bool node_hides_others(struct span mountinfo, bool is_local);
bool node_accounts_delays(int proc_fd, struct buffer *scratch);
