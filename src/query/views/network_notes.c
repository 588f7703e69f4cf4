/* What the views of TCP traffic and of sockets cannot show, and which sender is held back. */
#include "note_parts.h"
#include "proctop/derive/traffic.h"
#include "proctop/model/task_name.h"
#include "query/table/build.h"

static bool is_in_other_namespace(const struct interval *interval, const struct task *process)
{
	return list_status(interval, LIST_TRAFFIC) == STATUS_OK &&
	       process->status[FROM_TCP] == STATUS_UNSUPPORTED;
}

static void note_namespaces(const struct query *query, struct notes *notes)
{
	const struct task *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < query->processes.count; i++) {
		const struct member *member = &query->processes.items[i];

		if (is_in_other_namespace(member_interval(&query->interval, member),
					  member->task) &&
		    selection_takes_process(query, member) && !count++)
			first = member->task;
	}
	if (first && count == 1)
		NOTE(notes, "%s is in another network namespace: run proctop there",
		     task_name(first).text);
	else if (first)
		NOTE(notes, "%zu processes, such as %s, are in other network namespaces", count,
		     task_name(first).text);
}

/* NULL where the node gives all. */
static const char *shortcoming_of(const struct interval *interval)
{
	const enum status status = list_status(interval, LIST_TRAFFIC);

	if (status == STATUS_UNRECORDED)
		return "TCP traffic was not recorded at that time";
	if (status == STATUS_DENIED || status == STATUS_UNSUPPORTED)
		return "The kernel does not list sockets here (sock_diag)";
	if (status == STATUS_OK && interval->now->lists[LIST_TRAFFIC]->all.count &&
	    traffic_of_entity(interval, 0, TRAFFIC_IN).status == STATUS_UNSUPPORTED)
		return "This kernel does not count a socket's bytes: that takes Linux 4.1";
	if (list_status(interval, LIST_SOCKETS) == STATUS_PARTIAL)
		return "So many sockets are shared that some are listed only for their owners";
	return NULL;
}

static void note_shortcoming(const struct query *query, struct notes *notes)
{
	for (size_t i = 0; i < query->hosts.count && query->table.status == STATUS_OK; i++) {
		const struct interval *interval = &query->hosts.items[i].interval;
		const char *shortcoming = interval->now ? shortcoming_of(interval) : NULL;

		if (shortcoming && selection_takes_host(&query->spec->selection, interval)) {
			NOTE(notes, "%s%s%s",
			     interval->host ? text_chars(interval->host->name) : "",
			     interval->host ? ": " : "", shortcoming);
			return;
		}
	}
}

/* "gzip (686)", or else the address. */
static const char *name_end(const struct interval *interval, uint64_t pid,
			    const struct text *address, char *out, size_t size)
{
	const struct task *process = task_list_find(interval->now->processes, (pid_t)pid, 0);

	if (process)
		return string_printf(out, size, "%s", task_name(process).text);
	return address ? address->chars : "a hidden process";
}

/* Of the first such row: at 80 columns, there is no room for held_by. */
static void note_held_sender(const struct query *query, struct notes *notes)
{
	for (size_t i = 0; i < query->table.rows.count; i++) {
		const struct member *socket = query->table.rows.items[i].members;
		const struct interval *interval = member_interval(&query->interval, socket);
		const struct entity *entity = socket->entity;
		char sender[64];
		char receiver[64];

		if (query->table.rows.items[i].frozen || socket_is_held_back(socket).number == 0)
			continue;
		NOTE(notes, "The receiver, %s, holds %s back",
		     name_end(interval, entity->fields[SOCKET_PEER_PID], entity->note, receiver,
			      sizeof receiver),
		     name_end(interval, entity->fields[SOCKET_PID], entity->name, sender,
			      sizeof sender));
		return;
	}
}

void network_notes_add(const struct query *query, struct notes *notes)
{
	const bool lists_sockets = query->table.view->subject == SUBJECT_SOCKET;

	if (lists_sockets)
		note_held_sender(query, notes);
	if (!lists_sockets && !table_needs_traffic(query, &query->table))
		return;
	note_shortcoming(query, notes);
	note_namespaces(query, notes);
	/* A socket tells its user to all, so a user's row lacks nothing. */
	if (!lists_sockets && spec_grouping(query->spec) != GROUP_USER)
		notes_add_denied(query, FROM_TCP, "TCP traffic", notes);
	if (query->table.view->has_remainder && where_applies(query, &query->table))
		NOTE(notes, "With a condition, traffic of no known process is not shown");
}
