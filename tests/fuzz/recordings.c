/* The targets that take recordings. They supply the checksums and the compression themselves. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <zstd.h>

#include "app/reporting.h"
#include "archive/format/body_reader.h"
#include "archive/format/body_writer.h"
#include "archive/format/framing.h"
#include "archive/format/wire.h"
#include "archive/random_snapshots.h"
#include "fuzz.h"
#include "proctop/archive/changes.h"
#include "proctop/archive/decoder.h"
#include "proctop/base/checksum.h"

#include "proctop/archive/replay.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/report/account_writer.h"
#include "support/made_node.h"

enum {
	SEED_SAMPLES = 3,
	RANDOM_SNAPSHOTS_SEEDS = 4,
	PIECE_SIZE_BYTES = 2,
};

static void put_number(struct buffer *out, uint64_t number, size_t size)
{
	char bytes[sizeof number];

	wire_store(bytes, size, number);
	buffer_add_span(out, (struct span){ bytes, size });
}

/* Empties `piece`. */
static void put_piece(struct buffer *out, struct buffer *piece)
{
	put_number(out, piece->length, PIECE_SIZE_BYTES);
	buffer_add_span(out, buffer_span(piece));
	buffer_free(piece);
}

static struct span take_piece(struct span *input)
{
	return fuzz_take(input, fuzz_take_number(input, PIECE_SIZE_BYTES));
}

/* In turn a plausible node with a job, and random values in every field. */
static void make_samples(size_t index, struct random_snapshots *random_snapshots)
{
	const struct made_node node = { "n1", MADE_CPUS + 3, 50, 1000, 0, NULL };

	if (index % 2) {
		random_snapshots_make(random_snapshots, index, SEED_SAMPLES, 3,
				      RANDOM_SNAPSHOTS_LIMIT);
		return;
	}
	*random_snapshots = (struct random_snapshots){ .count = SEED_SAMPLES };
	for (size_t i = 0; i < SEED_SAMPLES; i++)
		random_snapshots->snapshots[i] =
			made_node_sample(&node, (1000 + 10 * (int64_t)i) * NS_PER_S,
					 i ? random_snapshots->snapshots[i - 1] : NULL);
}

static const char *take_way(struct span *input)
{
	return reporting_way(fuzz_take_number(input, 1) % reporting_way_count());
}

/* A byte that chooses the report, and then the changes from each snapshot to the next. */
static bool seed_snapshots(size_t index, struct buffer *out)
{
	struct buffer piece = { 0 };
	struct random_snapshots random_snapshots;

	if (!reporting_way(index / 2))
		return false;
	make_samples(index, &random_snapshots);
	put_number(out, index / 2, 1);
	for (size_t i = 0; i < random_snapshots.count; i++) {
		changes_encode(i ? random_snapshots.snapshots[i - 1] : NULL,
			       random_snapshots.snapshots[i], &piece);
		put_piece(out, &piece);
	}
	random_snapshots_free(&random_snapshots);
	return true;
}

static void report(struct reporting *reporting, struct snapshot *snapshot)
{
	struct query *query = &reporting->query;
	struct buffer out = { 0 };

	if (!query->now && snapshot->counters)
		assert_int_equal(query_set_events(query, snapshot->counters->events), 0);
	assert_true(query_accept(query, snapshot) >= 0);
	assert_int_equal(query_run(query), 0);
	if (query->interval.before)
		report_write(query, &reporting->settings->report, true, &out);
	assert_true(utf8_is_valid(buffer_span(&out)) && !span_has(buffer_span(&out), '\033'));
	buffer_free(&out);
}

static void conclude_account(struct account *account)
{
	struct account_result result;
	struct buffer out = { 0 };

	assert_int_equal(account_conclude(account, &(struct account_context){ 0 }, &result), 0);
	for (enum account_format format = ACCOUNT_TEXT; format <= ACCOUNT_JSON; format++)
		account_write(&result, format, &out);
	assert_true(utf8_is_valid(buffer_span(&out)) && !span_has(buffer_span(&out), '\033'));
	buffer_free(&out);
	account_result_free(&result);
	account_free(account);
}

static void take_snapshots(const struct fuzz_bench *bench, struct span input)
{
	struct reporting reporting;
	struct snapshot *snapshot;

	(void)bench;
	assert_int_equal(reporting_open(&reporting, take_way(&input), NULL), 0);

	struct account *account = account_new(&reporting.settings->spec, NULL);
	while (input.length) {
		const struct span changes = take_piece(&input);
		struct body_source source = { .base = reporting.query.now,
					      .rows_allowed = changes.length };

		if (body_read(&source, changes, &snapshot) < 0)
			continue;
		report(&reporting, snapshot);
		if (reporting.query.interval.before)
			assert_int_equal(account_observe(account, &reporting.query), 0);
	}
	conclude_account(account);
	reporting_close(&reporting);
}

/* Each frame is some fields of its header, and its body without compression. */
static bool seed_frames(size_t index, struct buffer *out)
{
	struct buffer piece = { 0 };
	struct random_snapshots random_snapshots;

	if (index >= RANDOM_SNAPSHOTS_SEEDS)
		return false;
	make_samples(index, &random_snapshots);
	put_number(out, index, 1);
	for (size_t i = 0; i < random_snapshots.count; i++) {
		if (!i)
			body_write_schema(&piece);
		changes_encode(i ? random_snapshots.snapshots[i - 1] : NULL,
			       random_snapshots.snapshots[i], &piece);
		put_number(out, i ? FRAME_CHANGES : FRAME_FULL, 1);
		put_number(out, 0, 1);
		put_number(out, i, 1);
		put_number(out, (uint64_t)random_snapshots.snapshots[i]->wall_ns, 8);
		put_number(out, 0, 1);
		put_piece(out, &piece);
	}
	random_snapshots_free(&random_snapshots);
	return true;
}

