#include "data_header.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "perf/events/builtin.h"
#include "proctop/base/bytes.h"

/* "PERFILE2", as a little-endian machine writes this number. */
#define MAGIC UINT64_C(0x32454c4946524550)

enum {
	PIPE_HEADER_BYTES = 16,
	FILE_HEADER_BYTES = 104,
	SECTION_BYTES = 16,
	LARGEST_ATTR = 4096,
	LARGEST_SECTION = 64 << 20,
	MOST_EVENTS = 16384,
	MOST_IDS = 4 << 20,
	SOFTWARE_DUMMY = 9,
	/* Where the header keeps them. */
	SIZE_AT = 8,
	ATTR_SIZE_AT = 16,
	ATTRS_AT = 24,
	DATA_AT = 40,
};

struct file_section {
	uint64_t offset;
	uint64_t size;
};

struct header_layout {
	uint64_t attr_size; /* with the section of ids that follows each */
	struct file_section attrs;
	struct file_section data;
	uint64_t features; /* the first 64 of their bits */
};

void data_header_free(struct data_header *header)
{
	free(header->events.items);
	free(header->ids.items);
	tdestroy(header->build_ids, free);
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct event_id *)left)->id, ((const struct event_id *)right)->id);
}

struct event_id *data_header_find_id(const struct data_header *header, uint64_t id)
{
	return ARRAY_FIND(&header->ids, &(struct event_id){ .id = id }, compare_ids);
}

/* The names that were typed come last in a file, and so are the first thing to be lost. */
static void name_by_code(const struct perf_event_attr *attr, struct perf_data_event *event)
{
	const uint64_t config = event->core_pmu ? (uint32_t)attr->config : attr->config;
	struct builtin builtin;

	if (event->is_dummy)
		string_printf(event->name, sizeof event->name, "dummy");
	else
		string_printf(event->name, sizeof event->name, "type%u/0x%" PRIx64 "/", attr->type,
			      (uint64_t)attr->config);
	for (size_t i = 0; builtin_at(i, &builtin); i++)
		if (builtin.type == attr->type && builtin.config == config)
			string_printf(event->name, sizeof event->name, "%s", builtin.name);
	if (attr->exclude_kernel != attr->exclude_user)
		string_append(event->name, sizeof event->name, ":%c",
			      attr->exclude_user ? 'k' : 'u');
}

static int add_event(struct data_header *header, struct span attr_bytes, struct span ids,
		     uint64_t offset, struct error *error)
{
	struct perf_event_attr attr = { 0 };
	struct event_id id = { .event = (unsigned int)header->events.count };

	if (header->events.count == MOST_EVENTS ||
	    header->ids.count + ids.length / sizeof id.id > MOST_IDS)
		return data_corrupt(error, offset, "too many events");
	memcpy(&attr, attr_bytes.at, MIN(attr_bytes.length, sizeof attr));

	const bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
	struct perf_data_event event = {
		.format = record_format_of(&attr),
		.core_pmu = is_generic ? (uint32_t)(attr.config >> 32) : 0,
		.is_dummy = attr.type == PERF_TYPE_SOFTWARE && attr.config == SOFTWARE_DUMMY,
	};
	name_by_code(&attr, &event);
	header->lacks_user_stacks |= attr.exclude_callchain_user &&
				     attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
				     !(attr.sample_type & PERF_SAMPLE_STACK_USER);
	if (!ARRAY_PUSH(&header->events, event))
		return data_unreadable(error, offset, ENOMEM);
	for (struct bytes rest = { ids, false }; rest.rest.length >= sizeof id.id;) {
		id.id = bytes_u64(&rest);
		if (!ARRAY_PUSH(&header->ids, id))
			return data_unreadable(error, offset, ENOMEM);
	}
	return 0;
}

static int cut_in_header(struct error *error, uint64_t offset)
{
	return error_set(error,
			 "cut short at offset %" PRIu64 ", within its header: it holds no samples",
			 offset);
}

/* 1 with all of it, 0 where the file ends before it does. */
static int read_section(struct data_input *input, struct file_section section, uint64_t stated_at,
			struct span *bytes, struct error *error)
{
	if (section.size > LARGEST_SECTION || section.offset > INT64_MAX / 2)
		return data_corrupt(error, stated_at, "a section of %" PRIu64 " bytes at %" PRIu64,
				    section.size, section.offset);

	const int result = data_input_read(input, section.offset, (size_t)section.size, bytes);
	return result < 0 ? data_unreadable(error, section.offset, result)
			  : bytes->length == section.size;
}

