/* The executable mappings of a process that ran before the sampling began. */
#pragma once

#include <sys/types.h>

#include "proctop/base/buffer.h"
#include "proctop/base/mapping.h"
#include "proctop/base/thread.h"

/* Reading maps waits for the process's mmap lock, which may be held for good: so it has its own
 * thread. */
struct maps_reading {
	struct async_call call;
	pid_t pid;
	pid_t tid; /* a live one: the main thread may have ended */
	int result;
	struct buffer lines;
};

/* NULL if it cannot be started. async_call_drop() lets go of it. */
struct maps_reading *maps_reading_start(pid_t pid, pid_t tid);

/* False for a line that is malformed, or not of an executable mapping. */
bool maps_parse_line(struct span line, struct mapping *mapping);
