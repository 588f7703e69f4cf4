/* A thread that looks at other threads' `wchan` many times a second, within 2% of a CPU. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/array.h"
#include "proctop/procfs/wait_files.h"

struct sampled_thread {
	pid_t pid;
	pid_t tid;
	uint32_t counts[CAUSE_COUNT]; /* how often it was found in each */
	int fd;			      /* the sampler's own */
};

typedef ARRAY_OF(struct sampled_thread) sampled_thread_array;

struct wait_sampler;

/* It keeps up to so many files open. NULL for lack of memory, descriptors or threads. */
struct wait_sampler *wait_sampler_start(int proc_fd, size_t most_kept);
/* Does not wait for the thread, which may hang in a read. Takes NULL too. */
void wait_sampler_stop(struct wait_sampler *sampler);

/* Gives it these threads to sample, in exchange for its old array. Those that stay keep their
 * counts. */
void wait_sampler_swap(struct wait_sampler *sampler, sampled_thread_array *threads);
/* Copies a thread's counts, if it has any, and starts them anew. Takes NULL too. */
void wait_sampler_take(struct wait_sampler *sampler, struct sampled_thread *thread);
/* Whether it has been in one read for a second: `wchan` can wait for an exec that hangs. */
bool wait_sampler_hangs(struct wait_sampler *sampler);

enum {
	WCHAN_SIZE = 64
};

/* One sample. `name` becomes the kernel function. Returns its cause, or a negative errno. */
int wchan_read(int proc_fd, pid_t pid, pid_t tid, char name[WCHAN_SIZE]);
