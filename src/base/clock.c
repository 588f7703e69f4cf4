#include "proctop/base/clock.h"

#include <errno.h>
#include <limits.h>

#include "proctop/base/array.h"

int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		return -errno;
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

struct timespec clock_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}

int clock_ms_until(int64_t deadline_ns)
{
	const int64_t left_ns = deadline_ns - clock_now_ns();

	return left_ns <= 0 ? 0 : (int)MIN((left_ns - 1) / NS_PER_MS + 1, INT_MAX);
}

int64_t clock_next_beat(int64_t last_ns, int64_t period_ns, int64_t now_ns)
{
	/* After a long hold-up, start afresh: catching up would give uselessly short intervals. */
	return (now_ns - last_ns > period_ns / 2 ? now_ns : last_ns) + period_ns;
}
