#include "address_spaces.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct address_space *address_spaces_find(const struct address_spaces *spaces, pid_t pid)
{
	struct address_space *const *found = tfind(&pid, &spaces->by_pid, array_compare_ints);

	return found ? *found : NULL;
}

/* What points to the thread, or the NULL at the end of its bucket. */
static struct address_space_thread **link_to(struct address_spaces *spaces, pid_t tid)
{
	const uint32_t hash = (uint32_t)tid * UINT32_C(0x9e3779b1);
	struct address_space_thread **link =
		&spaces->threads[hash / (UINT32_MAX / ADDRESS_SPACES_BUCKETS + 1)];

	while (*link && (*link)->tid != tid)
		link = &(*link)->next;
	return link;
}

static void remove_space(struct address_spaces *spaces, struct address_space *space)
{
	tdelete(space, &spaces->by_pid, array_compare_ints);
	spaces->area_count -= space->areas.count;
	text_drop(space->name);
	free(space->areas.items);
	free(space);
}

static void remove_thread(struct address_spaces *spaces, struct address_space_thread **link)
{
	struct address_space_thread *thread = *link;

	*link = thread->next;
	spaces->thread_count--;
	if (!--thread->space->thread_count)
		remove_space(spaces, thread->space);
	text_drop(thread->name);
	free(thread);
}

void address_spaces_free(struct address_spaces *spaces)
{
	for (size_t i = 0; i < ADDRESS_SPACES_BUCKETS; i++)
		while (spaces->threads[i])
			remove_thread(spaces, &spaces->threads[i]);
}

static struct address_space *space_for(struct address_spaces *spaces, pid_t pid)
{
	struct address_space *space = address_spaces_find(spaces, pid);

	if (space || !(space = calloc(1, sizeof *space)))
		return space;
	space->pid = pid;
	space->version = ++spaces->version;
	if (tsearch(space, &spaces->by_pid, array_compare_ints))
		return space;
	free(space);
	return NULL;
}

struct address_space_thread *address_spaces_thread(struct address_spaces *spaces, pid_t pid,
						   pid_t tid)
{
	struct address_space_thread **link = link_to(spaces, tid);

	if (*link && (*link)->space->pid == pid)
		return *link;
	if (*link) /* its id has passed to another process */
		remove_thread(spaces, link);

	struct address_space_thread *thread = spaces->thread_count < ADDRESS_SPACES_THREAD_LIMIT
						      ? calloc(1, sizeof *thread)
						      : NULL;
	if (!thread || !(thread->space = space_for(spaces, pid))) {
		free(thread);
		return NULL;
	}
	thread->next = *link;
	thread->tid = tid;
	thread->space->thread_count++;
	spaces->thread_count++;
	return *link = thread;
}

void address_spaces_end_thread(struct address_spaces *spaces, pid_t tid)
{
	struct address_space_thread *thread = *link_to(spaces, tid);
	pid_t *oldest = &spaces->ended[spaces->ended_count % ADDRESS_SPACES_ENDED_KEPT];

	if (!thread || thread->has_ended)
		return;

	struct address_space_thread **link = link_to(spaces, *oldest);
	if (spaces->ended_count++ >= ADDRESS_SPACES_ENDED_KEPT && *link && (*link)->has_ended)
		remove_thread(spaces, link);
	thread->has_ended = true;
	*oldest = tid;
}

static bool ends_up_to(const void *area, const void *address)
{
	return ((const struct area *)area)->end <= *(const uint64_t *)address;
}

const struct area *address_space_area_at(const struct address_space *space, uint64_t address)
{
	const size_t place = ARRAY_BISECT(&space->areas, &address, ends_up_to);

	return place < space->areas.count && space->areas.items[place].start <= address
		       ? &space->areas.items[place]
		       : NULL;
}

static void set_count(struct address_spaces *spaces, struct address_space *space, size_t count)
{
	spaces->area_count = spaces->area_count - space->areas.count + count;
	space->areas.count = count;
	space->version = ++spaces->version;
}

int address_spaces_map(struct address_spaces *spaces, struct address_space *space, struct area area)
{
	if (area.end <= area.start)
		return 0;
	if (spaces->area_count >= ADDRESS_SPACES_AREA_LIMIT ||
	    !ARRAY_RESERVE(&space->areas, space->areas.count + 2))
		return -ENOMEM;

	struct area *all = space->areas.items;
	const size_t first = ARRAY_BISECT(&space->areas, &area.start, ends_up_to);
	size_t end = first;
	struct area pieces[3];
	size_t count = 0;

	while (end < space->areas.count && all[end].start < area.end)
		end++;
	if (end > first && all[first].start < area.start) {
		pieces[count] = all[first];
		pieces[count++].end = area.start;
	}
	pieces[count++] = area;
	if (end > first && all[end - 1].end > area.end) {
		pieces[count] = all[end - 1];
		pieces[count].file_offset += area.end - all[end - 1].start;
		pieces[count++].start = area.end;
	}
	memmove(all + first + count, all + end, (space->areas.count - end) * sizeof *all);
	memcpy(all + first, pieces, count * sizeof *all);
	set_count(spaces, space, space->areas.count - (end - first) + count);
	return 0;
}

int address_spaces_copy(struct address_spaces *spaces, struct address_space *space,
			const struct address_space *model)
{
	if (space == model)
		return 0;
	set_count(spaces, space, 0);
	free(space->areas.items);
	memset(&space->areas, 0, sizeof space->areas);
	if (!model || !model->areas.count)
		return 0;
	if (spaces->area_count + model->areas.count > ADDRESS_SPACES_AREA_LIMIT ||
	    !ARRAY_RESERVE(&space->areas, model->areas.count))
		return -ENOMEM;
	memcpy(space->areas.items, model->areas.items, model->areas.count * sizeof(struct area));
	set_count(spaces, space, model->areas.count);
	space->version = model->version;
	return 0;
}
