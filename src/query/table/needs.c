/* From what is shown to what the source must read. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/base/number_list.h"
#include "proctop/query/where.h"
#include "profiling.h"
#include "query/columns/columns.h"

#define THREAD_FILES proc_files_with(PER_THREAD)
/* What a thread's row takes from its process. */
#define SHARED_FILES (~THREAD_FILES | proc_files_with(PART_SHARED))

struct needs {
	struct query *query;
	struct demand *demand;
	proc_file_set withheld;
	bool failed;
};

static void want(struct needs *needs, unsigned host, const struct task *task, proc_file_set files,
		 enum urgency urgency)
{
	const struct want wanted = { task->id.pid, task->id.tid,
				     files & ~needs->withheld & ~PROC_FILE(FROM_PERF), urgency,
				     host };

	needs->failed |= !ARRAY_PUSH(&needs->demand->wants, wanted);
}

static void want_member(struct needs *needs, const struct member *member, proc_file_set files,
			enum urgency urgency)
{
	const unsigned host = member_host_index(member);

	if (!member->task || task_has_ended(member->task))
		return;
	if (member->task == member->process) {
		want(needs, host, member->task, files, urgency);
		return;
	}
	want(needs, host, member->task, files & THREAD_FILES, urgency);
	want(needs, host, member->process, files & SHARED_FILES, urgency);
}

static void want_row(struct needs *needs, const struct row *row, size_t member_count,
		     proc_file_set files, enum urgency urgency)
{
	const bool is_printed = needs->query->audience != AUDIENCE_SCREEN;

	for (size_t i = 0; i < member_count; i++) {
		const bool is_head = i == 0 && row_task(row);

		want_member(needs, &row->members[i],
			    is_head ? files : files & ~PROC_FILE(FROM_CMDLINE),
			    is_head || is_printed ? urgency : URGENCY_MEMBER);
	}
}

static void count(struct needs *needs, const struct member *member)
{
	struct counted what = member_counted(member);

	what.host = member_host_index(member);
	if (!member->task || !task_has_ended(member->task))
		needs->failed |= demand_add_counted(needs->demand, what) < 0;
}

/* Batch has no later report in which to catch up, so it counts the sleepers too. */
static bool is_worth_counting(const struct query *query, const struct member *member)
{
	return !member->task || query->audience != AUDIENCE_SCREEN ||
	       (query->interval.before && member_may_have_run(member));
}

static void count_row(struct needs *needs, const struct row *row, size_t member_count)
{
	if (row->counted_cgroup) {
		count(needs, &(struct member){ .cgroup = row->counted_cgroup });
		if (!cgroup_is_refused(&needs->query->interval, row->counted_cgroup))
			return;
	}
	for (size_t i = 0; i < member_count; i++)
		if (i == 0 || is_worth_counting(needs->query, &row->members[i]))
			count(needs, &row->members[i]);
}

struct busy_row {
	const struct row *row;
	size_t member_count; /* to count for it */
	double cpu;
};

static int compare_busy(const void *left, const void *right)
{
	const struct busy_row *a = left;
	const struct busy_row *b = right;

	return a->cpu != b->cpu ? COMPARE(b->cpu, a->cpu)
				: COMPARE((uintptr_t)a->row->members, (uintptr_t)b->row->members);
}

static void count_busiest_first(struct needs *needs, const row_array *rows)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const struct column *cpu = query_column(query, table->view->subject, "cpu");
	ARRAY_OF(struct busy_row) busy = { 0 };
	const struct row *outer = NULL;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = &rows->items[i];
		const struct busy_row next = { row, row_members_to_visit(row, &outer),
					       query_value(query, cpu, row).number };

		if (next.cpu > 0 || row->member_count != 1 ||
		    is_worth_counting(query, row->members))
			needs->failed |= !ARRAY_PUSH(&busy, next);
	}
	ARRAY_SORT(&busy, compare_busy);
	for (size_t i = 0; i < busy.count; i++)
		count_row(needs, busy.items[i].row, busy.items[i].member_count);
	free(busy.items);
}

