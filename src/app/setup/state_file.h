/*
 * What the screen remembers between runs: columns, order, tree and panes. Only what keys have
 * changed is written, so an option holds for its own run alone.
 */
#pragma once

#include "settings.h"

struct state_file;

/*
 * Puts in force what neither an option nor a later edit of the config overrides. Whatever is wrong
 * with the file only gives a `notice`. NULL where nothing is to be remembered.
 */
struct state_file *state_file_load(struct settings *settings, const struct query *query,
				   struct perf_host *perf, struct error *notice);
/* Its second half, for a text that has been read. Returns -EINVAL if a line was ignored. */
int state_file_apply(struct settings *settings, const struct query *query, struct perf_host *perf,
		     struct span text, struct error *error);

/* These two take NULL too. */

/* After W: the config has all that there was to remember. */
void state_file_note_saved(struct state_file *state, const struct spec *spec);
/* Waits only briefly for the disk. */
int state_file_save(const struct state_file *state, const struct spec *spec, struct error *error);
