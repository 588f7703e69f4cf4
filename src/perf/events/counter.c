#include "counter.h"

#include <errno.h>

#include "machine.h"

const struct event counter_idle_event = {
	.scale = 1,
	.modes = EVENT_MODE_USER,
	.code_count = 1,
	.codes = { { PERF_TYPE_SOFTWARE, PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_EMULATION_FAULTS } } },
};

static struct perf_event_attr make_attr(const struct event_code *code, unsigned modes,
					bool is_leader, bool follows_threads)
{
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_user = modes && !(modes & EVENT_MODE_USER),
		.exclude_kernel = modes && !(modes & EVENT_MODE_KERNEL),
		.exclude_hv = modes && !(modes & EVENT_MODE_HYPERVISOR),
		.inherit = follows_threads,
		/*
		 * The check that a group fits the PMU skips disabled members, and a group that
		 * does not fit reads zeros for ever. Arm's check skips a disabled leader too,
		 * unless an exec would enable it.
		 */
		.disabled = is_leader,
		.enable_on_exec = is_leader,
	};

	if (follows_threads)
		perf_attr_set_inherit_thread(&attr);
	return attr;
}

/* Only an answer about the feature is kept: a refusal for another reason may pass. */
static bool probe(struct perf_host *host, _Atomic enum support *known, bool follows_threads,
		  unsigned long flags)
{
	if (*known == SUPPORT_UNKNOWN) {
		const struct perf_event_attr attr =
			make_attr(counter_idle_event.codes, EVENT_MODE_USER, true, follows_threads);
		const int result =
			host_try_open(host, &attr, target_call(target_self(TARGET_ANY_CPU), flags));

		if (result == 0 || result == -EINVAL)
			*known = result == 0 ? SUPPORT_PRESENT : SUPPORT_ABSENT;
	}
	return *known != SUPPORT_ABSENT;
}

unsigned long counter_open_flags(struct perf_host *host)
{
	const unsigned long flag = PERF_FLAG_FD_CLOEXEC; /* Linux 3.14 */

	return probe(host, &host->cloexec_flag, false, flag) ? flag : 0;
}

/* One probe for both of its needs: inherit_thread, and inheritance along with a group read. */
bool counter_can_follow_threads(struct perf_host *host)
{
	return probe(host, &host->thread_inheritance, true, counter_open_flags(host));
}

static int open_in_modes(struct opener *opener, struct target target, const struct event_code *code,
			 unsigned modes, int leader_fd)
{
	struct perf_system *system = opener->host->system;

	if (opener->descriptors >= opener->descriptor_limit)
		return -EMFILE;

	struct perf_event_attr attr =
		make_attr(code, modes, leader_fd < 0, opener->follows_threads);
	struct perf_call call = target_call(target, counter_open_flags(opener->host));

	/* Old kernels refuse to read inherited events as a group. */
	if (opener->is_command) {
		attr.inherit = true;
		attr.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
	}
	call.leader_fd = leader_fd;
	const int fd = system->open(system, &attr, call);
	if (fd >= 0)
		opener->descriptors++;
	return fd;
}

void counter_close(struct opener *opener, int fd)
{
	host_close(opener->host, fd);
	opener->descriptors--;
}

/* A cgroup without the controller gives the same errors as an event that does not exist. */
static bool takes_no_event(struct opener *opener, struct target target)
{
	const int fd = open_in_modes(opener, target, counter_idle_event.codes, EVENT_MODE_USER, -1);

	if (fd >= 0)
		counter_close(opener, fd);
	return fd == -ENOENT || fd == -EINVAL;
}

static enum refusal explain(struct opener *opener, struct target target, unsigned modes, int error)
{
	const bool wants_kernel = !modes || modes & EVENT_MODE_KERNEL;
	const enum refusal refusal =
		diagnose(&opener->diagnosis, opener->host, target, wants_kernel, error);

	if (refusal == REFUSAL_NO_EVENT && target.kind == TARGET_CGROUP &&
	    takes_no_event(opener, target))
		return REFUSAL_NO_CGROUP;
	return refusal;
}

static bool cannot_tell_modes_apart(const struct event *event, int error)
{
	return error == -EOPNOTSUPP || (error == -EINVAL && event->source > EVENT_SOURCE_CORE);
}

static struct counter fall_back_to_user_mode(struct opener *opener, struct target target,
					     const struct event *event,
					     const struct event_code *code, int leader_fd)
{
	const int fd = open_in_modes(opener, target, code, EVENT_MODE_USER, leader_fd);

	if (fd >= 0 && event->user_share == EVENT_USER_ALL)
		return (struct counter){ fd, REFUSAL_NONE };
	if (fd >= 0 || cannot_tell_modes_apart(event, fd))
		return (struct counter){ fd, explain(opener, target, 0, -EACCES) };
	return (struct counter){ fd, explain(opener, target, EVENT_MODE_USER, fd) };
}

struct counter counter_open(struct opener *opener, struct target target, const struct event *event,
			    const struct event_code *code, int leader_fd)
{
	const bool needs_kernel = event->user_share == EVENT_USER_NONE;

	if (needs_kernel && event->modes && !(event->modes & EVENT_MODE_KERNEL))
		return (struct counter){ -EOPNOTSUPP, REFUSAL_KERNEL_ONLY };
	if (event->source == EVENT_SOURCE_UNCORE && target.kind != TARGET_CPU)
		return (struct counter){ -EOPNOTSUPP, REFUSAL_CPU_ONLY };

	const int fd = open_in_modes(opener, target, code, event->modes, leader_fd);
	if (fd >= 0)
		return (struct counter){ fd, REFUSAL_NONE };
	if (error_is_denial(fd) && !event->modes && !needs_kernel)
		return fall_back_to_user_mode(opener, target, event, code, leader_fd);
	return (struct counter){ fd, explain(opener, target, event->modes, fd) };
}

enum refusal counter_try_on(struct perf_host *host, struct target target, const struct event *event)
{
	struct opener opener = { .host = host, .descriptor_limit = SIZE_MAX };
	enum refusal refusal = event->refusal;

	for (size_t i = 0; i < event->code_count; i++) {
		const struct counter counter =
			counter_open(&opener, target, event, &event->codes[i], -1);

		if (counter.fd >= 0) {
			counter_close(&opener, counter.fd);
			return REFUSAL_NONE;
		}
		refusal = counter.refusal;
	}
	return refusal;
}

static int first_cpu(const char *list)
{
	struct span rest = span_of(list);
	struct span range = span_cut(&rest, ',');
	uint64_t cpu;

	return span_to_u64(span_cut(&range, '-'), &cpu) && cpu <= HIGHEST_CPU ? (int)cpu : 0;
}

enum refusal counter_try(struct perf_host *host, const struct event *event)
{
	if (event->source == EVENT_SOURCE_UNCORE)
		return counter_try_on(host, target_cpu(first_cpu(event->cpus)), event);
	return counter_try_on(host, target_self(TARGET_ANY_CPU), event);
}
