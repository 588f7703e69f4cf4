/* The lists of one process, which are read only while they are shown. They can be slow, or hang. */
#include <errno.h>
#include <stdlib.h>

#include "mappings.h"
#include "open_files.h"
#include "proctop/base/file.h"
#include "smaps_reads.h"

static const struct detail_kind {
	enum list_id id;
	int (*read)(int process_fd, struct entity_list *list);
	bool walks_pages; /* so it keeps to the rules of PSS */
} kinds[] = {
	{ LIST_MAPPINGS, mappings_read, true },
	{ LIST_FILES, open_files_read, false },
};

struct detail_list {
	struct entity_list *list;
	uint64_t asked_in; /* the sample */
	int64_t cost_ns;
};

struct detail_lists {
	struct provider_context context;
	struct task_id process;
	struct detail_list all[ARRAY_SIZE(kinds)];
};

struct detail_work {
	struct process_work base;
	size_t kind;
	struct entity_list *list;
};

static struct detail_lists *detail_lists_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct detail_lists, context);
}

static struct detail_work *detail_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct detail_work, base.work);
}

static void read_list(struct work *work)
{
	struct detail_work *self = detail_work_of(work);
	const int fd = file_open_dir(self->base.proc_fd, process_work_path(&self->base, "").text);

	self->list = entity_list_new();
	process_work_done(&self->base, !self->list ? -ENOMEM
				       : fd < 0	   ? fd
						   : kinds[self->kind].read(fd, self->list));
	file_close(fd);
	if (!self->list)
		return;
	self->list->read_ns = self->base.read_ns;
	self->list->status =
		self->base.result == -E2BIG ? STATUS_PARTIAL : status_of_errno(self->base.result);
}

static void finish_list(struct work *work, struct provider_context *context)
{
	struct detail_work *self = detail_work_of(work);
	struct detail_list *detail = &detail_lists_of(context)->all[self->kind];

	if (!process_work_claim(&self->base, context) ||
	    !task_id_equal(self->base.id, detail_lists_of(context)->process))
		return;
	if (detail->list) /* the first is free, as a first PSS is */
		smaps_charge(context, work->cpu_ns);
	detail->cost_ns = work->cpu_ns;
	entity_list_drop(detail->list);
	detail->list = entity_list_hold(self->list);
}

static void destroy_list(struct work *work)
{
	entity_list_drop(detail_work_of(work)->list);
	free(detail_work_of(work));
}

static const struct work_ops light_ops = { read_list, finish_list, destroy_list, false };
static const struct work_ops walk_ops = { read_list, finish_list, destroy_list, true };

static void ask(struct provider_context *context, size_t kind)
{
	struct detail_list *detail = &detail_lists_of(context)->all[kind];
	struct proc_entry *proc = proc_table_find_task(context->procs, context->demand->detail);

	if (!proc || !proc_can_take_work(proc, context->sample) ||
	    detail->asked_in == context->sample ||
	    (kinds[kind].walks_pages && detail->list &&
	     !walk_is_allowed(detail->list->read_ns, detail->cost_ns, context->sample_ns)))
		return;

	struct detail_work *self = process_work_new(context, proc, sizeof *self);
	if (!self)
		return;
	self->kind = kind;
	detail->asked_in = context->sample;
	context_submit(context, &self->base.work, kinds[kind].walks_pages ? &walk_ops : &light_ops);
}

static void update(struct provider_context *context)
{
	struct detail_lists *lists = detail_lists_of(context);
	const bool is_other_process = !task_id_equal(lists->process, context->demand->detail);

	lists->process = context->demand->detail;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const bool is_wanted = context->demand->lists >> kinds[i].id & 1;

		if (!is_wanted || is_other_process) {
			entity_list_drop(lists->all[i].list);
			lists->all[i] = (struct detail_list){ 0 };
		}
		if (is_wanted)
			ask(context, i);
	}
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	snapshot->detail = detail_lists_of(context)->process;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		snapshot->lists[kinds[i].id] =
			entity_list_hold(detail_lists_of(context)->all[i].list);
}

static void free_lists(struct provider_context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		entity_list_drop(detail_lists_of(context)->all[i].list);
}

DEFINE_PROVIDER(detail_lists) = {
	.state_size = sizeof(struct detail_lists),
	.update = update,
	.publish = publish,
	.close = free_lists,
};
