#include "socket_owners.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"

/* A socket can pass to another process without any sign, so its owner is checked this often. */
#define BUSY_SEARCH_PERIOD_NS (5 * NS_PER_S)

enum {
	/* A process with so many TCP and UDP sockets is probed, and walked only every 30 s. */
	MANY_SOCKETS = 1000
};

static bool has_run(const struct provider_context *context, struct proc_entry *proc)
{
	return proc && net_process_of(context, proc)->has_run;
}

/* How old the knowledge of descriptors may be, for this socket's sake. */
static int64_t search_period_ns(const struct provider_context *context,
				const struct tracked_socket *socket)
{
	if (socket->age < SETTLED_AGE)
		return 0;
	if (!socket_has_moved(socket))
		return OLDEST_VALUE_NS;
	return socket->owner.pid && !has_run(context,
					     proc_table_find_task(context->procs, socket->owner))
		       ? 0
		       : BUSY_SEARCH_PERIOD_NS;
}

void socket_owners_advance(struct socket_owners *owners, const struct provider_context *context,
			   const struct socket_tracker *tracker)
{
	for (size_t i = 0; i < context->procs->all.count; i++) {
		struct proc_entry *proc = context->procs->all.items[i];
		struct net_process *state = net_process_of(context, proc);

		state->account = 0;
		state->is_probed = false;
		if (!proc->task)
			continue;
		state->has_run = state->cpu_time_ns != proc->task->fields[FIELD_CPU_TIME];
		state->has_run_since_walk |= state->has_run;
		state->cpu_time_ns = proc->task->fields[FIELD_CPU_TIME];
	}
	for (size_t i = 0; i < tracker->all.count && owners->search_ns < context->sample_ns; i++)
		if (socket_is_open(&tracker->all.items[i]) &&
		    context->sample_ns - owners->search_ns >=
			    search_period_ns(context, &tracker->all.items[i]))
			owners->search_ns = context->sample_ns;
	if (owners->search_ns - owners->walk_ns >= OLDEST_VALUE_NS) {
		socket_probes_forget(&owners->probes, owners->walk_ns);
		owners->walk_ns = owners->search_ns;
	}
}

/* A kernel without network namespaces has no such link, for proctop either. */
static enum status namespace_status(const struct socket_owners *owners, const struct task *task)
{
	const enum status status = task->status[FROM_NETNS];

	if (!task_has_memory(task) || (status == STATUS_UNSUPPORTED && !owners->netns[0]))
		return STATUS_OK;
	if (!status_is_known(status))
		return status;
	return strcmp(text_chars(task->texts[TEXT_NETNS]), owners->netns) == 0 ? STATUS_OK
									       : STATUS_UNSUPPORTED;
}

static int add_holdings(struct socket_owners *owners, struct socket_tracker *tracker,
			struct proc_entry *proc, const struct fd_table *table)
{
	const size_t first = owners->holdings.count;

	for (size_t i = 0; i < table->all.count; i++) {
		const struct descriptor *descriptor = &table->all.items[i];
		struct tracked_socket *socket =
			descriptor->kind == FD_KIND_SOCKET
				? socket_tracker_find(tracker, descriptor->id.inode)
				: NULL;

		if (!socket || socket->holdings > first) /* or it is a dup() */
			continue;
		if (!ARRAY_PUSH(&owners->holdings,
				((struct holding){ proc, socket, proc->pid, descriptor->fd,
						   socket->holdings })))
			return -ENOMEM;
		socket->holdings = (uint32_t)owners->holdings.count;
	}
	return 0;
}

static bool has_socket(const struct fd_table *table)
{
	for (size_t i = 0; i < table->all.count; i++)
		if (table->all.items[i].kind == FD_KIND_SOCKET)
			return true;
	return false;
}

static struct fd_answer probe(struct socket_owners *owners, struct provider_context *context,
			      const struct socket_tracker *tracker, struct proc_entry *proc,
			      const struct fd_table *walked)
{
	const struct fd_table *table = socket_probes_table(&owners->probes, walked);
	struct net_process *state = net_process_of(context, proc);

	if (table->read_ns >= owners->search_ns || !state->has_run_since_walk)
		return (struct fd_answer){ table, walked->status };
	if (!state->is_probed && !proc->work) {
		owners->awaits_probe |=
			socket_probes_start(&owners->probes, context, tracker, proc, table);
		state->is_probed = true;
	}
	return (struct fd_answer){ table, STATUS_STALE };
}

