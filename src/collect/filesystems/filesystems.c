/*
 * Space and inodes. The view has every file system read; a recorder, the local ones; and a finding,
 * those that some processes write to. Servers are spared, and an automount can still expire.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "mount_list.h"
#include "proctop/base/clock.h"
#include "proctop/model/open_file.h"
#include "space.h"
#include "writers.h"

#define WRITTEN_PERIOD_NS (2 * NS_PER_S)
#define REMOTE_PERIOD_NS (5 * NS_PER_S)
/* Samples come a little early as often as late. */
#define JITTER_NS (100 * NS_PER_MS)
#define BLOCKED_AFTER_NS (500 * NS_PER_MS)
#define NEVER_NS INT64_MAX
/* Growth is taken over one to two such stretches. */
#define STRETCH_NS (5 * NS_PER_S)

struct space_reading {
	struct space space;
	int64_t time_ns; /* 0 for none */
};

struct filesystem {
	struct listed_mount mount;
	struct space_work *work;
	int result; /* of the last read */
	int64_t asked_ns;
	uint64_t written_in; /* the last sample in which a process that is asked for wrote to it */
	struct space_reading latest;
	struct space_reading earlier[2]; /* the older first */
};

struct space_work {
	struct work work;
	struct listed_mount mount;
	int proc_fd;
	int result;
	struct space_reading reading;
	int64_t (*now_ns)(void);
};

struct filesystems {
	struct provider_context context;
	ARRAY_OF(struct filesystem) all; /* in rising order of device */
	bool has_writers;
	struct entity_list *list;
	uint64_t list_mark;

	struct work listing;
	bool is_listing;
	int listing_result;
	mount_list listed;
	int64_t listed_ns; /* when that was last asked for; 0 for never */
	enum status status;
};

static struct filesystems *filesystems_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct filesystems, context);
}

static int compare_to_filesystem(const void *device, const void *filesystem)
{
	return COMPARE(*(const uint64_t *)device,
		       ((const struct filesystem *)filesystem)->mount.device);
}

static struct filesystem *find(struct filesystems *self, uint64_t device)
{
	return ARRAY_FIND(&self->all, &device, compare_to_filesystem);
}

static bool is_shown(const struct filesystems *self)
{
	return self->context.demand->lists >> LIST_FILESYSTEMS & 1;
}

static bool is_recorded(const struct filesystems *self)
{
	return self->context.demand->of_all & PROC_FILE(FROM_RECORDER);
}

/* The list of mounts */

static void forget_all(struct filesystems *self)
{
	for (size_t i = 0; i < self->all.count; i++)
		free(self->all.items[i].mount.point);
	free(self->all.items);
}

static void read_mounts(struct work *work)
{
	struct filesystems *self = filesystems_of(work->owner);

	self->listing_result = mount_list_read(self->context.proc_fd, &self->listed);
}

static void finish_mounts(struct work *work, struct provider_context *context)
{
	struct filesystems *self = filesystems_of(context);
	const size_t count = self->listed.count;
	struct filesystem *all = self->listing_result < 0 ? NULL : calloc(count + 1, sizeof *all);

	(void)work;
	if (!all) {
		if (!self->all.count && self->listing_result < 0)
			self->status = status_of_errno(self->listing_result);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct filesystem *known = find(self, self->listed.items[i].device);

		if (known && known->mount.id == self->listed.items[i].id &&
		    strcmp(known->mount.point, self->listed.items[i].point) == 0)
			all[i] = *known;
		all[i].mount = self->listed.items[i];
	}
	forget_all(self);
	self->all.items = all;
	self->all.count = self->all.capacity = count;
	self->listed.count = 0;
	self->status = STATUS_OK;
}

static void destroy_mounts(struct work *work)
{
	mount_list_free(&filesystems_of(work->owner)->listed);
	filesystems_of(work->owner)->is_listing = false;
}

static void ask_for_mounts(struct filesystems *self)
{
	static const struct work_ops ops = { read_mounts, finish_mounts, destroy_mounts, false };
	const int64_t period_ns = is_shown(self) ? REMOTE_PERIOD_NS : OLDEST_VALUE_NS;

	if (self->is_listing ||
	    (self->listed_ns && self->context.sample_ns - self->listed_ns < period_ns))
		return;
	self->is_listing = true;
	self->listed_ns = self->context.sample_ns;
	context_submit(&self->context, &self->listing, &ops);
}

