/* Finds the process that is charged with each socket. */
#pragma once

#include "socket_probes.h"

/* The provider's state of each process. */
struct net_process {
	int64_t cpu_time_ns; /* when the last table came */
	uint32_t account;    /* its place in traffic_accounts, plus one; 0 for each new table */
	uint8_t status;	     /* of the search among its descriptors */
	bool has_run;	     /* since the table before that */
	bool has_run_since_walk;
	bool has_many_sockets;
	bool is_probed;	    /* since the last table */
	bool had_no_socket; /* of any kind, at that walk */
};

static inline struct net_process *net_process_of(const struct provider_context *context,
						 struct proc_entry *proc)
{
	return context_process_state(context, proc);
}

/* A process's first descriptor of a socket. */
struct holding {
	struct proc_entry *proc; /* lasts only until the provider's function returns */
	struct tracked_socket *socket;
	pid_t pid;
	int fd;
	uint32_t next; /* the place of the socket's next holding, plus one */
};

/* All zeros is an empty one. */
struct socket_owners {
	char netns[64];	   /* proctop's own, as the kernel spells the link */
	int64_t search_ns; /* the descriptors must be known as they were then */
	int64_t walk_ns;   /* the same for a whole walk of a process that has many sockets */
	struct socket_probes probes;
	bool awaits_probe; /* one has just begun, so the owners are left for the next call */
	ARRAY_OF(struct holding) holdings; /* process after process */
	enum socket_gap gap;		   /* why a socket may lack its holder */
};

/* After the tracker has advanced. */
void socket_owners_advance(struct socket_owners *owners, const struct provider_context *context,
			   const struct socket_tracker *tracker);
/* Sets each socket's owner and holdings from what is known so far, and asks for the rest. */
int socket_owners_find(struct socket_owners *owners, struct provider_context *context,
		       struct socket_tracker *tracker);
void socket_owners_free(struct socket_owners *owners);
