/* From what is shown to what the source must read. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "columns.h"
#include "profiling.h"

/* A thread has these of its own; the rest it shares with its process. */
#define THREAD_ORIGINS                                                                         \
	(ORIGIN(FROM_STATUS) | ORIGIN(FROM_WCHAN) | ORIGIN(FROM_IO) | ORIGIN(FROM_SCHEDSTAT) | \
	 ORIGIN(FROM_DELAYS))
#define SHARED_ORIGINS (~THREAD_ORIGINS | ORIGIN(FROM_STATUS))
/* A rate needs these at both ends of the interval. */
#define RATE_ORIGINS \
	(ORIGIN(FROM_IO) | ORIGIN(FROM_SCHEDSTAT) | ORIGIN(FROM_DELAYS) | ORIGIN(FROM_PERF))
#define SIZE_ORIGINS (ORIGIN(FROM_STATM) | ORIGIN(FROM_STATUS))

struct needs {
	struct query *query;
	struct demand *demand;
	origin_set withheld;
	bool failed;
};

static void want(struct needs *needs, unsigned host, const struct task *task, origin_set origins,
		 enum urgency urgency)
{
	const struct want wanted = { task->id.pid, task->id.tid,
				     origins & ~needs->withheld & ~ORIGIN(FROM_PERF), urgency,
				     host };

	needs->failed |= !ARRAY_PUSH(&needs->demand->wants, wanted);
}

static void want_member(struct needs *needs, const struct member *member, origin_set origins,
			enum urgency urgency)
{
	const unsigned host = member_host_index(member);

	if (!member->task)
		return;
	if (member->task == member->process) {
		want(needs, host, member->task, origins, urgency);
		return;
	}
	want(needs, host, member->task, origins & THREAD_ORIGINS, urgency);
	want(needs, host, member->process, origins & SHARED_ORIGINS, urgency);
}

static void want_row(struct needs *needs, const struct row *row, size_t member_count,
		     origin_set origins, enum urgency urgency)
{
	const bool is_printed = needs->query->audience != AUDIENCE_SCREEN;

	for (size_t i = 0; i < member_count; i++) {
		const bool is_head = i == 0 && row_task(row);

		want_member(needs, &row->members[i],
			    is_head ? origins : origins & ~ORIGIN(FROM_CMDLINE),
			    is_head || is_printed ? urgency : URGENCY_MEMBER);
	}
}

static void count(struct needs *needs, const struct member *member)
{
	struct counted what = member_counted(member);

	what.host = member_host_index(member);
	needs->failed |= demand_add_counted(needs->demand, what) < 0;
}

/* Batch has no later report in which to catch up, so it counts the sleepers too. */
static bool is_worth_counting(const struct query *query, const struct member *member)
{
	return !member->task || query->audience != AUDIENCE_SCREEN ||
	       (query->frame.before && member_may_have_run(member));
}

