#include "proctop/query/query.h"

#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "query/columns/sum.h"

void query_use_catalog(struct query *query, struct catalog *catalog)
{
	catalog_hold(catalog);
	catalog_free(query->catalog);
	query->catalog = catalog;
	query->interval.events = catalog_events(catalog);
	for (size_t i = 0; i < query->hosts.count; i++)
		query->hosts.items[i].interval.events = query->interval.events;
}

int query_set_events(struct query *query, struct event_list *events)
{
	struct catalog *catalog = catalog_new(events);

	if (!catalog)
		return -ENOMEM;
	query_use_catalog(query, catalog);
	catalog_free(catalog);
	return query_run(query);
}

int query_init(struct query *query, struct spec *spec, enum audience audience,
	       struct event_list *events)
{
	*query = (struct query){ .spec = spec, .audience = audience };
	query->selected_cgroup = text_new(span_of(spec->selection.cgroup));
	summary_init(&query->summary);
	query->interval.made_texts = calloc(1, sizeof *query->interval.made_texts);
	return query->selected_cgroup && query->interval.made_texts
		       ? query_set_events(query, events)
		       : -ENOMEM;
}

void query_table_free(struct table *table)
{
	free(table->rows.items);
	free(table->totals.items);
	free(table->dropped.items);
	free(table->members.items);
	if (table->listed.capacity)
		free(table->listed.items);
	free(table->ranking.ranks.items);
	free(table->totalled.items);
	free(table->profile_entries.items);
	network_rows_free(table);
	run_sums_free(table->run_sums);
}

void query_free(struct query *query)
{
	query_table_free(&query->table);
	query_table_free(&query->devices);
	free(query->findings.items);
	free(query->value_cache.items);
	catalog_free(query->catalog);
	snapshot_drop(query->now);
	snapshot_drop(query->before);
	hosts_free(query);
	text_drop(query->selected_cgroup);
	if (query->interval.made_texts)
		text_set_clear(query->interval.made_texts);
	free(query->interval.made_texts);
	demand_free(&query->demand);
	demand_free(&query->sent);
}

static void empty_table(struct table *table)
{
	table->status = STATUS_OK;
	table->denied.count = 0;
	table->rows.count = 0;
	table->totals.count = 0;
	table->dropped.count = table->unjudged.count = 0;
	table->members.count = 0;
	table->listed.count = 0;
	if (!table->listed.capacity)
		table->listed.items = NULL;
	table->totalled.count = 0;
	run_sums_free(table->run_sums);
	table->run_sums = NULL;
}

/* The columns of CSV and JSON stay as they were in the first report. */
static void notice_gpus(struct query *query, bool is_new)
{
	query->samples_taken = MIN(query->samples_taken + is_new, 3);
	if (query->audience == AUDIENCE_MACHINE && query->samples_taken > 2)
		return;
	query->shows_gpus = false;
	for (size_t i = 0; i < query->hosts.count; i++)
		query->shows_gpus |= snapshot_has_gpus(query->hosts.items[i].interval.now);
}

int query_receive(struct query *query, struct snapshot *snapshot, struct arrival arrival)
{
	const bool is_new =
		!query->now || arrival.follows_break || snapshot->sample != query->now->sample;

	empty_table(&query->table);
	empty_table(&query->devices);
	if (hosts_reserve(query, snapshot) < 0) {
		if (query->now) /* the arrays may have moved */
			hosts_update(query, false);
		snapshot_drop(snapshot);
		return -ENOMEM;
	}
	snapshot_drop(is_new ? query->before : query->now);
	if (is_new)
		query->before = query->now;
	if (arrival.follows_break) {
		snapshot_drop(query->before);
		query->before = NULL;
	}
	query->interval.is_past = arrival.is_past;
	query->interval.has_cpu_filter = query->spec->selection.cpus.count > 0;
	query->now = snapshot;
	query->interval.now = query->now;
	query->interval.before = query->before;
	text_set_clear(query->interval.made_texts);
	hosts_update(query, is_new);
	notice_gpus(query, is_new);
	selection_trace_descendants(query);
	order_watch_children(query, is_new);
	return is_new;
}

int query_accept(struct query *query, struct snapshot *snapshot)
{
	return query_receive(query, snapshot, (struct arrival){ 0 });
}

int query_table_build(const struct query *query, enum view_id view, struct table *table)
{
	layout_apply(query, view, table);
	table->runs++;
	if (!query->now)
		return 0;

	const int result = table->view->build_rows(query, table);
	const struct row total = { .kind = ROW_TOTAL,
				   .members = table->listed.items,
				   .member_count = table->listed.count };
	if (result < 0 ||
	    (table->view->has_total && table->listed.count && !ARRAY_PUSH(&table->totals, total)))
		return -ENOMEM;
	return network_rows_complete(query, table) < 0 ? -ENOMEM : where_apply(query, table);
}

int query_run(struct query *query)
{
	const struct spec *spec = query->spec;

	query->is_sealed = false;
	query->value_cache.count = 0;
	query->interval.names_ended = ended_join_groups(spec);
	for (size_t i = 0; i < query->hosts.count; i++)
		query->hosts.items[i].interval.names_ended = query->interval.names_ended;
	empty_table(&query->table);
	empty_table(&query->devices);

	int result = query_table_build(query, spec->view, &query->table);
	if (result == 0 && spec_view(spec)->adds_devices)
		result = query_table_build(query, VIEW_DEVICES, &query->devices);
	if (result == 0)
		result = findings_build(query);
	if (result < 0) {
		empty_table(&query->table);
		empty_table(&query->devices);
		query->table.status = STATUS_PENDING;
	}
	return result;
}

void query_outline(struct query *outline, const struct query *model, struct spec *spec)
{
	*outline = (struct query){
		.spec = spec,
		.audience = model->audience,
		.catalog = model->catalog,
		.interval = model->interval,
		.summary = model->summary,
		.table.status = STATUS_PENDING,
		.findings = model->findings,
		.hosts = model->hosts,
		.now = model->now,
		.processes = model->processes,
		.branches = model->branches,
		.busy_children_samples = model->busy_children_samples,
		.shows_gpus = model->shows_gpus,
	};
	layout_apply(outline, spec->view, &outline->table);
}

const struct column *query_column(const struct query *query, enum subject subject, const char *name)
{
	return catalog_find(query->catalog, subject, span_of(name));
}

static bool was_never_read(const struct column *column, const struct row *row)
{
	const struct member *member = row->member_count ? row->members : NULL;

	if (column->proc_files & PROC_FILE(FROM_PERF))
		return true;
	for (enum proc_file proc_file = 0; member && member->task && proc_file < PROC_FILE_COUNT;
	     proc_file++)
		if (column->proc_files & PROC_FILE(proc_file) &&
		    member->task->status[proc_file] == STATUS_PENDING)
			return true;
	return false;
}

struct value query_value(const struct query *query, const struct column *column,
			 const struct row *row)
{
	struct value value;

	if (row->frozen)
		return row->frozen->value(row->frozen, column);
	if (!value_cache_recall(query, column, row, &value))
		value = column_value(column, &query->interval, row);

	/* A report says what it would have said then; the screen must not promise more to come. */
	if (value.status == STATUS_PENDING && query->interval.is_past &&
	    query->audience == AUDIENCE_SCREEN && was_never_read(column, row))
		return value_missing(STATUS_UNRECORDED);
	return value;
}
