#include "mount_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/fds/mount_cache.h"
#include "proctop/base/file.h"
#include "proctop/base/mountinfo.h"

/* Any other without blocks is left out once it has said so. To ask autofs would mount it. */
static bool holds_no_files(const char *type)
{
	return span_lists(span_of("autofs,proc,sysfs,cgroup,cgroup2,devpts,mqueue,debugfs,tracefs,"
				  "securityfs,selinuxfs,configfs,pstore,bpf,fusectl,binfmt_misc,"
				  "rpc_pipefs,nfsd,nsfs,efivarfs,ramfs,resctrl,fuse.lxcfs"),
			  type);
}

static int add_mount(mount_list *list, const struct mount *mount)
{
	char point[PATH_MAX];
	struct listed_mount listed = {
		.id = mount->id,
		.device = device_parse(mount->device),
		.is_subtree = !span_is(mount->root, "/"),
		/* An overlay asks its upper layer, which cannot be remote. */
		.is_local = stat_safety_of(mount->type) == STAT_LOCAL ||
			    span_is(mount->type, "overlay"),
		.is_killable = span_is(mount->type, "nfs") || span_is(mount->type, "nfs4"),
	};

	span_copy(mount->type, listed.type, sizeof listed.type);
	if (holds_no_files(listed.type))
		return 0;
	listed.point = strndup(point, mount_unescape(mount->point, point).length);
	if (listed.point && ARRAY_PUSH(list, listed))
		return 0;
	free(listed.point);
	return -ENOMEM;
}

/* Of one file system's mounts, that of its root goes first, and then the shortest path. */
static int compare_mounts(const void *left, const void *right)
{
	const struct listed_mount *a = left;
	const struct listed_mount *b = right;

	if (a->device != b->device)
		return COMPARE(a->device, b->device);
	if (a->is_subtree != b->is_subtree)
		return COMPARE(a->is_subtree, b->is_subtree);
	if (strlen(a->point) != strlen(b->point))
		return COMPARE(strlen(a->point), strlen(b->point));
	return COMPARE(b->id, a->id); /* at one point, the later hides the earlier */
}

int mount_list_read(int proc_fd, mount_list *list)
{
	struct line_reader reader;
	struct span line;
	struct mount mount;
	size_t kept = 0;
	int result = line_reader_open(&reader, proc_fd, "self/mountinfo");

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		if (mountinfo_line_parse(line, &mount))
			result = add_mount(list, &mount);
	line_reader_close(&reader);
	ARRAY_SORT(list, compare_mounts);
	for (size_t i = 0; i < list->count; i++) {
		if (kept && list->items[kept - 1].device == list->items[i].device)
			free(list->items[i].point);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
	return result;
}

void mount_list_free(mount_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].point);
	free(list->items);
	*list = (mount_list){ 0 };
}
