#include "proctop/derive/filesystems.h"

#include "proctop/model/open_file.h"

static struct fs_room unknown_room(enum status status)
{
	const struct value none = value_missing(status);

	return (struct fs_room){ none, none, none, none, none, none };
}

struct fs_room filesystem_room(const struct entity *filesystem, enum fs_resource resource)
{
	const uint64_t *fields = filesystem->fields;
	const enum status status = status_from_state(fields[FILESYSTEM_STATE]);
	const bool is_space = resource == FS_SPACE;
	const unsigned growth_field = is_space ? FILESYSTEM_GROWTH : FILESYSTEM_INODE_GROWTH;
	const double total = (double)fields[is_space ? FILESYSTEM_SIZE : FILESYSTEM_INODES];
	const double left =
		(double)fields[is_space ? FILESYSTEM_AVAILABLE : FILESYSTEM_INODES_FREE];
	const double used = is_space ? (double)fields[FILESYSTEM_USED] : total - left;
	const double growth = (double)(int64_t)fields[growth_field];

	if (!status_is_known(status) || total == 0)
		return unknown_room(status_is_known(status) ? STATUS_NONE : status);

	struct fs_room room = unknown_room(STATUS_PENDING);
	room.total = value_of(total);
	room.used = value_of(used);
	room.left = value_of(left);
	room.use =
		used + left > 0 ? value_of(100 * used / (used + left)) : value_missing(STATUS_NONE);
	if (entity_has(filesystem, growth_field)) {
		room.growth = value_of(growth);
		room.time_to_full =
			growth > 0 ? value_of(left / growth) : value_missing(STATUS_NONE);
	}
	return room;
}
