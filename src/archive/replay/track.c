#include "track.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "archive/format/framing.h"
#include "proctop/base/file.h"
#include "proctop/base/timestamp.h"

enum {
	/* A recorder that writes to a pipe sends each amendment to a sample as it comes. */
	AMENDMENT_WAIT_MS = 1000,
	WINDING_ROUNDS = 256,
	/* As STREAM_JUNK_LIMIT, for tiny frames that are dear to decode. */
	IDLE_FRAME_LIMIT = 1000,
};

int track_init(struct track *track, struct indexed_file *files, size_t count, struct buffer *news)
{
	*track = (struct track){ .files = files,
				 .file_count = count,
				 .news = news,
				 .decoder = decoder_new(),
				 .floor_ns = -1 };
	return track->decoder ? 0 : -ENOMEM;
}

static void forget_samples(struct track *track)
{
	snapshot_drop(track->before);
	snapshot_drop(track->now);
	snapshot_drop(track->ahead);
	track->before = track->now = track->ahead = NULL;
	track->header = (struct frame_header){ 0 };
	track->loss = (struct loss){ 0 };
	track->floor_ns = -1;
	buffer_free(&track->ahead_news);
}

void track_free(struct track *track)
{
	forget_samples(track);
	decoder_free(track->decoder);
}

static void tell_loss(struct track *track, struct buffer *news)
{
	struct error words;

	if (track->loss.bytes) {
		track->loss.after_ns = track->header.wall_ns;
		loss_describe(&track->loss, &words);
		indexed_file_tell(track->file->path, words.text, news);
	}
	track->loss = (struct loss){ 0 };
}

static void note_loss(struct track *track, uint64_t from, uint64_t to)
{
	if (!track->loss.bytes)
		track->loss.offset = from;
	track->loss.bytes += to - from;
}

static bool open_file(struct track *track, struct indexed_file *file)
{
	const int result =
		file->reader.fd < 0 ? file_reader_open(&file->reader, AT_FDCWD, file->path) : 0;

	if (result < 0)
		indexed_file_tell(file->path, error_name(result), track->news);
	return result == 0;
}

static void close_unless_playing(const struct track *track, struct indexed_file *file)
{
	if (file && file != track->file && !file->is_stream)
		file_reader_close(&file->reader);
}

static void note_progress(struct track *track)
{
	track->progress_offset = track->place.offset;
	track->idle_frames = 0;
}

static void change_file(struct track *track, struct indexed_file *file, uint64_t offset)
{
	struct indexed_file *left = track->file;

	tell_loss(track, track->news);
	if (left)
		left->left_at = MAX(left->left_at, track->place.offset);
	track->file = file;
	track->place = (struct frame_position){ .offset = offset };
	track->told_end = 0;
	note_progress(track);
	close_unless_playing(track, left);
	if (file->is_stream && !track->header.version)
		note_loss(track, 0, offset);
}

/* When the file goes on after the track's last sample, and where to start decoding for that. */
static int64_t resumption_ns(struct track *track, struct indexed_file *file, uint64_t *offset)
{
	const int64_t after_ns = track->header.version ? track->header.wall_ns : -1;
	struct frame_position place;

	*offset = file->left_at;
	if (file->is_stream || (file->first_ns > after_ns && !file->left_at))
		return MAX(file->first_ns, after_ns);

	int result =
		open_file(track, file) ? seek_last_until(&file->reader, after_ns, &place) : -EIO;
	if (result >= 0) {
		place.offset = MAX(result ? place.offset + 1 : 0, file->left_at);
		result = seek_header(&file->reader, UINT64_MAX, &place);
	}
	close_unless_playing(track, file);
	if (result <= 0)
		return INT64_MAX;
	*offset = place_full_offset(&place);
	return place.header.wall_ns;
}

/* Changes to the file that goes on soonest, if that is before `limit_ns`. */
static bool find_sooner_file(struct track *track, int64_t limit_ns)
{
	struct indexed_file *best = NULL;
	uint64_t best_offset = 0;

	for (size_t i = 0; i < track->file_count && track->files[i].first_ns < limit_ns; i++) {
		struct indexed_file *file = &track->files[i];
		uint64_t offset;

		if (file == track->file || file->left_at == UINT64_MAX ||
		    (track->header.version && file->last_ns <= track->header.wall_ns))
			continue;

		const int64_t wall_ns = resumption_ns(track, file, &offset);
		if (wall_ns < limit_ns) {
			best = file;
			best_offset = offset;
			limit_ns = wall_ns;
		}
	}
	if (best) {
		change_file(track, best, best_offset);
		track->floor_ns = track->header.version ? track->header.wall_ns : -1;
		open_file(track, best);
	}
	return best != NULL;
}

