#include "remote_io.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "collect/core/provider.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/procfs/remote_files.h"

/* An NFS mount takes about 4 kB of mountstats. */
#define STATS_LIMIT ((size_t)256 << 20)

/* Before Lustre 2.12 the statistics were in /proc; debugfs is root's alone. */
static const char *const llite_paths[] = { "proc/fs/lustre/llite", "sys/kernel/debug/lustre/llite",
					   "sys/fs/lustre/llite" };

static int read_lustre_instance(int root_fd, const char *instance, struct buffer *text,
				struct entity_list *list)
{
	struct entity *entity = lustre_add(list, span_of(instance));
	enum device_gap gap = GAP_NO_COUNTERS;

	if (!entity)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(llite_paths); i++) {
		char path[NAME_MAX + 64];
		const int result = file_read(
			root_fd,
			string_printf(path, sizeof path, "%s/%s/stats", llite_paths[i], instance),
			STATS_LIMIT, text);

		if (result == 0)
			lustre_stats_parse(buffer_span(text), entity);
		if (result == 0 || shortage_in(result))
			return result;
		if (error_is_denial(result))
			gap = GAP_DENIED;
	}
	entity_set(entity, DEVICE_GAP, gap);
	return 0;
}

static int read_llite(int root_fd, const char *path, struct buffer *text, struct entity_list *list)
{
	struct dir dir;
	const char *name;
	int result = dir_open(&dir, root_fd, path);

	if (result < 0)
		return shortage_in(result);
	while (result == 0 && dir_next(&dir, &name) > 0)
		if (span_has(span_of(name), '-'))
			result = read_lustre_instance(root_fd, name, text, list);
	dir_close(&dir);
	return result;
}

int lustre_read(int root_fd, struct entity_list *list)
{
	const size_t earlier = list->all.count;
	struct buffer text = { 0 };
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(llite_paths) && !result && list->all.count == earlier;
	     i++)
		result = read_llite(root_fd, llite_paths[i], &text, list);
	buffer_free(&text);
	return result;
}

/* A container may have the mounts and none of llite's folders. A node has few file systems. */
static int add_lustre_mounts(int root_fd, struct span mountstats, struct entity_list *list)
{
	const size_t first = list->all.count;

	for (struct span name; (name = mountstats_next_lustre(&mountstats)).length;) {
		size_t i = first;

		while (i < list->all.count && !span_is(name, text_chars(list->all.items[i].name)))
			i++;
		if (i < list->all.count)
			continue;

		struct entity *entity = entity_list_add(list, ENTITY_LUSTRE, 0, name);
		if (!entity)
			return -ENOMEM;

		const int fd = file_open_dir(root_fd, "sys/kernel/debug/lustre");
		file_close(fd);
		entity_set(entity, DEVICE_GAP, error_is_denial(fd) ? GAP_DENIED : GAP_NO_COUNTERS);
	}
	return 0;
}

static int read_nfs(int root_fd, struct span mountstats, struct entity_list *list)
{
	static const char sign[] = " fstype nfs";
	struct buffer mountinfo = { 0 };

	if (!mountstats.length || !memmem(mountstats.at, mountstats.length, sign, sizeof sign - 1))
		return 0;

	int result =
		shortage_in(file_read(root_fd, "proc/self/mountinfo", STATS_LIMIT, &mountinfo));
	if (result == 0)
		result = mountstats_parse(mountstats, buffer_span(&mountinfo), list);
	buffer_free(&mountinfo);
	return result;
}

int remote_io_read(int root_fd, struct entity_list *list)
{
	struct buffer mountstats = { 0 };
	int result =
		shortage_in(file_read(root_fd, "proc/self/mountstats", STATS_LIMIT, &mountstats));

	if (result == 0)
		result = read_nfs(root_fd, buffer_span(&mountstats), list);

	const size_t before_lustre = list->all.count;
	if (result == 0)
		result = lustre_read(root_fd, list);
	if (result == 0 && list->all.count == before_lustre)
		result = add_lustre_mounts(root_fd, buffer_span(&mountstats), list);
	buffer_free(&mountstats);
	return result < 0 ? result : rdma_read(root_fd, list);
}

struct remote_io {
	struct provider_context context;
	struct entity_list *list;
	uint64_t asked_in; /* the sample */
	struct work work;  /* under way while `fresh` is set */
	struct entity_list *fresh;
};

static struct remote_io *remote_io_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct remote_io, context);
}

static void read_list(struct work *work)
{
	struct remote_io *self = remote_io_of(work->owner);

	self->fresh->status = status_of_errno(remote_io_read(self->context.root_fd, self->fresh));
	self->fresh->read_ns = self->context.now_ns();
}

static void finish_list(struct work *work, struct provider_context *context)
{
	(void)work;
	entity_list_drop(remote_io_of(context)->list);
	remote_io_of(context)->list = entity_list_hold(remote_io_of(context)->fresh);
}

static void destroy_list(struct work *work)
{
	entity_list_drop(remote_io_of(work->owner)->fresh);
	remote_io_of(work->owner)->fresh = NULL;
}

static void update(struct provider_context *context)
{
	static const struct work_ops ops = { read_list, finish_list, destroy_list, false };
	struct remote_io *self = remote_io_of(context);

	if (!(context->demand->lists >> LIST_REMOTE_IO & 1)) {
		entity_list_drop(self->list);
		self->list = NULL;
		self->asked_in = 0;
	} else if (self->asked_in != context->sample && !self->fresh &&
		   (self->fresh = entity_list_new())) {
		self->asked_in = context->sample;
		context_submit(context, &self->work, &ops);
	}
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	snapshot->lists[LIST_REMOTE_IO] = entity_list_hold(remote_io_of(context)->list);
}

static void free_list(struct provider_context *context)
{
	entity_list_drop(remote_io_of(context)->list);
}

DEFINE_PROVIDER(remote_io) = {
	.state_size = sizeof(struct remote_io),
	.update = update,
	.publish = publish,
	.close = free_list,
};
