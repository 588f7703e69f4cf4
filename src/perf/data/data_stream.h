/* The records of one file of a recording, in the file's order, with compression undone. */
#pragma once

#include <zstd.h>

#include "proctop/base/error.h"
#include "proctop/base/window.h"
#include "proctop/perf/record.h"

/* The types that perf adds to the kernel's. */
enum {
	TYPE_FIRST_OF_PERF = 64,
	TYPE_ATTR = 64,
	TYPE_TRACING_DATA = 66,
	TYPE_BUILD_ID = 67,
	TYPE_FINISHED_ROUND = 68,
	TYPE_AUXTRACE = 71,
	TYPE_FEATURE = 80,
	TYPE_COMPRESSED = 81,
	TYPE_COMPRESSED2 = 83,
	TYPE_BEYOND_BELIEF = 256,
};

/* A file, or bytes in its place. */
struct data_input {
	struct file_reader file;
	struct window window;
	struct span bytes; /* .at is NULL for a file */
};

/* As file_reader_read(). */
int data_input_read(struct data_input *input, uint64_t offset, size_t length, struct span *bytes);
/* UINT64_MAX for a pipe. */
uint64_t data_input_size(const struct data_input *input);

/* Both return -EINVAL. */
__attribute__((format(printf, 3, 4))) int data_corrupt(struct error *error, uint64_t offset,
						       const char *format, ...);
int data_unreadable(struct error *error, uint64_t offset, int code);

struct raw_record {
	uint32_t type;
	struct span bytes; /* its header too */
};

struct data_stream {
	struct data_input input;
	uint64_t offset;	/* of the next record */
	uint64_t end;		/* of the records; UINT64_MAX where only the file's end tells */
	uint64_t record_offset; /* of the last record, or of the compressed one that completed it */
	bool is_cut_short;
	struct span ahead; /* what has been read from `offset` on */

	ZSTD_DStream *decompressor;
	ZSTD_inBuffer packed;
	bool may_hold_more; /* the decompressor filled all the room that it was given */
	char *room;
	struct span unpacked; /* within `room` */
};

/* 1 and the next record, which lasts until the next call; 0 at the end; or a negative errno. */
int data_stream_next(struct data_stream *stream, struct raw_record *record, struct error *error);
void data_stream_close(struct data_stream *stream);