static void tell_gap(struct track *track, const struct snapshot *next)
{
	const struct snapshot *last = track->now;
	const bool is_reboot = strcmp(last->boot_id, next->boot_id) != 0;

	buffer_printf(&track->ahead_news, "%s: %s between %s and %s\n", track->file->host->chars,
		      is_reboot ? "rebooted" : "not recorded",
		      timestamp_label(last->wall_ns, TIMESTAMP_IN_FULL).text,
		      timestamp_label(next->wall_ns, TIMESTAMP_IN_FULL).text);
}

static void accept_sample(struct track *track, struct snapshot *snapshot)
{
	const struct frame_header *header = &track->place.header;
	const bool continues = frame_follows(header, &track->header);

	track->loss.frames = frames_between(header, &track->header);
	track->loss.before_ns = header->wall_ns;
	if (track->now && !continues && !track->loss.bytes)
		tell_gap(track, snapshot);
	tell_loss(track, &track->ahead_news);
	track->ahead = snapshot;
	track->ahead_continues = continues;
	track->floor_ns = -1;
}

static void use_frame(struct track *track, struct snapshot *snapshot)
{
	const struct frame_header *header = &track->place.header;

	if (header->is_amendment && frame_follows(header, &track->header)) {
		/* With nothing ahead it has come too late. */
		snapshot_drop(track->ahead ? track->ahead : snapshot);
		track->ahead = track->ahead ? snapshot : NULL;
	} else if (header->wall_ns <= track->floor_ns ||
		   track->place.offset < track->file->left_at) {
		/* Another file had that time, or this frame has been played. */
		snapshot_drop(snapshot);
		if (!header->is_amendment && header->kind == FRAME_CHANGES)
			note_progress(track);
		return;
	} else {
		accept_sample(track, snapshot);
	}
	track->header = *header;
}

/* Of the frame at the track's place. 0 if it breaks off; 1 if it has been used or passed. */
static int read_frame(struct track *track)
{
	struct frame_position *place = &track->place;
	struct snapshot *snapshot = NULL;
	struct span frame;
	int result = seek_frame_end(&track->file->reader, place, &frame);

	if (result > 0)
		result = decoder_frame(track->decoder, frame, &snapshot);
	else if (result != -EBADMSG)
		return result;
	if (result == -ENOMEM)
		return result;

	/* The next frame may start within a damaged one. */
	const size_t size = result == -EBADMSG ? FRAME_HEADER_SIZE : frame.length;
	track->idle_frames++;
	if (result == 0)
		use_frame(track, snapshot);
	else if (result != -ENOMSG)
		note_loss(track, place->offset, place->offset + size);
	place->offset += size;
	return 1;
}

/* The offset at which the file is given up. */
static uint64_t junk_limit(const struct track *track)
{
	if (!track->file->is_stream)
		return UINT64_MAX;
	return track->idle_frames < IDLE_FRAME_LIMIT ? track->progress_offset + STREAM_JUNK_LIMIT
						     : 0;
}

static int find_header(struct track *track)
{
	const uint64_t from = track->place.offset;
	const int result = seek_header(&track->file->reader, junk_limit(track), &track->place);

	note_loss(track, from, track->place.offset);
	track->loss.newer_version = MAX(track->loss.newer_version, track->place.newer_version);
	track->place.newer_version = 0;
	return result;
}

/* Once for each place, since a file that may still grow is tried again and again. */
static void tell_end(struct track *track, int failure)
{
	struct file_reader *reader = &track->file->reader;
	const int64_t size = file_reader_size(reader);
	const char *words = NULL;
	struct span rest;

	tell_loss(track, track->news);
	if (track->told_end == track->place.offset + 1 || reader->fd < 0)
		return;
	if (failure < 0)
		words = error_name(failure);
	else if (track->place.offset >= junk_limit(track))
		words = "the rest has no two samples in a row, and is not read";
	else if (size >= 0 && (uint64_t)size < MAX(track->place.offset, track->file->size))
		words = "it has shrunk, and the rest is lost";
	else if (file_reader_read(reader, track->place.offset, 1, &rest) == 0 && rest.length)
		words = "its last sample is cut off";
	if (words) {
		indexed_file_tell(track->file->path, words, track->news);
		track->told_end = track->place.offset + 1;
	}
}

