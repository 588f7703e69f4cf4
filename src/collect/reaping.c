#include "reaping.h"

#include <errno.h>

#include "proctop/base/number_list.h"

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(((const struct departure *)left)->task->id.pid,
		       ((const struct departure *)right)->task->id.pid);
}

static int compare_to_pid(const void *pid, const void *departure)
{
	return COMPARE(*(const pid_t *)pid, ((const struct departure *)departure)->task->id.pid);
}

/* Where make's shell and its compiler end together, both reach make. */
static struct watched *surviving_ancestor(const struct roster *roster, const struct task *child)
{
	pid_t ppid = (pid_t)child->fields[FIELD_PPID];

	/* The bound guards against a cycle, which reused PIDs can fake. */
	for (size_t hops = 0; hops < roster->departed.count; hops++) {
		const struct departure *parent =
			ARRAY_FIND(&roster->departed, &ppid, compare_to_pid);

		if (!parent)
			break;
		ppid = (pid_t)parent->task->fields[FIELD_PPID];
	}
	return roster_find(roster, ppid);
}

/*
 * The parent's counters move in the sample that misses the child, or in the next. If they have not
 * by then they never will: it ignores SIGCHLD, or another process was the reaper.
 */
static struct children_use *shown_of(const struct collector *collector, struct ledger *ledger)
{
	if (collector->sample > ledger->shown_in + 1)
		ledger->shown = (struct children_use){ 0 };
	return &ledger->shown;
}

static void add_use(struct children_use *sum, int64_t cpu_ns, const int64_t io[IO_COUNTER_COUNT])
{
	sum->cpu_ns += cpu_ns;
	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		sum->io[i] += io[i];
}

static void charge(struct collector *collector, struct watched *parent, struct departure child)
{
	if (!parent || !parent->task)
		return;

	struct ledger *ledger = ledger_of(parent);
	if (!ledger) {
		collector_check(collector, -ENOMEM);
		return;
	}

	struct children_use *shown = shown_of(collector, ledger);
	int64_t io[IO_COUNTER_COUNT];

	for (unsigned i = 0; i < IO_COUNTER_COUNT; i++)
		io[i] = task_field(child.task, FIELD_READ_TOTAL + i);
	add_use(shown, child.task->fields[FIELD_CPU_TIME] + child.task->fields[FIELD_REAPED_TIME],
		io);
	/* Its own children that ended after it was last read are not in those figures. */
	if (child.ledger) {
		const struct children_use *inherited = shown_of(collector, child.ledger);

		add_use(shown, inherited->cpu_ns, inherited->io);
	}
	ledger->shown_in = collector->sample;
}

/* A child with the lower PID is read first, and may have been reaped before its parent was read. */
static void charge_overtaken(struct collector *collector)
{
	const int_array *reapers = &collector->pass.reapers;

	for (size_t i = 0; i < collector->roster.all.count; i++) {
		struct watched *child = collector->roster.all.items[i];

		if (child->pid >= reapers->items[reapers->count - 1])
			break;
		if (!child->task || child->is_charged)
			continue;

		const pid_t ppid = (pid_t)child->task->fields[FIELD_PPID];
		if (ppid <= child->pid || !number_list_has(reapers, ppid) ||
		    !proc_has_ended(collector->proc_fd, child->pid, 0))
			continue;
		charge(collector, roster_find(&collector->roster, ppid),
		       (struct departure){ child->task, child->ledger });
		child->is_charged = true;
	}
}

static int64_t less_shown(int64_t reaped, int64_t *shown)
{
	const int64_t repeated = CLAMP(reaped, 0, *shown);

	*shown -= repeated;
	return MAX(reaped - repeated, 0);
}

static void credit(struct collector *collector, struct watched *parent)
{
	struct task *draft = &collector->pass.process;
	struct ledger *ledger = parent->ledger;
	struct children_use nothing = { 0 };
	struct children_use *shown = ledger ? shown_of(collector, ledger) : &nothing;

	task_copy(draft, parent->task);
	draft->fields[FIELD_CPU_CHILDREN] += less_shown(
		draft->fields[FIELD_REAPED_TIME] - parent->credited_reaped_ns, &shown->cpu_ns);
	parent->credited_reaped_ns = draft->fields[FIELD_REAPED_TIME];
	for (unsigned i = 0; ledger && i < IO_COUNTER_COUNT; i++) {
		draft->fields[FIELD_CHILDREN_READ + i] +=
			less_shown(ledger->reaped_io[i], &shown->io[i]);
		ledger->reaped_io[i] = 0;
	}
	collector_commit(collector, parent, draft);
}

void reaping_settle(struct collector *collector)
{
	struct roster *roster = &collector->roster;
	int_array *reapers = &collector->pass.reapers;

	ARRAY_SORT(&roster->departed, compare_pids);
	for (size_t i = 0; i < roster->departed.count; i++)
		charge(collector, surviving_ancestor(roster, roster->departed.items[i].task),
		       roster->departed.items[i]);
	roster_forget_departed(roster);

	ARRAY_SORT(reapers, array_compare_ints);
	if (reapers->count)
		charge_overtaken(collector);
	for (size_t i = 0; i < reapers->count; i++) {
		struct watched *parent = roster_find(roster, reapers->items[i]);

		if (parent && parent->task)
			credit(collector, parent);
	}
	reapers->count = 0;
}
