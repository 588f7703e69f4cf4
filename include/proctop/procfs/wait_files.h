/* Parsers for a thread's `wchan` and `syscall`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"
#include "proctop/model/wait.h"

/* What the name of a kernel function tells: id, kind, and what is awaited, if no more is known. */
/* clang-format off */
#define WAIT_CAUSES(X) \
	X(NONE,         NONE,      "") /* "0": it runs, or the kernel does not tell this user */ \
	X(FILE_LOCK,    LOCK,      "a lock on a file") \
	X(PIPE_READ,    PIPE,      "data in a pipe") \
	X(PIPE_WRITE,   PIPE,      "room in a pipe") \
	X(PIPE,         PIPE,      "a pipe") /* before Linux 5.6 */ \
	X(FIFO_OPEN,    PIPE,      "a process to open the other end of a FIFO") \
	X(SOCKET_READ,  SOCKET,    "data from a socket") \
	X(SOCKET_WRITE, SOCKET,    "room in a socket") \
	X(ACCEPT,       SOCKET,    "a connection") \
	X(WOKEN,        OTHER,     "a socket or a terminal") /* they share wait_woken() */ \
	X(TERMINAL,     TERMINAL,  "the terminal") \
	X(FUTEX,        FUTEX,     "another thread or a timer") \
	X(CHILD,        CHILD,     "a child") \
	X(TIMER,        SLEEP,     "a timer") \
	X(SIGNAL,       SLEEP,     "a signal") \
	X(POLL,         POLL,      "events or a timer") \
	X(DISK,         DISK,      "storage") \
	X(NETFS,        NETFS,     "a file server") \
	X(STOPPED,      STOPPED,   "SIGCONT: it is stopped") \
	X(TRACED,       STOPPED,   "its debugger") \
	X(FROZEN,       STOPPED,   "its frozen cgroup to be thawed") \
	X(MEMORY,       THROTTLED, "memory") \
	X(OTHER,        OTHER,     "the kernel") \
	X(UNKNOWN,      UNKNOWN,   "") /* it is asleep, and `wchan` does not say where */
/* clang-format on */

enum wait_cause {
#define AS_ENUM(id, ...) CAUSE_##id,
	WAIT_CAUSES(AS_ENUM)
#undef AS_ENUM
	CAUSE_COUNT
};

enum wait_cause wchan_parse(struct span text);
enum wait_kind wait_cause_kind(enum wait_cause cause);
const char *wait_cause_words(enum wait_cause cause);

enum call_kind {
	CALL_UNKNOWN, /* also for a 32-bit program, whose calls have other numbers */
	CALL_READ,    /* these four have a descriptor as their first argument */
	CALL_WRITE,
	CALL_CONNECT,
	CALL_LOCK,
	CALL_POLL,
	CALL_SELECT,
	CALL_FUTEX,
	CALL_WAIT,
};

struct system_call {
	enum call_kind kind;
	uint64_t arguments[6];
};

/* Of this machine's own architecture. False for a thread that runs, or is in no call. */
bool syscall_parse(struct span text, struct system_call *call);
