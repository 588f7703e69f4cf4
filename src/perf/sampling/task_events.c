/*
 * An inherited event cannot be mapped unless it is on one CPU, so each thread gets one for each
 * CPU. One more reports the CPU time of each heir as it ends: an event is "enabled" whenever its
 * task runs, on whichever CPU. Any CPU writes those records, so they have a ring to themselves.
 */
#include "proctop/perf/task_events.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "proctop/base/bytes.h"
#include "proctop/base/file.h"
#include "proctop/perf/record.h"
#include "proctop/perf/system.h"
#include "ring.h"

enum {
	/* A process takes about 200 bytes. Rings count against what profiles may lock. */
	RING_BYTES = 64 * 1024,
	RING_BYTES_ON_MANY_CPUS = 16 * 1024,
	MANY_CPUS = 16,
	MOST_PASSES = 4,
};

struct event_ring {
	int cpu;
	int fd;
	struct ring ring;
};

/* A followed thread is no heir, so its own CPU time has to be read. */
struct followed_thread {
	pid_t tid;
	int clock_fd;
};

struct task_events {
	int epoll_fd;
	ARRAY_OF(struct event_ring) rings; /* the first is that of the CPU times */
	pthread_mutex_t lock;		   /* of the next three */
	size_t descriptors_left;
	int_array descriptors;
	ARRAY_OF(struct followed_thread) threads;
	char spare[RING_RECORD_MOST];
};

static const struct perf_event_attr idle_event = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof idle_event,
	.config = PERF_COUNT_SW_EMULATION_FAULTS,
	.sample_type = PERF_SAMPLE_TIME,
	.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	.exclude_kernel = 1,
	.exclude_hv = 1,
	.sample_id_all = 1,
};

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct perf_system system = perf_system_real();

	return system.open(&system, attr, (struct perf_call){ tid, cpu, .leader_fd = -1 });
}

