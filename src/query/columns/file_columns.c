/* The columns of open files. A member without an entity is a process whose files are not known. */
#include <fcntl.h>

#include "columns.h"
#include "proctop/derive/open_files.h"
#include "proctop/model/open_file.h"

static struct value as_read(const struct member *member, double number)
{
	return (struct value){ number, .status = file_status(member) };
}

static struct value text_at(const char *const *texts, size_t count, const struct entity *file,
			    int field)
{
	if (!entity_has(file, (unsigned)field) || file->fields[field] >= count ||
	    !texts[file->fields[field]])
		return value_missing(STATUS_UNSUPPORTED);
	return (struct value){ .text = texts[file->fields[field]] };
}

MEASURE(descriptor)
{
	return value_of(member->entity->number);
}

MEASURE(path)
{
	return (struct value){ .text = text_chars(member->entity->name) };
}

MEASURE(target)
{
	const struct entity *file = member->entity;

	return (struct value){ .text = text_chars(file->note ? file->note : file->name) };
}

MEASURE(mode)
{
	static const char *const modes[] = {
		[O_RDONLY] = "r", [O_WRONLY] = "w", [O_RDWR] = "rw", [O_ACCMODE] = "-"
	};

	return text_at(modes, ARRAY_SIZE(modes), member->entity, FILE_FLAGS);
}

MEASURE(kind)
{
	static const char *const kinds[FD_KIND_COUNT] = {
		[FD_KIND_REGULAR] = "file",  [FD_KIND_DIRECTORY] = "dir",
		[FD_KIND_DEVICE] = "device", [FD_KIND_PIPE] = "pipe",
		[FD_KIND_SOCKET] = "socket", [FD_KIND_MEMFD] = "memfd",
		[FD_KIND_OTHER] = "other",
	};

	return text_at(kinds, ARRAY_SIZE(kinds), member->entity, FILE_KIND);
}

/* Of several locks, one for writing says most. */
MEASURE(lock)
{
	static const char *const names[LOCK_KIND_COUNT][2] = {
		[LOCK_KIND_FLOCK] = { "flock-r", "flock-w" },
		[LOCK_KIND_POSIX] = { "posix-r", "posix-w" },
		[LOCK_KIND_OFD] = { "ofd-r", "ofd-w" },
		[LOCK_KIND_LEASE] = { "lease-r", "lease-w" },
	};

	if (!entity_has(member->entity, FILE_PID))
		return value_missing(STATUS_UNRECORDED);
	for (unsigned is_write = 2; is_write--;)
		for (unsigned each = 0; each < LOCK_KIND_COUNT; each++)
			if (member->entity->fields[FILE_LOCKS] & LOCK_BIT(each, is_write))
				return (struct value){ .text = names[each][is_write] };
	return value_missing(STATUS_NONE);
}

MEASURE(optional)
{
	if (!entity_has(member->entity, (unsigned)argument))
		return value_missing(STATUS_NONE);
	return value_of((double)member->entity->fields[argument]);
}

/* Pipes, sockets and terminals have no offset. */
MEASURE(gauge)
{
	if (!member->entity)
		return value_missing(
			status_worse(file_run_of(interval, member).status, STATUS_PENDING));
	if (!entity_has(member->entity, FILE_OFFSET))
		return value_missing(STATUS_NONE);
	if (!entity_has(member->entity, (unsigned)argument))
		return value_missing(STATUS_UNSUPPORTED);
	return as_read(member, (double)member->entity->fields[argument]);
}

MEASURE(deleted)
{
	if (member->entity && !entity_has(member->entity, FILE_PID))
		return value_missing(STATUS_UNRECORDED);
	if (member->entity && !member->entity->fields[FILE_DELETED])
		return as_read(member, 0);
	return member->entity && member->entity->fields[FILE_KIND] > FD_KIND_REGULAR
		       ? as_read(member, 0)
		       : gauge(interval, member, FILE_SPACE);
}

MEASURE(progress)
{
	const struct value size = gauge(interval, member, FILE_SIZE);

	if (!value_is_known(size) || size.number == 0)
		return value_missing(value_is_known(size) ? STATUS_NONE : size.status);
	return as_read(member, (double)member->entity->fields[FILE_OFFSET] / size.number * 100);
}

MEASURE(rate)
{
	return file_rate(member);
}

MEASURE(time_left)
{
	return entity_has(member->entity, FILE_PID) ? file_time_left(member)
						    : value_missing(STATUS_UNRECORDED);
}

/* clang-format off */
static const struct column of_files[] = {
	{ "fd", "FD", UNIT_INTEGER, 3, TOTAL_NONE, COLUMN_RISING, 0, { descriptor, 0 },
	  .help = "Descriptor" },
	{ "kind", "KIND", UNIT_TEXT, 6, TOTAL_NONE, 0, 0, { kind, 0 },
	  .help = "file, dir, device, pipe, socket, memfd or other" },
	{ "mode", "MODE", UNIT_TEXT, 4, TOTAL_NONE, 0, 0, { mode, 0 },
	  .help = "r, w or rw" },
	{ "lock", "LOCK", UNIT_TEXT, 4, TOTAL_NONE, 0, 0, { lock, 0 },
	  .help = "A lock that it holds: flock, posix, ofd or lease, with -r or -w" },
	{ "offset", "OFFSET", UNIT_BYTES, 6, TOTAL_NONE, 0, 0, { gauge, FILE_OFFSET },
	  .help = "Position; pread, pwrite and mmap do not move it" },
	{ "size", "SIZE", UNIT_BYTES, 5, TOTAL_SUM, 0, 0, { gauge, FILE_SIZE },
	  .help = "Size; unsupported where asking could hang" },
	{ "deleted", "DELETED", UNIT_BYTES, 6, TOTAL_SUM, 0, 0, { deleted, 0 },
	  .help = "Space that a deleted file takes until it is closed" },
	{ "progress", "DONE%", UNIT_PERCENT, 5, TOTAL_NONE, 0, 0, { progress, 0 },
	  .help = "offset, in per cent of size" },
	{ "rate", "RATE/s", UNIT_BYTE_RATE, 6, TOTAL_NONE, 0, 0, { rate, 0 },
	  .help = "How fast offset rises" },
	{ "time_left", "LEFT", UNIT_SECONDS, 5, TOTAL_NONE, 0, 0, { time_left, 0 },
	  .help = "Until the end of a file that is read in order, at the pace of the last 30 s" },
	{ "inode", "INODE", UNIT_INTEGER, 8, TOTAL_NONE, COLUMN_RISING, 0, { optional, FILE_INODE },
	  .help = "Its inode number" },
	{ "peer_pid", "PEER", UNIT_INTEGER, 6, TOTAL_NONE, COLUMN_RISING, 0, { optional, FILE_PEER },
	  .help = "The process at the other end of a pipe or socket; of several, the oldest" },
	{ "path", "PATH", UNIT_TEXT, 20, TOTAL_NONE, COLUMN_WIDE, 0, { path, 0 },
	  .help = "What is open, as the kernel names it" },
	{ "target", "FILE", UNIT_TEXT, 24, TOTAL_NONE, COLUMN_WIDE | COLUMN_PROSE, 0, { target, 0 },
	  .help = "The path; for a pipe or socket, its other end" },
};
/* clang-format on */

struct column_table file_columns(void)
{
	return (struct column_table){ of_files, ARRAY_SIZE(of_files) };
}
