#include "proctop/archive/encoder.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "body_writer.h"
#include "frame_summary.h"
#include "framing.h"
#include "proctop/base/checksum.h"
#include "proctop/base/clock.h"
#include "profile_body.h"
#include "wire.h"

/* With a long delay, damage should still not cost hours. */
#define FULL_EVERY_NS (600 * NS_PER_S)

enum {
	COMPRESSION_LEVEL = 3,
	/* Of a frame that zstd skips: its magic and its length. */
	PADDING_HEADER_SIZE = 8,
};

struct encoder {
	uint64_t run;
	proc_file_set unrecorded;
	uint32_t sequence;
	struct snapshot *last;
	uint8_t cpu_percent; /* of its sample */
	bool must_restart;

	/* Since the last full frame. */
	int64_t full_ns;
	unsigned samples;
	size_t frame_bytes;
	struct chain_weight weight;
};

/* A frame before compression. */
struct draft {
	bool is_full;
	struct buffer plain;
	size_t added_rows;
	size_t price; /* of those, in bytes of the body */
};

struct encoder *encoder_new(uint64_t run, proc_file_set unrecorded)
{
	struct encoder *encoder = calloc(1, sizeof *encoder);

	if (encoder)
		*encoder = (struct encoder){ .run = run, .unrecorded = unrecorded };
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	if (encoder)
		snapshot_drop(encoder->last);
	free(encoder);
}

uint64_t encoder_new_run(void)
{
	return (uint64_t)clock_read_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
}

void encoder_restart(struct encoder *encoder)
{
	encoder->must_restart = true;
}

void encoder_skip(struct encoder *encoder)
{
	encoder->sequence++;
	encoder_restart(encoder);
}

static bool is_due_in_full(const struct encoder *encoder, const struct snapshot *snapshot,
			   bool is_amendment)
{
	if (!encoder->last || encoder->must_restart || snapshot->time_ns < encoder->last->time_ns ||
	    encoder->frame_bytes > FRAME_BODY_LIMIT)
		return true;
	return !is_amendment && (encoder->samples >= FRAME_FULL_EVERY ||
				 snapshot->time_ns - encoder->full_ns >= FULL_EVERY_NS);
}

/* Returns whether a reader would take it. */
static bool write_draft(const struct encoder *encoder, const struct snapshot *snapshot,
			struct draft *draft)
{
	const struct omissions omissions = { true, snapshot->time_ns, encoder->unrecorded };
	const struct chain_weight before =
		draft->is_full ? (struct chain_weight){ 0 } : encoder->weight;

	buffer_clear(&draft->plain);
	if (draft->is_full)
		body_write_schema(&draft->plain);
	draft->added_rows = body_write_changes(draft->is_full ? NULL : encoder->last, snapshot,
					       &omissions, &draft->plain);
	draft->price = chain_price_of_rows(&before, draft->added_rows);
	return before.plain_bytes + draft->plain.length <= CHAIN_PLAIN_LIMIT &&
	       before.added_rows + draft->added_rows <= CHAIN_ROW_LIMIT;
}

static void pad(struct buffer *out, size_t missing)
{
	const size_t zeros = MAX(missing, PADDING_HEADER_SIZE) - PADDING_HEADER_SIZE;
	char header[PADDING_HEADER_SIZE];

	wire_store(header, 4, ZSTD_MAGIC_SKIPPABLE_START);
	wire_store(header + 4, 4, zeros);
	buffer_add_span(out, (struct span){ header, sizeof header });
	buffer_repeat(out, 0, zeros);
}

/* Leaves room for the header before the body. */
static int add_body(const struct draft *draft, struct buffer *out)
{
	const struct span plain = buffer_span(&draft->plain);
	const size_t least = MAX(draft->price, howmany(plain.length, PLAIN_PER_BODY_BYTE));
	const size_t room = ZSTD_compressBound(plain.length);

	buffer_repeat(out, 0, FRAME_HEADER_SIZE);
	if (draft->plain.failed || !buffer_reserve(out, room))
		return -ENOMEM;

	const size_t size = ZSTD_compress(out->bytes + out->length, room, plain.at, plain.length,
					  COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		return -ENOMEM;
	out->length += size;
	if (size < least)
		pad(out, least - size);
	if (size > FRAME_BODY_LIMIT)
		return -E2BIG;
	return out->failed ? -ENOMEM : 0;
}

static void count_frame(struct encoder *encoder, struct snapshot *snapshot,
			const struct draft *draft, const struct frame_header *header)
{
	if (draft->is_full) {
		encoder->must_restart = false;
		encoder->full_ns = snapshot->time_ns;
		encoder->samples = 0;
		encoder->weight = (struct chain_weight){ 0 };
	}
	encoder->sequence++;
	encoder->samples += draft->is_full || !header->is_amendment;
	encoder->frame_bytes = header->since_full + frame_size(header);
	encoder->weight.plain_bytes += draft->plain.length;
	encoder->weight.added_rows += draft->added_rows;
	encoder->cpu_percent = header->frame_summary.cpu_percent;
	snapshot_hold(snapshot);
	snapshot_drop(encoder->last);
	encoder->last = snapshot;
}

static void seal(const struct encoder *encoder, const struct draft *draft,
		 struct frame_header *header, char *frame, size_t size)
{
	const struct span body = { frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE };

	header->version = FRAME_VERSION;
	header->body_size = (uint32_t)body.length;
	header->plain_size = (uint32_t)draft->plain.length;
	header->body_checksum = checksum_add(0, body);
	header->sequence = encoder->sequence;
	header->since_full = draft->is_full ? 0 : (uint32_t)encoder->frame_bytes;
	header->run = encoder->run;
	if (header->is_amendment)
		header->frame_summary.cpu_percent = encoder->cpu_percent;
	frame_header_store(header, frame);
}

int encoder_add(struct encoder *encoder, struct snapshot *snapshot, int findings,
		struct buffer *out)
{
	struct frame_header header = {
		.is_amendment = encoder->last && encoder->last->sample == snapshot->sample,
		.frame_summary = frame_summary_of(encoder->last, snapshot, findings),
		.wall_ns = snapshot->wall_ns,
	};
	struct draft draft = { .is_full = is_due_in_full(encoder, snapshot, header.is_amendment) };
	const size_t start = out->length;
	bool fits = write_draft(encoder, snapshot, &draft);

	if (!fits && !draft.is_full) {
		draft.is_full = true;
		fits = write_draft(encoder, snapshot, &draft);
	}

	const int result = fits ? add_body(&draft, out) : -E2BIG;
	if (result == 0) {
		header.kind = draft.is_full ? FRAME_FULL : FRAME_CHANGES;
		seal(encoder, &draft, &header, out->bytes + start, out->length - start);
		count_frame(encoder, snapshot, &draft, &header);
	} else {
		out->length = start;
	}
	buffer_free(&draft.plain);
	return result;
}

int encoder_add_profile(const struct encoder *encoder, const struct profile *profile,
			struct buffer *out)
{
	struct frame_header header = { .kind = FRAME_PROFILE };
	struct draft draft = { .is_full = true };
	const size_t start = out->length;

	profile_body_write(profile, &draft.plain);

	const int result =
		draft.plain.length <= PROFILE_BYTE_LIMIT ? add_body(&draft, out) : -E2BIG;
	if (result == 0)
		seal(encoder, &draft, &header, out->bytes + start, out->length - start);
	else
		out->length = start;
	buffer_free(&draft.plain);
	return result;
}
