/* Each allocation of the query, the writers, the recorder, replay and profiles fails in turn. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "app/modes/recorder.h"
#include "perf/made_data.h"
#include "proctop/archive/replay.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/profile/file.h"
#include "proctop/report/batch_loop.h"
#include "reporting.h"
#include "support/alloc_fail.h"
#include "support/made_node.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	SAMPLES = 3
};

struct trial {
	struct tree *tree;
	const char *options;
	struct snapshot *samples[SAMPLES];
	struct buffer out;
	struct error error;
};

/* Leaves what it made in `out`, or fails with words in `error`. */
typedef int attempt_fn(struct trial *trial);

static int set_up(void **state)
{
	static struct trial trial;
	const struct made_node node = { "n1", MADE_CPUS + 2, 50, 1000, 0, NULL };

	trial = (struct trial){ .tree = tree_new() };
	for (size_t i = 0; i < SAMPLES; i++)
		trial.samples[i] = made_node_sample(&node, (1000 + 10 * (int64_t)i) * NS_PER_S,
						    i ? trial.samples[i - 1] : NULL);
	*state = &trial;
	return 0;
}

static int tear_down(void **state)
{
	struct trial *trial = *state;

	for (size_t i = 0; i < SAMPLES; i++)
		snapshot_drop(trial->samples[i]);
	buffer_free(&trial->out);
	tree_free(trial->tree);
	return 0;
}

/* How many values say that they are not whole. */
static size_t marks_in(struct span text)
{
	size_t count = 0;

	for (; text.length; text.at++, text.length--) {
		struct span rest = text;

		count += span_strip_prefix(&rest, "pending") ||
			 span_strip_prefix(&rest, "partial") || span_strip_prefix(&rest, "+") ||
			 span_strip_prefix(&rest, "...");
	}
	return count;
}

/* It is the truth, or has a mark that the truth lacks. Only an error ends it early. */
static void check_outcome(const struct trial *trial, int result, struct span truth, int turn)
{
	struct span out = buffer_span(&trial->out);

	if (result < 0 && !strstr(trial->error.text, "memory"))
		fail_msg("%s, allocation %d: says '%s'", trial->options, turn, trial->error.text);
	if (marks_in(out) > marks_in(truth))
		return;
	while (out.length || (result >= 0 && truth.length)) {
		const struct span word = span_word(&out);
		const struct span true_word = span_word(&truth);

		if (result < 0 && !word.length)
			return;
		if (word.length != true_word.length ||
		    memcmp(word.at, true_word.at, word.length) != 0)
			fail_msg("%s, allocation %d: '%.*s' in place of '%.*s'", trial->options,
				 turn, SPAN_ARG(word), SPAN_ARG(true_word));
	}
}

/* Either all of the truth, or a part of it and an error that names memory. */
static void starve(struct trial *trial, attempt_fn *attempt, bool lasts)
{
	struct buffer truth = { 0 };
	bool has_failed = true;
	int turn = 0;

	assert_int_equal(attempt(trial), 0);
	buffer_add_span(&truth, buffer_span(&trial->out));
	assert_true(truth.length > 0);
	for (alloc_fail_lasts = lasts; has_failed; turn++) {
		buffer_clear(&trial->out);
		trial->error.text[0] = '\0';
		alloc_fail_allocations = 0;
		alloc_fail_doomed = turn;

		const int result = attempt(trial);
		alloc_fail_doomed = -1;
		has_failed = alloc_fail_allocations > turn;
		check_outcome(trial, result, buffer_span(&truth), turn);
	}
	assert_true(turn > 10);
	buffer_clear(&trial->out);
	buffer_free(&truth);
}

static int tell_of(struct trial *trial, int result)
{
	if (result == -ENOMEM && !trial->error.text[0])
		error_set(&trial->error, "out of memory");
	return MIN(result, 0);
}

static int write_report(struct trial *trial, struct reporting *reporting)
{
	struct buffer report = { 0 };

	report_write(&reporting->query, &reporting->settings->report, true, &report);

	const bool has_failed = report.failed;
	if (!has_failed)
		buffer_add_span(&trial->out, buffer_span(&report));
	buffer_free(&report);
	return has_failed ? -ENOMEM : 0;
}

static int query_and_write(struct trial *trial)
{
	struct reporting reporting;
	int result = reporting_open(&reporting, trial->options, NULL);

	for (size_t i = 0; i < SAMPLES && result >= 0; i++)
		result = query_accept(&reporting.query, snapshot_hold(trial->samples[i]));
	if (result >= 0)
		result = query_run(&reporting.query);
	if (result >= 0)
		result = write_report(trial, &reporting);
	reporting_close(&reporting);
	return tell_of(trial, result);
}

