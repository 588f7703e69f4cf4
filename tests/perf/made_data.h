/* Makes perf records and perf.data files, byte by byte. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/perf/record.h"

/* The fields of the records that made_sample() and made_mapping() write. */
#define MADE_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	MADE_PID = 7,
	/* The ids of a file's two events. */
	MADE_CLOCK = 11,
	MADE_FAULTS = 12,
	MADE_PERIOD = 1000,
};

/* The body is a list of 64-bit words. */
#define MADE_RECORD(out, type, misc, ...)                                           \
	made_record(out, type, misc,                                                \
		    (struct span){ (const char *)(const uint64_t[]){ __VA_ARGS__ }, \
				   sizeof((const uint64_t[]){ __VA_ARGS__ }) })

/* Two 32-bit fields as one word. */
uint64_t made_pair(uint32_t first, uint32_t second);
/* Up to eight characters as one word. */
uint64_t made_text(const char *text);

void made_record(struct buffer *out, uint32_t type, uint16_t misc, struct span body);
void made_sample(struct buffer *out, uint64_t id, uint64_t time_ns);
/* Of "/bin/a". */
void made_mapping(struct buffer *out, uint64_t time_ns);
void made_round(struct buffer *out);

/* As one zstd stream that never ends, cut anywhere into records of that type, with rounds between.
 */
void made_compressed(struct buffer *out, uint32_t type, struct span records, size_t chunk_bytes);

/* Both hold a build id for "/bin/a", which is the bytes "abcdefgh". */
void made_file(struct buffer *out, struct span records);
void made_pipe(struct buffer *out, struct span records);

/* Where made_file() puts things. */
enum {
	MADE_DATA_SIZE_AT = 48,
	MADE_RECORDS_AT = 104 + 2 * (8 + PERF_ATTR_SIZE_VER0 + 16),
};