static void want_counters(struct needs *needs, const struct viewport *viewport,
			  proc_file_set listed)
{
	const struct table *table = &needs->query->table;
	const int_array *cpus = &needs->query->spec->selection.cpus;
	const size_t end = MIN(viewport->first_row + viewport->row_count, table->rows.count);
	const struct row *outer = NULL;

	needs->demand->events = event_list_hold(catalog_events(needs->query->catalog));
	if (table->view->subject != SUBJECT_TASK && table->view->subject != SUBJECT_CPU)
		return;
	if (table->view->subject == SUBJECT_TASK)
		needs->failed |= !int_array_copy(&needs->demand->counted_cpus, cpus);
	if (viewport->selected && viewport->selected_proc_files & PROC_FILE(FROM_PERF))
		count_row(needs, viewport->selected, viewport->selected->member_count);
	if (listed & PROC_FILE(FROM_PERF))
		count_busiest_first(needs, &table->rows);
	for (size_t i = viewport->first_row; viewport->proc_files & PROC_FILE(FROM_PERF) && i < end;
	     i++)
		count_row(needs, &table->rows.items[i],
			  row_members_to_visit(&table->rows.items[i], &outer));
	if (where_proc_files(needs->query) & PROC_FILE(FROM_PERF))
		count_busiest_first(needs, &table->dropped);
	/* A report leaves idle rows out, but has to count them first to see whether they are. */
	if (listed & PROC_FILE(FROM_PERF) && needs->query->audience != AUDIENCE_SCREEN &&
	    needs->query->spec->selection.hides_idle && !spec_lists_threads(needs->query->spec))
		for (size_t i = 0; i < table->listed.count; i++)
			count(needs, &table->listed.items[i]);
}

/* What decides which tasks are listed, and in which group. */
static proc_file_set selecting_proc_files(const struct spec *spec)
{
	proc_file_set files = 0;

	if (spec->selection.has_user || spec->grouping == GROUP_USER)
		files |= PROC_FILE(FROM_OWNER) | PROC_FILE(FROM_USER_NAMES);
	if (spec->selection.filter[0])
		files |= PROC_FILE(FROM_CMDLINE);
	if (spec->selection.cgroup[0] || spec->grouping == GROUP_CGROUP)
		files |= PROC_FILE(FROM_CGROUP);
	if (spec->grouping == GROUP_RANK)
		files |= PROC_FILE(FROM_RANK) | PROC_FILE(FROM_JOB_DETAILS);
	if (spec->selection.jobs[0] || spec_view(spec)->lists_jobs || spec->grouping == GROUP_JOB ||
	    spec->grouping == GROUP_STEP)
		files |= PROC_FILE(FROM_JOB_DETAILS);
	return files;
}

/* What the order, the totals and --where need of rows that are out of sight. */
static proc_file_set listed_proc_files(const struct query *query, const struct viewport *viewport)
{
	const struct table *table = &query->table;
	proc_file_set files = table->sort->proc_files;

	if (table->view->has_total)
		files |= viewport->proc_files & ~proc_files_with(NO_TOTAL);
	if (query->audience != AUDIENCE_SCREEN)
		files |= viewport->proc_files & proc_files_with(FOR_RATES);
	else if (table->sort->part.argument == FIELD_RSS && !table->view->has_total)
		files &= ~PROC_FILE(FROM_STATM); /* stat's RSS is close enough to sort by */
	return files | where_proc_files(query);
}

static bool lists_everyone(const struct query *query)
{
	const struct spec *spec = query->spec;

	return !selection_narrows(&spec->selection) && spec->scope.kind == SCOPE_ALL &&
	       !spec_view(spec)->lists_jobs;
}

