/* What a recording says of itself: its events, its host and its build ids. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/perf/data.h"

#include "data_stream.h"

/* An event has one for each CPU or thread. */
struct event_id {
	uint64_t id;
	unsigned int event;
	uint64_t count; /* as last read by a sample of its group's leader */
};

struct data_header {
	ARRAY_OF(struct perf_data_event) events;
	ARRAY_OF(struct event_id) ids; /* in order */
	void *build_ids;	       /* a tsearch() tree, by path */
	struct perf_data_host host;
	uint32_t cpus; /* 0 where not known */

	bool is_of_directory;
	bool is_unfinished; /* perf was killed, or still runs */
	bool lacks_features;
	bool lacks_user_stacks;
};

/*
 * Leaves the stream at its records. Those of a pipe begin among the header's own, so the first
 * has then been read, and is in `first`; otherwise that has the type 0.
 */
int data_header_read(struct data_header *header, struct data_stream *stream,
		     struct raw_record *first, struct error *error);
void data_header_free(struct data_header *header);

struct event_id *data_header_find_id(const struct data_header *header, uint64_t id);

/* Features are the optional parts of the header. */
enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_EVENT_DESC = 12,
	FEATURE_STAT = 19,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
};

bool data_feature_is_wanted(uint64_t feature);
/* `offset` is for the message. */
int data_feature_add(struct data_header *header, uint64_t feature, struct span bytes,
		     uint64_t offset, struct error *error);

/* Adds the build id to a mapping that has none of its own. */
void data_header_identify(const struct data_header *header, struct mapping *mapping);
