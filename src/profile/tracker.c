#include "tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "proc_maps.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* The rings hold about this much. Where one read has hung, others often do. */
#define MAPS_PATIENCE_NS (2 * NS_PER_S)
#define MAPS_HURRIED_NS (50 * NS_PER_MS)

enum {
	IMAGE_LIMIT = 1 << 16,
};

void tracker_free(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->stuck_count; i++)
		async_call_drop(&tracker->stuck[i]->call);
	for (size_t i = 0; i < tracker->images.count; i++)
		text_drop(tracker->images.items[i].path);
	free(tracker->images.items);
	free(tracker->image_places.entries);
	address_spaces_free(&tracker->spaces);
}

static void note_shortage(struct tracker *tracker)
{
	error_set(&tracker->warning,
		  "too many threads or mappings, or too little memory: some names stay unknown");
}

static int image_for(struct tracker *tracker, pid_t pid, const struct mapping *mapping)
{
	struct image image = { symbols_binary(tracker->symbols, pid, mapping), NULL };
	const struct lookup_key key = { (uintptr_t)image.binary, 0 };
	const int place = lookup_find(&tracker->image_places, key);
	struct span path = mapping->path;

	if (place != LOOKUP_MISSING)
		return place;
	span_strip_suffix(&path, " (deleted)");
	if (!image.binary || tracker->images.count == IMAGE_LIMIT ||
	    !ARRAY_RESERVE(&tracker->images, tracker->images.count + 1) ||
	    !(image.path = text_new(path.length ? path : span_of("//anon"))) ||
	    !lookup_add(&tracker->image_places, key, tracker->images.count)) {
		text_drop(image.path);
		return -ENOMEM;
	}
	tracker->images.items[tracker->images.count] = image;
	return (int)tracker->images.count++;
}

static void map(struct tracker *tracker, struct address_space *space, const struct mapping *mapping)
{
	const int image = image_for(tracker, space->pid, mapping);
	const struct area area = { mapping->start, mapping->start + mapping->length,
				   mapping->file_offset, (uint32_t)image };

	if (image < 0 || address_spaces_map(&tracker->spaces, space, area) < 0)
		note_shortage(tracker);
}

static void finish_reading(struct tracker *tracker, struct maps_reading *reading)
{
	struct address_space *space = address_spaces_find(&tracker->spaces, reading->pid);
	struct mapping mapping;

	if (error_is_denial(reading->result))
		error_set(&tracker->warning,
			  "no function names in PID %d: only its owner and root may read its maps",
			  reading->pid);
	for (struct span rest = buffer_span(&reading->lines); space && rest.length;)
		if (maps_parse_line(span_cut(&rest, '\n'), &mapping))
			map(tracker, space, &mapping);
	async_call_drop(&reading->call);
}

static void read_mappings(struct tracker *tracker, const struct address_space_thread *thread)
{
	const int64_t patience_ns = tracker->stuck_count ? MAPS_HURRIED_NS : MAPS_PATIENCE_NS;
	struct maps_reading *reading = tracker->stuck_count < TRACKER_STUCK_LIMIT
					       ? maps_reading_start(thread->space->pid, thread->tid)
					       : NULL;

	if (!reading)
		note_shortage(tracker);
	else if (async_call_await(&reading->call, patience_ns))
		finish_reading(tracker, reading);
	else
		tracker->stuck[tracker->stuck_count++] = reading;
}

void tracker_catch_up(struct tracker *tracker)
{
	for (size_t i = tracker->stuck_count; i--;) {
		if (!async_call_is_done(&tracker->stuck[i]->call))
			continue;
		finish_reading(tracker, tracker->stuck[i]);
		tracker->stuck[i] = tracker->stuck[--tracker->stuck_count];
	}
}

void tracker_warn(const struct tracker *tracker, struct profile *profile)
{
	char text[128];

	if (tracker->stuck_count)
		profile_warn(
			profile,
			string_printf(text, sizeof text,
				      "no function names in PID %d while its maps do not answer",
				      tracker->stuck[0]->pid));
	if (tracker->warning.text[0])
		profile_warn(profile, tracker->warning.text);
}

