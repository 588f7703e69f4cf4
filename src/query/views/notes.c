#include "proctop/query/notes.h"

#include <ctype.h>

#include "note_parts.h"
#include "proctop/base/buffer.h"
#include "proctop/base/units.h"
#include "proctop/query/jobs.h"
#include "proctop/query/where.h"
#include "query/columns/columns.h"
#include "query/table/build.h"

void notes_add_clause(struct notes *notes, const char *clause)
{
	if (clause[0])
		NOTE(notes, "%c%s", toupper((unsigned char)clause[0]), clause + 1);
}

static const char *processes_word(size_t count)
{
	return count == 1 ? "process" : "processes";
}

static void note_restrictions(struct restrictions restrictions, struct notes *notes)
{
	if (restrictions.out_of_readers)
		NOTE(notes, "Too many reads are stuck, so some values are not read: is a file "
			    "system stalled?");
	if (restrictions.blocked)
		NOTE(notes, "%u %s not answer: is a file system stalled?", restrictions.blocked,
		     restrictions.blocked == 1 ? "process does" : "processes do");
	if (restrictions.node_is_blocked)
		NOTE(notes,
		     "A /proc file with the node's figures does not answer: is lxcfs stalled?");
	if (restrictions.hides_others)
		NOTE(notes, "Other users' processes are hidden: /proc is mounted with hidepid");
	if (restrictions.is_filtered)
		NOTE(notes,
		     "This recording holds only the processes that were selected when it was made");
	if (restrictions.pss_waiting)
		NOTE(notes, "Still reading the PSS of %u %s, slowly to keep the load low",
		     restrictions.pss_waiting, processes_word(restrictions.pss_waiting));
	if (restrictions.counters_waiting)
		NOTE(notes,
		     "No counters for %u more yet: too many files are open; raise ulimit -Hn",
		     restrictions.counters_waiting);
}

static void note_denied(struct denied denied, struct notes *notes)
{
	const struct label amount = units_bytes(denied.unaccounted, MEMORY_UNIT_AUTO);
	const char *noun = processes_word(denied.count);

	if (!denied.count)
		return;
	if (denied.file == FROM_SMAPS)
		NOTE(notes, "Cannot read %zu %s (ranked by RSS): up to %s of PSS unaccounted",
		     denied.count, noun, amount.text);
	else if (denied.unaccounted >= 1)
		NOTE(notes, "Cannot read %zu %s (busy ones first): %s/s of disk I/O unaccounted",
		     denied.count, noun, amount.text);
	else
		NOTE(notes, "Cannot read the I/O of %zu %s (busy ones first)", denied.count, noun);
}

void notes_add_denied(const struct query *query, enum proc_file file, const char *what,
		      struct notes *notes)
{
	size_t count = 0;

	for (size_t i = 0; i < query->processes.count; i++) {
		const struct member *process = &query->processes.items[i];

		count += process->task->status[file] == STATUS_DENIED &&
			 !task_is_kernel_thread(process->task) && !task_has_ended(process->task) &&
			 selection_takes_process(query, process);
	}
	if (count)
		NOTE(notes, "Cannot read the %s of %zu %s: that needs root", what, count,
		     processes_word(count));
}

/* Only a node with several sockets or NUMA nodes has subtotals to lose. */
static void note_lost_subtotals(const struct table *table, struct notes *notes)
{
	for (size_t i = 1; i < table->listed.count; i++) {
		const uint64_t *first = table->listed.items[0].entity->fields;
		const uint64_t *other = table->listed.items[i].entity->fields;

		if (first[CPU_SOCKET] != other[CPU_SOCKET] ||
		    first[CPU_NUMA_NODE] != other[CPU_NUMA_NODE]) {
			NOTE(notes, "With a condition, sockets and NUMA nodes have no subtotals");
			return;
		}
	}
}

