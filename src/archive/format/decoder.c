#include "proctop/archive/decoder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "body_reader.h"
#include "framing.h"
#include "proctop/base/utf8.h"
#include "profile_body.h"

enum {
	WAITING_PROFILE_LIMIT = 16
};

struct decoder {
	struct schema_map schema_map;
	struct snapshot *last;
	struct frame_header header; /* of `last`; all zeros for none */
	bool can_continue;	    /* from `last` */
	struct chain_weight weight;

	/* Of a stream. */
	struct buffer fed;
	size_t used;
	uint64_t offset; /* of the first unused byte */
	size_t searched; /* of the body that is awaited, for a header within it */
	bool has_ended;
	bool has_met_header;
	bool is_between_lines;
	struct loss loss;
	struct buffer profiles; /* whole frames, as they came */
	unsigned profile_count;
};

struct decoder *decoder_new(void)
{
	return calloc(1, sizeof(struct decoder));
}

void decoder_reset(struct decoder *decoder)
{
	schema_map_free(&decoder->schema_map);
	snapshot_drop(decoder->last);
	buffer_free(&decoder->fed);
	buffer_free(&decoder->profiles);
	*decoder = (struct decoder){ .last = NULL };
}

void decoder_free(struct decoder *decoder)
{
	if (decoder)
		decoder_reset(decoder);
	free(decoder);
}

static int read_plain(struct decoder *decoder, const struct frame_header *header, struct span plain,
		      struct snapshot **snapshot)
{
	const bool is_full = header->kind == FRAME_FULL;
	const size_t allowed = chain_rows_for(&decoder->weight, header->body_size);
	struct body_source source = { &decoder->schema_map, is_full ? NULL : decoder->last,
				      decoder->last, allowed };
	struct bytes in = { .rest = plain };
	int result = is_full ? schema_map_read(&decoder->schema_map, &in) : 0;

	if (result == 0)
		result = body_read(&source, in.rest, snapshot);
	decoder->weight.plain_bytes += plain.length;
	decoder->weight.added_rows += allowed - source.rows_allowed;
	return result;
}

/* Zstd's context lasts only for the call, so that an idle decoder is small. Free the result. */
static int decompress(const struct frame_header *header, const char *frame, size_t limit,
		      char **plain)
{
	if (header->plain_size > (uint64_t)header->body_size * PLAIN_PER_BODY_BYTE ||
	    header->plain_size > limit)
		return -EBADMSG;
	if (!(*plain = malloc(header->plain_size + 1)))
		return -ENOMEM;

	const size_t size = ZSTD_decompress(*plain, header->plain_size, frame + FRAME_HEADER_SIZE,
					    header->body_size);
	if (size == header->plain_size)
		return 0;
	return ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
}

static int read_body(struct decoder *decoder, const struct frame_header *header, const char *frame,
		     struct snapshot **snapshot)
{
	char *plain = NULL;
	int result =
		decompress(header, frame, CHAIN_PLAIN_LIMIT - decoder->weight.plain_bytes, &plain);

	if (result == 0)
		result = read_plain(decoder, header, (struct span){ plain, header->plain_size },
				    snapshot);
	free(plain);
	return result;
}

static int read_whole_frame(struct decoder *decoder, const struct frame_header *header,
			    const char *frame, struct snapshot **snapshot)
{
	if (header->kind != FRAME_FULL && header->kind != FRAME_CHANGES)
		return -ENOMSG;
	if (header->kind == FRAME_FULL)
		decoder->weight = (struct chain_weight){ 0 };
	else if (!decoder->can_continue || !frame_follows(header, &decoder->header))
		return -ENOLINK;

	const int result = read_body(decoder, header, frame, snapshot);
	decoder->can_continue = result == 0;
	if (result < 0)
		return result;
	snapshot_drop(decoder->last);
	decoder->last = snapshot_hold(*snapshot);
	decoder->header = *header;
	return 0;
}

int decoder_frame(struct decoder *decoder, struct span frame, struct snapshot **snapshot)
{
	struct frame_header header;
	const int result = frame_header_parse(frame, &header);

	if (result == -EPROTONOSUPPORT)
		return result;
	if (result < 0 || !frame_is_whole(&header, frame))
		return -EBADMSG;
	return read_whole_frame(decoder, &header, frame.at, snapshot);
}

static struct span unused(const struct decoder *decoder)
{
	return span_after(buffer_span(&decoder->fed), decoder->used);
}

int decoder_feed(struct decoder *decoder, struct span bytes)
{
	struct buffer *fed = &decoder->fed;

	buffer_shift(fed, decoder->used);
	decoder->used = 0;
	buffer_add_span(fed, bytes);

	const bool failed = fed->failed;
	fed->failed = false;
	return failed ? -ENOMEM : 0;
}

void decoder_end(struct decoder *decoder)
{
	decoder->has_ended = true;
}

static void use(struct decoder *decoder, size_t count)
{
	decoder->used += count;
	decoder->offset += count;
	decoder->searched = 0;
	if (decoder->used == decoder->fed.length) {
		buffer_free(&decoder->fed);
		decoder->used = 0;
	}
}

