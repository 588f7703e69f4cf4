/* The source that plays recordings: merged by time, in constant memory, on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/model/source.h"

struct replay_options {
	const char *const *paths; /* files, folders or "-" */
	size_t path_count;
	const char *begin; /* as timestamp_parse() takes them; NULL for none */
	const char *end;
	const char *jobs; /* ids between commas, whose span alone is played; NULL for all */
	int64_t now_ns;

	int message_fd; /* a line for each gap and loss, unless a screen will ask for them */
	bool is_for_screen;
	bool shows_opening;  /* progress, on `message_fd` */
	bool shows_progress; /* the same while it plays */
};

/*
 * Blocks until the first sample with rates is ready, so that take() has it at once. `events` are
 * those that it counted, for the caller to drop; NULL if none. -ERANGE if the times leave no
 * sample.
 */
int replay_open(const struct replay_options *options, struct source **source,
		struct event_list **events, struct error *error);
