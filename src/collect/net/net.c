/* The provider of processes' TCP traffic, and of the list of sockets. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/fds/fds.h"
#include "proctop/base/file.h"
#include "socket_list.h"
#include "traffic_accounts.h"

/* UDP is for the ports. */
#define FOR_TRAFFIC (PROTOCOL_BIT(PROTOCOL_TCP) | PROTOCOL_BIT(PROTOCOL_UDP) | WITHOUT_PEERS)

enum {
	/* A recorder stops listening for so many samples once closes come too fast to be read. */
	DEAF_SAMPLES = 10
};

/* The worker's, while it runs. */
struct dump {
	struct work work;
	struct socket_table *table;
	unsigned protocols;
	bool wants_closes;
	bool was_listening; /* since the dump before */
	int closes_fd;
	struct close_events closes;
	char netns[sizeof((struct socket_owners *)0)->netns];
	int result;
	int64_t read_ns;
};

struct net {
	struct provider_context context;
	struct dump dump;
	bool is_dumping;
	uint64_t dumped_in; /* the sample */
	uint64_t deaf_until;
	struct socket_table tables[2]; /* the tracker has one, and the next dump fills the other */

	enum status status; /* of the last dump */
	unsigned protocols;
	bool has_lost_closes;
	bool is_posted;
	uint64_t generation; /* of the descriptors, when it was posted */
	struct socket_tracker tracker;
	struct socket_owners owners;
	struct traffic_accounts accounts;
	struct entity_list *sockets;
	bool sockets_are_due;
};

static struct net *net_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct net, context);
}

static bool wants_sockets(const struct demand *demand)
{
	return demand->lists >> LIST_SOCKETS & 1;
}

static bool wants_traffic(const struct demand *demand)
{
	return demand->of_all & PROC_FILE(FROM_TCP);
}

/* Under --root, /proc may be another machine's or made up; then it does not know proctop. */
static void run_dump(struct work *work)
{
	struct dump *dump = CONTAINER_OF(work, struct dump, work);
	const ssize_t length = readlinkat(work->owner->proc_fd, "self/ns/net", dump->netns,
					  sizeof dump->netns - 1);

	dump->netns[MAX(length, 0)] = '\0';
	if (length <= 0 && !work->owner->is_local) {
		dump->result = -ENOTSUP;
		return;
	}
	dump->was_listening = dump->closes_fd >= 0;
	if (!dump->was_listening && dump->wants_closes)
		dump->closes_fd = close_events_open();
	dump->result = socket_table_read(dump->table, dump->protocols);
	dump->read_ns = work->owner->now_ns();
	if (dump->result == 0)
		dump->result = dump->table->results[PROTOCOL_TCP];
	if (dump->result == 0)
		close_events_read(dump->closes_fd, &dump->closes);
}

static void stop_listening(struct dump *dump)
{
	file_close(dump->closes_fd);
	dump->closes_fd = -1;
}

/* A shortage leaves the last figures, whose time then shows that there are no new ones. */
static void finish_dump(struct work *work, struct provider_context *context)
{
	struct net *self = net_of(context);
	struct dump *dump = &self->dump;

	(void)work;
	if (error_is_shortage(dump->result))
		return;
	self->status = status_of_errno(dump->result);
	if (dump->result < 0 ||
	    !socket_tracker_advance(&self->tracker, dump->table, &dump->closes, dump->read_ns))
		return;
	self->protocols = dump->protocols;
	self->has_lost_closes = dump->closes.has_overflowed || !dump->was_listening;
	self->is_posted = false;
	span_copy(span_of(dump->netns), self->owners.netns, sizeof self->owners.netns);
	socket_owners_advance(&self->owners, context, &self->tracker);
	traffic_accounts_advance(&self->accounts);
	if (dump->closes.has_overflowed && context->demand->of_all & PROC_FILE(FROM_RECORDER)) {
		stop_listening(dump);
		self->deaf_until = context->sample + DEAF_SAMPLES;
	}
}

static void end_dump(struct work *work)
{
	net_of(work->owner)->is_dumping = false;
}

