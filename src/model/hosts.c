#include "proctop/model/hosts.h"

#include <stdlib.h>
#include <string.h>

struct host_list *host_list_new(size_t capacity)
{
	return calloc(1, sizeof(struct host_list) + capacity * sizeof(struct host));
}

struct snapshot *snapshot_of_hosts(size_t capacity)
{
	struct snapshot *snapshot = snapshot_new_empty();

	if (snapshot && (snapshot->hosts = host_list_new(capacity)))
		return snapshot;
	snapshot_drop(snapshot);
	return NULL;
}

void snapshot_add_host(struct snapshot *snapshot, const struct host *host)
{
	snapshot->hosts->hosts[snapshot->hosts->count++] = (struct host){
		.name = text_hold(host->name),
		.state = host->state,
		.cause = text_hold(host->cause),
		.now = host->now ? snapshot_hold(host->now) : NULL,
		.before = host->before ? snapshot_hold(host->before) : NULL,
		.has_clock_offset = host->has_clock_offset,
		.clock_offset_ns = host->clock_offset_ns,
	};
}

size_t snapshot_process_count(const struct snapshot *snapshot)
{
	size_t count = snapshot->processes->count;

	for (size_t i = 0; snapshot->hosts && i < snapshot->hosts->count; i++)
		if (snapshot->hosts->hosts[i].now)
			count += snapshot->hosts->hosts[i].now->processes->count;
	return count;
}

void host_list_free(struct host_list *list)
{
	for (size_t i = 0; list && i < list->count; i++) {
		text_drop(list->hosts[i].name);
		text_drop(list->hosts[i].cause);
		snapshot_drop(list->hosts[i].now);
		snapshot_drop(list->hosts[i].before);
	}
	free(list);
}

size_t host_list_count(const struct host_list *list, enum host_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += list->hosts[i].state == state;
	return count;
}

struct host host_list_find(const struct host_list *list, const struct text *name, size_t hint)
{
	for (size_t i = 0; list && i < list->count; i++) {
		const struct host *host = &list->hosts[(hint + i) % list->count];

		if (strcmp(text_chars(host->name), text_chars(name)) == 0)
			return *host;
	}
	return (struct host){ 0 };
}

const char *host_state_name(enum host_state state)
{
	static const char *const names[] = {
		[HOST_UP] = "up",
		[HOST_SLOW] = "slow",
		[HOST_CONNECTING] = "connecting",
		[HOST_DOWN] = "down",
	};

	return names[state];
}
