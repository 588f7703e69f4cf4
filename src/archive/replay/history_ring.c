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
	/* Telling larger samples apart would hold up the keys. */
	PROCESSES_AT_ONCE = 8000,
};

struct moment {
	struct reverse_delta
		*reverse_delta; /* leads here from the next moment; NULL for the two newest */
	int64_t wall_ns;
	struct frame_summary frame_summary;
	bool follows_break;
};

struct shrinking {
	struct async_call async_call;
	struct snapshot *newer;
	struct snapshot *older;
	struct reverse_delta *reverse_delta;
};

struct history_ring {
	struct source source;
	struct source_ops ops;
	struct source *inner;
	struct snapshot *newest;
	struct snapshot *previous;
	ARRAY_OF(struct moment) moments; /* the oldest first */
	size_t bytes;
	struct shrinking *shrinking; /* makes the undo of the third newest moment */
	bool is_back;		     /* what the inner source gives is kept, but not passed on */
	ptrdiff_t shown;	     /* the moment, while it is back; -1 once that is forgotten */
	struct snapshot *paused;     /* the one shown, if the present has moved on from it */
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
	struct moment *moments = self->moments.items;

	self->bytes -= reverse_delta_size(moments[0].reverse_delta) + sizeof *moments;
	reverse_delta_free(moments[0].reverse_delta);
	memmove(moments, moments + 1, --self->moments.count * sizeof *moments);
	self->shown -= self->shown >= 0;
}

static bool holds_too_much(const struct history_ring *self)
{
	const struct host_list *hosts = self->newest->hosts;
	const size_t samples = PROCESSES_IN_ALL / (snapshot_process_count(self->newest) + 1);

	return self->bytes > HISTORY_RING_BYTES +
				     (hosts ? hosts->count : 0) * HISTORY_RING_BYTES_PER_HOST ||
	       self->moments.count > CLAMP(samples, LEAST_SAMPLES, HISTORY_RING_SAMPLES);
}

/* Without its undo, neither that moment nor those before it can be reached. */
static void set_reverse_delta(struct history_ring *self, size_t newer_moments,
			      struct reverse_delta *reverse_delta)
{
	if (self->moments.count <= newer_moments) {
		reverse_delta_free(reverse_delta);
		return;
	}
	self->moments.items[self->moments.count - newer_moments - 1].reverse_delta = reverse_delta;
	self->bytes += reverse_delta_size(reverse_delta);
	while (!reverse_delta && self->moments.count > newer_moments)
		forget_oldest(self);
}

static void run_shrinking(struct async_call *async_call)
{
	struct shrinking *shrinking = CONTAINER_OF(async_call, struct shrinking, async_call);

	shrinking->reverse_delta = reverse_delta_new(shrinking->newer, shrinking->older);
	snapshot_drop(shrinking->newer);
	snapshot_drop(shrinking->older);
	shrinking->newer = shrinking->older = NULL;
}

static void free_shrinking(struct async_call *async_call)
{
	struct shrinking *shrinking = CONTAINER_OF(async_call, struct shrinking, async_call);

	snapshot_drop(shrinking->newer);
	snapshot_drop(shrinking->older);
	free(shrinking);
}

static bool start_shrinking(struct history_ring *self)
{
	struct shrinking *shrinking = malloc(sizeof *shrinking);

	if (!shrinking)
		return false;
	*shrinking = (struct shrinking){ .async_call = { .run = run_shrinking,
							 .destroy = free_shrinking },
					 .newer = snapshot_hold(self->newest),
					 .older = snapshot_hold(self->previous) };
	self->shrinking = async_call_start(&shrinking->async_call) == 0 ? shrinking : NULL;
	return self->shrinking;
}

/* It has had a whole delay, so there is seldom anything to wait for. */
static void finish_shrinking(struct history_ring *self)
{
	struct shrinking *shrinking = self->shrinking;

	if (!shrinking)
		return;
	async_call_join(&shrinking->async_call);
	self->shrinking = NULL;
	set_reverse_delta(self, 2, shrinking->reverse_delta);
	async_call_drop(&shrinking->async_call);
}

/* The newest can no longer be amended, so the one before it can now be told from it. */
static void shrink_previous(struct history_ring *self)
{
	finish_shrinking(self);
	if (self->moments.count >= 2 &&
	    (snapshot_process_count(self->newest) <= PROCESSES_AT_ONCE || !start_shrinking(self)))
		set_reverse_delta(self, 1, reverse_delta_new(self->newest, self->previous));
}

