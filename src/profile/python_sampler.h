/*
 * A profile of Python's functions: a thread that reads the stacks of the threads that run. None
 * of these functions blocks, and they are for one thread.
 */
#pragma once

#include "proctop/model/profile.h"

struct python_sampler;

enum python_verdict {
	VERDICT_PENDING,
	VERDICT_PYTHON,
	VERDICT_NATIVE, /* it has stopped sampling, and keeps only its reasons */
};

/* `proc_path` is "/proc". NULL where there is no memory, descriptor or thread. */
struct python_sampler *python_sampler_start(const char *proc_path);
/* Takes NULL too. */
void python_sampler_stop(struct python_sampler *sampler);

/* Sampling begins with the first demand. Of a later one only the tasks count. */
void python_sampler_follow(struct python_sampler *sampler, const struct profile_demand *demand);
/* Says which profile to show. Call it often: it also replaces a thread that hangs in a read. */
enum python_verdict python_sampler_tend(struct python_sampler *sampler);
/* All so far, and with `restarts` it then forgets that. NULL when memory runs out. */
struct profile *python_sampler_read(struct python_sampler *sampler, bool restarts);
/* Adds why the Python functions of some processes are not shown. */
void python_sampler_warn(struct python_sampler *sampler, struct profile *profile);
