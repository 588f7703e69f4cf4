#include "drm_clients.h"

#include <errno.h>
#include <string.h>

#include "collect/fds/fds.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* A program opens its GPU as it starts, so an older one's descriptors need few walks. */
#define YOUNG_NS (10 * NS_PER_S)
#define WALK_PERIOD_NS (5 * NS_PER_S)

enum {
	FDINFO_LIMIT = 16384
};

/* The provider's state of a process is when it was first asked for. */
static struct fd_answer descriptors_of(struct provider_context *context, struct proc_entry *proc)
{
	int64_t *first_ns = context_process_state(context, proc);

	*first_ns = *first_ns ? *first_ns : context->sample_ns;

	const bool is_young = proc->is_newcomer && context->sample_ns - *first_ns < YOUNG_NS;
	return fds_ask(
		context, proc,
		(struct fd_request){
			.as_of_ns = MAX(context->sample_ns - (is_young ? 0 : WALK_PERIOD_NS), 1) });
}

bool drm_files_await(struct provider_context *context)
{
	const proc_array *all = &context->procs->all;
	bool is_complete = true;

	for (size_t i = 0; i < all->count; i++)
		if (all->items[i]->task)
			is_complete &=
				descriptors_of(context, all->items[i]).status != STATUS_PENDING;
	return is_complete;
}

static void list_of_process(struct provider_context *context, const struct proc_entry *proc,
			    const struct fd_table *table, struct drm_files *files)
{
	const size_t first = files->all.count;
	bool uses_kfd = false;

	for (size_t i = 0; i < table->all.count; i++) {
		const struct descriptor *descriptor = &table->all.items[i];
		struct span name = span_of(text_chars(descriptor->name));

		uses_kfd |= span_is(name, "/dev/kfd");
		if (!span_strip_prefix(&name, "/dev/dri/"))
			continue;

		struct drm_file file = { proc->task->id, proc->live_tid, .fd = descriptor->fd };
		if (span_copy(name, file.node, sizeof file.node) && !ARRAY_PUSH(&files->all, file))
			context_check(context, -ENOMEM);
	}
	for (size_t i = first; i < files->all.count; i++)
		files->all.items[i].uses_kfd = uses_kfd;
}

/* Files that were inherited count for the oldest process that has them. */
static int compare_files(const void *left, const void *right)
{
	const struct drm_file *a = left;
	const struct drm_file *b = right;

	if (a->process.start_ns != b->process.start_ns)
		return COMPARE(a->process.start_ns, b->process.start_ns);
	return a->process.pid != b->process.pid ? COMPARE(a->process.pid, b->process.pid)
						: COMPARE(a->fd, b->fd);
}

void drm_files_list(struct provider_context *context, struct drm_files *files)
{
	const proc_array *all = &context->procs->all;

	for (size_t i = 0; i < all->count; i++) {
		struct proc_entry *proc = all->items[i];

		if (!proc->task)
			continue;

		const struct fd_answer answer = descriptors_of(context, proc);
		const enum status status = answer.table ? STATUS_OK : answer.status;
		if (answer.table)
			list_of_process(context, proc, answer.table, files);
		files->lacks_some |= status != STATUS_OK && status != STATUS_PENDING;
		if (proc->task->status[FROM_GPUS] != status) {
			struct task draft;

			task_copy(&draft, proc->task);
			task_set_status(&draft, FROM_GPUS, status, 0);
			context_commit(context, proc, &draft);
		}
	}
	ARRAY_SORT(&files->all, compare_files);
}

static size_t place_of_node(const struct gpu_reading *reading, const char *node)
{
	size_t place = 0;

	while (place < reading->devices.count &&
	       !span_lists(span_of(reading->devices.items[place].nodes), node))
		place++;
	return place;
}

static bool sleeps(const struct gpu_reading *reading, size_t place)
{
	return place < reading->devices.count &&
	       reading->devices.items[place].figures.of[GPU_FLAGS] & GPU_IS_ASLEEP;
}

void drm_files_read(struct drm_files *files, int proc_fd, const struct gpu_reading *reading)
{
	struct buffer text = { 0 };
	char name[32];

	files->read_ns = clock_now_ns();
	for (size_t i = 0; i < files->all.count; i++) {
		struct drm_file *file = &files->all.items[i];

		if (sleeps(reading, place_of_node(reading, file->node)))
			continue;
		string_printf(name, sizeof name, "fdinfo/%d", file->fd);
		file->is_closed =
			file_read(proc_fd, proc_path(file->process.pid, file->live_tid, name).text,
				  FDINFO_LIMIT, &text) < 0;
		file->is_read =
			!file->is_closed && drm_fdinfo_parse(buffer_span(&text), &file->info);
	}
	buffer_free(&text);
}

