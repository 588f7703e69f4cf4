/* The targets that take what other tools write: perf.data, JIT maps and unwind tables. */
#include <string.h>

#include "app/reporting.h"
#include "fuzz.h"
#include "perf/made_data.h"
#include "proctop/perf/data.h"
#include "profile/aggregator.h"
#include "symbols/made_frames.h"

enum {
	RECORD_COMPRESSED_TYPE = 81,
};

static void add_records(struct buffer *out)
{
	const uint64_t task = made_pair(MADE_PID, MADE_PID);
	const uint64_t child = made_pair(MADE_PID + 1, MADE_PID);

	MADE_RECORD(out, PERF_RECORD_COMM, 0, task, made_text("a"), task, 1, MADE_CLOCK);
	made_mapping(out, 2);
	made_sample(out, MADE_CLOCK, 3);
	MADE_RECORD(out, PERF_RECORD_FORK, 0, child, child, 4, task, 4, MADE_CLOCK);
	made_round(out);
	made_sample(out, MADE_FAULTS, 5);
	MADE_RECORD(out, PERF_RECORD_LOST, 0, MADE_CLOCK, 9, task, 6, MADE_CLOCK);
	MADE_RECORD(out, PERF_RECORD_EXIT, 0, child, child, 7, task, 7, MADE_CLOCK);
}

/* A file and a pipe, each plain and compressed. */
static bool seed_perf_data(size_t index, struct buffer *out)
{
	struct buffer plain = { 0 };
	struct buffer compressed = { 0 };

	add_records(&plain);
	made_compressed(&compressed, RECORD_COMPRESSED_TYPE, buffer_span(&plain), 64);
	(index & 1 ? made_pipe : made_file)(out, buffer_span(index & 2 ? &compressed : &plain));
	buffer_free(&plain);
	buffer_free(&compressed);
	return index < 4;
}

static void report(struct profile *profile, const char *options)
{
	struct snapshot *snapshot = snapshot_new();
	struct reporting reporting;
	struct buffer out = { 0 };

	assert_non_null(snapshot);
	snapshot->processes = task_list_new(0);
	snapshot->users = user_list_new(0);
	snapshot->profile = profile;
	assert_int_equal(reporting_open(&reporting, options, NULL), 0);
	assert_true(query_accept(&reporting.query, snapshot) >= 0);
	assert_int_equal(query_run(&reporting.query), 0);
	report_write(&reporting.query, &reporting.settings->report, true, &out);
	assert_true(utf8_is_valid(buffer_span(&out)) && !span_has(buffer_span(&out), '\033'));
	buffer_free(&out);
	reporting_close(&reporting);
}

static void aggregator_all(struct perf_data *data, struct aggregator *aggregator)
{
	const struct record *next;
	struct error error = { "" };
	int result;

	for (size_t i = 0; i < perf_data_event_count(data); i++)
		assert_int_equal(
			aggregator_add_event(aggregator, perf_data_event(data, i)->name, true), 0);
	while ((result = perf_data_next(data, &next, &error)) > 0) {
		struct record record = *next;

		/* The input must not lead to a file of the machine. */
		if (record.kind == RECORD_MAPPING && span_has(record.mapping.path, '/') &&
		    !span_is(record.mapping.path, "//anon"))
			record.mapping.path = span_of("/nonexistent/a");
		assert_int_equal(aggregator_record(aggregator, &record), 0);
	}
	if (result < 0)
		fuzz_check_message(error.text);
	assert_int_equal(aggregator_settle(aggregator), 0);
}

static void take_perf_data(const struct fuzz_bench *bench, struct span input)
{
	static const char *const ways[] = { "--perf-data x -f text", "--perf-data x -f folded",
					    "--perf-data x -f json --group thread" };
	struct error error = { "" };
	struct perf_data *data;

	if (perf_data_open_bytes(input, &data, &error) < 0) {
		fuzz_check_message(error.text);
		return;
	}

	struct aggregator *aggregator =
		aggregator_new(&(struct symbols_options){ .root = bench->tree->root },
			       perf_data_host(data)->machine);
	aggregator_all(data, aggregator);
	report(aggregator_profile(aggregator, 0), ways[input.length % ARRAY_SIZE(ways)]);
	aggregator_free(aggregator);
	perf_data_close(data);
}

static bool seed_jit_map(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"1000 20 py::f:/a.py\n0x1010 0x8 LazyCompile:*g b.js:1\n1000 0 _ZN1a1bEv\n", NULL
	};

	return fuzz_seed_from(seeds, index, out);
}

/* The first half, and then all of it. */
static void take_jit_map(const struct fuzz_bench *bench, struct span input)
{
	const struct mapping mapping = { .length = UINT64_MAX, .path = span_of("//anon") };
	struct symbols *symbols =
		symbols_new(&(struct symbols_options){ .root = bench->tree->root });
	struct binary *binary = symbols_binary(symbols, MADE_PID, &mapping);

	for (size_t part = 2; part > 0; part--) {
		tree_write_span(bench->tree, (struct span){ input.at, input.length / part },
				"tmp/perf-%d.map", MADE_PID);
		symbols_refresh(symbols);
		for (uint64_t address = 0x1000; address < 0x1030; address += 8) {
			const char *name = symbols_find(symbols, binary, address, address).name;

			if (name && name[0])
				fuzz_check_message(name);
		}
	}
	symbols_free(symbols);
}

static bool seed_eh_frame(size_t index, struct buffer *out)
{
	made_frames_section(out, index ? EM_AARCH64 : EM_X86_64,
			    span_of("\x41\x0e\x10\x86\x02\x0a\x43\x0f\x03\x76\x78\x06\x41\x0b"));
	return index < 2;
}

static void take_eh_frame(const struct fuzz_bench *bench, struct span input)
{
	(void)bench;
	made_frames_check(EM_X86_64, input);
	made_frames_check(EM_AARCH64, input);
}

const struct fuzz_target fuzz_eh_frame = { "eh-frame", seed_eh_frame, take_eh_frame };
const struct fuzz_target fuzz_perf_data = { "perf-data", seed_perf_data, take_perf_data };
const struct fuzz_target fuzz_jit_map = { "jit-map", seed_jit_map, take_jit_map };
