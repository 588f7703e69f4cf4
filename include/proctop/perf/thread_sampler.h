/* Samples where one thread is in user mode. It takes a small ring, and no descriptor. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/refusal.h"
#include "proctop/perf/host.h"

#include <sys/types.h>

/* The ring holds twice as many. */
enum {
	THREAD_SAMPLES_PER_READ = 100
};

struct thread_sample {
	uint64_t address;
	int64_t ran_ns;	   /* since the sample before, in the kernel too */
	struct span stack; /* its first few words; they last until the next sample is taken */
};

struct thread_sampler;

/* These two may block. `period_ns` is in the thread's CPU time. */
enum refusal thread_sampler_open(struct perf_host *host, pid_t tid, int64_t period_ns,
				 struct thread_sampler **sampler);
/* Takes NULL too. */
void thread_sampler_close(struct thread_sampler *sampler);

/* False when the ring is empty. Never blocks. */
bool thread_sampler_next(struct thread_sampler *sampler, struct thread_sample *sample);
