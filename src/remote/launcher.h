/* The commands that start an agent on a node. */
#pragma once

#include "child.h"
#include "proctop/base/buffer.h"
#include "proctop/remote/remote.h"

/* The name under which the shell on this side complains. */
#define LAUNCHER_SHELL_NAME "proctop --ssh"

/* What a step's task and its viewer say to each other. */
#define LAUNCHER_NODE_LEAD "@node "
#define LAUNCHER_START_WORD "start"
#define LAUNCHER_EXIT_LEAD "@exit "

enum {
	/* What a shell exits with for a program that it does not find. */
	EXIT_NOT_FOUND = 127
};

struct launcher {
	struct buffer local;  /* a script that runs ssh with its arguments */
	struct buffer agent;  /* a script that runs the agent */
	struct buffer remote; /* the same for a login shell of any family */
	struct buffer task;   /* a script that runs the agent whenever it is told to */
	const char **environment;
};

int launcher_init(struct launcher *launcher, const struct remote_options *options);
void launcher_free(struct launcher *launcher);
int launcher_start_ssh(struct launcher *launcher, const struct remote_target *target,
		       struct child *child);
/* One task on each of `count` nodes, named between commas, in the job of `target`. */
int launcher_start_step(struct launcher *launcher, const struct remote_target *target,
			const char *nodes, size_t count, struct child *child);

/* Ours, less what would make ssh prompt or change what Slurm's tools do. To be freed; or NULL. */
const char **launcher_environment(void);
