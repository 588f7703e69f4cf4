/* The source of several nodes: an agent on each, started through ssh or srun. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/model/source.h"
#include "proctop/remote/targets.h"

struct remote_options {
	const target_array *targets;
	const char *ssh;      /* a shell command that takes a host and a command; "" for ssh */
	const char *program;  /* proctop's path on the nodes; "" to look for it */
	const char *own_path; /* where to look if it is not on a node's PATH; may be "" */
	bool has_no_counters;
	/* For reports: a sample waits `timeout_ns` for a node, and so does opening. */
	bool is_patient;
	/* A node that is silent for several times as long is given up and tried again. */
	int64_t timeout_ns;
};

/* If it is patient and reaches no node at all, it fails with the first one's cause. */
int remote_open(const struct remote_options *options, struct source **source, struct error *error);