static void note_empty_list(const struct table *table, struct notes *notes)
{
	if (table->status == STATUS_DENIED)
		NOTE(notes, "Only the process's owner and root may read this (denied)");
	else if (table->status == STATUS_UNSUPPORTED)
		NOTE(notes, "This kernel does not provide this list (unsupported)");
	else if (table->status == STATUS_UNRECORDED)
		NOTE(notes, "This list was not recorded at that time (unrecorded)");
	else if (table->status == STATUS_NONE)
		NOTE(notes, "No such process");
	else if (table->status == STATUS_PARTIAL)
		NOTE(notes, "The list is too long to show in full");
	else if (table->view->subject == SUBJECT_CPU && !table->rows.count &&
		 table->status == STATUS_OK)
		NOTE(notes, "No such CPU is online");
}

/* Each cause once, with the first device that has it. */
static void note_device_gaps(const struct snapshot *now, enum list_id id, unsigned *told,
			     struct notes *notes)
{
	static const char *const causes[GAP_COUNT] = {
		[GAP_DENIED] = "only root may read its counters",
		[GAP_NO_COUNTERS] = "its client reports no byte counts in /proc, sysfs or debugfs",
		[GAP_IOSTATS_OFF] = "its I/O is not counted: write 1 to its queue/iostats in sysfs",
		[GAP_SATURATED] = "a counter has stopped at its maximum",
	};
	const struct entity_list *list = now ? now->lists[id] : NULL;

	for (size_t i = 0; list && i < list->all.count; i++) {
		const struct entity *device = &list->all.items[i];
		const uint64_t gap = device->fields[DEVICE_GAP];

		if (gap == GAP_NONE || gap >= GAP_COUNT || *told >> gap & 1)
			continue;
		*told |= 1U << gap;
		NOTE(notes, "%s: %s", text_chars(device->name), causes[gap]);
	}
}

static void note_devices(const struct query *query, struct notes *notes)
{
	unsigned told = 0;

	for (size_t i = 0; i < query->hosts.count; i++) {
		note_device_gaps(query->hosts.items[i].interval.now, LIST_DISKS, &told, notes);
		note_device_gaps(query->hosts.items[i].interval.now, LIST_REMOTE_IO, &told, notes);
	}
}

static refusal_set refusals_in(const struct query *query, const struct row *row)
{
	refusal_set found = 0;

	for (size_t i = 0; i < query->table.column_count; i++) {
		const struct column *column = query->table.columns[i].column;

		if (column->proc_files & PROC_FILE(FROM_PERF))
			found |= column_refusals(column, &query->interval, row);
	}
	/* That a task ends is no news, unlike a missing CPU or cgroup. */
	if (row->member_count && row->members[0].task && !query->spec->selection.cpus.count)
		found &= ~REFUSAL_BIT(REFUSAL_GONE);
	return found;
}

static bool shows_file(const struct table *table, enum proc_file file)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].column->proc_files & PROC_FILE(file))
			return true;
	return false;
}

static void note_refusals(const struct query *query, size_t first_row, size_t row_count,
			  struct notes *notes)
{
	const struct table *table = &query->table;
	const size_t end = MIN(first_row + row_count, table->rows.count);
	const enum refusal hardware = query->interval.events->hardware;
	refusal_set found = 0;
	bool sums_tasks = false;
	const struct row *outer = NULL;

	for (size_t i = first_row; i < end; i++) {
		const struct row *row = &table->rows.items[i];

		if (row_members_to_visit(row, &outer) == row->member_count)
			found |= refusals_in(query, row);
		sums_tasks |= row->counted_cgroup && row->member_count &&
			      cgroup_is_refused(&query->interval, row->counted_cgroup);
	}
	if (found & REFUSAL_BIT(REFUSAL_TURNED_OFF)) {
		notes_add_clause(notes, refusal_text(REFUSAL_TURNED_OFF));
		return;
	}
	if (host_restrictions(query).counters_waiting) /* already told, with the number */
		found &= ~REFUSAL_BIT(REFUSAL_DESCRIPTORS);
	for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++)
		if (found & REFUSAL_BIT(refusal))
			NOTE(notes, "Counters: %s", refusal_text(refusal));
	if (sums_tasks)
		NOTE(notes, "Counters: a cgroup that cannot be counted shows the sum of its tasks");
	if (!hardware || found & REFUSAL_BIT(hardware))
		return;
	if (hardware == REFUSAL_NO_PMU)
		NOTE(notes, "No hardware counters on this machine");
	else
		NOTE(notes, "No hardware counters: %s", refusal_text(hardware));
}

