/* Parsers for the files that describe the whole node. What a file lacks is left as it was. */
#pragma once

#include <stdbool.h>

#include "proctop/base/mountinfo.h"
#include "proctop/base/span.h"
#include "proctop/model/entity.h"
#include "proctop/model/snapshot.h"

/* The lines of meminfo that mean something only together with other files. */
struct meminfo {
	struct value reclaimable_slab;
	struct value committed;
	struct value commit_limit;
	bool may_have_other_pools; /* it details only the huge pages of the default size */
};

/* Where the parsers put the metrics of model/host_metrics.h. */
struct metric_sink {
	struct value *system;
	size_t count; /* only fields below this are parsed */
	int64_t page_bytes;
};

/* Before each sample: marks the wanted metrics as unsupported, and the others as pending. */
void metrics_clear(const struct metric_sink *sink);
/* Lines of a key and a number; and for snmp, pairs of lines with keys and then numbers. */
void keyed_metrics_parse(struct span text, enum host_file file, const struct metric_sink *sink);
/* Numbers in a row, as in loadavg. */
void word_metrics_parse(struct span text, enum host_file file, const struct metric_sink *sink);
struct meminfo meminfo_parse(struct span text, const struct metric_sink *sink);
/* After meminfo, which counts ZFS's cache as used: makes what that can give back available. */
void arcstats_parse(struct span text, struct value system[SYSTEM_FIELD_COUNT]);

/* How many tasks the kernel has started since boot, and the last id that it gave to one of ours. */
struct births {
	int64_t forks;
	int64_t last_pid;
};

/* Both give 0 where the file does not say. */
int64_t stat_forks(struct span proc_stat);
int64_t loadavg_last_pid(struct span text);

/* These add to `list`, and fail only for lack of memory. */
int cpu_times_parse(struct span proc_stat, struct entity_list *list);
int diskstats_parse(struct span text, struct entity_list *list);
int net_dev_parse(struct span text, struct entity_list *list);

/* Whether a proc mount hides other users' processes; *exempt_gid is -1 unless a group is spared. */
bool mount_hides_processes(const struct mount *mount, int64_t *exempt_gid);
