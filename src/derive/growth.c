/*
 * Time is cut into stretches, at several scales. Memory rises where the lows of the last few
 * stretches of some scale do, each by a similar step.
 */
#include "proctop/derive/growth.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/derive/sizes.h"

/* A process is followed from its first rise of this much, until its RSS has rested so long. */
#define LEAST_STEP ((float)MIB / 64)
#define LEAST_RSS (4 * (float)MIB)
#define REST_S 300.0F
/* Less than this, or than a hundredth of the RSS, is noise. */
#define LEAST_RISE (4 * (float)MIB)
#define LEAST_FALL ((float)MIB)
#define LASTING_S 180.0F
/* For so long, growth below an earlier peak may be the next tooth. */
#define PEAK_S 1200.0F

enum {
	SMOOTH_STRETCHES = 4,
	/* Where memory also falls, a few rising troughs in a row can be chance. */
	JAGGED_STRETCHES = 7,
	SCALES = 4
};

static const float stretch_s[SCALES] = { 2, 10, 55, 300 };

/* Times are seconds since the process was first followed. */
struct point {
	double time_s;
	float rss;
	float vsize;
	float file; /* the part of the RSS that is mapped files, as last known; else NAN */
};

struct stretch {
	struct point low;
	float steepest; /* the largest rise from one sample to the next */
	bool has_fall;
};

struct scale {
	double opened_s;
	unsigned count; /* of those that are closed */
	bool is_open;
	struct stretch open;
	struct stretch closed[JAGGED_STRETCHES]; /* the oldest first */
};

struct growth {
	struct task_id id;
	int64_t began_ns;
	double changed_s;
	bool has_stepped_up;
	struct point last;
	struct point peak; /* the highest from which it has fallen lately */
	struct scale scales[SCALES];
	struct rise rise;
};

static void close_stretch(struct scale *scale)
{
	if (scale->count == JAGGED_STRETCHES) {
		scale->count--;
		for (unsigned i = 0; i < scale->count; i++)
			scale->closed[i] = scale->closed[i + 1];
	}
	scale->closed[scale->count++] = scale->open;
	scale->is_open = false;
}

static void extend(struct scale *scale, float length_s, struct stretch sample)
{
	/* Samples come a little early as often as late. */
	if (scale->is_open && sample.low.time_s - scale->opened_s >= 0.9 * (double)length_s)
		close_stretch(scale);
	if (!scale->is_open) {
		scale->open = sample;
		scale->opened_s = sample.low.time_s;
		scale->is_open = true;
	}
	if (sample.low.rss < scale->open.low.rss)
		scale->open.low = sample.low;
	scale->open.steepest = fmaxf(scale->open.steepest, sample.steepest);
	scale->open.has_fall |= sample.has_fall;
}

/* The latest stretches of a scale. */
struct evidence {
	const struct stretch *first;
	const struct stretch *last;
	unsigned count;
	unsigned with_falls;
};

static struct evidence latest(const struct scale *scale, unsigned count)
{
	struct evidence evidence = { &scale->closed[scale->count - count],
				     &scale->closed[scale->count - 1], count, 0 };

	for (unsigned i = 0; i < count; i++)
		evidence.with_falls += evidence.first[i].has_fall;
	return evidence;
}

/* Where the lows are no troughs, they may all lie on one tooth of a sawtooth. */
static bool may_be_one_tooth(const struct growth *growth, struct evidence evidence)
{
	return evidence.with_falls < evidence.count &&
	       evidence.first[1].low.rss <= growth->peak.rss;
}

static bool rises_evenly(const struct growth *growth, struct evidence evidence)
{
	const float total = evidence.last->low.rss - evidence.first->low.rss;
	const float least_step = total / (float)(evidence.count - 1) / 4;

	if (total < fmaxf(LEAST_RISE, growth->last.rss / 100) ||
	    growth->last.rss < evidence.last->low.rss + least_step)
		return false;
	for (const struct stretch *at = evidence.first + 1; at <= evidence.last; at++) {
		/* A sample misses a trough by up to one step, so lows can drift by that much. */
		if (at->low.rss - at[-1].low.rss < least_step || total < 2 * at->steepest)
			return false;
	}
	return true;
}

/* Pages of files can be dropped again, so reading through a mapped file is no leak. */
static double file_pace(struct evidence evidence)
{
	const struct point to = evidence.last->low;

	for (const struct stretch *at = evidence.first; at < evidence.last; at++)
		if (!isnan(at->low.file))
			return fmax((double)(to.file - at->low.file), 0) /
			       (to.time_s - at->low.time_s);
	return 0;
}

static struct rise rise_at(const struct growth *growth, const struct scale *scale)
{
	if (scale->count < SMOOTH_STRETCHES)
		return (struct rise){ 0 };

	const unsigned needed =
		latest(scale, SMOOTH_STRETCHES).with_falls ? JAGGED_STRETCHES : SMOOTH_STRETCHES;
	const struct evidence evidence = latest(scale, MIN(needed, scale->count));
	if (evidence.count < needed || !rises_evenly(growth, evidence) ||
	    may_be_one_tooth(growth, evidence))
		return (struct rise){ 0 };