/* A low `mischief` gives a sound frame. */
static void add_frame(struct span *input, size_t *full_at, struct buffer *out)
{
	struct frame_header header = { .version = FRAME_VERSION };

	header.kind = (uint8_t)fuzz_take_number(input, 1);
	header.run = fuzz_take_number(input, 1);
	header.sequence = (uint32_t)fuzz_take_number(input, 1);
	header.wall_ns = (int64_t)fuzz_take_number(input, 8);

	const uint64_t mischief = fuzz_take_number(input, 1);
	const struct span plain = take_piece(input);
	const size_t room = ZSTD_compressBound(plain.length);
	assert_true(buffer_reserve(out, FRAME_HEADER_SIZE + room));

	char *body = out->bytes + out->length + FRAME_HEADER_SIZE;
	if (header.kind == FRAME_FULL)
		*full_at = out->length;
	header.is_amendment = mischief & 1;
	header.since_full = (uint32_t)(out->length - *full_at + (mischief & 2 ? mischief : 0));
	header.plain_size = (uint32_t)plain.length;
	header.body_size = (uint32_t)ZSTD_compress(body, room, plain.at, plain.length, 1);
	header.body_checksum = checksum_add(0, (struct span){ body, header.body_size });
	frame_header_store(&header, body - FRAME_HEADER_SIZE);
	out->length +=
		frame_size(&header) - (mischief & 4 ? MIN(mischief, frame_size(&header)) : 0);
}

static struct buffer frames_of(struct span input)
{
	struct buffer recording = { 0 };

	for (size_t full_at = 0; input.length;)
		add_frame(&input, &full_at, &recording);
	return recording;
}

static void drain(struct decoder *decoder)
{
	struct decoded one;
	struct error message;

	while (decoder_next(decoder, &one) > 0) {
		if (one.loss.bytes) {
			loss_describe(&one.loss, &message);
			fuzz_check_message(message.text);
		}
		snapshot_drop(one.snapshot);
	}
}

/* As from an agent: the input as it is, for a banner, and then its frames, in small reads. */
static void take_stream(const struct fuzz_bench *bench, struct span input)
{
	const size_t read_size = 1 + 64 * fuzz_take_number(&input, 1);
	struct buffer recording = frames_of(input);
	struct decoder *decoder = decoder_new();

	(void)bench;
	assert_int_equal(decoder_feed(decoder, input), 0);
	for (struct span rest = buffer_span(&recording); rest.length; drain(decoder))
		assert_int_equal(decoder_feed(decoder, fuzz_take(&rest, read_size)), 0);
	decoder_end(decoder);
	drain(decoder);
	decoder_free(decoder);
	buffer_free(&recording);
}

static void seek(struct source *source, int64_t wall_ns, enum seek_kind kind)
{
	struct snapshot *snapshot = NULL;
	int result;

	source->seeker->seek(source, wall_ns, kind);
	do {
		while ((result = source->ops->take(source, &snapshot)) == -EAGAIN)
			poll(&(struct pollfd){ source->ready_fd, POLLIN, 0 }, 1, -1);
		snapshot_drop(result ? NULL : snapshot);
	} while (result == 0 && source->arrival.is_lead_in);
}

static void play(struct source *source, struct event_list *events, const char *way, int null_fd)
{
	struct reporting reporting;
	struct error error = { "" };

	assert_int_equal(reporting_open(&reporting, way, events), 0);
	if (report_run(&reporting.query, source, &reporting.settings->report, null_fd, &error) < 0)
		fuzz_check_message(error.text);
	if (reporting.query.now)
		seek(source, reporting.query.now->wall_ns, SEEK_BACK);
	seek(source, 0, SEEK_FORWARD);
	seek(source, INT64_MAX, SEEK_BACK);
	reporting_close(&reporting);
}

static void take_replay(const struct fuzz_bench *bench, struct span input)
{
	const char *way = take_way(&input);
	struct buffer recording = frames_of(input);
	char path[PATH_MAX + 16];
	const char *const paths[] = { string_printf(path, sizeof path, "%s/r", bench->tree->root) };
	const struct replay_options options = { paths, 1,
						.message_fd =
							open("/dev/null", O_WRONLY | O_CLOEXEC) };
	struct event_list *events = NULL;
	struct error error = { "" };
	struct source *source;

	tree_write_span(bench->tree, buffer_span(&recording), "r");
	if (replay_open(&options, &source, &events, &error) < 0) {
		fuzz_check_message(error.text);
	} else {
		play(source, events, way, options.message_fd);
		source->ops->close(source);
	}
	event_list_drop(events);
	file_close(options.message_fd);
	buffer_free(&recording);
}

const struct fuzz_target fuzz_stream = { "stream", seed_frames, take_stream };
const struct fuzz_target fuzz_snapshots = { "snapshots", seed_snapshots, take_snapshots };
const struct fuzz_target fuzz_replay = { "replay", seed_frames, take_replay };
