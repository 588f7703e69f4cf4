#include "cue.h"

#include <errno.h>

#include "proctop/base/when.h"

/* A time with no day is the latest such in files, and the first to come in a stream. */
int cue_resolve_times(struct player *player, const struct replay_options *options,
		      struct error *error)
{
	const struct shelf *shelf = &player->shelf;
	struct when_context context = { options->now_ns, shelf->first_ns, shelf->last_ns,
					shelf->last_ns };
	struct when when = { 0, INT64_MAX };
	const bool counts_on = options->begin && span_trim(span_of(options->begin)).at[0] == '+';

	if (shelf->has_stream || counts_on)
		context.near_ns = shelf->first_ns;
	if (options->begin &&
	    when_parse_with_zone(span_of(options->begin), &context, &when, error) < 0)
		return -ERANGE;

	const int64_t asked_begin_ns = when.first_ns;
	player->begin_ns = MAX(asked_begin_ns, shelf->first_ns);
	player->end_ns = INT64_MAX;
	if (!options->end)
		return 0;

	const char sign = span_trim(span_of(options->end)).at[0];
	if (sign == '-' && !shelf->has_stream)
		context.near_ns = shelf->last_ns;
	else if (options->begin || sign == '+')
		context.near_ns = options->begin ? when.first_ns : shelf->first_ns;
	if (options->begin) {
		context.first_ns = player->begin_ns;
		context.last_ns = MAX(context.last_ns, player->begin_ns);
	}
	if (when_parse_with_zone(span_of(options->end), &context, &when, error) < 0)
		return -ERANGE;
	player->end_ns = when.last_ns;
	/* It is all before the recording, and the refusal names the times as they were asked. */
	if (player->end_ns < shelf->first_ns)
		player->begin_ns = asked_begin_ns;
	return 0;
}

static int refuse_times(const struct player *player, const struct replay_options *options,
			struct error *error)
{
	const struct shelf *shelf = &player->shelf;
	char asked[80] = "";

	if (options->begin)
		string_append(asked, sizeof asked, " from %s",
			      when_label(player->begin_ns, WHEN_IN_FULL).text);
	if (options->end)
		string_append(asked, sizeof asked, " until %s",
			      when_label(player->end_ns, WHEN_IN_FULL).text);
	if (!asked[0]) {
		error_set(error, "cannot replay: the recording has no two samples in a row, "
				 "which rates need");
		return -ENODATA;
	}
	error_set(error, "there is no sample%s: the recording runs from %s%s%s", asked,
		  when_label(shelf->first_ns, WHEN_IN_FULL).text, shelf->has_stream ? "" : " to ",
		  shelf->has_stream ? "" : when_label(shelf->last_ns, WHEN_IN_FULL).text);
	return -ERANGE;
}

int cue_first_sample(struct player *player, const struct replay_options *options,
		     struct deliveries *ready, struct error *error)
{
	int result = options->begin ? player_seek(player, player->begin_ns, SEEK_FORWARD, ready)
				    : player_step(player, ready);

	if (result > 0 && options->begin &&
	    deliveries_last(ready).snapshot->wall_ns < player->begin_ns)
		result = 0;
	while (result > 0 && deliveries_last(ready).follows_break)
		result = player_step(player, ready);
	/* A screen can show a lone sample, and wait for more. */
	if (result == 0 && options->is_for_screen && ready->count && !options->begin)
		return 0;
	return result == 0 ? refuse_times(player, options, error) : MIN(result, 0);
}
