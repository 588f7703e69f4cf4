#include "host.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collect/core/collector.h"
#include "cpus.h"
#include "logins.h"
#include "memory.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/utf8.h"
#include "proctop/procfs/host_files.h"

#define GIVES(field) (UINT32_C(1) << SYSTEM_##field)

static const struct {
	const char *path;
	uint32_t fields;
} host_files[] = {
	[HOST_STAT] = { "stat", 0 },
	[HOST_DISKSTATS] = { "diskstats", 0 },
	[HOST_NET_DEV] = { "net/dev", 0 },
	[HOST_UPTIME] = { "uptime", GIVES(UPTIME) },
	[HOST_LOADAVG] = { "loadavg", GIVES(LOAD_1) | GIVES(LOAD_5) | GIVES(LOAD_15) },
	[HOST_MEMINFO] = { "meminfo", GIVES(MEM_TOTAL) | GIVES(MEM_FREE) | GIVES(MEM_AVAILABLE) |
					      GIVES(MEM_CACHE) | GIVES(SWAP_TOTAL) |
					      GIVES(SWAP_FREE) | GIVES(MEM_SHMEM) |
					      GIVES(MEM_KERNEL) | GIVES(HUGETLB_TOTAL) |
					      GIVES(HUGETLB_FREE) },
	[HOST_ARCSTATS] = { "spl/kstat/zfs/arcstats", GIVES(MEM_AVAILABLE) | GIVES(MEM_CACHE) },
	[HOST_OVERCOMMIT] = { "sys/vm/overcommit_memory", 0 },
	[HOST_VMSTAT] = { "vmstat", GIVES(SWAPPED_IN) | GIVES(SWAPPED_OUT) | GIVES(OOM_KILLS) },
	[HOST_PRESSURE_CPU] = { "pressure/cpu", GIVES(PRESSURE_CPU) },
	[HOST_PRESSURE_MEMORY] = { "pressure/memory", GIVES(PRESSURE_MEMORY) },
	[HOST_PRESSURE_IO] = { "pressure/io", GIVES(PRESSURE_IO) },
	[HOST_HOSTNAME] = { "sys/kernel/hostname", 0 },
	[HOST_BOOT_ID] = { "sys/kernel/random/boot_id", 0 },
	[HOST_OWN_CGROUP] = { "self/cgroup", 0 },
	[HOST_FIRST_CGROUP] = { "1/cgroup", 0 },
};

static int read_file(struct collector *collector, enum host_file file, struct span *text)
{
	const int result = reader_read_host(collector->reader, &collector->host.stuck,
					    UINT32_C(1) << file, host_files[file].path, text);

	for (size_t i = 0; result == -EWOULDBLOCK && i < SYSTEM_FIELD_COUNT; i++)
		if (host_files[file].fields >> i & 1)
			collector->host.system[i] = value_missing(STATUS_BLOCKED);
	return collector_check(collector, result);
}

struct span host_text(struct collector *collector, enum host_file file)
{
	struct span text;

	read_file(collector, file, &text);
	return text;
}

int host_call(struct collector *collector, enum host_file file,
	      void (*call)(void *context, struct buffer *scratch), void *context)
{
	return reader_call_host(collector->reader, &collector->host.stuck, UINT32_C(1) << file,
				call, context);
}

/* A made-up or copied tree has no "self". */
int host_read_own_cgroup(struct collector *collector, struct span *text)
{
	const int result = read_file(collector, HOST_OWN_CGROUP, text);

	return result == -ENOENT ? read_file(collector, HOST_FIRST_CGROUP, text) : result;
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

	host_call(collector, HOST_LOGINS, count_logins, &count);
	return count.value;
}

static void read_system(struct collector *collector)
{
	struct value *system = collector->host.system;

	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		system[i] = value_missing(STATUS_UNSUPPORTED);
	uptime_parse(host_text(collector, HOST_UPTIME), system);
	const struct span load = host_text(collector, HOST_LOADAVG);
	loadavg_parse(load, system);
	collector->host.births.last_pid = loadavg_last_pid(load);
	host_memory_read(collector, host_text(collector, HOST_MEMINFO));
	vmstat_parse(host_text(collector, HOST_VMSTAT), collector->units.page_bytes, system);
	pressure_parse(host_text(collector, HOST_PRESSURE_CPU), &system[SYSTEM_PRESSURE_CPU]);
	pressure_parse(host_text(collector, HOST_PRESSURE_MEMORY), &system[SYSTEM_PRESSURE_MEMORY]);
	pressure_parse(host_text(collector, HOST_PRESSURE_IO), &system[SYSTEM_PRESSURE_IO]);
	if (collector->demand.of_all & PROC_FILE(FROM_LOGINS))
		system[SYSTEM_LOGINS] = read_logins(collector);
}

/* Returns the text, which lasts until the next read. */
static struct span read_list(struct collector *collector, enum list_id id, enum host_file file,
			     int (*parse)(struct span, struct entity_list *))
{
	struct span text;
	const int result = read_file(collector, file, &text);
	struct host_reader *host = &collector->host;

	entity_list_drop(host->draft); /* of a scanner that has hung */

	struct entity_list *list = host->draft = entity_list_new();
	if (list) {
		list->status = status_of_errno(result);
		list->read_ns = collector->now_ns();
		collector_check(collector, parse(text, list));
		hardware_describe(collector, list, host->lists[id]);
	} else {
		collector_check(collector, -ENOMEM);
	}
	entity_list_drop(host->lists[id]);
	host->lists[id] = list;
	host->draft = NULL;
	return text;
}

