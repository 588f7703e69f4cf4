/* What to sample on, and how to open it on one target. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "perf/events/counter.h"
#include "perf/events/event_name.h"
#include "perf/events/machine.h"
#include "proctop/base/file.h"
#include "sampler_parts.h"

enum {
	/* Not 1000, so as not to fall in step with timers. */
	SAMPLES_PER_S = 999,
	SAMPLES_PER_S_IN_ALL = 64 * SAMPLES_PER_S,

	/* A sample with the deepest chain of callers. */
	SAMPLE_ROOM = 1024,
	LONGEST_STACK_COPY = 32 * 1024,
	SHORTEST_STACK_COPY = 8 * 1024,
	FEWEST_COPIES_IN_A_RING = 16,
	MOST_FILLINGS_PER_S = 10,
};

/* A large machine is sampled more thinly, and the kernel lowers its own limit under load. */
static uint64_t frequency(const struct perf_sampler *sampler)
{
	const struct path path =
		host_path(sampler->host, "/proc/sys/kernel/perf_event_max_sample_rate");
	const uint64_t shared = SAMPLES_PER_S_IN_ALL / MAX(sampler->rings.count, 1);
	int64_t most = SAMPLES_PER_S;

	(void)file_read_number(AT_FDCWD, path.text, &most);
	return MIN(CLAMP(shared, SAMPLES_PER_S / 10, SAMPLES_PER_S), (uint64_t)MAX(most, 1));
}

static int open_code(const struct perf_sampler *sampler, struct perf_event_attr attr,
		     const struct event_code *code, struct target target)
{
	attr.type = code->type;
	attr.config = code->config[0];
	return sampler->host->system->open(sampler->host->system, &attr,
					   target_call(target, counter_open_flags(sampler->host)));
}

static int try_on_self(const struct perf_sampler *sampler)
{
	const int fd = open_code(sampler, sampler->attr, sampler->event.codes,
				 target_self(TARGET_ANY_CPU));

	if (fd >= 0)
		host_close(sampler->host, fd);
	return MIN(fd, 0);
}

static void set_stack_copy(struct perf_event_attr *attr, uint32_t length)
{
	const uint64_t fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	attr->sample_type = length ? attr->sample_type | fields : attr->sample_type & ~fields;
	attr->sample_regs_user = length ? OWN_REGISTER_MASK : 0;
	attr->sample_stack_user = length;
}

/* Gives up one thing that the error may be about; false if there is none left. */
static bool ask_for_less(struct perf_event_attr *attr, int error)
{
	if (error_is_denial(error) && !attr->exclude_kernel)
		attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
	else if (error == -EINVAL && attr->mmap2) /* both came with Linux 3.16 */
		attr->mmap2 = attr->comm_exec = 0;
	else if ((error == -EINVAL || error == -ENOSYS) && attr->sample_stack_user)
		set_stack_copy(attr, 0);
	else
		return false;
	return true;
}

static enum refusal try_event(struct perf_sampler *sampler, const char *name)
{
	int result;

	sampler->event = event_builtin(sampler->host, name);
	sampler->attr = (struct perf_event_attr){
		.size = sizeof sampler->attr,
		.sample_freq = frequency(sampler),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CALLCHAIN,
		.freq = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
	};
	if (sampler->copies_stacks)
		set_stack_copy(&sampler->attr, LONGEST_STACK_COPY);
	if (!sampler->event.code_count)
		return REFUSAL_NO_PMU;
	do
		result = try_on_self(sampler);
	while (result < 0 && ask_for_less(&sampler->attr, result));
	return result < 0 ? diagnose(&sampler->diagnosis, sampler->host,
				     target_self(TARGET_ANY_CPU), false, result)
			  : REFUSAL_NONE;
}

enum refusal sampler_choose_event(struct perf_sampler *sampler)
{
	const enum refusal refusal =
		try_event(sampler, "cycles") ? try_event(sampler, "cpu-clock") : REFUSAL_NONE;

	if (refusal)
		return refusal;
	string_printf(sampler->state.event, sizeof sampler->state.event, "%s%s",
		      sampler->event.base, sampler->attr.exclude_kernel ? ":u" : "");
	if (sampler->attr.exclude_kernel)
		sampler->state.gaps |=
			REFUSAL_BIT(diagnose(&sampler->diagnosis, sampler->host,
					     target_self(TARGET_ANY_CPU), true, -EACCES));
	return REFUSAL_NONE;
}

/* The kernel takes room for the whole copy, however little of the stack is in use. */
size_t sampler_fit_event(struct perf_sampler *sampler, size_t ring_size)
{
	struct perf_event_attr *attr = &sampler->attr;
	const size_t copy = MIN(attr->sample_stack_user, ring_size / FEWEST_COPIES_IN_A_RING);

	set_stack_copy(attr, copy < SHORTEST_STACK_COPY ? 0 : (uint32_t)copy);

	const size_t size = SAMPLE_ROOM + attr->sample_stack_user;
	if (attr->sample_stack_user)
		attr->sample_freq =
			MIN(attr->sample_freq, ring_size / size * MOST_FILLINGS_PER_S - 1);
	sampler->format = record_format_of(attr);
	return size;
}

/* A hybrid processor has a code for each kind of core, and a CPU takes only its own. */
static int open_at(struct perf_sampler *sampler, const struct perf_event_attr *attr,
		   struct target target, const struct cpu_ring *ring)
{
	int fd = -ENOENT;

	if (sampler->rings.count + sampler->descriptors.count >= sampler->descriptor_limit)
		return -EMFILE;
	if (!ARRAY_RESERVE(&sampler->descriptors, sampler->descriptors.count + 1))
		return -ENOMEM;
	target.cpu = ring->cpu;
	for (size_t i = 0; i < sampler->event.code_count && (fd == -ENOENT || fd == -EINVAL); i++)
		fd = open_code(sampler, *attr, &sampler->event.codes[i], target);
	if (fd < 0)
		return fd;
	sampler->descriptors.items[sampler->descriptors.count++] = (struct pollfd){ .fd = fd };
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ? -errno : 0;
}

enum refusal sampler_attach(struct perf_sampler *sampler, struct target target, enum reach reach)
{
	const size_t earlier = sampler->descriptors.count;
	struct perf_event_attr attr = sampler->attr;
	int result = 0;

	attr.inherit = reach != REACH_THREAD;
	if (reach == REACH_NEW_THREADS)
		perf_attr_set_inherit_thread(&attr);
	/* A CPU that has gone offline meanwhile is no reason to give up the others. */
	for (size_t i = 0; i < sampler->rings.count && (!result || result == -ENODEV); i++)
		result = open_at(sampler, &attr, target, &sampler->rings.items[i]);
	if ((!result || result == -ENODEV) && sampler->descriptors.count > earlier) {
		sampler->is_sampling = true;
		return REFUSAL_NONE;
	}
	while (sampler->descriptors.count > earlier)
		host_close(sampler->host,
			   sampler->descriptors.items[--sampler->descriptors.count].fd);
	sampler->diagnosis.has_owner = false;
	target.cpu = sampler->rings.items[0].cpu;
	return diagnose(&sampler->diagnosis, sampler->host, target, false, result);
}
