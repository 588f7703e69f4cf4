/*
 * A call that may hang on a stalled file system, made in a process of its own. A thread would not
 * do: one that waits for a FUSE server or for fsync() keeps its whole process from ending.
 */
#pragma once

#include <stdint.h>

#include "proctop/base/buffer.h"

/* Returns 0 or a negative errno. */
typedef int detached_function(const void *argument, struct buffer *output);

/* The function's result and output; or -ETIME, while the call goes on by itself. */
int detached_call(detached_function *function, const void *argument, int64_t patience_ns,
		  struct buffer *output);