static void read_host_name(struct collector *collector)
{
	struct span name = span_trim(host_text(collector, HOST_HOSTNAME));
	struct utsname kernel;

	if (!name.length && collector->is_local && uname(&kernel) == 0)
		name = span_of(kernel.nodename);
	utf8_clean(name, collector->host.host, sizeof collector->host.host);
}

bool host_hides_others(struct span mountinfo, bool is_local)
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
		file_read(mounts->root_fd, "proc/self/mountinfo", HOST_FILE_LIMIT, scratch);
	mounts->text = buffer_span(scratch);
}

/* Only the mounts of cgroups are kept: each new cgroup is looked up, and there can be thousands. */
static void note_mounts(struct host_reader *host, struct span mountinfo)
{
	buffer_clear(&host->mountinfo);
	while (mountinfo.length) {
		const struct span line = span_cut(&mountinfo, '\n');
		struct mount mount;

		if (!mountinfo_line_parse(line, &mount))
			continue;
		host->has_fake_meminfo |= span_is(mount.point, "/proc/meminfo");
		host->has_local_memory_events |= span_lists(mount.options, "memory_localevents");
		if (span_strip_prefix(&mount.type, "cgroup"))
			buffer_printf(&host->mountinfo, "%.*s\n", SPAN_ARG(line));
	}
}

static void read_mounts(struct collector *collector)
{
	struct host_reader *host = &collector->host;
	struct mounts mounts = { .root_fd = collector->root_fd };

	if (host_call(collector, HOST_MOUNTS, find_mounts, &mounts) < 0)
		return;
	note_mounts(host, mounts.text);
	collector_check(collector, host->mountinfo.failed ? -ENOMEM : mounts.result);
	host->has_mounts = !collector->failure;
	host->has_hybrid_cgroups = mounts.is_hybrid;
	host->hides_others = host_hides_others(mounts.text, collector->is_local);
}

static void read_boot_id(struct collector *collector)
{
	struct host_reader *host = &collector->host;
	struct span text;

	host->has_boot_id =
		read_file(collector, HOST_BOOT_ID, &text) != -EWOULDBLOCK && !collector->failure;
	utf8_clean(span_trim(text), host->boot_id, sizeof host->boot_id);
}

/* Since Linux 5.14 a switch, off by default. Before, it was on wherever it was built. */
bool host_accounts_delays(int proc_fd, struct buffer *scratch)
{
	struct task_stat first;
	int64_t is_on;

	if (file_read_number(proc_fd, "sys/kernel/task_delayacct", &is_on) == 0)
		return is_on != 0;
	/* With no switch to ask, look for evidence: the first process has waited for a disk. */
	return file_read_record(proc_fd, "1/stat", HOST_FILE_LIMIT, scratch) == 0 &&
	       stat_parse(buffer_span(scratch), &first) && first.at[STAT_BLKIO_TICKS] > 0;
}

struct delay_switch {
	int proc_fd;
	bool is_on;
};

static void ask_delay_switch(void *context, struct buffer *scratch)
{
	struct delay_switch *asked = context;

	asked->is_on = host_accounts_delays(asked->proc_fd, scratch);
}

bool host_has_delays(struct collector *collector)
{
	struct host_reader *host = &collector->host;
	struct delay_switch asked = { collector->proc_fd, host->accounts_delays };

	if (host->delays_asked_in != collector->sample)
		host_call(collector, HOST_DELAY_SWITCH, ask_delay_switch, &asked);
	host->delays_asked_in = collector->sample;
	return host->accounts_delays = asked.is_on;
}

void host_sample(struct collector *collector)
{
	struct host_reader *host = &collector->host;

	host->wall_ns = clock_read_ns(CLOCK_REALTIME);
	host->births.forks =
		stat_forks(read_list(collector, LIST_CPUS, HOST_STAT, cpu_times_parse));
	read_list(collector, LIST_DISKS, HOST_DISKSTATS, diskstats_parse);
	read_list(collector, LIST_INTERFACES, HOST_NET_DEV, net_dev_parse);
	if (!host->has_mounts)
		read_mounts(collector);
	read_system(collector);
	read_host_name(collector);
	if (!host->has_boot_id)
		read_boot_id(collector);
	/* Containers fake /proc/uptime, but not the clock that start times are on. */
	host->boot_ns = collector->is_local
				? clock_read_ns(CLOCK_BOOTTIME)
				: (int64_t)(MIN(host->system[SYSTEM_UPTIME].number, 1e9) * 1e9);
}

void host_publish(const struct host_reader *host, struct snapshot *snapshot)
{
	memcpy(snapshot->host, host->host, sizeof snapshot->host);
	memcpy(snapshot->boot_id, host->boot_id, sizeof snapshot->boot_id);
	memcpy(snapshot->system, host->system, sizeof snapshot->system);
	snapshot->wall_ns = host->wall_ns;
	snapshot->boot_ns = host->boot_ns;
	snapshot->restrictions.hides_others = host->hides_others;
	snapshot->restrictions.node_is_blocked = host->stuck;
	for (size_t i = 0; i < LIST_COUNT; i++)
		snapshot->lists[i] = entity_list_hold(host->lists[i]);
}

void host_free(struct host_reader *host)
{
	buffer_free(&host->mountinfo);
	entity_list_drop(host->draft);
	for (size_t i = 0; i < LIST_COUNT; i++)
		entity_list_drop(host->lists[i]);
}
