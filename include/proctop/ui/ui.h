/* The screen. Its thread polls the terminal, signals and the source, and does no other I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/error.h"
#include "proctop/query/query.h"

/* What the screen needs done that may block. Each is called on a thread of its own. */
struct ui_services {
	/* The message says where they went, or why not. */
	int (*save_settings)(struct ui_services *services, const struct spec *spec,
			     struct error *message);
	/* Both NULL where counters are off. The listing has lines of "name\tdescription". */
	int (*list_events)(struct ui_services *services, struct buffer *listing);
	int (*parse_events)(struct ui_services *services, const char *text,
			    struct event_list **events, struct error *error);
};

struct ui_options {
	struct ui_services *services;
	uint64_t iterations; /* 0 for no end */
	const char *notice;  /* to show at the start; may be empty */
	size_t row_limit;
	int width; /* 0 for the terminal's */
	bool is_readonly;
	bool starts_paused; /* the source has its first sample ready */
	bool has_color;
};

/* 0 once the user quits; the signal that should now end the program; or a negative errno. */
int ui_run(struct query *query, struct source *source, const struct ui_options *options,
	   struct error *error);
