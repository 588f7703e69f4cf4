#include <stdlib.h>

#include "made_data.h"
#include "perf/data/data_parts.h"
#include "support/random.h"
#include "support/test.h"
#include "support/tree.h"

struct outcome {
	int result;
	struct error error;
	char warnings[2048];
	size_t samples[2];
	size_t steps_back;
	size_t samples_before_mapping;
	struct build_id build_id;
	size_t queue_bytes;
};

static void tally(struct outcome *outcome, const struct record *record)
{
	if (record->kind == RECORD_SAMPLE && record->event < ARRAY_SIZE(outcome->samples))
		outcome->samples[record->event]++;
	if (record->kind == RECORD_MAPPING) {
		outcome->samples_before_mapping = outcome->samples[0];
		outcome->build_id = record->mapping.build_id;
	}
}

static void read_to_end(struct perf_data *data, struct outcome *outcome)
{
	const struct record *record;
	const char *warning;

	for (uint64_t last_ns = 0;
	     (outcome->result = perf_data_next(data, &record, &outcome->error)) > 0;
	     last_ns = record->time_ns) {
		outcome->steps_back += record->time_ns < last_ns;
		tally(outcome, record);
	}

	const struct perf_data_progress progress = perf_data_progress(data);
	assert_true(progress.done_bytes == progress.total_bytes || outcome->result < 0);
	for (size_t i = 0; (warning = perf_data_warning(data, i)); i++)
		string_append(outcome->warnings, sizeof outcome->warnings, "%s\n", warning);
	for (size_t i = 0; i < data->parts.count; i++)
		outcome->queue_bytes += data->parts.items[i].queue.store.capacity;
	perf_data_close(data);
}

/* From a copy of the exact size, so that a sanitizer sees any overrun. */
static struct outcome read_bytes(const char *bytes, size_t length)
{
	struct outcome outcome = { 0 };
	char *copy = malloc(MAX(length, 1));
	struct perf_data *data;

	assert_non_null(copy);
	memcpy(copy, bytes, length);
	outcome.result = perf_data_open_bytes((struct span){ copy, length }, &data, &outcome.error);
	if (!outcome.result)
		read_to_end(data, &outcome);
	free(copy);
	return outcome;
}

static struct outcome read_path(const char *path)
{
	struct outcome outcome = { 0 };
	struct perf_data *data;

	outcome.result = perf_data_open(path, &data, &outcome.error);
	if (!outcome.result)
		read_to_end(data, &outcome);
	return outcome;
}

/* Frees the records. */
static struct outcome read_records(struct buffer *records)
{
	struct buffer file = { 0 };

	made_file(&file, buffer_span(records));

	const struct outcome outcome = read_bytes(file.bytes, file.length);
	buffer_free(&file);
	buffer_free(records);
	return outcome;
}

static void assert_says(const char *text, const char *words)
{
	if (!strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text, words);
}

enum {
	VARIANT_COUNT = 6,
	CLOCK_SAMPLES = 60,
	FAULT_SAMPLES = 20,
};

/* A file or a pipe; plain, or with either type of compressed record. */
static struct buffer variant(unsigned index)
{
	static const uint32_t types[] = { 0, TYPE_COMPRESSED, TYPE_COMPRESSED2 };
	struct buffer records = { 0 };
	struct buffer packed = { 0 };
	struct buffer file = { 0 };

	made_mapping(&records, 1);
	for (unsigned i = 0; i < CLOCK_SAMPLES + FAULT_SAMPLES; i++)
		made_sample(&records, i % 4 ? MADE_CLOCK : MADE_FAULTS, 2 + i);
	if (types[index / 2])
		made_compressed(&packed, types[index / 2], buffer_span(&records), 45);
	(index % 2 ? made_pipe : made_file)(&file, buffer_span(packed.length ? &packed : &records));
	buffer_free(&records);
	buffer_free(&packed);
	return file;
}

static void every_variant_gives_the_same(void **state)
{
	(void)state;
	for (unsigned i = 0; i < VARIANT_COUNT; i++) {
		struct buffer file = variant(i);
		const struct outcome outcome = read_bytes(file.bytes, file.length);

		assert_string_equal(outcome.error.text, "");
		assert_string_equal(outcome.warnings, "");
		assert_int_equal(outcome.samples[0], CLOCK_SAMPLES);
		assert_int_equal(outcome.samples[1], FAULT_SAMPLES);
		assert_int_equal(outcome.build_id.length, 8);
		assert_memory_equal(outcome.build_id.bytes, "abcdefgh", 8);
		buffer_free(&file);
	}
}

static void chunk_may_unpack_to_far_more_than_the_room(void **state)
{
	struct buffer records = { 0 };
	struct buffer packed = { 0 };

	(void)state;
	for (unsigned i = 0; i < 50000; i++)
		made_sample(&records, MADE_CLOCK, 1);
	made_compressed(&packed, TYPE_COMPRESSED, buffer_span(&records), 60000);
	assert_true(packed.length < 60000);
	assert_int_equal(read_records(&packed).samples[0], 50000);
	buffer_free(&records);
}

