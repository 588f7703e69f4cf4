/*
 * Which pipe, socket or terminal a thread waits on, and who is at the other end. `syscall` gives
 * the descriptor. Without it, the descriptor is the one that fits the kernel function.
 */
#include <string.h>
#include <unistd.h>

#include "description.h"

enum {
	/* A TCP sender that has less queued than this is not waiting for room. */
	LEAST_FULL_QUEUE = 4096,
	MOST_CHOICES = 2,
};

/* A descriptor that the thread may be waiting on. */
struct choice_of_peer {
	const struct descriptor *descriptor;
	const struct socket_info *socket; /* NULL for a pipe, and where it is not listed */
	bool writes;
};

struct peer_choices {
	struct choice_of_peer items[MOST_CHOICES];
	size_t count;  /* may be more than are kept */
	bool is_guess; /* a less likely one was left out */
	bool listens;
};

static bool is_terminal(const struct descriptor *descriptor)
{
	struct span name = span_of(descriptor ? text_chars(descriptor->name) : "");

	return span_strip_prefix(&name, "/dev/pts/") || span_strip_prefix(&name, "/dev/tty") ||
	       span_is(name, "/dev/console") || span_is(name, "/dev/ptmx");
}

static bool has_terminal(const struct fd_table *own)
{
	for (size_t i = 0; i < own->all.count; i++)
		if (is_terminal(&own->all.items[i]))
			return true;
	return false;
}

static const struct socket_info *find_socket(struct wait_inquiry *inquiry,
					     const struct descriptor *descriptor)
{
	struct describer *describer = inquiry->describer;

	if (!node_tables_ask(&describer->tables, describer->context, NODE_SOCKETS,
			     inquiry_as_of_ns(inquiry)))
		inquiry->out.is_pending = true;
	return socket_table_find(&describer->tables.sockets, descriptor->id.inode);
}

static bool socket_fits(enum wait_cause cause, const struct socket_info *socket)
{
	const bool listens = socket->state == SOCKET_LISTENING;
	const bool is_tcp = socket->protocol == PROTOCOL_TCP;

	if (cause == CAUSE_ACCEPT)
		return listens;
	if (cause == CAUSE_SOCKET_READ) /* a UNIX listener waits as if for a datagram */
		return !socket->receive_queue && !(listens && is_tcp);
	if (cause == CAUSE_SOCKET_WRITE)
		return !listens && socket->send_queue;
	return is_tcp && !listens;
}

static bool fits(struct wait_inquiry *inquiry, struct choice_of_peer *choice)
{
	const struct descriptor *descriptor = choice->descriptor;
	const enum wait_cause cause = inquiry->thread->cause;

	if (wait_cause_kind(cause) == WAIT_PIPE) {
		choice->writes =
			cause == CAUSE_PIPE ? descriptor->writes : cause == CAUSE_PIPE_WRITE;
		return descriptor->kind == FD_KIND_PIPE &&
		       (choice->writes ? descriptor->writes : descriptor->reads);
	}
	choice->socket =
		descriptor->kind == FD_KIND_SOCKET ? find_socket(inquiry, descriptor) : NULL;
	if (!choice->socket)
		return false;
	choice->writes = cause == CAUSE_SOCKET_WRITE ||
			 (cause != CAUSE_SOCKET_READ && choice->socket->state != SOCKET_LISTENING &&
			  choice->socket->send_queue >= LEAST_FULL_QUEUE);
	return socket_fits(cause, choice->socket);
}

static void add_choice(struct peer_choices *choices, struct choice_of_peer choice)
{
	for (size_t i = 0; i < MIN(choices->count, MOST_CHOICES); i++)
		if (file_id_compare(choices->items[i].descriptor->id, choice.descriptor->id) == 0)
			return;
	if (choices->count < MOST_CHOICES)
		choices->items[choices->count] = choice;
	choices->count++;
}

/* Programs seldom fill standard error, and never read from what a logger gave them for output. */
static struct peer_choices list_choices(struct wait_inquiry *inquiry, const struct fd_table *own)
{
	struct peer_choices likely = { .count = 0 };
	struct peer_choices all = { .count = 0 };

