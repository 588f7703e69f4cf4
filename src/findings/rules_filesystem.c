/* The rule about a file system that is about to fill while processes write to it. */
#include <inttypes.h>
#include <stdlib.h>

#include "proctop/base/buffer.h"
#include "proctop/derive/filesystems.h"
#include "proctop/derive/rates.h"
#include "rules.h"

/* Bytes a second. Only a process that writes so much has its descriptors walked. */
#define LEAST_WRITING (64.0 * 1024)

static const struct hysteresis soon_s = { 600, 900 };
static const struct hysteresis soon_from_use = { 80, 75 };
static const struct hysteresis very_soon_s = { 60, 120 }; /* however empty it is */
static const struct hysteresis nearly_full_use = { 98, 97 };
/* With more left than this, a large file system is not nearly full. */
static const double ample[] = { [FS_SPACE] = 2.0 * GIB, [FS_INODES] = 20000 };

/* One process, and one of the file systems on which it has a file open for writing. */
struct fs_writer {
	const struct entity *filesystem;
	const struct entity *job; /* NULL outside jobs */
	const struct task *process;
	double bytes_per_s;
};

typedef ARRAY_OF(struct fs_writer) writer_array;

/* Writes that fail are counted as calls, and not as bytes. */
static bool is_writing(const struct interval *interval, const struct member *member,
		       double *bytes_per_s)
{
	*bytes_per_s = MAX(task_rate(interval, member, FIELD_WRITE).number,
			   task_rate(interval, member, FIELD_DISK_WRITE).number);
	return *bytes_per_s >= LEAST_WRITING ||
	       (*bytes_per_s == 0 && task_rate(interval, member, FIELD_WRITE_OPS).number > 0);
}

static void add_writers(const struct snapshot *now, const struct task *process, double bytes_per_s,
			writer_array *writers)
{
	const struct entity_list *list = now->lists[LIST_FILESYSTEMS];
	const struct span devices = span_of(text_chars(process->texts[TEXT_WRITES_TO]));
	char device[24];

	for (size_t i = 0; list && devices.length && i < list->all.count; i++) {
		const struct entity *filesystem = &list->all.items[i];
		const struct fs_writer writer = { filesystem, snapshot_job(now, process), process,
						  bytes_per_s };

		if (span_lists(devices, string_printf(device, sizeof device, "%" PRIu64,
						      filesystem->fields[FILESYSTEM_DEVICE])))
			(void)ARRAY_PUSH(writers, writer);
	}
}

/* A job's writers share a finding, and so do those of one user outside jobs. */
static uint64_t group_of(const struct fs_writer *writer)
{
	const uint64_t owner = writer->job ? span_hash(span_of(text_chars(writer->job->name)))
					   : (uint64_t)writer->process->fields[FIELD_UID];

	return hash_mix(hash_mix(1, writer->filesystem->fields[FILESYSTEM_DEVICE]), owner) | 2;
}

static int compare_writers(const void *left, const void *right)
{
	const struct fs_writer *a = left;
	const struct fs_writer *b = right;

	if (group_of(a) != group_of(b))
		return COMPARE(group_of(a), group_of(b));
	return a->bytes_per_s != b->bytes_per_s ? COMPARE(b->bytes_per_s, a->bytes_per_s)
						: COMPARE(a->process->id.pid, b->process->id.pid);
}

static bool fills_soon(const struct rule_context *context, struct finding_subject subject,
		       struct fs_room room)
{
	const bool is_high =
		room.use.number >= rule_context_threshold(context, subject, soon_from_use);

	return value_is_known(room.time_to_full) && room.left.number > 0 &&
	       room.time_to_full.number <=
		       rule_context_threshold(context, subject, is_high ? soon_s : very_soon_s);
}

static bool report(struct rule_context *context, struct finding_subject subject,
		   const struct entity *filesystem, enum fs_resource resource)
{
	const struct fs_room room = filesystem_room(filesystem, resource);
	const bool is_space = resource == FS_SPACE;
	const bool is_soon = fills_soon(context, subject, room);
	const struct label left =
		is_space ? bytes(room.left.number) : units_count(room.left.number);
	const struct label total =
		is_space ? bytes(room.total.number) : units_count(room.total.number);
	char outlook[64] = "";

	if (!is_soon &&
	    (room.use.number < rule_context_threshold(context, subject, nearly_full_use) ||
	     room.left.number > ample[resource]))
		return false;
	if (is_soon)
		string_printf(outlook, sizeof outlook, " and is full in %s at this pace",
			      units_duration(MAX(room.time_to_full.number, 1)).text);

	struct pending_finding *pending = rule_context_report(
		context, subject,
		is_space ? "make room there, or write elsewhere"
			 : "remove files there, or write fewer and larger ones",
		"writes to %s, which has %s of %s%s left%s", name_of_mount(filesystem).text,
		left.text, total.text, is_space ? "" : " inodes", outlook);
	pending_finding_set(pending, is_space ? NUMBER_FS_AVAILABLE : NUMBER_INODES_FREE,
			    room.left.number);
	pending_finding_set(pending, is_space ? NUMBER_FS_SIZE : NUMBER_INODES, room.total.number);
	if (is_soon)
		pending_finding_set(pending, NUMBER_TIME_TO_LIMIT, room.time_to_full.number);
	return true;
}

/* They share a file system and a group, and the busiest is first. */
static void examine_group(struct rule_context *context, const struct fs_writer *writers,
			  size_t count)
{
	const struct finding_subject subject = { writers->process,
						 writers->job || count > 1 ? group_of(writers) : 0,
						 writers->job };

	/* A lone process has one finding, whatever the number of its file systems. */
	for (size_t i = 0; !subject.group && i < context->present.all.count; i++)
		if (context->present.all.items[i].finding.kind == context->kind &&
		    context->present.all.items[i].process == subject.process)
			return;
	if (!report(context, subject, writers->filesystem, FS_SPACE))
		report(context, subject, writers->filesystem, FS_INODES);
}

void rule_filesystem_full(struct rule_context *context)
{
	writer_array writers = { 0 };

	for (size_t i = 0; i < context->active.count; i++) {
		const struct member *member = &context->active.items[i];
		double bytes_per_s;

		if (!is_writing(context->interval, member, &bytes_per_s))
			continue;
		rule_context_want(context, member->process,
				  PROC_FILE(FROM_IO) | PROC_FILE(FROM_WRITES_TO));
		add_writers(context->interval->now, member->process, bytes_per_s, &writers);
	}
	ARRAY_SORT(&writers, compare_writers);
	for (size_t first = 0, end = 0; first < writers.count; first = end) {
		while (end < writers.count &&
		       group_of(&writers.items[end]) == group_of(&writers.items[first]))
			end++;
		examine_group(context, &writers.items[first], end - first);
	}
	free(writers.items);
}