static void a_cut_anywhere_gives_what_is_left(void **state)
{
	(void)state;
	for (unsigned i = 0; i < VARIANT_COUNT; i++) {
		struct buffer file = variant(i);
		size_t most = 0;

		for (size_t length = 0; length < file.length; length++) {
			const struct outcome outcome = read_bytes(file.bytes, length);

			assert_true(outcome.samples[0] >= most);
			most = outcome.samples[0];
			if (outcome.result < 0)
				assert_says(outcome.error.text, "offset");
			else if (i % 2 == 0) /* a pipe may end after any record */
				assert_says(outcome.warnings, "cut short at offset");
		}
		assert_true(most >= CLOCK_SAMPLES - 1);
		assert_says(read_bytes(file.bytes, file.length - 3).warnings, "cut short");
		buffer_free(&file);
	}
}

static void any_damage_is_survived_or_located(void **state)
{
	uint64_t seed = 7;
	unsigned refused = 0;

	(void)state;
	for (unsigned i = 0; i < VARIANT_COUNT; i++) {
		struct buffer file = variant(i);

		for (unsigned round = 0; round < 3000; round++) {
			char *byte = &file.bytes[random_below(
				&seed, round % 2 ? 400 : (unsigned)file.length)];
			const char sound = *byte;

			*byte = (char)random_next(&seed);

			const struct outcome outcome = read_bytes(file.bytes, file.length);
			if (outcome.result < 0)
				assert_says(outcome.error.text, "at offset");
			refused += outcome.result < 0;
			*byte = sound;
		}
		buffer_free(&file);
	}
	assert_true(refused > 1000);
}

static void corruption_is_told_with_its_offset(void **state)
{
	struct buffer records = { 0 };
	char expected[64];

	(void)state;
	made_sample(&records, MADE_CLOCK, 1);
	string_printf(expected, sizeof expected, "corrupt at offset %zu: a record of 0 bytes",
		      MADE_RECORDS_AT + records.length);
	buffer_repeat(&records, '\0', 64);
	assert_says(read_records(&records).error.text, expected);

	MADE_RECORD(&records, PERF_RECORD_SAMPLE, 0, MADE_CLOCK);
	assert_says(read_records(&records).error.text, "type 9 needs more than its 16 bytes");
	MADE_RECORD(&records, TYPE_COMPRESSED, 0, 1, 2, 3);
	assert_says(read_records(&records).error.text, "zstd");
	MADE_RECORD(&records, TYPE_AUXTRACE, 0, UINT64_MAX - 7);
	assert_says(read_records(&records).error.text, "past the end");
}

static void foreign_files_are_named(void **state)
{
	struct buffer records = { 0 };
	struct buffer pipe = { 0 };

	(void)state;
	assert_says(read_bytes("", 0).error.text, "empty");
	assert_says(read_bytes("#!/bin/sh\necho hello\n", 21).error.text, "not a perf.data file");
	assert_says(read_bytes("2ELIFREP\0\0\0\0\0\0\0\x68", 16).error.text, "other byte order");
	assert_says(read_bytes("PERFFILE\x68\0\0\0\0\0\0\0", 16).error.text, "newer perf");

	MADE_RECORD(&records, TYPE_FEATURE, 0, FEATURE_COMPRESSED, made_pair(0, 2));
	made_pipe(&pipe, buffer_span(&records));
	assert_says(read_bytes(pipe.bytes, pipe.length).error.text, "other than zstd");
	buffer_free(&records);
	buffer_free(&pipe);
}

static void payloads_beyond_a_record_are_skipped(void **state)
{
	struct buffer records = { 0 };

	(void)state;
	MADE_RECORD(&records, TYPE_TRACING_DATA, 0, made_pair(24, 0));
	buffer_repeat(&records, '\0', 24);
	made_sample(&records, MADE_CLOCK, 1);
	MADE_RECORD(&records, TYPE_AUXTRACE, 0, 100000, 0, 0, 0, 0);
	buffer_repeat(&records, '\0', 100000);
	made_sample(&records, MADE_CLOCK, 2);
	made_sample(&records, 999, 3);

	const struct outcome outcome = read_records(&records);
	assert_int_equal(outcome.samples[0], 2);
	assert_says(outcome.warnings, "hardware trace is not decoded");
	assert_says(outcome.warnings, "no known event");
}

static void killed_recording_is_read_to_the_end_of_the_file(void **state)
{
	struct buffer file = variant(0);
	uint64_t size;

	(void)state;
	memcpy(&size, file.bytes + MADE_DATA_SIZE_AT, sizeof size);
	memset(file.bytes + MADE_DATA_SIZE_AT, 0, sizeof size);

	const struct outcome outcome = read_bytes(file.bytes, MADE_RECORDS_AT + size - 5);
	assert_int_equal(outcome.samples[0], CLOCK_SAMPLES - 1);
	assert_says(outcome.warnings, "killed");
	buffer_free(&file);
}

