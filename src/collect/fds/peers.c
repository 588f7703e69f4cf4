#include "peers.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/model/task_name.h"

/* A socket is bound or connected some time after it is made. */
#define SOCKETS_AGE_NS (3 * NS_PER_S)
/* A read that costs more than this is followed by a rest. */
#define CHEAP_READ_NS (5 * NS_PER_MS)

enum {
	REST_PER_READ = 100,
	/* Each holder of a pipe looks at all the others. */
	HOLDERS_SEARCHED = 1024,
};

struct sockets_work {
	struct work work;
	struct peer_search *peers; /* the scanner's */
	struct socket_table sockets;
	int result;
};

static struct sockets_work *sockets_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct sockets_work, work);
}

static void read_sockets(struct work *work)
{
	sockets_work_of(work)->result =
		socket_table_read(&sockets_work_of(work)->sockets, ALL_PROTOCOLS);
}

static void finish_sockets(struct work *work, struct provider_context *context)
{
	struct sockets_work *self = sockets_work_of(work);
	const struct socket_table old = self->peers->sockets;

	(void)context;
	self->peers->is_reading = false;
	self->peers->cost_ns = work->cpu_ns;
	if (self->result < 0)
		return;
	self->peers->sockets = self->sockets;
	self->sockets = old;
}

static void destroy_sockets(struct work *work)
{
	socket_table_free(&sockets_work_of(work)->sockets);
	free(sockets_work_of(work));
}

static void ask_for_sockets(struct peer_search *peers, struct provider_context *context)
{
	static const struct work_ops ops = { read_sockets, finish_sockets, destroy_sockets, true };
	const int64_t age_ns = context->sample_ns - peers->read_ns;

	if (peers->is_reading ||
	    (peers->read_mark == peers->sockets_mark && age_ns < SOCKETS_AGE_NS) ||
	    (peers->cost_ns > CHEAP_READ_NS && age_ns < REST_PER_READ * peers->cost_ns))
		return;

	struct sockets_work *self = calloc(1, sizeof *self);
	if (!self)
		return;
	self->peers = peers;
	peers->is_reading = true;
	peers->read_mark = peers->sockets_mark;
	peers->read_ns = context->sample_ns;
	context_submit(context, &self->work, &ops);
}

void peers_note(struct peer_search *peers, const struct fd_table *table)
{
	for (size_t i = 0; i < table->all.count; i++) {
		const struct descriptor *end = &table->all.items[i];

		if (end->kind == FD_KIND_SOCKET)
			peers->sockets_mark = hash_mix(peers->sockets_mark, end->id.inode);
		peers->has_ends |= end->kind == FD_KIND_SOCKET || end->kind == FD_KIND_PIPE;
		peers->has_named_pipes |= end->kind == FD_KIND_PIPE && end->name;
	}
}

void peers_ask(struct peer_search *peers, struct provider_context *context)
{
	const struct fd_request request = { context->sample_ns,
					    .wants_details = peers->has_named_pipes };

	if (peers->sockets_mark && context->is_local)
		ask_for_sockets(peers, context);
	peers->is_complete = peers->has_ends && fds_ask_all(context, request);
	peers->has_ends = peers->has_named_pipes = false;
	peers->sockets_mark = 0;
}

uint64_t peers_mark(const struct peer_search *peers)
{
	return hash_mix(hash_mix(peers->read_mark, (uint64_t)peers->read_ns),
			(uint64_t)peers->is_reading << 1 | peers->is_complete);
}

void peers_free(struct peer_search *peers)
{
	socket_table_free(&peers->sockets);
	*peers = (struct peer_search){ .is_reading = peers->is_reading };
}

/* The processes at the other end. */
struct far_end {
	const struct fd_table *first; /* the oldest; NULL if there is none */
	size_t count;
	bool is_cut;
	bool is_own_too; /* the asking process holds it, and is not counted */
};

