#include "proctop/model/counters.h"

#include <stdlib.h>
#include <string.h>

struct event_list *event_list_new(void)
{
	struct event_list *list = calloc(1, sizeof *list);

	if (list)
		refcount_init(&list->refs);
	return list;
}

struct event_list *event_list_hold(struct event_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void event_list_drop(struct event_list *list)
{
	if (list && refcount_drop(&list->refs))
		free(list);
}

int counted_compare(const struct counted *a, const struct counted *b)
{
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->kind == COUNTED_CPU)
		return COMPARE(a->cpu, b->cpu);
	if (a->kind == COUNTED_CGROUP)
		return strcmp(text_chars(a->cgroup), text_chars(b->cgroup));
	if (a->task.pid != b->task.pid)
		return COMPARE(a->task.pid, b->task.pid);
	if (a->task.tid != b->task.tid)
		return COMPARE(a->task.tid, b->task.tid);
	return COMPARE(a->task.start_ns, b->task.start_ns);
}

struct counter_readings *counter_readings_new(struct event_list *events, size_t capacity)
{
	struct counter_readings *all = malloc(sizeof *all + capacity * sizeof all->readings[0]);
	struct event_count *counts = calloc(capacity * events->count + 1, sizeof *counts);

	if (!all || !counts) {
		free(all);
		free(counts);
		return NULL;
	}
	refcount_init(&all->refs);
	all->events = event_list_hold(events);
	all->counts = counts;
	all->count = 0;
	return all;
}

struct event_count *counter_readings_add(struct counter_readings *all, struct counted what,
					 int64_t opened_ns, int64_t read_ns)
{
	struct event_count *counts = all->counts + all->count * all->events->count;

	text_hold(what.cgroup);
	all->readings[all->count++] = (struct counter_reading){ what, opened_ns, read_ns, counts };
	return counts;
}

struct counter_readings *counter_readings_hold(struct counter_readings *all)
{
	if (all)
		refcount_hold(&all->refs);
	return all;
}

void counter_readings_drop(struct counter_readings *all)
{
	if (!all || !refcount_drop(&all->refs))
		return;
	for (size_t i = 0; i < all->count; i++)
		text_drop(all->readings[i].what.cgroup);
	event_list_drop(all->events);
	free(all->counts);
	free(all);
}

static int compare_to_reading(const void *what, const void *reading)
{
	return counted_compare(what, &((const struct counter_reading *)reading)->what);
}

const struct counter_reading *counter_readings_find(const struct counter_readings *all,
						    const struct counted *what)
{
	if (!all)
		return NULL;
	return array_find(what, all->readings, all->count, sizeof all->readings[0],
			  compare_to_reading);
}
