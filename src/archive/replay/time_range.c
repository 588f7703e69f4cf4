#include "time_range.h"

#include <errno.h>

#include "job_span.h"
#include "proctop/base/timestamp.h"

/* A time with no day is the latest such in files, and the first to come in a stream. */
int time_range_resolve(struct player *player, const struct replay_options *options,
		       struct error *error)
{
	const struct file_index *index = &player->index;
	struct timestamp_context context = { options->now_ns, index->first_ns, index->last_ns,
					     index->last_ns };
	struct when when = { 0, INT64_MAX };
	const bool counts_on = options->begin && span_trim(span_of(options->begin)).at[0] == '+';

	if (index->has_stream || counts_on)
		context.near_ns = index->first_ns;
	if (options->begin &&
	    timestamp_parse_with_zone(span_of(options->begin), &context, &when, error) < 0)
		return -ERANGE;

	const int64_t asked_begin_ns = when.first_ns;
	player->begin_ns = MAX(asked_begin_ns, index->first_ns);
	player->end_ns = INT64_MAX;
	if (!options->end)
		return 0;

	const char sign = span_trim(span_of(options->end)).at[0];
	if (sign == '-' && !index->has_stream)
		context.near_ns = index->last_ns;
	else if (options->begin || sign == '+')
		context.near_ns = options->begin ? when.first_ns : index->first_ns;
	if (options->begin) {
		context.first_ns = player->begin_ns;
		context.last_ns = MAX(context.last_ns, player->begin_ns);
	}
	if (timestamp_parse_with_zone(span_of(options->end), &context, &when, error) < 0)
		return -ERANGE;
	player->end_ns = when.last_ns;
	/* It is all before the recording, and the refusal names the times as they were asked. */
	if (player->end_ns < index->first_ns)
		player->begin_ns = asked_begin_ns;
	return 0;
}

static int refuse_times(const struct player *player, const struct replay_options *options,
			struct error *error)
{
	const struct file_index *index = &player->index;
	char asked[80] = "";

	if (options->begin)
		string_append(asked, sizeof asked, " from %s",
			      timestamp_label(player->begin_ns, TIMESTAMP_IN_FULL).text);
	if (options->end)
		string_append(asked, sizeof asked, " until %s",
			      timestamp_label(player->end_ns, TIMESTAMP_IN_FULL).text);
	if (!asked[0]) {
		error_set(error, "cannot replay: rates need two samples in a row, and the "
				 "recording has none");
		return -ENODATA;
	}
	error_set(error, "there is no sample%s: the recording runs from %s%s%s", asked,
		  timestamp_label(index->first_ns, TIMESTAMP_IN_FULL).text,
		  index->has_stream ? "" : " to ",
		  index->has_stream ? "" : timestamp_label(index->last_ns, TIMESTAMP_IN_FULL).text);
	return -ERANGE;
}

int time_range_first_sample(struct player *player, const struct replay_options *options,
			    struct snapshot_queue *ready, struct error *error)
{
	int result = options->jobs ? job_span_find(player, options->jobs) : 1;

	if (result < 0)
		return result;
	/* Within given times, Slurm may know of a job that was too short for any sample. */
	if (result == 0 && !options->begin) {
		error_set(error, "job %.80s has no process in the recording", options->jobs);
		return -ESRCH;
	}
	result = options->begin || player->begin_ns > player->index.first_ns
			 ? player_seek(player, player->begin_ns, SEEK_FORWARD, ready)
			 : player_step(player, ready);
	if (result > 0 && options->begin &&
	    snapshot_queue_last(ready).snapshot->wall_ns < player->begin_ns)
		result = 0;
	while (result > 0 && snapshot_queue_last(ready).follows_break)
		result = player_step(player, ready);
	/* A screen can show a lone sample, and wait for more. */
	if (result == 0 && options->is_for_screen && ready->count && !options->begin)
		return 0;
	return result == 0 ? refuse_times(player, options, error) : MIN(result, 0);
}
