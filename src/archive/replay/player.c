#include "player.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/model/hosts.h"

enum {
	/* Up to so many hosts have a full lead-in, until their size is known. */
	FEW_HOSTS = 10
};

int player_init(struct player *player)
{
	struct file_index *index = &player->index;

	if (!ARRAY_RESERVE(&player->tracks, index->files.count))
		return -ENOMEM;
	for (size_t first = 0, count; first < index->files.count; first += count) {
		count = file_index_count_of_host(index, first);
		if (track_init(&player->tracks.items[player->tracks.count++],
			       &index->files.items[first], count, &player->news) < 0)
			return -ENOMEM;
	}
	player->lead = LONGEST_LEAD_IN * FEW_HOSTS / MAX(player->tracks.count, FEW_HOSTS);
	player->step_ns = NS_PER_S;
	player->absence = text_new(span_of("not recorded at this time"));
	return player->absence ? 0 : -ENOMEM;
}

void player_free(struct player *player)
{
	for (size_t i = 0; i < player->tracks.count; i++)
		track_free(&player->tracks.items[i]);
	free(player->tracks.items);
	text_drop(player->absence);
	buffer_free(&player->news);
	file_index_free(&player->index);
}

static bool has_next(const struct player *player, const struct track *track)
{
	return track->ahead && track->ahead->wall_ns <= player->end_ns;
}

/* 1 and the time of the earliest sample to come. */
static int peek(struct player *player, int64_t *next_ns)
{
	int64_t step_ns = INT64_MAX;
	bool has_any = false;

	for (size_t i = 0; i < player->tracks.count; i++) {
		struct track *track = &player->tracks.items[i];

		if (track_peek(track) < 0)
			return -ENOMEM;
		if (!has_next(player, track))
			continue;
		if (!has_any || track->ahead->wall_ns < *next_ns)
			*next_ns = track->ahead->wall_ns;
		if (track->ahead_continues && track->ahead->wall_ns > track->now->wall_ns)
			step_ns = MIN(step_ns, track->ahead->wall_ns - track->now->wall_ns);
		has_any = true;
	}
	if (step_ns < INT64_MAX)
		player->step_ns = step_ns;
	return has_any;
}

static struct host play_host(struct player *player, struct track *track, int64_t wall_ns)
{
	const bool is_due =
		has_next(player, track) && track->ahead->wall_ns - wall_ns < player->step_ns;

	if (is_due)
		track_take(track);
	else if (!track->ahead || !track->ahead_continues)
		return (struct host){ .name = track->files->host,
				      .state = HOST_DOWN,
				      .cause = player->absence };
	return (struct host){
		.name = track->files->host,
		.state =
			(wall_ns - track->now->wall_ns) / 2 < player->step_ns ? HOST_UP : HOST_SLOW,
		.now = track->now,
		.before = track->before,
	};
}

/* Hosts do not sample at the same instant: all that do within one interval make one sample. */
static struct queued_snapshot play_hosts(struct player *player, int64_t wall_ns)
{
	struct queued_snapshot made = { snapshot_of_hosts(player->tracks.count), true };

	if (!made.snapshot)
		return made;
	made.snapshot->sample = ++player->samples;
	made.snapshot->time_ns = made.snapshot->wall_ns = wall_ns;
	for (size_t i = 0; i < player->tracks.count; i++) {
		struct track *track = &player->tracks.items[i];
		const struct host host = play_host(player, track, wall_ns);

		if (host.now || track->files->first_ns <= wall_ns)
			snapshot_add_host(made.snapshot, &host);
		made.follows_break &= !host.before;
	}
	return made;
}

static struct queued_snapshot play_only_host(struct track *track)
{
	track_take(track);
	return (struct queued_snapshot){ snapshot_hold(track->now), !track->before };
}

static void show_progress(struct player *player, int64_t wall_ns)
{
	const int64_t end_ns = MIN(player->end_ns, player->index.last_ns);
	const double share = ((double)wall_ns - (double)player->begin_ns) /
			     ((double)end_ns - (double)player->begin_ns + 1);

	progress_show(&player->progress, timestamp_label(wall_ns, TIMESTAMP_IN_FULL).text,
		      end_ns == INT64_MAX ? -1 : share);
}

static int play(struct player *player, int64_t wall_ns, struct snapshot_queue *out)
{
	const struct queued_snapshot made = player->tracks.count == 1
						    ? play_only_host(player->tracks.items)
						    : play_hosts(player, wall_ns);

	if (!made.snapshot)
		return -ENOMEM;
	player->lead = lead_in_length(made.snapshot);
	snapshot_queue_push(out, made);
	if (progress_is_due(&player->progress))
		show_progress(player, wall_ns);
	return 1;
}

int player_step(struct player *player, struct snapshot_queue *out)
{
	int64_t next_ns = 0;
	const int result = peek(player, &next_ns);

	return result > 0 ? play(player, next_ns, out) : result;
}

int player_seek(struct player *player, int64_t wall_ns, enum seek_kind kind,
		struct snapshot_queue *out)
{
	int64_t next_ns = 0;
	int result = 0;

	for (size_t i = 0; i < player->tracks.count && !player->index.has_stream; i++)
		if (track_wind(&player->tracks.items[i], MIN(wall_ns, player->end_ns),
			       player->lead) < 0)
			return -ENOMEM;

	const size_t told = player->news.length;
	for (bool is_there = false; !is_there && (result = peek(player, &next_ns)) > 0;) {
		if (kind == SEEK_BACK && out->count && next_ns > wall_ns)
			break;
		is_there = next_ns >= wall_ns;
		/* What lies further back than the last step is not being looked at. */
		if (out->count)
			player->news.length = told;
		if ((result = play(player, next_ns, out)) < 0)
			break;
	}
	return result < 0 ? result : out->count > 0;
}
