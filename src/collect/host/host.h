/* The provider of the node as a whole: load, memory, CPUs and devices. */
#pragma once

#include <limits.h>

#include "collect/core/provider.h"

/* Beyond enum host_file: the other reads that can hang apart from the rest. */
enum {
	HOST_SNMP6 = HOST_FILE_COUNT,
	HOST_HOSTNAME,
	HOST_BOOT_ID,
	HOST_ARCSTATS,
	HOST_HUGETLB_POOLS,
	HOST_CPU_TOPOLOGY,
	HOST_DEVICE_RANKS,
};

/* What sysfs is asked about a CPU or a device. The answer is in the fields, and has no texts. */
struct sysfs_search {
	int root_fd;
	char name[NAME_MAX + 1];
	struct entity entity;
};

/* A list that has been parsed, and whose entities sysfs describes one by one. */
struct list_draft {
	struct entity_list *list;
	size_t cursor;
	bool has_hung; /* a search of sysfs, in this sample */
	bool had_hung; /* in the sample before */
	struct sysfs_search search;
};

struct mounts_read {
	int root_fd;
	int result;
	bool is_hybrid;
};

struct hugetlb_pools {
	int root_fd;
	struct value total;
	struct value free;
};

struct login_count {
	int root_fd;
	struct value value;
};

struct host_reader {
	struct provider_context context;
	bool has_mounts;	 /* they are read once */
	struct buffer mountinfo; /* its lines about cgroups */
	bool has_hybrid_cgroups;
	bool has_local_memory_events; /* by a mount option of cgroup2 */
	bool has_fake_meminfo;
	bool has_boot_id;
	char name[sizeof((struct snapshot *)0)->host];
	char boot_id[sizeof((struct snapshot *)0)->boot_id];
	int64_t wall_ns;
	int64_t boot_ns;
	struct value system[SYSTEM_FIELD_COUNT];
	int64_t system_ns[HOST_SNMP + 1];
	struct metric_sink sink;    /* fills `system` */
	struct meminfo meminfo;	    /* what `system` does not hold */
	int fds[HOST_ARCSTATS + 1]; /* of the files in /proc; -1 unless kept open */
	struct entity_list *lists[LIST_COUNT];

	/* The data of quick reads. */
	struct list_draft drafts[HOST_NET_DEV + 1];
	struct mounts_read mounts;
	struct hugetlb_pools pools;
	struct login_count logins;
};

/* host.c */
/* The host provider's state, from any provider's context. */
struct host_reader *host_of(const struct provider_context *context);
/* Asks for a file of /proc, whose text goes to its parser in the table of files. */
void host_read(struct host_reader *host, unsigned file);

/* mounts.c */
void mounts_read(struct host_reader *host);
bool host_hides_others(struct span mountinfo, bool is_local);

/* logins.c */
void logins_read(struct host_reader *host);

/* memory.c */
void memory_take_meminfo(struct host_reader *host, struct span text);

/* lists.c: `file` is stat, diskstats or net/dev. */
void list_take(struct host_reader *host, enum host_file file, int result, struct span text);

/* cpus.c and devices.c: quick calls on a struct sysfs_search. */
void cpu_search(void *search, struct buffer *scratch);
void device_search(void *data, struct buffer *scratch);
