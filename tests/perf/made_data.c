#include "made_data.h"

#include "perf/data/data_header.h"
#include "support/test.h"

static const struct {
	uint64_t id;
	uint64_t config;
} events[] = {
	{ MADE_CLOCK, PERF_COUNT_SW_CPU_CLOCK },
	{ MADE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS },
};

static void add_word(struct buffer *out, uint64_t word)
{
	buffer_add_span(out, (struct span){ (const char *)&word, sizeof word });
}

uint64_t made_pair(uint32_t first, uint32_t second)
{
	const uint32_t halves[] = { first, second };
	uint64_t word;

	memcpy(&word, halves, sizeof word);
	return word;
}

uint64_t made_text(const char *text)
{
	uint64_t word = 0;

	memcpy(&word, text, strnlen(text, sizeof word));
	return word;
}

void made_record(struct buffer *out, uint32_t type, uint16_t misc, struct span body)
{
	const struct perf_event_header header = { type, misc,
						  (uint16_t)(sizeof header + body.length) };

	buffer_add_span(out, (struct span){ (const char *)&header, sizeof header });
	buffer_add_span(out, body);
}

void made_sample(struct buffer *out, uint64_t id, uint64_t time_ns)
{
	MADE_RECORD(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, id, 0x1234,
		    made_pair(MADE_PID, MADE_PID), time_ns);
}

void made_mapping(struct buffer *out, uint64_t time_ns)
{
	const uint64_t task = made_pair(MADE_PID, MADE_PID);

	MADE_RECORD(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, task, 0x1000, 0x1000, 0,
		    made_text("/bin/a"), task, time_ns, MADE_CLOCK);
}

void made_round(struct buffer *out)
{
	made_record(out, TYPE_FINISHED_ROUND, 0, span_of(""));
}

static void add_chunk(struct buffer *out, uint32_t type, struct span chunk)
{
	struct buffer body = { 0 };

	if (type == TYPE_COMPRESSED2)
		add_word(&body, chunk.length);
	buffer_add_span(&body, chunk);
	if (type == TYPE_COMPRESSED2)
		buffer_repeat(&body, '\0', -chunk.length % sizeof(uint64_t));
	made_record(out, type, 0, buffer_span(&body));
	made_round(out);
	buffer_free(&body);
}

void made_compressed(struct buffer *out, uint32_t type, struct span records, size_t chunk_bytes)
{
	ZSTD_CStream *compressor = ZSTD_createCStream();
	struct buffer packed = { 0 };

	assert_true(buffer_reserve(&packed, 2 * records.length + 4096));

	ZSTD_outBuffer room = { packed.bytes, packed.capacity, 0 };
	ZSTD_inBuffer input = { records.at, 0, 0 };
	/* Blocks of this size end in the middle of a record. */
	while (input.size < records.length) {
		input.size = MIN(input.size + 3 * chunk_bytes + 1, records.length);
		assert_int_equal(ZSTD_compressStream2(compressor, &room, &input, ZSTD_e_flush), 0);
	}
	for (size_t at = 0; at < room.pos; at += chunk_bytes)
		add_chunk(out, type,
			  (struct span){ packed.bytes + at, MIN(chunk_bytes, room.pos - at) });
	ZSTD_freeCStream(compressor);
	buffer_free(&packed);
}

static void add_attr(struct buffer *out, uint64_t config)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = config,
		.sample_period = MADE_PERIOD,
		.sample_type = MADE_FIELDS,
		.sample_id_all = 1,
	};

	buffer_add_span(out, (struct span){ (const char *)&attr, attr.size });
}

static void add_build_id(struct buffer *out)
{
	char body[40] = "pid.abcdefgh";

	body[24] = 8; /* its length */
	memcpy(body + 28, "/bin/a", sizeof "/bin/a");
	made_record(out, TYPE_BUILD_ID, PERF_RECORD_MISC_USER | 1 << 15,
		    (struct span){ body, sizeof body });
}

void made_file(struct buffer *out, struct span records)
{
	const uint64_t ids_at = 104;
	const uint64_t entry_bytes = PERF_ATTR_SIZE_VER0 + 16;
	const uint64_t header[13] = {
		made_text("PERFILE2"),
		sizeof header,
		entry_bytes,
		ids_at + 16,
		2 * entry_bytes,
		MADE_RECORDS_AT,
		records.length,
		0,
		0,
		1 << FEATURE_BUILD_ID,
	};

	buffer_add_span(out, (struct span){ (const char *)header, sizeof header });
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		add_word(out, events[i].id);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		add_attr(out, events[i].config);
		add_word(out, ids_at + i * sizeof(uint64_t));
		add_word(out, sizeof(uint64_t));
	}
	buffer_add_span(out, records);
	add_word(out, out->length + 16);
	add_word(out, 48);
	add_build_id(out);
}

void made_pipe(struct buffer *out, struct span records)
{
	add_word(out, made_text("PERFILE2"));
	add_word(out, 16);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct buffer body = { 0 };

		add_attr(&body, events[i].config);
		add_word(&body, events[i].id);
		made_record(out, TYPE_ATTR, 0, buffer_span(&body));
		buffer_free(&body);
	}
	add_build_id(out);
	buffer_add_span(out, records);
}
