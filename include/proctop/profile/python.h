/* The stacks of a CPython process, read from its memory while it runs. Reads of it can hang. */
#pragma once

#include <sys/types.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/error.h"

enum {
	PYTHON_DEPTH_LIMIT = 1024
};

struct python_frame {
	size_t name; /* these two are places in the stack's strings, which are not clean */
	size_t file;
	int32_t first_line; /* of the function */
	int32_t line;	    /* 0 where it is not known */
};

struct python_stack {
	ARRAY_OF(struct python_frame) frames; /* the innermost first */
	struct buffer strings;
	bool is_cut; /* it has more frames than the limit */
};

/* Embed it in the caller's own data. */
struct python_visitor {
	/* Asked of each thread that is in Python code, or in what that called. NULL takes all. */
	bool (*wants)(struct python_visitor *visitor, pid_t tid);
	/* `stack` is NULL where it changed too fast to be read. */
	void (*take)(struct python_visitor *visitor, pid_t tid, const struct python_stack *stack);
	bool wants_all_lines; /* or else only the innermost frame's */
};

/* It holds no descriptor. For one thread at a time. */
struct python_process;

/*
 * -ENOENT where the process runs no Python, or not yet; -EACCES; or -ENOTSUP. Where it is known
 * to be Python, `error` has the cause and the cure; otherwise it is empty.
 */
int python_process_find(int proc_fd, pid_t pid, struct python_process **found, struct error *error);
/* Takes NULL too. */
void python_process_free(struct python_process *process);
/* -ESRCH once it has ended or become another program; -EAGAIN where its list of threads was torn.
 */
int python_process_walk(struct python_process *process, struct python_visitor *visitor);

/* The end of a path that names a module: "model.py", "json/__init__.py". */
const char *python_file_label(const char *path);