static void keep(struct history_ring *self, struct snapshot *snapshot, bool follows_break)
{
	static const struct frame_summary unknown = { FRAME_SUMMARY_UNKNOWN, FRAME_SUMMARY_UNKNOWN,
						      FRAME_SUMMARY_UNKNOWN };
	const struct moment moment = {
		.wall_ns = snapshot->wall_ns,
		.frame_summary =
			self->is_back ? frame_summary_of(self->newest, snapshot, -1) : unknown,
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
	if (!ARRAY_RESERVE(&self->moments, self->moments.count + 1))
		forget_oldest(self);
	self->moments.items[self->moments.count++] = moment;
	self->bytes += sizeof moment;
	while (self->moments.count > 2 && holds_too_much(self))
		forget_oldest(self);
}

static struct snapshot *snapshot_at(const struct history_ring *self, size_t index,
				    const struct snapshot *next)
{
	if (index + 1 == self->moments.count)
		return snapshot_hold(self->newest);
	if (index + 2 == self->moments.count)
		return snapshot_hold(self->previous);
	return reverse_delta_apply(self->moments.items[index].reverse_delta, next);
}

static void show(struct history_ring *self, size_t index)
{
	snapshot_drop(self->paused);
	self->paused = NULL;
	self->shown = (ptrdiff_t)index;
	self->is_back = index + 1 < self->moments.count;
}

/* Readies the moments from `first` to `last`, which is then the one shown. */
static void ready_moments(struct history_ring *self, size_t first, size_t last, bool is_jump)
{
	struct snapshot *made[LONGEST_LEAD_IN + 1] = { 0 };
	struct snapshot *next = NULL;

	for (size_t index = self->moments.count; index-- > first;) {
		struct snapshot *snapshot = snapshot_at(self, index, next);

		snapshot_drop(next);
		if (!(next = snapshot))
			break;
		if (index <= last)
			made[index - first] = snapshot_hold(snapshot);
	}
	for (size_t i = 0; i <= last - first; i++) {
		const bool follows_break =
			(is_jump && i == 0) || self->moments.items[first + i].follows_break;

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
		finish_shrinking(self);

	const size_t next = (size_t)(self->shown + 1);
	if (self->is_back && next < self->moments.count) {
		ready_moments(self, next, next, self->shown < 0);
		return;
	}
	if (self->is_back)
		show(self, self->moments.count - 1);
	self->inner->ops->advance(self->inner);
}

static void history_ring_sample_ahead(struct source *source)
{
	struct history_ring *self = history_ring_of(source);

	if (!self->is_back && self->newest) {
		self->is_back = true;
		self->shown = (ptrdiff_t)self->moments.count - 1;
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

static size_t moment_for(const struct history_ring *self, size_t shown, int64_t wall_ns,
			 enum seek_kind kind)
{
	const struct moment *moments = self->moments.items;
	size_t index = kind == SEEK_BACK ? shown : 0;

	if (kind == SEEK_BACK)
		while (index && moments[index].wall_ns > wall_ns)
			index--;
	else
		while (index + 1 < self->moments.count && moments[index].wall_ns < wall_ns)
			index++;
	return index;
}

static void history_ring_seek(struct source *source, int64_t wall_ns, enum seek_kind kind)
{
	struct history_ring *self = history_ring_of(source);

	finish_shrinking(self);
	snapshot_queue_clear(&self->ready);
	if (!self->newest) {
		self->failure = -ENODATA;
		return;
	}

	const ptrdiff_t shown = self->is_back ? self->shown : (ptrdiff_t)self->moments.count - 1;
	const size_t index = moment_for(self, (size_t)MAX(shown, 0), wall_ns, kind);
	const size_t first = index - MIN(index, lead_in_length(self->newest));
	const bool stays = (ptrdiff_t)index == shown;
	const bool is_ahead = kind == SEEK_FORWARD && wall_ns > self->newest->wall_ns;

	/* The end of a pause is no break, so that findings and trends outlast it. */
	if (self->paused && is_ahead && !stays)
		ready_moments(self, MAX(first, (size_t)(shown + 1)), index, false);
	else if (!stays)
		ready_moments(self, first, index, true);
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
	const struct moment *moments = self->moments.items;
	struct timeline_pen pen = { 0 };

	timeline_init(timeline, self->newest ? moments[0].wall_ns : 0,
		      self->newest ? self->newest->wall_ns : 0);
	for (size_t i = 0; i < self->moments.count; i++)
		timeline_add(timeline, &pen, moments[i].wall_ns, moments[i].frame_summary,
			     moments[i].follows_break);
}

static bool history_ring_news(struct source *source, struct error *message)
{
	struct source *inner = history_ring_of(source)->inner;

	return inner->seeker && inner->seeker->news(inner, message);
}

static void history_ring_annotate(struct source *source, struct frame_summary frame_summary)
{
	struct history_ring *self = history_ring_of(source);

	if (self->newest && !self->is_back && !self->ready.count)
		self->moments.items[self->moments.count - 1].frame_summary = frame_summary;
}

static void history_ring_close(struct source *source)
{
	struct history_ring *self = history_ring_of(source);

	finish_shrinking(self);
	snapshot_queue_clear(&self->ready);
	for (size_t i = 0; i < self->moments.count; i++)
		reverse_delta_free(self->moments.items[i].reverse_delta);
	free(self->moments.items);
	snapshot_drop(self->newest);
	snapshot_drop(self->previous);
	snapshot_drop(self->paused);
	free(self);
}

struct source *history_ring_open(struct source *inner)
{
	static const struct seek_ops seeker = { history_ring_seek, history_ring_overview,
						history_ring_news, history_ring_annotate,
						history_ring_sample_ahead };
	struct history_ring *self = calloc(1, sizeof *self);

	if (!self || !ARRAY_RESERVE(&self->moments, LEAST_SAMPLES)) {
		free(self);
		return NULL;
	}
	self->inner = inner;
	self->ops = (struct source_ops){ .advance = history_ring_advance,
					 .demand = history_ring_demand,
					 .take = history_ring_take,
					 .close = history_ring_close,
					 .act = inner->ops->act };
	self->source = (struct source){ .ops = &self->ops,
					.ready_fd = inner->ready_fd,
					.seeker = &seeker,
					.is_recorded = inner->is_recorded,
					.is_forward_only = inner->is_forward_only };
	return &self->source;
}
