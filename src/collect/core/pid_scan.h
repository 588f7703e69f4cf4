/*
 * Which PIDs exist. Listing /proc costs about as much as asking every CPU clock, so between two
 * listings only the PIDs that the kernel has handed out meanwhile are tried. A process that has
 * ended is noticed when it is read.
 */
#pragma once

#include <stdint.h>

#include "proctop/procfs/host_files.h"

struct collector;

struct pid_scan {
	struct births births; /* at the last sample */
	/* At the sample before: a fork takes its PID a moment before its process appears. */
	int64_t settled_pid;
	int64_t listed_ns;
	int64_t cost_ns;    /* of that listing */
	bool may_lack_some; /* there have been unexplained births since then */
};

/* Brings the process table in line with the PIDs that exist. */
int pid_scan_run(struct collector *collector);