/* Two CPUs. The second lags, into the round before. */
static struct outcome read_rounds(uint64_t rounds)
{
	struct buffer records = { 0 };

	for (uint64_t now = 1000; now < 1000 + 100 * rounds; now += 100) {
		for (uint64_t i = 0; i < 100; i++)
			made_sample(&records, MADE_CLOCK, now + i);
		for (uint64_t i = 0; i < 100; i++)
			made_sample(&records, MADE_CLOCK, now + i - 90);
		made_round(&records);
	}
	return read_records(&records);
}

static void rounds_give_order_in_fixed_memory(void **state)
{
	const struct outcome few = read_rounds(50);
	const struct outcome many = read_rounds(1000);

	(void)state;
	assert_int_equal(many.samples[0], 200000);
	assert_int_equal(many.steps_back, 0);
	assert_int_equal(many.queue_bytes, few.queue_bytes);
}

static void write_directory(const struct tree *tree, uint64_t samples_each)
{
	struct buffer bytes = { 0 };
	struct buffer packed = { 0 };
	struct buffer head = { 0 };

	made_round(&bytes);
	made_file(&head, buffer_span(&bytes));
	tree_write_span(tree, buffer_span(&head), "data");

	buffer_clear(&bytes);
	for (uint64_t i = 0; i < samples_each; i++)
		made_sample(&bytes, MADE_CLOCK, 10 + 4 * i);
	made_compressed(&packed, TYPE_COMPRESSED, buffer_span(&bytes), 30000);
	tree_write_span(tree, buffer_span(&packed), "data.0");
	tree_write(tree, "", "data.1");

	buffer_clear(&bytes);
	for (uint64_t i = 0; i < samples_each; i++)
		made_sample(&bytes, MADE_CLOCK, 12 + 4 * i);
	made_mapping(&bytes, 9 + 4 * (samples_each - 50)); /* from another CPU of that file */
	tree_write_span(tree, buffer_span(&bytes), "data.2");
	buffer_free(&head);
	buffer_free(&bytes);
	buffer_free(&packed);
}

static void directory_is_merged_by_time(void **state)
{
	const struct tree *tree = *state;

	write_directory(tree, 300000);

	const struct outcome outcome = read_path(tree->root);
	assert_string_equal(outcome.warnings, "");
	assert_int_equal(outcome.samples[0], 600000);
	assert_int_equal(outcome.steps_back, 0);
	assert_int_equal(outcome.samples_before_mapping, 600000 - 100);
	assert_true(outcome.queue_bytes < 300000 * sizeof(struct record) * 3 / 4);
}

static void faults_of_a_directory_name_their_file(void **state)
{
	const struct tree *tree = *state;

	assert_says(read_path(tree->root).error.text, "no file 'data'");
	write_directory(tree, 100);
	tree_remove(tree, "data.1");
	assert_says(read_path(tree->root).warnings, "data.N are missing");
	tree_write(tree, "abc", "data.1");
	assert_says(read_path(tree->root).warnings, "/data.1: cut short at offset 3");
	tree_write(tree, "these are no records", "data.1");
	assert_says(read_path(tree->root).error.text, "/data.1: corrupt at offset 0");
	tree_fifo(tree, "data.1");
	assert_says(read_path(tree->root).error.text, "/data.1: not a regular file");
}

static void disorder_beyond_the_bound_is_reported(void **state)
{
	const struct tree *tree = *state;
	struct buffer bytes = { 0 };

	write_directory(tree, 100);
	for (uint64_t i = 0; i < 200000; i++)
		made_sample(&bytes, MADE_CLOCK, 1000 + i);
	made_mapping(&bytes, 5);
	tree_write_span(tree, buffer_span(&bytes), "data.1");
	assert_says(read_path(tree->root).warnings, "too far out of order");
	buffer_free(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_variant_gives_the_same),
		cmocka_unit_test(chunk_may_unpack_to_far_more_than_the_room),
		cmocka_unit_test(a_cut_anywhere_gives_what_is_left),
		cmocka_unit_test(any_damage_is_survived_or_located),
		cmocka_unit_test(corruption_is_told_with_its_offset),
		cmocka_unit_test(foreign_files_are_named),
		cmocka_unit_test(payloads_beyond_a_record_are_skipped),
		cmocka_unit_test(killed_recording_is_read_to_the_end_of_the_file),
		cmocka_unit_test(rounds_give_order_in_fixed_memory),
		cmocka_unit_test_setup_teardown(directory_is_merged_by_time, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(faults_of_a_directory_name_their_file, tree_setup,
						tree_teardown),
		cmocka_unit_test_setup_teardown(disorder_beyond_the_bound_is_reported, tree_setup,
						tree_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
