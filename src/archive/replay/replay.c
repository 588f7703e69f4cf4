#include "proctop/archive/replay.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "overview.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/model/hosts.h"
#include "time_range.h"

struct request {
	enum {
		REQUEST_NONE,
		REQUEST_STEP,
		REQUEST_SEEK,
		REQUEST_CLOSE
	} kind;
	int64_t wall_ns;
	enum seek_kind seek;
};

struct replay {
	struct source source;
	struct refcount refs; /* the consumer and the thread, which may be stuck in a read */
	bool is_for_screen;
	struct overview *overview; /* NULL with a stream */
	struct player player;	   /* the thread's */

	pthread_mutex_t lock;
	pthread_cond_t has_request;
	struct request request;
	bool is_busy;
	struct snapshot_queue ready;
	int failure;
	struct error news;
};

static struct replay *replay_of(struct source *source)
{
	return CONTAINER_OF(source, struct replay, source);
}

static void replay_drop(struct replay *self)
{
	if (!refcount_drop(&self->refs))
		return;
	snapshot_queue_clear(&self->ready);
	player_free(&self->player);
	file_close(self->source.ready_fd);
	pthread_cond_destroy(&self->has_request);
	pthread_mutex_destroy(&self->lock);
	free(self);
}

/* A screen has room for one line. */
static void pass_on_news(struct replay *self)
{
	struct buffer *news = &self->player.news;
	struct span rest = buffer_span(news);

	if (!self->is_for_screen) {
		progress_say(&self->player.progress, rest);
	} else if (rest.length) {
		const struct span first = span_cut(&rest, '\n');

		pthread_mutex_lock(&self->lock);
		error_set(&self->news, "%.*s%s", SPAN_ARG(first), rest.length ? "; and more" : "");
		pthread_mutex_unlock(&self->lock);
	}
	buffer_clear(news);
}

static struct request await_request(struct replay *self)
{
	pthread_mutex_lock(&self->lock);
	while (self->request.kind == REQUEST_NONE)
		pthread_cond_wait(&self->has_request, &self->lock);

	const struct request request = self->request;
	self->request.kind = REQUEST_NONE;
	self->is_busy = true;
	pthread_mutex_unlock(&self->lock);
	return request;
}

/* A seek that has been ordered meanwhile starts afresh; but a stream cannot be read again. */
static void hand_over(struct replay *self, int result, struct snapshot_queue *made)
{
	pthread_mutex_lock(&self->lock);
	self->is_busy = false;
	if (self->request.kind == REQUEST_NONE || self->source.is_forward_only) {
		self->failure = result > 0 ? 0 : result < 0 ? result : -ENODATA;
		for (size_t i = 0; i < made->count; i++)
			snapshot_queue_push(&self->ready, made->items[i]);
		made->count = 0;
		wakeup_signal(self->source.ready_fd);
	}
	pthread_mutex_unlock(&self->lock);
	snapshot_queue_clear(made);
}

static void *serve(void *argument)
{
	struct replay *self = argument;
	struct snapshot_queue made = { 0 };

	for (struct request request; (request = await_request(self)).kind != REQUEST_CLOSE;) {
		const int result =
			request.kind == REQUEST_STEP
				? player_step(&self->player, &made)
				: player_seek(&self->player, request.wall_ns, request.seek, &made);

		pass_on_news(self);
		hand_over(self, result, &made);
	}
	replay_drop(self);
	return NULL;
}

static void send_request(struct replay *self, struct request request)
{
	pthread_mutex_lock(&self->lock);

	const bool is_idle = !self->is_busy && !self->request.kind;
	const bool has_answer = self->ready.count || self->failure;
	if (request.kind == REQUEST_CLOSE && is_idle)
		progress_clear(&self->player.progress);
	if (request.kind == REQUEST_SEEK && !self->source.is_forward_only) {
		snapshot_queue_clear(&self->ready);
		self->failure = 0;
	}
	if (request.kind != REQUEST_STEP || (is_idle && !has_answer)) {
		self->request = request;
		pthread_cond_signal(&self->has_request);
	}
	pthread_mutex_unlock(&self->lock);
}

static void replay_advance(struct source *source)
{
	send_request(replay_of(source), (struct request){ .kind = REQUEST_STEP });
}

static void replay_seek(struct source *source, int64_t wall_ns, enum seek_kind kind)
{
	send_request(replay_of(source), (struct request){ REQUEST_SEEK, wall_ns, kind });
}

static void replay_close(struct source *source)
{
	struct replay *self = replay_of(source);

	send_request(self, (struct request){ .kind = REQUEST_CLOSE });
	overview_drop(self->overview);
	replay_drop(self);
}

static int replay_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)source;
	(void)demand;
	(void)serial;
	return 0;
}

