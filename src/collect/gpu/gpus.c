/*
 * The provider of GPUs. Until they are asked for, it only looks now and then for a driver. Each
 * back end has at most one question open, so one that hangs costs a thread and no time.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "backend.h"
#include "drm_clients.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/model/job.h"

/* Each question takes a lock that the driver shares with the jobs. */
#define LEAST_PERIOD_NS (50 * NS_PER_MS)
#define HANGS_AFTER_NS (2 * NS_PER_S)
/* Without persistence mode, NVML takes up to 3 s for each GPU. */
#define LONGEST_START_NS (30 * NS_PER_S)
/* Less may be the driver's own. */
#define LEAST_UNOWNED_MEMORY (UINT64_C(1) << 30)

enum link_id {
	LINK_NVIDIA,
	LINK_SYSFS,
	LINK_COUNT,
};

/* The way to one back end. */
struct gpu_link {
	int fd; /* negative while it does not run */
	pid_t helper;
	bool is_asked;
	bool has_answered;
	enum gpu_trouble end; /* why it will not be asked again */
	uint64_t asked_in;    /* the sample; 0 for never */
	int64_t asked_ns;
	struct gpu_reading reading;
	struct drm_files files;
};

struct gpu_question {
	struct work work;
	enum link_id id;
	int fd;
	pid_t helper;
	int result;
	struct gpu_reading reading;
	struct drm_files files;
};

struct gpu_probe {
	int root_fd;
	struct gpu_drivers drivers;
};

struct gpus {
	struct provider_context context;
	bool has_helper;
	struct gpu_probe probe;
	struct gpu_link links[LINK_COUNT];
};

static struct gpus *gpus_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct gpus, context);
}

static void find_drivers(void *data, struct buffer *scratch)
{
	struct gpu_probe *probe = data;

	(void)scratch;
	probe->drivers = sysfs_find_drivers(probe->root_fd);
}

static void finish_probe(struct provider_context *context, const struct quick_read *read,
			 int result, struct span text)
{
	(void)context;
	(void)read;
	(void)result;
	(void)text;
}

static void probe(struct provider_context *context)
{
	context_read(context, (struct quick_read){ finish_probe, .call = find_drivers,
						   .data = &gpus_of(context)->probe,
						   .size = sizeof(struct gpu_probe) });
}

/* Questions */

static struct gpu_question *question_of(struct work *work)
{
	return CONTAINER_OF(work, struct gpu_question, work);
}

static void ask(struct work *work)
{
	struct gpu_question *self = question_of(work);
	const struct provider_context *context = work->owner;

	if (self->fd < 0)
		self->fd = self->id == LINK_NVIDIA
				   ? gpu_helper_start(&self->helper)
				   : gpu_thread_start(context->root_fd, context->is_local);
	if (self->fd < 0) /* the next sample tries again */
		return;
	self->result = gpu_ask(self->fd, &self->reading);
	if (self->result == 0 && !self->reading.trouble) {
		drm_files_read(&self->files, context->proc_fd, &self->reading);
		return;
	}
	file_close(self->fd);
	self->fd = -1;
	if (self->helper)
		waitpid(self->helper, NULL, 0);
}

static void take_answer(struct work *work, struct provider_context *context)
{
	struct gpu_question *self = question_of(work);
	struct gpu_link *link = &gpus_of(context)->links[self->id];

	link->is_asked = false;
	link->fd = self->fd;
	link->helper = self->helper;
	link->end = self->result < 0 ? GPU_TROUBLE_CRASHED : self->reading.trouble;
	if (self->fd < 0 && !link->end && !error_is_shortage(self->fd) && self->fd != -EAGAIN)
		link->end = GPU_TROUBLE_FAILED;
	if (self->fd < 0)
		return;
	drm_files_count(&self->files, &link->files, &self->reading, &link->reading);

	const struct gpu_link old = *link;
	link->has_answered = true;
	link->reading = self->reading;
	link->files = self->files;
	self->reading = old.reading;
	self->files = old.files;
}

static void destroy_question(struct work *work)
{
	gpu_reading_free(&question_of(work)->reading);
	free(question_of(work)->files.all.items);
	free(question_of(work));
}

static bool is_due(const struct provider_context *context, const struct gpu_link *link)
{
	return !link->is_asked && !link->end && link->asked_in != context->sample &&
	       (!link->asked_in || clock_now_ns() - link->asked_ns >= LEAST_PERIOD_NS);
}

