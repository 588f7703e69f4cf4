/*
 * The thread encodes a sample only once the store has said whether it begins a file. If the next
 * sample comes before that, the store has stalled: the sampler then encodes into a backlog, which
 * is far smaller than the snapshots. A backlog begins with a full frame, and so suits any file.
 */
#include "proctop/archive/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/base/work_queue.h"

/* Leaves the disk a second of the five that a crash may lose. */
#define SYNC_PERIOD_NS (4 * NS_PER_S)

enum {
	WARNING_BACKLOG_LIMIT = 16384
};

struct writer {
	struct async_call thread;
	struct writer_options options;
	struct work_queue *warnings; /* standard error can stall too */
	int wakeup_fd;
	int failure_fd;

	/* The thread's. */
	struct store *store;
	int64_t sync_due_ns;
	uint64_t told_losses;
	int failure;
	struct error error;

	pthread_mutex_t lock; /* is never held during I/O */
	struct encoder *encoder;
	struct snapshot *newest; /* not yet encoded */
	int findings;		 /* of the newest */
	struct buffer backlog;
	size_t bytes_in_flight; /* of an earlier backlog, which the thread is writing */
	uint64_t last_sample;	/* that was encoded or lost */
	uint64_t lost_samples;
	int loss_cause;
	bool is_closing;
};

static int say_warning(void *writer, struct span text)
{
	error_say(((struct writer *)writer)->options.warning_fd, "warning: %.*s", SPAN_ARG(text));
	return 0;
}

static void warn(const struct writer *writer, const struct error *warning)
{
	if (warning->text[0] && work_queue_backlog(writer->warnings) < WARNING_BACKLOG_LIMIT)
		work_queue_add(writer->warnings, span_of(warning->text));
}

/* With the lock held. */
static void encode_newest(struct writer *writer, struct buffer *out)
{
	const bool has_room = out->length + writer->bytes_in_flight < writer->options.backlog_limit;
	const int result =
		has_room ? encoder_add(writer->encoder, writer->newest, writer->findings, out)
			 : -ENOBUFS;

	out->failed = false;
	if (result < 0 && writer->newest->sample != writer->last_sample) {
		encoder_skip(writer->encoder);
		writer->lost_samples++;
		writer->loss_cause = result;
	}
	writer->last_sample = writer->newest->sample;
	snapshot_drop(writer->newest);
	writer->newest = NULL;
}

/* Likewise. */
static void move_to_backlog(struct writer *writer)
{
	if (!writer->backlog.length)
		encoder_restart(writer->encoder);
	encode_newest(writer, &writer->backlog);
}

void writer_break(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->newest)
		move_to_backlog(writer);
	encoder_skip(writer->encoder);
	pthread_mutex_unlock(&writer->lock);
}

void writer_add(struct writer *writer, struct snapshot *snapshot, int findings)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->newest && writer->newest->sample != snapshot->sample)
		move_to_backlog(writer);
	snapshot_drop(writer->newest);
	writer->newest = snapshot_hold(snapshot);
	writer->findings = findings;
	pthread_mutex_unlock(&writer->lock);
	wakeup_signal(writer->wakeup_fd);
}

static int prepare(struct writer *writer, int64_t wall_ns)
{
	struct error words = { "" };
	const int result = store_prepare(writer->store, wall_ns, &words);

	if (result < 0)
		writer->error = words;
	else
		warn(writer, &words);
	return result;
}

/* The store has been prepared for the first. It can change files only before a full frame. */
static int write_frames(struct writer *writer, struct span frames)
{
	struct frame_header header;
	int result = 0;

	for (bool is_first = true; result >= 0 && frame_header_parse(frames, &header) == 0;
	     is_first = false) {
		if (!is_first && header.kind == FRAME_FULL)
			result = prepare(writer, header.wall_ns);
		if (result >= 0)
			result = store_write(writer->store,
					     (struct span){ frames.at, frame_size(&header) },
					     &writer->error);
		frames = span_after(frames, frame_size(&header));
	}
	return MIN(result, 0);
}

/* The time of the oldest sample that waits; negative if none does. */
static int64_t next_wall_ns(struct writer *writer, bool *is_closing)
{
	struct frame_header first = { .wall_ns = -1 };

	pthread_mutex_lock(&writer->lock);
	if (writer->backlog.length)
		frame_header_parse(buffer_span(&writer->backlog), &first);
	else if (writer->newest)
		first.wall_ns = MAX(writer->newest->wall_ns, 0);
	*is_closing = writer->is_closing;
	pthread_mutex_unlock(&writer->lock);
	return first.wall_ns;
}

static struct buffer take_frames(struct writer *writer, bool begins_file)
{
	pthread_mutex_lock(&writer->lock);

