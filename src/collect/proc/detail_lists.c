#include "detail_lists.h"

#include <errno.h>
#include <stdlib.h>

#include "collect/core/process_work.h"
#include "collect/host/remote_io.h"
#include "mappings.h"
#include "open_files.h"
#include "proctop/base/file.h"

struct detail_list_work {
	struct process_work base; /* of no process, for the node's remote I/O */
	enum list_id id;
	int root_fd;
	struct entity_list *list;
};

static struct detail_list_work *detail_list_work_of(struct work *work)
{
	return CONTAINER_OF(process_work_of(work), struct detail_list_work, base);
}

static int read_list(const struct detail_list_work *self)
{
	if (self->id == LIST_REMOTE_IO)
		return remote_io_read(self->root_fd, self->list);

	const int fd = file_open_dir(self->base.proc_fd, process_work_path(&self->base, "").text);
	if (fd < 0)
		return fd;

	const int result = self->id == LIST_MAPPINGS ? mappings_read(fd, self->list)
						     : open_files_read(fd, self->list);
	file_close(fd);
	return result;
}

static void run_detail_list(struct work *work)
{
	struct detail_list_work *self = detail_list_work_of(work);

	self->list = entity_list_new();
	process_work_done(&self->base, self->list ? read_list(self) : -ENOMEM);
	if (!self->list)
		return;
	self->list->read_ns = self->base.read_ns;
	self->list->status =
		self->base.result == -E2BIG ? STATUS_PARTIAL : status_of_errno(self->base.result);
}

static void replace(struct detail_lists *detail_lists, enum list_id id, struct entity_list *list)
{
	entity_list_drop(detail_lists->lists[id]);
	detail_lists->lists[id] = entity_list_hold(list);
}

static void finish_detail_list(struct work *work, struct collector *collector)
{
	struct detail_list_work *self = detail_list_work_of(work);
	struct detail_lists *detail_lists = &collector->detail_lists;

	if (self->id == LIST_REMOTE_IO)
		detail_lists->is_reading_remote_io = false;
	else if (!process_work_claim(&self->base, collector) ||
		 !task_id_equal(self->base.id, detail_lists->detail))
		return;
	if (self->id == LIST_MAPPINGS) {
		if (detail_lists->lists[LIST_MAPPINGS])
			collector->smaps_reads.credit_ns -= work->cpu_ns;
		detail_lists->mappings_cost_ns = work->cpu_ns;
	}
	replace(detail_lists, self->id, self->list);
}

static void destroy_detail_list(struct work *work)
{
	entity_list_drop(detail_list_work_of(work)->list);
	free(detail_list_work_of(work));
}

static const struct work_ops light_ops = { run_detail_list, finish_detail_list, destroy_detail_list,
					   false };
static const struct work_ops walk_ops = { run_detail_list, finish_detail_list, destroy_detail_list,
					  true };

static void submit(struct collector *collector, struct process_work *work, enum list_id id)
{
	detail_list_work_of(&work->work)->id = id;
	detail_list_work_of(&work->work)->root_fd = collector->root_fd;
	collector->detail_lists.asked_in[id] = collector->sample;
	pool_submit(collector->pool, &work->work);
}

static void ask_remote_io(struct collector *collector)
{
	struct detail_list_work *self =
		collector->detail_lists.is_reading_remote_io ? NULL : calloc(1, sizeof *self);

	if (!self)
		return;
	self->base.work.ops = &light_ops;
	self->base.now_ns = collector->now_ns;
	collector->detail_lists.is_reading_remote_io = true;
	submit(collector, &self->base, LIST_REMOTE_IO);
}

/* Listing the mappings walks the page tables, so it keeps to the rules of PSS. */
static void ask_process(struct collector *collector, enum list_id id)
{
	const struct detail_lists *detail_lists = &collector->detail_lists;
	const struct entity_list *last = detail_lists->lists[id];
	struct proc_entry *proc =
		proc_table_find_task(&collector->proc_table, detail_lists->detail);

	if (!proc || !proc_can_take_work(proc, collector->sample) ||
	    (id == LIST_MAPPINGS && last &&
	     !walk_is_allowed(last->read_ns, detail_lists->mappings_cost_ns, collector->sample_ns)))
		return;

	struct process_work *work =
		process_work_new(collector, proc, id == LIST_MAPPINGS ? &walk_ops : &light_ops,
				 sizeof(struct detail_list_work));
	if (work)
		submit(collector, work, id);
}

void detail_lists_dispatch(struct collector *collector)
{
	struct detail_lists *detail_lists = &collector->detail_lists;
	const bool is_other_process =
		!task_id_equal(detail_lists->detail, collector->demand.detail);

	detail_lists->detail = collector->demand.detail;
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++) {
		const bool is_wanted = collector->demand.lists >> id & 1;

		if (!is_wanted || (is_other_process && id != LIST_REMOTE_IO)) {
			replace(detail_lists, id, NULL);
			detail_lists->asked_in[id] = 0;
		}
		if (!is_wanted || detail_lists->asked_in[id] == collector->sample)
			continue;
		if (id == LIST_REMOTE_IO)
			ask_remote_io(collector);
		else
			ask_process(collector, id);
	}
}

void detail_lists_publish(const struct detail_lists *detail_lists, struct snapshot *snapshot)
{
	snapshot->detail = detail_lists->detail;
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++)
		snapshot->lists[id] = entity_list_hold(detail_lists->lists[id]);
}

void detail_lists_free(struct detail_lists *detail_lists)
{
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++)
		entity_list_drop(detail_lists->lists[id]);
}
