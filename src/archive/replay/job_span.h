/* Finds the part of a recording that has some jobs, at a small part of the cost of playing it. */
#pragma once

#include "player.h"

/*
 * Narrows the player's times to the frames that name any of these ids, which are between commas.
 * Returns 1, 0 if none does, or -ENOMEM. Streams, and ids that are no numbers, leave the times
 * alone.
 */
int job_span_find(struct player *player, const char *ids);
