#include "listings.h"

#include <errno.h>
#include <stdlib.h>

#include "mappings.h"
#include "open_files.h"
#include "process_job.h"
#include "proctop/base/file.h"
#include "remote_io.h"

struct listing_job {
	struct process_job base; /* of no process, for the node's remote I/O */
	enum list_id id;
	int root_fd;
	struct item_list *list;
};

static struct listing_job *listing_job_of(struct job *job)
{
	return CONTAINER_OF(process_job_of(job), struct listing_job, base);
}

static int read_list(const struct listing_job *self)
{
	if (self->id == LIST_REMOTE_IO)
		return remote_io_read(self->root_fd, self->list);

	const int fd = file_open_dir(self->base.proc_fd, process_job_path(&self->base, "").text);
	if (fd < 0)
		return fd;

	const int result = self->id == LIST_MAPPINGS ? mappings_read(fd, self->list)
						     : open_files_read(fd, self->list);
	file_close(fd);
	return result;
}

static void run_listing(struct job *job)
{
	struct listing_job *self = listing_job_of(job);

	self->list = item_list_new();
	process_job_done(&self->base, self->list ? read_list(self) : -ENOMEM);
	if (!self->list)
		return;
	self->list->read_ns = self->base.read_ns;
	self->list->status =
		self->base.result == -E2BIG ? STATUS_PARTIAL : status_of_errno(self->base.result);
}

static void replace(struct listings *listings, enum list_id id, struct item_list *list)
{
	item_list_drop(listings->lists[id]);
	listings->lists[id] = item_list_hold(list);
}

static void finish_listing(struct job *job, struct collector *collector)
{
	struct listing_job *self = listing_job_of(job);
	struct listings *listings = &collector->listings;

	if (self->id == LIST_REMOTE_IO)
		listings->is_reading_remote_io = false;
	else if (!process_job_claim(&self->base, collector) ||
		 !task_id_equal(self->base.id, listings->detail))
		return;
	if (self->id == LIST_MAPPINGS) {
		if (listings->lists[LIST_MAPPINGS])
			collector->walks.credit_ns -= job->cpu_ns;
		listings->mappings_cost_ns = job->cpu_ns;
	}
	replace(listings, self->id, self->list);
}

static void destroy_listing(struct job *job)
{
	item_list_drop(listing_job_of(job)->list);
	free(listing_job_of(job));
}

static const struct job_ops light_ops = { run_listing, finish_listing, destroy_listing, false };
static const struct job_ops walk_ops = { run_listing, finish_listing, destroy_listing, true };

static void submit(struct collector *collector, struct process_job *job, enum list_id id)
{
	listing_job_of(&job->job)->id = id;
	listing_job_of(&job->job)->root_fd = collector->root_fd;
	collector->listings.asked_in[id] = collector->sample;
	pool_submit(collector->pool, &job->job);
}

static void ask_remote_io(struct collector *collector)
{
	struct listing_job *self =
		collector->listings.is_reading_remote_io ? NULL : calloc(1, sizeof *self);

	if (!self)
		return;
	self->base.job.ops = &light_ops;
	self->base.now_ns = collector->now_ns;
	collector->listings.is_reading_remote_io = true;
	submit(collector, &self->base, LIST_REMOTE_IO);
}

/* Listing the mappings walks the page tables, so it keeps to the rules of PSS. */
static void ask_process(struct collector *collector, enum list_id id)
{
	const struct listings *listings = &collector->listings;
	const struct item_list *last = listings->lists[id];
	struct watched *watched = roster_find_task(&collector->roster, listings->detail);

	if (!watched || !watched_can_take_job(watched, collector->sample) ||
	    (id == LIST_MAPPINGS && last &&
	     !walk_is_allowed(last->read_ns, listings->mappings_cost_ns, collector->sample_ns)))
		return;

	struct process_job *job =
		process_job_new(collector, watched, id == LIST_MAPPINGS ? &walk_ops : &light_ops,
				sizeof(struct listing_job));
	if (job)
		submit(collector, job, id);
}

void listings_dispatch(struct collector *collector)
{
	struct listings *listings = &collector->listings;
	const bool is_other_process = !task_id_equal(listings->detail, collector->demand.detail);

	listings->detail = collector->demand.detail;
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++) {
		const bool is_wanted = collector->demand.lists >> id & 1;

		if (!is_wanted || (is_other_process && id != LIST_REMOTE_IO)) {
			replace(listings, id, NULL);
			listings->asked_in[id] = 0;
		}
		if (!is_wanted || listings->asked_in[id] == collector->sample)
			continue;
		if (id == LIST_REMOTE_IO)
			ask_remote_io(collector);
		else
			ask_process(collector, id);
	}
}

void listings_publish(const struct listings *listings, struct snapshot *snapshot)
{
	snapshot->detail = listings->detail;
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++)
		snapshot->lists[id] = item_list_hold(listings->lists[id]);
}

void listings_free(struct listings *listings)
{
	for (enum list_id id = LIST_REMOTE_IO; id < LIST_COUNT; id++)
		item_list_drop(listings->lists[id]);
}
