/* The columns that perf events give: a rate and a total for each, and ratios between them. */
#include <string.h>

#include "columns.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"

enum {
	NO_EVENT = -1
};

/* What one event counted in the interval. */
struct event_delta {
	enum status status;
	enum refusal refusal;
	double total;
	double count;
	double enabled_ns;
	double running_ns;
	double interval_s;
};

struct counted member_counted(const struct member *member)
{
	if (member->cgroup)
		return (struct counted){ .kind = COUNTED_CGROUP, .cgroup = member->cgroup };
	if (member->entity)
		return (struct counted){ .kind = COUNTED_CPU, .cpu = member->entity->number };
	return (struct counted){ .kind = COUNTED_TASK, .task = member->task->id };
}

static const struct counter_reading *reading_of(const struct snapshot *snapshot,
						struct counted what)
{
	return snapshot ? counter_readings_find(snapshot->counters, &what) : NULL;
}

/* A snapshot may hold another list than the query: a recording's, a node's, or the one before. */
static int event_index_in(const struct snapshot *snapshot, const struct interval *interval,
			  int event)
{
	const struct event_list *held =
		snapshot && snapshot->counters ? snapshot->counters->events : NULL;

	if (held == interval->events)
		return event;
	for (size_t i = 0; held && i < held->count; i++)
		if (strcmp(held->events[i].name, interval->events->events[event].name) == 0)
			return (int)i;
	return NO_EVENT;
}

/* Whether a member without counters was never counted, as opposed to asleep or waiting for some. */
static bool was_left_out(const struct interval *interval, const struct member *member)
{
	return !interval->now->counters->count || (!interval->now->restrictions.counters_waiting &&
						   (!member->task || member_may_have_run(member)));
}

static struct event_delta delta_of(const struct interval *interval, const struct member *member,
				   int event)
{
	const enum refusal hardware = interval->events->hardware;

	if (event == NO_EVENT)
		return (struct event_delta){ .status = STATUS_UNSUPPORTED,
					     .refusal = hardware ? hardware : REFUSAL_NOT_CHOSEN };

	const struct counter_reading *now = reading_of(interval->now, member_counted(member));
	const int index = event_index_in(interval->now, interval, event);
	if (interval->is_past && (index == NO_EVENT || (!now && was_left_out(interval, member))))
		return (struct event_delta){ .status = STATUS_UNRECORDED };
	if (!now || index == NO_EVENT)
		return (struct event_delta){ .status = STATUS_PENDING };

	const struct counter_reading *before = reading_of(interval->before, now->what);
	const int index_before = event_index_in(interval->before, interval, event);
	const bool continues =
		before && index_before != NO_EVENT && before->opened_ns == now->opened_ns;
	const struct event_count from =
		continues ? before->counts[index_before] : (struct event_count){ 0 };
	const struct event_count to = now->counts[index];
	struct event_delta delta = {
		.status = to.status,
		.refusal = to.refusal,
		.total = to.count,
		.count = to.count - from.count,
		.enabled_ns = (double)(to.enabled_ns - from.enabled_ns),
		.running_ns = (double)(to.running_ns - from.running_ns),
		.interval_s =
			seconds(now->read_ns - (continues ? before->read_ns : now->opened_ns)),
	};

	if (!status_is_known(delta.status))
		return delta;
	if (delta.interval_s <= 0) {
		delta.status = STATUS_PENDING;
	} else if (delta.enabled_ns > 0 && delta.running_ns == 0) {
		delta.status = STATUS_PENDING;
		delta.refusal = REFUSAL_PMU_BUSY;
	}
	return delta;
}

static struct value value_in(struct event_delta delta, double number)
{
	return (struct value){ .number = status_is_known(delta.status) ? number : 0,
			       .status = delta.status };
}

static bool is_clock(const struct event *event)
{
	return strcmp(event->base, "task-clock") == 0 || strcmp(event->base, "cpu-clock") == 0;
}

/* The rate of an event that perf refuses, where `stat` or the CPU clock counts the same. */
static bool rate_from_proc(const struct interval *interval, const struct member *member, int index,
			   enum refusal refusal, struct value *rate)
{
	if (!member->task || index == NO_EVENT || interval->has_cpu_filter ||
	    !refusal_yields_to_proc(refusal) || interval->events->events[index].modes)
		return false;

