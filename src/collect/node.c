#include "node.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collector.h"
#include "hardware.h"
#include "logins.h"
#include "node_memory.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/utf8.h"
#include "proctop/procfs/node_files.h"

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
					      GIVES(SWAP_FREE) | GIVES(MEM_SHMEM) |
					      GIVES(MEM_KERNEL) | GIVES(HUGETLB_TOTAL) |
					      GIVES(HUGETLB_FREE) },
	[NODE_ARCSTATS] = { "spl/kstat/zfs/arcstats", GIVES(MEM_AVAILABLE) | GIVES(MEM_CACHE) },
	[NODE_OVERCOMMIT] = { "sys/vm/overcommit_memory", 0 },
	[NODE_VMSTAT] = { "vmstat", GIVES(SWAPPED_IN) | GIVES(SWAPPED_OUT) | GIVES(OOM_KILLS) },
	[NODE_PRESSURE_CPU] = { "pressure/cpu", GIVES(PRESSURE_CPU) },
	[NODE_PRESSURE_MEMORY] = { "pressure/memory", GIVES(PRESSURE_MEMORY) },
	[NODE_PRESSURE_IO] = { "pressure/io", GIVES(PRESSURE_IO) },
	[NODE_HOSTNAME] = { "sys/kernel/hostname", 0 },
	[NODE_BOOT_ID] = { "sys/kernel/random/boot_id", 0 },
	[NODE_OWN_CGROUP] = { "self/cgroup", 0 },
	[NODE_FIRST_CGROUP] = { "1/cgroup", 0 },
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

struct span node_text(struct collector *collector, enum node_file file)
{
	struct span text;

	read_file(collector, file, &text);
	return text;
}

int node_call(struct collector *collector, enum node_file file,
	      void (*call)(void *context, struct buffer *scratch), void *context)
{
	return reader_call_node(collector->reader, &collector->node.stuck, UINT32_C(1) << file,
				call, context);
}

/* A made-up or copied tree has no "self". */
int node_read_own_cgroup(struct collector *collector, struct span *text)
{
	const int result = read_file(collector, NODE_OWN_CGROUP, text);

	return result == -ENOENT ? read_file(collector, NODE_FIRST_CGROUP, text) : result;
}

struct login_count {
	int root_fd;
	struct value value;
};

static void count_logins(void *context, struct buffer *scratch)
{
	struct login_count *count = context;

	count->value = logins_count(count->root_fd, scratch);
}

static struct value read_logins(struct collector *collector)
{
	struct login_count count = { collector->root_fd, value_missing(STATUS_BLOCKED) };

	node_call(collector, NODE_LOGINS, count_logins, &count);
	return count.value;
}

static void read_system(struct collector *collector)
{
	struct value *system = collector->node.system;

	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		system[i] = value_missing(STATUS_UNSUPPORTED);
	uptime_parse(node_text(collector, NODE_UPTIME), system);
	const struct span load = node_text(collector, NODE_LOADAVG);
	loadavg_parse(load, system);
	collector->node.births.last_pid = loadavg_last_pid(load);
	node_memory_read(collector, node_text(collector, NODE_MEMINFO));
	vmstat_parse(node_text(collector, NODE_VMSTAT), collector->units.page_bytes, system);
	pressure_parse(node_text(collector, NODE_PRESSURE_CPU), &system[SYSTEM_PRESSURE_CPU]);
	pressure_parse(node_text(collector, NODE_PRESSURE_MEMORY), &system[SYSTEM_PRESSURE_MEMORY]);
	pressure_parse(node_text(collector, NODE_PRESSURE_IO), &system[SYSTEM_PRESSURE_IO]);
	if (collector->demand.of_all & ORIGIN(FROM_LOGINS))
		system[SYSTEM_LOGINS] = read_logins(collector);
}

/* Returns the text, which lasts until the next read. */
static struct span read_list(struct collector *collector, enum list_id id, enum node_file file,
			     int (*parse)(struct span, struct item_list *))
{
	struct span text;
	const int result = read_file(collector, file, &text);
	struct node *node = &collector->node;

	item_list_drop(node->draft); /* of a scanner that has hung */

	struct item_list *list = node->draft = item_list_new();
	if (list) {
		list->status = status_of_errno(result);
		list->read_ns = collector->now_ns();
		collector_check(collector, parse(text, list));
		hardware_describe(collector, list, node->lists[id]);
	} else {
		collector_check(collector, -ENOMEM);
	}
	item_list_drop(node->lists[id]);
	node->lists[id] = list;
	node->draft = NULL;
	return text;
}

