/*
 * proctop -- COMMAND takes three processes. The one that the user started stays as the parent: it
 * only passes on signals and reaps. A watcher beside the command samples and writes, so nothing
 * that befalls it can harm the command.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "app/setup/app.h"
#include "proctop/query/usage.h"
#include "tasks.h"

enum {
	EXIT_OUR_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};

enum message_kind {
	MESSAGE_FORKED, /* to the watcher: `pid` waits at its gate */
	MESSAGE_READY,	/* to the parent: it may start */
	MESSAGE_SIGNAL, /* did `pid` send you `signal` too? The answer is the same message */
	MESSAGE_ENDED,	/* to the watcher, with the outcome */
};

struct message {
	enum message_kind kind;
	pid_t pid;
	int signal;
	uint64_t serial;
	bool is_seen;
	struct outcome outcome;
};

/* The parent's children. */
struct children {
	pid_t command;
	pid_t watcher;	    /* 0 once it has been reaped */
	int watcher_status; /* from wait() */
	int watcher_fd;
	int gate_fd; /* a byte to it starts the command; one from it says that its exec failed */
	int_array strangers; /* the watcher, and those inherited through exec; rising */
	bool has_ended;
	bool is_asked_to_end;
	bool is_interrupted; /* the terminal has sent SIGINT */
	struct outcome outcome;
};

/* run.c. Returns the program's exit status, having said what went wrong. */
int command_run(struct app *app);

/* link.c */
bool message_send(int fd, const struct message *message);
/* False at the deadline, and once the other side has gone. */
bool message_receive(int fd, int64_t deadline_ns, struct message *message);
/* Lets go of all that came through exec but standard error, so that only the command holds it. */
void release_inherited_descriptors(bool keeps_output);

/* reaping.c */
int children_list_strangers(struct children *children);
void children_reap(struct children *children);

/* signals.c. Both need every signal blocked. */
void children_await_command(struct children *children);
void children_await_watcher(struct children *children);

/* watcher.c */
_Noreturn void watcher_run(struct app *app, struct task_step step, int parent_fd);
