#include "remote_io.h"

#include <errno.h>
#include <limits.h>

#include "proctop/base/dir.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"
#include "proctop/procfs/remote_files.h"

#define STATS_LIMIT ((size_t)16 << 20)

struct reading_room {
	struct item_list *list;
	struct buffer text;
};

typedef int entry_reader(struct reading_room *room, int dir_fd, const char *parent,
			 const char *name);

/* A file that is missing or forbidden means no such device; one that we could not open does not. */
static int shortage_in(int result)
{
	return error_is_shortage(result) ? result : 0;
}

static int read_each(struct reading_room *room, int parent_fd, const char *path, const char *parent,
		     entry_reader *read)
{
	struct dir dir;
	const char *name;
	int result = dir_open(&dir, parent_fd, path);

	if (result < 0)
		return shortage_in(result);
	while (result == 0 && dir_next(&dir, &name) > 0)
		result = read(room, dir.fd, parent, name);
	dir_close(&dir);
	return result;
}

static int read_lustre(struct reading_room *room, int dir_fd, const char *parent, const char *name)
{
	char path[NAME_MAX + 8];
	const int result = file_read(dir_fd, string_printf(path, sizeof path, "%s/stats", name),
				     STATS_LIMIT, &room->text);

	(void)parent;
	if (result < 0)
		return shortage_in(result);
	return lustre_stats_parse(buffer_span(&room->text), span_of(name), room->list);
}

static int read_port(struct reading_room *room, int dir_fd, const char *adapter, const char *port)
{
	static const struct {
		const char *file;
		enum device_field field;
		uint64_t unit;
	} counters[] = {
		{ "port_rcv_data", DEVICE_READ, 4 }, /* in units of four bytes */
		{ "port_xmit_data", DEVICE_WRITE, 4 },
		{ "port_rcv_packets", DEVICE_READ_OPS, 1 },
		{ "port_xmit_packets", DEVICE_WRITE_OPS, 1 },
		{ "port_rcv_errors", DEVICE_ERRORS, 1 },
	};
	char text[2 * NAME_MAX + 32];
	struct item *item =
		item_list_add(room->list, ITEM_INFINIBAND, 0,
			      span_of(string_printf(text, sizeof text, "%s/%s", adapter, port)));

	for (size_t i = 0; item && i < ARRAY_SIZE(counters); i++) {
		int64_t count;
		const int result = file_read_number(
			dir_fd,
			string_printf(text, sizeof text, "%s/counters/%s", port, counters[i].file),
			&count);

		if (shortage_in(result))
			return result;
		if (result == 0)
			item_set(item, counters[i].field, (uint64_t)count * counters[i].unit);
	}
	return item ? 0 : -ENOMEM;
}

static int read_adapter(struct reading_room *room, int dir_fd, const char *parent, const char *name)
{
	char path[NAME_MAX + 8];

	(void)parent;
	return read_each(room, dir_fd, string_printf(path, sizeof path, "%s/ports", name), name,
			 read_port);
}

int remote_io_read(int root_fd, struct item_list *list)
{
	struct reading_room room = { .list = list };
	int result = file_read(root_fd, "proc/self/mountstats", STATS_LIMIT, &room.text);

	result = result < 0 ? shortage_in(result) : mountstats_parse(buffer_span(&room.text), list);

	const size_t before_lustre = list->all.count;
	if (result == 0)
		result = read_each(&room, root_fd, "proc/fs/lustre/llite", "", read_lustre);
	if (result == 0 && list->all.count == before_lustre)
		result =
			read_each(&room, root_fd, "sys/kernel/debug/lustre/llite", "", read_lustre);
	if (result == 0)
		result = read_each(&room, root_fd, "sys/class/infiniband", "", read_adapter);
	buffer_free(&room.text);
	return result;
}
