/* The live source's threads, and the one lock that they share. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/clock.h"

#define ROUND_NS (50 * NS_PER_MS)

struct thread_group {
	pthread_mutex_t lock;
	pthread_cond_t scanner_wake;
	pthread_cond_t watchdog_wake;
	pthread_cond_t worker_wake;
	unsigned threads;	 /* scanners and workers, stuck ones too */
	int64_t watchdog_due_ns; /* when it wakes by itself; INT64_MAX for never */
	bool closing;
};

void thread_group_init(struct thread_group *group);
void thread_group_destroy(struct thread_group *group);

/* The rest need the lock. */

int thread_group_spawn(struct thread_group *group, void *(*run)(void *), void *argument);
/* A thread's last act: it releases the lock, after which the thread group may be freed. */
void thread_group_leave(struct thread_group *group);
/* In this order, so that the woken thread need not sleep again, on the lock. */
void thread_group_unlock_and_wake(struct thread_group *group, pthread_cond_t *wake);
/* Call when work that could hang begins. */
void thread_group_alert_watchdog(struct thread_group *group);
/* False once the monotonic deadline has passed. */
bool thread_group_wait_until(struct thread_group *group, pthread_cond_t *wake, int64_t deadline_ns);
