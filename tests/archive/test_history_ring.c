#include "proctop/archive/history_ring.h"

#include <errno.h>

#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"
#include "random_snapshots.h"
#include "support/made_node.h"
#include "support/random.h"
#include "support/test.h"

enum {
	SAMPLES = 150
};

/* A source that gives whatever the test has put there. */
struct rig {
	struct source inner;
	struct snapshot *next;
	int advances;
	struct source *history_ring;
};

static void advance(struct source *source)
{
	CONTAINER_OF(source, struct rig, inner)->advances++;
}

static int take(struct source *source, struct snapshot **snapshot)
{
	struct rig *rig = CONTAINER_OF(source, struct rig, inner);

	*snapshot = rig->next;
	rig->next = NULL;
	return *snapshot ? 0 : -EAGAIN;
}

static void rig_open(struct rig *rig)
{
	static const struct source_ops ops = { .advance = advance, .take = take };

	*rig = (struct rig){ .inner = { .ops = &ops } };
	rig->history_ring = history_ring_open(&rig->inner);
}

static int feed(struct rig *rig, struct snapshot *snapshot)
{
	struct snapshot *taken = NULL;

	rig->next = snapshot_hold(snapshot);

	const int result = rig->history_ring->ops->take(rig->history_ring, &taken);
	if (result == 0) {
		assert_ptr_equal(taken, snapshot);
		snapshot_drop(taken);
	}
	return result;
}

/* The sample after the lead-in; NULL where it has stayed put. */
static struct snapshot *jump(struct rig *rig, int64_t wall_ns, enum seek_kind kind)
{
	struct source *history_ring = rig->history_ring;
	struct snapshot *snapshot = NULL;

	history_ring->seeker->seek(history_ring, wall_ns, kind);
	if (history_ring->ops->take(history_ring, &snapshot) == -ENODATA)
		return NULL;
	assert_true(history_ring->arrival.follows_break);
	while (history_ring->arrival.is_lead_in) {
		const uint64_t sample = snapshot->sample;

		snapshot_drop(snapshot);
		assert_int_equal(history_ring->ops->take(history_ring, &snapshot), 0);
		assert_int_equal(snapshot->sample, sample + 1);
		assert_false(history_ring->arrival.follows_break);
	}
	return snapshot;
}

static void stamp(struct snapshot *snapshot, size_t index)
{
	snapshot->sample = index + 1;
	snapshot->wall_ns = (int64_t)(index + 1) * NS_PER_S;
}

static void test_every_sample_comes_back_as_it_was(void **state)
{
	struct random_snapshots random_snapshots;
	struct rig rig;
	uint64_t seed = 3;
	size_t shown = SAMPLES - 1;

	(void)state;
	random_snapshots_make(&random_snapshots, 7, SAMPLES, 6, 60);
	rig_open(&rig);
	for (size_t i = 0; i < SAMPLES; i++) {
		stamp(random_snapshots.snapshots[i], i);
		assert_int_equal(feed(&rig, random_snapshots.snapshots[i]), 0);
	}
	for (int round = 0; round < 30; round++) {
		const size_t aim = round % 9 ? random_below(&seed, SAMPLES) : SAMPLES - 1;
		struct snapshot *made = jump(&rig, random_snapshots.snapshots[aim]->wall_ns,
					     aim < shown ? SEEK_BACK : SEEK_FORWARD);

		assert_int_equal(made == NULL, aim == shown);
		if (made)
			assert_same_snapshot(made, random_snapshots.snapshots[aim], EXACTLY);
		assert_int_equal(rig.history_ring->arrival.is_past, aim < SAMPLES - 1);
		snapshot_drop(made);
		shown = aim;
	}
	rig.history_ring->ops->close(rig.history_ring);
	random_snapshots_free(&random_snapshots);
}

