#include "node.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collector.h"
#include "hardware.h"
#include "logins.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/utf8.h"
#include "proctop/procfs/node_files.h"

enum node_file {
	NODE_STAT,
	NODE_DISKSTATS,
	NODE_NET_DEV,
	NODE_UPTIME,
	NODE_LOADAVG,
	NODE_MEMINFO,
	NODE_VMSTAT,
	NODE_PRESSURE_CPU,
	NODE_PRESSURE_MEMORY,
	NODE_PRESSURE_IO,
	NODE_HOSTNAME,
	NODE_BOOT_ID,
};

#define GIVES(field) (UINT32_C(1) << SYSTEM_##field)

static const struct {
	const char *path;
	uint32_t fields;
} node_files[] = {
	[NODE_STAT] = { "stat", 0 },
	[NODE_DISKSTATS] = { "diskstats", 0 },
	[NODE_NET_DEV] = { "net/dev", 0 },
	[NODE_UPTIME] = { "uptime", GIVES(UPTIME) },
	[NODE_LOADAVG] = { "loadavg", GIVES(LOAD_1) | GIVES(LOAD_5) | GIVES(LOAD_15) },
	[NODE_MEMINFO] = { "meminfo", GIVES(MEM_TOTAL) | GIVES(MEM_FREE) | GIVES(MEM_AVAILABLE) |
					      GIVES(MEM_CACHE) | GIVES(SWAP_TOTAL) |
					      GIVES(SWAP_FREE) },
	[NODE_VMSTAT] = { "vmstat", GIVES(SWAPPED_IN) | GIVES(SWAPPED_OUT) | GIVES(OOM_KILLS) },
	[NODE_PRESSURE_CPU] = { "pressure/cpu", GIVES(PRESSURE_CPU) },
	[NODE_PRESSURE_MEMORY] = { "pressure/memory", GIVES(PRESSURE_MEMORY) },
	[NODE_PRESSURE_IO] = { "pressure/io", GIVES(PRESSURE_IO) },
	[NODE_HOSTNAME] = { "sys/kernel/hostname", 0 },
	[NODE_BOOT_ID] = { "sys/kernel/random/boot_id", 0 },
};

static int read_file(struct collector *collector, enum node_file file, struct span *text)
{
	const int result = reader_read_node(collector->reader, &collector->node.stuck,
					    UINT32_C(1) << file, node_files[file].path, text);

	for (size_t i = 0; result == -EWOULDBLOCK && i < SYSTEM_FIELD_COUNT; i++)
		if (node_files[file].fields >> i & 1)
			collector->node.system[i] = value_missing(STATUS_BLOCKED);
	return collector_check(collector, result);
}

static struct span text_of(struct collector *collector, enum node_file file)
{
	struct span text;

	read_file(collector, file, &text);
	return text;
}

static void read_system(struct collector *collector)
{
	struct value *system = collector->node.system;

	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		system[i] = value_missing(STATUS_UNSUPPORTED);
	uptime_parse(text_of(collector, NODE_UPTIME), system);
	const struct span load = text_of(collector, NODE_LOADAVG);
	loadavg_parse(load, system);
	collector->node.births.last_pid = loadavg_last_pid(load);
	meminfo_parse(text_of(collector, NODE_MEMINFO), system);
	vmstat_parse(text_of(collector, NODE_VMSTAT), collector->units.page_bytes, system);
	pressure_parse(text_of(collector, NODE_PRESSURE_CPU), &system[SYSTEM_PRESSURE_CPU]);
	pressure_parse(text_of(collector, NODE_PRESSURE_MEMORY), &system[SYSTEM_PRESSURE_MEMORY]);
	pressure_parse(text_of(collector, NODE_PRESSURE_IO), &system[SYSTEM_PRESSURE_IO]);
	if (collector->demand.of_all & ORIGIN(FROM_LOGINS))
		system[SYSTEM_LOGINS] = logins_count(collector->root_fd, &collector->node.text);
}

