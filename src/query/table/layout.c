#include <string.h>

#include "build.h"
#include "proctop/base/buffer.h"
#include "proctop/model/job.h"

/* Whether the text starts with the end of a title such as READ/s. */
static bool is_per_second(struct span rest)
{
	return span_is_any_case(span_trim(span_cut(&rest, ',')), "/s");
}

/* The name of a PMU event has commas of its own: cpu/event=0x3c,umask=1/. */
static struct span next_name(struct span *list)
{
	bool in_terms = false;
	size_t length = 0;

	for (; length < list->length && (list->at[length] != ',' || in_terms); length++)
		in_terms ^= list->at[length] == '/' && !is_per_second(span_after(*list, length));

	const struct span name = span_trim((struct span){ list->at, length });
	*list = span_after(*list, MIN(length + 1, list->length));
	return name;
}

static int unknown_column(const struct query *query, enum view_id view, struct span name,
			  struct error *error)
{
	const enum subject subject = view_of(view)->subject;
	struct nearest nearest = { .typed = name };
	const struct column *column;

	for (enum view_id other = 0; other < VIEW_COUNT; other++)
		if (catalog_find(query->catalog, view_of(other)->subject, name))
			return error_set(error, "the %s view has no column '%.*s'; try --view %s",
					 view_of(view)->name, SPAN_ARG(name), view_of(other)->name);
	for (size_t i = 0; (column = catalog_column(query->catalog, subject, i)); i++)
		nearest_offer(&nearest, column->name);
	return nearest_error(&nearest, "column", "see --list-columns; an event needs -e", error);
}

int query_check_columns(const struct query *query, enum view_id view, const char *columns,
			struct error *error)
{
	struct span list = span_of(columns);

	if (span_strip_prefix(&list, "+") && !list.length)
		return error_set(error, "no column after '+'; see --list-columns");
	for (size_t count = 1; list.length; count++) {
		const struct span name = next_name(&list);

		if (count > TABLE_COLUMN_LIMIT)
			return error_set(error, "more than %d columns", TABLE_COLUMN_LIMIT);
		if (!name.length)
			return error_set(error, "an empty name in the columns '%s'", columns);
		if (!catalog_find(query->catalog, view_of(view)->subject, name))
			return unknown_column(query, view, name, error);
	}
	return 0;
}

/* As in top, "+" is from high to low, and "-" from low to high. */
static struct span sort_name(const char *sort)
{
	return span_of(sort + (sort[0] == '+' || sort[0] == '-'));
}

int query_check_sort(const struct query *query, enum view_id view, const char *sort,
		     struct error *error)
{
	if (!sort[0] || catalog_find(query->catalog, view_of(view)->subject, sort_name(sort)))
		return 0;
	return unknown_column(query, view, sort_name(sort), error);
}

static void add_column(struct table *table, const struct column *column, int rank)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].column == column) {
			table->columns[i].rank = MIN(table->columns[i].rank, rank);
			return;
		}
	}
	if (column && table->column_count < TABLE_COLUMN_LIMIT)
		table->columns[table->column_count++] = (struct table_column){ column, rank };
}

static const struct column *named(const struct query *query, const struct table *table,
				  const char *name)
{
	return query_column(query, table->view->subject, name);
}

static void add_list(const struct query *query, struct table *table, struct span list, int rank)
{
	while (list.length)
		add_column(table,
			   catalog_find(query->catalog, table->view->subject, next_name(&list)),
			   rank);
}

/* A CPU's clock always runs at one second a second. */
static bool is_constant(const struct query *query, const struct table *table,
			const struct column *column)
{
	return table->view->subject == SUBJECT_CPU && !query->spec->events[0] &&
	       (strcmp(column->name, "task-clock") == 0 || strcmp(column->name, "cpu-clock") == 0);
}

