/* Adds what each selected process uses to the rows of its user, job, program, node and rank. */
#include <stdlib.h>

#include "parts.h"
#include "proctop/base/clock.h"
#include "proctop/derive/ended.h"
#include "proctop/derive/rates.h"
#include "proctop/derive/waits.h"
#include "proctop/model/ended.h"
#include "proctop/model/job.h"
#include "query/table/build.h"

#define SUPERVISOR_WEIGHT 1e-6

enum {
	MOST_GENERATIONS = 64
};

static const enum io_counter io_counters[] = { IO_READ, IO_WRITE, IO_DISK_READ, IO_DISK_WRITE };

struct text *user_name_of(const struct snapshot *now, const struct task *process)
{
	const struct user *user = user_list_find(now->users, (uid_t)task_field(process, FIELD_UID));

	return user && status_is_known(task_status(process, FIELD_UID)) ? user->name : NULL;
}

static struct value column_of(const struct node_sample *sample, const struct column *column,
			      const struct member *member)
{
	const struct row row = { ROW_PROCESS, member, .member_count = 1 };

	return column_value(column, &sample->query->interval, &row);
}

static struct tally_row *row_in(const struct node_sample *sample, enum tally_id id,
				struct text *name, int64_t number)
{
	struct tally_row *row = tally_row(&sample->account->tallies[id], name, number);

	sample->account->has_failed |= !row;
	return row;
}

static struct tally_row *job_row(const struct node_sample *sample, const struct task *process)
{
	if (!process->texts[TEXT_JOB]) {
		sample->account->has_process_outside_jobs = true;
		return NULL;
	}

	struct tally_row *row =
		row_in(sample, TALLY_JOBS, process->texts[TEXT_JOB], task_job_kind(process));
	/* Root may have a process in another's job. */
	if (row && (!row->owner || task_field(process, FIELD_UID)))
		text_assign(&row->owner, user_name_of(sample->interval->now, process));
	if (process->texts[TEXT_JOB_ID])
		text_assign(&sample->account->job_id, process->texts[TEXT_JOB_ID]);
	return row;
}

static struct value rank_of(const struct node_sample *sample, const struct member *member)
{
	const struct account *account = sample->account;

	return account->is_of_node || !account->rank_column
		       ? value_missing(STATUS_NONE)
		       : column_of(sample, account->rank_column, member);
}

static void find_rows(const struct node_sample *sample, const struct member *member,
		      struct tally_row *rows[TALLY_COUNT])
{
	const struct task *process = member->task;
	const struct value rank = rank_of(sample, member);

	rows[TALLY_USERS] = status_is_known(task_status(process, FIELD_UID))
				    ? row_in(sample, TALLY_USERS, NULL, process->fields[FIELD_UID])
				    : tally_rest(&sample->account->tallies[TALLY_USERS]);
	rows[TALLY_JOBS] = job_row(sample, process);
	rows[TALLY_PROGRAMS] = row_in(sample, TALLY_PROGRAMS, process->texts[TEXT_NAME], 0);
	rows[TALLY_NODES] = sample->node->row;
	rows[TALLY_RANKS] = value_is_known(rank)
				    ? row_in(sample, TALLY_RANKS, NULL, (int64_t)rank.number)
				    : NULL;
	if (rows[TALLY_RANKS])
		text_assign(&rows[TALLY_RANKS]->owner, sample->node->row->name);
	account_note_program(sample, process);
}

/* Texts that have not changed are shared, so their addresses tell. */
static bool stays_in_rows(const struct node_sample *sample, const struct counted_process *process,
			  const struct member *member)
{
	const struct task *old = process->task;
	const struct task *now = member->task;

	return old && old->texts[TEXT_NAME] == now->texts[TEXT_NAME] &&
	       old->texts[TEXT_JOB] == now->texts[TEXT_JOB] &&
	       task_field(old, FIELD_UID) == task_field(now, FIELD_UID) &&
	       (process->rows[TALLY_RANKS] || !value_is_known(rank_of(sample, member)));
}

