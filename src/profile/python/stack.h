/* Reads an interpreter's threads and their frames, while it runs and changes them. */
#pragma once

#include "interpreter.h"
#include "proctop/profile/python.h"

enum {
	PYTHON_THREAD_LIMIT = 8192
};

struct thread_state {
	uint64_t address;
	uint64_t pthread;
	pid_t native_id; /* as the process knows it; 0 before 3.11 */
};

typedef ARRAY_OF(struct thread_state) thread_state_array;

/* Those that have frames, in all subinterpreters, the latest first. False if the list was torn. */
bool thread_states_read(const struct cpython *interpreter, struct remote_memory *memory,
			thread_state_array *states);
/* False if it was torn at every try. Without `has_all_lines`, only the innermost has a line. */
bool stack_read(const struct cpython *interpreter, struct remote_memory *memory,
		uint64_t thread_state, bool has_all_lines, struct python_stack *stack);
void stack_free(struct python_stack *stack);