static void test_the_past_plays_until_it_meets_the_present(void **state)
{
	struct random_snapshots random_snapshots;
	struct rig rig;
	struct snapshot *made = NULL;

	(void)state;
	random_snapshots_make(&random_snapshots, 8, 8, 6, 60);
	rig_open(&rig);
	for (size_t i = 0; i < 8; i++)
		stamp(random_snapshots.snapshots[i], i);
	stamp(random_snapshots.snapshots[3], 2); /* an amendment, which replaces its sample */
	for (size_t i = 0; i < 7; i++)
		feed(&rig, random_snapshots.snapshots[i]);
	snapshot_drop(jump(&rig, 0, SEEK_BACK));
	assert_int_equal(feed(&rig, random_snapshots.snapshots[7]), -EAGAIN);
	for (size_t i = 1; i < 8; i += i == 1 ? 2 : 1) {
		rig.history_ring->ops->advance(rig.history_ring);
		assert_int_equal(rig.history_ring->ops->take(rig.history_ring, &made), 0);
		assert_same_snapshot(made, random_snapshots.snapshots[i], EXACTLY);
		snapshot_drop(made);
	}
	assert_false(rig.history_ring->arrival.is_past);
	assert_int_equal(rig.advances, 0);
	rig.history_ring->ops->advance(rig.history_ring);
	assert_int_equal(rig.advances, 1);
	rig.history_ring->ops->close(rig.history_ring);
	random_snapshots_free(&random_snapshots);
}

static struct snapshot *made_sample(size_t index)
{
	const struct made_node node = { .name = "n1", .processes = 3 };
	struct snapshot *made = made_node_sample(&node, (int64_t)index * NS_PER_S, NULL);

	made->processes->tasks[0]->status[FROM_LIMITS] = STATUS_PENDING;
	stamp(made, index);
	return made;
}

static void feed_ahead(struct rig *rig, size_t first, size_t last)
{
	for (size_t i = first; i <= last; i++) {
		struct snapshot *made = made_sample(i);

		rig->history_ring->seeker->sample_ahead(rig->history_ring);
		assert_int_equal(feed(rig, made), i ? -EAGAIN : 0);
		snapshot_drop(made);
	}
}

static void assert_next(struct rig *rig, size_t index, bool follows_break)
{
	struct snapshot *taken = NULL;

	assert_int_equal(rig->history_ring->ops->take(rig->history_ring, &taken), 0);
	assert_int_equal(taken->sample, index + 1);
	assert_int_equal(rig->history_ring->arrival.follows_break, follows_break);
	snapshot_drop(taken);
}

static void test_the_samples_of_a_pause_follow_it_without_a_break(void **state)
{
	struct rig rig;

	(void)state;
	rig_open(&rig);
	feed_ahead(&rig, 0, 5);
	assert_int_equal(rig.advances, 6);
	rig.history_ring->seeker->seek(rig.history_ring, INT64_MAX, SEEK_FORWARD);
	for (size_t i = 1; i <= 5; i++) {
		assert_next(&rig, i, false);
		assert_int_equal(rig.history_ring->arrival.is_lead_in, i < 5);
	}
	assert_false(rig.history_ring->arrival.is_past);
	rig.history_ring->ops->close(rig.history_ring);
}

static void test_a_step_from_a_forgotten_sample_is_a_jump_to_the_oldest(void **state)
{
	struct timeline timeline;
	struct rig rig;

	(void)state;
	rig_open(&rig);
	feed_ahead(&rig, 0, HISTORY_RING_SAMPLES + 5);
	rig.history_ring->seeker->overview(rig.history_ring, &timeline);
	rig.history_ring->ops->advance(rig.history_ring);
	assert_next(&rig, (size_t)(timeline.first_ns / NS_PER_S - 1), true);
	rig.history_ring->ops->close(rig.history_ring);
}

static void test_a_paused_sample_gains_what_is_newly_wanted_and_nothing_else(void **state)
{
	struct snapshot *later = made_sample(2);
	struct task **record = &later->processes->tasks[0];
	const int64_t rss = task_field(*record, FIELD_RSS);
	struct snapshot *taken = NULL;
	struct task draft;
	struct rig rig;

	(void)state;
	task_copy(&draft, *record);
	task_set(&draft, FIELD_RSS, rss + 1);
	task_set(&draft, FIELD_DATA_LIMIT, 7);
	task_set_status(&draft, FROM_LIMITS, STATUS_OK, 1);
	assert_int_equal(task_commit(record, &draft), 0);
	task_clear(&draft);
	later->demand_serial++;
	rig_open(&rig);
	feed_ahead(&rig, 0, 1);
	rig.next = later;
	assert_int_equal(rig.history_ring->ops->take(rig.history_ring, &taken), 0);
	assert_int_equal(taken->sample, 1);
	assert_int_equal(task_field(taken->processes->tasks[0], FIELD_DATA_LIMIT), 7);
	assert_int_equal(task_field(taken->processes->tasks[0], FIELD_RSS), rss);
	snapshot_drop(taken);
	rig.history_ring->ops->close(rig.history_ring);
}