/* Where there is none to be had, the same stand-ins as perf's. */
static struct text *find_name(const struct tracker *tracker, pid_t pid, pid_t tid)
{
	char path[64];
	char name[64];

	string_printf(path, sizeof path, "/proc/%d/task/%d/comm", pid, tid);
	if (!tid)
		return text_new(span_of("swapper"));
	if (!tracker->is_live || file_read_value(AT_FDCWD, path, name, sizeof name) < 0)
		string_printf(name, sizeof name, ":%d", tid);
	return text_new(span_of(name));
}

struct address_space_thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid)
{
	struct address_space_thread *thread = address_spaces_thread(&tracker->spaces, pid, tid);

	if (!thread) {
		note_shortage(tracker);
		return NULL;
	}

	struct address_space *space = thread->space;
	if (!space->is_known && tracker->is_live && pid > 0)
		read_mappings(tracker, thread);
	space->is_known = true;
	if (!thread->name)
		thread->name = find_name(tracker, pid, tid);
	if (!space->name)
		space->name = find_name(tracker, pid, pid);
	if (thread->name && space->name)
		return thread;
	note_shortage(tracker);
	return NULL;
}

static void rename_thread(struct tracker *tracker, struct address_space_thread *thread,
			  struct span name)
{
	if (text_update(&thread->name, name) < 0 ||
	    (thread->tid == thread->space->pid && text_update(&thread->space->name, name) < 0))
		note_shortage(tracker);
	thread->placed_in = 0;
}

static void follow_name(struct tracker *tracker, const struct record *record)
{
	struct address_space_thread *thread =
		address_spaces_thread(&tracker->spaces, record->pid, record->tid);

	if (!thread) {
		note_shortage(tracker);
		return;
	}
	rename_thread(tracker, thread, record->name.text);
	if (!record->name.is_exec)
		return;
	/* Any thread may exec, and then takes the id of the main one, which has just ended. */
	thread->has_ended = false;
	thread->space->is_known = true;
	address_spaces_copy(&tracker->spaces, thread->space, NULL);
}

static void follow_fork(struct tracker *tracker, const struct record *record)
{
	const struct record_fork *fork = &record->fork;
	const struct address_space_thread *parent =
		fork->is_synthetic ? NULL
				   : tracker_thread(tracker, fork->parent_pid, fork->parent_tid);
	struct text *name = text_hold(parent ? parent->name : NULL);
	struct address_space_thread *child =
		address_spaces_thread(&tracker->spaces, record->pid, record->tid);

	if (child)
		child->has_ended = false;
	if (child && name)
		rename_thread(tracker, child, span_of(name->chars));
	if (child && name && record->pid != fork->parent_pid) {
		child->space->is_known = true;
		if (address_spaces_copy(&tracker->spaces, child->space,
					address_spaces_find(&tracker->spaces, fork->parent_pid)) <
		    0)
			note_shortage(tracker);
	}
	text_drop(name);
}

static void follow_mapping(struct tracker *tracker, const struct record *record)
{
	if (record->mode == CPU_MODE_KERNEL)
		symbols_map_kernel(tracker->symbols, &record->mapping);
	if (record->mode != CPU_MODE_USER)
		return;

	const struct address_space_thread *thread =
		tracker_thread(tracker, record->pid, record->tid);
	if (thread)
		map(tracker, thread->space, &record->mapping);
}

void tracker_follow(struct tracker *tracker, const struct record *record)
{
	if (record->kind == RECORD_MAPPING)
		follow_mapping(tracker, record);
	else if (record->kind == RECORD_NAME)
		follow_name(tracker, record);
	else if (record->kind == RECORD_FORK)
		follow_fork(tracker, record);
	else if (record->kind == RECORD_EXIT)
		address_spaces_end_thread(&tracker->spaces, record->tid);
}
