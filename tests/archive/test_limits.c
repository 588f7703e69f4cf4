/* What a small recording can ask of its reader, and that a large node still fits in one. */
#include <errno.h>

#include "archive/format/framing.h"
#include "archive/format/wire.h"
#include "archive/replay/snapshot_queue.h"
#include "proctop/archive/decoder.h"
#include "proctop/archive/encoder.h"
#include "proctop/base/checksum.h"
#include "support/made_node.h"
#include "support/test.h"

#include <zstd.h>

enum {
	DEAR_ROWS = 10000,
	CROWD = CHAIN_CHEAP_ROWS + DEAR_ROWS,
};

/* Its rows compress to nearly nothing. */
static struct snapshot *make_crowd(void)
{
	const struct made_node node = { .name = "n1", .processes = 20 };
	struct snapshot *made = made_node_sample(&node, 1, NULL);
	struct user_list *users = user_list_new(CROWD);

	assert_non_null(users);
	for (; users->count < CROWD; users->count++)
		users->users[users->count] = (struct user){ .uid = (uid_t)users->count };
	user_list_drop(made->users);
	made->users = users;
	return made;
}

static int decode(struct span frame)
{
	struct decoder *decoder = decoder_new();
	struct snapshot *snapshot = NULL;
	const int result = decoder_frame(decoder, frame, &snapshot);

	assert_true(result < 0 || snapshot->users->count == CROWD);
	snapshot_drop(snapshot);
	decoder_free(decoder);
	return result;
}

/* Takes a byte from the padding, and leaves the frame sound otherwise. */
static void shorten(struct buffer *frame)
{
	char *body = frame->bytes + FRAME_HEADER_SIZE;
	struct frame_header header;

	assert_int_equal(frame_header_parse(buffer_span(frame), &header), 0);

	char *padding_size = body + ZSTD_findFrameCompressedSize(body, header.body_size) + 4;
	wire_store(padding_size, 4, wire_load(padding_size, 4) - 1);
	frame->length--;
	header.body_size--;
	header.body_checksum = checksum_add(0, (struct span){ body, header.body_size });
	frame_header_store(&header, frame->bytes);
}

static void test_many_rows_need_a_large_frame(void **state)
{
	struct encoder *encoder = encoder_new(1, 0);
	struct snapshot *crowd = make_crowd();
	struct buffer frame = { 0 };

	(void)state;
	assert_int_equal(encoder_add(encoder, crowd, 0, &frame), 0);
	assert_true(frame.length > CHAIN_CHEAP_ROWS + DEAR_ROWS * BYTES_PER_DEAR_ROW);
	assert_int_equal(decode(buffer_span(&frame)), 0);
	shorten(&frame);
	assert_int_equal(decode(buffer_span(&frame)), -EBADMSG);
	assert_int_equal(lead_in_length(crowd), 2);
	buffer_free(&frame);
	snapshot_drop(crowd);
	encoder_free(encoder);
}

static void test_no_body_buys_more_than_the_row_limit(void **state)
{
	(void)state;
	assert_int_equal(chain_rows_for(&(struct chain_weight){ 0 }, FRAME_BODY_LIMIT),
			 CHAIN_ROW_LIMIT);
	assert_int_equal(chain_rows_for(&(struct chain_weight){ .added_rows = CHAIN_ROW_LIMIT },
					FRAME_BODY_LIMIT),
			 0);
	assert_in_range(chain_rows_for(&(struct chain_weight){ 0 }, 1 << 20), 100000, 160000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_many_rows_need_a_large_frame),
		cmocka_unit_test(test_no_body_buys_more_than_the_row_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