	for (size_t i = 0; i < own->all.count; i++) {
		struct choice_of_peer choice = { .descriptor = &own->all.items[i] };
		const bool is_fit = fits(inquiry, &choice);
		const int fd = choice.descriptor->fd;

		all.listens |= choice.socket && choice.socket->state == SOCKET_LISTENING;
		if (is_fit)
			add_choice(&all, choice);
		if (is_fit && fd != STDERR_FILENO && (fd != STDOUT_FILENO || choice.writes))
			add_choice(&likely, choice);
	}
	likely.is_guess = likely.count < all.count;
	likely.listens = all.listens;
	return likely.count ? likely : all;
}

/* Processes at the other end. The youngest is named, since parents keep what children use. */
struct peers {
	pid_t youngest;
	size_t count;
	bool has_itself;
};

static struct peers find_peers(struct wait_inquiry *inquiry, const struct choice_of_peer *choice)
{
	const bool is_pipe = choice->descriptor->kind == FD_KIND_PIPE;
	struct peers peers = { .count = 0 };

	if (!is_pipe && !(choice->socket && choice->socket->peer_inode))
		return peers;

	const struct fd_holders holders = inquiry_holders(
		inquiry, is_pipe ? choice->descriptor->id : socket_id(choice->socket->peer_inode),
		choice->descriptor->name != NULL);
	for (size_t i = 0; i < holders.count; i++) {
		const struct descriptor *end = holders.items[i].descriptor;
		const pid_t pid = holders.items[i].table->process.pid;

		if (!(choice->writes ? end->reads : end->writes))
			continue;
		peers.has_itself |= pid == inquiry->proc->pid;
		if (pid != inquiry->proc->pid && pid != peers.youngest) {
			peers.youngest = pid;
			peers.count++;
		}
	}
	return peers;
}

static void say_peers(struct wait_inquiry *inquiry, struct peers peers)
{
	inquiry_name(inquiry, peers.youngest);
	if (peers.count > 1)
		inquiry_say(inquiry, " and %zu more", peers.count - 1);
}

static void say_pipe(struct wait_inquiry *inquiry, const struct choice_of_peer *choice,
		     struct peers peers)
{
	const char *name = strrchr(text_chars(choice->descriptor->name), '/');

	inquiry_say(inquiry, "%s in %s", choice->writes ? "room" : "data",
		    name ? name + 1 : "the pipe");
	if (!peers.count && !peers.has_itself && inquiry->out.is_pending)
		return;
	inquiry_say(inquiry, choice->writes ? " to " : " from ");
	if (peers.count)
		say_peers(inquiry, peers);
	else
		inquiry_say(inquiry, peers.has_itself ? "itself" : "a process that is not visible");
}

static void say_socket(struct wait_inquiry *inquiry, const struct choice_of_peer *choice,
		       struct peers peers)
{
	const struct socket_info *socket = choice->socket;
	char address[SOCKET_ADDRESS_SIZE] = "";

	if (socket && (socket->state == SOCKET_LISTENING || socket->state == SOCKET_UNCONNECTED)) {
		inquiry->out.flags |= WAIT_IS_FOR_WORK;
		inquiry_say(inquiry, "a %s on %s",
			    socket->state == SOCKET_LISTENING ? "connection" : "datagram",
			    socket_address(socket, address)[0] ? address : "a socket");
		return;
	}
	if (socket)
		socket_peer_address(&inquiry->describer->tables.sockets, socket, address);
	inquiry_say(inquiry, "%s %s",
		    socket && socket->state == SOCKET_SYN_SENT ? "a connection to"
		    : choice->writes			       ? "room to send to"
							       : "data from",
		    address[0] || peers.count ? address : "a socket");
	if (peers.count) {
		inquiry_say(inquiry, "%s", address[0] ? ", held by " : "");
		say_peers(inquiry, peers);
	}
}

static struct peers say_choice(struct wait_inquiry *inquiry, const struct choice_of_peer *choice)
{
	const struct peers peers = find_peers(inquiry, choice);

