/* The list of open files, of the processes that the demand names. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "fds.h"
#include "peers.h"
#include "proctop/base/clock.h"

/* Others can delete or extend the files of a process that sleeps. */
#define SLEEPER_AGE_NS (5 * NS_PER_S)

enum {
	FILE_LIMIT = 1 << 16,
	/* So few are read at every sample, asleep or not, and before others. */
	FEW_PROCESSES = 16,
};

struct listed_process {
	struct task_id id;
	bool wants_peers;
	/* NULL unless the status is a known one. No walk ends between update() and publish(). */
	const struct fd_table *table;
	enum status status;
};

struct open_files {
	struct provider_context context;
	ARRAY_OF(struct listed_process) processes; /* in rising order of pid */
	struct peer_search peers;
	struct entity_list *list;
	uint64_t list_mark; /* of all that it was made from */
};

static struct open_files *open_files_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct open_files, context);
}

static unsigned access_mode(const struct descriptor *descriptor)
{
	if (descriptor->reads)
		return descriptor->writes ? O_RDWR : O_RDONLY;
	return descriptor->writes ? O_WRONLY : O_ACCMODE;
}

static void set_figures(const struct descriptor *descriptor, struct entity *file)
{
	entity_set(file, FILE_KIND, descriptor->kind);
	if (descriptor->has_access)
		entity_set(file, FILE_FLAGS, access_mode(descriptor));
	if (descriptor->id.inode)
		entity_set(file, FILE_INODE, descriptor->id.inode);
	if (descriptor->name && (descriptor->stat_device || descriptor->id.device))
		entity_set(file, FILE_DEVICE,
			   descriptor->stat_device ? descriptor->stat_device
						   : descriptor->id.device);
	if (descriptor->has_offset)
		entity_set(file, FILE_OFFSET, descriptor->offset);
	if (descriptor->pace.bytes_per_s >= 1 && !descriptor->pace.doubts)
		entity_set(file, FILE_PACE, (uint64_t)descriptor->pace.bytes_per_s);
	if (descriptor->has_size)
		entity_set(file, FILE_SIZE, descriptor->size);
	if (descriptor->is_deleted)
		entity_set(file, FILE_DELETED, 1);
	if (descriptor->is_deleted && descriptor->has_size)
		entity_set(file, FILE_SPACE, descriptor->space);
}

/* NULL when memory runs out. */
static struct entity *add_file(struct entity_list *list, pid_t pid,
			       const struct descriptor *descriptor)
{
	char name[40] = "";

	if (!descriptor->name)
		string_printf(name, sizeof name, "%s:[%" PRIu64 "]",
			      descriptor->kind == FD_KIND_PIPE ? "pipe" : "socket",
			      descriptor->id.inode);

	struct entity *file = entity_list_add(list, ENTITY_FILE, descriptor->fd, span_of(name));
	if (!file)
		return NULL;
	if (descriptor->name)
		file->name = text_hold(descriptor->name);
	entity_set(file, FILE_PID, (uint64_t)pid);
	set_figures(descriptor, file);
	return file;
}

static int add_head(struct entity_list *list, const struct listed_process *process, bool is_cut)
{
	struct entity *head = entity_list_add(list, ENTITY_FILE, FILE_HEAD, span_of(""));

	if (!head)
		return -ENOMEM;
	entity_set(head, FILE_PID, (uint64_t)process->id.pid);
	entity_set(head, FILE_STATE, status_to_state(is_cut ? STATUS_PARTIAL : process->status));
	if (process->table)
		entity_set(head, FILE_READ_NS, (uint64_t)process->table->read_ns);
	return 0;
}

/* `room` is how many more descriptors the list takes. */
static int add_process(struct open_files *self, struct entity_list *list,
		       const struct listed_process *process, size_t *room)
{
	const struct fd_table *table = process->table;
	const size_t count = table ? MIN(table->all.count, *room) : 0;

	*room -= count;
	if (add_head(list, process, table && count < table->all.count) < 0)
		return -ENOMEM;
	for (size_t i = 0, lock = 0; i < count; i++) {
		const struct descriptor *descriptor = &table->all.items[i];
		const struct held_lock *locks = table->locks.items;
		struct entity *file = add_file(list, process->id.pid, descriptor);

		if (!file || (process->wants_peers && peers_describe(&self->peers, &self->context,
								     table, descriptor, file) < 0))
			return -ENOMEM;
		if (process->status == STATUS_STALE)
			entity_set(file, FILE_STATE, status_to_state(STATUS_STALE));
		for (; lock < table->locks.count && locks[lock].fd == descriptor->fd; lock++)
			entity_set(file, FILE_LOCKS,
				   file->fields[FILE_LOCKS] | LOCK_BIT(locks[lock].lock.kind,
								       locks[lock].lock.is_write));
	}
	list->read_ns = MAX(list->read_ns, table ? table->read_ns : 0);
	return 0;
}

