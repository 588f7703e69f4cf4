/* Only the two newest samples are whole. Each older one is its difference from the next. */
#include "proctop/archive/history_ring.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "archive/format/frame_summary.h"
#include "fill_in.h"
#include "proctop/base/thread.h"
#include "proctop/model/hosts.h"
#include "reverse_delta.h"
#include "snapshot_queue.h"

enum {
	/* Going back is done on the caller's thread, and costs by the process and sample. */
	PROCESSES_IN_ALL = 2000000,
	LEAST_SAMPLES = 8,
	/* The delta of larger samples is made on a thread, so as not to delay the keys. */
	PROCESSES_AT_ONCE = 8000,
};

struct history_entry {
	struct reverse_delta *delta; /* leads here from the next entry; NULL for the two newest */
	int64_t wall_ns;
	struct frame_summary summary;
	bool follows_break;
};

struct delta_call {
	struct async_call call;
	struct snapshot *newer;
	struct snapshot *older;
	struct reverse_delta *delta;
};

struct history_ring {
	struct source source;
	struct source_ops ops;
	struct source *inner;
	struct snapshot *newest;
	struct snapshot *previous;
	ARRAY_OF(struct history_entry) entries; /* the oldest first */
	size_t bytes;
	struct delta_call *pending; /* makes the delta of the third newest entry */
	bool is_back;		    /* what the inner source gives is kept, but not passed on */
	ptrdiff_t shown;	 /* the entry on screen while `is_back`; -1 once it is forgotten */
	struct snapshot *paused; /* the one shown, if the present has moved on from it */
	struct snapshot_queue ready;
	bool seeks_on; /* all that is ready only leads up to what the inner source will give */
	int failure;   /* for the next take() */
};

static struct history_ring *history_ring_of(struct source *source)
{
	return CONTAINER_OF(source, struct history_ring, source);
}

static void forget_oldest(struct history_ring *self)
{
	struct history_entry *entries = self->entries.items;

	self->bytes -= reverse_delta_size(entries[0].delta) + sizeof *entries;
	reverse_delta_free(entries[0].delta);
	memmove(entries, entries + 1, --self->entries.count * sizeof *entries);
	self->shown -= self->shown >= 0;
}

static bool holds_too_much(const struct history_ring *self)
{
	const struct host_list *hosts = self->newest->hosts;
	const size_t samples = PROCESSES_IN_ALL / (snapshot_process_count(self->newest) + 1);

	return self->bytes > HISTORY_RING_BYTES +
				     (hosts ? hosts->count : 0) * HISTORY_RING_BYTES_PER_HOST ||
	       self->entries.count > CLAMP(samples, LEAST_SAMPLES, HISTORY_RING_SAMPLES);
}

/* Without its delta, neither that entry nor those before it can be reached. */
static void set_delta(struct history_ring *self, size_t newer_entries, struct reverse_delta *delta)
{
	if (self->entries.count <= newer_entries) {
		reverse_delta_free(delta);
		return;
	}
	self->entries.items[self->entries.count - newer_entries - 1].delta = delta;
	self->bytes += reverse_delta_size(delta);
	while (!delta && self->entries.count > newer_entries)
		forget_oldest(self);
}

static void run_delta_call(struct async_call *call)
{
	struct delta_call *pending = CONTAINER_OF(call, struct delta_call, call);

	pending->delta = reverse_delta_new(pending->newer, pending->older);
	snapshot_drop(pending->newer);
	snapshot_drop(pending->older);
	pending->newer = pending->older = NULL;
}

static void free_delta_call(struct async_call *call)
{
	struct delta_call *pending = CONTAINER_OF(call, struct delta_call, call);

	snapshot_drop(pending->newer);
	snapshot_drop(pending->older);
	free(pending);
}

static bool start_delta_call(struct history_ring *self)
{
	struct delta_call *pending = malloc(sizeof *pending);

	if (!pending)
		return false;
	*pending =
		(struct delta_call){ .call = { .run = run_delta_call, .destroy = free_delta_call },
				     .newer = snapshot_hold(self->newest),
				     .older = snapshot_hold(self->previous) };
	self->pending = async_call_start(&pending->call) == 0 ? pending : NULL;
	return self->pending;
}

/* The thread has had a whole delay, so there is seldom anything to wait for. */
static void finish_delta_call(struct history_ring *self)
{
	struct delta_call *pending = self->pending;

	if (!pending)
		return;
	async_call_join(&pending->call);
	self->pending = NULL;
	set_delta(self, 2, pending->delta);
	async_call_drop(&pending->call);
}

/* The newest sample can no longer be amended, so the one before it can become a delta. */
static void shrink_previous(struct history_ring *self)
{
	finish_delta_call(self);
	if (self->entries.count >= 2 &&
	    (snapshot_process_count(self->newest) <= PROCESSES_AT_ONCE || !start_delta_call(self)))
		set_delta(self, 1, reverse_delta_new(self->newest, self->previous));
}

