/* The source that reads what `perf record` wrote. */
#pragma once

#include "proctop/model/source.h"

/*
 * Reads the header, and then the rest on a thread of its own. The snapshots have a profile and no
 * tasks, and come unasked while the profile `is_loading`. `path` is a file, a folder or "-".
 * With `has_lines` the thread stays, to answer demands for source lines.
 */
int profile_file_open(const char *path, bool has_lines, struct source **source,
		      struct error *error);