	struct buffer frames = writer->backlog;
	writer->backlog = (struct buffer){ 0 };
	if (!frames.length && begins_file)
		encoder_restart(writer->encoder);
	if (!frames.length)
		encode_newest(writer, &frames);
	else
		writer->bytes_in_flight = frames.length;
	pthread_mutex_unlock(&writer->lock);
	return frames;
}

static int describe_loss(uint64_t count, int cause, struct error *words)
{
	if (cause == -E2BIG)
		return error_set(words, "too much to record; select fewer tasks");
	return error_set(words, "the recording lacks %" PRIu64 " sample%s: %s", count,
			 count == 1 ? "" : "s",
			 cause == -ENOBUFS ? "its disk or its reader stalled" : error_name(cause));
}

/* Warns of lost samples. One too large for a frame ends the recording: the next would be too. */
static int tell_losses(struct writer *writer)
{
	struct error warning;

	pthread_mutex_lock(&writer->lock);
	const uint64_t count = writer->lost_samples - writer->told_losses;
	const int cause = writer->loss_cause;
	writer->bytes_in_flight = 0;
	pthread_mutex_unlock(&writer->lock);
	if (!count)
		return 0;
	if (cause == -E2BIG)
		return describe_loss(count, cause, &writer->error);
	writer->told_losses += count;
	describe_loss(count, cause, &warning);
	warn(writer, &warning);
	return 0;
}

static int write_next(struct writer *writer, int64_t wall_ns)
{
	int result = prepare(writer, wall_ns);

	if (result < 0)
		return result;

	struct buffer frames = take_frames(writer, result > 0);
	result = write_frames(writer, buffer_span(&frames));
	buffer_free(&frames);
	return result < 0 ? result : tell_losses(writer);
}

static int sync_if_due(struct writer *writer)
{
	if (!store_needs_sync(writer->store) || clock_now_ns() < writer->sync_due_ns)
		return 0;
	writer->sync_due_ns = clock_now_ns() + SYNC_PERIOD_NS;
	return store_start_sync(writer->store, &writer->error);
}

static void write_until_closed(struct async_call *thread)
{
	struct writer *writer = CONTAINER_OF(thread, struct writer, thread);
	int result = 0;

	while (result == 0 && (result = sync_if_due(writer)) == 0) {
		bool is_closing;
		const int64_t wall_ns = next_wall_ns(writer, &is_closing);

		if (wall_ns >= 0)
			result = write_next(writer, wall_ns);
		else if (is_closing)
			return;
		else if (file_await(writer->wakeup_fd, store_needs_sync(writer->store)
							       ? clock_ms_until(writer->sync_due_ns)
							       : -1))
			wakeup_clear(writer->wakeup_fd);
	}
	writer->failure = result;
	wakeup_signal(writer->failure_fd);
}

static void destroy(struct async_call *thread)
{
	struct writer *writer = CONTAINER_OF(thread, struct writer, thread);

	work_queue_close(writer->warnings);
	file_close(writer->wakeup_fd);
	file_close(writer->failure_fd);
	encoder_free(writer->encoder);
	snapshot_drop(writer->newest);
	buffer_free(&writer->backlog);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
}

int writer_open(struct store *store, const struct writer_options *options, struct writer **writer)
{
	struct writer *made = malloc(sizeof *made);

	if (!made)
		return -ENOMEM;
	*made = (struct writer){ .thread = { .run = write_until_closed, .destroy = destroy },
				 .options = *options,
				 .wakeup_fd = wakeup_open(),
				 .failure_fd = wakeup_open(),
				 .store = store,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .encoder = encoder_new(encoder_new_run(), options->unrecorded) };

	int result = made->encoder ? MIN(made->wakeup_fd, made->failure_fd) : -ENOMEM;
	if (result >= 0)
		result = work_queue_open(say_warning, made, &made->warnings);
	if (result < 0)
		destroy(&made->thread);
	else if ((result = async_call_start(&made->thread)) == 0)
		*writer = made;
	return result;
}

int writer_failure_fd(const struct writer *writer)
{
	return writer->failure_fd;
}

int writer_close(struct writer *writer, struct error *error)
{
	pthread_mutex_lock(&writer->lock);
	writer->is_closing = true;
	pthread_mutex_unlock(&writer->lock);
	wakeup_signal(writer->wakeup_fd);
	async_call_join(&writer->thread);
	work_queue_close(writer->warnings);
	writer->warnings = NULL;

	int failure = writer->failure;
	*error = writer->error;
	if (!failure && writer->lost_samples)
		failure = describe_loss(writer->lost_samples, writer->loss_cause, error);
	async_call_drop(&writer->thread);
	return failure;
}
