#include "proctop/perf/thread_sampler.h"

#include <errno.h>
#include <stdlib.h>

#include "perf/events/counter.h"
#include "perf/events/diagnosis.h"
#include "perf/events/machine.h"
#include "proctop/base/bytes.h"
#include "ring.h"

enum {
	STACK_BYTES = 256,
	RING_BYTES = 64 * 1024,
};

struct thread_sampler {
	struct ring ring;
	uint64_t clock_ns; /* at the last sample */
	bool is_reading;
	char spare[RING_RECORD_MOST];
};

static int open_ring(struct perf_host *host, struct target target, int64_t period_ns,
		     struct ring *ring, enum refusal *refusal)
{
	const struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = (uint64_t)period_ns,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_STACK_USER,
		.sample_stack_user = STACK_BYTES,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	const int fd = host->system->open(host->system, &attr,
					  target_call(target, counter_open_flags(host)));

	if (fd < 0) {
		*refusal = diagnose(&(struct diagnosis){ 0 }, host, target, false, fd);
		return fd;
	}

	const int result = ring_map(ring, fd, RING_BYTES);
	host_close(host, fd); /* the mapping keeps the event open */
	*refusal = result == -ENOMEM ? REFUSAL_NO_MEMORY : REFUSAL_LOCKED_MEMORY;
	return result;
}

enum refusal thread_sampler_open(struct perf_host *host, pid_t tid, int64_t period_ns,
				 struct thread_sampler **sampler)
{
	enum refusal refusal = REFUSAL_NO_MEMORY;

	*sampler = calloc(1, sizeof **sampler);
	if (*sampler && open_ring(host, target_thread(tid, TARGET_ANY_CPU), period_ns,
				  &(*sampler)->ring, &refusal) == 0)
		return REFUSAL_NONE;
	free(*sampler);
	*sampler = NULL;
	return refusal;
}

void thread_sampler_close(struct thread_sampler *sampler)
{
	if (sampler)
		ring_unmap(&sampler->ring);
	free(sampler);
}

static bool parse_sample(struct thread_sampler *sampler, struct span record,
			 struct thread_sample *sample)
{
	struct bytes bytes = { .rest = record };
	struct perf_event_header header = { 0 };

	bytes_copy(&bytes, &header, sizeof header);
	sample->address = bytes_u64(&bytes);

	const uint64_t clock_ns = bytes_u64(&bytes);
	sample->stack = bytes_take(&bytes, bytes_u64(&bytes));

	const uint64_t copied = sample->stack.length ? bytes_u64(&bytes) : 0;
	if (header.type != PERF_RECORD_SAMPLE || bytes.overran)
		return false;
	sample->stack.length = MIN(sample->stack.length, copied);
	sample->ran_ns = (int64_t)(clock_ns - sampler->clock_ns);
	sampler->clock_ns = clock_ns;
	return true;
}

bool thread_sampler_next(struct thread_sampler *sampler, struct thread_sample *sample)
{
	struct span record;

	if (!sampler->is_reading)
		ring_look(&sampler->ring);
	while ((sampler->is_reading = ring_next(&sampler->ring, sampler->spare, &record)))
		if (parse_sample(sampler, record, sample))
			return true;
	return false;
}
