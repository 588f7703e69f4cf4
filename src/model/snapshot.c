#include "proctop/model/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "proctop/model/hosts.h"

#define AS_SOURCE(id, name, title, type, help, file, keys) \
	[SYSTEM_##id] = { METRIC_##type, HOST_##file, keys },
const struct system_source system_sources[] = { ALWAYS_READ_METRICS(AS_SOURCE)
							ON_DEMAND_METRICS(AS_SOURCE) };

struct snapshot *snapshot_new(void)
{
	struct snapshot *snapshot = calloc(1, sizeof *snapshot);

	if (snapshot)
		refcount_init(&snapshot->refs);
	return snapshot;
}

struct snapshot *snapshot_new_empty(void)
{
	struct snapshot *snapshot = snapshot_new();

	if (snapshot && (snapshot->processes = task_list_new(0)) &&
	    (snapshot->users = user_list_new(0)))
		return snapshot;
	snapshot_drop(snapshot);
	return NULL;
}

struct snapshot *snapshot_copy_head(const struct snapshot *whole)
{
	const size_t first = offsetof(struct snapshot, sample); /* other threads change `refs` */
	struct snapshot *copy = snapshot_new();

	if (!copy)
		return NULL;
	memcpy((char *)copy + first, (const char *)whole + first, sizeof *copy - first);
	user_list_hold(copy->users);
	task_list_hold(copy->ended);
	counter_readings_hold(copy->counters);
	copy->processes = NULL;
	memset(copy->lists, 0, sizeof copy->lists);
	copy->profile = NULL;
	copy->hosts = NULL;
	return copy;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
	refcount_hold(&snapshot->refs);
	return snapshot;
}

void snapshot_drop(struct snapshot *snapshot)
{
	if (!snapshot || !refcount_drop(&snapshot->refs))
		return;
	task_list_drop(snapshot->processes);
	task_list_drop(snapshot->ended);
	user_list_drop(snapshot->users);
	for (size_t i = 0; i < LIST_COUNT; i++)
		entity_list_drop(snapshot->lists[i]);
	counter_readings_drop(snapshot->counters);
	profile_drop(snapshot->profile);
	host_list_free(snapshot->hosts);
	free(snapshot);
}

struct user_list *user_list_new(size_t capacity)
{
	struct user_list *list = calloc(1, sizeof *list + capacity * sizeof list->users[0]);

	if (list)
		refcount_init(&list->refs);
	return list;
}

struct user_list *user_list_hold(struct user_list *list)
{
	if (list)
		refcount_hold(&list->refs);
	return list;
}

void user_list_drop(struct user_list *list)
{
	if (!list || !refcount_drop(&list->refs))
		return;
	for (size_t i = 0; i < list->count; i++)
		text_drop(list->users[i].name);
	free(list);
}

static int compare_to_user(const void *uid, const void *user)
{
	return COMPARE(*(const uid_t *)uid, ((const struct user *)user)->uid);
}

const struct user *user_list_find(const struct user_list *list, uid_t uid)
{
	if (!list)
		return NULL;
	return array_find(&uid, list->users, list->count, sizeof list->users[0], compare_to_user);
}
