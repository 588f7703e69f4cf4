#include "overview.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "archive/format/framing.h"
#include "archive/format/seeking.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"

#define WAKE_EVERY_NS (200 * NS_PER_MS)
#define LOOK_AGAIN_NS NS_PER_S

/* How far one file has been read. */
struct reading_state {
	char *path;
	bool starts_host;
	uint64_t offset;
	struct frame_header sound; /* the last frame that could be decoded */
	struct timeline_pen pen;
};

struct overview {
	struct refcount refs;
	int wakeup_fd;
	int64_t end_ns;

	pthread_mutex_t lock;
	struct timeline timeline;
	bool is_reading;
	int64_t read_at_ns; /* when the last pass ended; 0 before that */

	/* The reading thread's. */
	double size;
	double bytes_read;
	int64_t wake_at_ns;
	bool has_news;
	size_t count;
	struct reading_state files[];
};

void overview_drop(struct overview *overview)
{
	if (!overview || !refcount_drop(&overview->refs))
		return;
	for (size_t i = 0; i < overview->count; i++)
		free(overview->files[i].path);
	file_close(overview->wakeup_fd);
	pthread_mutex_destroy(&overview->lock);
	free(overview);
}

struct overview *overview_new(const struct file_index *index, int64_t end_ns, int wakeup_fd)
{
	const struct indexed_file *files = index->files.items;
	struct overview *self =
		calloc(1, sizeof *self + index->files.count * sizeof self->files[0]);

	if (!self)
		return NULL;
	refcount_init(&self->refs);
	pthread_mutex_init(&self->lock, NULL);
	self->wakeup_fd = fcntl(wakeup_fd, F_DUPFD_CLOEXEC, 0);
	self->end_ns = end_ns;
	timeline_init(&self->timeline, index->first_ns, MIN(index->last_ns, end_ns));
	self->timeline.share_read = 0;
	for (size_t i = 0; i < index->files.count; i++) {
		struct reading_state *file = &self->files[self->count++];

		file->starts_host =
			!i || strcmp(files[i].host->chars, files[i - 1].host->chars) != 0;
		self->size += (double)files[i].size;
		if (!(file->path = strdup(files[i].path))) {
			overview_drop(self);
			return NULL;
		}
	}
	return self;
}

static void add_frame(struct overview *self, struct reading_state *file,
		      const struct frame_header *header)
{
	const bool continues = frame_follows(header, &file->sound);

	if (header->kind != FRAME_FULL && !continues)
		return;
	file->sound = *header;
	if (header->wall_ns > self->end_ns)
		return;
	pthread_mutex_lock(&self->lock);

	/* An amendment has its sample's time, and must not pass for an interval. */
	struct timeline_pen aside = { 0 };
	timeline_add(&self->timeline, header->is_amendment ? &aside : &file->pen, header->wall_ns,
		     header->frame_summary, !continues);
	if (!self->read_at_ns)
		self->timeline.share_read = MIN(self->bytes_read / self->size, 0.99);
	pthread_mutex_unlock(&self->lock);
	self->has_news = true;
	if (clock_now_ns() >= self->wake_at_ns) {
		self->wake_at_ns = clock_now_ns() + WAKE_EVERY_NS;
		wakeup_signal(self->wakeup_fd);
	}
}

static void read_file(struct overview *self, struct reading_state *file)
{
	struct frame_position place = { .offset = file->offset };
	struct file_reader reader;
	struct span frame;

	if (file_reader_open(&reader, AT_FDCWD, file->path) < 0)
		return;
	while (!refcount_is_sole(&self->refs) && seek_header(&reader, UINT64_MAX, &place) > 0) {
		const int result = seek_frame_end(&reader, &place, &frame);

		if (result <= 0 && result != -EBADMSG)
			break;
		if (result < 0 || !frame_is_whole(&place.header, frame)) {
			place.offset += FRAME_HEADER_SIZE;
			continue;
		}
		place.offset += frame.length;
		self->bytes_read += (double)(place.offset - file->offset);
		file->offset = place.offset;
		add_frame(self, file, &place.header);
	}
	file->offset = place.offset;
	file_reader_close(&reader);
}

static void *read_files(void *argument)
{
	struct overview *self = argument;
	const bool is_first_pass = !self->read_at_ns;

	self->has_news = is_first_pass;
	for (size_t i = 0; i < self->count; i++) {
		struct reading_state *file = &self->files[i];

		if (is_first_pass && !file->starts_host) {
			file->sound = file[-1].sound;
			file->pen = file[-1].pen;
		}
		if (is_first_pass || i + 1 == self->count || file[1].starts_host)
			read_file(self, file);
	}

	const bool has_news = self->has_news;
	pthread_mutex_lock(&self->lock);
	self->timeline.share_read = 1;
	self->read_at_ns = clock_now_ns();
	self->is_reading = false;
	pthread_mutex_unlock(&self->lock);
	if (has_news)
		wakeup_signal(self->wakeup_fd);
	overview_drop(self);
	return NULL;
}

void overview_get(struct overview *overview, struct timeline *timeline)
{
	pthread_mutex_lock(&overview->lock);
	*timeline = overview->timeline;

	const bool starts =
		!overview->is_reading &&
		(!overview->read_at_ns || clock_now_ns() - overview->read_at_ns >= LOOK_AGAIN_NS);
	if (starts)
		overview->is_reading =
			thread_start_holding(read_files, overview, &overview->refs) == 0;
	pthread_mutex_unlock(&overview->lock);
}
