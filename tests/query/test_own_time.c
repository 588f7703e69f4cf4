/* A counter that rises while its task sleeps. PSS stands in for one: its file has OWN_TIME. */
#include "proctop/archive/decoder.h"
#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "support/test.h"

/* At `sample_s`, a sleeper whose counter was `count` at `read_s`; it shares what it can. */
static struct snapshot *sample(const struct snapshot *before, int sample_s, int read_s, int count)
{
	struct snapshot *snapshot = snapshot_new();
	struct task *record = before ? task_hold(before->processes->tasks[0]) : NULL;
	struct task draft;

	task_init(&draft, (struct task_id){ .pid = 7 });
	draft.exact_cpu = true;
	task_set(&draft, FIELD_PSS, count);
	task_set_status(&draft, FROM_SMAPS, count < 0 ? STATUS_PENDING : STATUS_OK,
			read_s * NS_PER_S);
	assert_int_equal(task_commit(&record, &draft), 0);
	assert_non_null(snapshot);
	snapshot->sample = (uint64_t)sample_s;
	snapshot->time_ns = sample_s * NS_PER_S;
	snapshot->processes = task_list_new(1);
	assert_non_null(snapshot->processes);
	snapshot->processes->tasks[snapshot->processes->count++] = record;
	return snapshot;
}

static struct snapshot *replayed(struct snapshot *snapshot)
{
	struct encoder *encoder = encoder_new(1, 0);
	struct decoder *decoder = decoder_new();
	struct snapshot *made = NULL;
	struct buffer frame = { 0 };

	assert_int_equal(encoder_add(encoder, snapshot, 0, &frame), 0);
	assert_int_equal(decoder_frame(decoder, buffer_span(&frame), &made), 0);
	buffer_free(&frame);
	decoder_free(decoder);
	encoder_free(encoder);
	return made;
}

static struct value rate_between(const struct snapshot *before, const struct snapshot *now)
{
	const struct member member = { .task = now->processes->tasks[0],
				       .task_before = before->processes->tasks[0] };

	return task_rate(&(struct interval){ .now = now, .before = before }, &member, FIELD_PSS);
}

static void test_the_rate_is_between_the_two_reads_live_and_in_replay(void **state)
{
	/* The counter was 100 at 6 s. The samples are at 10 s and 11 s. */
	static const struct {
		int first_count, read_s, count;
		enum status status;
		int rate;
	} cases[] = {
		{ 100, 11, 600, STATUS_OK, 100 },   /* over five seconds, not one */
		{ 100, 11, 100, STATUS_OK, 0 },	    /* read again, and unchanged */
		{ 100, 6, 100, STATUS_PENDING, 0 }, /* not read again */
		{ -1, 11, 600, STATUS_PENDING, 0 }, /* read only once */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct snapshot *all[4] = { sample(NULL, 10, 6, cases[i].first_count) };

		all[1] = sample(all[0], 11, cases[i].read_s, cases[i].count);
		all[2] = replayed(all[0]);
		all[3] = replayed(all[1]);
		for (size_t first = 0; first < ARRAY_SIZE(all); first += 2) {
			const struct value rate = rate_between(all[first], all[first + 1]);

			assert_int_equal(rate.status, cases[i].status);
			assert_int_equal((int)rate.number, cases[i].rate);
			snapshot_drop(all[first]);
			snapshot_drop(all[first + 1]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_rate_is_between_the_two_reads_live_and_in_replay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
