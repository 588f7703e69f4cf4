/* The rows of the Sockets view: one for each socket that the selection takes. */
#include <errno.h>
#include <string.h>

#include "build.h"
#include "proctop/base/search.h"
#include "proctop/derive/traffic.h"

/* Among equals, rows stay in this order. */
enum socket_class {
	CLASS_LISTENER,
	CLASS_TCP,
	CLASS_UDP,
	CLASS_UNIX,
	CLASS_COUNT,
};

enum filter_kind {
	FILTER_NONE,
	FILTER_PORTS,
	FILTER_WORDS, /* protocols and states */
	FILTER_TEXT,
};

struct socket_lister {
	const struct query *query;
	struct table *table;
	enum filter_kind filter_kind;
};

static enum socket_class class_of(const struct entity *socket)
{
	if (socket->fields[SOCKET_PROTOCOL] == PROTOCOL_TCP)
		return socket->fields[SOCKET_STATE] == SOCKET_LISTENING ? CLASS_LISTENER
									: CLASS_TCP;
	return socket->fields[SOCKET_PROTOCOL] == PROTOCOL_UDP ? CLASS_UDP : CLASS_UNIX;
}

/* Whether the word is one of the filter's "a|b". Takes NULL too. */
static bool is_among(const char *word, const char *filter)
{
	for (struct span rest = span_of(filter); word && rest.length;)
		if (span_is_any_case(span_trim(span_cut(&rest, '|')), word))
			return true;
	return false;
}

static const char *port_in(const struct text *address)
{
	const char *colon = strrchr(text_chars(address), ':');

	return colon ? colon + 1 : NULL;
}

/* Ports and words are taken whole, so that 80 finds neither 8080 nor a command line. */
static enum filter_kind kind_of_filter(const char *filter)
{
	bool has_word = false;

	if (!filter[strspn(filter, "0123456789| ")])
		return filter[0] ? FILTER_PORTS : FILTER_NONE;
	for (unsigned i = 0; i < SOCKET_STATE_COUNT; i++)
		has_word |= is_among(socket_protocol_name(i), filter) ||
			    is_among(socket_state_name(i), filter);
	return has_word ? FILTER_WORDS : FILTER_TEXT;
}

static bool socket_mentions(const struct socket_lister *lister, const struct entity *socket)
{
	const char *filter = lister->query->spec->selection.filter;

	switch (lister->filter_kind) {
	case FILTER_PORTS:
		return class_of(socket) != CLASS_UNIX && (is_among(port_in(socket->name), filter) ||
							  is_among(port_in(socket->note), filter));
	case FILTER_WORDS:
		return is_among(socket_protocol_name(socket->fields[SOCKET_PROTOCOL]), filter) ||
		       is_among(socket_state_name(socket->fields[SOCKET_STATE]), filter);
	case FILTER_TEXT:
		return search_alternatives(text_chars(socket->name), filter) ||
		       search_alternatives(text_chars(socket->note), filter);
	default:
		return true;
	}
}

/* Of a socket with no visible process, only the user is known. */
static bool takes_hidden(const struct socket_lister *lister, const struct member *socket)
{
	struct task stand_in;

	task_init(&stand_in, (struct task_id){ .pid = -1 });
	task_set(&stand_in, FIELD_UID, (int64_t)socket->entity->fields[SOCKET_UID]);
	if (entity_has(socket->entity, SOCKET_UID))
		task_set_status(&stand_in, FROM_OWNER, STATUS_OK, 0);
	return selection_takes_unfiltered(lister->query,
					  &(struct member){ .task = &stand_in,
							    .process = &stand_in,
							    .interval = socket->interval });
}

static bool takes(const struct socket_lister *lister, const struct member *socket)
{
	const bool is_mentioned = socket_mentions(lister, socket->entity);
	const struct member holder = { .task = socket->process,
				       .process = socket->process,
				       .interval = socket->interval };

	/* The filter may be the one by which the process was found before Enter. */
	if (!is_mentioned && (lister->filter_kind != FILTER_TEXT || !socket->process))
		return false;
	if (!socket->process)
		return takes_hidden(lister, socket);
	return is_mentioned ? selection_takes_unfiltered(lister->query, &holder)
			    : selection_takes_process(lister->query, &holder);
}

/* A shared socket is listed once, with the first of its holders that is selected. */
static bool list_host(const struct socket_lister *lister, const struct interval *interval,
		      enum socket_class class)
{
	const struct entity_list *list = interval->now->lists[LIST_SOCKETS];
	const struct entity *listed = NULL;

	for (size_t i = 0; i < list->all.count; i++) {
		const struct entity *entity = &list->all.items[i];

		if (class_of(entity) != class ||
		    (listed && listed->fields[SOCKET_COOKIE] == entity->fields[SOCKET_COOKIE]))
			continue;

		struct member socket = socket_member(interval, i);
		socket.process = task_list_find(interval->now->processes,
						(pid_t)entity->fields[SOCKET_PID], 0);
		if (!takes(lister, &socket))
			continue;
		if (!ARRAY_PUSH(&lister->table->listed, socket))
			return false;
		listed = entity;
	}
	return true;
}

static bool list_sockets(const struct socket_lister *lister)
{
	const struct query *query = lister->query;
	bool is_well = true;

	for (enum socket_class class = 0; class < CLASS_COUNT; class ++) {
		for (size_t i = 0; i < query->hosts.count && is_well; i++) {
			const struct interval *interval = &query->hosts.items[i].interval;

			if (status_is_known(list_status(interval, LIST_SOCKETS)))
				is_well = list_host(lister, interval, class);
		}
	}
	return is_well;
}

/* Why no socket is listed, unless there simply is none. The notes tell of other namespaces. */
static enum status why_empty(const struct query *query)
{
	const struct task *process = query_scoped_process(query);
	enum status best = STATUS_NONE;

	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct interval *interval = &query->hosts.items[i].interval;

		if (selection_takes_host(&query->spec->selection, interval))
			best = MIN(best, list_status(interval, LIST_SOCKETS));
	}
	if (!status_is_known(best) || !process)
		return best;
	return process->status[FROM_TCP] == STATUS_UNSUPPORTED ? STATUS_OK
							       : process->status[FROM_TCP];
}

int socket_rows_build(const struct query *query, struct table *table)
{
	const struct socket_lister lister = { query, table,
					      kind_of_filter(query->spec->selection.filter) };

	if (!list_sockets(&lister) || !ARRAY_RESERVE(&table->rows, table->listed.count))
		return -ENOMEM;
	for (size_t i = 0; i < table->listed.count; i++) {
		const struct member *socket = &table->listed.items[i];

		table->rows.items[table->rows.count++] = (struct row){
			.kind = ROW_ENTITY,
			.members = socket,
			.member_count = 1,
			.hash = socket->entity->fields[SOCKET_COOKIE],
			/* Who listens on the port comes before its clients. */
			.parent = lister.filter_kind == FILTER_PORTS && socket->entity->note,
		};
	}
	if (!table->rows.count)
		table->status = why_empty(query);
	order_rows(query, table);
	return 0;
}