/* Keeps the start of the last line that is not empty, however the bytes were cut. */
static void quote(struct decoder *decoder, struct span bytes)
{
	char *last_line = decoder->loss.last_line;

	while (bytes.length) {
		const bool ends_line = span_has(bytes, '\n');
		struct span line = span_cut(&bytes, '\n');

		span_strip_suffix(&line, "\r");
		if (line.length) {
			const size_t kept = decoder->is_between_lines ? 0 : strlen(last_line);

			utf8_clean(line, last_line + kept, sizeof decoder->loss.last_line - kept);
			decoder->is_between_lines = false;
		}
		decoder->is_between_lines |= ends_line;
	}
}

static void skip(struct decoder *decoder, size_t count)
{
	struct loss *loss = &decoder->loss;

	if (!count)
		return;
	if (!loss->bytes) {
		loss->offset = decoder->offset;
		loss->after_ns = decoder->header.wall_ns;
	}
	loss->bytes += count;
	loss->is_preamble = !decoder->has_met_header;
	if (loss->is_preamble)
		quote(decoder, (struct span){ unused(decoder).at, count });
	use(decoder, count);
}

/* A frame that was torn, and then appended to, has the next header within its stated body. */
static bool is_overrun(struct decoder *decoder, const struct frame_header *header)
{
	const struct span rest = unused(decoder);
	const size_t from = FRAME_HEADER_SIZE + decoder->searched;
	const size_t end = MIN(rest.length, frame_size(header));
	struct frame_header inner;
	size_t offset;
	const int result =
		frame_header_find((struct span){ rest.at + from, end - from }, &offset, &inner);

	decoder->searched += offset;
	return result != -EAGAIN;
}

/* Skips to the next frame that is whole, and returns whether there is one yet. */
static bool find_frame(struct decoder *decoder, struct frame_header *header)
{
	for (;;) {
		size_t offset;
		const int result = frame_header_find(unused(decoder), &offset, header);

		skip(decoder, offset);

		const struct span rest = unused(decoder);
		if (result == -EAGAIN) {
			skip(decoder, decoder->has_ended ? rest.length : 0);
			return false;
		}
		decoder->has_met_header = true;
		if (result == -EPROTONOSUPPORT) {
			decoder->loss.newer_version = header->version;
		} else if (!is_overrun(decoder, header)) {
			if (rest.length < frame_size(header) && !decoder->has_ended)
				return false;
			if (frame_is_whole(header, rest))
				return true;
		}
		/* Not the whole header: the next frame's first byte can complete a torn one. */
		skip(decoder, 1);
	}
}

static void hand_over_loss(struct decoder *decoder, const struct frame_header *before,
			   struct decoded *decoded)
{
	struct loss *loss = &decoder->loss;

	loss->frames = frames_between(&decoded->header, before);
	if (loss->bytes || loss->frames) {
		loss->after_ns = before->wall_ns;
		loss->before_ns = decoded->header.wall_ns;
	}
	decoded->follows_break = !frame_follows(&decoded->header, before);
	decoded->loss = *loss;
	*loss = (struct loss){ 0 };
}

/* -ENOMSG once it is kept, as for any frame without a snapshot. */
static int keep_profile(struct decoder *decoder, struct span frame)
{
	struct buffer *profiles = &decoder->profiles;

	if (decoder->profile_count == WAITING_PROFILE_LIMIT ||
	    profiles->length + frame.length > PROFILE_BYTE_LIMIT)
		return -EBADMSG;
	buffer_add_span(profiles, frame);
	decoder->profile_count += !profiles->failed;
	return profiles->failed ? -ENOMEM : -ENOMSG;
}

int decoder_take_profile(struct decoder *decoder, struct profile **profile)
{
	struct frame_header header;
	char *plain = NULL;

	if (frame_header_parse(buffer_span(&decoder->profiles), &header) < 0)
		return 0;

	int result = decompress(&header, decoder->profiles.bytes, PROFILE_BYTE_LIMIT, &plain);
	if (result == 0)
		result = profile_body_read((struct span){ plain, header.plain_size }, profile);
	free(plain);
	buffer_shift(&decoder->profiles, frame_size(&header));
	if (!--decoder->profile_count)
		buffer_free(&decoder->profiles);
	return result < 0 ? result : 1;
}

int decoder_next(struct decoder *decoder, struct decoded *decoded)
{
	const struct frame_header before = decoder->header;

	while (find_frame(decoder, &decoded->header)) {
		const size_t size = frame_size(&decoded->header);
		const char *frame = unused(decoder).at;
		const int result = decoded->header.kind == FRAME_PROFILE
					   ? keep_profile(decoder, (struct span){ frame, size })
					   : read_whole_frame(decoder, &decoded->header, frame,
							      &decoded->snapshot);

		if (result == 0 || result == -ENOMSG)
			use(decoder, size);
		else
			skip(decoder, size);
		if (result == -ENOMEM)
			return result;
		if (result == 0) {
			hand_over_loss(decoder, &before, decoded);
			return 1;
		}
	}
	return 0;
}

const struct loss *decoder_loss(const struct decoder *decoder)
{
	return &decoder->loss;
}
