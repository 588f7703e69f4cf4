/* Frames that this version would not write, put together byte by byte. */
#include <errno.h>
#include <zstd.h>

#include "archive/format/framing.h"
#include "archive/format/wire.h"
#include "proctop/archive/decoder.h"
#include "proctop/base/checksum.h"
#include "support/test.h"

#define BYTES(literal) ((struct span){ literal, sizeof(literal) - 1 })

/* clang-format off */
/* In octal, as a hexadecimal escape would take the letters after it. */
#define SCHEMA                                                                              \
	"\3"                                                                                \
	"\4gpus\1" "\4load\0\0"                                                             \
	"\4node\2" "\4host\0\1" "\4mood\0\7"                                                \
	"\5tasks\10" "\6energy\6joules\0" "\3pid\0\0" "\3rss\5pages\0" "\5vsize\5bytes\0"   \
	"\10gpu.read\2ns\2" "\12smaps.read\2ns\2" "\13stat.status\0\1" "\11io.status\0\1"
#define GPUS "\0" "\3\3\2\0" "\1\10"
#define NODE "\1" "\4\3\2\2\0" "\11\4n042\3sad"
/* Sets all eight columns: 1, 7, 2, 3, 10, 15, "ok" and "novel". */
#define TASKS "\2" "\12\3\2\2\2\2\2\2\2\2\0" "\17\2\16\4\6\24\12\2ok\5novel"
/* clang-format on */

static void add_frame(struct buffer *out, struct frame_header header, struct span plain)
{
	char body[4096];
	char bytes[FRAME_HEADER_SIZE];
	const struct span packed = { body,
				     ZSTD_compress(body, sizeof body, plain.at, plain.length, 1) };

	assert_false(ZSTD_isError(packed.length));
	header.version = header.version ? header.version : FRAME_VERSION;
	header.body_size = (uint32_t)packed.length;
	header.plain_size = header.plain_size ? header.plain_size : (uint32_t)plain.length;
	header.body_checksum = checksum_add(0, packed);
	frame_header_store(&header, bytes);
	buffer_add_span(out, (struct span){ bytes, sizeof bytes });
	buffer_add_span(out, packed);
}

static int decode(struct frame_header header, struct span plain, struct snapshot **made)
{
	struct decoder *decoder = decoder_new();
	struct buffer frame = { 0 };

	add_frame(&frame, header, plain);

	const int result = decoder_frame(decoder, buffer_span(&frame), made);
	buffer_free(&frame);
	decoder_free(decoder);
	return result;
}

static const struct frame_header full = { .kind = FRAME_FULL };

static void test_unknown_tables_columns_and_names_are_skipped(void **state)
{
	struct snapshot *made = NULL;

	(void)state;
	assert_int_equal(decode(full, BYTES(SCHEMA GPUS NODE TASKS), &made), 0);
	assert_string_equal(made->host, "n042");
	assert_int_equal(made->processes->count, 1);

	const struct task *task = made->processes->tasks[0];
	assert_int_equal(task->id.pid, 7);
	assert_int_equal(task->fields[FIELD_VSIZE], 3);
	assert_int_equal(task_status(task, FIELD_VSIZE), STATUS_OK);
	assert_int_equal(task_status(task, FIELD_RSS), STATUS_UNSUPPORTED); /* in another unit */
	assert_int_equal(task->read_ns[FROM_SMAPS], 15);
	assert_int_equal(task->status[FROM_IO], STATUS_UNSUPPORTED);
	snapshot_drop(made);
}

static void test_what_an_older_version_lacked_is_unknown_and_not_zero(void **state)
{
	struct snapshot *made = NULL;

	(void)state;
	assert_int_equal(decode(full, BYTES(SCHEMA NODE TASKS), &made), 0);
	assert_int_equal(task_status(made->processes->tasks[0], FIELD_NICE), STATUS_UNSUPPORTED);
	assert_int_equal(task_status(made->processes->tasks[0], FIELD_PSS), STATUS_UNSUPPORTED);
	assert_int_equal(made->system[SYSTEM_MEM_TOTAL].status, STATUS_UNSUPPORTED);
	assert_null(made->lists[LIST_CPUS]);
	assert_null(made->counters);
	snapshot_drop(made);
}

