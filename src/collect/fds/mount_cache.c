#include "mount_cache.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "proctop/base/file.h"
#include "proctop/base/mountinfo.h"

enum stat_safety stat_safety_of(struct span type)
{
	static const char local[] = "ext2,ext3,ext4,xfs,btrfs,f2fs,zfs,bcachefs,vfat,exfat,tmpfs,"
				    "devtmpfs,devpts,ramfs,hugetlbfs,squashfs,erofs,iso9660,rootfs,"
				    "proc,sysfs,cgroup,cgroup2,mqueue";
	/* Their getattr obeys AT_STATX_DONT_SYNC; an overlay passes it on. */
	static const char cached[] = "nfs,nfs4,fuse,fuseblk,virtiofs,ceph,cifs,smb3,overlay";
	char name[16];

	if (!span_copy(span_cut(&type, '.'), name, sizeof name)) /* "fuse.sshfs" */
		return STAT_UNSAFE;
	if (span_lists(span_of(local), name))
		return STAT_LOCAL;
	return span_lists(span_of(cached), name) ? STAT_CACHED : STAT_UNSAFE;
}

uint64_t device_parse(struct span text)
{
	uint64_t major_number;
	uint64_t minor_number;

	if (!span_to_u64(span_cut(&text, ':'), &major_number) || !span_to_u64(text, &minor_number))
		return 0;
	return makedev((unsigned)major_number, (unsigned)minor_number);
}

void mount_cache_init(struct mount_cache *cache)
{
	*cache = (struct mount_cache){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void mount_cache_free(struct mount_cache *cache)
{
	pthread_mutex_destroy(&cache->lock);
	free(cache->all.items);
}

void mount_cache_clear(struct mount_cache *cache)
{
	pthread_mutex_lock(&cache->lock);
	cache->all.count = 0;
	pthread_mutex_unlock(&cache->lock);
}

static bool is_before(const void *mount, const void *id)
{
	return ((const struct known_mount *)mount)->id < *(const int *)id;
}

static bool recall(struct mount_cache *cache, struct known_mount *mount)
{
	pthread_mutex_lock(&cache->lock);

	const size_t at = ARRAY_BISECT(&cache->all, &mount->id, is_before);
	const bool is_known = at < cache->all.count && cache->all.items[at].id == mount->id;
	if (is_known)
		*mount = cache->all.items[at];
	pthread_mutex_unlock(&cache->lock);
	return is_known;
}

/* Where memory runs out, the mount is only looked up again. */
static void remember(struct mount_cache *cache, struct known_mount mount)
{
	known_mount_array *all = &cache->all;

	pthread_mutex_lock(&cache->lock);

	const size_t at = ARRAY_BISECT(all, &mount.id, is_before);
	if (at < all->count && all->items[at].id == mount.id) {
		if (mount.device)
			all->items[at] = mount;
	} else if (ARRAY_RESERVE(all, all->count + 1)) {
		memmove(&all->items[at + 1], &all->items[at], (all->count++ - at) * sizeof mount);
		all->items[at] = mount;
	}
	pthread_mutex_unlock(&cache->lock);
}

static int read_mounts(struct mount_cache *cache, int process_fd, const char *path)
{
	struct line_reader reader;
	struct span line;
	struct mount mount;
	int result = line_reader_open(&reader, process_fd, path);

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		if (mountinfo_line_parse(line, &mount) && mount.id <= INT_MAX)
			remember(cache,
				 (struct known_mount){ (int)mount.id, stat_safety_of(mount.type),
						       device_parse(mount.device) });
	line_reader_close(&reader);
	return result;
}

struct known_mount mount_cache_get(struct mount_cache *cache, int process_fd, int id)
{
	struct known_mount mount = { .id = id };

	if (recall(cache, &mount) || read_mounts(cache, process_fd, "mountinfo") < 0 ||
	    recall(cache, &mount))
		return mount;
	/* It was opened before the process changed its root or its namespace, or it is detached. */
	read_mounts(cache, process_fd, "../self/mountinfo");
	if (!recall(cache, &mount))
		remember(cache, mount);
	return mount;
}
