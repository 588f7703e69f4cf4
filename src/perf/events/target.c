#include "proctop/perf/target.h"

#include <errno.h>
#include <fcntl.h>

#include "proctop/base/file.h"

#include "machine.h"

#define KNOWN_FLAGS \
	(PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_OUTPUT | PERF_FLAG_PID_CGROUP | PERF_FLAG_FD_CLOEXEC)

struct perf_call target_call(struct target target, unsigned long flags)
{
	struct perf_call call = { .cpu = target.cpu, .leader_fd = -1, .flags = flags };

	switch (target.kind) {
	case TARGET_SELF:
		break;
	case TARGET_THREAD:
		call.pid = target.tid;
		break;
	case TARGET_CPU:
		call.pid = -1;
		break;
	case TARGET_CGROUP:
		call.pid = target.cgroup_fd;
		call.flags |= PERF_FLAG_PID_CGROUP;
		break;
	}
	return call;
}

/* A CPU that cannot be turned off has no such file. */
static bool is_offline(const struct perf_host *host, int cpu)
{
	const struct path path = host_path(host, "/sys/devices/system/cpu/cpu%d/online", cpu);
	int64_t online;

	return file_read_number(AT_FDCWD, path.text, &online) == 0 && !online;
}

int target_check(const struct perf_host *host, struct target target, unsigned long flags)
{
	struct perf_system *system = host->system;
	const struct perf_call call = target_call(target, flags);
	const bool is_cgroup = call.flags & PERF_FLAG_PID_CGROUP;
	const bool is_task = !is_cgroup && call.pid != -1;

	if (call.flags & ~KNOWN_FLAGS)
		return -EINVAL;
	if (is_cgroup && (call.pid == -1 || call.cpu == TARGET_ANY_CPU))
		return -EINVAL;
	if (is_task && (call.pid < 0 || (call.pid && !system->has_task(system, call.pid))))
		return -ESRCH;
	if (call.cpu < (is_task ? TARGET_ANY_CPU : 0) || call.cpu > host->highest_cpu)
		return -EINVAL;
	if (is_cgroup && !system->is_cgroup(system, call.pid))
		return -EBADF;
	return !is_task && is_offline(host, call.cpu) ? -ENODEV : 0;
}
