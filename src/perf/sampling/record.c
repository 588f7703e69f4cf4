#include "proctop/perf/record.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "proctop/base/array.h"
#include "proctop/base/bytes.h"

/* Spelt out, as the headers of Linux 3.10 lack them. */
enum {
	TYPE_MMAP2 = 10,
	TYPE_LOST_SAMPLES = 13,
	SAMPLE_IDENTIFIER = 1 << 16,
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_SYNTHETIC = 1 << 13,
	MISC_MMAP_DATA = 1 << 13,
	MISC_MMAP_BUILD_ID = 1 << 14,
};

enum {
	WORD = sizeof(uint64_t),
	TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | SAMPLE_IDENTIFIER,
};

struct record_format record_format_of(const struct perf_event_attr *attr)
{
	return (struct record_format){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.period = attr->freq || !attr->sample_period ? 1 : attr->sample_period,
		.register_mask = attr->sample_regs_user,
		.branch_type = attr->branch_sample_type,
		.has_trailer = attr->sample_id_all,
		/* Where threads inherit the group, one id stands for the counts of many. */
		.has_member_counts = attr->sample_type & PERF_SAMPLE_READ && !attr->inherit &&
				     attr->read_format & PERF_FORMAT_GROUP &&
				     attr->read_format & PERF_FORMAT_ID,
	};
}

/* The size of those of the one-word `fields` that are `present`. */
static size_t size_of(uint64_t present, uint64_t fields)
{
	size_t size = 0;

	for (uint64_t left = present & fields; left; left &= left - 1)
		size += WORD;
	return size;
}

static enum cpu_mode mode_of(uint16_t misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return CPU_MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return CPU_MODE_KERNEL;
	default:
		return CPU_MODE_OTHER;
	}
}

static inline void take_task(struct bytes *body, struct record *record)
{
	record->pid = (pid_t)bytes_u32(body);
	record->tid = (pid_t)bytes_u32(body);
}

static inline void take_cpu(struct bytes *body, struct record *record)
{
	record->cpu = (int)bytes_u32(body);
	bytes_u32(body);
}