/* Each file system's figures, in a read of its own, so that one that hangs holds up no other */

static struct space_work *space_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct space_work, work);
}

static void read_space(struct work *work)
{
	struct space_work *self = space_work_of(work);

	self->result =
		space_read(self->proc_fd, self->mount.point, self->mount.id,
			   !self->mount.is_local && !self->mount.is_killable, &self->reading.space);
	self->reading.time_ns = self->now_ns();
}

static void finish_space(struct work *work, struct provider_context *context)
{
	struct space_work *self = space_work_of(work);
	struct filesystem *filesystem = find(filesystems_of(context), self->mount.device);

	if (!filesystem || filesystem->work != self)
		return;
	filesystem->work = NULL;
	filesystem->result = self->result;
	if (self->result < 0)
		return;

	struct space_reading *earlier = filesystem->earlier;
	if (!earlier[1].time_ns || filesystem->latest.time_ns - earlier[1].time_ns >= STRETCH_NS) {
		earlier[0] = earlier[1];
		earlier[1] = filesystem->latest;
	}
	/* After a pause, or between readings that are far apart, the last one will do. */
	if (self->reading.time_ns - filesystem->latest.time_ns >= 2 * STRETCH_NS)
		earlier[0] = earlier[1] = filesystem->latest;
	filesystem->latest = self->reading;
}

static void destroy_space(struct work *work)
{
	free(space_work_of(work)->mount.point);
	free(space_work_of(work));
}

static int64_t period_of(const struct filesystems *self, const struct filesystem *filesystem)
{
	const bool is_written = filesystem->written_in == self->context.sample;

	if (!filesystem->mount.is_local)
		return is_shown(self) || is_written ? REMOTE_PERIOD_NS : NEVER_NS;
	if (is_shown(self) || is_written)
		return is_shown(self) ? 0 : WRITTEN_PERIOD_NS;
	return is_recorded(self) ? OLDEST_VALUE_NS : NEVER_NS;
}

static void ask_for_space(struct filesystems *self, struct filesystem *filesystem)
{
	static const struct work_ops ops = { read_space, finish_space, destroy_space, false };
	const int64_t period_ns = period_of(self, filesystem);
	const int64_t age_ns = self->context.sample_ns - filesystem->asked_ns;
	/* Growth needs a second reading. */
	const bool hurries =
		is_shown(self) && !filesystem->result && !filesystem->earlier[1].time_ns;

	if (period_ns == NEVER_NS)
		filesystem->asked_ns = filesystem->latest.time_ns = filesystem->earlier[0].time_ns =
			filesystem->earlier[1].time_ns = 0;
	if (filesystem->work || period_ns == NEVER_NS ||
	    (filesystem->asked_ns && (!age_ns || (age_ns + JITTER_NS < period_ns && !hurries))))
		return;

	struct space_work *work = calloc(1, sizeof *work);
	char *point = strdup(filesystem->mount.point);
	if (!work || !point) { /* the next pass tries again */
		free(work);
		free(point);
		return;
	}
	work->mount = filesystem->mount;
	work->mount.point = point;
	work->proc_fd = self->context.proc_fd;
	work->now_ns = self->context.now_ns;
	filesystem->work = work;
	filesystem->asked_ns = self->context.sample_ns;
	context_submit(&self->context, &work->work, &ops);
}

static void note_writer(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	struct written *written = context_rare_state(context, proc);

	(void)want;
	if (!written)
		return;
	written_update(written, context, proc);
	for (size_t i = 0; i < WRITTEN_LIMIT && written->devices[i]; i++) {
		struct filesystem *filesystem = find(filesystems_of(context), written->devices[i]);

		filesystems_of(context)->has_writers = true;
		if (filesystem)
			filesystem->written_in = context->sample;
	}
}

static bool is_needed(const struct filesystems *self)
{
	return is_shown(self) || is_recorded(self) || self->has_writers;
}

static void update(struct provider_context *context)
{
	struct filesystems *self = filesystems_of(context);

	self->has_writers = false;
	context_each_wanted(context, FROM_WRITES_TO, note_writer);
	if (is_needed(self))
		ask_for_mounts(self);
	for (size_t i = 0; i < self->all.count; i++)
		ask_for_space(self, &self->all.items[i]);
}

/* The list in the snapshot */

static enum status status_of(const struct filesystem *filesystem)
{
	const struct work *work = filesystem->work ? &filesystem->work->work : NULL;