static void read_host_name(struct collector *collector)
{
	struct span name = span_trim(node_text(collector, NODE_HOSTNAME));
	struct utsname kernel;

	if (!name.length && collector->is_local && uname(&kernel) == 0)
		name = span_of(kernel.nodename);
	utf8_clean(name, collector->node.host, sizeof collector->node.host);
}

bool node_hides_others(struct span mountinfo, bool is_local)
{
	bool hides = false;

	for (struct span rest = mountinfo; rest.length;) {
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

struct mounts {
	int root_fd;
	int result;
	struct span text;
	bool is_hybrid;
};

static void find_mounts(void *context, struct buffer *scratch)
{
	struct mounts *mounts = context;
	const int hybrid_fd = file_open_dir(mounts->root_fd, "sys/fs/cgroup/unified");

	file_close(hybrid_fd);
	mounts->is_hybrid = hybrid_fd >= 0;
	mounts->result =
		file_read(mounts->root_fd, "proc/self/mountinfo", NODE_FILE_LIMIT, scratch);
	mounts->text = buffer_span(scratch);
}

/* Only the mounts of cgroups are kept: each new cgroup is looked up, and there can be thousands. */
static void note_mounts(struct node *node, struct span mountinfo)
{
	buffer_clear(&node->mountinfo);
	while (mountinfo.length) {
		const struct span line = span_cut(&mountinfo, '\n');
		struct mount mount;

		if (!mountinfo_line_parse(line, &mount))
			continue;
		node->has_fake_meminfo |= span_is(mount.point, "/proc/meminfo");
		node->has_local_memory_events |= span_lists(mount.options, "memory_localevents");
		if (span_strip_prefix(&mount.type, "cgroup"))
			buffer_printf(&node->mountinfo, "%.*s\n", SPAN_ARG(line));
	}
}

static void read_mounts(struct collector *collector)
{
	struct node *node = &collector->node;
	struct mounts mounts = { .root_fd = collector->root_fd };

	if (node_call(collector, NODE_MOUNTS, find_mounts, &mounts) < 0)
		return;
	note_mounts(node, mounts.text);
	collector_check(collector, node->mountinfo.failed ? -ENOMEM : mounts.result);
	node->has_mounts = !collector->failure;
	node->has_hybrid_cgroups = mounts.is_hybrid;
	node->hides_others = node_hides_others(mounts.text, collector->is_local);
}

static void read_boot_id(struct collector *collector)
{
	struct node *node = &collector->node;
	struct span text;

	node->has_boot_id =
		read_file(collector, NODE_BOOT_ID, &text) != -EWOULDBLOCK && !collector->failure;
	utf8_clean(span_trim(text), node->boot_id, sizeof node->boot_id);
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

struct delay_switch {
	int proc_fd;
	bool is_on;
};

static void ask_delay_switch(void *context, struct buffer *scratch)
{
	struct delay_switch *asked = context;

	asked->is_on = node_accounts_delays(asked->proc_fd, scratch);
}

bool node_has_delays(struct collector *collector)
{
	struct node *node = &collector->node;
	struct delay_switch asked = { collector->proc_fd, node->accounts_delays };

	if (node->delays_asked_in != collector->sample)
		node_call(collector, NODE_DELAY_SWITCH, ask_delay_switch, &asked);
	node->delays_asked_in = collector->sample;
	return node->accounts_delays = asked.is_on;
}

void node_sample(struct collector *collector)
{
	struct node *node = &collector->node;

	node->wall_ns = clock_read_ns(CLOCK_REALTIME);
	node->births.forks =
		stat_forks(read_list(collector, LIST_CPUS, NODE_STAT, cpu_times_parse));
	read_list(collector, LIST_DISKS, NODE_DISKSTATS, diskstats_parse);
	read_list(collector, LIST_INTERFACES, NODE_NET_DEV, net_dev_parse);
	if (!node->has_mounts)
		read_mounts(collector);
	read_system(collector);
	read_host_name(collector);
	if (!node->has_boot_id)
		read_boot_id(collector);
	/* Containers fake /proc/uptime, but not the clock that start times are on. */
	node->boot_ns = collector->is_local
				? clock_read_ns(CLOCK_BOOTTIME)
				: (int64_t)(MIN(node->system[SYSTEM_UPTIME].number, 1e9) * 1e9);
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
	buffer_free(&node->mountinfo);
	item_list_drop(node->draft);
	for (size_t i = 0; i < LIST_COUNT; i++)
		item_list_drop(node->lists[i]);
}
