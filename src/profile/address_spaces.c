#include "address_spaces.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static size_t bucket_of(pid_t id)
{
	return (uint32_t)id * UINT32_C(0x9e3779b1) / (UINT32_MAX / ADDRESS_SPACES_BUCKETS + 1);
}

struct address_space *address_spaces_find(const struct address_spaces *address_spaces, pid_t pid)
{
	struct address_space *address_space = address_spaces->address_spaces[bucket_of(pid)];

	while (address_space && address_space->pid != pid)
		address_space = address_space->next;
	return address_space;
}

/* What points to the thread, or the NULL at the end of its bucket. */
static struct address_space_thread **link_to(struct address_spaces *address_spaces, pid_t tid)
{
	struct address_space_thread **link = &address_spaces->threads[bucket_of(tid)];

	while (*link && (*link)->tid != tid)
		link = &(*link)->next;
	return link;
}

static void remove_address_space(struct address_spaces *address_spaces,
				 struct address_space *address_space)
{
	struct address_space **link =
		&address_spaces->address_spaces[bucket_of(address_space->pid)];

	while (*link != address_space)
		link = &(*link)->next;
	*link = address_space->next;
	address_spaces->area_count -= address_space->areas.count;
	text_drop(address_space->name);
	free(address_space->areas.items);
	free(address_space);
}

static void remove_thread(struct address_spaces *address_spaces, struct address_space_thread **link)
{
	struct address_space_thread *thread = *link;

	*link = thread->next;
	address_spaces->thread_count--;
	if (!--thread->address_space->thread_count)
		remove_address_space(address_spaces, thread->address_space);
	text_drop(thread->name);
	free(thread);
}

void address_spaces_free(struct address_spaces *address_spaces)
{
	for (size_t i = 0; i < ADDRESS_SPACES_BUCKETS; i++)
		while (address_spaces->threads[i])
			remove_thread(address_spaces, &address_spaces->threads[i]);
}

static struct address_space *address_space_for(struct address_spaces *address_spaces, pid_t pid)
{
	struct address_space *address_space = address_spaces_find(address_spaces, pid);

	if (address_space || !(address_space = calloc(1, sizeof *address_space)))
		return address_space;
	address_space->next = address_spaces->address_spaces[bucket_of(pid)];
	address_space->pid = pid;
	address_space->version = ++address_spaces->version;
	return address_spaces->address_spaces[bucket_of(pid)] = address_space;
}

struct address_space_thread *address_spaces_thread(struct address_spaces *address_spaces, pid_t pid,
						   pid_t tid)
{
	struct address_space_thread **link = link_to(address_spaces, tid);

	if (*link && (*link)->address_space->pid == pid)
		return *link;
	if (*link) /* its id has passed to another process */
		remove_thread(address_spaces, link);

	struct address_space_thread *thread =
		address_spaces->thread_count < ADDRESS_SPACES_THREAD_LIMIT
			? calloc(1, sizeof *thread)
			: NULL;
	if (!thread || !(thread->address_space = address_space_for(address_spaces, pid))) {
		free(thread);
		return NULL;
	}
	thread->next = *link;
	thread->tid = tid;
	thread->address_space->thread_count++;
	address_spaces->thread_count++;
	return *link = thread;
}

void address_spaces_end_thread(struct address_spaces *address_spaces, pid_t tid)
{
	struct address_space_thread *thread = *link_to(address_spaces, tid);
	pid_t *oldest =
		&address_spaces->ended[address_spaces->ended_count % ADDRESS_SPACES_ENDED_KEPT];

	if (!thread || thread->has_ended)
		return;

	struct address_space_thread **link = link_to(address_spaces, *oldest);
	if (address_spaces->ended_count++ >= ADDRESS_SPACES_ENDED_KEPT && *link &&
	    (*link)->has_ended)
		remove_thread(address_spaces, link);
	thread->has_ended = true;
	*oldest = tid;
}

static bool ends_up_to(const void *area, const void *address)
{
	return ((const struct area *)area)->end <= *(const uint64_t *)address;
}

const struct area *address_space_area_at(const struct address_space *address_space,
					 uint64_t address)
{
	const size_t place = ARRAY_BISECT(&address_space->areas, &address, ends_up_to);

	return place < address_space->areas.count &&
			       address_space->areas.items[place].start <= address
		       ? &address_space->areas.items[place]
		       : NULL;
}

static void set_count(struct address_spaces *address_spaces, struct address_space *address_space,
		      size_t count)
{
	address_spaces->area_count =
		address_spaces->area_count - address_space->areas.count + count;
	address_space->areas.count = count;
	address_space->version = ++address_spaces->version;
}

int address_spaces_map(struct address_spaces *address_spaces, struct address_space *address_space,
		       struct area area)
{
	if (area.end <= area.start)
		return 0;
	if (address_spaces->area_count >= ADDRESS_SPACES_AREA_LIMIT ||
	    !ARRAY_RESERVE(&address_space->areas, address_space->areas.count + 2))
		return -ENOMEM;

	struct area *all = address_space->areas.items;
	const size_t first = ARRAY_BISECT(&address_space->areas, &area.start, ends_up_to);
	size_t end = first;
	struct area pieces[3];
	size_t count = 0;

	while (end < address_space->areas.count && all[end].start < area.end)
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
	memmove(all + first + count, all + end, (address_space->areas.count - end) * sizeof *all);
	memcpy(all + first, pieces, count * sizeof *all);
	set_count(address_spaces, address_space,
		  address_space->areas.count - (end - first) + count);
	return 0;
}

int address_spaces_copy(struct address_spaces *address_spaces, struct address_space *address_space,
			const struct address_space *model)
{
	if (address_space == model)
		return 0;
	set_count(address_spaces, address_space, 0);
	free(address_space->areas.items);
	memset(&address_space->areas, 0, sizeof address_space->areas);
	if (!model || !model->areas.count)
		return 0;
	if (address_spaces->area_count + model->areas.count > ADDRESS_SPACES_AREA_LIMIT ||
	    !ARRAY_RESERVE(&address_space->areas, model->areas.count))
		return -ENOMEM;
	memcpy(address_space->areas.items, model->areas.items,
	       model->areas.count * sizeof(struct area));
	set_count(address_spaces, address_space, model->areas.count);
	address_space->version = model->version;
	return 0;
}
