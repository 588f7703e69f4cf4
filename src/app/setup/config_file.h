/* Config files: lines of `long-option = value`, and `columns.VIEW` and `sort.VIEW`. */
#pragma once

#include <stdbool.h>

#include "settings.h"

/* Writes the path of a file of the user's own; false where neither variable names a folder. */
bool config_user_path(const char *variable, const char *in_home, const char *name, char *out,
		      size_t size);

/* The syntax, which the state file shares. */

struct config_line {
	char key[64]; /* with dashes, and without its view */
	struct span view;
	bool has_value;
	struct span value;
};

struct span config_skip_byte_order_mark(struct span text);
struct span config_next_line(struct span *rest);
/* These two take a line without the blanks around it. */
bool config_is_comment(struct span text);
struct config_line config_split_line(struct span text);

/* 0 for an empty value. */
uint64_t config_hash(struct span value);
/* Of the value that the config files gave an option, for that view or without naming one. */
uint64_t config_hash_of(const struct settings *settings, const char *option, const char *view);

/* With `is_for_batch`, the values of options that shape the table are ignored. */
int config_parse(struct settings *settings, struct span text, const char *path, bool is_for_batch,
		 struct error *error);
/* A file that does not exist is an empty one, unless it `must_exist`. -EUNTRUSTED as root
 * for one that another user controls, and the error then has only the reason. */
int config_load(struct settings *settings, const char *path, bool must_exist, bool is_for_batch,
		struct error *error);

/* Replaces the saved keys, and keeps every other line. The file is never left half written. */
int config_save(const struct spec *spec, const char *path, struct error *error);
