/* A netlink socket on which the kernel reports each thread that ends. It needs CAP_NET_ADMIN. */
#pragma once

#include "exit_log.h"

struct taskstats_socket {
	int fd;
	bool names_processes; /* since Linux 5.19; before, a thread looks like a process */
	uint32_t drops;	      /* that have been counted */
};

/* May block for a moment. Fails with -EINVAL in a PID or user namespace. */
int taskstats_open(struct taskstats_socket *listening);
/* Never blocks. */
void taskstats_drain(struct taskstats_socket *listening, struct exit_log *log);
