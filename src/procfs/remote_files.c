#include "proctop/procfs/remote_files.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "proctop/base/mountinfo.h"

static void add_to(struct item *item, enum device_field field, uint64_t number)
{
	item_set(item, field, item->fields[field] + number);
}

/* "device SOURCE mounted on POINT with fstype TYPE ..."; the point is empty unless it is NFS. */
static struct span nfs_mount_point(struct span line)
{
	struct span words[8];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = span_word(&line);
	return span_is(words[7], "nfs") || span_is(words[7], "nfs4") ? words[4] : span_of("");
}

static void add_nfs_line(struct item *mount, struct span key, struct span line)
{
	enum {
		SERVER_READ = 4,
		SERVER_WRITTEN
	};
	enum {
		OPERATIONS,
		EXECUTE_MS = 7
	};
	uint64_t at[EXECUTE_MS + 1];
	const size_t count = span_numbers(&line, at, ARRAY_SIZE(at));

	if (span_is(key, "bytes:") && count > SERVER_WRITTEN) {
		item_set(mount, DEVICE_READ, at[SERVER_READ]);
		item_set(mount, DEVICE_WRITE, at[SERVER_WRITTEN]);
	} else if ((span_is(key, "READ:") || span_is(key, "WRITE:")) && count > EXECUTE_MS) {
		item_set(mount, span_is(key, "READ:") ? DEVICE_READ_OPS : DEVICE_WRITE_OPS,
			 at[OPERATIONS]);
		add_to(mount, DEVICE_WAIT_MS, at[EXECUTE_MS]);
	}
}

int mountstats_parse(struct span text, struct item_list *list)
{
	struct item *mount = NULL;

	while (text.length) {
		const struct span whole = span_cut(&text, '\n');
		struct span line = whole;
		const struct span key = span_word(&line);

		if (span_is(key, "device")) {
			char path[PATH_MAX];
			const struct span point = mount_unescape(nfs_mount_point(whole), path);

			mount = point.length ? item_list_add(list, ITEM_NFS, 0, point) : NULL;
			if (point.length && !mount)
				return -ENOMEM;
		} else if (mount) {
			add_nfs_line(mount, key, line);
		}
	}
	return 0;
}

static int count_of_kind(const struct item_list *list, struct span name)
{
	int count = 0;

	for (size_t i = 0; i < list->all.count; i++)
		count += list->all.items[i].kind == ITEM_LUSTRE &&
			 span_is(name, text_chars(list->all.items[i].name));
	return count;
}

/* "read_bytes 12 samples [bytes] MIN MAX SUM"; a line appears only after its first operation. */
int lustre_stats_parse(struct span text, struct span instance, struct item_list *list)
{
	const char *dash = memrchr(instance.at, '-', instance.length);
	const struct span name = { instance.at,
				   dash ? (size_t)(dash - instance.at) : instance.length };
	struct item *item = item_list_add(list, ITEM_LUSTRE, count_of_kind(list, name), name);

	if (!item)
		return -ENOMEM;
	for (unsigned field = DEVICE_READ; field <= DEVICE_WRITE_OPS; field++)
		item_set(item, field, 0);
	while (text.length) {
		struct span line = span_cut(&text, '\n');
		const struct span key = span_word(&line);
		const bool is_read = span_is(key, "read_bytes");
		uint64_t operations;
		uint64_t sizes[3];

		if ((!is_read && !span_is(key, "write_bytes")) ||
		    !span_to_u64(span_word(&line), &operations))
			continue;
		span_cut(&line, ']');
		item_set(item, is_read ? DEVICE_READ_OPS : DEVICE_WRITE_OPS, operations);
		if (span_numbers(&line, sizes, 3) == 3)
			item_set(item, is_read ? DEVICE_READ : DEVICE_WRITE, sizes[2]);
		else
			item_unset(item, is_read ? DEVICE_READ : DEVICE_WRITE);
	}
	return 0;
}
