/* What a task waits for, and where its wall time goes. */
#pragma once

#include "proctop/model/task.h"

/*
 * FIELD_WAIT_KIND, and the order of the fields from FIELD_TIME_RUNNING on. Recordings hold the
 * numbers: add only at the end.
 */
#define WAIT_KINDS(X)             \
	X(NONE, "") /* it runs */ \
	X(CPU, "cpu")             \
	X(LOCK, "lock")           \
	X(PIPE, "pipe")           \
	X(SOCKET, "socket")       \
	X(FUTEX, "futex")         \
	X(CHILD, "child")         \
	X(SLEEP, "sleep")         \
	X(POLL, "poll")           \
	X(DISK, "disk")           \
	X(NETFS, "netfs")         \
	X(TERMINAL, "terminal")   \
	X(STOPPED, "stopped")     \
	X(THROTTLED, "throttled") \
	X(OTHER, "other")         \
	X(UNKNOWN, "unknown") /* denied, or no sample saw it */

enum wait_kind {
#define AS_ENUM(id, name) WAIT_##id,
	WAIT_KINDS(AS_ENUM)
#undef AS_ENUM
	WAIT_KIND_COUNT
};

/* The bits of FIELD_WAIT_FLAGS. Recordings hold them too. */
enum wait_flag {
	WAIT_IS_DEADLOCK = 1 << 0,     /* its blockers lead back to it */
	WAIT_MAY_BE_DEADLOCK = 1 << 1, /* all its threads wait for each other, as far as is known */
	WAIT_IS_FOR_WORK = 1 << 2,     /* for a client, or suspended from a shell: no fault */
	WAIT_IS_FOR_ROOM = 1 << 3,     /* it writes to a full pipe or socket */
	WAIT_IS_GUESS = 1 << 4,	       /* its lock, pipe or socket is only the likeliest one */
	WAIT_IS_PENDING = 1 << 5,      /* the search for its blocker goes on */
};

/* Begins TEXT_WAITING_FOR where WAIT_IS_DEADLOCK is set. */
#define DEADLOCK_PREFIX "deadlock: "

const char *wait_kind_name(enum wait_kind kind);

static inline enum field wait_time_field(enum wait_kind kind)
{
	return (enum field)(FIELD_TIME_RUNNING + (int)kind);
}

/* WAIT_UNKNOWN where its wait has not been read. */
enum wait_kind task_wait_kind(const struct task *task);
/* Whether its wait has been read, and has any of these flags. */
bool task_wait_is(const struct task *task, unsigned flags);

/* How likely a wait is to be what holds a program up: from 0, for idling, upward. */
enum wait_concern {
	CONCERN_IDLE,
	CONCERN_FUTEX,
	CONCERN_CHILD,
	CONCERN_RUNNING,
	CONCERN_PEER,
	CONCERN_RESOURCE,
	CONCERN_DEADLOCK,
};

enum wait_concern wait_concern_of(enum wait_kind kind, unsigned flags);
