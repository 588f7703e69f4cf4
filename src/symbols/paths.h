/* Build ids, and opening files whose names or folders are in other users' hands. */
#pragma once

#include <sys/stat.h>

#include "proctop/base/mapping.h"

struct build_id_text {
	char digits[2 * BUILD_ID_MOST + 1];
};

struct build_id_text build_id_text(const struct build_id *id);
/* Among ELF notes; all zeros if they have none. */
struct build_id build_id_in_notes(struct span notes);

/*
 * Opens for reading what is a regular file, and never a device or a FIFO, whose very opening can
 * act or block: -EMEDIUMTYPE for those. `flags` is 0 or O_NOFOLLOW.
 */
__attribute__((format(printf, 3, 4))) int path_open(struct stat *status, int flags,
						    const char *format, ...);
