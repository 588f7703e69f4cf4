#include "proctop/query/history.h"

#include <math.h>
#include <stdlib.h>

#include "proctop/base/clock.h"

enum {
	USUAL_TRACKS = 48,
	MOST_TRACKS = 1024, /* for a very tall terminal */
};

struct history_track {
	struct row_id id;
	uint64_t sample;		/* the newest recorded */
	float values[][HISTORY_LENGTH]; /* rings, indexed by the sample */
};

static void forget_rows(struct history *history)
{
	while (history->tracks.count)
		free(history->tracks.items[--history->tracks.count]);
}

void history_forget(struct history *history)
{
	forget_rows(history);
	free(history->node);
	history->node = NULL;
}

void history_free(struct history *history)
{
	history_forget(history);
	free(history->tracks.items);
	*history = (struct history){ 0 };
}

void history_follow(struct history *history, const struct column *const *series, size_t count,
		    size_t kept_count)
{
	bool is_same = count == history->series_count && kept_count == history->kept_count;

	for (size_t i = 0; i < count && is_same; i++)
		is_same = series[i] == history->series[i];
	if (is_same)
		return;
	forget_rows(history);
	history->series_count = MIN(count, HISTORY_SERIES_LIMIT);
	history->kept_count = MIN(kept_count, history->series_count);
	for (size_t i = 0; i < history->series_count; i++)
		history->series[i] = series[i];
}

static struct history_track *find(const struct history *history, struct row_id id)
{
	for (size_t i = 0; i < history->tracks.count; i++)
		if (row_id_equal(history->tracks.items[i]->id, id))
			return history->tracks.items[i];
	return NULL;
}

static struct history_track *oldest_track(const struct history *history)
{
	struct history_track *oldest = history->tracks.items[0];

	for (size_t i = 1; i < history->tracks.count; i++)
		if (history->tracks.items[i]->sample < oldest->sample)
			oldest = history->tracks.items[i];
	return oldest;
}

/* A new track, or the one that has been out of sight the longest; never one still in sight. */
static struct history_track *vacant_track(struct history *history, uint64_t sample)
{
	struct history_track *track =
		history->tracks.count < USUAL_TRACKS ? NULL : oldest_track(history);

	if (track && (track->sample + 1 < sample || history->tracks.count >= MOST_TRACKS))
		return track;
	track = malloc(sizeof *track + history->kept_count * sizeof track->values[0]);
	if (track && ARRAY_PUSH(&history->tracks, track))
		return track;
	free(track);
	return NULL;
}

/* Moves a track on to this sample, and empties those that it has missed: all, if it is new. */
static void advance(struct history_track *track, bool is_new, uint64_t sample, size_t series_count)
{
	const uint64_t missed =
		is_new ? HISTORY_LENGTH : MIN(sample - track->sample, HISTORY_LENGTH);

	for (size_t i = 0; i < series_count; i++)
		for (uint64_t ago = 1; ago < missed; ago++)
			track->values[i][(sample + HISTORY_LENGTH - ago) % HISTORY_LENGTH] = NAN;
	track->sample = sample;
}

static void store(struct history_track *track, size_t series, struct value value)
{
	track->values[series][track->sample % HISTORY_LENGTH] =
		value_is_known(value) ? (float)value.number : NAN;
}

void history_record(struct history *history, const struct query *query, const struct row *row)
{
	const uint64_t sample = query->interval.now->sample;
	struct history_track *known = find(history, row_id_of(row));
	struct history_track *track = known ? known : vacant_track(history, sample);

	if (!track)
		return;
	track->id = row_id_of(row);
	advance(track, !known, sample, history->kept_count);
	for (size_t i = 0; i < history->kept_count; i++)
		store(track, i, query_value(query, history->series[i], row));
}

static struct value interval_seconds(const struct interval *interval)
{
	return interval->before ? value_of(seconds(interval->now->time_ns) -
					   seconds(interval->before->time_ns))
				: value_missing(STATUS_PENDING);
}

void history_record_node(struct history *history, const struct query *query)
{
	const uint64_t host_id = query->spec->selection.host_id;
	const struct query_host *host = query_find_host(query, host_id);
	const struct value *figures = (host ? &host->summary : &query->summary)->figures;
	const bool is_new = !history->node || history->node->id.host_id != host_id;

	if (!query->interval.now)
		return;
	if (!history->node)
		history->node = malloc(sizeof *history->node +
				       NODE_SERIES_COUNT * sizeof history->node->values[0]);

	struct history_track *track = history->node;
	if (!track)
		return;
	track->id = (struct row_id){ .host_id = host_id };
	advance(track, is_new, query->interval.now->sample, NODE_SERIES_COUNT);
	store(track, NODE_SERIES_CPU, figures[FIGURE_CPU]);
	store(track, NODE_SERIES_MEMORY, figures[FIGURE_MEM_USED]);
	store(track, NODE_SERIES_DISK,
	      value_plus(figures[FIGURE_DISK_READ], figures[FIGURE_DISK_WRITE]));
	store(track, NODE_SERIES_NET, value_plus(figures[FIGURE_NET_IN], figures[FIGURE_NET_OUT]));
	store(track, NODE_SERIES_SECONDS, interval_seconds(&query->interval));
}

/* `track` may be NULL. */
static struct history_series unroll(const struct history_track *track, size_t index,
				    const struct query *query)
{
	struct history_series series = { .sample = query->interval.now ? query->interval.now->sample
								       : 0 };
	const bool is_kept = track && track->sample == series.sample;

	for (size_t i = 0; i < HISTORY_LENGTH; i++)
		series.values[i] =
			is_kept ? track->values[index][(series.sample + 1 + i) % HISTORY_LENGTH]
				: NAN;
	return series;
}

struct history_series history_of_row(const struct history *history, const struct query *query,
				     const struct row *row, const struct column *column)
{
	size_t index = 0;

	while (index < history->kept_count && history->series[index] != column)
		index++;
	return unroll(index < history->kept_count ? find(history, row_id_of(row)) : NULL, index,
		      query);
}

struct history_series history_of_node(const struct history *history, const struct query *query,
				      enum node_series which)
{
	return unroll(history->node, which, query);
}

double history_seconds(const struct history *history, const struct query *query, size_t samples)
{
	const struct history_series intervals =
		history_of_node(history, query, NODE_SERIES_SECONDS);
	const struct value last = interval_seconds(&query->interval);
	const double pace = query->interval.is_past && value_is_known(last)
				    ? last.number
				    : seconds(query->spec->delay_ns);
	double sum = 0;

	for (size_t i = HISTORY_LENGTH - MIN(samples, HISTORY_LENGTH); i < HISTORY_LENGTH; i++)
		sum += isnan(intervals.values[i]) ? pace : (double)intervals.values[i];
	return sum;
}