static void want_listed(struct needs *needs, proc_file_set files)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const struct selection *selection = &query->spec->selection;
	const bool is_printed = query->audience != AUDIENCE_SCREEN;

	if (spec_lists_threads(query->spec)) {
		needs->demand->of_threads = files & THREAD_FILES;
		if (!table->is_tree && !table->view->has_total)
			files &= SHARED_FILES;
		files |= PROC_FILE(FROM_THREADS);
		/* A thread's name can match the filter, and its id can be among the PIDs. */
		if (query->spec->scope.kind != SCOPE_PROCESS &&
		    (selection->filter[0] || table->listed.count < selection->pids.count) &&
		    query->now)
			needs->demand->of_all |= PROC_FILE(FROM_THREADS);
	}
	if (lists_everyone(query))
		needs->demand->of_all |= files;
	/* A printed total cannot be corrected later, and memory changes while a process sleeps. */
	if (lists_everyone(query) && is_printed && table->view->has_total &&
	    files & proc_files_with(REFRESH_WITH_MEMORY))
		needs->demand->of_all |= PROC_FILE(FROM_SLEEPERS);
	if (!(files & ~PROC_FILE(FROM_PERF)) ||
	    (lists_everyone(query) && !(is_printed && files & PROC_FILE(FROM_SMAPS))))
		return;
	for (size_t i = 0; i < table->listed.count; i++)
		want_member(needs, &table->listed.items[i], files,
			    is_printed ? URGENCY_FOCUSED : URGENCY_LISTED);
}

/* In the order of CPU use, a row that is out of sight needs nothing but its clock. */
static bool needs_only_clocks(const struct query *query)
{
	const struct table *table = &query->table;

	return query->audience == AUDIENCE_SCREEN && !query->recorded && lists_everyone(query) &&
	       query->spec->grouping == GROUP_NONE && !table->view->has_total &&
	       !spec_where(query->spec)[0] && !query->spec->selection.hides_idle &&
	       (table->sort == query_column(query, SUBJECT_TASK, "cpu") ||
		table->sort == query_column(query, SUBJECT_TASK, "cpu_with_children"));
}

static void want_tasks(struct needs *needs, const struct viewport *viewport, proc_file_set listed)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const size_t end = MIN(viewport->first_row + viewport->row_count, table->rows.count);
	const struct row *outer = NULL;

	needs->demand->of_all |= selecting_proc_files(query->spec) | viewport->of_all |
				 ((viewport->proc_files | listed) &
				  (PROC_FILE(FROM_USER_NAMES) | PROC_FILE(FROM_JOB_DETAILS)));
	if (query->audience != AUDIENCE_SCREEN && viewport->proc_files & PROC_FILE(FROM_JOB))
		needs->demand->of_all |= PROC_FILE(FROM_JOB_DETAILS);
	if (needs_only_clocks(query))
		needs->demand->of_all |= PROC_FILE(FROM_CLOCKS_ONLY);
	want_listed(needs, listed);
	for (size_t i = viewport->first_row; i < end; i++)
		want_row(needs, &table->rows.items[i],
			 row_members_to_visit(&table->rows.items[i], &outer),
			 viewport->proc_files | table->deciding_files,
			 query->audience == AUDIENCE_SCREEN ? URGENCY_VISIBLE : URGENCY_FOCUSED);
	if (viewport->selected)
		want_row(needs, viewport->selected, viewport->selected->member_count,
			 viewport->proc_files | viewport->selected_proc_files,
			 viewport->selects_by_default ? URGENCY_VISIBLE : URGENCY_FOCUSED);
	if (viewport->selected) /* for its title */
		want_row(needs, viewport->selected, MIN(viewport->selected->member_count, 1),
			 PROC_FILE(FROM_RANK), URGENCY_LISTED);
}

/* What is known of an ended process was mostly read while it lived. */
static void want_last_samples(struct needs *needs, const struct viewport *viewport)
{
	const struct query *query = needs->query;
	const proc_file_set files =
		(viewport->proc_files | query->table.sort->proc_files | where_proc_files(query)) &
		proc_files_with(RECORDED) & ~PROC_FILE(FROM_SMAPS);

	needs->demand->of_all |= selecting_proc_files(query->spec) | viewport->of_all |
				 (files & proc_files_with(ALL_OR_NONE));
	if (lists_everyone(query) || query->spec->selection.pids.count) {
		needs->demand->of_all |= files;
		return;
	}
	for (size_t i = 0; i < query->processes.count; i++)
		if (selection_takes_process(query, &query->processes.items[i]))
			want_member(needs, &query->processes.items[i], files, URGENCY_LISTED);
}

