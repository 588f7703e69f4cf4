#include "traffic_accounts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/proc/users.h"

/* The places in LIST_TRAFFIC. */
enum {
	AT_ALL,
	AT_CLOSED,
	AT_FIRST_HIDDEN,
};

/* What one call of traffic_accounts_post() works with. */
struct posting {
	struct traffic_accounts *accounts;
	struct provider_context *context;
	struct entity_list *list;
	struct proc_entry *last_owner;
	bool sees_all; /* no process is denied */
	bool has_failed;
};

static void drop_accounts(struct traffic_accounts *accounts)
{
	while (accounts->all.count)
		text_drop(accounts->all.items[--accounts->all.count].ports);
}

void traffic_accounts_advance(struct traffic_accounts *accounts)
{
	drop_accounts(accounts);
	entity_list_drop(accounts->list_before);
	accounts->list_before = entity_list_hold(accounts->list);
}

/* Processes */

/* There is room for an account of every process. */
static struct traffic_account *account_of(struct posting *posting, struct proc_entry *proc)
{
	struct net_process *state = net_process_of(posting->context, proc);
	struct traffic_accounts *accounts = posting->accounts;

	if (!state->account) {
		struct traffic_account account = { .gaps_before = proc->task->gaps[FROM_TCP] };

		for (unsigned i = 0; i < TRAFFIC_COUNTER_COUNT; i++)
			account.before.figures[i] =
				(uint64_t)task_field(proc->task, FIELD_TCP_IN + i);
		account.now = account.before;
		accounts->all.items[accounts->all.count++] = account;
		state->account = (uint32_t)accounts->all.count;
	}
	return &accounts->all.items[state->account - 1];
}

/* 0 unless the socket waits for clients. */
static int port_of(const struct socket_info *info)
{
	if (info->protocol == PROTOCOL_UDP && !info->peer.port)
		return info->local.port + PORT_OF_UDP;
	return info->state == SOCKET_LISTENING ? info->local.port : 0;
}

/* A port is that of all who hold its socket, as the workers of a server do. */
static void post_ports(struct posting *posting, const struct socket_owners *owners)
{
	struct traffic_accounts *accounts = posting->accounts;

	for (size_t i = 0; i < owners->holdings.count; i++) {
		const struct holding *holding = &owners->holdings.items[i];
		const int port =
			holding->socket->is_connection ? 0 : port_of(holding->socket->info);
		const bool is_last =
			i + 1 == owners->holdings.count || holding[1].pid != holding->pid;

		posting->has_failed |= port && !ARRAY_PUSH(&accounts->ports, port);
		if (!is_last || !accounts->ports.count)
			continue;

		struct text **text = &account_of(posting, holding->proc)->ports;
		buffer_clear(&accounts->scratch);
		ports_format(&accounts->ports, &accounts->scratch);
		accounts->ports.count = 0;
		text_assign(text, holding->proc->task->texts[TEXT_PORTS]);
		posting->has_failed |= accounts->scratch.failed ||
				       text_update(text, buffer_span(&accounts->scratch)) < 0;
	}
}

/* The remainder */

static struct entity *add_entity(struct posting *posting, int number, const char *name)
{
	struct entity *entity =
		entity_list_add(posting->list, ENTITY_TRAFFIC, number, span_of(name));

	posting->has_failed |= !entity;
	for (unsigned field = 0; entity && field <= TRAFFIC_GAPS; field++)
		entity_set(entity, field, 0);
	return entity;
}

static void start_list(struct posting *posting)
{
	const struct entity_list *before = posting->accounts->list_before;

	if (!before) {
		add_entity(posting, 0, TRAFFIC_ALL);
		add_entity(posting, 0, TRAFFIC_CLOSED);
	}
	for (size_t i = 0; before && i < before->all.count; i++) {
		const struct entity *old = &before->all.items[i];
		struct entity *entity = add_entity(posting, old->number, text_chars(old->name));

		if (!entity)
			return;
		memcpy(entity->fields, old->fields, sizeof entity->fields);
		entity->fields[TRAFFIC_CONNECTIONS] = 0;
	}
}

static struct entity *find_hidden(const struct entity_list *list, uid_t uid)
{
	for (size_t i = AT_FIRST_HIDDEN; i < list->all.count; i++)
		if (list->all.items[i].number == (int)uid)
			return &list->all.items[i];
	return NULL;
}

/* Where a socket without an owner is counted. NULL when memory runs out. */
static struct entity *remainder_for(struct posting *posting, const struct tracked_socket *socket)
{
	const bool is_in_backlog = socket->info && socket_was_never_open(socket) &&
				   socket->info->state == SOCKET_ESTABLISHED;

	if (socket->owner.pid || (posting->sees_all && socket->is_closed) ||
	    (socket_was_never_open(socket) && !is_in_backlog))
		return &posting->list->all.items[AT_CLOSED];

	struct entity *hidden = find_hidden(posting->list, socket->uid);
	if (!hidden && socket->uid != UNKNOWN_UID)
		users_note(posting->context, socket->uid);
	return hidden ? hidden : add_entity(posting, (int)socket->uid, TRAFFIC_HIDDEN);
}

static void add_to_entity(struct entity *entity, const struct tcp_traffic *traffic)
{
	for (unsigned field = 0; field < TRAFFIC_FIGURE_COUNT; field++)
		entity->fields[field] += traffic->figures[field];
}

