#include <errno.h>

#include "archive/format/wire.h"
#include "proctop/archive/changes.h"
#include "proctop/archive/decoder.h"
#include "proctop/archive/encoder.h"
#include "proctop/base/checksum.h"
#include "proctop/base/clock.h"
#include "random_snapshots.h"
#include "support/random.h"
#include "support/test.h"

static void test_a_stream_cut_anywhere_gives_its_snapshots_back(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct decoder *decoder = decoder_new();
		uint64_t cuts = seed;
		struct decoded one;
		struct random_snapshots random_snapshots;
		size_t count = 0;

		random_snapshots_make(&random_snapshots, seed, 100, 24, RANDOM_SNAPSHOTS_LIMIT);
		for (struct span rest = buffer_span(&random_snapshots.recording); rest.length;) {
			const size_t wanted = random_below(&cuts, seed % 2 ? 40 : 9000);
			const size_t length = MIN(rest.length, wanted);

			assert_int_equal(decoder_feed(decoder, (struct span){ rest.at, length }),
					 0);
			rest = (struct span){ rest.at + length, rest.length - length };
			for (; decoder_next(decoder, &one) == 1; count++) {
				assert_same_snapshot(one.snapshot,
						     random_snapshots.snapshots[count],
						     AS_RECORDED);
				assert_int_equal(one.follows_break, count == 0);
				assert_int_equal(one.loss.bytes, 0);
				snapshot_drop(one.snapshot);
			}
		}
		assert_int_equal(count, random_snapshots.count);
		decoder_free(decoder);
		random_snapshots_free(&random_snapshots);
	}
}

static void test_changes_lead_from_any_snapshot_to_any_other(void **state)
{
	struct buffer changes = { 0 };
	uint64_t seed = 7;
	struct random_snapshots random_snapshots;

	(void)state;
	random_snapshots_make(&random_snapshots, seed, 60, 24, RANDOM_SNAPSHOTS_LIMIT);
	for (int round = 0; round < 600; round++) {
		const struct snapshot *base =
			round ? random_snapshots.snapshots[random_below(&seed, 60)] : NULL;
		const struct snapshot *target = random_snapshots.snapshots[random_below(&seed, 60)];
		struct snapshot *made = NULL;

		buffer_clear(&changes);
		assert_int_equal(changes_encode(base, target, &changes), 0);
		assert_int_equal(changes.length == 0, base == target);
		assert_int_equal(changes_apply(base, buffer_span(&changes), &made), 0);
		assert_same_snapshot(made, target, EXACTLY);
		snapshot_drop(made);
	}
	buffer_free(&changes);
	random_snapshots_free(&random_snapshots);
}

static struct span frame_of(const struct random_snapshots *random_snapshots, size_t index)
{
	const size_t start = index ? random_snapshots->ends[index - 1] : 0;

	return (struct span){ random_snapshots->recording.bytes + start,
			      random_snapshots->ends[index] - start };
}

static void test_unchanged_records_are_shared_even_across_a_full_frame(void **state)
{
	struct decoder *decoder = decoder_new();
	struct snapshot *made[30] = { NULL };
	struct random_snapshots random_snapshots;
	size_t shared = 0;

	(void)state;
	random_snapshots_make(&random_snapshots, 3, ARRAY_SIZE(made), 40, 4);
	for (size_t i = 0; i < random_snapshots.count; i++) {
		const struct task_list *list = random_snapshots.snapshots[i]->processes;

		assert_int_equal(decoder_frame(decoder, frame_of(&random_snapshots, i), &made[i]),
				 0);
		for (size_t j = 0; i && j < list->count; j++) {
			const pid_t pid = list->tasks[j]->id.pid;

			if (list->tasks[j] !=
			    task_list_find(random_snapshots.snapshots[i - 1]->processes, pid, 0))
				continue;
			assert_ptr_equal(made[i]->processes->tasks[j],
					 task_list_find(made[i - 1]->processes, pid, 0));
			shared++;
		}
	}
	assert_true(shared > 200);
	for (size_t i = 0; i < random_snapshots.count; i++)
		snapshot_drop(made[i]);
	decoder_free(decoder);
	random_snapshots_free(&random_snapshots);
}

static void test_a_full_frame_is_found_from_any_offset_and_stands_alone(void **state)
{
	struct decoder *decoder = decoder_new();
	struct random_snapshots random_snapshots;

	(void)state;
	random_snapshots_make(&random_snapshots, 5, RANDOM_SNAPSHOTS_LIMIT, 4,
			      RANDOM_SNAPSHOTS_LIMIT);
	for (size_t i = 1, samples = 1; i < random_snapshots.count; i++) {
		const size_t from = random_snapshots.ends[i - 1] -
				    frame_of(&random_snapshots, i - 1).length + 1;
		const struct span rest = { random_snapshots.recording.bytes + from,
					   random_snapshots.recording.length - from };
		struct frame_header header;
		struct snapshot *made = NULL;
		size_t offset;

		assert_int_equal(frame_header_find(rest, &offset, &header), 0);
		assert_int_equal(from + offset, random_snapshots.ends[i - 1]);
		assert_int_equal(header.wall_ns, random_snapshots.snapshots[i]->wall_ns);
		samples = header.kind == FRAME_FULL ? 1 : samples + !header.is_amendment;
		assert_true(samples <= FRAME_FULL_EVERY);

		const size_t back = header.since_full;
		decoder_reset(decoder);
		if (back)
			assert_int_equal(
				decoder_frame(decoder, frame_of(&random_snapshots, i), &made),
				-ENOLINK);
		assert_int_equal(decoder_frame(decoder,
					       (struct span){ rest.at + offset - back,
							      rest.length - offset + back },
					       &made),
				 0);
		snapshot_drop(made);
	}
	decoder_free(decoder);
	random_snapshots_free(&random_snapshots);
}