	if (choice->descriptor->kind == FD_KIND_PIPE)
		say_pipe(inquiry, choice, peers);
	else
		say_socket(inquiry, choice, peers);
	return peers;
}

static void describe_one(struct wait_inquiry *inquiry, const struct choice_of_peer *choice,
			 bool is_guess)
{
	struct wait_description *out = &inquiry->out;

	out->flags |= (is_guess ? WAIT_IS_GUESS : 0) | (choice->writes ? WAIT_IS_FOR_ROOM : 0);
	inquiry_say(inquiry, "%s", is_guess ? "probably " : "");

	const struct peers peers = say_choice(inquiry, choice);
	out->blocker = peers.youngest;
	out->is_bound = peers.count == 1 && inquiry->thread->cause != CAUSE_POLL &&
			(!peers.has_itself || inquiry->reading->threads.count == 1);
}

/* There is a blocker only where all choices lead to the same one. */
static void describe_several(struct wait_inquiry *inquiry, const struct peer_choices *choices)
{
	if (choices->count > MOST_CHOICES) {
		inquiry_say(inquiry, "one of its %zu %ss", choices->count,
			    wait_kind_name(inquiry->out.kind));
		return;
	}

	const pid_t first = say_choice(inquiry, &choices->items[0]).youngest;
	inquiry_say(inquiry, ", or ");
	if (say_choice(inquiry, &choices->items[1]).youngest == first)
		inquiry->out.blocker = first;
}

static void describe_terminal(struct wait_inquiry *inquiry)
{
	inquiry->out.kind = WAIT_TERMINAL;
	inquiry_say(inquiry, "%s", wait_cause_words(CAUSE_TERMINAL));
}

static void describe_known(struct wait_inquiry *inquiry, const struct descriptor *descriptor)
{
	struct choice_of_peer choice = { descriptor, NULL, inquiry->thread->call.writes };

	if (is_terminal(descriptor)) {
		describe_terminal(inquiry);
	} else if (descriptor->kind == FD_KIND_PIPE) {
		inquiry->out.kind = WAIT_PIPE;
		describe_one(inquiry, &choice, false);
	} else if (descriptor->kind == FD_KIND_SOCKET) {
		inquiry->out.kind = WAIT_SOCKET;
		choice.socket = find_socket(inquiry, descriptor);
		describe_one(inquiry, &choice, false);
	} else if (descriptor->name) {
		inquiry_say(inquiry, "events on %s", descriptor->name->chars);
	}
}

static void describe_unknown(struct wait_inquiry *inquiry, const struct fd_table *own)
{
	const enum wait_cause cause = inquiry->thread->cause;
	const struct peer_choices choices = list_choices(inquiry, own);
	const bool may_be_terminal = cause == CAUSE_WOKEN && has_terminal(own);

	if (cause == CAUSE_POLL) { /* only a client with one connection gives a hint */
		if (choices.count == 1 && !choices.listens)
			describe_one(inquiry, choices.items, true);
		return;
	}
	if (cause == CAUSE_WOKEN && choices.count)
		inquiry->out.kind = WAIT_SOCKET;
	if (choices.count == 1)
		describe_one(inquiry, choices.items, choices.is_guess || may_be_terminal);
	else if (choices.count)
		describe_several(inquiry, &choices);
	else if (may_be_terminal && !inquiry->out.is_pending)
		describe_terminal(inquiry);
}

void describe_peer(struct wait_inquiry *inquiry)
{
	const struct thread_wait *thread = inquiry->thread;

	/* Most of a node's processes are in poll(), and most of those have nothing to tell. */
	if (thread->cause == CAUSE_POLL && thread->call.fd < 0 &&
	    !(inquiry->is_in_sight && thread->is_still))
		return;

	/* Only the details tell a FIFO from a file. */
	const struct fd_table *own =
		inquiry_descriptors(inquiry, wait_cause_kind(thread->cause) == WAIT_PIPE);
	const struct descriptor *descriptor = fd_table_find(own, thread->call.fd);

	if (descriptor)
		describe_known(inquiry, descriptor);
	else if (own)
		describe_unknown(inquiry, own);
}