	if (work && work->stuck && work->submitted_ns < clock_now_ns() - BLOCKED_AFTER_NS)
		return STATUS_BLOCKED;
	if (filesystem->result < 0)
		return status_of_errno(filesystem->result);
	return filesystem->latest.time_ns ? STATUS_OK : STATUS_PENDING;
}

/* Signed, in the bits of a field. */
static uint64_t fall_per_s(uint64_t before, uint64_t now, int64_t elapsed_ns)
{
	const double fall = ((double)before - (double)now) / seconds(elapsed_ns);

	return (uint64_t)(int64_t)CLAMP(fall, -0x1p62, 0x1p62);
}

static void set_figures(const struct filesystem *filesystem, struct entity *entity)
{
	const struct space *space = &filesystem->latest.space;
	const struct space_reading *before = &filesystem->earlier[!filesystem->earlier[0].time_ns];
	const int64_t elapsed_ns = filesystem->latest.time_ns - before->time_ns;

	entity_set(entity, FILESYSTEM_SIZE, space->size);
	entity_set(entity, FILESYSTEM_USED, space->used);
	entity_set(entity, FILESYSTEM_AVAILABLE, space->available);
	entity_set(entity, FILESYSTEM_INODES, space->inodes);
	entity_set(entity, FILESYSTEM_INODES_FREE, space->inodes_free);
	entity_set(entity, FILESYSTEM_READ_ONLY, space->is_read_only);
	if (!before->time_ns || elapsed_ns <= 0)
		return;
	entity_set(entity, FILESYSTEM_GROWTH,
		   fall_per_s(before->space.available, space->available, elapsed_ns));
	entity_set(entity, FILESYSTEM_INODE_GROWTH,
		   fall_per_s(before->space.inodes_free, space->inodes_free, elapsed_ns));
}

static int add_entity(struct entity_list *list, const struct filesystem *filesystem)
{
	const enum status status = status_of(filesystem);

	if (filesystem->result == -EXDEV || (status == STATUS_OK && !filesystem->latest.space.size))
		return 0;

	struct entity *entity =
		entity_list_add(list, ENTITY_FILESYSTEM, 0, span_of(filesystem->mount.point));
	if (!entity || text_update(&entity->note, span_of(filesystem->mount.type)) < 0)
		return -ENOMEM;
	entity_set(entity, FILESYSTEM_DEVICE, filesystem->mount.device);
	entity_set(entity, FILESYSTEM_STATE, status_to_state(status));
	if (status == STATUS_OK)
		set_figures(filesystem, entity);
	return 0;
}

static uint64_t mark_of(const struct filesystems *self)
{
	uint64_t mark = hash_mix(1, self->status);

	for (size_t i = 0; i < self->all.count; i++) {
		const struct filesystem *filesystem = &self->all.items[i];

		mark = hash_mix(hash_mix(mark, filesystem->mount.id << 32 | status_of(filesystem)),
				(uint64_t)(filesystem->latest.time_ns + filesystem->result));
	}
	return mark;
}

static int build_list(struct filesystems *self, uint64_t mark)
{
	entity_list_drop(self->list);
	self->list = entity_list_new();

	int result = self->list ? 0 : -ENOMEM;
	for (size_t i = 0; i < self->all.count && result == 0; i++)
		result = add_entity(self->list, &self->all.items[i]);
	if (result == 0)
		self->list->status = self->status;
	self->list_mark = result == 0 ? mark : 0;
	return result;
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct filesystems *self = filesystems_of(context);

	if (!is_needed(self))
		return;

	const uint64_t mark = mark_of(self);
	if (mark == self->list_mark || context_check(context, build_list(self, mark)) == 0)
		snapshot->lists[LIST_FILESYSTEMS] = entity_list_hold(self->list);
}

static void open_filesystems(struct provider_context *context, const struct live_options *options)
{
	(void)options;
	filesystems_of(context)->status = STATUS_PENDING;
}

static void close_filesystems(struct provider_context *context)
{
	forget_all(filesystems_of(context));
	entity_list_drop(filesystems_of(context)->list);
}

DEFINE_PROVIDER(filesystems) = {
	.state_size = sizeof(struct filesystems),
	.process_state_size = sizeof(struct written),
	.process_state_is_rare = true,
	.open = open_filesystems,
	.update = update,
	.publish = publish,
	.close = close_filesystems,
};
