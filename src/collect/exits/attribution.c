/*
 * The kernel adds an ended process's use to its parent's totals of children. Those decide:
 * taskstats misses the teardown of a process, perf counts more than the scheduler, and a sample can
 * fall between an exit and its reaping.
 */
#include "ended_list.h"
#include "proctop/base/clock.h"

/* A process that ended this long before the sample was reaped before its parent was read. */
#define SETTLED_NS (20 * NS_PER_MS)

/* CPU time, and then the kinds of I/O. */
enum {
	SHARE_COUNT = 1 + IO_COUNTER_COUNT
};
_Static_assert(FIELD_NAMED_READ == FIELD_NAMED_CPU + 1, "the named fields are one run");

/* Where make's shell and its compiler end together, both reach make. 0 where the line breaks. */
static pid_t find_heir(const struct ended_round *round, const struct task *ended)
{
	const ended_entries *entries = round->entries;

	/* The bound guards against a circle, which reused PIDs can fake. */
	for (size_t hops = 0; hops <= entries->count; hops++) {
		const pid_t pid = (pid_t)task_field(ended, FIELD_ANCESTOR);
		const struct ended_entry *above = ended_entries_find(entries, entries->count, pid);

		if (task_list_find(round->now->processes, pid, 0))
			return pid;
		if (!above)
			break;
		ended = above->record;
	}
	return 0;
}

/* A parent that ignores SIGCHLD gets nothing from its children, so nothing could count twice. */
static bool is_left_out_of_totals(const struct ended_round *round, const struct task *ended,
				  const struct task *heir, const struct task *heir_before)
{
	const int64_t end_ns = round->now->boot_ns + (ended_wall_ns(ended) - round->now->wall_ns);

	return heir_before && heir->status[FROM_STAT] == STATUS_OK &&
	       heir->fields[FIELD_REAPED_FAULTS] == heir_before->fields[FIELD_REAPED_FAULTS] &&
	       end_ns > round->taken_ns &&
	       (ended_count(ended) > 1 || end_ns < round->now->boot_ns - SETTLED_NS);
}

/* By how much the heir's children have grown in its rates; negative where it has no such rate. */
static int64_t growth_of(const struct task *heir, const struct task *before, unsigned share)
{
	const enum field field = share ? FIELD_CHILDREN_READ + share - 1 : FIELD_CPU_CHILDREN;
	const bool is_known = task_status(heir, field) == STATUS_OK;
	const bool was_known = !before || task_status(before, field) == STATUS_OK;

	if (is_known && was_known)
		return MAX(heir->fields[field] - (before ? before->fields[field] : 0), 0);
	/* Otherwise an amendment may yet give it one. */
	return was_known ? 0 : -1;
}

/* The CPU time that the source may have missed: since the last tick, and in the teardown. */
static double unmeasured_ns(const struct ended_round *round, const struct task *ended)
{
	const double idle_ns = (double)(task_field(ended, FIELD_ELAPSED) * NS_PER_US -
					task_field(ended, FIELD_CPU_TIME));

	if (!bits_has(ended->known, FIELD_NAMED_CPU))
		return 0;
	return ended_count(ended) > 1 ? ended_count(ended) * (double)round->tick_ns
				      : CLAMP(idle_ns, 0, (double)round->tick_ns);
}

/* Shares out what the kernel has counted beyond the source, as far as that can explain it. */
static void top_up(const struct ended_round *round, const struct ended_entry *first,
		   const struct ended_entry *end, double missing_ns)
{
	double room_ns = 0;

	for (const struct ended_entry *entry = first; entry < end; entry++)
		room_ns += unmeasured_ns(round, entry->record);
	for (const struct ended_entry *entry = first; room_ns > 0 && entry < end; entry++) {
		const int64_t more_ns = (int64_t)(unmeasured_ns(round, entry->record) *
						  MIN(missing_ns / room_ns, 1));

		if (more_ns) {
			entry->record->fields[FIELD_NAMED_CPU] += more_ns;
			entry->record->fields[FIELD_CPU_TIME] += more_ns;
		}
	}
}

