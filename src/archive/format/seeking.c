#include "seeking.h"

#include <errno.h>

#include "proctop/base/array.h"

enum {
	SEARCH_STEP = 8192
};

int seek_header(struct file_reader *reader, uint64_t limit, struct frame_position *place)
{
	/* On a pipe, asking for more than a header could wait for samples to come. */
	const size_t step = reader->is_stream ? FRAME_HEADER_SIZE : SEARCH_STEP;

	for (size_t wanted = FRAME_HEADER_SIZE; place->offset < limit; wanted = step) {
		struct span bytes;
		size_t skipped;
		int result = file_reader_read(reader, place->offset, wanted, &bytes);

		if (result < 0)
			return result;
		result = frame_header_find(bytes, &skipped, &place->header);
		place->offset += skipped;
		if (result == 0)
			return place->offset < limit;
		if (result == -EPROTONOSUPPORT) {
			place->newer_version = place->header.version;
			place->offset += FRAME_HEADER_SIZE;
		} else if (bytes.length < wanted) {
			break;
		} else if (!reader->is_stream && !bytes.at[bytes.length - 1]) {
			place->offset = file_reader_skip_hole(reader, place->offset);
		}
	}
	return 0;
}

int seek_frame_end(struct file_reader *reader, const struct frame_position *place,
		   struct span *frame)
{
	const size_t size = frame_size(&place->header);

	for (size_t wanted = MIN(size, SEARCH_STEP);; wanted = MIN(size, 2 * wanted)) {
		const int result = file_reader_read(reader, place->offset, wanted, frame);
		struct frame_header within;
		size_t offset;

		if (result < 0 || frame->length < FRAME_HEADER_SIZE)
			return result;
		if (frame_header_find(span_after(*frame, 1), &offset, &within) != -EAGAIN)
			return -EBADMSG;
		if (frame->length < wanted || wanted == size)
			return frame->length == size;
	}
}

int seek_last_until(struct file_reader *reader, int64_t wall_ns, struct frame_position *place)
{
	const int64_t size = file_reader_size(reader);
	uint64_t high = (uint64_t)size;

	*place = (struct frame_position){ 0 };

	int result = size < 0 ? (int)size : seek_header(reader, high, place);
	if (result <= 0 || place->header.wall_ns > wall_ns)
		return MIN(result, 0);
	while (place->offset + 1 < high) {
		const uint64_t middle = place->offset + (high - place->offset) / 2;
		struct frame_position probe = { .offset = middle };

		if ((result = seek_header(reader, high, &probe)) < 0)
			return result;
		if (result && probe.header.wall_ns <= wall_ns)
			*place = probe;
		else
			high = middle;
	}
	return 1;
}

uint64_t place_full_offset(const struct frame_position *place)
{
	return place->offset - MIN(place->header.since_full, place->offset);
}