static void leave_rows(struct counted_process *process)
{
	for (enum tally_id id = 0; id < TALLY_COUNT; id++) {
		struct tally_row *row = process->rows[id];

		if (!row)
			continue;
		row->members--;
		row->rss -= process->rss;
		row->pss -= process->pss;
		row->lacking_pss -= process->lacks_pss;
	}
}

static void join_rows(struct account *account, struct counted_process *process)
{
	const struct task *task = process->task;
	const struct value pss = task_gauge(task, FIELD_PSS);

	process->rss = (double)task->fields[FIELD_RSS];
	process->pss = MIN(pss.number, process->rss);
	process->lacks_pss = !value_is_known(pss) && process->rss > 0;
	for (enum tally_id id = 0; id < TALLY_COUNT; id++) {
		struct tally_row *row = process->rows[id];

		if (!row)
			continue;
		row->members++;
		row->rss += process->rss;
		row->pss += process->pss;
		row->lacking_pss += process->lacks_pss;
		if (process->lacks_pss)
			gathered_raise(&row->pss_peak, pss);
		if (!row->has_changed)
			account->has_failed |=
				!(row->has_changed = ARRAY_PUSH(&account->changed, row));
	}
}

static void add_flow(struct tally_row *const *rows, enum flow flow, struct value amount)
{
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		if (rows[id])
			gathered_add(&rows[id]->flows[flow], amount);
}

static struct value times(struct value value, double factor)
{
	value.number *= factor;
	return value;
}

static void add_waits(const struct node_sample *sample, const struct member *member)
{
	const struct wait_split split = wait_split_of(sample->interval, member);
	const bool waits_for_child = split.weight < 1 && split.ns[WAIT_CHILD] > split.total_ns / 2;
	/* A parent or a launcher tells less than even an idle process for which it waits. */
	const bool is_supervisor =
		waits_for_child ||
		program_is_launcher(text_chars(member->task->texts[TEXT_NAME]), "", true);

	for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
		sample->node->wait_ns[kind] +=
			(is_supervisor ? SUPERVISOR_WEIGHT : split.weight) * split.ns[kind];
	sample->node->watched_ns = MAX(sample->node->watched_ns, split.total_ns);
}

/* Until its exec, a command is a copy of proctop. */
static bool is_selected(const struct node_sample *sample, const struct member *member)
{
	const struct usage *usage = sample->account->command_usage;

	return selection_takes_in_any_scope(sample->query, member) &&
	       !(usage && member->task->id.pid == usage->command && task_is_fork(member->task));
}

/* Whether the living ancestor that gets its use among that of its children is selected. */
static bool has_selected_heir(const struct node_sample *sample, const struct task *ended)
{
	for (int hops = 0; ended && hops < MOST_GENERATIONS; hops++) {
		const pid_t pid = (pid_t)task_field(ended, FIELD_ANCESTOR);
		const struct task *heir = task_list_find(sample->interval->now->processes, pid, 0);

		if (heir)
			return is_selected(sample,
					   &(struct member){ .task = heir,
							     .process = heir,
							     .interval = sample->interval->host
										 ? sample->interval
										 : NULL });
		ended = task_list_find(sample->interval->ended, pid, 0);
	}
	return ended != NULL;
}

/*
 * process_use() gives an ended process no more than its heir's totals show. The heir of a job's
 * last processes is outside the job, and may get nothing: there the final figures count.
 */
static struct process_use use_of(const struct node_sample *sample, const struct member *member)
{
	const struct task *task = member->task;
	struct process_use use = process_use(sample->interval, member);

	if (!task_has_ended(task) || !task->texts[TEXT_JOB] || sample->account->is_of_node ||
	    sample->account->command_usage || has_selected_heir(sample, task))
		return use;

	static const struct task unborn;
	const struct task *seen = task_list_find_id(sample->interval->before->processes, task->id);
	const struct task *last = seen ? seen : &unborn;
	/* A zombie that is still listed has brought its last use itself. */
	if (task_list_find_id(sample->interval->now->processes, task->id))
		return use;
	if (task_status(task, FIELD_CPU_TIME) == STATUS_OK)
		use.cpu_s.number =
			MAX(use.cpu_s.number, seconds(task_field(task, FIELD_CPU_TIME)) -
						      seconds(task_field(last, FIELD_CPU_TIME)));
	for (enum io_counter i = 0; i < IO_COUNTER_COUNT; i++)
		if (task_status(task, FIELD_READ_TOTAL + i) == STATUS_OK &&
		    (!seen || task_status(seen, FIELD_READ + i) == STATUS_OK))
			use.io[i].number = MAX(use.io[i].number,
					       (double)task_field(task, FIELD_READ_TOTAL + i) -
						       (double)task_field(last, FIELD_READ + i));
	return use;
}