static int replay_take(struct source *source, struct snapshot **snapshot)
{
	struct replay *self = replay_of(source);
	int result = 0;

	pthread_mutex_lock(&self->lock);
	if (snapshot_queue_take(&self->ready, snapshot, &source->arrival)) {
		source->arrival.is_past = true;
	} else {
		result = self->failure ? self->failure : -EAGAIN;
		self->failure = 0;
	}
	if (!self->ready.count && !self->failure)
		wakeup_clear(source->ready_fd);
	pthread_mutex_unlock(&self->lock);
	return result;
}

static void replay_overview(struct source *source, struct timeline *timeline)
{
	struct overview *overview = replay_of(source)->overview;

	if (overview)
		overview_get(overview, timeline);
	else
		timeline_init(timeline, 0, 0);
}

static bool replay_news(struct source *source, struct error *message)
{
	struct replay *self = replay_of(source);

	pthread_mutex_lock(&self->lock);
	*message = self->news;
	self->news.text[0] = '\0';
	pthread_mutex_unlock(&self->lock);
	return message->text[0];
}

static struct event_list *events_of(const struct snapshot *snapshot)
{
	struct event_list *events = NULL;

	if (snapshot && snapshot->counters && snapshot->counters->events->count)
		return event_list_hold(snapshot->counters->events);
	for (size_t i = 0; snapshot && snapshot->hosts && i < snapshot->hosts->count && !events;
	     i++)
		events = events_of(snapshot->hosts->hosts[i].now);
	return events;
}

static int prepare(struct replay *self, const struct replay_options *options, struct error *error)
{
	struct player *player = &self->player;
	int result = file_index_fill(&player->index, options->paths, options->path_count,
				     &player->progress, &player->news, error);

	if (result < 0 || (result = time_range_resolve(player, options, error)) < 0 ||
	    (result = player_init(player)) < 0 ||
	    (result = time_range_first_sample(player, options, &self->ready, error)) < 0)
		return result;
	self->source.is_forward_only = player->index.has_stream;
	if (!self->is_for_screen || player->index.has_stream)
		return 0;
	self->overview = overview_new(&player->index, player->end_ns, self->source.ready_fd);
	return self->overview ? 0 : -ENOMEM;
}

static struct source *replay_copy(struct source *source);

static struct replay *replay_new(const struct replay_options *options)
{
	static const struct source_ops ops = { .advance = replay_advance,
					       .demand = replay_demand,
					       .take = replay_take,
					       .close = replay_close };
	static const struct seek_ops seeker = { .seek = replay_seek,
						.overview = replay_overview,
						.news = replay_news,
						.copy = replay_copy };
	struct replay *self = calloc(1, sizeof *self);

	if (!self)
		return NULL;
	refcount_init(&self->refs);
	pthread_mutex_init(&self->lock, NULL);
	pthread_cond_init(&self->has_request, NULL);
	self->source = (struct source){
		.ops = &ops, .ready_fd = wakeup_open(), .seeker = &seeker, .is_recorded = true
	};
	self->is_for_screen = options->is_for_screen;
	progress_start(&self->player.progress, options->message_fd, options->shows_opening);
	return self;
}

static struct source *replay_copy(struct source *source)
{
	const struct player *model = &replay_of(source)->player;
	struct replay *self =
		replay_new(&(struct replay_options){ .message_fd = -1, .is_for_screen = true });

	if (!self)
		return NULL;
	self->player.end_ns = model->end_ns;
	if (self->source.ready_fd >= 0 && file_index_copy(&self->player.index, &model->index) &&
	    player_init(&self->player) == 0 && thread_start_holding(serve, self, &self->refs) == 0)
		return &self->source;
	replay_drop(self);
	return NULL;
}

int replay_open(const struct replay_options *options, struct source **source,
		struct event_list **events, struct error *error)
{
	struct replay *self = replay_new(options);

	error_set(error, "out of memory");
	if (!self)
		return -ENOMEM;

	int result =
		self->source.ready_fd < 0 ? self->source.ready_fd : prepare(self, options, error);
	progress_clear(&self->player.progress);
	self->player.progress.shows_progress = options->shows_progress;
	if (result == 0 || result == -ENODATA || result == -ERANGE)
		pass_on_news(self);
	if (result == 0)
		result = thread_start_holding(serve, self, &self->refs);
	if (result == -ENOMEM || result == -EAGAIN || self->source.ready_fd < 0)
		error_set(error, "cannot replay: %s", error_name(result));
	if (result < 0) {
		overview_drop(self->overview);
		replay_drop(self);
		return result;
	}
	*events = events_of(snapshot_queue_last(&self->ready).snapshot);
	*source = &self->source;
	wakeup_signal(self->source.ready_fd);
	return 0;
}
