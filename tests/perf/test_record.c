#include <errno.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "proctop/perf/record_queue.h"

#include "made_data.h"
#include "support/random.h"
#include "support/test.h"

#define USER PERF_RECORD_MISC_USER

static const struct record_format timed = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
		       PERF_SAMPLE_CPU,
	.period = 500,
	.has_trailer = true,
};

/* As `timed` ends its records: task 1 and 2, time 99, id 44, CPU 3. */
#define TRAILER made_pair(1, 2), 99, 44, made_pair(3, 0)

/* The record's spans last until the buffer is used again. */
static struct record decode(const struct record_format *format, struct buffer *bytes)
{
	struct record record;

	assert_int_equal(record_decode(format, buffer_span(bytes), &record), 0);
	buffer_clear(bytes);
	return record;
}

static void assert_frame(struct stack_walk *walk, uint64_t address, enum cpu_mode mode)
{
	struct stack_frame frame = { 0 };

	assert_true(stack_walk_next(walk, &frame));
	assert_int_equal(frame.address, address);
	assert_int_equal(frame.mode, mode);
}

static void sample_with_every_field_before_its_stack(void **state)
{
	const struct record_format format = {
		.sample_type = timed.sample_type | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ADDR |
			       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
			       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
	};
	struct buffer bytes = { 0 };
	struct member_count member;

	(void)state;
	MADE_RECORD(&bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 44, 0xabc, made_pair(1, 2),
		    99, 0xdead, 44, 45, made_pair(3, 0), 250, /* counts */ 2, 1000, 70, 44, 80, 46,
		    /* stack */ 5, PERF_CONTEXT_KERNEL, 0xabc, PERF_CONTEXT_USER, 0x10, 0x20,
		    /* raw */ made_pair(4, 0));
	assert_int_equal(record_event_id(&format, buffer_span(&bytes)), 44);

	struct count_walk counts = count_walk_start(&format, buffer_span(&bytes));
	assert_true(count_walk_next(&counts, &member) && member.id == 44 && member.count == 70);
	assert_true(count_walk_next(&counts, &member) && member.id == 46 && member.count == 80);
	assert_false(count_walk_next(&counts, &member));

	const struct record record = decode(&format, &bytes);
	assert_int_equal(record.kind, RECORD_SAMPLE);
	assert_true(record.pid == 1 && record.tid == 2 && record.cpu == 3 && record.time_ns == 99);
	assert_true(record.sample.address == 0xabc && record.sample.period == 250);

	struct stack_walk walk = stack_walk_start(&record);
	assert_frame(&walk, 0xabc, CPU_MODE_KERNEL);
	assert_frame(&walk, 0x10, CPU_MODE_USER);
	assert_frame(&walk, 0x20, CPU_MODE_USER);
	assert_false(stack_walk_next(&walk, &(struct stack_frame){ 0 }));
	buffer_free(&bytes);
}

static void fixed_period_comes_from_the_format(void **state)
{
	struct buffer bytes = { 0 };

	(void)state;
	MADE_RECORD(&bytes, PERF_RECORD_SAMPLE, USER, 0xabc, TRAILER);
	assert_int_equal(record_event_id(&timed, buffer_span(&bytes)), 44);
	assert_int_equal(decode(&timed, &bytes).sample.period, 500);
	buffer_free(&bytes);
}

static void mappings_carry_an_inode_or_a_build_id(void **state)
{
	struct buffer bytes = { 0 };

	(void)state;
	MADE_RECORD(&bytes, PERF_RECORD_MMAP2, USER, made_pair(5, 6), 0x1000, 0x2000, 0x300,
		    made_pair(8, 1), 77, 0, 0, made_text("/bin/a"), TRAILER);
	assert_int_equal(record_event_id(&timed, buffer_span(&bytes)), 44);

	struct record record = decode(&timed, &bytes);
	assert_true(record.kind == RECORD_MAPPING && record.pid == 5 && record.time_ns == 99);
	assert_true(record.mapping.start == 0x1000 && record.mapping.length == 0x2000);
	assert_true(record.mapping.file_offset == 0x300 && record.mapping.inode == 77);
	assert_int_equal(record.mapping.device, makedev(8, 1));
	assert_span_equal(record.mapping.path, "/bin/a");

	/* A path without its NUL must not run into the trailer. */
	MADE_RECORD(&bytes, PERF_RECORD_MMAP2, USER | 1 << 14, made_pair(5, 6), 0x1000, 0x2000, 0,
		    made_text("\3...abcd"), 0, 0, 0, made_text("/bin/abc"), TRAILER);
	record = decode(&timed, &bytes);
	assert_true(record.mapping.build_id.length == 3 && !record.mapping.inode);
	assert_string_equal((const char *)record.mapping.build_id.bytes, "abc");
	assert_span_equal(record.mapping.path, "/bin/abc");

	MADE_RECORD(&bytes, PERF_RECORD_MMAP, USER | PERF_RECORD_MISC_MMAP_DATA, 0, 0, 0, 0, 0,
		    TRAILER);
	assert_int_equal(decode(&timed, &bytes).kind, RECORD_OTHER);
	buffer_free(&bytes);
}