static void want_exits(struct needs *needs)
{
	const struct query *query = needs->query;
	const int_array *pids = &query->spec->selection.pids;

	if (spec_view(query->spec)->lists_ended || ended_join_groups(query->spec))
		needs->demand->of_all |= PROC_FILE(FROM_EXIT);
	if (!(needs->demand->of_all & PROC_FILE(FROM_EXIT)))
		return;
	for (size_t i = 0; pids->count && i < query->processes.count; i++)
		if (number_list_has(pids, query->processes.items[i].task->id.pid))
			want_member(needs, &query->processes.items[i], PROC_FILE(FROM_DESCENDANTS),
				    URGENCY_LISTED);
}

static void want_holders(struct needs *needs, proc_file_set files)
{
	const struct query *query = needs->query;
	const proc_file_set of_all =
		lists_everyone(query) ? files : files & proc_files_with(ALL_OR_NONE);

	needs->demand->of_all |= selecting_proc_files(query->spec) | PROC_FILE(FROM_USER_NAMES) |
				 PROC_FILE(FROM_JOB) | of_all;
	for (size_t i = 0; files != of_all && i < query->processes.count; i++)
		if (selection_takes_unfiltered(query, &query->processes.items[i]))
			want_member(needs, &query->processes.items[i], files, URGENCY_LISTED);
}

static void want_lists(struct needs *needs)
{
	const struct query *query = needs->query;
	const struct view *view = spec_view(query->spec);
	const struct task *process = query_scoped_process(query);

	if (!view->needs_process)
		needs->demand->lists |= view->wanted_lists;
	if (view->lists_holdings)
		want_holders(needs, view->of_holders);
	if (!(view->needs_process || view->lists_holdings) || !process ||
	    (view->wanted_lists & 1U << LIST_MAPPINGS && needs->withheld & PROC_FILE(FROM_SMAPS)))
		return;
	needs->demand->lists |= view->wanted_lists;
	needs->demand->detail = process->id;
	needs->demand->detail_host = query_scoped_host(query)->interval.host_index;
}

bool record_filter_has(const struct query *query, const struct member *process)
{
	const struct task_list *threads =
		query->spec->shows_threads ? process->task->threads : NULL;
	bool is_taken = spec_view(query->spec)->lists_holdings
				? selection_takes_unfiltered(query, process)
				: selection_takes_process(query, process);

	for (size_t i = 0; threads && i < threads->count && !is_taken; i++)
		is_taken =
			selection_takes_thread(query, &(struct member){ .task = threads->tasks[i],
									.process = process->task });
	return is_taken;
}

static void want_open_files(struct demand *demand, const struct member *process)
{
	demand->lists |= 1U << LIST_FILES;
	demand->detail = process->task->id;
	demand->detail_host = member_host_index(process);
}

static void want_recorded(struct needs *needs)
{
	const struct query *query = needs->query;
	const proc_file_set of_all_or_none = proc_files_with(ALL_OR_NONE);

	needs->demand->lists |= 1U << LIST_REMOTE_IO;
	needs->demand->of_all |=
		selecting_proc_files(query->spec) | (query->recorded & of_all_or_none);
	if (query->recorded & PROC_FILE(FROM_THREADS))
		needs->demand->of_threads |= query->recorded & THREAD_FILES;
	if (lists_everyone(query)) {
		needs->demand->of_all |= query->recorded;
		return;
	}
	for (size_t i = 0; i < query->processes.count; i++)
		if (record_filter_has(query, &query->processes.items[i]))
			want_member(needs, &query->processes.items[i],
				    query->recorded & ~of_all_or_none, URGENCY_LISTED);
}

/* The sampled tasks are found as in their own table, which needs what it always does. */
static void want_profile(struct needs *needs, const struct viewport *viewport)
{
	const struct profile_focus entered = needs->query->spec->profile.function;
	struct source_table found;

	needs->demand->profile.lines_of = entered.is_set ? entered.hash : 0;
	if (!needs->query->now || needs->query->interval.is_past ||
	    needs->query->spec->profile.file[0])
		return;
	needs->failed |= source_table_build(&found, needs->query) < 0 ||
			 source_table_demand(&found, &needs->demand->profile) < 0;
	needs->demand->profile.is_owed = viewport->lacked_profile;

	struct needs of_source = { .query = &found.query, .demand = needs->demand };
	if (found.query.table.view->subject == SUBJECT_TASK)
		want_tasks(&of_source, &(struct viewport){ 0 }, 0);
	needs->failed |= of_source.failed;
	source_table_free(&found);
}

