#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "perf/events/counter.h"
#include "perf/events/machine.h"
#include "perf/events/mounts.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/number_list.h"
#include "sampler_parts.h"

#define SHORTEST_DRAIN_NS (2 * NS_PER_MS)
#define LONGEST_DRAIN_NS (100 * NS_PER_MS)
#define THINNING_WINDOW_NS (200 * NS_PER_MS)

enum {
	/* What the kernel lets any user lock for each CPU, beyond ulimit -l. */
	RING_BYTES = 512 * 1024,
	/*
	 * Copies of stacks can use more, where ulimit -l allows it. The size sets the rate: a
	 * sample can take 20 microseconds on a VM, so twice this would cost the target over 2%.
	 */
	LARGEST_RING_BYTES = 2 << 20,
	LARGE_RINGS_BYTES_IN_ALL = 32 << 20,
	DRAINS_PER_FILLING = 4,

	/* Past the first, samples lose their copies; past the second, the rings are left to fill.
	 */
	BACKLOG_WITH_COPIES_BYTES = 32 << 20,
	BACKLOG_BYTES = 48 << 20,
	IDLE_QUEUE_BYTES = 16 << 20,
};

static void close_rings(struct perf_sampler *sampler)
{
	while (sampler->rings.count) {
		struct cpu_ring *ring = &sampler->rings.items[--sampler->rings.count];

		ring_unmap(&ring->ring);
		host_close(sampler->host, ring->fd);
	}
}

static enum refusal add_ring(struct perf_sampler *sampler, int cpu)
{
	struct opener opener = { .host = sampler->host, .descriptor_limit = 1 };

	if (sampler->rings.count >= sampler->descriptor_limit)
		return REFUSAL_DESCRIPTORS;
	if (!ARRAY_RESERVE(&sampler->rings, sampler->rings.count + 1))
		return REFUSAL_NO_MEMORY;

	const struct counter holder = counter_open(&opener, target_self(cpu), &counter_idle_event,
						   counter_idle_event.codes, -1);
	if (holder.fd < 0)
		return holder.refusal;
	sampler->rings.items[sampler->rings.count++] =
		(struct cpu_ring){ .cpu = cpu, .fd = holder.fd };
	return REFUSAL_NONE;
}

static enum refusal open_rings(struct perf_sampler *sampler, const int_array *wanted)
{
	int_array online = { 0 };
	enum refusal refusal = host_list_cpus(sampler->host, "online", &online) < 0
				       ? REFUSAL_NO_PERF
				       : REFUSAL_NONE;

	for (size_t i = 0; i < online.count && !refusal; i++)
		if (!wanted->count || number_list_has(wanted, online.items[i]))
			refusal = add_ring(sampler, online.items[i]);
	free(online.items);
	return refusal || sampler->rings.count ? refusal : REFUSAL_GONE;
}

static int map_rings_of(struct perf_sampler *sampler, size_t size)
{
	int result = 0;

	for (size_t i = 0; i < sampler->rings.count && result == 0; i++)
		result = ring_map(&sampler->rings.items[i].ring, sampler->rings.items[i].fd, size);
	for (size_t i = 0; i < sampler->rings.count && result < 0; i++)
		ring_unmap(&sampler->rings.items[i].ring);
	return result;
}

static size_t wanted_ring_size(const struct perf_sampler *sampler)
{
	size_t size = sampler->attr.sample_stack_user ? LARGEST_RING_BYTES : RING_BYTES;

	while (size > RING_BYTES && size * sampler->rings.count > LARGE_RINGS_BYTES_IN_ALL)
		size /= 2;
	return size;
}

/* The user's other profilers draw on the same allowance, so only trying tells what is left. */
static enum refusal map_rings(struct perf_sampler *sampler)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	int result = -ENOMEM;

	for (size_t size = MAX(wanted_ring_size(sampler), page); size >= page; size /= 2) {
		if ((result = map_rings_of(sampler, size)) < 0)
			continue;

		const size_t samples = size / sampler_fit_event(sampler, size);
		const int64_t filling_ns =
			(int64_t)samples * NS_PER_S / (int64_t)sampler->attr.sample_freq;
		sampler->state.drain_ns =
			CLAMP(filling_ns / DRAINS_PER_FILLING, SHORTEST_DRAIN_NS, LONGEST_DRAIN_NS);
		return REFUSAL_NONE;
	}
	return result == -ENOMEM ? REFUSAL_NO_MEMORY : REFUSAL_LOCKED_MEMORY;
}

static enum refusal attach_to_cgroup(struct perf_sampler *sampler, const char *cgroup)
{
	const int fd = mounts_open_cgroup(sampler->host, cgroup);
	const enum refusal refusal =
		fd < 0 ? REFUSAL_NO_CGROUP
		       : sampler_attach(sampler, target_cgroup(fd, 0), REACH_THREAD);

	file_close(fd);
	return refusal;
}