static void add_counters(const struct query *query, struct table *table, int rank)
{
	const struct event_list *events = catalog_events(query->catalog);
	const struct column *column;
	char name[EVENT_NAME_SIZE + 8];

	for (size_t i = 0; (column = catalog_counter(query->catalog, i)); i++)
		add_column(table, column,
			   is_constant(query, table, column) ? RANK_MACHINES_ONLY - 1 : rank);
	for (size_t i = 0; query->audience == AUDIENCE_MACHINE && i < events->count; i++) {
		string_printf(name, sizeof name, "%s_total", events->events[i].name);
		add_column(table, named(query, table, name), rank);
	}
}

static bool has_job_rows(const struct spec *spec)
{
	return spec_grouping(spec) == GROUP_JOB || spec_grouping(spec) == GROUP_STEP;
}

/* Ids are short, so they lead the row, as a PID does. */
static void add_job_ids(const struct query *query, struct table *table)
{
	if (query->spec->scope.kind != SCOPE_JOB)
		add_column(table, named(query, table, "job"), 0);
	if (spec_grouping(query->spec) == GROUP_STEP)
		add_column(table, named(query, table, "step"), 0);
	add_column(table, named(query, table, "user"), 1);
}

/* Scripts get the same columns on every node. */
static bool has_use_for_job(const struct query *query)
{
	if (query->audience == AUDIENCE_MACHINE)
		return query->spec->selection.jobs[0];
	for (size_t i = 0; i < query->hosts.count; i++)
		if (snapshot_has_jobs(query->hosts.items[i].interval.now))
			return true;
	return false;
}

static void add_identity(const struct query *query, struct table *table, const char *group_key)
{
	const struct spec *spec = query->spec;
	const bool is_machine = query->audience == AUDIENCE_MACHINE;
	const bool wants_command = spec->shows_command_line && spec->scope.kind != SCOPE_PROCESS;

	if (group_key) {
		add_column(table, named(query, table, group_key), 0);
		if (has_job_rows(spec) || spec_grouping(spec) == GROUP_RANK)
			add_column(table, named(query, table, "program"), 4);
		return;
	}
	/* A thread's own name is what tells it from its siblings. */
	if (is_machine || !wants_command || spec_lists_threads(spec))
		add_column(table, named(query, table, "name"), 0);
	if (is_machine || wants_command)
		add_column(table, named(query, table, "command"), spec_lists_threads(spec) ? 5 : 0);
}

static void add_ids(const struct query *query, struct table *table, const struct column *id,
		    const char *group_key)
{
	const bool lists_threads = spec_lists_threads(query->spec);

	if (group_key && table->view->subject == SUBJECT_CPU)
		add_column(table, named(query, table, group_key), 0);
	if (group_key && spec_grouping(query->spec) == GROUP_RANK) {
		if (has_use_for_job(query))
			add_column(table, named(query, table, "job"), 1);
		add_column(table, named(query, table, "rank"), 0);
	}
	if (group_key && has_job_rows(query->spec))
		add_job_ids(query, table);
	if (!group_key)
		add_column(table, id, lists_threads ? TEXT_RANK_LIMIT : 0);
	if (lists_threads)
		add_column(table, named(query, table, "tid"), 0);
	if (group_key && query_spans_hosts(query) && spec_grouping(query->spec) != GROUP_HOST)
		add_column(table, named(query, table, "nodes"), 2);
	if (group_key || spec_grouping(query->spec) == GROUP_SUBTREE)
		add_column(table, named(query, table, "count"), group_key ? 0 : 3);
	if (query->interval.names_ended && query->audience != AUDIENCE_MACHINE)
		add_column(table, named(query, table, "ended_count"), 4);
	if (table->is_tree && query->audience == AUDIENCE_MACHINE)
		add_column(table, named(query, table, "ppid"), 0);
}

/* Few nodes have huge pages in use, and the column costs a read of `status`. */
static bool has_use_for_hugetlb(const struct query *query)
{
	return query->audience == AUDIENCE_MACHINE ? query->spec->view != VIEW_PROCESSES
						   : hosts_use_hugetlb(query);
}