/* 1 if there may be more to read. */
static int read_on(struct track *track)
{
	int result = track->file ? find_header(track) : 0;

	if (result > 0 && track->header.version && track->floor_ns < 0 &&
	    !frame_follows(&track->place.header, &track->header) &&
	    find_sooner_file(track, track->place.header.wall_ns))
		return 1;
	if (result > 0)
		result = read_frame(track);
	if (result > 0 || result == -ENOMEM)
		return result;

	struct indexed_file *ended = track->file;
	if (ended)
		tell_end(track, result);
	if (!find_sooner_file(track, INT64_MAX))
		return 0;
	if (ended)
		ended->left_at = UINT64_MAX;
	return 1;
}

static bool amendment_follows(struct track *track)
{
	struct file_reader *reader = &track->file->reader;
	struct frame_position *place = &track->place;
	struct span bytes;

	return place->offset < junk_limit(track) &&
	       (!reader->is_stream || file_reader_held(reader, place->offset).length ||
		file_await(reader->fd, AMENDMENT_WAIT_MS)) &&
	       file_reader_read(reader, place->offset, FRAME_HEADER_SIZE, &bytes) == 0 &&
	       frame_header_parse(bytes, &place->header) == 0 && place->header.is_amendment &&
	       frame_follows(&place->header, &track->header);
}

int track_peek(struct track *track)
{
	if (track->ahead)
		return 1;
	while (!track->ahead) {
		const int result = read_on(track);

		if (result <= 0)
			return result;
	}
	while (amendment_follows(track) && read_frame(track) > 0)
		continue;
	/* A repeated sample number looks like an amendment, and the consumer would wait on. */
	if (track->ahead_continues && track->ahead->sample == track->now->sample) {
		track->ahead_continues = false;
		indexed_file_tell(track->file->path,
				  "damaged: a sample repeats the number of the last",
				  &track->ahead_news);
	}
	if (track->ahead_continues)
		note_progress(track);
	return 1;
}

void track_take(struct track *track)
{
	snapshot_drop(track->before);
	track->before = track->ahead_continues ? track->now : NULL;
	if (!track->ahead_continues)
		snapshot_drop(track->now);
	track->now = track->ahead;
	track->ahead = NULL;
	buffer_add_span(track->news, buffer_span(&track->ahead_news));
	buffer_clear(&track->ahead_news);
}

/* The file with the last frame at or before that time; NULL if there is none. */
static struct indexed_file *find_until(struct track *track, int64_t wall_ns,
				       struct frame_position *found)
{
	struct indexed_file *best = NULL;

	for (size_t i = track->file_count; i-- > 0;) {
		struct indexed_file *file = &track->files[i];
		struct frame_position place;

		if (file->first_ns > wall_ns || (best && file->last_ns <= found->header.wall_ns))
			continue;
		if (open_file(track, file) && seek_last_until(&file->reader, wall_ns, &place) > 0 &&
		    (!best || place.header.wall_ns > found->header.wall_ns)) {
			best = file;
			*found = place;
		}
		close_unless_playing(track, file);
	}
	return best;
}

static void start_at(struct track *track, struct indexed_file *file, uint64_t offset)
{
	forget_samples(track);
	decoder_reset(track->decoder);
	change_file(track, file, offset);
	buffer_free(&file->reader.held); /* the file may have changed */
	open_file(track, file);
	for (size_t i = 0; i < track->file_count; i++)
		track->files[i].left_at = 0;
}

/* Goes back from full frame to full frame, until one is sound and early enough. */
int track_wind(struct track *track, int64_t wall_ns, size_t lead)
{
	int64_t aim_ns = wall_ns;
	uint64_t samples = 0;

	for (int round = 0; round < WINDING_ROUNDS; round++) {
		struct frame_position found;
		struct indexed_file *file = find_until(track, aim_ns, &found);

		if (!file)
			break;
		start_at(track, file, place_full_offset(&found));

		struct frame_position full = track->place;
		const bool has_full = seek_header(&file->reader, found.offset + 1, &full) > 0;
		if (has_full && full.header.run == found.header.run)
			samples += (uint32_t)(found.header.sequence - full.header.sequence) + 1ULL;
		aim_ns = MIN(has_full ? full.header.wall_ns : aim_ns, found.header.wall_ns) - 1;
		if (samples <= lead)
			continue;

		const int result = track_peek(track);
		if (result < 0 || (result && track->ahead->wall_ns <= found.header.wall_ns))
			return MIN(result, 0);
	}
	start_at(track, track->files, 0);
	return 0;
}
