#include "detail_labels.h"

#include <string.h>

/* In the order of the page. */
enum detail_section {
	OF_CPU,
	OF_MEMORY,
	OF_GENERAL,
	OF_WAITS,
	OF_PAGING,
	OF_IO,
	OF_CHILDREN_IO,
	OF_TOTAL_IO,
	OF_NETWORK,
	OF_JOB,
	OF_COUNTERS,
	OF_MORE,
};

static const struct {
	const char *title;
	const char *prefixes; /* of the names of columns that have no label, such as a node's */
} sections[] = {
	[OF_GENERAL] = { "General", "host state note oddity uptime clock count task_" },
	[OF_CPU] = { "CPU", "cpu load processes threads "
			    "running uninterruptible zombies forks context_ interrupts pressure_" },
	[OF_WAITS] = { "Where its time goes", "wait blocked" },
	[OF_MEMORY] = { "Memory", "mem hugetlb swap_" },
	[OF_PAGING] = { "Paging",
			"swapped zswapped page major_ reclaim refaults compaction thp oom numa" },
	[OF_IO] = { "I/O", "disk io" },
	[OF_CHILDREN_IO] = { "I/O of ended children", "" },
	[OF_TOTAL_IO] = { "I/O since it started", "" },
	[OF_NETWORK] = { "Network", "net tcp udp" },
	[OF_JOB] = { "Job", "" },
	[OF_COUNTERS] = { "Counters", "" },
	[OF_MORE] = { "More", "" },
};