static void test_every_view_and_format(void **state)
{
	struct trial *trial = *state;

	for (size_t i = 0; (trial->options = reporting_way(i)); i++) {
		starve(trial, query_and_write, false);
		starve(trial, query_and_write, true);
	}
}

/* Outside the failure. */
static void read_result(struct trial *trial, const char *name)
{
	alloc_fail_doomed = -1;

	const int count = alloc_fail_allocations;
	assert_int_equal(file_read(trial->tree->fd, name, SIZE_MAX / 2, &trial->out), 0);
	alloc_fail_allocations = count;
}

static int open_output(const struct trial *trial)
{
	return openat(trial->tree->fd, "out", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

static int replay(struct trial *trial)
{
	char path[PATH_MAX + 16];
	const char *const paths[] = { string_printf(path, sizeof path, "%s/r", trial->tree->root) };
	const int fd = open_output(trial);
	const struct replay_options options = { paths, 1, .message_fd = fd };
	struct event_list *events = NULL;
	struct reporting reporting;
	struct source *source;
	int result = replay_open(&options, &source, &events, &trial->error);

	if (result == 0) {
		result = reporting_open(&reporting, trial->options, events);
		if (result == 0)
			result = report_run(&reporting.query, source, &reporting.settings->report,
					    fd, &trial->error);
		reporting_close(&reporting);
		source->ops->close(source);
	}
	event_list_drop(events);
	file_close(fd);
	read_result(trial, "out");
	return tell_of(trial, result);
}

/* A frame that could not be made is tried again, as the next sample would be. */
static int record(struct trial *trial)
{
	struct reporting reporting;
	struct app app = { .output_fd = -1 };
	int result = reporting_open(&reporting, "-f csv", NULL);

	app.query = reporting.query;
	app.settings = reporting.settings;
	unlinkat(trial->tree->fd, "r", 0);
	if (result == 0) {
		string_printf(app.settings->record, PATH_MAX, "%s/r", trial->tree->root);
		result = recorder_open(&app) == EXIT_DONE ? 0 : -ENOMEM;
	}
	for (size_t i = 0; i < SAMPLES && result >= 0; i++) {
		struct sink *sink = app.settings->report.recorder;

		result = query_accept(&app.query, snapshot_hold(trial->samples[i]));
		if (result >= 0 && (result = sink->take(sink, &app.query, false)) == -ENOMEM)
			result = sink->take(sink, &app.query, false);
	}
	if (app.settings && app.settings->report.recorder)
		result = recorder_close(&app, result);
	reporting.query = app.query;
	reporting_close(&reporting);
	alloc_fail_doomed = -1;
	trial->error = app.error;
	if (result < 0)
		return tell_of(trial, result);

	const int count = alloc_fail_allocations;
	assert_int_equal(replay(trial), 0);
	alloc_fail_allocations = count;
	return 0;
}

static void test_recording_and_replay(void **state)
{
	struct trial *trial = *state;

	trial->options = "-f json";
	starve(trial, record, false);
	starve(trial, replay, false);
	starve(trial, replay, true);
}

static int read_profile(struct trial *trial)
{
	char path[PATH_MAX + 16];
	const int fd = open_output(trial);
	struct reporting reporting;
	struct source *source;
	int result = reporting_open(&reporting, trial->options, NULL);

	string_printf(path, sizeof path, "%s/perf.data", trial->tree->root);
	if (result == 0 && (result = profile_file_open(path, false, &source, &trial->error)) == 0) {
		result = report_read_file(&reporting.query, source, &trial->error);
		if (result == 0 && reporting.query.now->profile->warnings.count)
			result = error_set(&trial->error, "%s",
					   reporting.query.now->profile->warnings.items[0]->chars);
		if (result == 0)
			result = report_run(&reporting.query, source, &reporting.settings->report,
					    fd, &trial->error);
		source->ops->close(source);
	}
	reporting_close(&reporting);
	file_close(fd);
	read_result(trial, "out");
	return tell_of(trial, result);
}

static void test_a_profile(void **state)
{
	struct trial *trial = *state;
	struct buffer records = { 0 };
	struct buffer file = { 0 };

	for (uint64_t time_ns = 1; time_ns < 4; time_ns++)
		made_sample(&records, MADE_CLOCK, time_ns);
	made_file(&file, buffer_span(&records));
	tree_write_span(trial->tree, buffer_span(&file), "perf.data");
	buffer_free(&records);
	buffer_free(&file);
	trial->options = "--perf-data x -f folded";
	starve(trial, read_profile, false);
	starve(trial, read_profile, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_every_view_and_format, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_recording_and_replay, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_a_profile, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