static void start_dump_if_due(struct net *self)
{
	static const struct work_ops ops = { run_dump, finish_dump, end_dump, false };
	struct provider_context *context = &self->context;
	const unsigned protocols = wants_sockets(context->demand) ? ALL_PROTOCOLS : FOR_TRAFFIC;

	/* The next table would replace the growth that is still to be posted. */
	if (self->is_dumping || (self->tracker.table && !self->is_posted) ||
	    (self->dumped_in == context->sample &&
	     !(protocols & ~self->dump.protocols & ALL_PROTOCOLS)))
		return;
	self->is_dumping = true;
	self->dumped_in = context->sample;
	self->dump.table = &self->tables[self->tracker.table == self->tables];
	self->dump.protocols = protocols;
	self->dump.wants_closes = context->sample >= self->deaf_until;
	context_submit(context, &self->dump.work, &ops);
}

static uint64_t generation_of(const struct net *self)
{
	return fds_generation(&self->context) + self->owners.probes.generation;
}

static void post(struct net *self)
{
	struct provider_context *context = &self->context;
	const int found = socket_owners_find(&self->owners, context, &self->tracker);

	context_check(context, found);
	self->is_posted = !self->owners.awaits_probe;
	if (!self->is_posted)
		return;
	context_check(context, traffic_accounts_post(&self->accounts, context, &self->tracker,
						     &self->owners, self->has_lost_closes));
	self->sockets_are_due = true;
	self->generation = generation_of(self);
}

/* While the next dump runs, ended processes change the generation, but not the figures. */
static void update(struct provider_context *context)
{
	struct net *self = net_of(context);

	if (!wants_traffic(context->demand))
		return;
	if (self->tracker.table &&
	    (!self->is_posted || (self->dumped_in == context->sample && !self->is_dumping &&
				  self->generation != generation_of(self))))
		post(self);
	start_dump_if_due(self);
}

static struct entity_list *list_of_failure(struct provider_context *context, enum status status)
{
	struct entity_list *list = entity_list_new();

	if (list)
		list->status = status;
	else
		context_check(context, -ENOMEM);
	return list;
}

static struct entity_list *list_sockets(struct net *self)
{
	if (self->sockets_are_due && self->is_posted) {
		struct entity_list *list = socket_list_new(&self->context, &self->tracker,
							   &self->owners, self->sockets);

		entity_list_drop(self->sockets);
		self->sockets = list;
		self->sockets_are_due = context_check(&self->context, list ? 0 : -ENOMEM) < 0;
	}
	return entity_list_hold(self->sockets);
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	struct net *self = net_of(context);
	const bool has_failed = self->status != STATUS_OK;

	if (!wants_traffic(context->demand))
		return;
	snapshot->lists[LIST_TRAFFIC] = has_failed ? list_of_failure(context, self->status)
						   : entity_list_hold(self->accounts.list);
	if (wants_sockets(context->demand) && has_failed)
		snapshot->lists[LIST_SOCKETS] = list_of_failure(context, self->status);
	else if (wants_sockets(context->demand) && self->protocols == ALL_PROTOCOLS)
		snapshot->lists[LIST_SOCKETS] = list_sockets(self);
}

static void open_net(struct provider_context *context, const struct live_options *options)
{
	(void)options;
	net_of(context)->dump.closes_fd = -1;
}

/* The processes' counters stay in their records, and go on from there. */
static void release(struct provider_context *context)
{
	struct net *self = net_of(context);

	stop_listening(&self->dump);
	free(self->dump.closes.all.items);
	socket_table_free(&self->tables[0]);
	socket_table_free(&self->tables[1]);
	socket_tracker_free(&self->tracker);
	socket_owners_free(&self->owners);
	traffic_accounts_free(&self->accounts);
	entity_list_drop(self->sockets);
	*self = (struct net){ .context = *context, .dump.closes_fd = -1 };
}

/*
 * The dump runs beside the scan of the processes, and close to the read of the interfaces. The
 * state goes only here, so that no rate spans two starts of the counters.
 */
static void sample(struct provider_context *context)
{
	struct net *self = net_of(context);

	if (wants_traffic(context->demand))
		start_dump_if_due(self);
	else if (self->dumped_in && !self->is_dumping)
		release(context);
}

DEFINE_PROVIDER(net) = {
	.state_size = sizeof(struct net),
	.process_state_size = sizeof(struct net_process),
	.open = open_net,
	.sample = sample,
	.update = update,
	.publish = publish,
	.close = release,
};
