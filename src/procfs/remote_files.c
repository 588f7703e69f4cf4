#include "proctop/procfs/remote_files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/mountinfo.h"

/* An NFS mount of mountinfo. */
struct nfs_mount {
	uint64_t minor; /* of its superblock; the major number is 0 */
	struct span point;
	size_t order;
	size_t sharers; /* the mounts of its superblock, if it is the first of them; or else 0 */
	bool is_taken;
};

typedef ARRAY_OF(struct nfs_mount) nfs_mount_array;

/* Of a line of mountstats: "device SOURCE mounted on POINT with fstype TYPE ...". */
struct device_line {
	struct span source;
	struct span point;
	struct span type;
};

static struct device_line device_line_parse(struct span line)
{
	struct span words[8];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = span_word(&line);
	return (struct device_line){ words[1], words[4], words[7] };
}

static bool is_nfs(struct span type)
{
	return span_is(type, "nfs") || span_is(type, "nfs4");
}

static int compare_superblocks(const void *left, const void *right)
{
	const struct nfs_mount *a = left;
	const struct nfs_mount *b = right;

	return a->minor != b->minor ? COMPARE(a->minor, b->minor) : COMPARE(a->order, b->order);
}

static int compare_spans(struct span a, struct span b)
{
	return a.length != b.length ? COMPARE(a.length, b.length) : memcmp(a.at, b.at, a.length);
}

static int compare_points(const void *left, const void *right)
{
	const struct nfs_mount *a = left;
	const struct nfs_mount *b = right;
	const int order = compare_spans(a->point, b->point);

	return order ? order : COMPARE(a->order, b->order);
}

/* Leaves them sorted by point. */
static int list_nfs_mounts(struct span mountinfo, nfs_mount_array *mounts)
{
	while (mountinfo.length) {
		struct nfs_mount nfs = { .order = mounts->count };
		struct mount mount;

		if (!mountinfo_line_parse(span_cut(&mountinfo, '\n'), &mount) ||
		    !is_nfs(mount.type) || !span_strip_prefix(&mount.device, "0:") ||
		    !span_to_u64(mount.device, &nfs.minor))
			continue;
		nfs.point = mount.point;
		if (!ARRAY_PUSH(mounts, nfs))
			return -ENOMEM;
	}
	ARRAY_SORT(mounts, compare_superblocks);
	for (size_t i = 0, first = 0; i < mounts->count; i++) {
		if (mounts->items[i].minor != mounts->items[first].minor)
			first = i;
		mounts->items[first].sharers++;
	}
	ARRAY_SORT(mounts, compare_points);
	return 0;
}

static bool is_before_point(const void *entity, const void *point)
{
	const struct nfs_mount *mount = entity;
	const int order = compare_spans(mount->point, *(const struct span *)point);

	return order < 0 || (order == 0 && mount->is_taken);
}

/* Both files list the mounts on one point in the same order. One that is missing stands alone. */
static struct nfs_mount take_mount(nfs_mount_array *mounts, struct span point)
{
	const size_t place = ARRAY_BISECT(mounts, &point, is_before_point);

	if (place >= mounts->count || !span_equals(mounts->items[place].point, point))
		return (struct nfs_mount){ .point = point, .sharers = 1 };
	mounts->items[place].is_taken = true;
	return mounts->items[place];
}

static struct entity *add_superblock(struct entity_list *list, struct nfs_mount first)
{
	char path[PATH_MAX];
	char note[PATH_MAX + 32];
	const struct span point = mount_unescape(first.point, path);
	struct entity *entity =
		entity_list_add(list, ENTITY_NFS, (int)(first.minor & INT_MAX), point);

	if (!entity || first.sharers == 1)
		return entity;
	entity->note = text_new(span_of(string_printf(note, sizeof note, "%.*s and %zu more",
						      SPAN_ARG(point), first.sharers - 1)));
	return entity->note ? entity : NULL;
}

static void add_to(struct entity *entity, enum device_field field, uint64_t number)
{
	entity_set(entity, field, entity->fields[field] + number);
}

/* The server's bytes include direct I/O, and they and the operations those of pNFS's servers. */
static void add_nfs_line(struct entity *mount, struct span key, struct span line)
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
	const bool is_read = span_is(key, "READ:") || span_is(key, "READ_PLUS:");

	if (span_is(key, "bytes:") && span_numbers(&line, at, ARRAY_SIZE(at)) > SERVER_WRITTEN) {
		entity_set(mount, DEVICE_READ, at[SERVER_READ]);
		entity_set(mount, DEVICE_WRITE, at[SERVER_WRITTEN]);
	} else if ((is_read || span_is(key, "WRITE:")) &&
		   span_numbers(&line, at, ARRAY_SIZE(at)) > EXECUTE_MS) {
		add_to(mount, is_read ? DEVICE_READ_OPS : DEVICE_WRITE_OPS, at[OPERATIONS]);
		add_to(mount, DEVICE_WAIT_MS, at[EXECUTE_MS]);
	}
}

int mountstats_parse(struct span text, struct span mountinfo, struct entity_list *list)
{
	nfs_mount_array mounts = { 0 };
	struct entity *entity = NULL;
	int result = list_nfs_mounts(mountinfo, &mounts);

	while (result == 0 && text.length) {
		const struct span whole = span_cut(&text, '\n');
		struct span line = whole;
		const struct span key = span_word(&line);

		if (span_is(key, "device")) {
			const struct device_line device = device_line_parse(whole);
			const struct nfs_mount mount = is_nfs(device.type)
							       ? take_mount(&mounts, device.point)
							       : (struct nfs_mount){ .sharers = 0 };

			entity = mount.sharers ? add_superblock(list, mount) : NULL;
			result = mount.sharers && !entity ? -ENOMEM : 0;
		} else if (entity) {
			add_nfs_line(entity, key, line);
		}
	}
	free(mounts.items);
	return result;
}

/* A client's source is "NIDS:/NAME[/FOLDER]", and a server's is a disk. */
struct span mountstats_next_lustre(struct span *text)
{
	while (text->length) {
		const struct device_line device = device_line_parse(span_cut(text, '\n'));
		struct span path = device.source;
		struct span nids = span_cut(&path, '/');

		if (span_is(device.type, "lustre") && span_strip_suffix(&nids, ":") && path.length)
			return span_cut(&path, '/');
	}
	return span_of("");
}

struct entity *lustre_add(struct entity_list *list, struct span instance)
{
	const char *dash = memrchr(instance.at, '-', instance.length);
	const struct span name = { instance.at,
				   dash ? (size_t)(dash - instance.at) : instance.length };

	return entity_list_add(list, ENTITY_LUSTRE, (int)(span_hash(instance) & INT_MAX), name);
}

/* "read_bytes 12 samples [bytes] MIN MAX SUM"; a line appears only after its first operation. */
void lustre_stats_parse(struct span text, struct entity *entity)
{
	for (unsigned field = DEVICE_READ; field <= DEVICE_WRITE_OPS; field++)
		entity_set(entity, field, 0);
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
		entity_set(entity, is_read ? DEVICE_READ_OPS : DEVICE_WRITE_OPS, operations);
		if (span_numbers(&line, sizes, 3) == 3)
			entity_set(entity, is_read ? DEVICE_READ : DEVICE_WRITE, sizes[2]);
		else
			entity_unset(entity, is_read ? DEVICE_READ : DEVICE_WRITE);
	}
}