static void keep(struct history_ring *self, struct snapshot *snapshot, bool follows_break)
{
	static const struct frame_summary unknown = { FRAME_SUMMARY_UNKNOWN, FRAME_SUMMARY_UNKNOWN,
						      FRAME_SUMMARY_UNKNOWN, false };
	const struct history_entry entry = {
		.wall_ns = snapshot->wall_ns,
		.summary = self->is_back ? frame_summary_of(self->newest, snapshot, -1) : unknown,
		.follows_break = follows_break,
	};

	if (self->newest && !follows_break && self->newest->sample == snapshot->sample) {
		snapshot_drop(self->newest);
		self->newest = snapshot_hold(snapshot);
		return;
	}
	shrink_previous(self);
	snapshot_drop(self->previous);
	self->previous = self->newest;
	self->newest = snapshot_hold(snapshot);
	if (!ARRAY_RESERVE(&self->entries, self->entries.count + 1))
		forget_oldest(self);
	self->entries.items[self->entries.count++] = entry;
	self->bytes += sizeof entry;
	while (self->entries.count > 2 && holds_too_much(self))
		forget_oldest(self);
}

static struct snapshot *snapshot_at(const struct history_ring *self, size_t index,
				    const struct snapshot *next)
{
	if (index + 1 == self->entries.count)
		return snapshot_hold(self->newest);
	if (index + 2 == self->entries.count)
		return snapshot_hold(self->previous);
	return reverse_delta_apply(self->entries.items[index].delta, next);
}

static void show(struct history_ring *self, size_t index)
{
	snapshot_drop(self->paused);
	self->paused = NULL;
	self->shown = (ptrdiff_t)index;
	self->is_back = index + 1 < self->entries.count;
}

/* Queues the entries from `first` to `last`, which is then the one shown. */
static void queue_entries(struct history_ring *self, size_t first, size_t last, bool is_jump)
{
	struct snapshot *made[LONGEST_LEAD_IN + 1] = { 0 };
	struct snapshot *next = NULL;

	for (size_t index = self->entries.count; index-- > first;) {
		struct snapshot *snapshot = snapshot_at(self, index, next);

		snapshot_drop(next);
		if (!(next = snapshot))
			break;
		if (index <= last)
			made[index - first] = snapshot_hold(snapshot);
	}
	for (size_t i = 0; i <= last - first; i++) {
		const bool follows_break =
			(is_jump && i == 0) || self->entries.items[first + i].follows_break;

		if (next)
			snapshot_queue_push(&self->ready,
					    (struct queued_snapshot){ made[i], follows_break });
		else
			snapshot_drop(made[i]);
	}
	if (next)
		show(self, last);
	else
		self->failure = -ENOMEM;
	snapshot_drop(next);
}

static void history_ring_advance(struct source *source)
{
	struct history_ring *self = history_ring_of(source);

	self->seeks_on = false;
	if (self->is_back)
		finish_delta_call(self);

	const size_t next = (size_t)(self->shown + 1);
	if (self->is_back && next < self->entries.count) {
		queue_entries(self, next, next, self->shown < 0);
		return;
	}
	if (self->is_back)
		show(self, self->entries.count - 1);
	self->inner->ops->advance(self->inner);
}

static void history_ring_sample_ahead(struct source *source)
{
	struct history_ring *self = history_ring_of(source);

	if (!self->is_back && self->newest) {
		self->is_back = true;
		self->shown = (ptrdiff_t)self->entries.count - 1;
		self->paused = snapshot_hold(self->newest);
	}
	self->inner->ops->advance(self->inner);
}

static int history_ring_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	struct source *inner = history_ring_of(source)->inner;

	return inner->ops->demand(inner, demand, serial);
}

/* A paused screen can still scroll and change its view, and so want what had not been read. */
static int amend_paused(struct history_ring *self, struct snapshot **snapshot)
{
	struct snapshot *paused = self->paused;

	if (!paused ||
	    (paused->demand_serial == self->newest->demand_serial && !paused->unfinished_ns) ||
	    !(*snapshot = fill_in(paused, self->newest)))
		return -EAGAIN;
	snapshot_drop(paused);
	self->paused = snapshot_hold(*snapshot);
	self->source.arrival = (struct arrival){ 0 };
	return 0;
}

static int take_from_inner(struct history_ring *self, struct snapshot **snapshot)
{
	const int result = self->inner->ops->take(self->inner, snapshot);

	if (result == 0)
		keep(self, *snapshot, self->inner->arrival.follows_break);
	if (!self->is_back) {
		self->source.arrival = self->inner->arrival;
		return result;
	}
	if (result < 0)
		return -EAGAIN;
	snapshot_drop(*snapshot);
	return amend_paused(self, snapshot);
}