static void submit(struct gpus *self, enum link_id id)
{
	static const struct work_ops ops = { ask, take_answer, destroy_question, false };
	struct gpu_link *link = &self->links[id];
	struct gpu_question *question = calloc(1, sizeof *question);

	if (!question) /* the next pass tries again */
		return;
	question->id = id;
	question->fd = link->fd;
	question->helper = link->helper;
	if (id == LINK_SYSFS)
		drm_files_list(&self->context, &question->files);
	link->is_asked = true;
	link->asked_in = self->context.sample;
	link->asked_ns = clock_now_ns();
	context_submit(&self->context, &question->work, &ops);
}

static bool is_insisted_on(const struct gpus *self)
{
	return self->context.demand->lists & GPU_LISTS;
}

/* NVML gives the PIDs of our own namespace, and starting it wakes every GPU. */
static enum gpu_trouble why_not_nvidia(const struct gpus *self)
{
	if (!self->context.is_local || !self->has_helper)
		return GPU_TROUBLE_NOT_LOCAL;
	return self->probe.drivers.nvidia_sleeps && !is_insisted_on(self) &&
			       !self->links[LINK_NVIDIA].asked_in
		       ? GPU_TROUBLE_ASLEEP
		       : GPU_TROUBLE_NONE;
}

static bool is_in_use(const struct gpus *self, enum link_id id)
{
	if (id == LINK_SYSFS)
		return self->probe.drivers.has_drm;
	return self->probe.drivers.nvidia_gpus || is_insisted_on(self) || self->links[id].asked_in;
}

static void update(struct provider_context *context)
{
	struct gpus *self = gpus_of(context);
	const struct gpu_link *sysfs = &self->links[LINK_SYSFS];

	if (!(context->demand->of_all & PROC_FILE(FROM_GPUS)))
		return;
	if (is_in_use(self, LINK_NVIDIA) && !why_not_nvidia(self) &&
	    is_due(context, &self->links[LINK_NVIDIA]))
		submit(self, LINK_NVIDIA);
	/* Walks that are beyond their budget may hold up one sample, and not two. */
	if (is_in_use(self, LINK_SYSFS) && is_due(context, sysfs) &&
	    (drm_files_await(context) || sysfs->asked_in + 1 < context->sample))
		submit(self, LINK_SYSFS);
}

/* The lists in the snapshot */

static enum gpu_trouble trouble_of(const struct gpus *self, enum link_id id)
{
	const struct gpu_link *link = &self->links[id];
	const enum gpu_trouble trouble =
		id == LINK_NVIDIA && !link->end ? why_not_nvidia(self) : link->end;
	const bool is_of_absence = trouble == GPU_TROUBLE_NO_LIBRARY ||
				   trouble == GPU_TROUBLE_NO_DRIVER ||
				   trouble == GPU_TROUBLE_NOT_LOCAL;

	if (!is_in_use(self, id) || (is_of_absence && !self->probe.drivers.nvidia_gpus))
		return GPU_TROUBLE_NONE;
	if (trouble)
		return trouble;
	if (link->is_asked && clock_now_ns() - link->asked_ns >
				      (link->has_answered ? HANGS_AFTER_NS : LONGEST_START_NS))
		return GPU_TROUBLE_HANGS;
	return link->has_answered ? GPU_TROUBLE_NONE : GPU_TROUBLE_STARTING;
}

static void copy_figures(struct entity *entity, const struct gpu_figures *figures, unsigned count)
{
	for (unsigned field = 0; field < count; field++)
		if (figures_have(figures, field))
			entity_set(entity, field, figures->of[field]);
}

static bool add_client(struct snapshot *snapshot, const struct entity *gpu, pid_t pid,
		       const struct gpu_figures *figures)
{
	struct entity *client = entity_list_add(snapshot->lists[LIST_GPU_CLIENTS],
						ENTITY_GPU_CLIENT, pid, span_of(""));

	if (!client)
		return false;
	client->name = text_hold(gpu->name);
	copy_figures(client, figures, GPU_CLIENT_MEM + 1);
	if (!task_list_find(snapshot->processes, pid, 0))
		entity_set(client, GPU_CLIENT_FLAGS,
			   client->fields[GPU_CLIENT_FLAGS] | GPU_CLIENT_IS_HIDDEN);
	return true;
}

/*
 * Memory that no client accounts for gets one with PID 0. So does that of foreign PIDs, which here
 * would name other processes.
 */
