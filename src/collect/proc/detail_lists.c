/* The mappings of one process, which are read only while they are shown. That can be slow, or hang.
 */
#include <errno.h>
#include <stdlib.h>

#include "mappings.h"
#include "proctop/base/file.h"
#include "smaps_reads.h"

struct detail_lists {
	struct provider_context context;
	struct task_id process;
	struct entity_list *mappings;
	uint64_t asked_in; /* the sample */
	int64_t cost_ns;
};

struct detail_work {
	struct process_work base;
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
						   : mappings_read(fd, self->list));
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
	struct detail_lists *lists = detail_lists_of(context);

	if (!process_work_claim(&self->base, context) ||
	    !task_id_equal(self->base.id, lists->process))
		return;
	if (lists->mappings) /* the first is free, as a first PSS is */
		smaps_charge(context, work->cpu_ns);
	lists->cost_ns = work->cpu_ns;
	entity_list_drop(lists->mappings);
	lists->mappings = entity_list_hold(self->list);
}

static void destroy_list(struct work *work)
{
	entity_list_drop(detail_work_of(work)->list);
	free(detail_work_of(work));
}

/* It walks the page tables, so it keeps to the rules of PSS. */
static void ask(struct provider_context *context)
{
	static const struct work_ops ops = { read_list, finish_list, destroy_list, true };
	struct detail_lists *lists = detail_lists_of(context);
	struct proc_entry *proc = proc_table_find_task(context->procs, lists->process);

	if (!proc || !proc_can_take_work(proc, context->sample) ||
	    lists->asked_in == context->sample ||
	    (lists->mappings &&
	     !walk_is_allowed(lists->mappings->read_ns, lists->cost_ns, context->sample_ns)))
		return;

	struct detail_work *self = process_work_new(context, proc, sizeof *self);
	if (!self)
		return;
	lists->asked_in = context->sample;
	context_submit(context, &self->base.work, &ops);
}

static void update(struct provider_context *context)
{
	struct detail_lists *lists = detail_lists_of(context);
	const bool is_wanted = context->demand->lists >> LIST_MAPPINGS & 1;

	if (!is_wanted || !task_id_equal(lists->process, context->demand->detail)) {
		entity_list_drop(lists->mappings);
		lists->mappings = NULL;
		lists->asked_in = 0;
	}
	lists->process = context->demand->detail;
	if (is_wanted)
		ask(context);
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	snapshot->detail = detail_lists_of(context)->process;
	snapshot->lists[LIST_MAPPINGS] = entity_list_hold(detail_lists_of(context)->mappings);
}

static void free_lists(struct provider_context *context)
{
	entity_list_drop(detail_lists_of(context)->mappings);
}

DEFINE_PROVIDER(detail_lists) = {
	.state_size = sizeof(struct detail_lists),
	.update = update,
	.publish = publish,
	.close = free_lists,
};