static int need_section(struct data_input *input, struct file_section section, uint64_t stated_at,
			struct span *bytes, struct error *error)
{
	const int result = read_section(input, section, stated_at, bytes, error);

	if (result)
		return MIN(result, 0);
	return cut_in_header(error, MIN(data_input_size(input), section.offset + bytes->length));
}

static struct file_section take_section(struct bytes *bytes)
{
	const uint64_t offset = bytes_u64(bytes);

	return (struct file_section){ offset, bytes_u64(bytes) };
}

static int read_event(struct data_header *header, struct data_input *input,
		      struct file_section entry, struct error *error)
{
	const uint64_t ids_at = entry.offset + entry.size - SECTION_BYTES;
	struct perf_event_attr attr = { 0 };
	struct bytes bytes = { 0 };
	int result = need_section(input, entry, ATTRS_AT, &bytes.rest, error);

	if (result < 0)
		return result;

	const struct span stated = bytes_take(&bytes, entry.size - SECTION_BYTES);
	const struct file_section ids = take_section(&bytes);
	memcpy(&attr, stated.at, MIN(stated.length, sizeof attr));
	result = need_section(input, ids, ids_at, &bytes.rest, error);
	if (result < 0)
		return result;
	if (header->ids.count * sizeof(uint64_t) + ids.size > data_input_size(input))
		return data_corrupt(error, ids_at, "events that share their ids");
	return add_event(header, (struct span){ (const char *)&attr, sizeof attr }, bytes.rest,
			 entry.offset, error);
}

static int read_events(struct data_header *header, struct data_input *input,
		       const struct header_layout *layout, struct error *error)
{
	const uint64_t size = layout->attr_size;
	int result = 0;

	if (size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || size > LARGEST_ATTR)
		return data_corrupt(error, ATTR_SIZE_AT, "events of %" PRIu64 " bytes each", size);
	if (!layout->attrs.size || layout->attrs.size % size)
		return data_corrupt(error, ATTRS_AT, "a table of events of %" PRIu64 " bytes",
				    layout->attrs.size);
	for (uint64_t at = 0; !result && at < layout->attrs.size; at += size)
		result =
			read_event(header, input,
				   (struct file_section){ layout->attrs.offset + at, size }, error);
	ARRAY_SORT(&header->ids, compare_ids);
	return result;
}

/* 1 if it was there. */
static int read_feature(struct data_header *header, struct data_input *input, unsigned int feature,
			uint64_t entry_at, struct error *error)
{
	struct bytes bytes = { 0 };
	int result = read_section(input, (struct file_section){ entry_at, SECTION_BYTES }, DATA_AT,
				  &bytes.rest, error);

	if (result <= 0)
		return result;

	const struct file_section section = take_section(&bytes);
	if (!data_feature_is_wanted(feature))
		return section.offset + section.size <= data_input_size(input);
	result = read_section(input, section, entry_at, &bytes.rest, error);
	if (result <= 0)
		return result;
	result = data_feature_add(header, feature, bytes.rest, section.offset, error);
	return result < 0 ? result : 1;
}

/* Their table follows the data, with an entry for each bit that is set. */
static int read_features(struct data_header *header, struct data_input *input,
			 const struct header_layout *layout, struct error *error)
{
	uint64_t entry_at = layout->data.offset + layout->data.size;

	for (unsigned int feature = 0; feature < CHAR_BIT * sizeof layout->features; feature++) {
		if (!(layout->features >> feature & 1))
			continue;

		const int result = read_feature(header, input, feature, entry_at, error);
		if (result < 0)
			return result;
		header->lacks_features |= !result;
		entry_at += SECTION_BYTES;
	}
	return 0;
}

static int read_layout(struct data_input *input, struct header_layout *layout, struct error *error)
{
	struct bytes bytes = { 0 };
	const int result = need_section(input, (struct file_section){ 0, FILE_HEADER_BYTES }, 0,
					&bytes.rest, error);

	bytes_take(&bytes, ATTR_SIZE_AT);
	layout->attr_size = bytes_u64(&bytes);
	layout->attrs = take_section(&bytes);
	layout->data = take_section(&bytes);
	take_section(&bytes); /* long out of use */
	layout->features = bytes_u64(&bytes);
	if (!result && (layout->data.offset < FILE_HEADER_BYTES ||
			(layout->data.offset | layout->data.size) > INT64_MAX / 4))
		return data_corrupt(error, DATA_AT, "data of %" PRIu64 " bytes at %" PRIu64,
				    layout->data.size, layout->data.offset);
	return result;
}

