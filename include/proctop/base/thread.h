/* Threads that nobody waits for, since any of them may be stuck in the kernel for good. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

/* An eventfd, by which one thread wakes another's poll(). */
int bell_open(void);
void bell_ring(int fd);
void bell_clear(int fd);

/* One blocking call, made for a thread that must not block. Embed it in the call's own data. */
struct errand {
	void (*run)(struct errand *errand);
	/* Frees the whole, once both the caller and the thread have let go. */
	void (*destroy)(struct errand *errand);
	int done_fd; /* readable once run() has returned */
	atomic_bool done;
	struct refcount refs;
};

/* On failure the errand is destroyed. */
int errand_start(struct errand *errand);
bool errand_is_done(struct errand *errand);
/* Whether it was done within that time. */
bool errand_await(struct errand *errand, int64_t patience_ns);
/* Waits however long it takes. */
void errand_join(struct errand *errand);
void errand_drop(struct errand *errand);
/* The `destroy` of an errand that lasts until the process ends. */
void errand_keep(struct errand *errand);