static bool has_use_for_ranks(const struct query *query)
{
	return query->audience == AUDIENCE_MACHINE || hosts_have_trait(query, TRAIT_RANK);
}

static bool has_use_for_python(const struct query *query)
{
	for (size_t i = 0; query->audience == AUDIENCE_TEXT && i < query->processes.count; i++)
		if (query->processes.items[i].task->texts[TEXT_PYTHON_STACK])
			return true;
	return query->audience == AUDIENCE_MACHINE; /* the screen has a pane for it */
}

static bool suits(const struct query *query, const struct column *column, int rank,
		  const char *group_key)
{
	if (group_key && (column->total == TOTAL_NONE || strcmp(column->name, group_key) == 0))
		return false;
	if (column->flags & COLUMN_NAMES_JOB && !has_use_for_job(query))
		return false;
	if (column->flags & COLUMN_OF_RANKS && !has_use_for_ranks(query))
		return false;
	if (column->proc_files & PROC_FILE(FROM_PYTHON) && !has_use_for_python(query))
		return false;
	if (column->proc_files & PROC_FILE(FROM_GPUS) && !query->shows_gpus)
		return false;
	if (strcmp(column->name, "hugetlb") == 0 && !has_use_for_hugetlb(query))
		return false;
	if (spec_lists_threads(query->spec) && !spec_grouping(query->spec) &&
	    strstr(column->name, "children") && query->audience != AUDIENCE_MACHINE)
		return false;
	if (query->audience == AUDIENCE_MACHINE)
		return !strstr(column->name, "_bar");
	return rank <=
	       (query->audience == AUDIENCE_TEXT ? TEXT_RANK_LIMIT : RANK_MACHINES_ONLY - 1);
}

static void add_default(const struct query *query, struct table *table, struct span name,
			struct table_column found, const char *group_key)
{
	const struct column *column = found.column;
	const int rank = found.rank;

	if (column && column->flags & COLUMN_OF_RANKS && !group_key)
		table->deciding_files |= PROC_FILE(FROM_RANK);
	if (column && query->audience == AUDIENCE_TEXT && !group_key)
		table->deciding_files |= column->proc_files & PROC_FILE(FROM_PYTHON);
	if (span_is(name, "*") &&
	    (rank < RANK_MACHINES_ONLY || query->audience == AUDIENCE_MACHINE))
		add_counters(query, table, rank);
	else if (span_is(name, "@"))
		add_identity(query, table, group_key);
	else if (span_is(name, "pid") || span_is(name, "cpu_id"))
		add_ids(query, table, column, group_key);
	else if (column && suits(query, column, rank, group_key))
		add_column(table, column, rank);
}

/* Added columns go before the name, which takes the width that is left. */
static void add_defaults(const struct query *query, struct table *table, const char *defaults,
			 struct span added)
{
	const bool has_groups = table->view == spec_view(query->spec) && !table->view->is_sampled;
	const char *group_key = has_groups ? grouping_rule(spec_grouping(query->spec))->key : NULL;
	const enum grouping grouping = spec_grouping(query->spec);
	const bool sums_hosts = table->view->is_sampled
					? grouping != GROUP_THREAD && grouping != GROUP_PROCESS
					: group_key && table->view->subject == SUBJECT_TASK;

	if (query_spans_hosts(query) && !sums_hosts)
		add_column(table, named(query, table, "host"), 0);

	for (struct span rest = span_of(defaults); rest.length;) {
		struct span name = span_word(&rest);
		const int rank = name.at[0] == '_' ? RANK_MACHINES_ONLY : name.at[0] - '0';

		name = span_after(name, 1);
		const struct column *column =
			strchr("@*", name.at[0])
				? NULL
				: catalog_find(query->catalog, table->view->subject, name);
		if (span_is(name, "@") || (column && column->flags & COLUMN_WIDE))
			add_list(query, table, added, RANK_CHOSEN);
		if ((span_is(name, "@") || span_is(name, "waiting_for")) &&
		    query->spec->adds_counters)
			add_counters(query, table, 2);
		add_default(query, table, name, (struct table_column){ column, rank }, group_key);
	}
	add_list(query, table, added, RANK_CHOSEN);
}

