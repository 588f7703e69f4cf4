/* One table gives the options, --help, and the keys of the config file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "settings.h"

enum option_flag {
	OPTION_COMMAND_LINE_ONLY = 1,
	/* It shapes the table, and a script's output must not depend on what someone has saved. */
	OPTION_NOT_FOR_BATCH = 2,
	OPTION_VALUE_IS_OPTIONAL = 4,
	OPTION_INVERTED = 8,   /* a switch that clears its field */
	OPTION_SAVED = 16,     /* W writes it */
	OPTION_NO_REPEAT = 32, /* a selection that cannot add up, as the others do */
	OPTION_NO_SCREEN = 64,
	OPTION_ASKS_FOR_REPORTS = 128,
};

typedef int option_parser(struct settings *settings, const char *value, struct error *error);

struct option {
	const char *name;
	const char *letters;
	const char *value_name; /* NULL for a switch */
	unsigned flags;
	const char *help;
	void (*describe)(struct buffer *out); /* in place of `help` */
	const char *heading;		      /* of the part of --help that begins here */

	/* What it does. With only an `offset`, it sets the bool there in the settings. */
	option_parser *parse;
	int (*store)(void *field, size_t size, const char *value, struct error *error);
	size_t offset;
	size_t size;
	enum request request;
};

/* NULL past the last. */
const struct option *option_at(size_t index);
const struct option *option_by_letter(char letter);
/* Fails with the nearest name, after `prefix`. */
int option_by_name(struct span name, const char *prefix, const struct option **option,
		   struct error *error);

/* A switch takes NULL, or a word for yes or no. */
int option_apply(const struct option *option, struct settings *settings, const char *value,
		 struct error *error);

/* Keeps a list of columns, or an order, and where it was typed. */
int option_keep_text(struct placed_text *kept, const char *place, const char *value,
		     struct error *error);

int command_line_parse(struct settings *settings, int argc, char *const *argv, struct error *error);

/* The shell leaves the tilde of --output=~/x and @~/x alone. Returns `out`. */
char *expand_tilde(const char *path, char *out, size_t size);

option_parser selection_parse_pids, selection_parse_cpus, selection_parse_user,
	selection_parse_filter, selection_parse_cgroup, selection_parse_jobs;
