/* Where a replay begins and ends: --begin and --end, as times of its recordings. */
#pragma once

#include "player.h"
#include "proctop/archive/replay.h"

/* Sets the player's times, once its shelf has been filled. -ERANGE for a wrong one. */
int cue_resolve_times(struct player *player, const struct replay_options *options,
		      struct error *error);

/* Plays up to the first sample that has rates. -ERANGE if the times leave none. */
int cue_first_sample(struct player *player, const struct replay_options *options,
		     struct deliveries *ready, struct error *error);
