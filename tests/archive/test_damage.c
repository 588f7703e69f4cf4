#include "archive/format/framing.h"
#include "proctop/archive/changes.h"
#include "proctop/archive/decoder.h"
#include "random_snapshots.h"
#include "support/random.h"
#include "support/test.h"

enum {
	FRAMES = 6,
	FULL_EVERY = 4,
};

/* What came of reading some bytes to their end. */
struct outcome {
	unsigned frames; /* a bit for each snapshot */
	unsigned breaks; /* likewise */
	uint64_t lost_bytes;
	unsigned lost_frames;
};

static void drain(struct decoder *decoder, const struct random_snapshots *random_snapshots,
		  struct outcome *outcome)
{
	struct decoded one;

	while (decoder_next(decoder, &one) == 1) {
		assert_true(one.header.sequence < random_snapshots->count);
		assert_same_snapshot(one.snapshot, random_snapshots->snapshots[one.header.sequence],
				     AS_RECORDED);
		outcome->frames |= 1U << one.header.sequence;
		outcome->breaks |= (unsigned)one.follows_break << one.header.sequence;
		outcome->lost_bytes += one.loss.bytes;
		outcome->lost_frames += one.loss.frames;
		snapshot_drop(one.snapshot);
	}
}

static struct outcome read_all(const struct random_snapshots *random_snapshots, struct span first,
			       struct span second)
{
	struct decoder *decoder = decoder_new();
	struct outcome outcome = { 0 };

	assert_int_equal(decoder_feed(decoder, first), 0);
	assert_int_equal(decoder_feed(decoder, second), 0);
	drain(decoder, random_snapshots, &outcome);
	decoder_end(decoder);
	drain(decoder, random_snapshots, &outcome);
	outcome.lost_bytes += decoder_loss(decoder)->bytes;
	decoder_free(decoder);
	return outcome;
}

static struct span bytes_of(const struct random_snapshots *random_snapshots, size_t from, size_t to)
{
	return (struct span){ random_snapshots->recording.bytes + from, to - from };
}

static size_t start_of(const struct random_snapshots *random_snapshots, size_t frame)
{
	return frame ? random_snapshots->ends[frame - 1] : 0;
}

static size_t frame_at(const struct random_snapshots *random_snapshots, size_t offset)
{
	size_t frame = 0;

	while (frame < random_snapshots->count && random_snapshots->ends[frame] <= offset)
		frame++;
	return frame;
}

static unsigned bits(size_t from, size_t to)
{
	return (1U << to) - (1U << from);
}

static int make_random_snapshots(void **state)
{
	static struct random_snapshots random_snapshots;

	random_snapshots_make(&random_snapshots, 11, FRAMES, 3, FULL_EVERY);
	*state = &random_snapshots;
	return 0;
}

static int free_random_snapshots(void **state)
{
	random_snapshots_free(*state);
	return 0;
}

static void test_a_cut_at_any_byte_loses_only_the_torn_frame(void **state)
{
	const struct random_snapshots *random_snapshots = *state;

	for (size_t cut = 0; cut <= random_snapshots->recording.length; cut++) {
		const struct outcome outcome =
			read_all(random_snapshots, bytes_of(random_snapshots, 0, cut), span_of(""));
		const size_t whole = frame_at(random_snapshots, cut);

		assert_int_equal(outcome.frames, bits(0, whole));
		assert_int_equal(outcome.lost_bytes, cut - start_of(random_snapshots, whole));
	}
}

static void test_any_flipped_byte_loses_the_rest_up_to_a_full_frame_and_says_so(void **state)
{
	struct random_snapshots *random_snapshots = *state;
	uint64_t seed = 1;

	for (size_t at = 0; at < random_snapshots->recording.length; at++) {
		const char sound = random_snapshots->recording.bytes[at];
		const size_t hit = frame_at(random_snapshots, at);
		const size_t resumed = hit < FULL_EVERY ? FULL_EVERY : FRAMES;

		random_snapshots->recording.bytes[at] =
			(char)((uint8_t)sound ^ (1 + random_below(&seed, 255)));
		const struct outcome outcome = read_all(
			random_snapshots, buffer_span(&random_snapshots->recording), span_of(""));
		random_snapshots->recording.bytes[at] = sound;

		assert_int_equal(outcome.frames, bits(0, FRAMES) & ~bits(hit, resumed));
		assert_int_equal(outcome.breaks, outcome.frames & (1U | 1U << resumed));
		assert_int_equal(outcome.lost_bytes, start_of(random_snapshots, resumed) -
							     start_of(random_snapshots, hit));
		assert_int_equal(outcome.lost_frames, hit && resumed < FRAMES ? resumed - hit : 0);
	}
}

static void test_what_is_appended_to_a_torn_frame_is_read(void **state)
{
	const struct random_snapshots *random_snapshots = *state;
	const struct span appended =
		bytes_of(random_snapshots, start_of(random_snapshots, FULL_EVERY),
			 random_snapshots->ends[FULL_EVERY]);

	for (size_t cut = random_snapshots->ends[0]; cut < random_snapshots->ends[1]; cut++) {
		const struct outcome outcome =
			read_all(random_snapshots, bytes_of(random_snapshots, 0, cut), appended);

		assert_int_equal(outcome.frames, 1U | 1U << FULL_EVERY);
		assert_int_equal(outcome.lost_bytes, cut - random_snapshots->ends[0]);
	}
}

