/* Config files: lines of `long-option = value`, and `columns.VIEW` and `sort.VIEW`. */
#pragma once

#include <stdbool.h>

#include "settings.h"

/* Writes the path of the user's own file; false where neither variable names a folder. */
bool config_default_path(char *out, size_t size);

/* With `is_for_batch`, the values of options that shape the table are ignored. */
int config_parse(struct settings *settings, struct span text, const char *path, bool is_for_batch,
		 struct error *error);
/* A file that does not exist is an empty one, unless it `must_exist`. -EUNTRUSTED as root
 * for one that another user controls, and the error then has only the reason. */
int config_load(struct settings *settings, const char *path, bool must_exist, bool is_for_batch,
		struct error *error);

/* Replaces the saved keys, and keeps every other line. The file is never left half written. */
int config_save(const struct spec *spec, const char *path, struct error *error);
