#include "fake_kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

#define PMUS "sys/bus/event_source/devices/"
/* Declares `fd`. */
#define FOR_EACH_OPEN(kernel)                         \
	for (int fd = 0; fd < FAKE_EVENT_LIMIT; fd++) \
		if ((kernel)->events[fd].is_open)

static struct fake_kernel *kernel_of(struct perf_system *system)
{
	return CONTAINER_OF(system, struct fake_kernel, system);
}

static bool is_task(struct perf_call call)
{
	return call.pid >= 0 && !(call.flags & PERF_FLAG_PID_CGROUP);
}

static bool is_core(uint32_t pmu)
{
	return pmu == FAKE_BIG || pmu == FAKE_SMALL;
}

static bool serves(const struct fake_kernel *kernel, uint32_t pmu, int cpu)
{
	return kernel->cores != FAKE_HYBRID || !is_core(pmu) || cpu < 0 ||
	       (pmu == FAKE_SMALL) == (cpu >= 2);
}

static uint32_t pmu_of(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
		return attr->type;
	return attr->config >> 32 ? (uint32_t)(attr->config >> 32) : FAKE_BIG;
}

static bool has_inherit_thread(const struct perf_event_attr *attr)
{
	struct perf_event_attr with = *attr;

	perf_attr_set_inherit_thread(&with);
	return memcmp((const char *)&with, (const char *)attr, sizeof with) == 0;
}

static int check_arguments(const struct fake_kernel *kernel, const struct perf_event_attr *attr,
			   struct perf_call call)
{
	if (kernel->barrier)
		return kernel->barrier;
	if (call.flags > 15 || (kernel->lacks_cloexec_flag && call.flags & PERF_FLAG_FD_CLOEXEC))
		return -EINVAL;
	if (!kernel->is_privileged && kernel->paranoid > 2)
		return -EACCES;
	if ((kernel->lacks_inherit_thread && has_inherit_thread(attr)) ||
	    (kernel->refuses_inherited_groups && attr->inherit))
		return -EINVAL;
	if (!kernel->is_privileged && kernel->paranoid > 1 && !attr->exclude_kernel)
		return -EACCES;
	return fake_open_count(kernel) < kernel->descriptor_limit ? 0 : -EMFILE;
}

static int check_event(const struct fake_kernel *kernel, const struct perf_event_attr *attr,
		       struct perf_call call)
{
	const uint32_t pmu = pmu_of(attr);
	const uint32_t lacking = kernel->lacking | (pmu == FAKE_SMALL ? kernel->small_lacking : 0);

	if (is_core(pmu) && (kernel->cores == FAKE_NO_PMU || !serves(kernel, pmu, call.cpu)))
		return -ENOENT;
	/* As on x86, where the error for a lacking event may be that for a full group. */
	if (attr->type == PERF_TYPE_HARDWARE && lacking >> (attr->config & 31) & 1)
		return -EINVAL;
	if ((pmu == FAKE_MSR || pmu == FAKE_POWER) && attr->exclude_kernel)
		return -EINVAL;
	return pmu == FAKE_POWER && call.pid != -1 ? -EINVAL : 0;
}

static int check_target(const struct fake_kernel *kernel, struct perf_call call)
{
	if (is_task(call) && call.pid)
		return call.pid == kernel->zombie ? -ESRCH : kernel->task_error;
	if (is_task(call))
		return 0;
	if (call.flags & PERF_FLAG_PID_CGROUP && kernel->cgroup_error)
		return kernel->cgroup_error;
	return !kernel->is_privileged && kernel->paranoid > 0 ? -EACCES : 0;
}

static int check_group(const struct fake_kernel *kernel, const struct perf_event_attr *attr,
		       int leader)
{
	const uint32_t pmu = pmu_of(attr);
	size_t taken = 0;

	assert_int_equal(attr->disabled, leader < 0);
	if (leader < 0 || pmu == PERF_TYPE_SOFTWARE)
		return 0;
	assert_false(kernel->events[leader].is_enabled);
	if (is_core(pmu) && kernel->events[leader].pmu != pmu)
		return -EINVAL;
	FOR_EACH_OPEN(kernel)
	{
		taken += kernel->events[fd].leader == leader && is_core(kernel->events[fd].pmu);
	}
	return is_core(pmu) && taken >= kernel->counters ? -EINVAL : 0;
}

static int fake_open(struct perf_system *system, const struct perf_event_attr *attr,
		     struct perf_call call)
{
	struct fake_kernel *kernel = kernel_of(system);
	int fd = 0;
	int result = check_arguments(kernel, attr, call);

