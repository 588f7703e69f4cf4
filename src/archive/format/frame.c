#include <errno.h>
#include <string.h>

#include "framing.h"
#include "proctop/base/array.h"
#include "proctop/base/checksum.h"
#include "wire.h"

/* Neither its first nor its last byte occurs in UTF-8, so no text can pose as a frame. */
static const char magic[] = "\xF9ptop\xFA";

/* The magic, the version and the header's checksum keep their places in every version. */
enum header_offset {
	AT_VERSION = sizeof magic - 1,
	AT_KIND,
	AT_BODY_SIZE,
	AT_PLAIN_SIZE = 12,
	AT_WALL = 16,
	AT_RUN = 24,
	AT_SEQUENCE = 32,
	AT_SINCE_FULL = 36,
	AT_FLAGS = 40,
	AT_CPU,
	AT_MEMORY,
	AT_FINDINGS,
	AT_BODY_CHECKSUM = 48,
	AT_CHECKSUM = 52,
};

enum {
	FLAG_AMENDMENT = 1,
	FLAG_CLOSES_JOB = 2,
};

static size_t cheap_rows_left(const struct chain_weight *before)
{
	return CHAIN_CHEAP_ROWS - MIN(before->added_rows, CHAIN_CHEAP_ROWS);
}

size_t chain_price_of_rows(const struct chain_weight *before, size_t rows)
{
	const size_t cheap = MIN(rows, cheap_rows_left(before));

	return cheap + (rows - cheap) * BYTES_PER_DEAR_ROW;
}

size_t chain_rows_for(const struct chain_weight *before, size_t body_size)
{
	const size_t cheap = MIN(body_size, cheap_rows_left(before));

	return MIN(cheap + (body_size - cheap) / BYTES_PER_DEAR_ROW,
		   CHAIN_ROW_LIMIT - before->added_rows);
}

void frame_header_store(const struct frame_header *header, char bytes[FRAME_HEADER_SIZE])
{
	memset(bytes, 0, FRAME_HEADER_SIZE);
	memcpy(bytes, magic, AT_VERSION);
	wire_store(bytes + AT_VERSION, 1, header->version);
	wire_store(bytes + AT_KIND, 1, header->kind);
	wire_store(bytes + AT_BODY_SIZE, 4, header->body_size);
	wire_store(bytes + AT_PLAIN_SIZE, 4, header->plain_size);
	wire_store(bytes + AT_WALL, 8, (uint64_t)header->wall_ns);
	wire_store(bytes + AT_RUN, 8, header->run);
	wire_store(bytes + AT_SEQUENCE, 4, header->sequence);
	wire_store(bytes + AT_SINCE_FULL, 4, header->since_full);
	wire_store(bytes + AT_FLAGS, 1,
		   (header->is_amendment ? FLAG_AMENDMENT : 0U) |
			   (header->frame_summary.closes_job ? FLAG_CLOSES_JOB : 0U));
	wire_store(bytes + AT_CPU, 1, header->frame_summary.cpu_percent);
	wire_store(bytes + AT_MEMORY, 1, header->frame_summary.memory_percent);
	wire_store(bytes + AT_FINDINGS, 1, header->frame_summary.findings);
	wire_store(bytes + AT_BODY_CHECKSUM, 4, header->body_checksum);
	wire_store(bytes + AT_CHECKSUM, 4, checksum_add(0, (struct span){ bytes, AT_CHECKSUM }));
}

static struct frame_header load_header(const char *bytes)
{
	return (struct frame_header){
		.version = (uint8_t)bytes[AT_VERSION],
		.kind = (uint8_t)bytes[AT_KIND],
		.is_amendment = bytes[AT_FLAGS] & FLAG_AMENDMENT,
		.frame_summary = { (uint8_t)bytes[AT_CPU], (uint8_t)bytes[AT_MEMORY],
				   (uint8_t)bytes[AT_FINDINGS], bytes[AT_FLAGS] & FLAG_CLOSES_JOB },
		.body_size = (uint32_t)wire_load(bytes + AT_BODY_SIZE, 4),
		.plain_size = (uint32_t)wire_load(bytes + AT_PLAIN_SIZE, 4),
		.body_checksum = (uint32_t)wire_load(bytes + AT_BODY_CHECKSUM, 4),
		.sequence = (uint32_t)wire_load(bytes + AT_SEQUENCE, 4),
		.since_full = (uint32_t)wire_load(bytes + AT_SINCE_FULL, 4),
		.run = wire_load(bytes + AT_RUN, 8),
		.wall_ns = (int64_t)wire_load(bytes + AT_WALL, 8),
	};
}

int frame_header_parse(struct span bytes, struct frame_header *header)
{
	if (bytes.length && memcmp(bytes.at, magic, MIN(bytes.length, AT_VERSION)) != 0)
		return -EBADMSG;
	if (bytes.length < FRAME_HEADER_SIZE)
		return -EAGAIN;
	if (wire_load(bytes.at + AT_CHECKSUM, 4) !=
	    checksum_add(0, (struct span){ bytes.at, AT_CHECKSUM }))
		return -EBADMSG;
	*header = load_header(bytes.at);
	if (header->version != FRAME_VERSION)
		return -EPROTONOSUPPORT;
	return header->body_size > FRAME_BODY_LIMIT || header->wall_ns < 0 ? -EBADMSG : 0;
}

int frame_header_find(struct span bytes, size_t *offset, struct frame_header *header)
{
	for (size_t from = 0; from < bytes.length; from = *offset + 1) {
		const char *start = memchr(bytes.at + from, magic[0], bytes.length - from);

		if (!start)
			break;
		*offset = (size_t)(start - bytes.at);

		const int result = frame_header_parse(span_after(bytes, *offset), header);
		if (result != -EBADMSG)
			return result;
	}
	*offset = bytes.length;
	return -EAGAIN;
}

bool frame_is_whole(const struct frame_header *header, struct span frame)
{
	return frame.length >= frame_size(header) &&
	       header->body_checksum == checksum_add(0, (struct span){ frame.at + FRAME_HEADER_SIZE,
								       header->body_size });
}

bool frame_follows(const struct frame_header *header, const struct frame_header *before)
{
	return before->version && header->run == before->run &&
	       header->sequence == (uint32_t)(before->sequence + 1);
}

uint32_t frames_between(const struct frame_header *header, const struct frame_header *before)
{
	const uint32_t count = header->sequence - before->sequence - 1;

	return before->version && header->run == before->run && count <= INT32_MAX ? count : 0;
}