static struct far_end far_end_of(struct fd_holders holders, const struct fd_table *own,
				 const struct descriptor *near)
{
	struct far_end far = { .is_cut = holders.count > HOLDERS_SEARCHED };
	const struct fd_table *last = NULL;

	for (size_t i = 0; i < MIN(holders.count, HOLDERS_SEARCHED); i++) {
		const struct fd_holder holder = holders.items[i];

		if (holder.descriptor == near || holder.table == last ||
		    !((near->writes && holder.descriptor->reads) ||
		      (near->reads && holder.descriptor->writes)))
			continue;
		last = holder.table;
		far.is_own_too |= last == own;
		if (last != own && !far.count++)
			far.first = last;
	}
	return far;
}

/* False, with nothing added, where nobody is known to be there. */
static bool name_far_end(const struct provider_context *context, struct far_end far,
			 const char *preposition, struct buffer *words, struct entity *file)
{
	const struct proc_entry *proc =
		far.first ? proc_table_find_task(context->procs, far.first->process) : NULL;

	if (!proc && !far.is_own_too)
		return false;
	entity_set(file, FILE_PEER, proc ? (uint64_t)proc->pid : file->fields[FILE_PID]);
	if (proc)
		buffer_printf(words, " %s %s", preposition, task_name(proc->task).text);
	else
		buffer_printf(words, " %s itself", preposition);
	if (far.count > 1 && far.is_cut)
		buffer_add(words, " and many more");
	else if (far.count > 1)
		buffer_printf(words, " and %zu more", far.count - 1);
	return true;
}

static void describe_pipe(const struct peer_search *peers, const struct provider_context *context,
			  struct fd_holder near, struct buffer *words, struct entity *file)
{
	const struct descriptor *pipe = near.descriptor;
	const struct far_end far = far_end_of(fds_holders(context, pipe->id), near.table, pipe);

	if (pipe->name)
		buffer_printf(words, "%s, ", pipe->name->chars);
	buffer_add(words, "pipe");
	if (!name_far_end(context, far, pipe->writes ? "to" : "from", words, file) &&
	    peers->is_complete && !far.is_cut)
		buffer_printf(words, " with no visible %s", pipe->writes ? "reader" : "writer");
}

static void describe_socket(const struct peer_search *peers, const struct provider_context *context,
			    struct fd_holder near, struct buffer *words, struct entity *file)
{
	const struct socket_info *socket =
		socket_table_find(&peers->sockets, near.descriptor->id.inode);
	char address[SOCKET_ADDRESS_SIZE];

	if (!socket)
		return;

	const struct far_end far = far_end_of(fds_holders(context, socket_id(socket->peer_inode)),
					      near.table, near.descriptor);
	buffer_add(words, socket_protocol_name(socket->protocol));

	const bool has_process = name_far_end(context, far, "to", words, file);
	if (socket->state == SOCKET_LISTENING)
		buffer_printf(words, " listening on %s", socket_address(socket, address));
	else if (socket_peer_address(&peers->sockets, socket, address)[0])
		buffer_printf(words, " %s %s", has_process ? "at" : "to", address);
	else if (socket_address(socket, address)[0])
		buffer_printf(words, " on %s", address);
	else if (!has_process)
		buffer_add(words, " socket");
}

int peers_describe(const struct peer_search *peers, const struct provider_context *context,
		   const struct fd_table *table, const struct descriptor *descriptor,
		   struct entity *file)
{
	const struct fd_holder near = { table, descriptor };
	struct buffer words = { 0 };

	if (descriptor->kind == FD_KIND_PIPE)
		describe_pipe(peers, context, near, &words, file);
	else if (descriptor->kind == FD_KIND_SOCKET)
		describe_socket(peers, context, near, &words, file);

	const int result = words.failed	  ? -ENOMEM
			   : words.length ? text_update(&file->note, buffer_span(&words))
					  : 0;
	buffer_free(&words);
	return result;
}
