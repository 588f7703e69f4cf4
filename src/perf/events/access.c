#include "proctop/perf/access.h"

#include <stdlib.h>

#include "proctop/base/file.h"

#include "counter.h"
#include "event_name.h"
#include "mounts.h"
#include "tracepoint.h"

const char *access_subject_name(enum access_subject subject)
{
	static const char *const names[ACCESS_SUBJECT_COUNT] = {
		[ACCESS_OWN_TASK] = "own tasks",
		[ACCESS_KERNEL_MODE] = "kernel mode",
		[ACCESS_OTHER_USERS] = "other users' tasks",
		[ACCESS_CPU] = "CPUs",
		[ACCESS_CGROUP] = "cgroups",
		[ACCESS_HARDWARE] = "hardware events",
		[ACCESS_TRACEPOINTS] = "tracepoints",
	};

	return names[subject];
}

static enum refusal try_builtin(struct perf_host *host, const char *name)
{
	const struct event event = event_builtin(host, name);

	return counter_try(host, &event);
}

static int first_online_cpu(const struct perf_host *host)
{
	int_array cpus = { 0 };
	const int cpu =
		host_list_cpus(host, "online", &cpus) == 0 && cpus.count ? cpus.items[0] : 0;

	free(cpus.items);
	return cpu;
}

static enum refusal try_cgroup(struct perf_host *host, int cpu)
{
	const int fd = mounts_open_cgroup(host, "/");

	if (fd < 0)
		return REFUSAL_NO_CGROUP;
	const enum refusal refusal =
		counter_try_on(host, target_cgroup(fd, cpu), &counter_idle_event);
	file_close(fd);
	return refusal;
}

static enum refusal try_tracepoint(struct perf_host *host)
{
	struct tracefs tracefs;
	struct event event = { 0 };
	const enum refusal refusal = tracefs_open(&tracefs, host);

	if (refusal)
		return refusal;
	const int result = tracefs_find(&tracefs, span_of("sched:sched_switch"), &event);
	tracefs_close(&tracefs);
	if (result < 0)
		return error_is_denial(result) ? REFUSAL_TRACEFS_DENIED : REFUSAL_NO_EVENT;
	return counter_try(host, &event);
}

static enum refusal judge_other_users(const struct perf_privileges *privileges,
				      enum refusal own_task)
{
	if (privileges->barrier || privileges->is_privileged || privileges->may_trace_all)
		return own_task;
	return refusal_for_other_user(privileges);
}

struct perf_access perf_access_check(struct perf_host *host)
{
	const struct perf_privileges privileges = privileges_read(host);
	const enum refusal own_task = counter_try(host, &counter_idle_event);
	const int cpu = first_online_cpu(host);

	return (struct perf_access){
		.refusals = {
			[ACCESS_OWN_TASK] = own_task,
			[ACCESS_KERNEL_MODE] = try_builtin(host, "context-switches"),
			[ACCESS_OTHER_USERS] = judge_other_users(&privileges, own_task),
			[ACCESS_CPU] = counter_try_on(host, target_cpu(cpu), &counter_idle_event),
			[ACCESS_CGROUP] = try_cgroup(host, cpu),
			[ACCESS_HARDWARE] = try_builtin(host, "cycles"),
			[ACCESS_TRACEPOINTS] = try_tracepoint(host),
		},
		.has_paranoid = privileges.has_paranoid,
		.paranoid = privileges.paranoid,
		.follows_threads = counter_can_follow_threads(host),
	};
}