static void test_a_frame_of_an_unknown_kind_is_no_loss(void **state)
{
	struct decoder *decoder = decoder_new();
	struct buffer stream = { 0 };
	struct decoded one;

	(void)state;
	add_frame(&stream, full, BYTES(SCHEMA NODE TASKS));
	add_frame(&stream, (struct frame_header){ .kind = 77 }, BYTES("news"));
	add_frame(&stream, (struct frame_header){ .kind = FRAME_CHANGES, .sequence = 1 },
		  BYTES(GPUS));
	decoder_feed(decoder, buffer_span(&stream));
	for (int i = 0; i < 2; i++) {
		assert_int_equal(decoder_next(decoder, &one), 1);
		assert_int_equal(one.snapshot->processes->count, 1);
		assert_int_equal(one.follows_break, i == 0);
		assert_int_equal(one.loss.bytes, 0);
		snapshot_drop(one.snapshot);
	}
	buffer_free(&stream);
	decoder_free(decoder);
}

static void test_a_newer_format_is_refused_in_words(void **state)
{
	struct decoder *decoder = decoder_new();
	struct buffer stream = { 0 };
	struct error message;
	struct decoded one;

	(void)state;
	add_frame(&stream, (struct frame_header){ .version = 2, .kind = FRAME_FULL },
		  BYTES(SCHEMA NODE));
	assert_int_equal(decoder_frame(decoder, buffer_span(&stream), &one.snapshot),
			 -EPROTONOSUPPORT);
	decoder_feed(decoder, buffer_span(&stream));
	assert_int_equal(decoder_next(decoder, &one), 0);
	loss_describe(decoder_loss(decoder), &message);
	assert_string_equal(message.text,
			    "what was recorded is in format 2, and this proctop reads "
			    "format 1: use a newer one");
	buffer_free(&stream);
	decoder_free(decoder);
}

/* Processes with rising PIDs, which take four bytes each and next to none once compressed. */
static int decode_crowd(size_t count)
{
	struct snapshot *made = NULL;
	struct buffer plain = { 0 };

	buffer_add_span(&plain, BYTES(SCHEMA NODE "\2"));
	wire_put_number(&plain, 3 * count);
	for (size_t i = 0; i < count; i++)
		buffer_add_span(&plain, BYTES("\3\4\0"));
	wire_put_number(&plain, count);
	buffer_repeat(&plain, 2, count);

	const int result = decode(full, buffer_span(&plain), &made);
	snapshot_drop(made);
	buffer_free(&plain);
	return result;
}

static void test_a_small_frame_cannot_ask_for_much_memory(void **state)
{
	struct snapshot *made = NULL;

	(void)state;
	assert_int_equal(decode_crowd(100), 0);
	assert_int_equal(decode_crowd(1000), -EBADMSG);
	assert_int_equal(
		decode((struct frame_header){ .kind = FRAME_FULL, .plain_size = UINT32_MAX },
		       BYTES(SCHEMA NODE), &made),
		-EBADMSG);
}

static void test_tables_that_break_the_rules_are_refused(void **state)
{
	const struct span bodies[] = {
		BYTES(SCHEMA TASKS),			 /* no node */
		BYTES(SCHEMA NODE NODE),		 /* a table twice */
		BYTES(SCHEMA "\1\4\3\0\3\0\0"),		 /* two nodes */
		BYTES(SCHEMA NODE "\2\5\3\4\0\3\0\1\2"), /* a PID twice */
		BYTES(SCHEMA NODE "\2\1\4\0"),		 /* keeps a row that is not there */
		BYTES(SCHEMA NODE "\2\2\2\0\0"),	 /* edits one */
		BYTES(SCHEMA NODE "\2\3\3\22\0\1\2"),	 /* a ninth column */
		BYTES(SCHEMA NODE "\2\3\3\4\0\0"),	 /* a value is missing */
		BYTES(SCHEMA NODE "\2\3\3\4\0\2\2\2"),	 /* one is left over */
		BYTES(SCHEMA NODE "\2\3\3\14\0\1\1"),	 /* a moment before 0 */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		struct snapshot *made = NULL;

		assert_int_equal(decode(full, bodies[i], &made), -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_unknown_tables_columns_and_names_are_skipped),
		cmocka_unit_test(test_what_an_older_version_lacked_is_unknown_and_not_zero),
		cmocka_unit_test(test_a_frame_of_an_unknown_kind_is_no_loss),
		cmocka_unit_test(test_a_newer_format_is_refused_in_words),
		cmocka_unit_test(test_a_small_frame_cannot_ask_for_much_memory),
		cmocka_unit_test(test_tables_that_break_the_rules_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
