/* Which file lock a thread waits for, and who holds it. */
#include <string.h>

#include "description.h"

/* Before the details have come, and on Btrfs, the device may be unknown or another. */
static const struct descriptor *find_open(const struct fd_table *table, struct file_id file, int fd)
{
	for (size_t i = 0; table && i < table->all.count; i++) {
		const struct descriptor *descriptor = &table->all.items[i];

		if (descriptor->name && descriptor->id.inode == file.inode &&
		    (fd < 0 || descriptor->fd == fd))
			return descriptor;
	}
	return NULL;
}

/*
 * The holder's line of /proc/locks; the waiter's follows it. OFD locks have no PID there, so those
 * are matched by the file. NULL where there is none.
 */
static const struct file_lock *find_listed(struct wait_inquiry *inquiry, const struct fd_table *own)
{
	const file_lock_array *locks = &inquiry->describer->tables.locks;
	const int fd = inquiry->thread->call.fd;
	const struct file_lock *found = NULL;

	for (size_t i = 0; i < locks->count; i += 2) {
		const struct file_lock *waiter = &locks->items[i + 1];
		const bool is_open = find_open(own, waiter->file, fd);

		if (waiter->pid == inquiry->proc->pid && (is_open || fd < 0)) {
			inquiry->out.flags = 0;
			return &locks->items[i];
		}
		if (waiter->kind != LOCK_KIND_OFD || !is_open)
			continue;
		if (found && found->number != waiter->number)
			inquiry->out.flags = WAIT_IS_GUESS;
		found = found ? found : &locks->items[i];
	}
	return found;
}

static bool holds_lock(const struct fd_holder *holder, const struct file_lock *wanted)
{
	for (size_t i = 0; i < holder->table->locks.count; i++) {
		const struct held_lock *held = &holder->table->locks.items[i];

		if (held->fd == holder->descriptor->fd &&
		    (!wanted || locks_conflict(&held->lock, wanted)))
			return true;
	}
	return false;
}

/* A process can wait for a lock that it holds through another descriptor. 0 for nobody. */
static pid_t search_holder(struct wait_inquiry *inquiry, struct file_id file,
			   const struct file_lock *wanted)
{
	const struct fd_holders holders = inquiry_holders(inquiry, file, true);
	pid_t found = 0;

	for (size_t i = 0; i < holders.count && (!found || found == inquiry->proc->pid); i++)
		if (holds_lock(&holders.items[i], wanted))
			found = holders.items[i].table->process.pid;
	return wanted || found != inquiry->proc->pid ? found : 0;
}

/* The lock of flock() belongs to the open file, and outlives a taker that has passed that on. */
static pid_t holder_of(struct wait_inquiry *inquiry, const struct file_lock *held)
{
	const struct provider_context *context = inquiry->describer->context;
	struct proc_entry *taker = proc_table_find(context->procs, held->pid);

	if (held->kind == LOCK_KIND_POSIX && held->pid > 0)
		return held->pid;
	if (taker && taker->task) {
		const struct fd_answer answer =
			fds_ask(context, taker,
				(struct fd_request){ .as_of_ns = inquiry_as_of_ns(inquiry),
						     .wants_details = true,
						     .is_urgent = true });

		inquiry->out.is_pending |= answer.status == STATUS_PENDING;
		if (!answer.table || find_open(answer.table, held->file, -1))
			return held->pid;
	}
	return search_holder(inquiry, held->file, held + 1);
}

/* In a PID namespace /proc/locks leaves out a lock whose taker has ended, and its waiters. */
static const struct descriptor *search_unlisted(struct wait_inquiry *inquiry,
						const struct fd_table *own)
{
	const struct descriptor *called = fd_table_find(own, inquiry->thread->call.fd);

	for (size_t i = 0; own && i < own->all.count; i++) {
		const struct descriptor *file = &own->all.items[i];

		if (!file->name || !file->id.inode || (called && file != called))
			continue;
		inquiry->out.blocker = search_holder(inquiry, file->id, NULL);
		if (inquiry->out.blocker) {
			inquiry->out.flags = called ? 0 : WAIT_IS_GUESS;
			return file;
		}
	}
	return called;
}

void describe_lock(struct wait_inquiry *inquiry)
{
	struct describer *describer = inquiry->describer;
	struct wait_description *out = &inquiry->out;
	const struct fd_table *own = inquiry_descriptors(inquiry, true);

	if (!node_tables_ask(&describer->tables, describer->context, NODE_LOCKS,
			     inquiry_as_of_ns(inquiry)))
		out->is_pending = true;
	if (out->is_pending)
		return;

	const struct file_lock *held = find_listed(inquiry, own);
	const struct descriptor *file = held			    ? find_open(own, held->file, -1)
					: inquiry->thread->is_still ? search_unlisted(inquiry, own)
								    : NULL;
	const char *path = file && file->name ? file->name->chars : "a file";

	if (held)
		out->blocker = holder_of(inquiry, held);
	out->is_bound = held && out->blocker;
	inquiry_say(inquiry, "%slock on %s", out->flags & WAIT_IS_GUESS ? "probably " : "",
		    strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
	if (out->blocker) {
		inquiry_say(inquiry, ", held by ");
		inquiry_name(inquiry, out->blocker);
	} else if (!out->is_pending && inquiry->thread->is_still) {
		inquiry_say(inquiry, ", held by another user or node");
	}
}
