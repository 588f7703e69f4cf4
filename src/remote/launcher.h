/* The commands that start an agent on a node. */
#pragma once

#include "child.h"
#include "proctop/base/buffer.h"
#include "proctop/remote/remote.h"

/* The name under which the shell on this side complains. */
#define LAUNCHER_SHELL_NAME "proctop --ssh"

enum {
	/* What a shell exits with for a program that it does not find. */
	EXIT_NOT_FOUND = 127
};

struct launcher {
	struct buffer local;  /* a script that runs ssh with its arguments */
	struct buffer agent;  /* a script that runs the agent */
	struct buffer remote; /* the same for a login shell of any family */
	const char **environment;
};

int launcher_init(struct launcher *launcher, const struct remote_options *options);
void launcher_free(struct launcher *launcher);
int launcher_start(struct launcher *launcher, const struct target *target, struct child *child);

/* Ours, less what would make ssh prompt or change what Slurm's tools do. To be freed; or NULL. */
const char **launcher_environment(void);