static bool has_recorded_counters(const struct query *query)
{
	const struct query_host *hosts = query->hosts.items;

	for (size_t i = 0; i < query->hosts.count; i++)
		if (hosts[i].interval.now && hosts[i].interval.now->counters &&
		    hosts[i].interval.now->counters->count)
			return true;
	return false;
}

static void note_unrecorded_threads(const struct query *query, struct notes *notes)
{
	const struct task *scoped = query_scoped_process(query);
	bool is_missing = scoped && !scoped->threads;

	for (size_t i = 0; !scoped && i < query->table.listed.count; i++)
		is_missing |= !query->table.listed.items[i].task->threads;
	if (is_missing)
		NOTE(notes, "Threads were not recorded at that time: record with -H to have them");
}

static void note_unrecorded_waits(const struct table *table, size_t first_row, size_t row_count,
				  struct notes *notes)
{
	for (size_t i = first_row; i < MIN(first_row + row_count, table->rows.count); i++) {
		const struct task *task = row_task(&table->rows.items[i]);

		if (task && (task->status[FROM_WAIT] == STATUS_PENDING ||
			     task->status[FROM_WAIT] == STATUS_UNRECORDED)) {
			NOTE(notes, "Waits were recorded only for stalled jobs: record with --view "
				    "waits for all");
			return;
		}
	}
}

static void note_selection(const struct query *query, struct notes *notes)
{
	char words[sizeof notes->lines[0]];

	if (query->spec->selection.jobs[0] && jobs_describe_absent(query, words, sizeof words))
		notes_add_clause(notes, words);
	if (where_describe_doubt(query, words, sizeof words))
		notes_add_clause(notes, words);
	if (query->table.view->subject == SUBJECT_CPU && where_applies(query, &query->table) &&
	    spec_grouping(query->spec) == GROUP_NONE)
		note_lost_subtotals(&query->table, notes);
}

void notes_collect(const struct query *query, size_t first_row, size_t row_count,
		   struct notes *notes)
{
	notes->count = 0;
	if (!query->interval.now)
		return;
	host_notes_collect(query, notes);
	note_selection(query, notes);
	if (query->table.view->is_sampled)
		profile_notes_add(query, notes);
	gpu_notes_add(query, notes);
	note_empty_list(&query->table, notes);
	network_notes_add(query, notes);
	file_notes_add(query, notes);
	if (query->interval.is_past && query->table.view->subject == SUBJECT_TASK &&
	    spec_lists_threads(query->spec))
		note_unrecorded_threads(query, notes);
	if (query->interval.is_past && shows_file(&query->table, FROM_WAIT))
		note_unrecorded_waits(&query->table, first_row, row_count, notes);
	if (shows_file(&query->table, FROM_WAIT))
		notes_add_denied(query, FROM_WAIT, "waits", notes);
	note_restrictions(host_restrictions(query), notes);
	note_denied(query->table.denied, notes);
	ended_notes_add(query, notes);
	if (query->table.view->wanted_lists & 1U << LIST_REMOTE_IO)
		note_devices(query, notes);
	if (!shows_file(&query->table, FROM_PERF))
		return;
	if (query->interval.is_past && !has_recorded_counters(query))
		NOTE(notes, "Counters were not recorded at that time: record with -e to have them");
	else
		note_refusals(query, first_row, row_count, notes);
}
