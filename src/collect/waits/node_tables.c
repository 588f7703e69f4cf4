#include "node_tables.h"

#include <stdlib.h>

#include "proctop/base/file.h"

struct table_work {
	struct work work;
	struct node_tables *tables; /* the scanner's */
	enum node_table table;
	int proc_fd;
	int64_t sample_ns;
	file_lock_array locks;
	struct socket_table sockets;
};

static struct table_work *table_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct table_work, work);
}

/* The read holds up all locking on the node for a moment. What cannot be read stays unnamed. */
static void read_locks(int proc_fd, file_lock_array *locks)
{
	struct line_reader reader;
	struct file_lock holder = { .is_waiting = true };
	struct file_lock lock;
	struct span line;
	int result = line_reader_open(&reader, proc_fd, "locks");

	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0) {
		if (!lock_line_parse(line, &lock))
			continue;
		if (!lock.is_waiting) {
			holder = lock;
		} else if (!holder.is_waiting && holder.number == lock.number &&
			   ARRAY_RESERVE(locks, locks->count + 2)) {
			locks->items[locks->count++] = holder;
			locks->items[locks->count++] = lock;
		}
	}
	line_reader_close(&reader);
}

static void read_table(struct work *work)
{
	struct table_work *self = table_work_of(work);

	if (self->table == NODE_LOCKS)
		read_locks(self->proc_fd, &self->locks);
	else if (socket_table_read(&self->sockets, ALL_PROTOCOLS) < 0)
		socket_table_free(&self->sockets);
}

/* The work takes the old table away with it. */
static void finish_table(struct work *work, struct provider_context *context)
{
	struct table_work *self = table_work_of(work);
	struct node_tables *tables = self->tables;
	const struct node_tables old = *tables;

	(void)context;
	tables->reads[self->table] = NULL;
	tables->read_ns[self->table] = self->sample_ns;
	if (self->table == NODE_LOCKS) {
		tables->locks = self->locks;
		self->locks = old.locks;
	} else {
		tables->sockets = self->sockets;
		self->sockets = old.sockets;
	}
}

static void destroy_table(struct work *work)
{
	free(table_work_of(work)->locks.items);
	socket_table_free(&table_work_of(work)->sockets);
	free(table_work_of(work));
}

bool node_tables_ask(struct node_tables *tables, struct provider_context *context,
		     enum node_table table, int64_t as_of_ns)
{
	static const struct work_ops ops = { read_table, finish_table, destroy_table, false };

	/* The sockets of proctop's own node say nothing of another root's. */
	if (tables->read_ns[table] >= MAX(as_of_ns, 1) ||
	    (table == NODE_SOCKETS && !context->is_local))
		return true;

	struct table_work *self = tables->reads[table] ? NULL : calloc(1, sizeof *self);
	if (!self)
		return false;
	self->tables = tables;
	self->table = table;
	self->proc_fd = context->proc_fd;
	self->sample_ns = MAX(context->sample_ns, as_of_ns);
	tables->reads[table] = &self->work;
	context_submit(context, &self->work, &ops);
	return false;
}

static int compare_kinships(const void *left, const void *right)
{
	const struct kinship *a = left;
	const struct kinship *b = right;

	return a->parent != b->parent ? COMPARE(a->parent, b->parent) : COMPARE(a->child, b->child);
}

static void list_children(struct node_tables *tables, const struct provider_context *context)
{
	tables->children.count = 0;
	for (size_t i = 0; i < context->procs->all.count; i++) {
		const struct task *task = context->procs->all.items[i]->task;

		if (task && task_has_memory(task))
			(void)ARRAY_PUSH(&tables->children,
					 ((struct kinship){ (pid_t)task->fields[FIELD_PPID],
							    task->id.pid }));
	}
	ARRAY_SORT(&tables->children, compare_kinships);
	tables->children_in = context->sample;
}

static bool has_lower_parent(const void *kinship, const void *parent)
{
	return ((const struct kinship *)kinship)->parent < *(const pid_t *)parent;
}

struct child_list node_tables_children(struct node_tables *tables,
				       const struct provider_context *context, pid_t parent)
{
	if (tables->children_in != context->sample)
		list_children(tables, context);

	const size_t first = ARRAY_BISECT(&tables->children, &parent, has_lower_parent);
	size_t end = first;
	while (end < tables->children.count && tables->children.items[end].parent == parent)
		end++;
	return (struct child_list){ end > first ? &tables->children.items[first] : NULL,
				    end - first };
}

void node_tables_clear(struct node_tables *tables)
{
	free(tables->locks.items);
	socket_table_free(&tables->sockets);
	free(tables->children.items);
	*tables = (struct node_tables){ .reads = { tables->reads[NODE_LOCKS],
						   tables->reads[NODE_SOCKETS] } };
}