static int add_ring(struct task_events *events, int cpu, size_t size)
{
	struct perf_event_attr attr = idle_event;

	attr.watermark = 1;
	attr.wakeup_watermark = 1;
	if (!events->descriptors_left)
		return -EMFILE;
	if (!ARRAY_RESERVE(&events->rings, events->rings.count + 1))
		return -ENOMEM;

	const int fd = open_event(&attr, getpid(), cpu);
	if (fd < 0)
		return fd;

	struct event_ring *added = &events->rings.items[events->rings.count++];
	*added = (struct event_ring){ .cpu = cpu, .fd = fd };
	events->descriptors_left--;
	if (epoll_ctl(events->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return -errno;
	return ring_map(&added->ring, fd, MAX(size, (size_t)sysconf(_SC_PAGESIZE)));
}

static int add_rings(struct task_events *events, pid_t first)
{
	cpu_set_t cpus[8]; /* for 8,192 */
	cpu_set_t theirs[ARRAY_SIZE(cpus)];
	int result = 0;

	if (sched_getaffinity(0, sizeof cpus, cpus))
		return -errno;
	if (sched_getaffinity(first, sizeof theirs, theirs) == 0)
		CPU_OR_S(sizeof cpus, cpus, cpus, theirs);

	const bool are_many = CPU_COUNT_S(sizeof cpus, cpus) > MANY_CPUS;
	for (size_t cpu = 0; cpu < 8 * sizeof cpus && result == 0; cpu++) {
		if (!CPU_ISSET_S(cpu, sizeof cpus, cpus))
			continue;
		if (!events->rings.count)
			result = add_ring(events, (int)cpu, RING_BYTES);
		if (result == 0)
			result = add_ring(events, (int)cpu,
					  are_many ? RING_BYTES_ON_MANY_CPUS : RING_BYTES);
	}
	return result;
}

int task_events_open(pid_t first, size_t descriptor_limit, struct task_events **opened)
{
	struct task_events *events = calloc(1, sizeof *events);

	if (!events)
		return -ENOMEM;
	pthread_mutex_init(&events->lock, NULL);
	events->descriptors_left = descriptor_limit;
	events->epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	const int result = events->epoll_fd < 0 ? -errno : add_rings(events, first);
	if (result < 0)
		task_events_close(events);
	else
		*opened = events;
	return result;
}

static void close_all(int_array *descriptors)
{
	for (size_t i = 0; i < descriptors->count; i++)
		close(descriptors->items[i]);
	free(descriptors->items);
}

void task_events_close(struct task_events *events)
{
	if (!events)
		return;
	close_all(&events->descriptors);
	for (size_t i = 0; i < events->rings.count; i++) {
		ring_unmap(&events->rings.items[i].ring);
		close(events->rings.items[i].fd);
	}
	file_close(events->epoll_fd);
	pthread_mutex_destroy(&events->lock);
	free(events->rings.items);
	free(events->threads.items);
	free(events);
}

/*
 * The thread's clock comes first. Since it is not inherited, the kernel never trades the thread's
 * events for a child's, which it would do without regard to their order, and so mix up their
 * counts.
 */
static int open_events(const struct task_events *events, pid_t tid, int_array *opened)
{
	int fd = open_event(&idle_event, tid, -1);

	for (size_t i = 0; fd >= 0; i++) {
		struct perf_event_attr attr = idle_event;

		opened->items[opened->count++] = fd;
		if (i && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->rings.items[i - 1].fd))
			return -errno;
		if (i == events->rings.count)
			return 0;
		attr.inherit = 1;
		attr.inherit_stat = i == 0;
		attr.task = attr.comm = i > 0;
		fd = open_event(&attr, tid, events->rings.items[i].cpu);
	}
	return fd;
}

static int keep_events(struct task_events *events, pid_t tid, const int_array *opened)
{
	if (opened->count > events->descriptors_left)
		return -EMFILE;
	if (!ARRAY_RESERVE(&events->descriptors, events->descriptors.count + opened->count) ||
	    !ARRAY_PUSH(&events->threads, ((struct followed_thread){ tid, opened->items[0] })))
		return -ENOMEM;
	for (size_t i = 0; i < opened->count; i++)
		events->descriptors.items[events->descriptors.count++] = opened->items[i];
	events->descriptors_left -= opened->count;
	return 0;
}

int task_events_follow(struct task_events *events, pid_t tid)
{
	int_array opened = { 0 };
	int result = ARRAY_RESERVE(&opened, events->rings.count + 1) && opened.items
			     ? open_events(events, tid, &opened)
			     : -ENOMEM;

	pthread_mutex_lock(&events->lock);
	if (result == 0 && (result = keep_events(events, tid, &opened)) == 0)
		opened.count = 0;
	pthread_mutex_unlock(&events->lock);
	close_all(&opened);
	return result;
}

int task_events_fd(const struct task_events *events)
{
	return events->epoll_fd;
}

/* 0 for an heir. */
static int64_t take_own_time(struct task_events *events, pid_t tid)
{
	uint64_t count_and_time[2] = { 0 };

	pthread_mutex_lock(&events->lock);
	for (size_t i = 0; i < events->threads.count; i++) {
		struct followed_thread *thread = &events->threads.items[i];

		if (thread->tid == tid &&
		    read(thread->clock_fd, count_and_time, sizeof count_and_time) > 0)
			*thread = events->threads.items[--events->threads.count];
	}
	pthread_mutex_unlock(&events->lock);
	return (int64_t)count_and_time[1];
}

static bool decode_time(struct span bytes, struct task_event *event)
{
	struct bytes in = { .rest = bytes };
	struct perf_event_header header = { 0 };

	bytes_copy(&in, &header, sizeof header);
	event->kind = TASK_TIMED;
	event->pid = (pid_t)bytes_u32(&in);
	event->tid = (pid_t)bytes_u32(&in);
	bytes_u64(&in); /* the count */
	event->cpu_ns = (int64_t)(bytes_u64(&in) & INT64_MAX >> 8);
	event->time_ns = bytes_u64(&in);
	return header.type == PERF_RECORD_READ && !in.overran;
}

/* Returns how many records were lost. */
static size_t add_record(struct task_events *events, struct span bytes, task_event_array *out)
{
	const struct record_format format = record_format_of(&idle_event);
	struct task_event event = { 0 };
	struct record record;

	if (decode_time(bytes, &event))
		return !ARRAY_PUSH(out, event);
	if (record_decode(&format, bytes, &record) < 0)
		return 1;
	if (record.kind == RECORD_LOST)
		return (size_t)record.lost_samples;
	event = (struct task_event){ .pid = record.pid,
				     .tid = record.tid,
				     .time_ns = record.time_ns };
	if (record.kind == RECORD_NAME) {
		event.kind = TASK_NAMED;
		span_copy(record.name.text, event.name, sizeof event.name);
	} else if (record.kind == RECORD_FORK || record.kind == RECORD_EXIT) {
		event.kind = record.kind == RECORD_FORK ? TASK_FORKED : TASK_EXITED;
		event.parent = record.fork.parent_pid;
		event.cpu_ns = record.kind == RECORD_EXIT ? take_own_time(events, record.tid) : 0;
	} else {
		return 0;
	}
	return !ARRAY_PUSH(out, event);
}

static int compare_events(const void *left, const void *right)
{
	const struct task_event *a = left;
	const struct task_event *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->kind, b->kind);
}

/* A pass that finds nothing shows that no ring still holds the fork of a task whose exit we have.
 */
size_t task_events_drain(struct task_events *events, task_event_array *out)
{
	size_t earlier = SIZE_MAX;
	size_t lost = 0;

	out->count = 0;
	for (int pass = 0; pass < MOST_PASSES && out->count != earlier; pass++) {
		earlier = out->count;
		for (size_t i = 0; i < events->rings.count; i++) {
			struct ring *ring = &events->rings.items[i].ring;

			ring_look(ring);
			for (struct span bytes; ring_next(ring, events->spare, &bytes);)
				lost += add_record(events, bytes, out);
		}
	}
	ARRAY_SORT(out, compare_events);
	return lost;
}
