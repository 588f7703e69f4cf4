/*
 * TEXT_PYTHON_STACK. A thread has its frames, the innermost first: "wait (queue.py:171) < main
 * (job.py:9)". A process has its main thread's, and then " | thread 813: ..." for each other.
 * Where FROM_PYTHON is denied or unsupported, a text is the cause and the cure.
 */
#pragma once

#include <string.h>

#include "proctop/model/task.h"

#define PYTHON_CALLED_BY " < "
#define PYTHON_NEXT_THREAD " | "
#define PYTHON_THREAD_WORD "thread "

/* Takes from `rest` all before the next of those separators, and drops that. */
static inline struct span python_stack_cut(struct span *rest, const char *separator)
{
	const char *found = memmem(rest->at, rest->length, separator, strlen(separator));
	const struct span part = { rest->at, found ? (size_t)(found - rest->at) : rest->length };

	*rest = span_after(*rest, part.length + (found ? strlen(separator) : 0));
	return part;
}
