#include "socket_list.h"

#include "collect/proc/users.h"

enum {
	/* Of entities for further holders. Each worker of a server may inherit thousands. */
	SHARER_LIMIT = 1 << 16
};

struct lister {
	const struct provider_context *context;
	const struct socket_tracker *tracker;
	const struct socket_owners *owners;
	const struct entity_list *earlier;
	size_t earlier_at;
	struct entity_list *list;
	size_t sharers;
};

static void set_if(struct entity *entity, bool is_known, enum socket_field field, uint64_t number)
{
	if (is_known)
		entity_set(entity, field, number);
}

static void set_figures(struct entity *entity, const struct tracked_socket *socket)
{
	const struct socket_info *info = socket->info;
	const bool is_connection = socket->is_connection;

	entity_set(entity, SOCKET_COOKIE, socket->cookie);
	entity_set(entity, SOCKET_PROTOCOL, info->protocol);
	entity_set(entity, SOCKET_STATE, info->state);
	entity_set(entity, SOCKET_RECEIVE_QUEUE, info->receive_queue);
	entity_set(entity, SOCKET_SEND_QUEUE, info->send_queue);
	set_if(entity, info->inode, SOCKET_INODE, info->inode);
	set_if(entity, socket->uid != UNKNOWN_UID, SOCKET_UID, socket->uid);
	set_if(entity, info->peer.port, SOCKET_LOOPBACK, socket->is_loopback);
	set_if(entity, info->send_buffer, SOCKET_SEND_BUFFER, info->send_buffer);
	set_if(entity, info->has_drops, SOCKET_DROPS, info->drops);
	set_if(entity, is_connection && info->has_counters, SOCKET_IN, info->counters.received);
	set_if(entity, is_connection && info->has_counters, SOCKET_OUT, info->counters.acked);
	set_if(entity, is_connection, SOCKET_RETRANSMITS, info->counters.retransmits);
	set_if(entity, is_connection && info->rtt_us, SOCKET_RTT, info->rtt_us);
	set_if(entity, is_connection && info->has_window_limited, SOCKET_WINDOW_LIMITED,
	       info->window_limited_us);
}

/* A PID of 0 says that `gap` is the reason for it. */
static void set_processes(struct entity *entity, const struct lister *lister,
			  const struct tracked_socket *socket)
{
	const struct tracked_socket *peer =
		socket_tracker_find(lister->tracker, socket->info->peer_inode);
	const bool lacks_one =
		(socket_is_open(socket) && !socket->owner.pid) || (peer && !peer->owner.pid);

	set_if(entity, socket->info->inode || socket->owner.pid, SOCKET_PID,
	       (uint64_t)socket->owner.pid);
	set_if(entity, lacks_one, SOCKET_GAP, lister->owners->gap);
	if (peer)
		entity_set(entity, SOCKET_PEER_PID, (uint64_t)peer->owner.pid);
	if (socket->uid != UNKNOWN_UID)
		users_note(lister->context, socket->uid);
}

static const struct entity *find_earlier(struct lister *lister, uint64_t cookie)
{
	for (; lister->earlier && lister->earlier_at < lister->earlier->all.count;
	     lister->earlier_at++) {
		const struct entity *entity = &lister->earlier->all.items[lister->earlier_at];

		if (entity->fields[SOCKET_COOKIE] >= cookie)
			return entity->fields[SOCKET_COOKIE] == cookie ? entity : NULL;
	}
	return NULL;
}

static bool set_text(struct text **text, const char *address)
{
	if (address[0])
		return text_update(text, span_of(address)) == 0;
	text_assign(text, NULL);
	return true;
}

/* Only a connection is sure to keep its addresses. */
static bool set_addresses(struct entity *entity, struct lister *lister,
			  const struct tracked_socket *socket)
{
	const struct entity *earlier = find_earlier(lister, socket->cookie);
	char address[SOCKET_ADDRESS_SIZE];

	if (earlier) {
		entity->name = text_hold(earlier->name);
		entity->note = text_hold(earlier->note);
	}
	if (earlier && socket->is_connection &&
	    earlier->fields[SOCKET_STATE] == socket->info->state)
		return true;
	return set_text(&entity->name, socket_address(socket->info, address)) &&
	       set_text(&entity->note,
			socket_peer_address(lister->tracker->table, socket->info, address));
}

static bool add_sharer(struct lister *lister, struct entity copy, const struct holding *holding)
{
	if (lister->sharers++ >= SHARER_LIMIT) {
		lister->list->status = STATUS_PARTIAL;
		return true;
	}
	entity_set(&copy, SOCKET_PID, (uint64_t)holding->pid);
	entity_set(&copy, SOCKET_FD, (uint64_t)holding->fd);
	if (!ARRAY_PUSH(&lister->list->all, copy))
		return false;
	text_hold(copy.name);
	text_hold(copy.note);
	return true;
}

static bool add_socket(struct lister *lister, const struct tracked_socket *socket)
{
	struct entity_list *list = lister->list;
	const size_t first = list->all.count;
	struct entity *entity = entity_list_add(list, ENTITY_SOCKET, 0, span_of(""));

	if (!entity || !set_addresses(entity, lister, socket))
		return false;
	set_figures(entity, socket);
	set_processes(entity, lister, socket);
	for (uint32_t place = socket->holdings; place;) {
		const struct holding *holding = &lister->owners->holdings.items[place - 1];

		if (holding->pid == socket->owner.pid)
			entity_set(&list->all.items[first], SOCKET_FD, (uint64_t)holding->fd);
		else if (!add_sharer(lister, list->all.items[first], holding))
			return false;
		place = holding->next;
	}
	return true;
}

struct entity_list *socket_list_new(const struct provider_context *context,
				    const struct socket_tracker *tracker,
				    const struct socket_owners *owners,
				    const struct entity_list *earlier)
{
	struct lister lister = { context, tracker, owners, earlier, .list = entity_list_new() };
	bool is_well = lister.list && ARRAY_RESERVE(&lister.list->all, tracker->all.count);

	for (size_t i = 0; i < tracker->all.count && is_well; i++)
		if (tracker->all.items[i].info)
			is_well = add_socket(&lister, &tracker->all.items[i]);
	if (!is_well) {
		entity_list_drop(lister.list);
		return NULL;
	}
	lister.list->read_ns = tracker->read_ns;
	return lister.list;
}
