#include "proctop/collect/capability_check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/core/thread_sums.h"
#include "collect/exits/pidfds.h"
#include "collect/exits/taskstats_socket.h"
#include "collect/host/host.h"
#include "collect/host/remote_io.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

struct capability_probe {
	const char *subject;
	const char *path;     /* below the root; after "self/", below a process of ours */
	const char *fallback; /* or NULL */
	const char *absent;
};

/* clang-format off */
static const struct capability_probe probes[] = {
	{ "processes", "self/stat", NULL, "mount proc" },
	{ "CPU times", "proc/stat", NULL, "/proc/stat is missing" },
	{ "node memory", "proc/meminfo", NULL, "/proc/meminfo is missing" },
	{ "PSS and USS", "self/smaps_rollup", "self/smaps", "the kernel lacks CONFIG_PROC_PAGE_MONITOR" },
	{ "NUMA nodes of mappings", "self/numa_maps", NULL, "the kernel lacks CONFIG_NUMA" },
	{ "I/O of processes", "self/io", NULL, "the kernel lacks CONFIG_TASK_IO_ACCOUNTING" },
	{ "CPU wait", "self/schedstat", NULL, "the kernel lacks CONFIG_SCHED_INFO" },
	{ "cgroups", "self/cgroup", NULL, "the kernel lacks CONFIG_CGROUPS" },
	{ "pressure", "proc/pressure/cpu", NULL, "needs Linux 4.20, and perhaps psi=1 at boot" },
	{ "disks", "proc/diskstats", NULL, "/proc/diskstats is missing" },
	{ "network interfaces", "proc/net/dev", NULL, "/proc/net/dev is missing" },
	{ "NFS", "proc/fs/nfsfs", NULL, "no NFS client on this node" },
	{ "InfiniBand", "sys/class/infiniband", NULL, "no adapter on this node" },
};
/* clang-format on */

static void add(struct capability_check *capability_check, const char *subject, enum status status,
		const char *reason)
{
	capability_check->findings[capability_check->count].subject = subject;
	capability_check->findings[capability_check->count].status = status;
	capability_check->findings[capability_check->count++].reason =
		status == STATUS_OK ? "" : reason;
}

