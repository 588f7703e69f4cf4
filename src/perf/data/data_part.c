/* Puts the records of one file in order of time. */
#include <errno.h>

#include "data_parts.h"

#define MIB ((size_t)1 << 20)

/*
 * perf empties the CPUs' ring buffers one after another, so a file goes back in time by as much
 * as they hold. It marks the end of each such round, except in a directory.
 */
#define HELD_FOR_ONE_CPU (MIB / 4)
#define HELD_FOR_EACH_CPU (2 * MIB)
#define HELD_BEFORE_FIRST_ROUND (32 * MIB)
#define HELD_AT_MOST (512 * MIB)

enum {
	TYPE_DEFERRED_STACK = 22,
	/* For each file, where the recording does not say. */
	LIKELY_CPUS = 4,
};

void data_parts_set_limits(struct perf_data *data)
{
	const size_t files = MAX(data->parts.count - 1, 1);
	const size_t cpus = MIN(data->header.cpus, HELD_AT_MOST / HELD_FOR_EACH_CPU * files);
	const size_t cpus_each = cpus ? howmany(cpus, files) : LIKELY_CPUS;
	size_t bytes = cpus_each * HELD_FOR_EACH_CPU;

	if (data->parts.count == 1)
		bytes = MAX(bytes, HELD_BEFORE_FIRST_ROUND);
	else if (cpus_each == 1)
		bytes = HELD_FOR_ONE_CPU;
	for (size_t i = 0; i < data->parts.count; i++)
		data->parts.items[i].most_held_bytes = MIN(bytes, HELD_AT_MOST / files);
}

int data_part_blame(const struct perf_data *data, const struct data_part *part, struct error *error)
{
	if (part->number >= 0)
		return error_prefix(error, "%s/data.%d", data->path, part->number);
	return error_prefix(error, "%s%s", data->path, data->is_directory ? "/data" : "");
}

/* A CPU that was emptied early in this round may yet bring records older than those of the next. */
static void end_round(const struct perf_data *data, struct data_part *part)
{
	part->safe_ns = part->last_round_ns;
	part->last_round_ns = part->latest_ns;
	part->most_held_bytes = HELD_AT_MOST / data->parts.count;
}

static struct event_id *find_id(struct perf_data *data, uint64_t id)
{
	if (!data->last_id || data->last_id->id != id)
		data->last_id = data_header_find_id(&data->header, id);
	return data->last_id;
}

static int enqueue(struct perf_data *data, struct data_part *part, const struct record *record)
{
	part->latest_ns = MAX(part->latest_ns, record->time_ns);
	data->late_records += record->time_ns && record->time_ns < part->forced_ns;
	return record_queue_push(&part->queue, record);
}

/* A leader's sample stands for one of each member, which weighs what that has counted since. */
static int enqueue_members(struct perf_data *data, struct data_part *part,
			   const struct record_format *format, struct span bytes,
			   struct record *record)
{
	struct count_walk walk = count_walk_start(format, bytes);
	struct member_count member;
	int result = 0;

	while (!result && count_walk_next(&walk, &member)) {
		struct event_id *id = find_id(data, member.id);

		data->stray_samples += !id;
		if (!id || member.count <= id->count)
			continue;
		record->event = id->event;
		record->sample.period = member.count - id->count;
		id->count = member.count;
		result = enqueue(data, part, record);
	}
	return result;
}

static int take_kernel_record(struct perf_data *data, struct data_part *part,
			      const struct raw_record *raw)
{
	const struct perf_data_event *events = data->header.events.items;
	/* What perf makes up itself has the id 0, and the format of the first event. */
	const uint64_t stated =
		data->header.events.count > 1 ? record_event_id(&events[0].format, raw->bytes) : 0;
	const struct event_id *id = stated ? find_id(data, stated) : NULL;
	const struct record_format *format = &events[id ? id->event : 0].format;
	struct record record;

	if (stated && !id && raw->type == PERF_RECORD_SAMPLE) {
		data->stray_samples++;
		return 0;
	}

	const int result = record_decode(format, raw->bytes, &record);
	if (result < 0 || record.kind == RECORD_OTHER)
		return result;
	record.event = id ? id->event : 0;
	if (record.kind == RECORD_SAMPLE && format->has_member_counts)
		return enqueue_members(data, part, format, raw->bytes, &record);
	return enqueue(data, part, &record);
}

int data_part_take(struct perf_data *data, struct data_part *part, const struct raw_record *raw,
		   struct error *error)
{
	const uint64_t offset = part->stream.record_offset;
	int result = 0;

	if (raw->type == TYPE_DEFERRED_STACK)
		data->header.lacks_user_stacks = true;
	else if (raw->type < TYPE_FIRST_OF_PERF)
		result = take_kernel_record(data, part, raw);
	else if (raw->type == TYPE_FINISHED_ROUND)
		end_round(data, part);
	else if (raw->type == TYPE_AUXTRACE)
		data->has_hardware_trace = true;
	else if (raw->type == TYPE_BUILD_ID)
		return data_feature_add(&data->header, FEATURE_BUILD_ID, raw->bytes, offset, error);

	if (result == -EBADMSG)
		return data_corrupt(error, offset,
				    "a record of type %u needs more than its %zu bytes", raw->type,
				    raw->bytes.length);
	return result < 0 ? data_unreadable(error, offset, result) : 0;
}

static bool is_full(const struct data_part *part)
{
	return part->queue.held_bytes > part->most_held_bytes;
}

/* Reads until something may leave the queue. */
static int fill(struct perf_data *data, struct data_part *part, struct error *error)
{
	struct raw_record raw;
	int result;

	/* Records with no time need no order: they leave at once. */
	do {
		result = data_stream_next(&part->stream, &raw, error);
		part->has_ended = !result;
		if (result <= 0)
			return result;
		result = data_part_take(data, part, &raw, error);
	} while (!result && raw.type != TYPE_FINISHED_ROUND && part->latest_ns && !is_full(part));
	return result;
}

int data_part_advance(struct perf_data *data, struct data_part *part, struct error *error)
{
	for (;;) {
		const bool is_forced = is_full(part);

		part->head = record_queue_pop(
			&part->queue, is_forced || part->has_ended ? UINT64_MAX : part->safe_ns);
		if (is_forced)
			part->forced_ns = part->head->time_ns;
		if (part->head || part->has_ended)
			return 0;
		if (fill(data, part, error) < 0)
			return data_part_blame(data, part, error);
	}
}