static int read_file_header(struct data_header *header, struct data_stream *stream,
			    struct error *error)
{
	struct data_input *input = &stream->input;
	struct data_input start = { 0 };
	struct header_layout layout;
	int result = read_layout(input, &layout, error);

	if (result < 0)
		return result;
	/* perf fills in the size at its end, and writes the features after that. */
	header->is_unfinished = !layout.data.size;
	stream->offset = layout.data.offset;
	stream->end = header->is_unfinished ? UINT64_MAX : layout.data.offset + layout.data.size;

	if (input->file.is_stream) {
		/* The events point back to their ids, and a pipe cannot go back. */
		header->lacks_features = true;
		result = need_section(input, (struct file_section){ 0, layout.data.offset },
				      DATA_AT, &start.bytes, error);
		return result < 0 ? result : read_events(header, &start, &layout, error);
	}
	result = read_events(header, input, &layout, error);
	if (result < 0 || header->is_unfinished)
		return result;
	return read_features(header, input, &layout, error);
}

static int add_pipe_event(struct data_header *header, struct bytes body, uint64_t offset,
			  struct error *error)
{
	struct bytes peek = body;

	bytes_u32(&peek); /* its type */
	const struct span attr = bytes_take(&body, bytes_u32(&peek));
	if (attr.length < PERF_ATTR_SIZE_VER0)
		return data_corrupt(error, offset, "an event of a wrong size");
	return add_event(header, attr, body.rest, offset, error);
}

static int add_pipe_record(struct data_header *header, const struct raw_record *record,
			   uint64_t offset, struct error *error)
{
	struct bytes body = { record->bytes, false };

	bytes_take(&body, sizeof(struct perf_event_header));
	if (record->type == TYPE_ATTR)
		return add_pipe_event(header, body, offset, error);
	if (record->type == TYPE_BUILD_ID)
		return data_feature_add(header, FEATURE_BUILD_ID, record->bytes, offset, error);
	if (record->type != TYPE_FEATURE)
		return 0;

	const uint64_t feature = bytes_u64(&body);
	if (feature == FEATURE_EVENT_DESC)
		ARRAY_SORT(&header->ids, compare_ids);
	return data_feature_add(header, feature, body.rest, offset, error);
}

static int read_pipe_header(struct data_header *header, struct data_stream *stream,
			    struct raw_record *first, struct error *error)
{
	int result;

	stream->offset = PIPE_HEADER_BYTES;
	stream->end = UINT64_MAX;
	while ((result = data_stream_next(stream, first, error)) > 0 &&
	       first->type >= TYPE_FIRST_OF_PERF) {
		result = add_pipe_record(header, first, stream->record_offset, error);
		if (result < 0)
			return result;
	}
	if (result < 0)
		return result;
	if (!result)
		return cut_in_header(error, stream->offset + stream->ahead.length);
	ARRAY_SORT(&header->ids, compare_ids);
	return header->events.count ? 0
				    : data_corrupt(error, stream->record_offset,
						   "a record before any event is described");
}

static int refuse(struct span start, uint64_t magic, struct error *error)
{
	if (!start.length)
		return error_set(
			error,
			"it is empty: it ends at offset 0, where perf record puts its header");
	if (magic == __builtin_bswap64(MAGIC))
		return error_set(error, "unsupported at offset 0: it has the other byte order; "
					"read it on a machine like the one that recorded it");
	if (span_strip_prefix(&start, "PERFFILE"))
		return error_set(error, "unsupported at offset 0: the format of perf before Linux "
					"3.4; record with a newer perf");
	return error_set(
		error,
		"not a perf.data file: no PERFILE2 at offset 0; give what perf record wrote");
}

int data_header_read(struct data_header *header, struct data_stream *stream,
		     struct raw_record *first, struct error *error)
{
	struct span start;
	const int result = data_input_read(&stream->input, 0, PIPE_HEADER_BYTES, &start);
	struct bytes bytes = { start, false };
	const uint64_t magic = bytes_u64(&bytes);
	const uint64_t size = bytes_u64(&bytes);

	first->type = 0;
	if (result < 0)
		return data_unreadable(error, 0, result);
	if (magic != MAGIC)
		return refuse(start, magic, error);
	if (bytes.overran)
		return cut_in_header(error, start.length);
	if (size == PIPE_HEADER_BYTES)
		return read_pipe_header(header, stream, first, error);
	if (size < FILE_HEADER_BYTES || size > LARGEST_ATTR)
		return data_corrupt(error, SIZE_AT, "a header of %" PRIu64 " bytes", size);
	return read_file_header(header, stream, error);
}
