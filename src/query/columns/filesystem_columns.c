/* The columns of file systems. */
#include "columns.h"
#include "proctop/derive/filesystems.h"

static struct value figure_at(const struct interval *interval, const struct member *member,
			      enum fs_resource resource, int offset)
{
	const struct fs_room room = filesystem_room(member->entity, resource);
	const struct value value =
		*(const struct value *)(const void *)((const char *)&room + offset);

	return room.total.status == STATUS_PENDING && interval->is_past
		       ? value_missing(STATUS_UNRECORDED)
		       : value;
}

MEASURE(of_space)
{
	return figure_at(interval, member, FS_SPACE, argument);
}

MEASURE(of_inodes)
{
	return figure_at(interval, member, FS_INODES, argument);
}

MEASURE(time_to_full)
{
	const struct value space = of_space(interval, member, argument);
	const struct value inodes = of_inodes(interval, member, argument);

	return value_is_known(inodes) && (!value_is_known(space) || inodes.number < space.number)
		       ? inodes
		       : space;
}

MEASURE(mount)
{
	return (struct value){ .text = text_chars(member->entity->name) };
}

MEASURE(type)
{
	return (struct value){ .text = text_chars(member->entity->note) };
}

MEASURE(mode)
{
	const struct value size = of_space(interval, member, argument);

	if (!value_is_known(size))
		return size;
	return (struct value){ .text = member->entity->fields[FILESYSTEM_READ_ONLY] ? "ro" : "rw" };
}

/* A full image, such as a snap's, is no trouble. */
MEASURE(fullness)
{
	struct value use = of_space(interval, member, argument);

	use.number = member->entity->fields[FILESYSTEM_READ_ONLY]
			     ? 0
			     : MAX(use.number, of_inodes(interval, member, argument).number);
	return use;
}

#define FIGURE(name, title, unit, width, flags, of, member, text)                \
	{                                                                        \
		name, title, unit, width, TOTAL_NONE, flags, 0,                  \
			{ of, offsetof(struct fs_room, member) }, .help = (text) \
	}

/* clang-format off */
static const struct column of_filesystems[] = {
	HOST_COLUMN,
	{ "mount", "MOUNT", UNIT_TEXT, 16, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE, 0, { mount, 0 },
	  .help = "Where it is mounted; of several places, the shortest" },
	{ "type", "TYPE", UNIT_TEXT, 5, TOTAL_NONE, 0, 0, { type, 0 },
	  .help = "Its type, such as ext4, tmpfs or nfs4" },
	FIGURE("mode", "MODE", UNIT_TEXT, 4, 0, mode, total, "rw, or ro if it is read-only"),
	FIGURE("size", "SIZE", UNIT_BYTES, 5, 0, of_space, total, "All its space"),
	FIGURE("used", "USED", UNIT_BYTES, 5, 0, of_space, used, "Space in use"),
	FIGURE("available", "AVAIL", UNIT_BYTES, 5, COLUMN_RISING, of_space, left,
	       "Space left for ordinary users, quotas aside"),
	FIGURE("use", "USE%", UNIT_PERCENT, 5, 0, of_space, use,
	       "used, in per cent of used plus available, as in df"),
	FIGURE("use_bar", "FULL", UNIT_SHARE, 10, 0, of_space, use, "The same, as a bar on screen"),
	FIGURE("growth", "GROW/s", UNIT_GROWTH, 6, 0, of_space, growth,
	       "How fast available has fallen, over the last 5 to 10 s"),
	FIGURE("time_to_full", "TO-FULL", UNIT_SECONDS, 6, COLUMN_RISING, time_to_full, time_to_full,
	       "Until space or inodes run out at that pace"),
	FIGURE("inodes", "INODES", UNIT_COUNT, 5, 0, of_inodes, total,
	       "How many files it can hold, where that is fixed"),
	FIGURE("inodes_used", "IUSED", UNIT_COUNT, 5, 0, of_inodes, used, "Inodes in use"),
	FIGURE("inodes_free", "IFREE", UNIT_COUNT, 5, COLUMN_RISING, of_inodes, left, "Inodes left"),
	FIGURE("inode_use", "IUSE%", UNIT_PERCENT, 5, 0, of_inodes, use,
	       "inodes_used, in per cent of inodes"),
	FIGURE("fullness", "FULL%", UNIT_PERCENT, 5, 0, fullness, use,
	       "The higher of use and inode_use; 0 if it is read-only"),
};
/* clang-format on */

struct column_table filesystem_columns(void)
{
	return (struct column_table){ of_filesystems, ARRAY_SIZE(of_filesystems) };
}
