/* How full a file system is, in space or in inodes, and how soon it will be. */
#pragma once

#include "proctop/model/entity.h"

enum fs_resource {
	FS_SPACE,
	FS_INODES,
};

/* All are none for the inodes of a file system that has no fixed number. */
struct fs_room {
	struct value total;
	struct value used;
	struct value left;
	struct value use;	   /* per cent of used and left together, as in df */
	struct value growth;	   /* a second */
	struct value time_to_full; /* none unless it grows */
};

struct fs_room filesystem_room(const struct entity *filesystem, enum fs_resource resource);
