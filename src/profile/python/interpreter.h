/* Finds CPython in a process, and learns its layout. */
#pragma once

#include <sys/types.h>

#include "layout.h"
#include "memory.h"
#include "proctop/base/error.h"

struct cpython {
	unsigned minor;
	uint64_t runtime;   /* the address of _PyRuntime */
	uint64_t code_type; /* and that of PyCode_Type */
	struct python_layout layout;
};

/* It fails as python_process_find() does. */
int interpreter_find(int proc_fd, pid_t pid, struct cpython *found, struct error *error);
/* The last step of that: sets the layout, from `minor` and the memory. */
int interpreter_learn_layout(struct cpython *interpreter, struct remote_memory *memory,
			     struct error *error);
/* False once the process has become another program. */
bool interpreter_is_there(const struct cpython *interpreter, struct remote_memory *memory);

/* Returns the descriptor, which the caller closes, or a negative errno. */
int interpreter_open_memory(int proc_fd, pid_t pid, struct remote_memory *memory);