static int try_open(int root_fd, const char *path, const char *own)
{
	struct span rest = span_of(path);
	char full[128];

	if (span_strip_prefix(&rest, "self/"))
		path = string_printf(full, sizeof full, "proc/%s/%s", own, rest.at);

	const int fd = openat(root_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const int result = fd < 0 ? -errno : 0;
	file_close(fd);
	return result;
}

static void try_probe(struct capability_check *capability_check, int root_fd,
		      const struct capability_probe *probe, const char *own)
{
	int result = try_open(root_fd, probe->path, own);

	if (result < 0 && probe->fallback && try_open(root_fd, probe->fallback, own) == 0)
		result = 0;
	add(capability_check, probe->subject, status_of_errno(result),
	    status_of_errno(result) == STATUS_DENIED ? "run as root" : probe->absent);
}

static void try_lustre(struct capability_check *capability_check, int root_fd)
{
	struct entity_list *list = entity_list_new();

	if (!list || lustre_read(root_fd, list) < 0 || !list->all.count)
		add(capability_check, "Lustre", STATUS_UNSUPPORTED,
		    "no Lustre client on this node");
	else if (list->all.items[0].fields[DEVICE_GAP] == GAP_DENIED)
		add(capability_check, "Lustre", STATUS_DENIED,
		    "its statistics are in debugfs: run as root");
	else
		add(capability_check, "Lustre",
		    list->all.items[0].fields[DEVICE_GAP] ? STATUS_UNSUPPORTED : STATUS_OK,
		    "its statistics need: mount -t debugfs none /sys/kernel/debug");
	entity_list_drop(list);
}

/* `environ` is guarded as `smaps` and `io` are, but at opening: nothing of it is read. */
static void try_other_user(struct capability_check *capability_check, int proc_fd,
			   const int_array *pids)
{
	int result = geteuid() == 0 ? 0 : -EACCES;

	for (size_t i = 0; i < pids->count; i++) {
		struct stat directory;

		if (fstatat(proc_fd, proc_path(pids->items[i], 0, "").text, &directory, 0) ||
		    directory.st_uid == geteuid())
			continue;
		result = try_open(proc_fd, proc_path(pids->items[i], 0, "environ").text, "");
		if (result == 0 || error_is_denial(result))
			break;
		result = geteuid() == 0 ? 0 : -EACCES;
	}
	add(capability_check, "PSS and I/O of other users", status_of_errno(result),
	    "run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

/* Version 2 lists its controllers in one file; in version 1 each has a folder. */
static void try_work_figures(struct capability_check *capability_check, int root_fd)
{
	static const struct {
		const char *subject;
		const char *controller;
		const char *cgroup; /* of version 1 */
	} controllers[] = {
		{ "jobs: charge, OOM kills", "memory", "sys/fs/cgroup/memory/memory.stat" },
		{ "jobs: quota, throttling", "cpu", "sys/fs/cgroup/cpu/cpu.stat" },
		{ "jobs: CPU sets", "cpuset", "sys/fs/cgroup/cpuset/cpuset.cpus" },
	};
	char listed[256] = "";
	const int unified =
		file_read_value(root_fd, "sys/fs/cgroup/cgroup.controllers", listed, sizeof listed);

	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		int result = try_open(root_fd, controllers[i].cgroup, "");

		for (struct span rest = span_of(unified < 0 ? "" : listed); rest.length;)
			if (span_is(span_word(&rest), controllers[i].controller))
				result = 0;
		add(capability_check, controllers[i].subject, status_of_errno(result),
		    "its controller is not readable in /sys/fs/cgroup");
	}
	add(capability_check, "jobs: pressure",
	    status_of_errno(unified < 0
				    ? try_open(root_fd, "sys/fs/cgroup/unified/cpu.pressure", "")
				    : try_open(root_fd, "proc/pressure/cpu", "")),
	    "needs cgroup v2, and pressure");
}

static const char *taskstats_remedy(int refusal)
{
	if (error_is_denial(refusal))
		return "taskstats needs root, or CAP_NET_ADMIN";
	return refusal == -EINVAL ? "taskstats does not answer inside a container"
				  : "this kernel has no taskstats that proctop can read";
}

static void add_ok(struct capability_check *capability_check, const char *subject, const char *how)
{
	add(capability_check, subject, STATUS_OK, "");
	capability_check->findings[capability_check->count - 1].reason = how;
}

/* The first line names the best source; the others say what each can do. */
static void try_exits(struct capability_check *capability_check, bool may_use_perf)
{
	struct taskstats_socket taskstats;
	struct task_events *task_events = NULL;
	const int refusal = taskstats_open(&taskstats);
	const int of_perf = may_use_perf ? task_events_open(0, SIZE_MAX, &task_events) : -ENOTSUP;
	const bool has_pidfds = pidfds_work();

	file_close(taskstats.fd);
	task_events_close(task_events);
	if (refusal == 0 && taskstats.names_processes) {
		add_ok(capability_check, "ended processes", "from taskstats");
		return;
	}
	add(capability_check, "ended processes", STATUS_PARTIAL,
	    refusal == 0 ? "from taskstats, which misses short ones before Linux 5.19"
	    : has_pidfds ? "from their last sample, with the exit status from pidfd"
			 : "from their last sample; the exit status needs pidfd, of Linux 6.15");
	if (refusal == 0)
		return;
	add(capability_check, "ended: all short ones", status_of_errno(refusal),
	    taskstats_remedy(refusal));
	if (of_perf == 0)
		add_ok(capability_check, "ended: short ones of -p, --", "from perf task events");
	else
		add(capability_check, "ended: short ones of -p, --", status_of_errno(of_perf),
		    "they need perf task events: see the counters below");
}

void capability_check_run(const char *root, bool may_use_perf,
			  struct capability_check *capability_check)
{
	const int root_fd = file_open_dir(AT_FDCWD, root ? root : "/");
	const int proc_fd = file_open_dir(root_fd, "proc");
	struct buffer text = { 0 };
	int_array pids = { 0 };
	char own[16] = "self";

	capability_check->count = 0;
	dir_list_numbers(proc_fd, ".", &pids);
	if (root && pids.count)
		string_printf(own, sizeof own, "%d", pids.items[0]);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		try_probe(capability_check, root_fd, &probes[i], own);
	try_lustre(capability_check, root_fd);
	add(capability_check, "I/O delay",
	    kernel_accounts_delays(proc_fd, &text) ? STATUS_OK : STATUS_UNSUPPORTED,
	    "set kernel.task_delayacct=1");
	file_read(proc_fd, "self/mountinfo", HOST_FILE_LIMIT, &text);
	add(capability_check, "other users' processes",
	    host_hides_others(buffer_span(&text), !root) ? STATUS_DENIED : STATUS_OK,
	    "/proc is mounted with hidepid: run as root, or join the group of its gid option");
	try_other_user(capability_check, proc_fd, &pids);
	add(capability_check, "jobs: other users' array ids",
	    capability_check->findings[capability_check->count - 1].status,
	    "they are in the environment, so such an element goes by its own number");
	try_work_figures(capability_check, root_fd);
	if (!root)
		try_exits(capability_check, may_use_perf);
	buffer_free(&text);
	free(pids.items);
	file_close(proc_fd);
	file_close(root_fd);
}