/* Columns chosen for processes would leave groups without a name. */
static void add_essentials(const struct query *query, struct table *table)
{
	const struct grouping_rule *rule = grouping_rule(spec_grouping(query->spec));

	if (rule->key && rule->subject == table->view->subject)
		add_column(table, named(query, table, rule->key), 0);
}

/* The screen shows the column that it sorts by, and this one is worth its room only at times. */
static const char *plain_order(const struct query *query, const struct table *table,
			       const char *sort)
{
	const bool has_children = query->busy_children_samples &&
				  (table->is_tree || !spec_lists_threads(query->spec));

	return query->audience == AUDIENCE_SCREEN && !has_children &&
			       strcmp(sort, "cpu_with_children") == 0
		       ? "cpu"
		       : sort;
}

/* The place of the column to which an order such as cpu_with_children adds; else column_count. */
static size_t base_place(const struct table *table)
{
	const char *with = strstr(table->sort->name, "_with_");
	const struct span base = { table->sort->name,
				   with ? (size_t)(with - table->sort->name) : 0 };
	size_t place = 0;

	while (place < table->column_count && !span_is(base, table->columns[place].column->name))
		place++;
	return place;
}

/* A sum follows its base, an id leads the row, and the others go before the name. */
static void add_sort_column(struct table *table, int rank)
{
	const size_t count = table->column_count;
	size_t place = base_place(table) + 1;

	add_column(table, table->sort, rank);
	if (table->column_count == count)
		return;
	if (place > count && table->sort->flags & COLUMN_RISING && table->sort->total == TOTAL_NONE)
		place = 0;
	else if (place > count)
		place = count - (table->columns[count - 1].column->flags & COLUMN_WIDE ? 1 : 0);
	memmove(table->columns + place + 1, table->columns + place,
		(count - place) * sizeof *table->columns);
	table->columns[place] = (struct table_column){ table->sort, rank };
}

static void choose_order(const struct query *query, struct table *table, const char *sort,
			 const char *default_sort)
{
	table->sort = catalog_find(query->catalog, table->view->subject, sort_name(sort));
	if (!table->sort) {
		table->sort = named(query, table, plain_order(query, table, default_sort));
		sort = "";
	}
	if (sort[0] == '+' || sort[0] == '-')
		table->is_rising = sort[0] == '-';
	else
		table->is_rising =
			table->sort->unit == UNIT_TEXT || table->sort->flags & COLUMN_RISING;
}

void layout_apply(const struct query *query, enum view_id view, struct table *table)
{
	const struct layout *layout = &query->spec->layouts[view];
	const enum grouping grouping = spec_grouping(query->spec);
	struct span list = span_of(layout->columns);
	struct view_layout defaults = view_of(view)->layout;

	table->view = view_of(view);
	if (table->view->adapt_layout)
		table->view->adapt_layout(query, &defaults);
	table->is_tree = table->view->subject == SUBJECT_TASK &&
			 (grouping == GROUP_TREE || grouping == GROUP_SUBTREE);
	table->column_count = 0;
	table->deciding_files = 0;
	if (!span_strip_prefix(&list, "+")) {
		add_list(query, table, list, 0);
		list.length = 0;
	}

	const bool has_defaults = !table->column_count;
	if (has_defaults)
		add_defaults(query, table, defaults.columns, list);
	if (query->audience == AUDIENCE_SCREEN)
		add_essentials(query, table);
	choose_order(query, table, layout->sort, defaults.sort);
	if (query->audience != AUDIENCE_SCREEN)
		return;
	if (layout->sort[0])
		add_sort_column(table, RANK_CHOSEN);
	else if (has_defaults ? !(table->sort->flags & COLUMN_IS_RANKING)
			      : base_place(table) < table->column_count)
		add_sort_column(table, 0);
}
