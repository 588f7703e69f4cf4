/* A thread's wait in words, and the process that it waits for. */
#pragma once

#include "collect/fds/fds.h"
#include "node_tables.h"
#include "thread_waits.h"

/* What others hold can change while a thread sleeps, so a description is renewed this often. */
#define DESCRIPTION_LIFE_NS INT64_C(10000000000)

struct wait_description {
	enum wait_kind kind;
	unsigned flags; /* of enum wait_flag */
	pid_t blocker;
	bool is_bound;	 /* nothing but the blocker can end the wait */
	bool is_pending; /* a read that is under way will tell more */
	char words[256];
};

/* What lasts from one description to the next. */
struct describer {
	struct provider_context *context;
	struct node_tables tables;
	/* The strictest search of all descriptors in this update, and whether it is complete. */
	struct fd_request searched;
	bool is_searched;
};

/* One description, while it is made. */
struct wait_inquiry {
	struct describer *describer;
	struct proc_entry *proc;
	const struct wait_reading *reading;
	const struct thread_wait *thread;
	bool is_in_sight;
	struct wait_description out;
};

/* description.c */

struct wait_description wait_describe(struct wait_inquiry inquiry);

__attribute__((format(printf, 2, 3))) void inquiry_say(struct wait_inquiry *inquiry,
						       const char *format, ...);
/* Adds "name (PID)". */
void inquiry_name(struct wait_inquiry *inquiry, pid_t pid);
/* The time as of which the node's tables must hold: when the wait began, and not long ago. */
int64_t inquiry_as_of_ns(const struct wait_inquiry *inquiry);
/* The process's own descriptors; NULL where they are not known. */
const struct fd_table *inquiry_descriptors(struct wait_inquiry *inquiry, bool wants_details);
/* Who has it open, among the processes whose descriptors can be read. */
struct fd_holders inquiry_holders(struct wait_inquiry *inquiry, struct file_id id,
				  bool wants_details);

/* lock_waits.c */
void describe_lock(struct wait_inquiry *inquiry);

/* peer_waits.c: pipes, sockets and terminals. */
void describe_peer(struct wait_inquiry *inquiry);
