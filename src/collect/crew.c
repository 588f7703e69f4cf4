#include "crew.h"

#include <errno.h>

#include "proctop/base/thread.h"

void crew_init(struct crew *crew)
{
	pthread_condattr_t monotonic;

	*crew = (struct crew){ .threads = 0 };
	pthread_mutex_init(&crew->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&crew->scanner_wake, &monotonic);
	pthread_cond_init(&crew->watchdog_wake, &monotonic);
	pthread_cond_init(&crew->worker_wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void crew_destroy(struct crew *crew)
{
	pthread_cond_destroy(&crew->scanner_wake);
	pthread_cond_destroy(&crew->watchdog_wake);
	pthread_cond_destroy(&crew->worker_wake);
	pthread_mutex_destroy(&crew->lock);
}

int crew_hire(struct crew *crew, void *(*run)(void *), void *argument)
{
	const int result = thread_start(run, argument);

	if (result == 0)
		crew->threads++;
	return result;
}

void crew_leave(struct crew *crew)
{
	crew->threads--;
	if (crew->closing)
		pthread_cond_signal(&crew->watchdog_wake);
	pthread_mutex_unlock(&crew->lock);
}

void crew_unlock_and_wake(struct crew *crew, pthread_cond_t *wake)
{
	pthread_mutex_unlock(&crew->lock);
	pthread_cond_signal(wake);
}

void crew_alert_watchdog(struct crew *crew)
{
	if (crew->watchdog_due_ns - clock_now_ns() <= 2 * ROUND_NS)
		return;
	pthread_cond_signal(&crew->watchdog_wake);
	crew->watchdog_due_ns = 0;
}

bool crew_wait_until(struct crew *crew, pthread_cond_t *wake, int64_t deadline_ns)
{
	const struct timespec deadline = clock_timespec(deadline_ns);

	return pthread_cond_timedwait(wake, &crew->lock, &deadline) != ETIMEDOUT;
}