	kernel->calls++;
	result = result ? result : check_event(kernel, attr, call);
	result = result ? result : check_target(kernel, call);
	result = result ? result : check_group(kernel, attr, call.leader_fd);
	if (result)
		return result;
	while (kernel->events[fd].is_open)
		fd++;
	kernel->events[fd] = (struct fake_event){
		.is_open = true,
		.attr = *attr,
		.call = call,
		.leader = call.leader_fd < 0 ? fd : call.leader_fd,
		.pmu = pmu_of(attr),
	};
	return fd;
}

static int fake_enable(struct perf_system *system, int fd)
{
	struct fake_kernel *kernel = kernel_of(system);

	kernel->events[fd].is_enabled = true;
	if (kernel->births) {
		/* Each newborn takes the place of the one before. */
		tree_remove(kernel->tree, "proc/%d/task", FAKE_PID);
		fake_add_thread(kernel, FAKE_PID);
		fake_add_thread(kernel, FAKE_PID + kernel->births--);
	}
	return 0;
}

/* Members come in the order of their descriptors, which tests never free out of turn. */
static int fake_read(struct perf_system *system, int leader, uint64_t *words, size_t most)
{
	struct fake_kernel *kernel = kernel_of(system);
	size_t length = 3;

	if (kernel->failing_reads) {
		kernel->failing_reads--;
		return -ECHILD;
	}
	FOR_EACH_OPEN(kernel)
	{
		if (kernel->events[fd].leader == leader && length < most)
			words[length++] = kernel->events[fd].count;
	}
	words[0] = length - 3;
	words[1] = kernel->events[leader].enabled_ns;
	words[2] = kernel->events[leader].running_ns;
	return (int)length;
}

static void fake_close(struct perf_system *system, int fd)
{
	assert_true(kernel_of(system)->events[fd].is_open);
	kernel_of(system)->events[fd].is_open = false;
}

static bool fake_has_task(struct perf_system *system, pid_t tid)
{
	(void)system;
	return tid >= FAKE_PID;
}

static bool fake_is_cgroup(struct perf_system *system, int fd)
{
	(void)system;
	return fd >= 0;
}

static int64_t fake_cpu_time_ns(struct perf_system *system, pid_t pid, pid_t tid)
{
	(void)pid;
	(void)tid;
	return kernel_of(system)->cpu_time_ns;
}

static void write_status(const struct fake_kernel *kernel, const char *who,
			 const char *capabilities)
{
	char status[128];

	string_printf(status, sizeof status, "Uid:\t%u\t0\t0\t0\nCapEff:\t%s\nSeccomp:\t0\n",
		      getuid(), capabilities);
	tree_write(kernel->tree, status, "proc/%s/status", who);
}

int fake_setup(void **state)
{
	struct fake_kernel *kernel = calloc(1, sizeof *kernel);

	assert_non_null(kernel);
	kernel->system =
		(struct perf_system){ fake_open,     fake_enable,    fake_read,	      fake_close,
				      fake_has_task, fake_is_cgroup, fake_cpu_time_ns };
	kernel->tree = tree_new();
	kernel->counters = 4;
	kernel->descriptor_limit = FAKE_EVENT_LIMIT;
	kernel->is_privileged = true;
	write_status(kernel, "self", "0000004000000000");
	write_status(kernel, "100", "0");
	fake_add_thread(kernel, FAKE_PID);
	tree_write(kernel->tree, "2\n", "proc/sys/kernel/perf_event_paranoid");
	tree_write(kernel->tree, "1 0 0:1 / /cg rw shared:1 - cgroup2 none rw\n",
		   "proc/self/mountinfo");
	tree_mkdir(kernel->tree, "cg/job");
	tree_write(kernel->tree, "0-3\n", "sys/devices/system/cpu/possible");
	tree_write(kernel->tree, "0-3\n", "sys/devices/system/cpu/online");
	*state = kernel;
	return 0;
}

int fake_teardown(void **state)
{
	struct fake_kernel *kernel = *state;
	const size_t left_open = fake_open_count(kernel);

	perf_host_free(kernel->host);
	tree_free(kernel->tree);
	free(kernel);
	return left_open ? -1 : 0;
}

static void add_pmu(const struct tree *tree, const char *name, int type)
{
	char number[16];

	tree_write(tree, string_printf(number, sizeof number, "%d\n", type), PMUS "%s/type", name);
	tree_write(tree, "config:0-7,32-35\n", PMUS "%s/format/event", name);
}

static void add_core(const struct tree *tree, const char *name, int type, const char *cpus)
{
	add_pmu(tree, name, type);
	tree_write(tree, "config:8-15\n", PMUS "%s/format/umask", name);
	tree_write(tree, "config:18\n", PMUS "%s/format/edge", name);
	tree_write(tree, "config1:0-15\n", PMUS "%s/format/ldlat", name);
	tree_write(tree, "event=0xcd,umask=0x1,ldlat=3\n", PMUS "%s/events/mem-loads", name);
	if (cpus)
		tree_write(tree, cpus, PMUS "%s/cpus", name);
}