static int history_ring_take(struct source *source, struct snapshot **snapshot)
{
	struct history_ring *self = history_ring_of(source);
	const int failure = self->failure;

	self->failure = 0;
	if (failure)
		return failure;
	if (!snapshot_queue_take(&self->ready, snapshot, &source->arrival))
		return take_from_inner(self, snapshot);
	source->arrival.is_lead_in |= self->seeks_on;
	source->arrival.is_past = source->is_recorded || *snapshot != self->newest;
	return 0;
}

static size_t entry_for(const struct history_ring *self, size_t shown, int64_t wall_ns,
			enum seek_kind kind)
{
	const struct history_entry *entries = self->entries.items;
	size_t index = kind == SEEK_BACK ? shown : 0;

	if (kind == SEEK_BACK)
		while (index && entries[index].wall_ns > wall_ns)
			index--;
	else
		while (index + 1 < self->entries.count && entries[index].wall_ns < wall_ns)
			index++;
	return index;
}

static void history_ring_seek(struct source *source, int64_t wall_ns, enum seek_kind kind)
{
	struct history_ring *self = history_ring_of(source);

	finish_delta_call(self);
	snapshot_queue_clear(&self->ready);
	if (!self->newest) {
		self->failure = -ENODATA;
		return;
	}

	const ptrdiff_t shown = self->is_back ? self->shown : (ptrdiff_t)self->entries.count - 1;
	const size_t index = entry_for(self, (size_t)MAX(shown, 0), wall_ns, kind);
	const size_t first = index - MIN(index, lead_in_length(self->newest));
	const bool stays = (ptrdiff_t)index == shown;
	const bool is_ahead = kind == SEEK_FORWARD && wall_ns > self->newest->wall_ns;

	/* The end of a pause is no break, so that findings and trends outlast it. */
	if (self->paused && is_ahead && !stays)
		queue_entries(self, MAX(first, (size_t)(shown + 1)), index, false);
	else if (!stays)
		queue_entries(self, first, index, true);
	else if (is_ahead)
		show(self, index);
	self->seeks_on = is_ahead && self->inner->seeker;
	if (self->seeks_on)
		self->inner->seeker->seek(self->inner, wall_ns, kind);
	else if (stays)
		self->failure = -ENODATA;
}

static void history_ring_overview(struct source *source, struct timeline *timeline)
{
	const struct history_ring *self = history_ring_of(source);
	const struct history_entry *entries = self->entries.items;
	struct timeline_pen pen = { 0 };

	timeline_init(timeline, self->newest ? entries[0].wall_ns : 0,
		      self->newest ? self->newest->wall_ns : 0);
	for (size_t i = 0; i < self->entries.count; i++)
		timeline_add(timeline, &pen, entries[i].wall_ns, entries[i].summary,
			     entries[i].follows_break);
}

static bool history_ring_news(struct source *source, struct error *message)
{
	struct source *inner = history_ring_of(source)->inner;

	return inner->seeker && inner->seeker->news(inner, message);
}

static void history_ring_annotate(struct source *source, struct frame_summary summary)
{
	struct history_ring *self = history_ring_of(source);

	if (self->newest && !self->is_back && !self->ready.count)
		self->entries.items[self->entries.count - 1].summary = summary;
}

static void history_ring_close(struct source *source)
{
	struct history_ring *self = history_ring_of(source);

	finish_delta_call(self);
	snapshot_queue_clear(&self->ready);
	for (size_t i = 0; i < self->entries.count; i++)
		reverse_delta_free(self->entries.items[i].delta);
	free(self->entries.items);
	snapshot_drop(self->newest);
	snapshot_drop(self->previous);
	snapshot_drop(self->paused);
	free(self);
}

struct source *history_ring_open(struct source *inner)
{
	static const struct seek_ops seeker = { history_ring_seek,	   history_ring_overview,
						history_ring_news,	   history_ring_annotate,
						history_ring_sample_ahead, NULL };
	struct history_ring *self = calloc(1, sizeof *self);

	if (!self || !ARRAY_RESERVE(&self->entries, LEAST_SAMPLES)) {
		free(self);
		return NULL;
	}
	self->inner = inner;
	self->ops = (struct source_ops){ .advance = history_ring_advance,
					 .demand = history_ring_demand,
					 .take = history_ring_take,
					 .close = history_ring_close,
					 .act = inner->ops->act,
					 .read_environment = inner->ops->read_environment,
					 .read_io_priority = inner->ops->read_io_priority };
	self->source = (struct source){ .ops = &self->ops,
					.ready_fd = inner->ready_fd,
					.seeker = &seeker,
					.is_recorded = inner->is_recorded,
					.is_forward_only = inner->is_forward_only };
	return &self->source;
}
