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

enum {
	/* What the kernel lets any user lock for each CPU, beyond ulimit -l. */
	RING_BYTES = 512 * 1024,
	/* Twice a sample with the deepest stack. */
	SAMPLE_ROOM = 2 * 1024,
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

/* The user's other profilers draw on the same allowance, so only trying tells what is left. */
static enum refusal map_rings(struct perf_sampler *sampler)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	int result = -ENOMEM;

	for (size_t size = MAX(RING_BYTES, page); size >= page; size /= 2) {
		const int64_t filling_ns = (int64_t)(size / SAMPLE_ROOM) * NS_PER_S /
					   (int64_t)sampler->attr.sample_freq;

		sampler->state.drain_ns = CLAMP(filling_ns, SHORTEST_DRAIN_NS, LONGEST_DRAIN_NS);
		if ((result = map_rings_of(sampler, size)) == 0)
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
				       size_t descriptor_limit)
{
	struct perf_sampler *sampler = calloc(1, sizeof *sampler);

	if (!sampler)
		return NULL;
	sampler->host = host;
	sampler->descriptor_limit = descriptor_limit;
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
	free(sampler->descriptors.items);
	free(sampler->rings.items);
	free(sampler->members.items);
	free(sampler->covered.items);
	free(sampler);
}

static int drain_ring(struct perf_sampler *sampler, struct ring *ring, struct record_queue *queue)
{
	struct record record;
	struct span bytes;

	while (ring_next(ring, sampler->spare, &bytes))
		if (record_decode(&sampler->format, bytes, &record) == 0 &&
		    record.kind != RECORD_OTHER && sampler_admits(sampler, &record, bytes) &&
		    record_queue_push(queue, &record) < 0)
			return -ENOMEM;
	return 0;
}

/* All are looked at first, so that a sample on one CPU does not overtake its mapping on another. */
int perf_sampler_drain(struct perf_sampler *sampler, struct record_queue *queue)
{
	int result = 0;

	for (size_t i = 0; i < sampler->rings.count; i++)
		ring_look(&sampler->rings.items[i].ring);
	for (size_t i = 0; i < sampler->rings.count && result == 0; i++)
		result = drain_ring(sampler, &sampler->rings.items[i].ring, queue);
	return result;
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
