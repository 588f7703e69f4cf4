#include "proctop/archive/replay.h"

#include <errno.h>
#include <poll.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "random_snapshots.h"
#include "support/random.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	SAMPLES = 120,
	SECOND_RUN = 70,
};

struct rig {
	struct tree *tree;
	struct random_snapshots random_snapshots;
	struct buffer recording;
	size_t ends[SAMPLES];
	char path[PATH_MAX + 8];
};

static int64_t wall_of(size_t index)
{
	return (int64_t)(1000 + index + (index < SECOND_RUN ? 0 : 500)) * NS_PER_S;
}

static void rig_make(struct rig *rig, size_t samples, size_t full_every)
{
	struct encoder *encoder = NULL;

	*rig = (struct rig){ .tree = tree_new() };
	random_snapshots_make(&rig->random_snapshots, 11, samples, 2, full_every);
	for (size_t i = 0; i < samples; i++) {
		if (i == 0 || i == SECOND_RUN) {
			encoder_free(encoder);
			encoder = encoder_new(i + 1, 0);
		}
		if (i % full_every == 0)
			encoder_restart(encoder);
		rig->random_snapshots.snapshots[i]->sample = i + 1;
		rig->random_snapshots.snapshots[i]->wall_ns = wall_of(i);
		assert_int_equal(encoder_add(encoder, rig->random_snapshots.snapshots[i], 0,
					     &rig->recording),
				 0);
		rig->ends[i] = rig->recording.length;
	}
	encoder_free(encoder);
	tree_write_span(rig->tree, buffer_span(&rig->recording), "f");
	string_printf(rig->path, sizeof rig->path, "%s/f", rig->tree->root);
}

static void rig_free(struct rig *rig)
{
	buffer_free(&rig->recording);
	random_snapshots_free(&rig->random_snapshots);
	tree_free(rig->tree);
}

/* NULL if it is refused. */
static struct source *open_replay(const struct rig *rig)
{
	const char *const paths[] = { rig->path };
	const struct replay_options options = { paths, 1, .message_fd = -1, .is_for_screen = true };
	struct event_list *events = NULL;
	struct source *source = NULL;
	struct error error;

	if (replay_open(&options, &source, &events, &error) < 0)
		return NULL;
	event_list_drop(events);
	return source;
}

/* The index of the sample that arrives, or -1 at the end. All that comes must be true. */
static int arrive(const struct rig *rig, struct source *source)
{
	int last = -1;

	do {
		struct snapshot *snapshot = NULL;
		int result;

		while ((result = source->ops->take(source, &snapshot)) == -EAGAIN)
			assert_int_equal(
				poll(&(struct pollfd){ source->ready_fd, POLLIN, 0 }, 1, 30000), 1);
		if (result == -ENODATA)
			return -1;
		assert_int_equal(result, 0);

		const int index = (int)snapshot->sample - 1;
		assert_same_snapshot(snapshot, rig->random_snapshots.snapshots[index], AS_RECORDED);
		assert_true(last < 0 || source->arrival.follows_break || index == last + 1);
		assert_true(index != SECOND_RUN || source->arrival.follows_break);
		snapshot_drop(snapshot);
		last = index;
	} while (source->arrival.is_lead_in);
	return last;
}

static int expected_at(int64_t wall_ns, enum seek_kind kind)
{
	int index = kind == SEEK_BACK ? SAMPLES - 1 : 0;

	while (kind == SEEK_BACK && index > 0 && wall_of((size_t)index) > wall_ns)
		index--;
	while (kind == SEEK_FORWARD && index < SAMPLES - 1 && wall_of((size_t)index) < wall_ns)
		index++;
	return index;
}

static void test_a_jump_finds_its_sample_and_play_goes_on_from_there(void **state)
{
	struct rig rig;
	uint64_t seed = 5;

	(void)state;
	rig_make(&rig, SAMPLES, 7);

	struct source *source = open_replay(&rig);
	assert_non_null(source);
	assert_int_equal(arrive(&rig, source), 1);
	for (int round = 0; round < 80; round++) {
		const enum seek_kind kind = round % 2 ? SEEK_BACK : SEEK_FORWARD;
		const int64_t wall_ns = wall_of(random_below(&seed, SAMPLES)) +
					((int64_t)random_below(&seed, 41) - 20) * NS_PER_S / 2;
		const int expected = expected_at(wall_ns, kind);

		if (round % 3 == 0) /* which the next one overtakes */
			source->seeker->seek(source, wall_of(5), SEEK_BACK);
		source->seeker->seek(source, wall_ns, kind);
		assert_int_equal(arrive(&rig, source), expected);
		source->ops->advance(source);
		assert_int_equal(arrive(&rig, source), expected + 1 < SAMPLES ? expected + 1 : -1);
	}
	source->ops->close(source);
	rig_free(&rig);
}

/* Plays it all. Returns the last sample's index, or -1; `has_news` says if a loss was told. */
static int play_through(const struct rig *rig, struct span bytes, bool *has_news)
{
	struct error news;
	int last = -1;

	tree_write_span(rig->tree, bytes, "f");

	struct source *source = open_replay(rig);
	*has_news = true;
	if (!source)
		return -1;
	for (int index; (index = arrive(rig, source)) >= 0; source->ops->advance(source)) {
		assert_true(index > last);
		last = index;
	}
	*has_news = source->seeker->news(source, &news);
	source->seeker->seek(source, INT64_MAX, SEEK_BACK);
	assert_int_equal(arrive(rig, source), last);
	source->ops->close(source);
	return last;
}

static void test_a_cut_loses_only_what_is_cut(void **state)
{
	struct rig rig;
	bool has_news;

	(void)state;
	rig_make(&rig, 6, 3);
	for (size_t frame = 0; frame < 5; frame++) {
		static const size_t extras[] = { 0, 1, FRAME_HEADER_SIZE - 1, FRAME_HEADER_SIZE,
						 FRAME_HEADER_SIZE + 1 };

		for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
			const struct span cut = { rig.recording.bytes,
						  rig.ends[frame] + extras[i] };

			assert_int_equal(play_through(&rig, cut, &has_news), frame);
			assert_int_equal(has_news, extras[i] > 0);
		}
	}
	rig_free(&rig);
}

static void test_a_flipped_byte_is_told_and_the_next_full_frame_found(void **state)
{
	struct rig rig;
	uint64_t seed = 2;
	bool has_news;

	(void)state;
	rig_make(&rig, 9, 3);
	for (int round = 0; round < 120; round++) {
		char *byte = rig.recording.bytes + random_below(&seed, (unsigned)rig.ends[5]);

		*byte ^= 0x10;
		assert_int_equal(play_through(&rig, buffer_span(&rig.recording), &has_news), 8);
		assert_true(has_news);
		*byte ^= 0x10;
	}
	rig_free(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_jump_finds_its_sample_and_play_goes_on_from_there),
		cmocka_unit_test(test_a_cut_loses_only_what_is_cut),
		cmocka_unit_test(test_a_flipped_byte_is_told_and_the_next_full_frame_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