/* Most sockets have the owner of the one before. NULL where it has ended, or there is none. */
static struct proc_entry *owner_of(struct posting *posting, const struct tracked_socket *socket)
{
	if (!posting->last_owner || !task_id_equal(posting->last_owner->task->id, socket->owner))
		posting->last_owner = proc_table_find_task(posting->context->procs, socket->owner);
	return posting->last_owner;
}

static void post_socket(struct posting *posting, const struct tracked_socket *socket)
{
	struct proc_entry *owner = owner_of(posting, socket);
	struct tcp_traffic traffic = { 0 };

	traffic_add(&traffic, socket);
	add_to_entity(&posting->list->all.items[AT_ALL], &traffic);
	if (owner) {
		struct traffic_account *account = account_of(posting, owner);

		traffic_add(&account->now, socket);
		account->falls_short |= socket_is_cut_short(socket);
		return;
	}

	struct entity *remainder = remainder_for(posting, socket);
	if (!remainder)
		return;
	add_to_entity(remainder, &traffic);
	remainder->fields[TRAFFIC_GAPS] += socket_is_cut_short(socket);
}

/* Records */

/* Whether sockets of the process's user have moved bytes that went to no process. */
static bool may_own_hidden_bytes(const struct posting *posting, const struct task *task)
{
	const uid_t uid = (uid_t)task->fields[FIELD_UID];
	const struct entity *now = find_hidden(posting->list, uid);
	const struct entity_list *list_before = posting->accounts->list_before;
	const struct entity *before = list_before ? find_hidden(list_before, uid) : NULL;

	return now &&
	       now->fields[TRAFFIC_IN] + now->fields[TRAFFIC_OUT] !=
		       (before ? before->fields[TRAFFIC_IN] + before->fields[TRAFFIC_OUT] : 0);
}

static void post_process(struct posting *posting, struct proc_entry *proc)
{
	const struct net_process *state = net_process_of(posting->context, proc);
	const bool is_incomplete = state->status == STATUS_STALE || state->status == STATUS_PARTIAL;
	const bool may_lack_bytes = is_incomplete && may_own_hidden_bytes(posting, proc->task);
	const enum status status = is_incomplete ? STATUS_OK : state->status;
	const bool has_account =
		state->account || may_lack_bytes || bits_has(proc->task->known, FIELD_TCP_IN);
	struct task draft;

	if (!has_account && proc->task->status[FROM_TCP] == status)
		return;
	task_copy(&draft, proc->task);
	task_set_status(&draft, FROM_TCP, status, 0);
	if (has_account) {
		const struct traffic_account *account = account_of(posting, proc);

		for (unsigned i = 0; i < TRAFFIC_FIGURE_COUNT; i++)
			task_set(&draft, FIELD_TCP_IN + i, (int64_t)account->now.figures[i]);
		draft.gaps[FROM_TCP] =
			(uint8_t)(account->gaps_before + (account->falls_short || may_lack_bytes));
		text_assign(&draft.texts[TEXT_PORTS], account->ports);
	}
	context_commit(posting->context, proc, &draft);
}

static void post_all(struct posting *posting, const struct socket_tracker *tracker,
		     const struct socket_owners *owners)
{
	const proc_array *procs = &posting->context->procs->all;

	for (size_t i = 0; i < posting->accounts->all.count; i++) {
		struct traffic_account *account = &posting->accounts->all.items[i];

		account->now = account->before;
		account->falls_short = false;
		text_assign(&account->ports, NULL);
	}
	add_to_entity(&posting->list->all.items[AT_ALL], &tracker->unseen);
	add_to_entity(&posting->list->all.items[AT_CLOSED], &tracker->unseen);
	for (size_t i = 0; i < tracker->all.count; i++)
		if (tracker->all.items[i].is_connection)
			post_socket(posting, &tracker->all.items[i]);
	post_ports(posting, owners);
	for (size_t i = 0; i < procs->count; i++)
		if (procs->items[i]->task)
			post_process(posting, procs->items[i]);
}

int traffic_accounts_post(struct traffic_accounts *accounts, struct provider_context *context,
			  const struct socket_tracker *tracker, const struct socket_owners *owners,
			  bool has_lost_closes)
{
	struct posting posting = { accounts, context, entity_list_new(),
				   .sees_all = owners->gap == SOCKET_GAP_NONE };

	if (posting.list)
		start_list(&posting);
	if (!posting.list || posting.has_failed ||
	    !ARRAY_RESERVE(&accounts->all, accounts->all.count + context->procs->all.count)) {
		entity_list_drop(posting.list);
		return -ENOMEM;
	}
	post_all(&posting, tracker, owners);
	posting.list->read_ns = tracker->read_ns;
	posting.list->all.items[AT_CLOSED].fields[TRAFFIC_GAPS] += has_lost_closes;
	for (unsigned field = 0; tracker->lacks_counters && field < TRAFFIC_RETRANSMITS; field++)
		entity_unset(&posting.list->all.items[AT_ALL], field);
	entity_list_drop(accounts->list);
	accounts->list = posting.list;
	return posting.has_failed ? -ENOMEM : 0;
}

void traffic_accounts_free(struct traffic_accounts *accounts)
{
	drop_accounts(accounts);
	free(accounts->all.items);
	entity_list_drop(accounts->list_before);
	entity_list_drop(accounts->list);
	free(accounts->ports.items);
	buffer_free(&accounts->scratch);
	*accounts = (struct traffic_accounts){ 0 };
}
