/* A recording into a pipe that nobody reads for a while, as a hung disk would be. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proctop/archive/decoder.h"
#include "proctop/archive/writer.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "support/made_node.h"
#include "support/test.h"

enum {
	SAMPLES = 300
};

struct outcome {
	struct async_call reader;
	int pipe_fd;
	struct buffer bytes;
	int result;
	struct error error;
	char warning[200];
	uint64_t samples;
	unsigned breaks; /* the start is one */
};

static void read_pipe(struct async_call *reader)
{
	struct outcome *outcome = CONTAINER_OF(reader, struct outcome, reader);

	file_read_open(outcome->pipe_fd, SIZE_MAX / 2, &outcome->bytes);
}

static void add_samples(struct writer *writer)
{
	const struct made_node node = { "n1", 20, 50, 1000, 0, NULL };
	struct snapshot *last = NULL;

	for (int64_t i = 0; i < SAMPLES; i++) {
		struct snapshot *next = made_node_sample(&node, (1000 + i) * NS_PER_S, last);

		writer_add(writer, next, 0);
		snapshot_drop(last);
		last = next;
	}
	snapshot_drop(last);
}

static void count_samples(struct outcome *outcome)
{
	struct decoder *decoder = decoder_new();
	struct decoded decoded;

	decoder_feed(decoder, buffer_span(&outcome->bytes));
	while (decoder_next(decoder, &decoded) > 0) {
		outcome->samples++;
		outcome->breaks += decoded.follows_break;
		snapshot_drop(decoded.snapshot);
	}
	decoder_free(decoder);
	buffer_free(&outcome->bytes);
}

/* Standard output is full from the start, and is read only after the last sample. */
static const struct outcome *record_stalled(size_t backlog_limit)
{
	static struct outcome outcome;
	static const char filler[1 << 16];
	const int output_fd = dup(STDOUT_FILENO);
	struct writer *writer = NULL;
	struct store *store = NULL;
	struct error error;
	int warnings[2];
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK) | pipe2(warnings, O_NONBLOCK), 0);
	while (write(ends[1], filler, sizeof filler) > 0)
		continue;
	fcntl(ends[0], F_SETFL, 0);
	dup2(ends[1], STDOUT_FILENO);
	close(ends[1]);
	outcome = (struct outcome){ .reader = { .run = read_pipe, .destroy = async_call_keep },
				    .pipe_fd = ends[0] };
	store_open(&(struct store_options){ .path = "-" }, 0, &store, &error);
	writer_open(store, &(struct writer_options){ 0, backlog_limit, warnings[1] }, &writer);
	add_samples(writer);
	async_call_start(&outcome.reader);
	outcome.result = writer_close(writer, &outcome.error);
	store_close(store, &error);
	dup2(output_fd, STDOUT_FILENO);
	async_call_join(&outcome.reader);
	async_call_drop(&outcome.reader);
	count_samples(&outcome);
	assert_true(read(warnings[0], outcome.warning, sizeof outcome.warning - 1) > 0 ||
		    errno == EAGAIN);
	return &outcome;
}

static void test_a_stall_loses_nothing_while_there_is_room(void **state)
{
	const struct outcome *outcome = record_stalled(1 << 20);

	(void)state;
	assert_int_equal(outcome->result, 0);
	assert_int_equal(outcome->samples, SAMPLES);
	assert_int_equal(outcome->breaks, 1);
	assert_string_equal(outcome->warning, "");
}

static void test_beyond_the_limit_the_loss_is_told_and_is_a_gap(void **state)
{
	const struct outcome *outcome = record_stalled(10000);
	char told[64];

	(void)state;
	assert_in_range(outcome->samples, 3, SAMPLES / 2);
	assert_int_equal(outcome->breaks, 2);
	string_printf(told, sizeof told, "lacks %d samples", (int)(SAMPLES - outcome->samples));
	assert_true(outcome->result < 0);
	assert_non_null(strstr(outcome->error.text, told));
	assert_non_null(strstr(outcome->warning, told));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_stall_loses_nothing_while_there_is_room),
		cmocka_unit_test(test_beyond_the_limit_the_loss_is_told_and_is_a_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
