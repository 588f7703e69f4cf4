#include "child_accounting.h"

#include <errno.h>

#include "proctop/base/number_list.h"

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(((const struct exited_proc *)left)->task->id.pid,
		       ((const struct exited_proc *)right)->task->id.pid);
}

static int compare_to_pid(const void *pid, const void *exited_proc)
{
	return COMPARE(*(const pid_t *)pid,
		       ((const struct exited_proc *)exited_proc)->task->id.pid);
}

/* Where make's shell and its compiler end together, both reach make. */
static struct proc_entry *surviving_ancestor(const struct proc_table *table,
					     const struct task *child)
{
	pid_t ppid = (pid_t)child->fields[FIELD_PPID];

	/* The bound guards against a cycle, which reused PIDs can fake. */
	for (size_t hops = 0; hops < table->exited.count; hops++) {
		const struct exited_proc *parent =
			ARRAY_FIND(&table->exited, &ppid, compare_to_pid);

		if (!parent)
			break;
		ppid = (pid_t)parent->task->fields[FIELD_PPID];
	}
	return proc_table_find(table, ppid);
}

/*
 * The parent's counters move in the sample that misses the child, or in the next. If they have not
 * by then they never will: it ignores SIGCHLD, or another process was the reaper.
 */
static struct children_use *shown_of(const struct collector *collector, struct thread_sums *sums)
{
	if (collector->sample > sums->shown_in + 1)
		sums->shown = (struct children_use){ 0 };
	return &sums->shown;
}

static void add_use(struct children_use *sum, int64_t cpu_ns, const int64_t io[IO_COUNTER_COUNT])
{
	sum->cpu_ns += cpu_ns;
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		sum->io[i] += io[i];
}

static int64_t growth_of(const struct task *task, const struct task *earlier, enum field field)
{
	return task_field(task, field) - (earlier ? task_field(earlier, field) : 0);
}

/*
 * What its rows have shown. One that vanishes during a slow read, or before an amendment, has been
 * read for this sample but is left out of it: its rows have shown only the samples before.
 */
static struct children_use shown_by(const struct collector *collector, const struct task *child,
				    bool is_dropped)
{
	const struct task_list *settled = collector->settled;
	const struct task *earlier =
		is_dropped && settled ? task_list_find_id(settled, child->id) : child;
	struct children_use shown = {
		.cpu_ns = child->fields[FIELD_CPU_TIME] + child->fields[FIELD_REAPED_TIME] -
			  growth_of(child, earlier, FIELD_CPU_TIME) -
			  growth_of(child, earlier, FIELD_CPU_CHILDREN) +
			  growth_of(child, earlier, FIELD_NAMED_CPU),
	};

	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		shown.io[i] = task_field(child, FIELD_READ_TOTAL + i) -
			      growth_of(child, earlier, FIELD_READ + i) -
			      growth_of(child, earlier, FIELD_CHILDREN_READ + i) +
			      growth_of(child, earlier, FIELD_NAMED_READ + i);
	return shown;
}

static void charge(struct collector *collector, struct proc_entry *parent, struct exited_proc child,
		   bool is_dropped)
{
	if (!parent || !parent->task)
		return;

	struct thread_sums *sums = thread_sums_of(parent);
	if (!sums) {
		collector_check(collector, -ENOMEM);
		return;
	}

	struct children_use *shown = shown_of(collector, sums);
	const struct children_use own = shown_by(collector, child.task, is_dropped);

	add_use(shown, own.cpu_ns, own.io);
	/* Its own children that ended after it was last read are not in those figures. */
	if (child.thread_sums) {
		const struct children_use *inherited = shown_of(collector, child.thread_sums);

		add_use(shown, inherited->cpu_ns, inherited->io);
	}
	sums->shown_in = collector->sample;
}

/* A child with the lower PID is read first, and may have been reaped before its parent was read. */
static void charge_overtaken(struct collector *collector)
{
	const int_array *reapers = &collector->pass.reapers;

	for (size_t i = 0; i < collector->proc_table.all.count; i++) {
		struct proc_entry *child = collector->proc_table.all.items[i];

		if (child->pid >= reapers->items[reapers->count - 1])
			break;
		if (!child->task || child->is_charged)
			continue;

		const pid_t ppid = (pid_t)child->task->fields[FIELD_PPID];
		if (ppid <= child->pid || !number_list_has(reapers, ppid) ||
		    !proc_has_ended(collector->proc_fd, child->pid, 0))
			continue;
		charge(collector, proc_table_find(&collector->proc_table, ppid),
		       (struct exited_proc){ child->task, .thread_sums = child->thread_sums },
		       false);
		child->is_charged = true;
	}
}

static int64_t less_shown(int64_t reaped, int64_t *shown)
{
	const int64_t repeated = CLAMP(reaped, 0, *shown);

	*shown -= repeated;
	return MAX(reaped - repeated, 0);
}

static void credit(struct collector *collector, struct proc_entry *parent)
{
	struct task *draft = &collector->pass.process;
	struct thread_sums *sums = parent->thread_sums;
	struct children_use nothing = { 0 };
	struct children_use *shown = sums ? shown_of(collector, sums) : &nothing;

	task_copy(draft, parent->task);
	draft->fields[FIELD_CPU_CHILDREN] += less_shown(
		draft->fields[FIELD_REAPED_TIME] - parent->credited_reaped_ns, &shown->cpu_ns);
	parent->credited_reaped_ns = draft->fields[FIELD_REAPED_TIME];
	for (unsigned i = 0; sums && i < IO_COUNTER_COUNT; i++) {
		draft->fields[FIELD_CHILDREN_READ + i] +=
			less_shown(sums->reaped_io[i], &shown->io[i]);
		sums->reaped_io[i] = 0;
	}
	collector_commit(collector, parent, draft);
}

void child_accounting_settle(struct collector *collector)
{
	struct proc_table *table = &collector->proc_table;
	int_array *reapers = &collector->pass.reapers;

	ARRAY_SORT(&table->exited, compare_pids);
	for (size_t i = 0; i < table->exited.count; i++)
		charge(collector, surviving_ancestor(table, table->exited.items[i].task),
		       table->exited.items[i], true);
	proc_table_forget_exited(table);

	ARRAY_SORT(reapers, array_compare_ints);
	if (reapers->count)
		charge_overtaken(collector);
	for (size_t i = 0; i < reapers->count; i++) {
		struct proc_entry *parent = proc_table_find(table, reapers->items[i]);

		if (parent && parent->task)
			credit(collector, parent);
	}
	reapers->count = 0;
}

void child_accounting_close_sample(struct collector *collector)
{
	child_accounting_settle(collector);
	if (!collector->published)
		return;
	task_list_drop(collector->settled);
	collector->settled = collector->published;
	collector->published = NULL;
}
