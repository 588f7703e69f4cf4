/* Time, in nanoseconds throughout. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NS_PER_DAY (86400 * NS_PER_S)

static inline double seconds(int64_t ns)
{
	return (double)ns / (double)NS_PER_S;
}

/* The clock's reading, or a negative errno. */
int64_t clock_read_ns(clockid_t clock);

/* Monotonic: the base of every interval and timer. */
int64_t clock_now_ns(void);

struct timespec clock_timespec(int64_t ns);

/* For poll(): rounded up, so that a wake-up is never early. */
int clock_ms_until(int64_t deadline_ns);

/* The first beat after `now_ns` of a rhythm that last beat at `last_ns`, without drift. */
int64_t clock_next_beat(int64_t last_ns, int64_t period_ns, int64_t now_ns);