/* Returns the text, which lasts until the next read. */
static struct span read_list(struct collector *collector, enum list_id id, enum node_file file,
			     int (*parse)(struct span, struct item_list *))
{
	struct span text;
	const int result = read_file(collector, file, &text);
	struct item_list *before = collector->node.lists[id];
	struct item_list *list = item_list_new();

	collector->node.lists[id] = list;
	if (list) {
		list->status = status_of_errno(result);
		list->read_ns = collector->now_ns();
		collector_check(collector, parse(text, list));
		hardware_describe(collector->root_fd, list, before);
	} else {
		collector_check(collector, -ENOMEM);
	}
	item_list_drop(before);
	return text;
}

static void read_host_name(struct collector *collector)
{
	struct span name = span_trim(text_of(collector, NODE_HOSTNAME));
	struct utsname kernel;

	if (!name.length && collector->is_local && uname(&kernel) == 0)
		name = span_of(kernel.nodename);
	utf8_clean(name, collector->node.host, sizeof collector->node.host);
}

bool node_hides_others(int proc_fd, bool is_local, struct buffer *scratch)
{
	bool hides = false;

	file_read(proc_fd, "self/mountinfo", NODE_FILE_LIMIT, scratch);
	for (struct span rest = buffer_span(scratch); rest.length;) {
		struct mount mount;
		int64_t exempt_gid;

		/* The last mount on a point is the one that shows. */
		if (mountinfo_line_parse(span_cut(&rest, '\n'), &mount) &&
		    span_is(mount.point, "/proc") && span_is(mount.type, "proc"))
			hides = mount_hides_processes(&mount, &exempt_gid) &&
				(exempt_gid < 0 || !group_member((gid_t)exempt_gid));
	}
	return hides && (geteuid() != 0 || !is_local);
}

/* Since Linux 5.14 a switch, off by default. Before, it was on wherever it was built. */
bool node_accounts_delays(int proc_fd, struct buffer *scratch)
{
	struct task_stat first;
	int64_t is_on;

	if (file_read_number(proc_fd, "sys/kernel/task_delayacct", &is_on) == 0)
		return is_on != 0;
	/* With no switch to ask, look for evidence: the first process has waited for a disk. */
	return file_read_record(proc_fd, "1/stat", NODE_FILE_LIMIT, scratch) == 0 &&
	       stat_parse(buffer_span(scratch), &first) && first.at[STAT_BLKIO_TICKS] > 0;
}

void node_sample(struct collector *collector)
{
	struct node *node = &collector->node;

	node->wall_ns = clock_read_ns(CLOCK_REALTIME);
	node->births.forks =
		stat_forks(read_list(collector, LIST_CPUS, NODE_STAT, cpu_times_parse));
	read_list(collector, LIST_DISKS, NODE_DISKSTATS, diskstats_parse);
	read_list(collector, LIST_INTERFACES, NODE_NET_DEV, net_dev_parse);
	read_system(collector);
	read_host_name(collector);
	if (collector->sample == 1)
		utf8_clean(span_trim(text_of(collector, NODE_BOOT_ID)), node->boot_id,
			   sizeof node->boot_id);
	/* Containers fake /proc/uptime, but not the clock that start times are on. */
	node->boot_ns = collector->is_local
				? clock_read_ns(CLOCK_BOOTTIME)
				: (int64_t)(MIN(node->system[SYSTEM_UPTIME].number, 1e9) * 1e9);
	if (collector->sample == 1)
		node->hides_others =
			node_hides_others(collector->proc_fd, collector->is_local, &node->text);
}

void node_publish(const struct node *node, struct snapshot *snapshot)
{
	memcpy(snapshot->host, node->host, sizeof snapshot->host);
	memcpy(snapshot->boot_id, node->boot_id, sizeof snapshot->boot_id);
	memcpy(snapshot->system, node->system, sizeof snapshot->system);
	snapshot->wall_ns = node->wall_ns;
	snapshot->boot_ns = node->boot_ns;
	snapshot->limits.hides_others = node->hides_others;
	snapshot->limits.node_is_blocked = node->stuck;
	for (size_t i = 0; i < LIST_COUNT; i++)
		snapshot->lists[i] = item_list_hold(node->lists[i]);
}

void node_free(struct node *node)
{
	buffer_free(&node->text);
	for (size_t i = 0; i < LIST_COUNT; i++)
		item_list_drop(node->lists[i]);
}
