/* Threads that nobody waits for, since any of them may be stuck in the kernel for good. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "proctop/base/refcount.h"

/* Starts a detached thread with a small stack, to which no signal is delivered. */
int thread_start(void *(*run)(void *), void *argument);
/* The same with a reference for the thread to drop. */
int thread_start_holding(void *(*run)(void *), void *argument, struct refcount *refs);
/*
 * Gives the calling thread a second stack, on which a handler can run once its own has overflowed.
 * Those of thread_start() have one. It is for the main thread, and lasts as long.
 */
void thread_add_signal_stack(void);
pid_t thread_id(void);
/* Whether a thread of ours has a CPU or waits for one. False where /proc does not tell. */
bool thread_is_runnable(pid_t tid);

/* An eventfd, by which one thread wakes another's poll(). */
int wakeup_open(void);
void wakeup_signal(int fd);
/* Returns whether it had been signalled. */
bool wakeup_clear(int fd);

/* One blocking call, made for a thread that must not block. Embed it in the call's own data. */
struct async_call {
	void (*run)(struct async_call *call);
	/* Frees the whole, once both the caller and the thread have let go. */
	void (*destroy)(struct async_call *call);
	int done_fd; /* readable once run() has returned */
	atomic_bool done;
	struct refcount refs;
};

/* On failure the async call is destroyed. */
int async_call_start(struct async_call *call);
bool async_call_is_done(struct async_call *call);
/* Whether it was done within that time. */
bool async_call_await(struct async_call *call, int64_t patience_ns);
/* Waits however long it takes. */
void async_call_join(struct async_call *call);
void async_call_drop(struct async_call *call);
/* The `destroy` of an async call that lasts until the process ends. */
void async_call_keep(struct async_call *call);