/* Of the columns of tasks, in the order of the page. */
static const struct {
	enum detail_section section;
	const char *name;
	const char *words;
} labels[] = {
	{ OF_GENERAL, "name", "Name" },
	{ OF_GENERAL, "command", "Command" },
	{ OF_GENERAL, "exe", "Program file" },
	{ OF_GENERAL, "cwd", "Folder" },
	{ OF_GENERAL, "cgroup", "Cgroup" },
	{ OF_GENERAL, "pid", "PID" },
	{ OF_GENERAL, "tid", "Thread id" },
	{ OF_GENERAL, "ppid", "Parent PID" },
	{ OF_GENERAL, "user", "User" },
	{ OF_GENERAL, "uid", "User id" },
	{ OF_GENERAL, "state", "State" },
	{ OF_GENERAL, "elapsed", "Age" },
	{ OF_GENERAL, "threads", "Threads" },
	{ OF_GENERAL, "fds", "Open files" },
	{ OF_GENERAL, "host", "Node" },
	{ OF_GENERAL, "count", "Processes" },
	{ OF_GENERAL, "nodes", "Nodes" },
	{ OF_GENERAL, "program", "Busiest program" },
	{ OF_GENERAL, "rank", "MPI rank" },
	{ OF_GENERAL, "ended", "Time since it ended" },
	{ OF_GENERAL, "exit_status", "Exit status" },
	{ OF_GENERAL, "exit_signal", "Ended by signal" },
	{ OF_GENERAL, "ended_count", "Ended processes" },
	{ OF_CPU, "cpu", "In use" },
	{ OF_CPU, "cpu_user", "In user mode" },
	{ OF_CPU, "cpu_system", "In the kernel" },
	{ OF_CPU, "cpu_children", "By ended children" },
	{ OF_CPU, "cpu_with_children", "With those children" },
	{ OF_CPU, "cpu_wait", "Waiting for a CPU" },
	{ OF_CPU, "cpu_time", "Time used" },
	{ OF_CPU, "last_cpu", "Last ran on" },
	{ OF_CPU, "cpus_allowed", "May run on" },
	{ OF_CPU, "nice", "Nice value" },
	{ OF_CPU, "priority", "Priority" },
	{ OF_WAITS, "running", "Running" },
	{ OF_WAITS, "runnable", "Waiting for a CPU" },
	{ OF_WAITS, "blocked", "Blocked" },
	{ OF_WAITS, "blocked_lock", "  on a file lock" },
	{ OF_WAITS, "blocked_pipe", "  on a pipe" },
	{ OF_WAITS, "blocked_socket", "  on a socket" },
	{ OF_WAITS, "blocked_futex", "  on a futex" },
	{ OF_WAITS, "blocked_child", "  on a child" },
	{ OF_WAITS, "blocked_sleep", "  asleep" },
	{ OF_WAITS, "blocked_poll", "  polling" },
	{ OF_WAITS, "blocked_disk", "  on a disk" },
	{ OF_WAITS, "blocked_netfs", "  on remote files" },
	{ OF_WAITS, "blocked_terminal", "  on a terminal" },
	{ OF_WAITS, "blocked_stopped", "  stopped" },
	{ OF_WAITS, "blocked_throttled", "  throttled" },
	{ OF_WAITS, "blocked_other", "  otherwise" },
	{ OF_WAITS, "waiting_for", "Waiting for" },
	{ OF_WAITS, "wait_kind", "Kind of wait" },
	{ OF_WAITS, "waited", "Has waited" },
	{ OF_WAITS, "wchan", "Waits in" },
	{ OF_WAITS, "blocker", "Blocked by PID" },
	{ OF_WAITS, "root_blocker", "Root of the chain" },
	{ OF_WAITS, "mpi_wait", "Waiting in MPI" },
	{ OF_MEMORY, "rss", "Resident (RSS)" },
	{ OF_MEMORY, "rss_peak", "Largest RSS" },
	{ OF_MEMORY, "mem", "Of the node's memory" },
	{ OF_MEMORY, "pss", "Its fair share (PSS)" },
	{ OF_MEMORY, "pss_anon", "  heap and stacks" },
	{ OF_MEMORY, "pss_file", "  mapped files" },
	{ OF_MEMORY, "pss_shmem", "  shared memory" },
	{ OF_MEMORY, "pss_age", "  age of the reading" },
	{ OF_MEMORY, "uss", "Its own alone (USS)" },
	{ OF_MEMORY, "rss_shared", "Shared part of RSS" },
	{ OF_MEMORY, "noshare", "Slurm's NoShare" },
	{ OF_MEMORY, "shr", "top's SHR" },
	{ OF_MEMORY, "swap", "Swapped out" },
	{ OF_MEMORY, "hugetlb", "Huge pages" },
	{ OF_MEMORY, "pss_with_hugetlb", "PSS and huge pages" },
	{ OF_MEMORY, "vsize", "Address space (VIRT)" },
	{ OF_MEMORY, "mem_growth", "Growth" },
	{ OF_MEMORY, "time_to_limit", "Time to its limit" },
	{ OF_MEMORY, "minor_faults", "Faults from memory" },
	{ OF_MEMORY, "major_faults", "Faults from storage" },
	{ OF_MEMORY, "oom_score", "OOM score" },
	{ OF_MEMORY, "oom_score_adj", "OOM score adjustment" },
	{ OF_IO, "read", "Reads" },
	{ OF_IO, "read_ops", "  calls" },
	{ OF_IO, "read_size", "  mean size" },
	{ OF_IO, "write", "Writes" },
	{ OF_IO, "write_ops", "  calls" },
	{ OF_IO, "write_size", "  mean size" },
	{ OF_IO, "io", "Reads and writes" },
	{ OF_IO, "disk_read", "Disk reads" },
	{ OF_IO, "disk_write", "Disk writes" },
	{ OF_IO, "disk", "Disk reads and writes" },
	{ OF_IO, "io_delay", "Waiting for a disk" },
	{ OF_CHILDREN_IO, "children_read", "Reads" },
	{ OF_CHILDREN_IO, "children_write", "Writes" },
	{ OF_CHILDREN_IO, "children_io", "Reads and writes" },
	{ OF_CHILDREN_IO, "children_disk_read", "Disk reads" },
	{ OF_CHILDREN_IO, "children_disk_write", "Disk writes" },
	{ OF_TOTAL_IO, "read_total", "Read" },
	{ OF_TOTAL_IO, "write_total", "Written" },
	{ OF_TOTAL_IO, "disk_read_total", "Read from disk" },
	{ OF_TOTAL_IO, "disk_write_total", "Written to disk" },
	{ OF_NETWORK, "tcp", "TCP traffic" },
	{ OF_NETWORK, "tcp_in", "  received" },
	{ OF_NETWORK, "tcp_out", "  sent" },
	{ OF_NETWORK, "tcp_loopback", "Of it on loopback" },
	{ OF_NETWORK, "tcp_loopback_in", "  received" },
	{ OF_NETWORK, "tcp_loopback_out", "  sent" },
	{ OF_NETWORK, "tcp_retransmits", "Retransmits" },
	{ OF_NETWORK, "connections", "Connections" },
	{ OF_NETWORK, "ports", "Listens on" },
	{ OF_NETWORK, "netns", "Namespace" },
	{ OF_JOB, "job", "Job" },
	{ OF_JOB, "step", "Step" },
	{ OF_JOB, "job_kind", "Kind" },
	{ OF_JOB, "cpu_alloc", "CPUs allocated" },
	{ OF_JOB, "cpu_use", "  in use" },
	{ OF_JOB, "cpu_throttled", "  throttled" },
	{ OF_JOB, "mem_limit", "Memory limit" },
	{ OF_JOB, "mem_use", "  in use" },
	{ OF_JOB, "mem_high", "Throttled above" },
	{ OF_JOB, "mem_charged", "Memory charged" },
	{ OF_JOB, "mem_cache", "Cache" },
	{ OF_JOB, "mem_peak", "Largest charge" },
	{ OF_JOB, "pss_peak", "Largest PSS" },
	{ OF_JOB, "oom_kills", "Killed for memory" },
	{ OF_JOB, "pressure_cpu", "CPU pressure" },
	{ OF_JOB, "pressure_memory", "Memory pressure" },
	{ OF_JOB, "pressure_io", "I/O pressure" },
	{ OF_COUNTERS, "ipc", "Instructions per cycle" },
	{ OF_COUNTERS, "ghz", "Clock speed in GHz" },
	{ OF_COUNTERS, "cache_miss", "Cache misses" },
	{ OF_COUNTERS, "cache_mpki", "  per 1000 instr." },
	{ OF_COUNTERS, "branch_miss", "Branch misses" },
	{ OF_COUNTERS, "branch_mpki", "  per 1000 instr." },
	{ OF_COUNTERS, "l1d_miss", "First-level misses" },
	{ OF_COUNTERS, "llc_miss", "Last-level misses" },
	{ OF_COUNTERS, "counter_coverage", "Time really counted" },
};

const char *detail_section_title(size_t section)
{
	return section < ARRAY_SIZE(sections) ? sections[section].title : NULL;
}

static enum detail_section section_by_prefix(const char *name)
{
	for (enum detail_section section = 0; section < OF_MORE; section++)
		for (struct span rest = span_of(sections[section].prefixes); rest.length;) {
			const struct span prefix = span_word(&rest);

			if (strncmp(name, prefix.at, prefix.length) == 0)
				return section;
		}
	return OF_MORE;
}

struct detail_label detail_label_of(enum subject subject, const struct column *column)
{
	struct detail_label label = { OF_GENERAL, ARRAY_SIZE(labels), NULL };

	for (size_t i = 0; subject == SUBJECT_TASK && i < ARRAY_SIZE(labels); i++)
		if (strcmp(labels[i].name, column->name) == 0)
			return (struct detail_label){ labels[i].section, i, labels[i].words };
	if (column->proc_files & PROC_FILE(FROM_PERF))
		label.section = OF_COUNTERS;
	else if (subject == SUBJECT_TASK || subject == SUBJECT_HOST)
		label.section = section_by_prefix(column->name);
	return label;
}