static inline struct span take_counts(struct bytes *body, uint64_t format)
{
	const uint64_t count = format & PERF_FORMAT_GROUP ? bytes_u64(body) : 1;

	bytes_take(body, size_of(format,
				 PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	return bytes_take_array(body, count, WORD + size_of(format, PERF_FORMAT_ID | FORMAT_LOST));
}

static void skip_branches(struct bytes *body, uint64_t branch_type)
{
	const uint64_t count = bytes_u64(body);

	bytes_take(body, size_of(branch_type, BRANCH_HW_INDEX));
	bytes_take_array(body, count, 3 * WORD + size_of(branch_type, BRANCH_COUNTERS));
}

/* `body` is what follows the chain of callers. State that makes no sense is left out. */
static struct user_state decode_user_state(const struct record_format *format, struct bytes body,
					   const char *chain)
{
	if (format->sample_type & PERF_SAMPLE_RAW)
		bytes_take(&body, bytes_u32(&body));
	if (format->sample_type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, format->branch_type);
	if (bytes_u64(&body) != PERF_SAMPLE_REGS_ABI_64)
		return (struct user_state){ 0 };

	const struct span registers = bytes_take(&body, size_of(format->register_mask, UINT64_MAX));
	const struct span room = bytes_take(&body, bytes_u64(&body));
	const uint64_t copied = room.length ? bytes_u64(&body) : 0;
	if (body.overran || copied > room.length)
		return (struct user_state){ 0 };
	return (struct user_state){ format->register_mask, (uint16_t)(registers.at - chain),
				    (uint16_t)(room.at - chain), (uint16_t)copied };
}

/* The fields after the stack's copy are of no use here, so new ones there do no harm. */
static int decode_sample(const struct record_format *format, struct span bytes,
			 struct record *record)
{
	const uint64_t fields = format->sample_type;
	struct record_sample *sample = &record->sample;
	/* Its own, so that the compiler can keep it in registers. */
	struct bytes *body = &(struct bytes){ bytes, false };

	record->kind = RECORD_SAMPLE;
	bytes_take(body, size_of(fields, SAMPLE_IDENTIFIER));
	sample->address = fields & PERF_SAMPLE_IP ? bytes_u64(body) : 0;
	if (fields & PERF_SAMPLE_TID)
		take_task(body, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time_ns = bytes_u64(body);
	bytes_take(body,
		   size_of(fields, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU)
		take_cpu(body, record);
	sample->period = fields & PERF_SAMPLE_PERIOD ? bytes_u64(body) : format->period;
	if (fields & PERF_SAMPLE_READ)
		take_counts(body, format->read_format);
	sample->stack =
		bytes_take_array(body, fields & PERF_SAMPLE_CALLCHAIN ? bytes_u64(body) : 0, WORD);
	sample->user = (struct user_state){ 0 };
	if (fields & PERF_SAMPLE_REGS_USER && fields & PERF_SAMPLE_STACK_USER)
		sample->user = decode_user_state(format, *body, sample->stack.at);
	return body->overran ? -EBADMSG : 0;
}

struct count_walk count_walk_start(const struct record_format *format, struct span bytes)
{
	const uint64_t before =
		TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
	struct bytes body = { bytes, false };

	bytes_take(&body, sizeof(struct perf_event_header) + size_of(format->sample_type, before));
	return (struct count_walk){ take_counts(&body, format->read_format), format->read_format };
}

bool count_walk_next(struct count_walk *walk, struct member_count *member)
{
	struct bytes entry = { walk->rest, false };

	member->count = bytes_u64(&entry);
	member->id = bytes_u64(&entry);
	bytes_take(&entry, size_of(walk->read_format, FORMAT_LOST));
	walk->rest = entry.rest;
	return !entry.overran;
}

/* Takes the trailer off the end of the body. */
static void decode_trailer(const struct record_format *format, struct bytes *body,
			   struct record *record)
{
	const uint64_t fields = format->has_trailer ? format->sample_type : 0;
	struct bytes trailer = *body;

	body->rest = bytes_take(&trailer, body->rest.length - size_of(fields, TRAILER_FIELDS));
	body->overran = trailer.overran;
	if (fields & PERF_SAMPLE_TID)
		take_task(&trailer, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time_ns = bytes_u64(&trailer);
	bytes_take(&trailer, size_of(fields, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU)
		take_cpu(&trailer, record);
}

static void take_file_identity(struct bytes *body, uint16_t misc, struct mapping *mapping)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		const struct span size = bytes_take(body, sizeof(uint32_t));
		const struct span id = bytes_take(body, BUILD_ID_MOST);

		if (!body->overran)
			mapping->build_id =
				build_id_of((struct span){ id.at, (uint8_t)size.at[0] });
		return;
	}

	const uint32_t major_number = bytes_u32(body);
	const uint32_t minor_number = bytes_u32(body);
	mapping->device = makedev(major_number, minor_number);
	mapping->inode = bytes_u64(body);
	bytes_u64(body); /* the inode's generation */
}

static void decode_mapping(struct perf_event_header header, struct bytes *body,
			   struct record *record)
{
	struct mapping *mapping = &record->mapping;

	take_task(body, record);
	*mapping = (struct mapping){ .start = bytes_u64(body) };
	mapping->length = bytes_u64(body);
	mapping->file_offset = bytes_u64(body);
	if (header.type == TYPE_MMAP2) {
		take_file_identity(body, header.misc, mapping);
		bytes_u64(body); /* protection and flags */
	}
	mapping->path = bytes_string(body, body->rest.length);
	record->kind = header.misc & MISC_MMAP_DATA ? RECORD_OTHER : RECORD_MAPPING;
}

static void decode_name(struct perf_event_header header, struct bytes *body, struct record *record)
{
	record->kind = RECORD_NAME;
	take_task(body, record);
	record->name.text = bytes_string(body, body->rest.length);
	record->name.is_exec = header.misc & MISC_COMM_EXEC;
}

static void decode_fork_or_exit(struct perf_event_header header, struct bytes *body,
				struct record *record)
{
	record->kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record->pid = (pid_t)bytes_u32(body);
	record->fork.parent_pid = (pid_t)bytes_u32(body);
	record->tid = (pid_t)bytes_u32(body);
	record->fork.parent_tid = (pid_t)bytes_u32(body);
	record->fork.is_synthetic = header.misc & MISC_FORK_SYNTHETIC;
}

static void decode_lost(struct perf_event_header header, struct bytes *body, struct record *record)
{
	if (header.type == PERF_RECORD_LOST)
		bytes_u64(body); /* the event's id */
	record->lost_samples = bytes_u64(body);
	/* At its end, perf adds a total with no time, which repeats what the kernel has said. */
	record->kind =
		header.type == PERF_RECORD_LOST || record->time_ns ? RECORD_LOST : RECORD_OTHER;
}

typedef void decode_fn(struct perf_event_header header, struct bytes *body, struct record *record);

static decode_fn *const decoders[] = {
	[PERF_RECORD_MMAP] = decode_mapping,	  [TYPE_MMAP2] = decode_mapping,
	[PERF_RECORD_COMM] = decode_name,	  [PERF_RECORD_FORK] = decode_fork_or_exit,
	[PERF_RECORD_EXIT] = decode_fork_or_exit, [PERF_RECORD_LOST] = decode_lost,
	[TYPE_LOST_SAMPLES] = decode_lost,
};

int record_decode(const struct record_format *format, struct span bytes, struct record *record)
{
	struct bytes body = { bytes, false };
	struct perf_event_header header = { 0 };

	bytes_copy(&body, &header, sizeof header);
	record->kind = RECORD_OTHER;
	record->mode = mode_of(header.misc);
	record->pid = record->tid = record->cpu = -1;
	record->event = 0;
	record->time_ns = 0;
	if (body.overran)
		return -EBADMSG;
	if (header.type == PERF_RECORD_SAMPLE)
		return decode_sample(format, body.rest, record);
	if (header.type >= ARRAY_SIZE(decoders) || !decoders[header.type])
		return 0;

	struct bytes rest = body;
	decode_trailer(format, &rest, record);
	decoders[header.type](header, &rest, record);
	return rest.overran ? -EBADMSG : 0;
}

uint64_t record_event_id(const struct record_format *format, struct span bytes)
{
	const uint64_t fields = format->sample_type;
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const bool is_outermost = fields & SAMPLE_IDENTIFIER;
	struct bytes body = { bytes, false };
	struct perf_event_header header = { 0 };

	bytes_copy(&body, &header, sizeof header);
	if (!(fields & (SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (header.type == PERF_RECORD_SAMPLE)
		bytes_take(&body, is_outermost ? 0 : size_of(fields, before));
	else if (format->has_trailer)
		bytes_take(&body,
			   body.rest.length - WORD - (is_outermost ? 0 : size_of(fields, after)));
	else
		return 0;
	return bytes_u64(&body);
}
