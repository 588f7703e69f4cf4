/* The live source's threads, and the one lock that they share. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t scanner_wake;
	pthread_cond_t watchdog_wake;
	pthread_cond_t worker_wake;
	unsigned threads; /* scanners and workers, stuck ones too */
	bool watchdog_asleep;
	bool closing;
};

void crew_init(struct crew *crew);
void crew_destroy(struct crew *crew);

/* The rest need the lock. */

int crew_hire(struct crew *crew, void *(*run)(void *), void *argument);
/* A thread's last act: it releases the lock, after which the crew may be freed. */
void crew_leave(struct crew *crew);
/* Call when work that could hang begins. */
void crew_alert_watchdog(struct crew *crew);
/* False once the monotonic deadline has passed. */
bool crew_wait_until(struct crew *crew, pthread_cond_t *wake, int64_t deadline_ns);