	const struct event *event = &interval->events->events[index];
	if (is_clock(event)) {
		*rate = task_rate(interval, member, FIELD_CPU_TIME);
		rate->number /= (double)NS_PER_S;
	} else if (strcmp(event->base, "page-faults") == 0) {
		*rate = value_plus(task_rate(interval, member, FIELD_MINOR_FAULTS),
				   task_rate(interval, member, FIELD_MAJOR_FAULTS));
	} else if (strcmp(event->base, "minor-faults") == 0) {
		*rate = task_rate(interval, member, FIELD_MINOR_FAULTS);
	} else if (strcmp(event->base, "major-faults") == 0) {
		*rate = task_rate(interval, member, FIELD_MAJOR_FAULTS);
	} else {
		return false;
	}
	return true;
}

MEASURE(rate)
{
	const struct event_delta delta = delta_of(interval, member, argument);
	struct value instead;

	if (!status_is_known(delta.status) &&
	    rate_from_proc(interval, member, argument, delta.refusal, &instead))
		return instead;
	return value_in(delta, delta.interval_s > 0 ? delta.count / delta.interval_s : 0);
}

MEASURE(total)
{
	const struct event_delta delta = delta_of(interval, member, argument);

	return value_in(delta, delta.total);
}

/* A row is covered as well as its worst event. */
static struct event_delta least_covered(const struct interval *interval,
					const struct member *member)
{
	struct event_delta least = delta_of(interval, member, 0);
	bool has_one = false;

	for (size_t i = 0; i < interval->events->count; i++) {
		struct event_delta delta = delta_of(interval, member, (int)i);

		if (delta.refusal != REFUSAL_PMU_BUSY && !status_is_known(delta.status))
			continue;
		delta.status = STATUS_OK;
		/* What sleeps throughout misses nothing. */
		if (delta.enabled_ns == 0)
			delta.enabled_ns = delta.running_ns = 1;
		if (!has_one ||
		    delta.running_ns * least.enabled_ns < least.running_ns * delta.enabled_ns)
			least = delta;
		has_one = true;
	}
	return least;
}

MEASURE(running_time)
{
	const struct event_delta delta = least_covered(interval, member);

	return value_in(delta, delta.running_ns);
}

MEASURE(enabled_time)
{
	const struct event_delta delta = least_covered(interval, member);

	return value_in(delta, delta.enabled_ns);
}

enum refusal counter_refusal(const struct interval *interval, const struct member *member,
			     int event)
{
	return delta_of(member_interval(interval, member), member, event).refusal;
}

bool cgroup_is_refused(const struct interval *interval, struct text *cgroup)
{
	const struct counted what = { .kind = COUNTED_CGROUP, .cgroup = cgroup };
	const struct counter_reading *now = reading_of(interval->now, what);

	for (size_t i = 0; now && i < interval->now->counters->events->count; i++)
		if (now->counts[i].status <= STATUS_PENDING)
			return false;
	return now != NULL;
}

struct ratio {
	const char *name;
	const char *title;
	enum unit unit;
	const char *part;
	const char *whole;
	double scale;
	const char *help;
};

/* clang-format off */
static const struct ratio ratios[] = {
	{ "ipc", "IPC", UNIT_RATIO, "instructions", "cycles", 1, "Instructions per cycle" },
	{ "ghz", "GHz", UNIT_RATIO, "cycles", "task-clock", 1e-9,
	  "Cycles per nanosecond of task-clock" },
	{ "cache_miss", "C-MISS%", UNIT_PERCENT, "cache-misses", "cache-references", 100,
	  "Cache misses, in per cent of references" },
	{ "branch_miss", "B-MISS%", UNIT_PERCENT, "branch-misses", "branches", 100,
	  "Mispredicted branches, in per cent" },
	{ "l1d_miss", "L1-MISS%", UNIT_PERCENT, "L1-dcache-load-misses", "L1-dcache-loads", 100,
	  "Loads that miss the first-level data cache, in per cent" },
	{ "llc_miss", "LLC-MISS%", UNIT_PERCENT, "LLC-load-misses", "LLC-loads", 100,
	  "Loads that miss the last-level cache, in per cent" },
	{ "cache_mpki", "C-MPKI", UNIT_RATIO, "cache-misses", "instructions", 1000,
	  "Cache misses per thousand instructions" },
	{ "branch_mpki", "B-MPKI", UNIT_RATIO, "branch-misses", "instructions", 1000,
	  "Mispredicted branches per thousand instructions" },
};
/* clang-format on */