static void add_use(const struct node_sample *sample, const struct member *member,
		    struct tally_row *const *rows)
{
	const struct account *account = sample->account;
	const double interval_s = seconds(sample->node->interval_ns);
	const struct process_use use = use_of(sample, member);
	const bool lives = !task_has_ended(member->task);
	struct value amounts[FLOW_COUNT];

	for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
		amounts[flow] = value_missing(STATUS_NONE);
	amounts[FLOW_CPU] = use.cpu_s;
	/* A zombie's files are root's, and what it has done goes to its parent. */
	for (size_t i = 0; i < ARRAY_SIZE(io_counters); i++)
		if (value_is_known(use.io[io_counters[i]]) ||
		    (lives && task_has_memory(member->task)))
			amounts[FLOW_READ + i] = use.io[io_counters[i]];
	if (lives && member->task->fields[FIELD_STATE] != 'Z')
		amounts[FLOW_CPU_WAIT] = times(task_share(sample->interval, member, FIELD_CPU_WAIT),
					       interval_s / 100);
	for (size_t i = 0; i < ARRAY_SIZE(account->tcp_columns); i++)
		if (lives && task_has_memory(member->task) && account->tcp_columns[i])
			amounts[FLOW_TCP_IN + i] = times(
				column_of(sample, account->tcp_columns[i], member), interval_s);
	for (enum flow flow = 0; flow < FLOW_COUNT; flow++) {
		if (amounts[flow].status == STATUS_NONE)
			continue;
		add_flow(rows, flow, amounts[flow]);
		gathered_add(&sample->node->stretch[flow], amounts[flow]);
	}
	if (rows[TALLY_RANKS])
		rows[TALLY_RANKS]->stretch_cpu_s += use.cpu_s.number;
	if (lives && !account->is_of_node)
		add_waits(sample, member);
}

static bool predates_samples(const struct node_sample *sample, const struct task *process)
{
	return process->id.start_ns < sample->node->first_boot_ns;
}

/*
 * A process may be selected some samples after its start, as its job becomes known, and its I/O is
 * read later still. What it had used by then counts in the totals, and in no rate.
 */
static void add_past(const struct node_sample *sample, const struct member *member,
		     struct counted_process *process)
{
	const struct task *before = member->task_before;
	const bool is_old = predates_samples(sample, member->task);

	if (process->owes_cpu && before)
		add_flow(process->rows, FLOW_CPU,
			 value_of(seconds(task_field(before, FIELD_CPU_TIME)) +
				  (is_old ? seconds(task_field(before, FIELD_REAPED_TIME)) : 0)));
	process->owes_cpu = false;
	if (!process->owes_io || !status_is_known(task_status(member->task, FIELD_READ)))
		return;
	process->owes_io = false;

	const struct task *first =
		before && status_is_known(task_status(before, FIELD_READ)) ? before : member->task;
	for (unsigned i = 0; before && i < ARRAY_SIZE(io_counters); i++)
		add_flow(process->rows, FLOW_READ + i,
			 task_gauge(first,
				    (is_old ? FIELD_READ_TOTAL : FIELD_READ) + io_counters[i]));
}

static void count_process(struct tally_row *const *rows, struct tally_row *const *old_rows,
			  double count)
{
	for (enum tally_id id = 0; id < TALLY_COUNT; id++)
		if (rows[id] && (!old_rows || rows[id] != old_rows[id]))
			rows[id]->processes += count;
}

static void update(const struct node_sample *sample, const struct member *member,
		   struct counted_process *process)
{
	leave_rows(process);
	if (!stays_in_rows(sample, process, member)) {
		const struct counted_process old = *process;

		find_rows(sample, member, process->rows);
		count_process(process->rows, old.rows, member->task->fields[FIELD_STATE] != 'Z');
	}
	task_drop(process->task);
	process->task = hold_record(member->task);
	join_rows(sample->account, process);
	add_use(sample, member, process->rows);
	add_past(sample, member, process);
}