static bool add_clients(struct snapshot *snapshot, const struct entity *gpu,
			const struct gpu_reading *reading, size_t place, bool has_foreign_pids)
{
	struct gpu_figures unowned = { 0 };
	uint64_t left =
		gpu_has_flag(gpu, GPU_IS_SPLIT | GPU_HIDES_CLIENTS) ? 0 : gpu->fields[GPU_MEM_USED];
	bool has_room = true;

	for (size_t i = 0; i < reading->clients.count; i++) {
		const struct gpu_client *client = &reading->clients.items[i];

		if (client->device != place)
			continue;
		left -= figures_have(&client->figures, GPU_CLIENT_MEM)
				? MIN(client->figures.of[GPU_CLIENT_MEM], left)
				: left;
		if (client->pid > 0 && !has_foreign_pids)
			has_room &= add_client(snapshot, gpu, client->pid, &client->figures);
		else
			figures_add(&unowned, GPU_CLIENT_MEM, client->figures.of[GPU_CLIENT_MEM]);
	}
	if (left >= LEAST_UNOWNED_MEMORY)
		figures_add(&unowned, GPU_CLIENT_MEM, left);
	return has_room && (!unowned.known || add_client(snapshot, gpu, 0, &unowned));
}

/* The GPUs of each back end are numbered on from those before. */
static bool add_gpus(struct snapshot *snapshot, const struct gpu_reading *reading, bool is_silent,
		     bool has_foreign_pids)
{
	struct entity_list *list = snapshot->lists[LIST_GPUS];
	const uint64_t first =
		list->all.count ? list->all.items[list->all.count - 1].fields[GPU_INDEX] + 1 : 0;

	for (size_t i = 0; i < reading->devices.count; i++) {
		const struct gpu_device *device = &reading->devices.items[i];
		struct entity *gpu = entity_list_add(list, ENTITY_GPU, 0, span_of(device->name));

		if (!gpu ||
		    (device->model[0] && text_update(&gpu->note, span_of(device->model)) < 0))
			return false;
		copy_figures(gpu, &device->figures, is_silent ? GPU_FLAGS : GPU_XID_LAST + 1);
		gpu->fields[GPU_INDEX] += first;
		if (is_silent)
			entity_set(gpu, GPU_FLAGS, GPU_IS_SILENT);
		else if (!add_clients(snapshot, gpu, reading, i, has_foreign_pids))
			return false;
	}
	return true;
}

static unsigned count_unseen(const struct gpus *self)
{
	const struct gpu_reading *reading = &self->links[LINK_NVIDIA].reading;
	unsigned unseen = self->probe.drivers.nvidia_gpus;

	for (size_t i = 0; i < reading->devices.count && unseen; i++)
		unseen -= !figures_have(&reading->devices.items[i].figures, GPU_INSTANCE);
	return unseen;
}

static bool fill_lists(const struct gpus *self, struct snapshot *snapshot)
{
	struct entity_list *gpus = snapshot->lists[LIST_GPUS] = entity_list_new();
	struct entity_list *clients = snapshot->lists[LIST_GPU_CLIENTS] = entity_list_new();

	if (!gpus || !clients)
		return false;
	for (enum link_id id = 0; id < LINK_COUNT; id++) {
		const enum gpu_trouble trouble = trouble_of(self, id);

		if (trouble && (trouble <= GPU_TROUBLE_CRASHED || self->links[id].has_answered))
			gpus->status = clients->status = STATUS_PENDING;
		if (!snapshot->restrictions.gpu_trouble)
			snapshot->restrictions.gpu_trouble = trouble;
		if (!add_gpus(snapshot, &self->links[id].reading, trouble,
			      id == LINK_NVIDIA && self->probe.drivers.nvidia_pids_are_foreign))
			return false;
	}
	gpus->read_ns = clients->read_ns = self->context.sample_ns;
	ARRAY_SORT(&clients->all, entity_compare);
	snapshot->restrictions.gpus_unseen = count_unseen(self);
	return true;
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	const struct gpus *self = gpus_of(context);

	if ((is_in_use(self, LINK_NVIDIA) || is_in_use(self, LINK_SYSFS)) &&
	    !fill_lists(self, snapshot))
		context_check(context, -ENOMEM);
}

static void open_gpus(struct provider_context *context, const struct live_options *options)
{
	struct gpus *self = gpus_of(context);

	self->has_helper = options->has_gpu_helper;
	self->probe.root_fd = context->root_fd;
	for (enum link_id id = 0; id < LINK_COUNT; id++)
		self->links[id].fd = -1;
}

static void close_gpus(struct provider_context *context)
{
	for (enum link_id id = 0; id < LINK_COUNT; id++) {
		struct gpu_link *link = &gpus_of(context)->links[id];

		file_close(link->fd);
		gpu_reading_free(&link->reading);
		free(link->files.all.items);
	}
}

DEFINE_PROVIDER(gpus) = {
	.state_size = sizeof(struct gpus),
	.process_state_size = sizeof(int64_t), /* drm_clients.c's */
	.period_ns = OLDEST_VALUE_NS,
	.open = open_gpus,
	.sample = probe,
	.update = update,
	.publish = publish,
	.close = close_gpus,
};
