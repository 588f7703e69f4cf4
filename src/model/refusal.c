#include "proctop/model/refusal.h"

static const struct {
	enum status status;
	const char *summary;
	const char *text;
} refusals[REFUSAL_COUNT] = {
	[REFUSAL_NONE] = { STATUS_OK, "", "" },
	[REFUSAL_TURNED_OFF] = { STATUS_UNSUPPORTED, "turned off",
				 "counters are off: start without --no-counters" },
	[REFUSAL_NO_PERF] = { STATUS_UNSUPPORTED, "no perf events",
			      "this kernel or sandbox has no perf events (CONFIG_PERF_EVENTS)" },
	[REFUSAL_SECCOMP] = { STATUS_DENIED, "refused by seccomp",
			      "the container's seccomp filter forbids counters; add CAP_PERFMON" },
	[REFUSAL_NO_PMU] = { STATUS_UNSUPPORTED, "no hardware counters here",
			     "this machine has no hardware counters; a VM's host can enable them" },
	[REFUSAL_NO_EVENT] = { STATUS_UNSUPPORTED, "not on this machine",
			       "this machine cannot count that event: see --list-events" },
	[REFUSAL_CPU_ONLY] = { STATUS_UNSUPPORTED, "per CPU only",
			       "that event is counted only for whole CPUs: see the CPUs view" },
	[REFUSAL_PARANOID_TASK] = { STATUS_DENIED, "perf_event_paranoid > 2",
				    "counting needs perf_event_paranoid 2 or lower, or "
				    "CAP_SYS_ADMIN" },
	[REFUSAL_PARANOID_KERNEL] = { STATUS_DENIED, "kernel mode denied",
				      "kernel mode needs perf_event_paranoid 1 or lower, or "
				      "CAP_PERFMON" },
	[REFUSAL_PARANOID_CPU] = { STATUS_DENIED, "perf_event_paranoid > 0",
				   "a CPU or cgroup needs perf_event_paranoid 0 or lower, or "
				   "CAP_PERFMON" },
	[REFUSAL_OTHER_USER] = { STATUS_DENIED, "another user's task",
				 "another user's task: run as that user, as root or with "
				 "CAP_PERFMON" },
	[REFUSAL_POLICY] = { STATUS_DENIED, "security policy",
			     "a security policy (SELinux, lockdown) forbids counters: see dmesg" },
	[REFUSAL_DESCRIPTORS] = { STATUS_PENDING, "too many open files",
				  "too many counters are open: raise ulimit -Hn, or list fewer "
				  "tasks" },
	[REFUSAL_PMU_BUSY] = { STATUS_PENDING, "counters in use",
			       "all counters are in use: stop other profilers or the NMI "
			       "watchdog" },
	[REFUSAL_CHURN] = { STATUS_PENDING, "threads kept changing",
			    "a process starts threads so fast that some may not be counted" },
	[REFUSAL_NO_CGROUP] = { STATUS_UNSUPPORTED, "no perf cgroup",
				"this cgroup cannot be counted: it has no perf_event controller" },
	[REFUSAL_GONE] = { STATUS_UNSUPPORTED, "ended or offline",
			   "the task or cgroup is gone, or the CPU is offline" },
	[REFUSAL_NOT_LOCAL] = { STATUS_UNSUPPORTED, "in another namespace",
				"these processes are in another PID namespace: run proctop there" },
	[REFUSAL_PROTECTED] = { STATUS_DENIED, "protected task",
				"only root may count a setuid or otherwise protected program" },
	[REFUSAL_OTHER_CPU] = { STATUS_NONE, "counted on other CPUs",
				"that event is counted on other CPUs" },
	[REFUSAL_KERNEL_ONLY] = { STATUS_UNSUPPORTED, "kernel mode only",
				  "that event happens in kernel mode only: drop the :u" },
	[REFUSAL_NO_TRACEFS] = { STATUS_UNSUPPORTED, "tracefs not mounted",
				 "tracepoints need: mount -t tracefs none /sys/kernel/tracing" },
	[REFUSAL_TRACEFS_DENIED] = { STATUS_DENIED, "tracefs unreadable",
				     "tracefs is unreadable: run as root, or remount it with "
				     "gid=,mode=750" },
	[REFUSAL_DETACHED] = { STATUS_PENDING, "counters detached",
			       "counting has stopped: the task ran a setuid program, or is "
			       "ending" },
	[REFUSAL_NEW_THREADS] = { STATUS_PENDING, "new threads missed",
				  "before Linux 5.13, new threads are counted from the next "
				  "refresh" },
	[REFUSAL_REOPENED] = { STATUS_PENDING, "counters reopened",
			       "a CPU or cgroup came or went, so some time was not counted" },
	[REFUSAL_NO_MEMORY] = { STATUS_PENDING, "out of memory",
				"no memory for more counters: list fewer tasks or events" },
	[REFUSAL_NOT_CHOSEN] = { STATUS_UNSUPPORTED, "its events are not counted",
				 "this ratio needs both of its events: give them to -e" },
	[REFUSAL_LOCKED_MEMORY] = { STATUS_DENIED, "locked-memory limit",
				    "no more memory may be locked: end other profilers or raise "
				    "ulimit -l" },
	[REFUSAL_THREAD_ENDED] = { STATUS_PENDING, "a thread ended",
				   "a thread ended, and its last moments were not counted" },
	[REFUSAL_PARANOID_KERNEL_ADMIN] = { STATUS_DENIED, "kernel mode denied",
					    "kernel mode needs perf_event_paranoid 1 or lower, or "
					    "CAP_SYS_ADMIN" },
	[REFUSAL_PARANOID_CPU_ADMIN] = { STATUS_DENIED, "perf_event_paranoid > 0",
					 "CPUs and cgroups need perf_event_paranoid <= 0, or "
					 "CAP_SYS_ADMIN" },
	[REFUSAL_OTHER_USER_ADMIN] = { STATUS_DENIED, "another user's task",
				       "another user's task: run as root" },
};

const char *refusal_text(enum refusal refusal)
{
	return refusals[refusal].text;
}

const char *refusal_summary(enum refusal refusal)
{
	return refusals[refusal].summary;
}

enum status refusal_status(enum refusal refusal)
{
	return refusals[refusal].status;
}

bool refusal_yields_to_proc(enum refusal refusal)
{
	const refusal_set yielding = REFUSAL_BIT(REFUSAL_NO_PERF) | REFUSAL_BIT(REFUSAL_SECCOMP) |
				     REFUSAL_BIT(REFUSAL_PARANOID_TASK) |
				     REFUSAL_BIT(REFUSAL_PARANOID_KERNEL) |
				     REFUSAL_BIT(REFUSAL_PARANOID_KERNEL_ADMIN) |
				     REFUSAL_BIT(REFUSAL_POLICY) | REFUSAL_BIT(REFUSAL_PROTECTED);

	return yielding & REFUSAL_BIT(refusal);
}
