#include "socket_probes.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "proctop/base/file.h"

enum {
	/* Free numbers in a row after which no more are tried; short connections leave a few. */
	MISS_LIMIT = 256
};

struct known_fd {
	int fd;
	uint32_t inode; /* of its socket; 0 where the link is to be read again */
};

struct probe {
	struct process_work base;
	struct socket_probes *probes;
	ARRAY_OF(struct known_fd) known; /* all that were open */
	struct fd_table *table;
};

static struct probe *probe_of(struct work *work)
{
	return CONTAINER_OF(work, struct probe, base.work);
}

/* False where it is not open. */
static bool read_link(int links_fd, struct descriptor *descriptor)
{
	char name[16];
	char target[32];
	const ssize_t length =
		readlinkat(links_fd, string_printf(name, sizeof name, "%d", descriptor->fd), target,
			   sizeof target);
	struct span inode = { target, (size_t)MAX(length, 0) };

	if (span_strip_prefix(&inode, "socket:[") && span_strip_suffix(&inode, "]") &&
	    span_to_u64(inode, &descriptor->id.inode))
		descriptor->kind = FD_KIND_SOCKET;
	return length > 0;
}

static int read_links(struct probe *self, int links_fd)
{
	unsigned misses = 0;
	size_t next = 0;

	for (int fd = 0; next < self->known.count || misses < MISS_LIMIT; fd++) {
		struct descriptor descriptor = { .fd = fd, .kind = FD_KIND_OTHER };

		if (next < self->known.count &&
		    (misses == MISS_LIMIT || self->known.items[next].fd == fd)) {
			fd = descriptor.fd = self->known.items[next].fd;
			descriptor.id.inode = self->known.items[next++].inode;
			if (descriptor.id.inode)
				descriptor.kind = FD_KIND_SOCKET;
			else if (!read_link(links_fd, &descriptor))
				continue;
		} else if (read_link(links_fd, &descriptor)) {
			misses = 0;
		} else {
			misses++;
			continue;
		}
		if (!ARRAY_PUSH(&self->table->all, descriptor))
			return -ENOMEM;
	}
	return 0;
}

static void run_probe(struct work *work)
{
	struct probe *self = probe_of(work);
	const int fd = file_open_dir(self->base.proc_fd, process_work_path(&self->base, "fd").text);

	self->table->read_ns = self->base.now_ns();
	process_work_done(&self->base, fd < 0 ? fd : read_links(self, fd));
	file_close(fd);
}

static struct fd_table **find(const struct socket_probes *probes, struct task_id process)
{
	for (size_t i = 0; i < probes->tables.count; i++)
		if (task_id_equal(probes->tables.items[i]->process, process))
			return &probes->tables.items[i];
	return NULL;
}

static void finish_probe(struct work *work, struct provider_context *context)
{
	struct probe *self = probe_of(work);
	struct fd_table **old = find(self->probes, self->base.id);

	if (!process_work_claim(&self->base, context) || self->base.result < 0 ||
	    (!old && !ARRAY_PUSH(&self->probes->tables, self->table)))
		return;
	if (old) {
		fd_table_drop(*old);
		*old = self->table;
	}
	self->table = NULL;
	self->probes->generation++;
}

static void destroy_probe(struct work *work)
{
	fd_table_drop(probe_of(work)->table);
	free(probe_of(work)->known.items);
	free(probe_of(work));
}

/* A young connection may yet be handed to a child. */
static bool is_still_there(const struct socket_tracker *tracker, const struct descriptor *known)
{
	const struct tracked_socket *socket =
		known->kind == FD_KIND_SOCKET ? socket_tracker_find(tracker, known->id.inode)
					      : NULL;

	return socket && socket_is_open(socket) && socket->age >= SETTLED_AGE;
}

bool socket_probes_start(struct socket_probes *probes, struct provider_context *context,
			 const struct socket_tracker *tracker, struct proc_entry *proc,
			 const struct fd_table *table)
{
	static const struct work_ops ops = { run_probe, finish_probe, destroy_probe, false };
	struct probe *self = proc_can_take_work(proc, context->sample)
				     ? process_work_new(context, proc, sizeof *self)
				     : NULL;

	if (!self)
		return false;
	self->probes = probes;
	self->table = fd_table_new(table->process, false);
	if (!self->table || !ARRAY_RESERVE(&self->known, table->all.count) ||
	    !ARRAY_RESERVE(&self->table->all, table->all.count + MISS_LIMIT)) {
		proc->work = NULL;
		destroy_probe(&self->base.work);
		return false;
	}
	for (size_t i = 0; i < table->all.count; i++) {
		const struct descriptor *known = &table->all.items[i];

		self->known.items[self->known.count++] = (struct known_fd){
			known->fd, is_still_there(tracker, known) ? (uint32_t)known->id.inode : 0
		};
	}
	context_submit(context, &self->base.work, &ops);
	return true;
}

const struct fd_table *socket_probes_table(const struct socket_probes *probes,
					   const struct fd_table *walked)
{
	struct fd_table *const *probed = find(probes, walked->process);

	return probed && (*probed)->read_ns > walked->read_ns ? *probed : walked;
}

void socket_probes_forget(struct socket_probes *probes, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < probes->tables.count; i++)
		if (probes->tables.items[i]->read_ns < before_ns)
			fd_table_drop(probes->tables.items[i]);
		else
			probes->tables.items[kept++] = probes->tables.items[i];
	probes->tables.count = kept;
}
