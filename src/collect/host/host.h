/* The node as a whole: load, memory, CPUs and devices. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/model/snapshot.h"
#include "proctop/procfs/host_files.h"

struct collector;

/* What can hang apart from the rest. */
enum host_file {
	HOST_STAT,
	HOST_DISKSTATS,
	HOST_NET_DEV,
	HOST_UPTIME,
	HOST_LOADAVG,
	HOST_MEMINFO,
	HOST_ARCSTATS,
	HOST_OVERCOMMIT,
	HOST_VMSTAT,
	HOST_PRESSURE_CPU,
	HOST_PRESSURE_MEMORY,
	HOST_PRESSURE_IO,
	HOST_HOSTNAME,
	HOST_BOOT_ID,
	HOST_OWN_CGROUP,
	HOST_FIRST_CGROUP,
	/* These are for host_call(). */
	HOST_CPU_PLACES,
	HOST_DEVICE_RANKS,
	HOST_HUGETLB_POOLS,
	HOST_LOGINS,
	HOST_MOUNTS,
	HOST_DELAY_SWITCH,
};

struct host_reader {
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
	struct entity_list *lists[LIST_COUNT];
	struct entity_list *draft;
};

void host_sample(struct collector *collector);
/* Empty where it cannot be read. It lasts until the next read. */
struct span host_text(struct collector *collector, enum host_file file);
/* reader_call_host(), for this node. */
int host_call(struct collector *collector, enum host_file file,
	      void (*call)(void *context, struct buffer *scratch), void *context);
/* Our own `cgroup` file. The text lasts until the next read. */
int host_read_own_cgroup(struct collector *collector, struct span *text);
/* Whether the kernel now accounts for I/O delay. */
bool host_has_delays(struct collector *collector);

void host_publish(const struct host_reader *host, struct snapshot *snapshot);
void host_free(struct host_reader *host);

bool host_hides_others(struct span mountinfo, bool is_local);
bool host_accounts_delays(int proc_fd, struct buffer *scratch);
