/*
 * One srun, whose step has a task on each of several nodes of a job. A task is a shell that names
 * its node, and runs an agent whenever it is told to (launcher.c). All tasks read the same input,
 * and srun labels each line of their output.
 */
#pragma once

#include "link.h"

enum task_state {
	TASK_LAUNCHING, /* it has not named its node yet */
	TASK_IDLE,
	TASK_SERVING,
	TASK_STOPPING,
	TASK_LOST, /* it has ended or hangs, or another step has its node */
};

struct step_task {
	struct link *link;
	enum task_state state;
};

enum {
	STEP_LINE_SIZE = 2048
};

/* A line of srun's whose end has yet to come. */
struct partial_line {
	size_t length;
	char text[STEP_LINE_SIZE];
};

struct step {
	struct child srun;
	struct last_line complaint;
	struct partial_line lines[CHILD_FD_COUNT];
	struct buffer unsent;
	bool is_launching;   /* until every task has named its node, srun reads no input */
	int64_t deadline_ns; /* of the launch */
	/* srun's messages since it lost a task, and when its nodes should move to a new step. */
	size_t backlog;
	int64_t replace_ns;
	size_t count;
	struct step_task *tasks; /* by srun's numbers, once they have named their nodes */
};

/* Takes over `tasks`, an allocation. On failure their links are down, and the result is NULL. */
struct step *step_launch(struct step_task *tasks, size_t count, struct link_terms *terms,
			 int64_t now_ns);
void step_free(struct step *step);

/* Starts and stops agents as their links need it, and passes on the links' orders. */
void step_send(struct step *step, const struct link_terms *terms, int64_t now_ns);
void step_watch(const struct step *step, struct pollfd *fds);
/* False once it has no node left and srun has ended. */
bool step_attend(struct step *step, const struct link_terms *terms, const struct pollfd *fds,
		 int64_t now_ns);
int64_t step_deadline_ns(const struct step *step, int64_t now_ns);

/* Takes the task's node out of the step. A cause marks it down. */
void step_lose(struct step *step, struct step_task *task, const struct error *cause,
	       int64_t now_ns);

/* step_output.c */

/* Takes what srun has written to CHILD_OUTPUT or CHILD_ERRORS, cut anywhere. */
void step_take_output(struct step *step, enum child_fd stream, struct span bytes,
		      const struct link_terms *terms, int64_t now_ns);