static void release(struct counted_process *process)
{
	leave_rows(process);
	task_drop(process->task);
	free(process);
}

/* What a job's processes did before they were selected is the job's; not so with a filter. */
static struct counted_process *new_process(const struct node_sample *sample,
					   const struct task *task)
{
	struct account *account = sample->account;
	struct counted_process *process = calloc(1, sizeof *process);
	const struct selection *selection = &account->spec->selection;

	account->has_failed |= !process;
	if (process && (selection->job_list || selection->ancestor) && !selection->filter[0])
		process->owes_cpu = process->owes_io =
			account->counts_past || !predates_samples(sample, task);
	return process;
}

/* Passes over the slots of processes that are gone. NULL if the process is new. */
static struct counted_process *take_slot(const process_slot_array *old, size_t *next,
					 const struct task *task)
{
	while (*next < old->count) {
		const struct process_slot slot = old->items[*next];

		if (task && slot.task->id.pid > task->id.pid)
			break;
		++*next;
		if (task && task_id_equal(slot.task->id, task->id))
			return slot.process;
		release(slot.process);
	}
	return NULL;
}

void account_count_living(const struct node_sample *sample)
{
	struct account_node *node = sample->node;
	const member_array *all = &sample->host->processes;
	const bool takes_all = !selection_picks_processes(&sample->account->spec->selection);
	const bool lists = !sample->account->is_of_node;
	size_t next = 0;

	node->listed.count = 0;
	if (!ARRAY_RESERVE(&node->spare, all->count) ||
	    (lists && !ARRAY_RESERVE(&node->listed, all->count))) {
		sample->account->has_failed = true;
		return;
	}

	const process_slot_array old = node->slots;
	node->slots = node->spare;
	node->slots.count = 0;
	for (const struct member *member = all->items; member < all->items + all->count; member++) {
		const bool is_same = next < old.count && old.items[next].task == member->task;

		if (!is_same && !takes_all && !is_selected(sample, member))
			continue;

		struct counted_process *process =
			is_same ? old.items[next++].process : take_slot(&old, &next, member->task);
		if (!process && !(process = new_process(sample, member->task)))
			continue;
		if (!is_same || member->task != member->task_before)
			update(sample, member, process);
		node->slots.items[node->slots.count++] =
			(struct process_slot){ member->task, process };
		if (lists)
			node->listed.items[node->listed.count++] = *member;
	}
	take_slot(&old, &next, NULL);
	node->spare = old;
}

static int compare_to_slot(const void *pid, const void *slot)
{
	return COMPARE(*(const pid_t *)pid, ((const struct process_slot *)slot)->task->id.pid);
}

const struct counted_process *account_find_process(const struct account_node *node,
						   struct task_id id)
{
	const struct process_slot *slot = ARRAY_FIND(&node->slots, &id.pid, compare_to_slot);

	return slot && (id.start_ns < 0 || task_id_equal(slot->task->id, id)) ? slot->process
									      : NULL;
}

void account_count_ended(const struct node_sample *sample, const struct member *ended)
{
	const struct counted_process *known = account_find_process(sample->node, ended->task->id);
	const struct value peak = task_gauge(ended->task, FIELD_RSS_PEAK);
	struct tally_row *rows[TALLY_COUNT];

	find_rows(sample, ended, rows);
	if (known && !rows[TALLY_RANKS])
		rows[TALLY_RANKS] = known->rows[TALLY_RANKS];
	count_process(rows, known ? known->rows : NULL, ended_count(ended->task));
	add_use(sample, ended, rows);
	for (enum tally_id id = 0; value_is_known(peak) && id < TALLY_COUNT; id++)
		if (rows[id])
			gathered_raise(&rows[id]->rss_peak, value_of(peak.number));
}

void account_release_processes(struct account_node *node)
{
	size_t next = 0;

	take_slot(&node->slots, &next, NULL);
	node->slots.count = 0;
}