static void test_a_torn_frame_is_not_waited_for_once_another_has_begun(void **state)
{
	const struct random_snapshots *random_snapshots = *state;
	struct decoder *decoder = decoder_new();
	struct frame_header header;
	struct outcome outcome = { 0 };
	char torn[FRAME_HEADER_SIZE];

	assert_int_equal(frame_header_parse(buffer_span(&random_snapshots->recording), &header), 0);
	header.body_size = FRAME_BODY_LIMIT;
	frame_header_store(&header, torn);
	decoder_feed(decoder, (struct span){ torn, sizeof torn });
	for (size_t at = 0; at < random_snapshots->recording.length; at++) {
		decoder_feed(decoder, bytes_of(random_snapshots, at, at + 1));
		drain(decoder, random_snapshots, &outcome);
	}
	assert_int_equal(outcome.frames, bits(0, FRAMES));
	assert_int_equal(outcome.lost_bytes, sizeof torn);
	decoder_free(decoder);
}

static void test_changes_never_apply_across_a_missing_frame(void **state)
{
	const struct random_snapshots *random_snapshots = *state;
	const struct outcome outcome =
		read_all(random_snapshots, bytes_of(random_snapshots, 0, random_snapshots->ends[0]),
			 bytes_of(random_snapshots, random_snapshots->ends[1],
				  random_snapshots->recording.length));

	assert_int_equal(outcome.frames, 1U | bits(FULL_EVERY, FRAMES));
	assert_int_equal(outcome.lost_frames, FULL_EVERY - 1);
}

static void test_another_run_is_a_break_and_no_loss(void **state)
{
	const struct random_snapshots *random_snapshots = *state;
	struct decoder *decoder = decoder_new();
	struct outcome outcome = { 0 };
	struct random_snapshots other;

	random_snapshots_make(&other, 12, FRAMES, 3, FRAMES);
	decoder_feed(decoder, bytes_of(&other, 0, other.ends[1]));
	drain(decoder, &other, &outcome);
	outcome = (struct outcome){ 0 };
	/* Its third frame has the next number, and still does not follow. */
	decoder_feed(decoder, bytes_of(random_snapshots, random_snapshots->ends[1],
				       random_snapshots->ends[2]));
	decoder_feed(decoder, buffer_span(&random_snapshots->recording));
	drain(decoder, random_snapshots, &outcome);
	assert_int_equal(outcome.frames, bits(0, FRAMES));
	assert_int_equal(outcome.breaks, 1);
	assert_int_equal(outcome.lost_bytes, random_snapshots->ends[2] - random_snapshots->ends[1]);
	assert_int_equal(outcome.lost_frames, 0);
	decoder_free(decoder);
	random_snapshots_free(&other);
}

static void test_a_banner_is_skipped_and_quoted(void **state)
{
	const struct random_snapshots *random_snapshots = *state;
	struct decoder *decoder = decoder_new();
	struct error message;
	struct decoded one;

	decoder_feed(decoder, span_of("Welcome\r\nMaintenance \033[1mon"));
	assert_int_equal(decoder_next(decoder, &one), 0);
	decoder_feed(decoder, span_of(" Friday\r\n\r\n"));
	decoder_feed(decoder, buffer_span(&random_snapshots->recording));
	assert_int_equal(decoder_next(decoder, &one), 1);
	assert_true(one.loss.is_preamble);
	loss_describe(&one.loss, &message);
	assert_string_equal(message.text, "skipped 38 bytes that are not a recording: "
					  "'Maintenance \xEF\xBF\xBD[1mon Friday'");
	snapshot_drop(one.snapshot);
	decoder_free(decoder);
}

/* A checksum stops chance, but not a faulty writer. */
static void test_mangled_changes_are_refused_or_give_an_orderly_snapshot(void **state)
{
	struct buffer changes = { 0 };
	unsigned refused = 0;
	uint64_t seed = 2;
	struct random_snapshots random_snapshots;

	(void)state;
	random_snapshots_make(&random_snapshots, seed, 20, 8, RANDOM_SNAPSHOTS_LIMIT);
	for (int round = 0; round < 6000; round++) {
		const struct snapshot *base =
			round % 8 ? random_snapshots.snapshots[random_below(&seed, 19)] : NULL;
		struct snapshot *made = NULL;

		buffer_clear(&changes);
		changes_encode(base, random_snapshots.snapshots[19], &changes);
		for (unsigned flips = 1 + random_below(&seed, 3); flips; flips--)
			changes.bytes[random_below(&seed, (unsigned)changes.length)] =
				(char)(random_next(&seed) >> (round % 2 ? 56 : 60));
		refused += changes_apply(base, buffer_span(&changes), &made) < 0;
		for (size_t i = 0; made && i < made->processes->count; i++)
			assert_ptr_equal(task_list_find(made->processes,
							made->processes->tasks[i]->id.pid, 0),
					 made->processes->tasks[i]);
		snapshot_drop(made);
	}
	assert_in_range(refused, 1000, 5900);
	buffer_free(&changes);
	random_snapshots_free(&random_snapshots);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_cut_at_any_byte_loses_only_the_torn_frame),
		cmocka_unit_test(
			test_any_flipped_byte_loses_the_rest_up_to_a_full_frame_and_says_so),
		cmocka_unit_test(test_what_is_appended_to_a_torn_frame_is_read),
		cmocka_unit_test(test_a_torn_frame_is_not_waited_for_once_another_has_begun),
		cmocka_unit_test(test_changes_never_apply_across_a_missing_frame),
		cmocka_unit_test(test_another_run_is_a_break_and_no_loss),
		cmocka_unit_test(test_a_banner_is_skipped_and_quoted),
		cmocka_unit_test(test_mangled_changes_are_refused_or_give_an_orderly_snapshot),
	};

	return cmocka_run_group_tests(tests, make_random_snapshots, free_random_snapshots);
}
