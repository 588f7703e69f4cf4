/* An open recording: one file, or all those of a directory, each put in order on its own. */
#pragma once

#include "proctop/perf/record_queue.h"

#include "data_header.h"

struct data_part {
	int number;    /* the N of "data.N"; -1 for the file with the header */
	uint64_t size; /* of its records; 0 where not known */
	struct data_stream stream;
	bool has_ended;

	struct record_queue queue;
	size_t most_held_bytes;
	uint64_t latest_ns;	/* of all that was read */
	uint64_t last_round_ns; /* `latest_ns` at the end of the last round */
	uint64_t safe_ns;	/* nothing still to be read is earlier */
	uint64_t forced_ns;	/* of the last record that left only because the queue was full */
	const struct record *head;
};

enum {
	MOST_DATA_WARNINGS = 8
};

struct perf_data {
	char path[256];
	bool is_directory;
	bool misses_files;
	struct data_header header;
	ARRAY_OF(struct data_part) parts;

	bool has_started;
	run_heap heads;	       /* `first` is the index of a part */
	struct record mapping; /* the last one given out */
	struct event_id *last_id;

	uint64_t late_records;
	uint64_t stray_samples;
	bool has_hardware_trace;
	struct error warnings[MOST_DATA_WARNINGS];
	size_t warning_count;
};

/* Puts the name of the part's file before the text. */
int data_part_blame(const struct perf_data *data, const struct data_part *part,
		    struct error *error);

int data_part_take(struct perf_data *data, struct data_part *part, const struct raw_record *raw,
		   struct error *error);

/* Sets `head` to the part's next record in order of time, or to NULL. */
int data_part_advance(struct perf_data *data, struct data_part *part, struct error *error);

/* How much each part may hold back to put it in order. */
void data_parts_set_limits(struct perf_data *data);