/* The entries from `first` up to `end` have one heir. */
static void attribute_share(const struct ended_round *round, const struct ended_entry *first,
			    const struct ended_entry *end, struct task *heir, unsigned share)
{
	const struct task *before = task_list_find_id(round->before->processes, heir->id);
	const int64_t growth = growth_of(heir, before, share);
	const enum field field = FIELD_NAMED_CPU + share;
	double claimed = 0;
	int64_t taken = 0;

	for (const struct ended_entry *entry = first; entry < end; entry++)
		claimed += (double)task_field(entry->record, field);
	if (field == FIELD_NAMED_CPU && (double)growth > claimed)
		top_up(round, first, end, (double)growth - claimed);
	for (const struct ended_entry *entry = first; growth >= 0 && entry < end; entry++) {
		struct task *ended = entry->record;

		if (!task_field(ended, field) || is_left_out_of_totals(round, ended, heir, before))
			continue;
		if (claimed > (double)growth)
			ended->fields[field] =
				(int64_t)((double)ended->fields[field] * (double)growth / claimed);
		taken += ended->fields[field];
	}
	if (taken)
		task_set(heir, field, task_field(heir, field) + taken);
}

static void unset(struct task *ended, enum field field)
{
	ended->fields[field] = 0;
	bits_put(ended->known, field, false);
}

static void name_nothing(const struct ended_entry *first, const struct ended_entry *end)
{
	for (const struct ended_entry *entry = first; entry < end; entry++)
		for (unsigned share = 0; share < SHARE_COUNT; share++)
			unset(entry->record, FIELD_NAMED_CPU + share);
}

/* Its use would leave the heir's job, and might never arrive in any. */
static bool would_leave_job(const struct task *ended, const struct task *heir)
{
	return !status_is_known(ended->status[FROM_JOB]) &&
	       (!status_is_known(heir->status[FROM_JOB]) || heir->texts[TEXT_JOB]);
}

static int compare_to_task(const void *pid, const void *task)
{
	return COMPARE(*(const pid_t *)pid, (*(struct task *const *)task)->id.pid);
}

static void attribute_to_heir(const struct ended_round *round, const struct ended_entry *first,
			      const struct ended_entry *end)
{
	const struct task_list *living = round->now->processes;
	struct task **heir = array_find(&first->heir, living->tasks, living->count,
					sizeof(struct task *), compare_to_task);
	struct task draft;

	if (!heir) {
		name_nothing(first, end);
		return;
	}
	for (const struct ended_entry *entry = first; entry < end; entry++)
		if (would_leave_job(entry->record, *heir))
			name_nothing(entry, entry + 1);
	task_copy(&draft, *heir);
	for (unsigned share = 0; share < SHARE_COUNT; share++)
		attribute_share(round, first, end, &draft, share);
	if (task_commit(heir, &draft) < 0)
		name_nothing(first, end);
	task_clear(&draft);
}

static int compare_heirs(const void *left, const void *right)
{
	return COMPARE(((const struct ended_entry *)left)->heir,
		       ((const struct ended_entry *)right)->heir);
}

void ended_attribute(struct ended_round *round)
{
	ended_entries *entries = round->entries;

	ended_entries_sort(entries);
	for (size_t i = 0; i < entries->count; i++)
		entries->items[i].heir =
			entries->items[i].is_told ? find_heir(round, entries->items[i].record) : 0;
	ARRAY_SORT(entries, compare_heirs);
	for (size_t first = 0, end = 0; first < entries->count; first = end) {
		while (end < entries->count &&
		       entries->items[end].heir == entries->items[first].heir)
			end++;
		attribute_to_heir(round, entries->items + first, entries->items + end);
	}
}