/* This takes one event for each CPU, where tasks take that for each of their threads. */
static void attach_widely(struct perf_sampler *sampler, const struct profile_demand *demand)
{
	if (demand->takes_all_tasks)
		sampler->state.refusal = sampler_attach(sampler, target_cpu(0), REACH_THREAD);
	else if (demand->cgroup)
		sampler->state.refusal = attach_to_cgroup(sampler, demand->cgroup->chars);
	sampler->is_wide = sampler->is_sampling;
}

struct perf_sampler *perf_sampler_open(struct perf_host *host, const struct profile_demand *demand,
				       size_t descriptor_limit, bool copies_stacks)
{
	struct perf_sampler *sampler = calloc(1, sizeof *sampler);

	if (!sampler)
		return NULL;
	sampler->host = host;
	sampler->descriptor_limit = descriptor_limit;
	sampler->copies_stacks = copies_stacks && OWN_MACHINE != EM_NONE;
	sampler->thinning.since_ns = clock_now_ns();
	sampler->takes_children = demand->takes_children;
	sampler->reach = demand->takes_children || !counter_can_follow_threads(host)
				 ? REACH_DESCENDANTS
				 : REACH_NEW_THREADS;

	enum refusal refusal = open_rings(sampler, &demand->cpus);
	refusal = refusal ? refusal : sampler_choose_event(sampler);
	refusal = refusal ? refusal : map_rings(sampler);
	sampler->state.refusal = refusal;
	if (refusal)
		close_rings(sampler);
	else
		attach_widely(sampler, demand);
	return sampler;
}

void perf_sampler_close(struct perf_sampler *sampler)
{
	for (size_t i = 0; i < sampler->descriptors.count; i++)
		host_close(sampler->host, sampler->descriptors.items[i].fd);
	close_rings(sampler);
	record_queue_free(&sampler->backlog);
	free(sampler->descriptors.items);
	free(sampler->rings.items);
	free(sampler->members.items);
	free(sampler->covered.items);
	free(sampler);
}

void perf_sampler_limit(struct perf_sampler *sampler, unsigned samples_per_s)
{
	sampler->thinning.most_per_s = samples_per_s;
}

/* The kernel's own rate cannot be changed in the events that have been inherited. */
static void adjust_thinning(struct thinning *thinning)
{
	const int64_t window_ns = clock_now_ns() - thinning->since_ns;

	if (window_ns < THINNING_WINDOW_NS || !thinning->most_per_s)
		return;
	thinning->keeps_one_in =
		1 + (unsigned)((double)thinning->seen / seconds(window_ns) / thinning->most_per_s);
	thinning->seen = 0;
	thinning->since_ns += window_ns;
}

/* Each ring has its own turn, or the same CPUs could be passed over each time. */
static bool keep_sample(struct perf_sampler *sampler, struct cpu_ring *ring,
			struct record_sample *sample)
{
	sampler->thinning.seen++;
	if (++ring->skipped < sampler->thinning.keeps_one_in)
		return false;
	sample->period *= ring->skipped;
	ring->skipped = 0;
	if (sampler->backlog.held_bytes > BACKLOG_WITH_COPIES_BYTES)
		sample->user = (struct user_state){ 0 };
	return true;
}

static void collect_ring(struct perf_sampler *sampler, struct cpu_ring *ring)
{
	struct record record;
	struct span bytes;

	while (ring_next(&ring->ring, sampler->spare, &bytes))
		if (record_decode(&sampler->format, bytes, &record) == 0 &&
		    record.kind != RECORD_OTHER && sampler_admits(sampler, &record, bytes) &&
		    (record.kind != RECORD_SAMPLE || keep_sample(sampler, ring, &record.sample)))
			sampler->lacked_memory |= record_queue_push(&sampler->backlog, &record) < 0;
}

/* All are looked at first, so that a sample on one CPU does not overtake its mapping on another. */
void perf_sampler_collect(struct perf_sampler *sampler)
{
	if (sampler->backlog.held_bytes > BACKLOG_BYTES)
		return;
	for (size_t i = 0; i < sampler->rings.count; i++)
		ring_look(&sampler->rings.items[i].ring);
	for (size_t i = 0; i < sampler->rings.count; i++)
		collect_ring(sampler, &sampler->rings.items[i]);
	adjust_thinning(&sampler->thinning);
}

int perf_sampler_drain(struct perf_sampler *sampler, struct record_queue *queue)
{
	struct record_queue emptied = *queue;

	perf_sampler_collect(sampler);
	if (emptied.store.capacity > IDLE_QUEUE_BYTES)
		record_queue_free(&emptied);
	*queue = sampler->backlog;
	sampler->backlog = emptied;

	const bool lacked_memory = sampler->lacked_memory;
	sampler->lacked_memory = false;
	return lacked_memory ? -ENOMEM : 0;
}

struct sampler_state perf_sampler_state(const struct perf_sampler *sampler)
{
	struct sampler_state state = sampler->state;

	if (sampler->is_sampling)
		state.refusal = REFUSAL_NONE;
	else
		state.gaps = 0;
	return state;
}