static struct fd_answer ask(struct socket_owners *owners, struct provider_context *context,
			    const struct socket_tracker *tracker, struct proc_entry *proc)
{
	struct net_process *state = net_process_of(context, proc);
	const struct fd_request request = {
		.as_of_ns = state->has_many_sockets ? owners->walk_ns : owners->search_ns,
		.is_urgent = !(context->demand->of_all & PROC_FILE(FROM_RECORDER)),
	};
	struct fd_answer answer = { NULL, namespace_status(owners, proc->task) };

	if (answer.status == STATUS_OK)
		answer = fds_ask(context, proc, request);
	if (answer.status == STATUS_PENDING && state->had_no_socket) /* its table was dropped */
		return (struct fd_answer){ NULL, STATUS_STALE };
	if (answer.table && state->has_many_sockets)
		answer = probe(owners, context, tracker, proc, answer.table);
	state->had_no_socket = answer.table && !has_socket(answer.table);
	if (answer.table && answer.table->read_ns >= context->sample_ns)
		state->has_run_since_walk = false;
	return answer;
}

/* Most processes sleep and have no socket: they cost no more than this first test. */
static int search_process(struct socket_owners *owners, struct provider_context *context,
			  struct socket_tracker *tracker, struct proc_entry *proc)
{
	struct net_process *state = net_process_of(context, proc);

	if (state->had_no_socket && !state->has_run_since_walk)
		return 0;

	const struct fd_answer answer = ask(owners, context, tracker, proc);
	state->status = (uint8_t)answer.status;
	if (answer.status == STATUS_DENIED)
		owners->gap = MAX(owners->gap, SOCKET_GAP_DENIED);
	else if (answer.status == STATUS_PENDING || answer.status == STATUS_STALE)
		owners->gap = SOCKET_GAP_PENDING;
	if (!answer.table || owners->awaits_probe)
		return 0;

	const size_t others = owners->holdings.count;
	const int result = add_holdings(owners, tracker, proc, answer.table);
	state->has_many_sockets =
		owners->holdings.count - others >= MAX(MANY_SOCKETS, answer.table->all.count / 2);
	return result;
}

/* The kernel has one counter for all who share a socket. A process that slept moved no bytes. */
static int claim_of(const struct provider_context *context, const struct holding *holding)
{
	return 2 * (socket_has_moved(holding->socket) && has_run(context, holding->proc)) +
	       task_id_equal(holding->proc->task->id, holding->socket->owner_before);
}

/* Of equal claims the oldest process wins, since the others have inherited from it. */
static struct task_id choose_owner(const struct socket_owners *owners,
				   const struct provider_context *context,
				   const struct tracked_socket *socket)
{
	const struct holding *best = &owners->holdings.items[socket->holdings - 1];

	for (const struct holding *next = best; next->next;) {
		next = &owners->holdings.items[next->next - 1];

		const int order = COMPARE(claim_of(context, next), claim_of(context, best));
		if (order ? order > 0
			  : next->proc->task->id.start_ns <= best->proc->task->id.start_ns)
			best = next;
	}
	return best->proc->task->id;
}

int socket_owners_find(struct socket_owners *owners, struct provider_context *context,
		       struct socket_tracker *tracker)
{
	const proc_array *procs = &context->procs->all;
	int result = 0;

	owners->holdings.count = 0;
	owners->awaits_probe = false;
	owners->gap = context->hints->hides_others ? SOCKET_GAP_DENIED : SOCKET_GAP_NONE;
	for (size_t i = 0; i < tracker->all.count; i++)
		tracker->all.items[i].holdings = 0;
	for (size_t i = 0; i < procs->count && result == 0; i++)
		if (procs->items[i]->task)
			result = search_process(owners, context, tracker, procs->items[i]);
	for (size_t i = 0; i < tracker->all.count && !owners->awaits_probe; i++) {
		struct tracked_socket *socket = &tracker->all.items[i];

		if (socket->holdings)
			socket->owner = choose_owner(owners, context, socket);
		else
			socket->owner = socket_is_open(socket) ? (struct task_id){ 0 }
							       : socket->owner_before;
	}
	return result;
}

void socket_owners_free(struct socket_owners *owners)
{
	socket_probes_forget(&owners->probes, INT64_MAX);
	free(owners->probes.tables.items);
	free(owners->holdings.items);
}