static void count_row(struct needs *needs, const struct row *row, size_t member_count)
{
	if (row->counted_cgroup) {
		count(needs, &(struct member){ .cgroup = row->counted_cgroup });
		if (!cgroup_is_refused(&needs->query->frame, row->counted_cgroup))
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

static void count_busiest_first(struct needs *needs)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const struct column *cpu = query_column(query, table->view->subject, "cpu");
	ARRAY_OF(struct busy_row) busy = { 0 };
	const struct row *outer = NULL;

	for (size_t i = 0; i < table->rows.count; i++) {
		const struct row *row = &table->rows.items[i];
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

static void want_counters(struct needs *needs, const struct sight *sight, origin_set listed)
{
	const struct table *table = &needs->query->table;
	const int_array *cpus = &needs->query->spec->selection.cpus;
	const size_t end = MIN(sight->first_row + sight->row_count, table->rows.count);
	const struct row *outer = NULL;

	needs->demand->events = event_list_hold(catalog_events(needs->query->catalog));
	if (table->view->subject != SUBJECT_TASK && table->view->subject != SUBJECT_CPU)
		return;
	if (table->view->subject == SUBJECT_TASK)
		needs->failed |= !int_array_copy(&needs->demand->counted_cpus, cpus);
	if (sight->selected && sight->selected_origins & ORIGIN(FROM_PERF))
		count_row(needs, sight->selected, sight->selected->member_count);
	if (listed & ORIGIN(FROM_PERF))
		count_busiest_first(needs);
	for (size_t i = sight->first_row; sight->origins & ORIGIN(FROM_PERF) && i < end; i++)
		count_row(needs, &table->rows.items[i],
			  row_members_to_visit(&table->rows.items[i], &outer));
	/* A report leaves idle rows out, but has to count them first to see whether they are. */
	if (listed & ORIGIN(FROM_PERF) && needs->query->audience != AUDIENCE_SCREEN &&
	    needs->query->spec->selection.hides_idle && !spec_lists_threads(needs->query->spec))
		for (size_t i = 0; i < table->listed.count; i++)
			count(needs, &table->listed.items[i]);
}

/* What decides which tasks are listed, and in which group. */
static origin_set selecting_origins(const struct spec *spec)
{
	origin_set origins = 0;

	if (spec->selection.has_user || spec->grouping == GROUP_USER)
		origins |= ORIGIN(FROM_OWNER) | ORIGIN(FROM_USER_NAMES);
	if (spec->selection.filter[0])
		origins |= ORIGIN(FROM_CMDLINE);
	if (spec->selection.cgroup[0] || spec->grouping == GROUP_CGROUP)
		origins |= ORIGIN(FROM_CGROUP);
	if (spec->selection.jobs[0] || spec->view == VIEW_JOBS || spec->grouping == GROUP_JOB ||
	    spec->grouping == GROUP_STEP)
		origins |= ORIGIN(FROM_JOB_DETAILS);
	return origins;
}

/* What the order and the totals need of rows that are out of sight. */
static origin_set listed_origins(const struct query *query, const struct sight *sight)
{
	const struct table *table = &query->table;
	origin_set origins = table->sort->origins;

	if (table->view->has_total)
		origins |= sight->origins & ~(ORIGIN(FROM_CMDLINE) | ORIGIN(FROM_CGROUP));
	if (query->audience != AUDIENCE_SCREEN)
		origins |= sight->origins & RATE_ORIGINS;
	else if (table->sort->part.argument == FIELD_RSS && !table->view->has_total)
		origins &= ~ORIGIN(FROM_STATM); /* stat's RSS is close enough to sort by */
	return origins;
}

static bool lists_everyone(const struct query *query)
{
	const struct spec *spec = query->spec;

	return !selection_narrows(&spec->selection) && spec->scope.kind == SCOPE_ALL &&
	       spec->view != VIEW_JOBS;
}

static void want_listed(struct needs *needs, origin_set origins)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const struct selection *selection = &query->spec->selection;
	const bool is_printed = query->audience != AUDIENCE_SCREEN;

	if (spec_lists_threads(query->spec)) {
		needs->demand->of_threads = origins & THREAD_ORIGINS;
		if (!table->is_tree && !table->view->has_total)
			origins &= SHARED_ORIGINS;
		origins |= ORIGIN(FROM_THREADS);
		/* A thread's name can match the filter, and its id can be among the PIDs. */
		if (query->spec->scope.kind != SCOPE_PROCESS &&
		    (selection->filter[0] || table->listed.count < selection->pids.count) &&
		    query->now)
			needs->demand->of_all |= ORIGIN(FROM_THREADS);
	}
	if (lists_everyone(query))
		needs->demand->of_all |= origins;
	/* A printed total cannot be corrected later, and memory changes while a process sleeps. */
	if (lists_everyone(query) && is_printed && table->view->has_total && origins & SIZE_ORIGINS)
		needs->demand->of_all |= ORIGIN(FROM_SLEEPERS);
	if (!(origins & ~ORIGIN(FROM_PERF)) ||
	    (lists_everyone(query) && !(is_printed && origins & ORIGIN(FROM_SMAPS))))
		return;
	for (size_t i = 0; i < table->listed.count; i++)
		want_member(needs, &table->listed.items[i], origins,
			    is_printed ? URGENCY_FOCUSED : URGENCY_LISTED);
}

static void want_tasks(struct needs *needs, const struct sight *sight, origin_set listed)
{
	const struct query *query = needs->query;
	const struct table *table = &query->table;
	const size_t end = MIN(sight->first_row + sight->row_count, table->rows.count);
	const struct row *outer = NULL;

	needs->demand->of_all |=
		selecting_origins(query->spec) | sight->of_all |
		((sight->origins | listed) & (ORIGIN(FROM_USER_NAMES) | ORIGIN(FROM_JOB_DETAILS)));
	if (query->audience != AUDIENCE_SCREEN && sight->origins & ORIGIN(FROM_JOB))
		needs->demand->of_all |= ORIGIN(FROM_JOB_DETAILS);
	want_listed(needs, listed);
	for (size_t i = sight->first_row; i < end; i++)
		want_row(needs, &table->rows.items[i],
			 row_members_to_visit(&table->rows.items[i], &outer), sight->origins,
			 query->audience == AUDIENCE_SCREEN ? URGENCY_VISIBLE : URGENCY_FOCUSED);
	if (sight->selected)
		want_row(needs, sight->selected, sight->selected->member_count,
			 sight->origins | sight->selected_origins,
			 sight->selects_by_default ? URGENCY_VISIBLE : URGENCY_FOCUSED);
}

static void want_lists(struct needs *needs)
{
	const struct query *query = needs->query;
	const enum view_id view = query->spec->view;
	const struct task *process = query_scoped_process(query);

	if (view == VIEW_IO || view == VIEW_DEVICES)
		needs->demand->lists |= 1U << LIST_REMOTE_IO;
	if (!process || (view != VIEW_MAPS && view != VIEW_FILES) ||
	    (view == VIEW_MAPS && needs->withheld & ORIGIN(FROM_SMAPS)))
		return;
	needs->demand->lists |= 1U << (view == VIEW_MAPS ? LIST_MAPPINGS : LIST_FILES);
	needs->demand->detail = process->id;
	needs->demand->detail_host = query_scoped_node(query)->frame.host_index;
}

static void want_recorded(struct needs *needs)
{
	const struct query *query = needs->query;
	const origin_set of_all_or_none = ORIGIN(FROM_USER_NAMES) | ORIGIN(FROM_JOB) |
					  ORIGIN(FROM_JOB_DETAILS) | ORIGIN(FROM_RECORDER);

	needs->demand->lists |= 1U << LIST_REMOTE_IO;
	needs->demand->of_all |=
		selecting_origins(query->spec) | (query->recorded & of_all_or_none);
	if (query->recorded & ORIGIN(FROM_THREADS))
		needs->demand->of_threads |= query->recorded & THREAD_ORIGINS;
	if (lists_everyone(query)) {
		needs->demand->of_all |= query->recorded;
		return;
	}
	for (size_t i = 0; i < query->processes.count; i++)
		if (excerpt_has(query, &query->processes.items[i]))
			want_member(needs, &query->processes.items[i],
				    query->recorded & ~of_all_or_none, URGENCY_LISTED);
}

/* The sampled tasks are found as in their own table, which needs what it always does. */
static void want_profile(struct needs *needs, const struct sight *sight)
{
	struct origin_table origin;

	if (!needs->query->now || needs->query->now->hosts || needs->query->frame.is_past ||
	    needs->query->spec->profile.file[0])
		return;
	needs->failed |= origin_table_build(&origin, needs->query) < 0 ||
			 origin_table_demand(&origin, &needs->demand->profile) < 0;
	needs->demand->profile.is_owed = sight->lacked_profile;

	struct needs of_origin = { .query = &origin.query, .demand = needs->demand };
	if (origin.query.table.view->subject == SUBJECT_TASK)
		want_tasks(&of_origin, &(struct sight){ 0 }, 0);
	needs->failed |= of_origin.failed;
	origin_table_free(&origin);
}

int query_demand(struct query *query, const struct sight *sight, struct source *source)
{
	struct needs needs = { query, &query->demand, sight->withheld, false };
	const enum subject subject = query->table.view->subject;
	const origin_set listed = listed_origins(query, sight);

	demand_clear(&query->demand);
	query->demand.delay_ns = query->spec->delay_ns;
	/* The findings need the jobs in every view. */
	if (!sight->ignores_findings || (selecting_origins(query->spec) | listed) &
						(ORIGIN(FROM_JOB) | ORIGIN(FROM_JOB_DETAILS)))
		query->demand.of_all = ORIGIN(FROM_JOB);
	if (subject == SUBJECT_TASK)
		want_tasks(&needs, sight, listed);
	if (subject == SUBJECT_HOST)
		query->demand.of_all |= selecting_origins(query->spec) | sight->of_all |
					(query->audience == AUDIENCE_SCREEN
						 ? 0
						 : sight->origins & ORIGIN(FROM_SLEEPERS));
	if (subject == SUBJECT_SPOT)
		want_profile(&needs, sight);
	want_counters(&needs, sight, listed);
	want_lists(&needs);
	needs.failed |= !sight->ignores_findings &&
			findings_want(query, sight->withheld, &query->demand) < 0;
	if (query->recorded)
		want_recorded(&needs);
	query->demand.of_all &= ~sight->withheld & ~ORIGIN(FROM_PERF);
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
