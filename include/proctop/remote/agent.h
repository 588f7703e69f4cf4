/* The far end: takes a viewer's orders, and answers with a source's snapshots as a recording. */
#pragma once

#include "proctop/model/source.h"

/* A viewer speaks every few seconds, so one that is silent for this long has been cut off. */
#define AGENT_PATIENCE_NS (120 * INT64_C(1000000000))

/* Holds the agent's number where it shares its streams with the other tasks of a Slurm step. */
#define AGENT_TASK_VARIABLE "PROCTOP_TASK"

struct agent_options {
	int input_fd;
	int frames_fd;
	int64_t patience_ns;
	/* Turns names into this node's events; NULL, having said why, if it cannot. */
	struct event_list *(*parse_events)(struct agent_options *options, const char *names);
};

/* Returns 0 once the viewer has gone. */
int agent_serve(struct source *source, struct agent_options *options, struct error *error);
