/* Where a replay begins and ends: --begin and --end, as times of its recordings. */
#pragma once

#include "player.h"
#include "proctop/archive/replay.h"

/* Sets the player's times, once its file index has been filled. -ERANGE for a wrong one. */
int time_range_resolve(struct player *player, const struct replay_options *options,
		       struct error *error);

/* Plays up to the first sample that has rates. -ERANGE if the times leave none. */
int time_range_first_sample(struct player *player, const struct replay_options *options,
			    struct snapshot_queue *ready, struct error *error);
