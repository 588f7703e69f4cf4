#include "proctop/derive/traffic.h"

#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/summary.h"

enum status list_status(const struct interval *interval, enum list_id id)
{
	const struct entity_list *list = interval->now ? interval->now->lists[id] : NULL;

	if (list)
		return list->status;
	return interval->is_past ? STATUS_UNRECORDED : STATUS_PENDING;
}

/* Since the list before; 0 where there is none. */
static double list_interval_s(const struct interval *interval, enum list_id id)
{
	const struct entity_list *before = interval->before ? interval->before->lists[id] : NULL;

	return before && status_is_known(before->status)
		       ? seconds(interval->now->lists[id]->read_ns - before->read_ns)
		       : 0;
}

/* The list must be known. Its first entity has the counters that the kernel has. */
static struct value rate_of(const struct interval *interval, enum traffic_field field,
			    uint64_t before, uint64_t now, bool has_gap)
{
	const struct entity_list *list = interval->now->lists[LIST_TRAFFIC];
	const double interval_s = list_interval_s(interval, LIST_TRAFFIC);

	if (!list->all.count || !entity_has(list->all.items, field))
		return value_missing(STATUS_UNSUPPORTED);
	if (field == TRAFFIC_CONNECTIONS)
		return value_of((double)now);
	if (interval_s <= 0)
		return value_missing(STATUS_PENDING);
	/* A counter falls where bytes of the sample before have since found their owner. */
	return (struct value){ .number = (double)(now - MIN(before, now)) / interval_s,
			       .status = has_gap ? STATUS_PARTIAL : STATUS_OK };
}

enum status traffic_status(const struct interval *interval, const struct task *process)
{
	const enum status of_list = list_status(interval, LIST_TRAFFIC);
	const enum status own = process->status[FROM_TCP];

	if (task_has_ended(process)) /* its last bytes are with the closed connections */
		return STATUS_NONE;
	/* The agent on another node may be too old ever to send the list. */
	return of_list == STATUS_OK || (of_list == STATUS_PENDING && own == STATUS_UNSUPPORTED)
		       ? own
		       : status_worse(of_list, STATUS_PENDING);
}

struct value traffic_of_process(const struct interval *interval, const struct member *process,
				enum traffic_field field)
{
	static const struct task unborn;
	const struct task *now = process->task;
	const struct task *before = process->task_before;
	const enum status status = traffic_status(interval, now);

	if (!status_is_known(status))
		return value_missing(status);
	if (!before && interval->before) /* the row of a thread does not bring it */
		before = task_list_find_id(interval->before->processes, now->id);
	if (!before && field != TRAFFIC_CONNECTIONS && !task_was_born_within(interval, now))
		return value_missing(STATUS_PENDING);
	before = before ? before : &unborn;
	return rate_of(interval, field, (uint64_t)task_field(before, FIELD_TCP_IN + field),
		       (uint64_t)task_field(now, FIELD_TCP_IN + field),
		       before->gaps[FROM_TCP] != now->gaps[FROM_TCP]);
}

struct value traffic_of_entity(const struct interval *interval, size_t index,
			       enum traffic_field field)
{
	static const struct entity unborn;
	const struct member member = entity_member(interval, LIST_TRAFFIC, index);
	const uint64_t *before = (member.entity_before ? member.entity_before : &unborn)->fields;
	const uint64_t *now = member.entity->fields;

	return rate_of(interval, field, before[field], now[field],
		       before[TRAFFIC_GAPS] != now[TRAFFIC_GAPS]);
}

static struct value loopback_rate(const struct interval *interval)
{
	const struct entity_list *interfaces = interval->now->lists[LIST_INTERFACES];

	for (size_t i = 0; interfaces && i < interfaces->all.count; i++) {
		if (strcmp(text_chars(interfaces->all.items[i].name), "lo") == 0) {
			const struct member loopback = entity_member(interval, LIST_INTERFACES, i);

			return entity_rate(&loopback, DEVICE_READ);
		}
	}
	return value_missing(STATUS_UNSUPPORTED);
}

/* The two are read some milliseconds apart. */
static struct value excess(struct value whole, struct value part)
{
	part.number = -MIN(part.number, whole.number);
	return value_plus(whole, part);
}

struct value traffic_beyond_tcp(const struct interval *interval, enum traffic_field field)
{
	const bool is_in = field == TRAFFIC_IN || field == TRAFFIC_LOOPBACK_IN;

	if (field > TRAFFIC_LOOPBACK_OUT || !interval->now->lists[LIST_TRAFFIC]->all.count)
		return value_missing(STATUS_NONE);

	const struct value local =
		traffic_of_entity(interval, 0, is_in ? TRAFFIC_LOOPBACK_IN : TRAFFIC_LOOPBACK_OUT);
	const struct value on_loopback = excess(loopback_rate(interval), local);
	if (field >= TRAFFIC_LOOPBACK_IN)
		return on_loopback;
	return value_plus(on_loopback,
			  excess(interval->summary->figures[is_in ? FIGURE_NET_IN : FIGURE_NET_OUT],
				 excess(traffic_of_entity(interval, 0, field), local)));
}

static int compare_to_socket(const void *cookie, const void *socket)
{
	return COMPARE(*(const uint64_t *)cookie,
		       ((const struct entity *)socket)->fields[SOCKET_COOKIE]);
}

struct member socket_member(const struct interval *interval, size_t index)
{
	struct member member = { .entity = &interval->now->lists[LIST_SOCKETS]->all.items[index],
				 .entity_interval_s = list_interval_s(interval, LIST_SOCKETS),
				 .interval = interval->host ? interval : NULL };

	if (member.entity_interval_s > 0)
		member.entity_before =
			ARRAY_FIND(&interval->before->lists[LIST_SOCKETS]->all,
				   &member.entity->fields[SOCKET_COOKIE], compare_to_socket);
	return member;
}

struct value socket_rate(const struct member *socket, enum socket_field field)
{
	if (socket->entity_before || socket->entity_interval_s <= 0 ||
	    !entity_has(socket->entity, field))
		return entity_rate(socket, field);
	return value_of((double)socket->entity->fields[field] / socket->entity_interval_s);
}

/* The kernel lets a writer sleep until three quarters of its buffer are free. */
static bool is_unwritable(const struct entity *unix_socket)
{
	return unix_socket &&
	       unix_socket->fields[SOCKET_SEND_QUEUE] > unix_socket->fields[SOCKET_SEND_BUFFER] / 4;
}

struct value socket_is_held_back(const struct member *socket)
{
	const struct entity *entity = socket->entity;

	if (entity->fields[SOCKET_PROTOCOL] == PROTOCOL_UDP ||
	    entity->fields[SOCKET_STATE] == SOCKET_LISTENING)
		return value_of(0);
	if (entity_has(entity, SOCKET_SEND_BUFFER) && socket->entity_interval_s <= 0)
		return value_missing(STATUS_PENDING);
	if (entity_has(entity, SOCKET_SEND_BUFFER))
		return value_of(is_unwritable(entity) && is_unwritable(socket->entity_before));

	struct value us_per_s = socket_rate(socket, SOCKET_WINDOW_LIMITED);
	us_per_s.number = us_per_s.number > 0.5e6;
	return us_per_s;
}
