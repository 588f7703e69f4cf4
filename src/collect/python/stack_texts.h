/* The Python stacks of a process's threads, as their records have them. */
#pragma once

#include "proctop/model/task.h"
#include "proctop/profile/python.h"

struct thread_text {
	pid_t tid;
	struct text *stack;
};

/* All zeros is an empty one. */
struct stack_texts {
	enum status status;
	struct text *of_process;
	ARRAY_OF(struct thread_text) threads; /* in rising order of tid */
};

/* It can hang, and fails as python_process_walk() does. */
int stack_texts_read(struct stack_texts *texts, struct python_process *process, pid_t pid);
/* NULL for a thread that runs no Python. */
struct text *stack_texts_of_thread(const struct stack_texts *texts, pid_t tid);
/* Leaves it empty. */
void stack_texts_free(struct stack_texts *texts);