/*
 * GPUs are read once a snapshot has shown a driver, or where the user has chosen a view or a column
 * of theirs. Never for the first frame.
 */
static void want_gpus(const struct query *query, const struct viewport *viewport,
		      struct demand *demand)
{
	const struct table *table = &query->table;
	proc_file_set chosen = table->sort->proc_files | where_proc_files(query);
	bool has_driver = false;

	for (size_t i = 0; i < table->column_count; i++)
		chosen |= table->columns[i].rank <= 0 ? table->columns[i].column->proc_files : 0;
	if (chosen & PROC_FILE(FROM_GPUS))
		demand->lists |= 1U << LIST_GPUS;
	if (table->view->subject == SUBJECT_GPU_CLIENT)
		demand->of_all |= selecting_proc_files(query->spec) | PROC_FILE(FROM_OWNER) |
				  PROC_FILE(FROM_USER_NAMES);
	if (table->view->lists & GPU_LISTS)
		demand->of_all |= PROC_FILE(FROM_JOB_DETAILS);
	for (size_t i = 0; i < query->hosts.count && !viewport->ignores_findings; i++)
		has_driver |= query->hosts.items[i].interval.now &&
			      query->hosts.items[i].interval.now->lists[LIST_GPUS];
	demand->of_all &= ~PROC_FILE(FROM_GPUS);
	if (query->now && (has_driver || demand->lists & GPU_LISTS))
		demand->of_all |= PROC_FILE(FROM_GPUS);
}

int query_demand(struct query *query, const struct viewport *viewport, struct source *source)
{
	struct needs needs = { query, &query->demand, viewport->withheld, false };
	const enum subject subject = query->table.view->subject;
	const proc_file_set listed = listed_proc_files(query, viewport);

	demand_clear(&query->demand);
	query->demand.delay_ns = query->spec->delay_ns;
	/* The findings need the jobs in every view. */
	if (!viewport->ignores_findings ||
	    (selecting_proc_files(query->spec) | listed) &
		    (PROC_FILE(FROM_JOB) | PROC_FILE(FROM_JOB_DETAILS)))
		query->demand.of_all = PROC_FILE(FROM_JOB);
	query->demand.of_all |=
		(viewport->proc_files | viewport->selected_proc_files | viewport->of_all | listed) &
		(PROC_FILE(FROM_NODE_METRICS) | TRAFFIC_FILES);
	if (query->table.view->lists_ended)
		want_last_samples(&needs, viewport);
	else if (subject == SUBJECT_TASK)
		want_tasks(&needs, viewport, listed);
	if (subject == SUBJECT_HOST)
		query->demand.of_all |= selecting_proc_files(query->spec) | viewport->of_all |
					(query->audience == AUDIENCE_SCREEN
						 ? 0
						 : viewport->proc_files & PROC_FILE(FROM_SLEEPERS));
	if (subject == SUBJECT_PROFILE_ENTRY)
		want_profile(&needs, viewport);
	want_counters(&needs, viewport, listed);
	want_lists(&needs);
	if (viewport->wants_open_files)
		want_open_files(&query->demand, viewport->selected->members);
	needs.failed |= !viewport->ignores_findings &&
			findings_want(query, viewport->withheld, &query->demand) < 0;
	if (query->recorded)
		want_recorded(&needs);
	want_exits(&needs);
	want_gpus(query, viewport, &query->demand);
	query->demand.of_all &= ~viewport->withheld & ~PROC_FILE(FROM_PERF);
	demand_seal(&query->demand);
	if (needs.failed)
		return -ENOMEM;
	if (query->serial && demand_equal(&query->demand, &query->sent))
		return 0;
	if (source->ops->demand(source, &query->demand, query->serial + 1) < 0)
		return -ENOMEM;

	const struct demand old = query->sent;
	query->sent = query->demand;
	query->demand = old;
	query->serial++;
	return 1;
}