	const struct point from = evidence.first->low;
	const struct point to = evidence.last->low;
	const double pace = (double)(to.rss - from.rss) / (to.time_s - from.time_s);
	if (file_pace(evidence) > 0.75 * pace)
		return (struct rise){ 0 };
	return (struct rise){
		.rss_per_s = pace - file_pace(evidence),
		.vsize_per_s = fmax((double)(to.vsize - from.vsize), 0) / (to.time_s - from.time_s),
		.is_lasting = growth->last.time_s - from.time_s >= (double)LASTING_S,
	};
}

/* The finest scale that sees a rise knows its present pace. */
static struct rise judge(const struct growth *growth)
{
	struct rise found = { 0 };

	for (unsigned i = 0; i < SCALES; i++) {
		const struct rise rise = rise_at(growth, &growth->scales[i]);

		if (found.rss_per_s == 0)
			found = rise;
		found.is_lasting |= rise.is_lasting;
	}
	return found;
}

static void add_point(struct growth *growth, const struct task *process, int64_t time_ns)
{
	const bool knows_file = task_status(process, FIELD_RSS_FILE) == STATUS_OK;
	const struct point point = { seconds(time_ns - growth->began_ns),
				     (float)process->fields[FIELD_RSS],
				     (float)process->fields[FIELD_VSIZE],
				     knows_file ? (float)task_field(process, FIELD_RSS_FILE)
						: growth->last.file };
	const float step = point.time_s > 0 ? point.rss - growth->last.rss : 0;
	const bool has_fallen = -step >= fmaxf(LEAST_FALL, growth->last.rss / 100);

	if (point.time_s - growth->peak.time_s > (double)PEAK_S)
		growth->peak.rss = 0;
	if (has_fallen && growth->last.rss >= 0.9F * growth->peak.rss)
		growth->peak = (struct point){ .time_s = point.time_s,
					       .rss = fmaxf(growth->last.rss, growth->peak.rss) };
	if (step != 0)
		growth->changed_s = point.time_s;
	growth->has_stepped_up = step >= LEAST_STEP;
	growth->last = point;
	for (unsigned i = 0; i < SCALES; i++)
		extend(&growth->scales[i], stretch_s[i],
		       (struct stretch){ point, step, has_fallen });
	growth->rise = judge(growth);
}

static void start(struct growths *growths, const struct interval *interval,
		  const struct member *member)
{
	const int64_t rss = member->task->fields[FIELD_RSS];

	if (!member->task_before || (float)rss < LEAST_RSS ||
	    (double)rss - (double)member->task_before->fields[FIELD_RSS] < (double)LEAST_STEP)
		return;

	struct growth *growth = calloc(1, sizeof *growth);
	if (!growth || !ARRAY_PUSH(&growths->all, growth)) {
		free(growth);
		return;
	}
	growth->id = member->task->id;
	growth->began_ns = interval->before->time_ns;
	growth->last.file = NAN;
	add_point(growth, member->task_before, interval->before->time_ns);
	add_point(growth, member->task, interval->now->time_ns);
}

static void carry_on(struct growths *growths, const struct interval *interval,
		     struct growth *growth)
{
	const struct task *process = task_list_find_id(interval->now->processes, growth->id);

	if (process)
		add_point(growth, process, interval->now->time_ns);
	if (!process || growth->last.time_s - growth->changed_s > (double)REST_S ||
	    !ARRAY_PUSH(&growths->all, growth))
		free(growth);
}

void growths_add(struct growths *growths, const struct interval *interval,
		 const member_array *active)
{
	const growth_array old = growths->all;
	size_t next = 0;

	growths->all = growths->spare;
	growths->all.count = 0;
	for (size_t i = 0; i < active->count; i++) {
		const struct task_id id = active->items[i].task->id;
		bool is_followed = false;

		for (; next < old.count && old.items[next]->id.pid <= id.pid; next++) {
			is_followed = task_id_equal(old.items[next]->id, id);
			carry_on(growths, interval, old.items[next]);
		}
		if (!is_followed)
			start(growths, interval, &active->items[i]);
	}
	for (; next < old.count; next++)
		carry_on(growths, interval, old.items[next]);
	growths->spare = old;
}

static int compare_to_growth(const void *pid, const void *growth)
{
	return COMPARE(*(const pid_t *)pid, (*(struct growth *const *)growth)->id.pid);
}

static const struct growth *find(const struct growths *growths, const struct task *process)
{
	struct growth *const *found =
		ARRAY_FIND(&growths->all, &process->id.pid, compare_to_growth);

	return found ? *found : NULL;
}

struct rise growths_rise(const struct growths *growths, const struct task *process)
{
	const struct growth *growth = find(growths, process);

	return growth ? growth->rise : (struct rise){ 0 };
}

bool growths_is_undecided(const struct growths *growths, const struct task *process)
{
	const struct growth *growth = find(growths, process);

	return growth && growth->scales[0].count < SMOOTH_STRETCHES;
}

const struct task *growths_process(const struct growths *growths, size_t index,
				   const struct snapshot *now)
{
	return task_list_find_id(now->processes, growths->all.items[index]->id);
}

bool growths_has_stepped_up(const struct growths *growths, size_t index)
{
	return growths->all.items[index]->has_stepped_up;
}

void growths_free(struct growths *growths)
{
	for (size_t i = 0; i < growths->all.count; i++)
		free(growths->all.items[i]);
	free(growths->all.items);
	free(growths->spare.items);
	*growths = (struct growths){ 0 };
}
