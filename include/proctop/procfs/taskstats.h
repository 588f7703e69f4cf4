/* The messages of generic netlink's family TASKSTATS: bytes in, structs out. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/task.h"

/* What the kernel sends as a thread ends. Its times and I/O are the thread's own. */
struct thread_exit {
	pid_t tid;
	pid_t pid; /* 0 before Linux 5.19, which does not say */
	pid_t ppid;
	uid_t uid; /* the real one */
	bool is_last;
	int wait_status;
	char name[16];
	int64_t elapsed_ns; /* of the process, where `pid` is known */
	int64_t cpu_ns;
	int64_t user_ns;
	int64_t system_ns;
	bool had_siblings;    /* it is the last of several */
	int64_t group_cpu_ns; /* of them all; 0 where the kernel does not add it up */
	int64_t rss_peak;     /* 0 for a kernel thread, or where neither this nor I/O is counted */
	int64_t io[IO_COUNTER_COUNT];
};

/* Each takes one datagram. */

bool taskstats_parse(struct span datagram, struct thread_exit *thread);
/* The family's id from the answer to CTRL_CMD_GETFAMILY, or a negative errno. */
int taskstats_parse_family(struct span datagram);
/* The errno of an acknowledgement, negated; 1 for any other message. */
int taskstats_parse_ack(struct span datagram);
