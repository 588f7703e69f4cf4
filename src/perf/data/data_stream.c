#include "data_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proctop/base/array.h"

#include "proctop/base/bytes.h"

enum {
	HEADER_BYTES = sizeof(struct perf_event_header),
	/* Each holds the largest record, whose size has 16 bits. */
	AHEAD_BYTES = 64 * 1024,
	ROOM_BYTES = 128 * 1024,
};

int data_input_read(struct data_input *input, uint64_t offset, size_t length, struct span *bytes)
{
	if (!input->bytes.at)
		return window_read(&input->window, &input->file, offset, length, bytes);

	const size_t start = (size_t)MIN(offset, input->bytes.length);
	*bytes = (struct span){ input->bytes.at + start, MIN(length, input->bytes.length - start) };
	return 0;
}

uint64_t data_input_size(const struct data_input *input)
{
	const int64_t size =
		input->bytes.at ? (int64_t)input->bytes.length : file_reader_size(&input->file);

	return size < 0 ? UINT64_MAX : (uint64_t)size;
}

int data_corrupt(struct error *error, uint64_t offset, const char *format, ...)
{
	char cause[sizeof error->text];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(cause, sizeof cause, format, arguments);
	va_end(arguments);
	return error_set(error, "corrupt at offset %" PRIu64 ": %s; copy or record it again",
			 offset, cause);
}

int data_unreadable(struct error *error, uint64_t offset, int code)
{
	return error_set(error, "cannot read at offset %" PRIu64 ": %s", offset, error_name(code));
}

void data_stream_close(struct data_stream *stream)
{
	window_close(&stream->input.window);
	file_reader_close(&stream->input.file);
	ZSTD_freeDStream(stream->decompressor);
	free(stream->room);
}

/* 1 with the record that `bytes` start with; 0 if they hold less, and then how much it takes. */
static inline int split_record(const struct data_stream *stream, struct span bytes,
			       struct raw_record *record, struct error *error)
{
	struct perf_event_header header;

	*record = (struct raw_record){ .bytes = { bytes.at, HEADER_BYTES } };
	if (bytes.length < HEADER_BYTES)
		return 0;
	memcpy(&header, bytes.at, sizeof header);
	if (header.size < HEADER_BYTES)
		return data_corrupt(error, stream->record_offset, "a record of %u bytes",
				    header.size);
	if (!header.type || header.type >= TYPE_BEYOND_BELIEF)
		return data_corrupt(error, stream->record_offset, "a record of type %u",
				    header.type);
	record->type = header.type;
	record->bytes.length = header.size;
	return header.size <= bytes.length;
}

/* 1 if at least `length` bytes lie ahead, 0 if the file ends before that. */
static int read_ahead(struct data_stream *stream, size_t length, struct error *error)
{
	/* A pipe waits for all that is asked of it, while its writer may have paused. */
	const size_t wanted = stream->input.file.is_stream ? length : AHEAD_BYTES;
	const uint64_t left = stream->end - stream->offset;
	const int result = data_input_read(&stream->input, stream->offset,
					   (size_t)MIN(wanted, left), &stream->ahead);

	if (result < 0)
		return data_unreadable(error, stream->offset, result);
	if (stream->ahead.length >= length)
		return 1;
	if (left && stream->ahead.length == left)
		return data_corrupt(error, stream->offset,
				    "a record runs past the end of the data");
	stream->is_cut_short |= stream->ahead.length || (left && stream->end != UINT64_MAX);
	return 0;
}

/* Two types are followed by bytes that their size does not count. */
static int skip_payload(struct data_stream *stream, struct raw_record *record, struct error *error)
{
	struct bytes body = { record->bytes, false };
	struct span last;

	bytes_take(&body, HEADER_BYTES);
	const uint64_t length = record->type == TYPE_AUXTRACE ? bytes_u64(&body) : bytes_u32(&body);
	if (body.overran || length > MIN(stream->end, INT64_MAX) - stream->offset)
		return data_corrupt(error, stream->record_offset,
				    "a trace runs past the end of the data");
	if (!length)
		return 1;
	stream->offset += length;
	stream->ahead.length = 0;
	record->bytes = span_of("");

	const int result = data_input_read(&stream->input, stream->offset - 1, 1, &last);
	stream->is_cut_short |= !last.length;
	return result < 0 ? data_unreadable(error, stream->offset, result) : 1;
}