static bool is_called(const struct event *event, const char *base)
{
	return strcmp(event->base, base) == 0 ||
	       (is_clock(event) && strcmp(base, "task-clock") == 0);
}

/*
 * User-mode instructions over all cycles would be no IPC: the two must count the same modes.
 * A pair from one group is the best, as it is counted over the same moments.
 */
static void find_pair(const struct event_list *events, const struct ratio *ratio,
		      struct column *column)
{
	column->part.argument = NO_EVENT;
	column->whole.argument = NO_EVENT;
	for (size_t p = 0; p < events->count; p++) {
		for (size_t w = 0; w < events->count; w++) {
			const struct event *part = &events->events[p];
			const struct event *whole = &events->events[w];

			if (!is_called(part, ratio->part) || !is_called(whole, ratio->whole) ||
			    (part->modes != whole->modes && !is_clock(whole)))
				continue;
			if (column->part.argument == NO_EVENT || part->group == whole->group) {
				column->part.argument = (int)p;
				column->whole.argument = (int)w;
			}
			if (part->group == whole->group)
				return;
		}
	}
}

static struct column *add(struct counter_columns *built, struct column column, bool is_shown)
{
	struct column *added = &built->columns[built->count++];

	*added = column;
	added->width = 6;
	added->proc_files = PROC_FILE(FROM_PERF);
	if (is_shown)
		built->shown[built->shown_count++] = added;
	return added;
}

static void add_ratio(struct counter_columns *built, const struct event_list *events,
		      const struct ratio *ratio)
{
	struct column column = { .name = ratio->name,
				 .title = ratio->title,
				 .unit = ratio->unit,
				 .part.of = rate,
				 .whole.of = rate,
				 .scale = ratio->scale,
				 .help = ratio->help };

	find_pair(events, ratio, &column);
	add(built, column, column.part.argument != NO_EVENT);
}

/* The usual events have titles short enough for several to fit in 80 columns. */
static const char *short_name(const struct event *event)
{
	static const struct {
		const char *name;
		const char *title;
	} titles[] = {
		{ "instructions", "instr" },	  { "page-faults", "faults" },
		{ "minor-faults", "minor" },	  { "major-faults", "major" },
		{ "context-switches", "switch" }, { "cpu-migrations", "migr" },
		{ "cache-references", "c-refs" }, { "cache-misses", "c-miss" },
		{ "branch-misses", "b-miss" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (strcmp(event->name, titles[i].name) == 0)
			return titles[i].title;
	return event->name;
}

static void add_event(struct counter_columns *built, const struct event *event, int index)
{
	char *title = built->titles[index];
	char *total_name = built->total_names[index];

	if (is_clock(event))
		string_printf(title, sizeof built->titles[0], "%s", event->name);
	else
		string_printf(title, sizeof built->titles[0], "%s%s%s/s", short_name(event),
			      event->unit[0] ? " " : "", event->unit);
	string_printf(total_name, sizeof built->total_names[0], "%s_total", event->name);
	add(built,
	    (struct column){ .name = event->name,
			     .title = title,
			     .unit = is_clock(event) ? UNIT_RATIO : UNIT_RATE,
			     .part = { rate, index },
			     .help = is_clock(event) ? "Seconds counted per second"
						     : "The event's rate" },
	    true);
	add(built,
	    (struct column){ .name = total_name,
			     .title = total_name,
			     .unit = is_clock(event) ? UNIT_CPU_TIME : UNIT_COUNT,
			     .part = { total, index },
			     .help = "Its count since it was opened" },
	    false);
}

void counter_columns_build(struct counter_columns *built, const struct event_list *events)
{
	_Static_assert(2 * EVENT_LIMIT + ARRAY_SIZE(ratios) < COUNTER_COLUMN_LIMIT,
		       "too many ratios");

	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		add_ratio(built, events, &ratios[i]);
	for (size_t i = 0; i < events->count; i++)
		add_event(built, &events->events[i], (int)i);
	add(built,
	    (struct column){ .name = "counter_coverage",
			     .title = "COVER%",
			     .unit = UNIT_PERCENT,
			     .part.of = running_time,
			     .whole.of = enabled_time,
			     .scale = 100,
			     .help = "Share of the time in which it was counted; counts are scaled "
				     "up to the whole" },
	    false);
}
