#include "proctop/query/history.h"

#include <math.h>
#include <stdlib.h>

enum {
	USUAL_TRACKS = 48,
	MOST_TRACKS = 1024, /* for a very tall terminal */
};

struct history_track {
	struct row_id id;
	uint64_t sample; /* the newest recorded */
	float values[][HISTORY_LENGTH];
};

void history_forget(struct history *history)
{
	while (history->tracks.count)
		free(history->tracks.items[--history->tracks.count]);
}

void history_free(struct history *history)
{
	history_forget(history);
	free(history->tracks.items);
	*history = (struct history){ 0 };
}

void history_follow(struct history *history, const struct column *const *series, size_t count)
{
	bool is_same = count == history->series_count;

	for (size_t i = 0; i < count && is_same; i++)
		is_same = series[i] == history->series[i];
	if (is_same)
		return;
	history_free(history);
	for (; history->series_count < MIN(count, HISTORY_SERIES_LIMIT); history->series_count++)
		history->series[history->series_count] = series[history->series_count];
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
	track = malloc(sizeof *track + history->series_count * sizeof track->values[0]);
	if (track && ARRAY_PUSH(&history->tracks, track))
		return track;
	free(track);
	return NULL;
}

void history_record(struct history *history, const struct query *query, const struct row *row)
{
	const uint64_t sample = query->interval.now->sample;
	struct history_track *track = find(history, row_id_of(row));
	const uint64_t missed =
		track ? MIN(sample - track->sample, HISTORY_LENGTH) : HISTORY_LENGTH;

	if (!track)
		track = vacant_track(history, sample);
	if (!track)
		return;
	track->id = row_id_of(row);
	track->sample = sample;
	for (size_t i = 0; i < history->series_count; i++) {
		const struct value value = query_value(query, history->series[i], row);

		for (uint64_t ago = 1; ago < missed; ago++)
			track->values[i][(sample + HISTORY_LENGTH - ago) % HISTORY_LENGTH] = NAN;
		track->values[i][sample % HISTORY_LENGTH] =
			value_is_known(value) ? (float)value.number : NAN;
	}
}

void history_read(const struct history *history, const struct query *query, const struct row *row,
		  const struct column *column, float *values, size_t count)
{
	const uint64_t sample = query->interval.now->sample;
	const struct history_track *track = find(history, row_id_of(row));
	size_t series = 0;

	while (series < history->series_count && history->series[series] != column)
		series++;
	for (size_t ago = 0; ago < count; ago++) {
		const bool is_kept = track && track->sample == sample &&
				     series < history->series_count && ago < HISTORY_LENGTH;

		values[count - 1 - ago] =
			is_kept ? track->values[series]
					       [(sample + HISTORY_LENGTH - ago) % HISTORY_LENGTH]
				: NAN;
	}
}