static uint64_t mark_of(const struct open_files *self)
{
	uint64_t mark =
		hash_mix(hash_mix(1, fds_generation(&self->context)), peers_mark(&self->peers));

	for (size_t i = 0; i < self->processes.count; i++) {
		const struct listed_process *process = &self->processes.items[i];

		mark = hash_mix(mark, (uint64_t)process->id.pid << 8 | process->status << 1 |
					      process->wants_peers);
	}
	return mark;
}

static int build_list(struct open_files *self)
{
	size_t room = FILE_LIMIT;

	entity_list_drop(self->list);
	self->list = entity_list_new();

	int result = self->list ? 0 : -ENOMEM;
	for (size_t i = 0; i < self->processes.count && result == 0; i++)
		result = add_process(self, self->list, &self->processes.items[i], &room);
	self->list_mark = result == 0 ? mark_of(self) : 0;
	return result;
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct open_files *self = open_files_of(context);

	if (!(context->demand->lists >> LIST_FILES & 1))
		return;
	if (self->list_mark == mark_of(self) || context_check(context, build_list(self)) == 0)
		snapshot->lists[LIST_FILES] = entity_list_hold(self->list);
}

static void add_wanted(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	const struct listed_process process = { proc->task->id,
						.wants_peers = want.proc_files != 0 };

	if (task_has_memory(proc->task) && !ARRAY_PUSH(&open_files_of(context)->processes, process))
		context_check(context, -ENOMEM);
}

static int compare_processes(const void *left, const void *right)
{
	return COMPARE(((const struct listed_process *)left)->id.pid,
		       ((const struct listed_process *)right)->id.pid);
}

/* The process in `detail` is listed too, but without the search for its peers. */
static void choose_processes(struct open_files *self)
{
	struct provider_context *context = &self->context;
	struct proc_entry *detail = proc_table_find_task(context->procs, context->demand->detail);
	const struct listed_process key = { .id = context->demand->detail };

	context_each_wanted(context, FROM_OPEN_FILES, add_wanted);
	if (detail && !ARRAY_FIND(&self->processes, &key, compare_processes))
		add_wanted(context, detail, (struct want){ 0 });
	ARRAY_SORT(&self->processes, compare_processes);
}

static void ask(struct open_files *self, struct listed_process *process)
{
	struct provider_context *context = &self->context;
	struct proc_entry *proc = proc_table_find_task(context->procs, process->id);
	const bool are_few = self->processes.count <= FEW_PROCESSES;
	const struct fd_answer answer =
		fds_ask(context, proc,
			(struct fd_request){ context->sample_ns, .wants_details = true,
					     .distrusts_sleep = are_few, .is_urgent = are_few });

	fds_ask(context, proc,
		(struct fd_request){ context->sample_ns - SLEEPER_AGE_NS, .wants_details = true,
				     .distrusts_sleep = true });
	process->table = answer.table;
	process->status = answer.status;
	if (process->wants_peers && answer.table)
		peers_note(&self->peers, answer.table);
}

static void release(struct provider_context *context)
{
	struct open_files *self = open_files_of(context);

	entity_list_drop(self->list);
	self->list = NULL;
	self->list_mark = 0;
	peers_free(&self->peers);
}

static void update(struct provider_context *context)
{
	struct open_files *self = open_files_of(context);

	self->processes.count = 0;
	if (!(context->demand->lists >> LIST_FILES & 1)) {
		release(context);
		return;
	}
	choose_processes(self);
	for (size_t i = 0; i < self->processes.count; i++)
		ask(self, &self->processes.items[i]);
	peers_ask(&self->peers, context);
}

static void close_open_files(struct provider_context *context)
{
	free(open_files_of(context)->processes.items);
	release(context);
}

DEFINE_PROVIDER(open_files) = {
	.state_size = sizeof(struct open_files),
	.update = update,
	.publish = publish,
	.close = close_open_files,
};