static void names_forks_and_losses(void **state)
{
	struct buffer bytes = { 0 };

	(void)state;
	MADE_RECORD(&bytes, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, made_pair(5, 6),
		    made_text("sh"), TRAILER);
	struct record record = decode(&timed, &bytes);
	assert_true(record.kind == RECORD_NAME && record.tid == 6 && record.name.is_exec);
	assert_span_equal(record.name.text, "sh");

	MADE_RECORD(&bytes, PERF_RECORD_FORK, 0, made_pair(5, 6), made_pair(7, 8), 99, TRAILER);
	record = decode(&timed, &bytes);
	assert_true(record.kind == RECORD_FORK && record.pid == 5 && record.tid == 7);
	assert_true(record.fork.parent_pid == 6 && record.fork.parent_tid == 8);

	MADE_RECORD(&bytes, PERF_RECORD_LOST, 0, 44, 123, TRAILER);
	record = decode(&timed, &bytes);
	assert_true(record.kind == RECORD_LOST && record.lost_samples == 123);

	/* perf's closing total would count them twice. */
	MADE_RECORD(&bytes, PERF_RECORD_LOST_SAMPLES, 0, 123, 0, 0, 44, 0);
	assert_int_equal(decode(&timed, &bytes).kind, RECORD_OTHER);
	buffer_free(&bytes);
}

static void short_records_are_refused(void **state)
{
	const struct record_format stacked = { .sample_type = PERF_SAMPLE_CALLCHAIN };
	struct buffer bytes = { 0 };
	struct record record;

	(void)state;
	MADE_RECORD(&bytes, PERF_RECORD_FORK, 0, made_pair(5, 6), made_pair(7, 8), TRAILER);
	for (size_t length = 0; length < bytes.length; length++)
		assert_int_equal(
			record_decode(&timed, (struct span){ bytes.bytes, length }, &record),
			-EBADMSG);

	/* Eight times this depth is 8, in 64 bits. */
	buffer_clear(&bytes);
	MADE_RECORD(&bytes, PERF_RECORD_SAMPLE, USER, (UINT64_C(1) << 61) + 1, 0x10);
	assert_int_equal(record_decode(&stacked, buffer_span(&bytes), &record), -EBADMSG);
	buffer_free(&bytes);
}

/* Each is a name that spells its own serial number, which is in its pid too. */
static void push_numbered(struct record_queue *queue, uint64_t time_ns, int serial)
{
	char text[16];
	const struct record record = {
		.kind = RECORD_NAME,
		.pid = serial,
		.time_ns = time_ns,
		.name.text = span_of(string_printf(text, sizeof text, "%d", serial)),
	};

	assert_int_equal(record_queue_push(queue, &record), 0);
}

static int pop_in_order(struct record_queue *queue, uint64_t until_ns, struct record *last)
{
	const struct record *record;
	int count = 0;

	for (; (record = record_queue_pop(queue, until_ns)); count++) {
		int64_t spelt = -1;

		assert_true(span_to_i64(record->name.text, &spelt) && spelt == record->pid);
		assert_true(record->time_ns <= until_ns && record->time_ns >= last->time_ns);
		assert_true(record->time_ns > last->time_ns || record->pid > last->pid);
		*last = *record;
	}
	return count;
}

static void queue_sorts_stably_in_bounded_memory(void **state)
{
	struct record_queue queue = { 0 };
	struct record last = { .pid = -1 };
	uint64_t seed = 1;
	int pushed = 0;
	int popped = 0;

	(void)state;
	for (uint64_t now = 0; now < 100000; now += 50) {
		for (unsigned i = random_below(&seed, 100); i--;)
			push_numbered(&queue, now + random_below(&seed, 200), pushed++);
		popped += pop_in_order(&queue, now, &last);
	}
	assert_true(queue.store.capacity < 200000);
	assert_int_equal(popped + pop_in_order(&queue, UINT64_MAX, &last), pushed);
	assert_int_equal(queue.held_bytes, 0);
	record_queue_free(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sample_with_every_field_before_its_stack),
		cmocka_unit_test(fixed_period_comes_from_the_format),
		cmocka_unit_test(mappings_carry_an_inode_or_a_build_id),
		cmocka_unit_test(names_forks_and_losses),
		cmocka_unit_test(short_records_are_refused),
		cmocka_unit_test(queue_sorts_stably_in_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
