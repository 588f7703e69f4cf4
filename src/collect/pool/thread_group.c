#include "thread_group.h"

#include <errno.h>

#include "proctop/base/thread.h"

void thread_group_init(struct thread_group *group)
{
	pthread_condattr_t monotonic;

	*group = (struct thread_group){ .threads = 0 };
	pthread_mutex_init(&group->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&group->scanner_wake, &monotonic);
	pthread_cond_init(&group->watchdog_wake, &monotonic);
	pthread_cond_init(&group->worker_wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void thread_group_destroy(struct thread_group *group)
{
	pthread_cond_destroy(&group->scanner_wake);
	pthread_cond_destroy(&group->watchdog_wake);
	pthread_cond_destroy(&group->worker_wake);
	pthread_mutex_destroy(&group->lock);
}

int thread_group_spawn(struct thread_group *group, void *(*run)(void *), void *argument)
{
	const int result = thread_start(run, argument);

	if (result == 0)
		group->threads++;
	return result;
}

void thread_group_leave(struct thread_group *group)
{
	group->threads--;
	if (group->closing)
		pthread_cond_signal(&group->watchdog_wake);
	pthread_mutex_unlock(&group->lock);
}

void thread_group_unlock_and_wake(struct thread_group *group, pthread_cond_t *wake)
{
	pthread_mutex_unlock(&group->lock);
	pthread_cond_signal(wake);
}

void thread_group_alert_watchdog(struct thread_group *group)
{
	if (group->watchdog_due_ns - clock_now_ns() <= 2 * ROUND_NS)
		return;
	pthread_cond_signal(&group->watchdog_wake);
	group->watchdog_due_ns = 0;
}

bool thread_group_wait_until(struct thread_group *group, pthread_cond_t *wake, int64_t deadline_ns)
{
	const struct timespec deadline = clock_timespec(deadline_ns);

	return pthread_cond_timedwait(wake, &group->lock, &deadline) != ETIMEDOUT;
}
