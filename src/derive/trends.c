#include "proctop/derive/trends.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"

#define LOAD_SPAN_NS (9500 * NS_PER_MS)

enum {
	LEAST_INTERVALS = 3,
	MOST_STRETCHES = 5,
};

static struct trend *start_trend(const struct member *member)
{
	struct trend *trend = malloc(sizeof *trend);

	if (!trend)
		return NULL;
	trend->id = member->task->id;
	for (size_t i = 0; i < TREND_SAMPLES; i++)
		trend->rss[i] = (float)member->task_before->fields[FIELD_RSS];
	return trend;
}

/* Keeps the trend, unless its RSS has stood still for as long as it reaches back. */
static void extend(struct trends *trends, struct trend *trend, float rss)
{
	trend->rss[trends->samples % TREND_SAMPLES] = rss;
	if (trends->samples - trend->changed_in >= TREND_SAMPLES) {
		free(trend);
	} else if (!ARRAY_PUSH(&trends->all, trend)) {
		trends->failed_in = trends->samples;
		free(trend);
	}
}

/* The trend of a process that has ended fades in the same way. */
static void extend_unchanged(struct trends *trends, struct trend *trend)
{
	extend(trends, trend, trend->rss[(trends->samples - 1) % TREND_SAMPLES]);
}

static bool has_other_rss(const struct member *member)
{
	return member->task_before &&
	       member->task_before->fields[FIELD_RSS] != member->task->fields[FIELD_RSS];
}

void trends_add(struct trends *trends, const struct snapshot *now,
		const struct process_index *processes)
{
	const trend_array old = trends->all;
	size_t next = 0;

	trends->samples++;
	trends->time_ns[trends->samples % TREND_SAMPLES] = now->time_ns;
	trends->boot_ns[trends->samples % TREND_SAMPLES] = now->boot_ns;
	trends->load[trends->samples % TREND_SAMPLES] = now->system[SYSTEM_LOAD_1].number;
	trends->all = trends->spare;
	trends->all.count = 0;
	for (const struct member *member = NULL;
	     (member = process_index_next(processes, member, TRAIT_CHANGED));) {
		if (!has_other_rss(member))
			continue;

		const struct task_id id = member->task->id;
		while (next < old.count && old.items[next]->id.pid < id.pid)
			extend_unchanged(trends, old.items[next++]);
		if (next < old.count && old.items[next]->id.pid == id.pid &&
		    !task_id_equal(old.items[next]->id, id))
			free(old.items[next++]);

		struct trend *trend = next < old.count && old.items[next]->id.pid == id.pid
					      ? old.items[next++]
					      : start_trend(member);
		if (!trend) {
			trends->failed_in = trends->samples;
			continue;
		}
		trend->changed_in = trends->samples;
		extend(trends, trend, (float)member->task->fields[FIELD_RSS]);
	}
	while (next < old.count)
		extend_unchanged(trends, old.items[next++]);
	trends->spare = old;
}

static size_t slot(const struct trends *trends, size_t samples_ago)
{
	return (trends->samples - samples_ago) % TREND_SAMPLES;
}

static size_t intervals_lived(const struct trends *trends, const struct task *process)
{
	size_t intervals = (size_t)MIN(MAX(trends->samples, 1), TREND_SAMPLES) - 1;

	while (intervals && trends->boot_ns[slot(trends, intervals)] &&
	       trends->boot_ns[slot(trends, intervals)] < process->id.start_ns)
		intervals--;
	return intervals;
}

static double slope(const struct trends *trends, const struct trend *trend, size_t from_ago,
		    size_t to_ago)
{
	const size_t from = slot(trends, from_ago);
	const size_t to = slot(trends, to_ago);

	return ((double)trend->rss[to] - (double)trend->rss[from]) /
	       seconds(MAX(trends->time_ns[to] - trends->time_ns[from], 1));
}

/* One allocation, however large, tilts only the stretch that it falls in. */
static double median_slope(const struct trends *trends, const struct trend *trend, size_t intervals)
{
	const size_t stretches = intervals < MOST_STRETCHES ? LEAST_INTERVALS : MOST_STRETCHES;
	double slopes[MOST_STRETCHES];

	for (size_t i = 0; i < stretches; i++)
		slopes[i] = slope(trends, trend, intervals * (i + 1) / stretches,
				  intervals * i / stretches);
	array_sort(slopes, stretches, sizeof slopes[0], array_compare_doubles);
	return slopes[stretches / 2];
}

/* A garbage collector's sawtooth rises most of the time, but its troughs do not. */
static double trough_slope(const struct trends *trends, const struct trend *trend, size_t intervals)
{
	const size_t half = (intervals + 1) / 2;
	float early = INFINITY;
	float late = INFINITY;

	for (size_t i = 0; i < half; i++) {
		early = fminf(early, trend->rss[slot(trends, intervals - i)]);
		late = fminf(late, trend->rss[slot(trends, i)]);
	}
	return ((double)late - (double)early) /
	       seconds(MAX(trends->time_ns[slot(trends, half - 1)] -
				   trends->time_ns[slot(trends, intervals)],
			   1));
}

static int compare_to_trend(const void *pid, const void *trend)
{
	return COMPARE(*(const pid_t *)pid, (*(struct trend *const *)trend)->id.pid);
}

struct value trends_growth(const struct trends *trends, const struct task *process)
{
	const size_t intervals = intervals_lived(trends, process);
	struct trend *const *found = ARRAY_FIND(&trends->all, &process->id.pid, compare_to_trend);

	if (process->status[FROM_STAT] != STATUS_OK)
		return value_missing(STATUS_BLOCKED);
	if (intervals < LEAST_INTERVALS ||
	    (trends->failed_in && trends->samples - trends->failed_in < TREND_SAMPLES))
		return value_missing(STATUS_PENDING);
	if (!found || !task_id_equal((*found)->id, process->id))
		return value_of(0);

	const double median = median_slope(trends, *found, intervals);
	const double troughs = trough_slope(trends, *found, intervals);
	if (median * troughs <= 0)
		return value_of(0);
	return value_of(fabs(median) < fabs(troughs) ? median : troughs);
}

/* The kernel's average forgets by a factor of e each minute, in steps of 5 s. */
double trends_fresh_load(const struct trends *trends)
{
	const size_t now = slot(trends, 0);

	for (size_t ago = 1; ago < MIN(trends->samples, TREND_SAMPLES); ago++) {
		const size_t then = slot(trends, ago);
		const double kept =
			exp(-seconds(trends->time_ns[now] - trends->time_ns[then]) / 60);

		if (trends->time_ns[now] - trends->time_ns[then] >= LOAD_SPAN_NS)
			return (trends->load[now] - kept * trends->load[then]) / (1 - kept);
	}
	return trends->load[now];
}

void trends_free(struct trends *trends)
{
	for (size_t i = 0; i < trends->all.count; i++)
		free(trends->all.items[i]);
	free(trends->all.items);
	free(trends->spare.items);
	job_peaks_free(&trends->peaks);
}