struct perf_host *fake_boot(struct fake_kernel *kernel, enum fake_cores cores)
{
	const struct tree *tree = kernel->tree;

	tree_write(tree, "1\n", PMUS "software/type");
	add_pmu(tree, "msr", FAKE_MSR);
	tree_write(tree, "event=0x00\n", PMUS "msr/events/tsc");
	add_pmu(tree, "power", FAKE_POWER);
	tree_write(tree, "0,2\n", PMUS "power/cpumask");
	tree_write(tree, "event=0x02\n", PMUS "power/events/energy-pkg");
	tree_write(tree, "2.5e-1\n", PMUS "power/events/energy-pkg.scale");
	tree_write(tree, "Joules\n", PMUS "power/events/energy-pkg.unit");
	if (cores == FAKE_ONE_PMU)
		add_core(tree, "cpu", FAKE_BIG, NULL);
	if (cores == FAKE_HYBRID) {
		add_core(tree, "cpu_core", FAKE_BIG, "0-1\n");
		add_core(tree, "cpu_atom", FAKE_SMALL, "2-3\n");
	}
	kernel->cores = cores;
	kernel->host = perf_host_new_on(&kernel->system, tree->root);
	assert_non_null(kernel->host);
	return kernel->host;
}

void fake_add_thread(const struct fake_kernel *kernel, pid_t tid)
{
	tree_mkdir(kernel->tree, "proc/%d/task/%d", FAKE_PID, tid);
}

void fake_drop_privileges(struct fake_kernel *kernel, int paranoid)
{
	char number[16];

	kernel->is_privileged = false;
	kernel->paranoid = paranoid;
	write_status(kernel, "self", "0");
	tree_write(kernel->tree, string_printf(number, sizeof number, "%d\n", paranoid),
		   "proc/sys/kernel/perf_event_paranoid");
}

/* Going offline freezes a CPU's events for good, and takes its groups apart. */
void fake_set_online(struct fake_kernel *kernel, int cpu, bool is_online)
{
	char list[32] = "";

	kernel->offline[cpu] = !is_online;
	for (int i = 0; i < FAKE_CPUS; i++)
		if (!kernel->offline[i])
			string_append(list, sizeof list, "%s%d", list[0] ? "," : "", i);
	tree_write(kernel->tree, list, "sys/devices/system/cpu/online");
	tree_write(kernel->tree, is_online ? "1" : "0", "sys/devices/system/cpu/cpu%d/online", cpu);
	FOR_EACH_OPEN(kernel)
	{
		struct fake_event *event = &kernel->events[fd];

		if (!is_online && event->call.cpu == cpu && !is_task(event->call)) {
			event->is_frozen = true;
			event->leader = fd;
		}
	}
}

static bool is_enabled_for(const struct fake_event *leader, struct fake_slice slice)
{
	if (!leader->is_enabled || leader->is_frozen)
		return false;
	if (is_task(leader->call))
		return leader->call.pid == slice.tid;
	return leader->call.cpu == slice.cpu && (leader->call.pid == -1 || slice.in_cgroup);
}

void fake_run(struct fake_kernel *kernel, struct fake_slice slice)
{
	kernel->cpu_time_ns += (int64_t)slice.ns;
	FOR_EACH_OPEN(kernel)
	{
		struct fake_event *event = &kernel->events[fd];
		const struct fake_event *leader = &kernel->events[event->leader];
		const uint64_t running_ns =
			slice.ns - (is_core(leader->pmu) ? slice.waiting_ns : 0);

		if (!is_enabled_for(leader, slice))
			continue;
		event->enabled_ns += slice.ns;
		if ((leader->call.cpu >= 0 && leader->call.cpu != slice.cpu) ||
		    !serves(kernel, leader->pmu, slice.cpu))
			continue;
		event->running_ns += running_ns;
		event->count += running_ns;
	}
}

void fake_detach_all(struct fake_kernel *kernel)
{
	FOR_EACH_OPEN(kernel)
	{
		kernel->events[fd].is_frozen = true;
	}
}

size_t fake_open_count(const struct fake_kernel *kernel)
{
	size_t count = 0;

	FOR_EACH_OPEN(kernel)
	{
		count++;
	}
	return count;
}

size_t fake_group_count(const struct fake_kernel *kernel)
{
	size_t count = 0;

	FOR_EACH_OPEN(kernel)
	{
		count += kernel->events[fd].leader == fd;
	}
	return count;
}

const struct fake_event *fake_find(const struct fake_kernel *kernel, uint32_t type, uint64_t config)
{
	FOR_EACH_OPEN(kernel)
	{
		if (kernel->events[fd].attr.type == type &&
		    kernel->events[fd].attr.config == config)
			return &kernel->events[fd];
	}
	fail();
	return NULL;
}