static int next_in_file(struct data_stream *stream, struct raw_record *record, struct error *error)
{
	int result;

	stream->record_offset = stream->offset;
	while (!(result = split_record(stream, stream->ahead, record, error))) {
		result = read_ahead(stream, record->bytes.length, error);
		if (result <= 0)
			return result;
	}
	if (result < 0)
		return result;
	stream->offset += record->bytes.length;
	stream->ahead = span_after(stream->ahead, record->bytes.length);
	if (record->type == TYPE_AUXTRACE || record->type == TYPE_TRACING_DATA)
		return skip_payload(stream, record, error);
	return 1;
}

static bool is_compressed(uint32_t type)
{
	return type == TYPE_COMPRESSED || type == TYPE_COMPRESSED2;
}

static int start_chunk(struct data_stream *stream, uint32_t type, struct span record,
		       struct error *error)
{
	struct bytes body = { record, false };

	bytes_take(&body, HEADER_BYTES);
	const uint64_t length = type == TYPE_COMPRESSED2 ? bytes_u64(&body) : body.rest.length;
	if (stream->is_cut_short)
		stream->packed =
			(ZSTD_inBuffer){ body.rest.at, (size_t)MIN(length, body.rest.length), 0 };
	else if (body.overran || length > body.rest.length)
		return data_corrupt(error, stream->record_offset,
				    "compressed data exceed their record");
	else
		stream->packed = (ZSTD_inBuffer){ body.rest.at, (size_t)length, 0 };

	if (!stream->room) {
		stream->decompressor = ZSTD_createDStream();
		stream->unpacked.at = stream->room = malloc(ROOM_BYTES);
	}
	return stream->decompressor && stream->room
		       ? 0
		       : data_unreadable(error, stream->offset, ENOMEM);
}

/* All chunks are one stream, so the start of a record may wait here for the next chunk. */
static int unpack(struct data_stream *stream, struct error *error)
{
	ZSTD_outBuffer out = { stream->room, ROOM_BYTES, stream->unpacked.length };

	memmove(stream->room, stream->unpacked.at, stream->unpacked.length);

	const size_t result = ZSTD_decompressStream(stream->decompressor, &out, &stream->packed);
	if (ZSTD_isError(result))
		return data_corrupt(error, stream->record_offset, "zstd: %s",
				    ZSTD_getErrorName(result));
	stream->unpacked = (struct span){ stream->room, out.pos };
	stream->may_hold_more = out.pos == out.size;
	return 0;
}

/* 0 once the chunk has given all its whole records. */
static int next_in_chunk(struct data_stream *stream, struct raw_record *record, struct error *error)
{
	int result;

	while (!(result = split_record(stream, stream->unpacked, record, error))) {
		if (stream->packed.pos == stream->packed.size && !stream->may_hold_more)
			return 0;
		result = unpack(stream, error);
		if (result < 0)
			return result;
	}
	if (result > 0)
		stream->unpacked = span_after(stream->unpacked, record->bytes.length);
	return result;
}

int data_stream_next(struct data_stream *stream, struct raw_record *record, struct error *error)
{
	for (;;) {
		int result = stream->room ? next_in_chunk(stream, record, error) : 0;

		if (result || stream->is_cut_short)
			return result;
		result = next_in_file(stream, record, error);
		if (!result)
			stream->is_cut_short |= stream->unpacked.length > 0;
		if (result < 0 || !is_compressed(record->type))
			return result;
		/* Even a chunk that is cut short may hold whole blocks. */
		result = start_chunk(stream, record->type, result ? record->bytes : stream->ahead,
				     error);
		if (result < 0)
			return result;
	}
}