static size_t samples_kept(size_t processes, size_t samples, bool all_are_new)
{
	const struct made_node node = { .name = "n1", .processes = processes };
	struct snapshot *before = NULL;
	struct timeline timeline;
	struct rig rig;

	rig_open(&rig);
	for (size_t i = 0; i < samples; i++) {
		struct snapshot *now =
			made_node_sample(&node, (int64_t)i * NS_PER_S, all_are_new ? NULL : before);

		for (size_t p = 0; all_are_new && p < processes; p++)
			now->processes->tasks[p]->id.start_ns = (int64_t)i;
		stamp(now, i);
		feed(&rig, now);
		snapshot_drop(before);
		before = now;
	}
	rig.history_ring->seeker->overview(rig.history_ring, &timeline);
	snapshot_drop(before);
	rig.history_ring->ops->close(rig.history_ring);
	return (size_t)((timeline.last_ns - timeline.first_ns) / NS_PER_S + 1);
}

static void test_it_is_bounded(void **state)
{
	(void)state;
	assert_in_range(samples_kept(20, HISTORY_RING_SAMPLES + 50, false), 1000,
			HISTORY_RING_SAMPLES);
	/* No process can be told in less than a dozen bytes. */
	assert_in_range(samples_kept(1000, 100, true), 3, HISTORY_RING_BYTES / (1000 * 12));
}

static struct snapshot *fleet_of(const struct random_snapshots *random_snapshots, size_t index,
				 struct text *const *names)
{
	struct snapshot *fleet = snapshot_of_hosts(2);
	const size_t slow = index / 3 + 1;
	struct host hosts[] = {
		{ .name = names[0],
		  .now = random_snapshots->snapshots[index + 1],
		  .before = random_snapshots->snapshots[index] },
		{ .name = names[1],
		  .state = HOST_SLOW,
		  .now = random_snapshots->snapshots[slow],
		  .before = random_snapshots->snapshots[slow - 1] },
	};

	if (index == 4)
		hosts[1] = (struct host){ .name = names[1], .state = HOST_DOWN, .cause = names[0] };
	for (size_t i = index == 6; i < ARRAY_SIZE(hosts); i++)
		snapshot_add_host(fleet, &hosts[i]);
	stamp(fleet, index);
	return fleet;
}

static void assert_same_host(struct host made, struct host original)
{
	assert_ptr_equal(made.name, original.name);
	assert_ptr_equal(made.cause, original.cause);
	assert_int_equal(made.state, original.state);
	assert_int_equal(made.now == NULL, original.now == NULL);
	if (!original.now)
		return;
	assert_same_snapshot(made.now, original.now, EXACTLY);
	assert_same_snapshot(made.before, original.before, EXACTLY);
}

static void test_several_hosts_come_back_too(void **state)
{
	struct text *const names[] = { text_new(span_of("n1")), text_new(span_of("n2")) };
	struct snapshot *fleets[12];
	struct random_snapshots random_snapshots;
	struct rig rig;

	(void)state;
	random_snapshots_make(&random_snapshots, 9, ARRAY_SIZE(fleets) + 1, 6, 60);
	rig_open(&rig);
	for (size_t i = 0; i < ARRAY_SIZE(fleets); i++)
		feed(&rig, fleets[i] = fleet_of(&random_snapshots, i, names));
	for (size_t i = ARRAY_SIZE(fleets) - 1; i-- > 0;) {
		struct snapshot *made = jump(&rig, fleets[i]->wall_ns, SEEK_BACK);

		assert_non_null(made);
		assert_int_equal(made->hosts->count, fleets[i]->hosts->count);
		for (size_t h = 0; h < made->hosts->count; h++)
			assert_same_host(made->hosts->hosts[h], fleets[i]->hosts->hosts[h]);
		snapshot_drop(made);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fleets); i++)
		snapshot_drop(fleets[i]);
	rig.history_ring->ops->close(rig.history_ring);
	random_snapshots_free(&random_snapshots);
	text_drop(names[0]);
	text_drop(names[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_sample_comes_back_as_it_was),
		cmocka_unit_test(test_the_past_plays_until_it_meets_the_present),
		cmocka_unit_test(test_the_samples_of_a_pause_follow_it_without_a_break),
		cmocka_unit_test(test_a_step_from_a_forgotten_sample_is_a_jump_to_the_oldest),
		cmocka_unit_test(test_a_paused_sample_gains_what_is_newly_wanted_and_nothing_else),
		cmocka_unit_test(test_it_is_bounded),
		cmocka_unit_test(test_several_hosts_come_back_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
