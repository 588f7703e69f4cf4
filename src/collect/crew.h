/* The live source's threads, and the one lock that they share. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/clock.h"

#define ROUND_NS (50 * NS_PER_MS)

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t scanner_wake;
	pthread_cond_t watchdog_wake;
	pthread_cond_t worker_wake;
	unsigned threads;	 /* scanners and workers, stuck ones too */
	int64_t watchdog_due_ns; /* when it wakes by itself; INT64_MAX for never */
	bool closing;
};

void crew_init(struct crew *crew);
void crew_destroy(struct crew *crew);

/* The rest need the lock. */

int crew_hire(struct crew *crew, void *(*run)(void *), void *argument);
/* A thread's last act: it releases the lock, after which the crew may be freed. */
void crew_leave(struct crew *crew);
/* In this order, so that the woken thread need not sleep again, on the lock. */
void crew_unlock_and_wake(struct crew *crew, pthread_cond_t *wake);
/* Call when work that could hang begins. */
void crew_alert_watchdog(struct crew *crew);
/* False once the monotonic deadline has passed. */
bool crew_wait_until(struct crew *crew, pthread_cond_t *wake, int64_t deadline_ns);