static struct snapshot *clones(size_t count)
{
	struct snapshot *made = snapshot_new();
	struct task draft;

	made->processes = task_list_new(count);
	for (size_t i = 0; i < count; i++) {
		task_init(&draft, (struct task_id){ .pid = (pid_t)i + 1 });
		made->processes->tasks[made->processes->count++] = NULL;
		assert_int_equal(task_commit(&made->processes->tasks[i], &draft), 0);
	}
	return made;
}

static void test_what_compresses_too_well_is_padded_and_still_read(void **state)
{
	struct encoder *encoder = encoder_new(1, PROC_FILE(FROM_WCHAN));
	struct decoder *decoder = decoder_new();
	struct snapshot *crowd = clones(20000);
	struct snapshot *made = NULL;
	struct buffer out = { 0 };

	(void)state;
	assert_int_equal(encoder_add(encoder, crowd, -1, &out), 0);
	assert_int_equal(out.length, FRAME_HEADER_SIZE + 20000 + 2);
	assert_int_equal(decoder_frame(decoder, buffer_span(&out), &made), 0);
	assert_int_equal(made->processes->count, 20000);
	assert_int_equal(made->processes->tasks[19999]->status[FROM_IO], STATUS_PENDING);
	assert_int_equal(made->processes->tasks[19999]->status[FROM_WCHAN], STATUS_UNRECORDED);
	snapshot_drop(made);
	snapshot_drop(crowd);
	buffer_free(&out);
	decoder_free(decoder);
	encoder_free(encoder);
}

static struct frame_summary frame_summary_after(struct encoder *encoder, uint64_t sample,
						uint64_t user, uint64_t idle, int findings)
{
	struct snapshot *made = clones(0);
	struct frame_header header;
	struct buffer out = { 0 };

	made->sample = sample;
	made->system[SYSTEM_MEM_TOTAL] = value_of(1000);
	made->system[SYSTEM_MEM_AVAILABLE] = user ? value_of(600) : value_missing(STATUS_DENIED);
	made->lists[LIST_CPUS] = entity_list_new();

	struct entity *cpu = entity_list_add(made->lists[LIST_CPUS], ENTITY_CPU, 0, span_of(""));
	entity_set(cpu, CPU_USER, user);
	entity_set(cpu, CPU_IDLE, idle);
	assert_int_equal(encoder_add(encoder, made, findings, &out), 0);
	assert_int_equal(frame_header_parse(buffer_span(&out), &header), 0);
	buffer_free(&out);
	snapshot_drop(made);
	return header.frame_summary;
}

static void test_a_header_gives_cpu_memory_and_findings_at_a_frame_summary(void **state)
{
	struct encoder *encoder = encoder_new(1, 0);
	const struct frame_summary first = frame_summary_after(encoder, 1, 0, 0, -1);
	const struct frame_summary second = frame_summary_after(encoder, 2, 25, 75, 3);
	const struct frame_summary amended = frame_summary_after(encoder, 2, 25, 75, 1000);

	(void)state;
	assert_memory_equal(&first, "\xFF\xFF\xFF", sizeof first);
	assert_memory_equal(&second, (&(struct frame_summary){ 25, 40, 3, false }), sizeof second);
	assert_memory_equal(&amended, (&(struct frame_summary){ 25, 40, 254, false }),
			    sizeof amended);
	encoder_free(encoder);
}

static void test_the_checksum_is_the_standard_one(void **state)
{
	(void)state;
	assert_int_equal(checksum_add(0, span_of("123456789")), 0xCBF43926);
	assert_int_equal(checksum_add(checksum_add(0, span_of("1234")), span_of("56789")),
			 0xCBF43926);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_stream_cut_anywhere_gives_its_snapshots_back),
		cmocka_unit_test(test_changes_lead_from_any_snapshot_to_any_other),
		cmocka_unit_test(test_unchanged_records_are_shared_even_across_a_full_frame),
		cmocka_unit_test(test_a_full_frame_is_found_from_any_offset_and_stands_alone),
		cmocka_unit_test(test_what_compresses_too_well_is_padded_and_still_read),
		cmocka_unit_test(test_a_header_gives_cpu_memory_and_findings_at_a_frame_summary),
		cmocka_unit_test(test_the_checksum_is_the_standard_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
