/*
 * A job's id is a text in the frame that first has it, and in every full frame while it lasts. So
 * it is enough to decompress the frames and search their bytes. A false match only widens the span.
 */
#include "job_span.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <zstd.h>

#include "archive/format/framing.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

/* A process can run for some samples before its job is known. */
#define LEAD_NS (60 * NS_PER_S)

enum {
	LONGEST_NAME = 31, /* of a job that has a number, as "4711_123" */
	MOST_IDS = 16,
};

struct span_search {
	struct player *player;
	struct span ids;
	ZSTD_DCtx *zstd;
	struct buffer plain;
	int64_t first_ns; /* INT64_MAX until a frame names one */
	int64_t last_ns;
	bool is_open; /* the host's last full frame, or a later one, has named one */
};

/* A text follows its length. */
static bool has_name(struct span plain, struct span id)
{
	const char *end = plain.at + plain.length;

	for (const char *at = plain.at + 1;
	     at < end && (at = memmem(at, (size_t)(end - at), id.at, id.length)); at++) {
		const size_t length = (unsigned char)at[-1];

		if (length == id.length ||
		    (length > id.length && length <= LONGEST_NAME && at + id.length < end &&
		     ispunct((unsigned char)at[id.length])))
			return true;
	}
	return false;
}

/* A frame that cannot be read is left to the player, which says what was lost. */
static bool frame_names_job(struct span_search *search, const struct frame_header *header,
			    struct span frame)
{
	if (header->plain_size > (uint64_t)header->body_size * PLAIN_PER_BODY_BYTE ||
	    header->plain_size > CHAIN_PLAIN_LIMIT ||
	    !buffer_reserve(&search->plain, header->plain_size))
		return false;

	const size_t size =
		ZSTD_decompressDCtx(search->zstd, search->plain.bytes, header->plain_size,
				    frame.at + FRAME_HEADER_SIZE, header->body_size);
	if (size != header->plain_size)
		return search->is_open;
	for (struct span rest = search->ids; rest.length;)
		if (has_name((struct span){ search->plain.bytes, size }, span_cut(&rest, ',')))
			return true;
	return false;
}

static void take_frame(struct span_search *search, const struct frame_header *header,
		       struct span frame)
{
	const bool is_full = header->kind == FRAME_FULL;

	if (search->is_open)
		search->last_ns = MAX(search->last_ns, header->wall_ns);
	if (search->is_open && !is_full)
		return;
	search->is_open = frame_names_job(search, header, frame);
	if (!search->is_open)
		return;
	search->first_ns = MIN(search->first_ns, header->wall_ns);
	search->last_ns = MAX(search->last_ns, header->wall_ns);
}

static void search_file(struct span_search *search, const struct indexed_file *file)
{
	struct player *player = search->player;
	struct frame_position place = { 0 };
	struct file_reader reader;
	struct span frame;

	if (file->last_ns < player->begin_ns || file->first_ns > player->end_ns ||
	    file_reader_open(&reader, AT_FDCWD, file->path) < 0)
		return;
	place.offset = seek_last_until(&reader, player->begin_ns, &place) > 0
			       ? place_full_offset(&place)
			       : 0;
	while (seek_header(&reader, UINT64_MAX, &place) > 0 &&
	       place.header.wall_ns <= player->end_ns) {
		const bool is_whole = seek_frame_end(&reader, &place, &frame) > 0;

		if (is_whole)
			take_frame(search, &place.header, frame);
		place.offset += is_whole ? frame.length : FRAME_HEADER_SIZE;
		if (progress_is_due(&player->progress))
			progress_show(&player->progress,
				      timestamp_label(place.header.wall_ns, TIMESTAMP_IN_FULL).text,
				      -1);
	}
	file_reader_close(&reader);
}

static bool are_few_numbers(const char *ids)
{
	size_t count = 0;

	for (struct span rest = span_of(ids); rest.length; count++)
		if (!span_cut(&rest, ',').length)
			return false;
	return count && count <= MOST_IDS && !ids[strspn(ids, "0123456789,")];
}

int job_span_find(struct player *player, const char *ids)
{
	const struct file_index *index = &player->index;
	struct span_search search = { player, span_of(ids), .first_ns = INT64_MAX };

	if (index->has_stream || !are_few_numbers(ids))
		return 1;
	if (!(search.zstd = ZSTD_createDCtx()))
		return -ENOMEM;
	for (size_t first = 0, count; first < index->files.count; first += count) {
		count = file_index_count_of_host(index, first);
		search.is_open = false;
		for (size_t i = first; i < first + count; i++)
			search_file(&search, &index->files.items[i]);
	}

	const bool has_failed = search.plain.failed;
	ZSTD_freeDCtx(search.zstd);
	buffer_free(&search.plain);
	if (has_failed || search.first_ns == INT64_MAX || search.last_ns < player->begin_ns)
		return has_failed ? -ENOMEM : 0;
	player->begin_ns = MAX(player->begin_ns, search.first_ns - LEAD_NS);
	player->end_ns =
		MIN(player->end_ns, search.last_ns + MIN(LEAD_NS, INT64_MAX - search.last_ns));
	return 1;
}
