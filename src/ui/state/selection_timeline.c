#include "selection_timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"

#define WAKE_EVERY_NS (200 * NS_PER_MS)

struct selection_timeline {
	struct async_call call;
	struct source *source; /* a copy of the replay */
	int wakeup_fd;
	int64_t wake_at_ns;
	struct timeline_pen pen;

	/* Held while the query runs, since the spec's lists are the screen's. */
	pthread_mutex_t query_lock;
	atomic_bool is_stopped;
	struct spec spec;
	struct query query;

	pthread_mutex_t lock;
	struct timeline timeline;
};

static struct selection_timeline *reading_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct selection_timeline, call);
}

static struct value total_of(const struct query *query, const char *name)
{
	return query->table.totals.count
		       ? query_value(query, query_column(query, SUBJECT_TASK, name),
				     query->table.totals.items)
		       : value_of(0);
}

static struct timeline_bin bin_of(const struct query *query)
{
	const struct value cpu = total_of(query, "cpu_with_children");
	const struct value pss = total_of(query, "pss");

	return (struct timeline_bin){
		.cpu_sum = (float)cpu.number,
		.cpu_count = query->before && value_is_known(cpu) ? 1.0F : 0.0F,
		.memory_peak = (float)pss.number,
		.has_memory = value_is_known(pss),
		.has_samples = true,
		.has_findings = query->findings.count > 0,
		.closes_job = query_closes_job(query),
	};
}

static void add_sample(struct selection_timeline *self, struct snapshot *snapshot)
{
	struct timeline *timeline = &self->timeline;
	const struct arrival arrival = self->source->arrival;
	const int64_t wall_ns = snapshot->wall_ns;

	if (query_receive(&self->query, snapshot, arrival) < 0 || query_run(&self->query) < 0)
		return;

	const struct timeline_bin bin = bin_of(&self->query);
	pthread_mutex_lock(&self->lock);
	timeline_add_bin(timeline, &self->pen, wall_ns, bin, arrival.follows_break);
	timeline->share_read =
		MIN(((double)wall_ns - (double)timeline->first_ns) /
			    ((double)timeline->last_ns - (double)timeline->first_ns + 1),
		    0.99);
	pthread_mutex_unlock(&self->lock);
}

static int next_snapshot(struct selection_timeline *self, struct snapshot **snapshot)
{
	int result = -ECANCELED;

	self->source->ops->advance(self->source);
	while (!self->is_stopped &&
	       (result = self->source->ops->take(self->source, snapshot)) == -EAGAIN)
		file_await(self->source->ready_fd, WAKE_EVERY_NS / NS_PER_MS);
	return result;
}

static void read_all(struct async_call *call)
{
	struct selection_timeline *self = reading_of(call);

	for (struct snapshot *snapshot = NULL; next_snapshot(self, &snapshot) == 0;) {
		pthread_mutex_lock(&self->query_lock);
		if (self->is_stopped)
			snapshot_drop(snapshot);
		else
			add_sample(self, snapshot);
		pthread_mutex_unlock(&self->query_lock);
		if (clock_now_ns() >= self->wake_at_ns) {
			self->wake_at_ns = clock_now_ns() + WAKE_EVERY_NS;
			wakeup_signal(self->wakeup_fd);
		}
	}
	pthread_mutex_lock(&self->lock);
	self->timeline.share_read = 1;
	pthread_mutex_unlock(&self->lock);
	wakeup_signal(self->wakeup_fd);
}

static void destroy(struct async_call *call)
{
	struct selection_timeline *self = reading_of(call);

	if (self->source)
		self->source->ops->close(self->source);
	query_free(&self->query);
	file_close(self->wakeup_fd);
	free(self);
}

static struct selection_timeline *start(const struct query *query, struct source *source,
					const struct timeline *of_node)
{
	struct selection_timeline *self = malloc(sizeof *self);

	if (!self)
		return NULL;
	*self = (struct selection_timeline){
		.call = { .run = read_all, .destroy = destroy },
		.source = source->seeker->copy(source),
		.wakeup_fd = fcntl(source->ready_fd, F_DUPFD_CLOEXEC, 0),
		.query_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.spec = { .view = VIEW_MEMORY,
			  .layouts[VIEW_MEMORY] = { .columns = "pid", .sort = "pid" } },
	};
	self->spec.selection = query->spec->selection;
	self->spec.selection.hides_idle = false;
	timeline_init(&self->timeline, of_node->first_ns, of_node->last_ns);
	self->timeline.share_read = 0;
	if (!self->source || query_init(&self->query, &self->spec, AUDIENCE_SCREEN,
					catalog_events(query->catalog)) < 0) {
		destroy(&self->call);
		return NULL;
	}
	return async_call_start(&self->call) < 0 ? NULL : self;
}

void selection_timeline_stop(struct selection_timeline *reading)
{
	if (!reading)
		return;
	reading->is_stopped = true;
	pthread_mutex_lock(&reading->query_lock);
	pthread_mutex_unlock(&reading->query_lock);
	async_call_drop(&reading->call);
}

/* What the keys can change of a selection. */
static bool selects_alike(const struct selection *a, const struct selection *b)
{
	return a->host_id == b->host_id && strcmp(a->user, b->user) == 0 &&
	       strcmp(a->filter, b->filter) == 0;
}

bool selection_timeline_get(struct selection_timeline **reading, const struct query *query,
			    struct source *source, struct timeline *timeline)
{
	const struct selection *selection = &query->spec->selection;
	const bool is_wanted =
		source->seeker->copy && !source->is_forward_only && selection_narrows(selection);

	source->seeker->overview(source, timeline);
	if (*reading && !(is_wanted && selects_alike(selection, &(*reading)->spec.selection))) {
		selection_timeline_stop(*reading);
		*reading = NULL;
	}
	if (is_wanted && !*reading)
		*reading = start(query, source, timeline);
	if (!*reading)
		return false;
	pthread_mutex_lock(&(*reading)->lock);
	*timeline = (*reading)->timeline;
	pthread_mutex_unlock(&(*reading)->lock);
	return true;
}