/* Among the first `count`: dup() and fork() repeat a client. */
static const struct drm_file *find_same(const struct drm_files *files, size_t count,
					const struct drm_file *file)
{
	for (const struct drm_file *other = files->all.items; count--; other++)
		if (file->is_read
			    ? other->is_read && other->info.client_id == file->info.client_id &&
				      strcmp(other->info.address, file->info.address) == 0
			    : other->fd == file->fd && task_id_equal(other->process, file->process))
			return other;
	return NULL;
}

/* One call of drm_files_count(). */
struct drm_count {
	const struct drm_files *earlier;
	double elapsed_ns;
	struct gpu_reading *reading;
	const struct gpu_reading *before;
	size_t kfd_clients; /* they come first in the reading */
};

/* Its busy time goes on from that in the reading before. */
static struct gpu_client *client_of(const struct drm_count *count, size_t place, pid_t pid)
{
	const size_t known = count->reading->clients.count;
	struct gpu_client *client = gpu_reading_client(count->reading, place, pid);
	const struct gpu_client *before = gpu_reading_find_client(
		count->before,
		gpu_reading_place(count->before, count->reading->devices.items[place].name), pid);

	if (client && count->reading->clients.count > known) {
		client->figures.of[GPU_CLIENT_BUSY] =
			before ? before->figures.of[GPU_CLIENT_BUSY] : 0;
		figures_set(&client->figures, GPU_CLIENT_FLAGS, 0);
	}
	return client;
}

static void count_file(const struct drm_count *count, struct drm_file *file, size_t place)
{
	const struct drm_file *earlier = find_same(count->earlier, count->earlier->all.count, file);
	const uint64_t busy_ns = earlier && file->is_read
					 ? (uint64_t)drm_fdinfo_busy_ns(&file->info, &earlier->info,
									count->elapsed_ns)
					 : 0;
	struct gpu_figures *gpu = &count->reading->devices.items[place].figures;

	/* ROCm opens every GPU, whichever it uses. */
	if (file->uses_kfd && !file->info.mem)
		return;

	struct gpu_client *client = client_of(count, place, file->process.pid);
	if (!client || client < count->reading->clients.items + count->kfd_clients)
		return;
	if (!file->is_read) {
		gpu->of[GPU_FLAGS] |= GPU_LACKS_SOME_CLIENTS;
		return;
	}
	if (!earlier)
		client->figures.of[GPU_CLIENT_FLAGS] |= GPU_CLIENT_IS_LATE;
	if (!file->uses_kfd)
		figures_add(&client->figures, GPU_CLIENT_BUSY, busy_ns);
	if (file->info.has_mem)
		figures_add(&client->figures, GPU_CLIENT_MEM, file->info.mem);
	if (!(gpu->of[GPU_FLAGS] & GPU_SUMS_CLIENTS))
		return;
	figures_add(gpu, GPU_BUSY, busy_ns);
	gpu->of[GPU_MEM_USED] += file->info.mem;
	if (!file->info.has_mem)
		figures_unset(gpu, GPU_MEM_USED);
}

static void begin_sums(struct gpu_device *device, const struct gpu_reading *before)
{
	const size_t place = gpu_reading_place(before, device->name);

	figures_set(&device->figures, GPU_MEM_USED, 0);
	figures_set(&device->figures, GPU_BUSY,
		    place < before->devices.count
			    ? before->devices.items[place].figures.of[GPU_BUSY]
			    : 0);
}

void drm_files_count(struct drm_files *files, const struct drm_files *earlier,
		     struct gpu_reading *reading, const struct gpu_reading *before)
{
	const struct drm_count count = { earlier, (double)(files->read_ns - earlier->read_ns),
					 reading, before, reading->clients.count };

	for (size_t i = 0; i < reading->devices.count; i++) {
		gpu_device_flag(&reading->devices.items[i],
				files->lacks_some ? GPU_LACKS_SOME_CLIENTS : 0);
		if (reading->devices.items[i].figures.of[GPU_FLAGS] & GPU_SUMS_CLIENTS)
			begin_sums(&reading->devices.items[i], before);
	}
	for (size_t i = 0; i < files->all.count; i++) {
		struct drm_file *file = &files->all.items[i];
		const struct drm_file *last = sleeps(reading, place_of_node(reading, file->node))
						      ? find_same(earlier, earlier->all.count, file)
						      : NULL;

		if (last) /* nothing changes while its GPU sleeps */
			*file = *last;

		const size_t place = file->is_read ? gpu_reading_place(reading, file->info.address)
						   : place_of_node(reading, file->node);
		if (place < reading->devices.count && !file->is_closed &&
		    !find_same(files, i, file))
			count_file(&count, file, place);
	}
}
