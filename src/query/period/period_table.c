#include "period_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/query/where.h"
#include "query/table/build.h"

struct period_row {
	struct frozen_row frozen; /* first, so that it stands for the whole */
	struct row_id id;
	size_t arrival; /* among the period's rows */
	bool is_total;
	struct row row;
	struct member member;
	struct task *task;
	struct task *process;
	struct entity entity;
	struct text *label;
	const struct period_table *sums;
	double seconds;
	struct period_cell cells[];
};

static void add_column(struct period_table *sums, struct period_column added)
{
	for (size_t i = 0; i < sums->column_count; i++)
		if (sums->columns[i].column == added.column)
			return;
	if (added.column)
		sums->columns[sums->column_count++] = added;
}

static void add_peak(struct period_table *sums, struct table_column shown)
{
	const struct column *source = shown.column;
	const bool is_use = source->unit == UNIT_MEMORY &&
			    span_lists(span_of("rss,pss,uss,swap,mem_used,mem_charged,swap_used"),
				       source->name);

	if (!(is_use || source->flags & COLUMN_UNIT_OF_ROW) ||
	    sums->peak_count == PERIOD_PEAK_LIMIT)
		return;

	struct peak_column *peak = &sums->peaks[sums->peak_count++];
	peak->column = *source;
	peak->column.name = string_printf(peak->name, sizeof peak->name, "%s_max", source->name);
	peak->column.title =
		string_printf(peak->title, sizeof peak->title, "%s-MAX", source->title);
	peak->column.help = "The highest of the period";
	add_column(sums, (struct period_column){ &peak->column, source, shown.rank, true });
}

static void choose_columns(struct period_table *sums, const struct query *query,
			   const struct table *table)
{
	static const char *const labels[] = { "host", "uid", "user", "job", "step", "job_kind" };
	const struct column *tested[CONDITION_LIMIT];

	sums->model = (struct table){ .view = table->view,
				      .sort = table->sort,
				      .is_rising = table->is_rising };
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column shown = table->columns[i];

		add_column(sums,
			   (struct period_column){ shown.column, shown.column, shown.rank, true });
		add_peak(sums, shown);
	}
	add_column(sums, (struct period_column){ .column = table->sort, .source = table->sort });
	for (size_t i = where_applies(query, table) ? where_columns(query, tested) : 0; i--;)
		add_column(sums,
			   (struct period_column){ .column = tested[i], .source = tested[i] });
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		const struct column *label = query_column(query, table->view->subject, labels[i]);

		add_column(sums, (struct period_column){ .column = label, .source = label });
	}
}

static enum period_rule rule_in(const struct period_row *own, const struct period_column *column)
{
	if (column->column != column->source)
		return PERIOD_PEAK;
	if (own->sums->model.view->lists_ended || strcmp(column->column->name, "ended_count") == 0)
		return period_rule_of_ended(column->column);
	return period_rule_of(column->source->flags & COLUMN_UNIT_OF_ROW ? own->row.label_column
									 : column->source,
			      own->sums->model.view->subject);
}

static struct value value_in(const struct frozen_row *frozen, const struct column *column)
{
	const struct period_row *own = (const void *)frozen;
	const struct period_table *sums = own->sums;

	for (size_t i = 0; i < sums->column_count; i++)
		if (sums->columns[i].column == column)
			return period_cell_value(&own->cells[i], rule_in(own, &sums->columns[i]),
						 own->seconds / sums->seconds);
	return value_missing(STATUS_NONE);
}

static struct task *copy_of(const struct task *task)
{
	struct task *copy = NULL;

	(void)task_commit(&copy, task);
	return copy;
}

/* The row outlives its snapshot, so it keeps no more than tells it from the others. */
static struct period_row *new_row(const struct period_table *sums, const struct row *row,
				  bool is_total)
{
	struct period_row *own = calloc(1, sizeof *own + sums->column_count * sizeof *own->cells);
	const struct member *first = row->member_count ? row->members : &(struct member){ 0 };

	if (!own)
		return NULL;
	own->frozen.value = value_in;
	own->id = row_id_of(row);
	own->arrival = sums->rows.count;
	own->is_total = is_total;
	own->sums = sums;
	if (first->task) {
		own->member.task = own->task = copy_of(first->task);
		own->member.process = own->process = copy_of(first->process);
	}
	if (first->entity) {
		own->entity = (struct entity){ .kind = first->entity->kind,
					       .number = first->entity->number,
					       .name = text_hold(first->entity->name) };
		own->member.entity = &own->entity;
	}
	own->row = (struct row){ .kind = row->kind,
				 .members = &own->member,
				 .member_count = MIN(row->member_count, 1),
				 .label_column = row->label_column,
				 .hash = row->hash,
				 .frozen = &own->frozen };
	return own;
}

static void free_row(struct period_row *own)
{
	for (size_t i = 0; i < own->sums->column_count; i++)
		text_drop(own->cells[i].text);
	task_drop(own->task);
	task_drop(own->process);
	text_drop(own->entity.name);
	text_drop(own->label);
	free(own);
}

static int compare_ids(struct row_id a, struct row_id b)
{
	if (a.kind != b.kind || a.hash != b.hash)
		return a.kind != b.kind ? COMPARE(a.kind, b.kind) : COMPARE(a.hash, b.hash);
	if (a.host_id != b.host_id || a.task.pid != b.task.pid)
		return a.host_id != b.host_id ? COMPARE(a.host_id, b.host_id)
					      : COMPARE(a.task.pid, b.task.pid);
	return a.task.tid != b.task.tid ? COMPARE(a.task.tid, b.task.tid)
					: COMPARE(a.task.start_ns, b.task.start_ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct period_row *a = *(const struct period_row *const *)left;
	const struct period_row *b = *(const struct period_row *const *)right;

	return a->is_total != b->is_total ? COMPARE(a->is_total, b->is_total)
					  : compare_ids(a->id, b->id);
}

/* Only the first `sorted` rows are looked at: the others came with this sample. */
static struct period_row *claim_row(struct period_table *sums, size_t sorted, const struct row *row,
				    bool is_total)
{
	const struct period_row *key =
		&(struct period_row){ .id = row_id_of(row), .is_total = is_total };
	struct period_row **found =
		(struct period_row **)array_find((const void *)&key, (const void *)sums->rows.items,
						 sorted, sizeof(struct period_row *), compare_rows);
	struct period_row *own = found ? *found : new_row(sums, row, is_total);

	if (found || !own)
		return own;
	if ((!row->member_count || !row->members->task || (own->task && own->process)) &&
	    ARRAY_PUSH(&sums->rows, own))
		return own;
	free_row(own);
	return NULL;
}

/* A ratio's mean is that of its sums, as a request's mean size is. */
static double weight_of(const struct query *query, const struct column *column,
			const struct row *row)
{
	struct column whole = *column;

	if (!column->whole.of)
		return 1;
	whole.part = column->whole;
	whole.whole.of = NULL;
	return column_value(&whole, &query->interval, row).number;
}

static bool add_row(struct period_row *own, const struct query *query, const struct row *row,
		    double interval_s)
{
	bool is_well = !row->label.text || text_update(&own->label, span_of(row->label.text)) >= 0;

	own->row.label = row->label;
	own->row.label.text = own->label ? own->label->chars : NULL;
	own->seconds += interval_s;
	for (size_t i = 0; i < own->sums->column_count; i++) {
		const struct period_column *column = &own->sums->columns[i];

		is_well &= period_cell_add(&own->cells[i], rule_in(own, column),
					   query_value(query, column->source, row),
					   interval_s * weight_of(query, column->source, row));
	}
	return is_well;
}

int period_table_add(struct period_table *sums, const struct query *query,
		     const struct table *table, double interval_s)
{
	const size_t sorted = sums->rows.count;
	/* --where judges the period's figures, so no total of the rows that pass can be kept. */
	const row_array *parts[] = { &table->rows, where_applies(query, table) ? &table->dropped
									       : &table->totals };
	bool is_well = true;

	if (!sums->model.view)
		choose_columns(sums, query, table);
	sums->seconds += interval_s;
	sums->model.status = table->status;
	for (size_t k = 0; k < ARRAY_SIZE(parts); k++) {
		for (size_t i = 0; is_well && i < parts[k]->count; i++) {
			const struct row *row = &parts[k]->items[i];
			struct period_row *own =
				claim_row(sums, sorted, row, parts[k] == &table->totals);

			is_well = own && add_row(own, query, row, interval_s);
		}
	}
	if (sums->rows.count > sorted)
		ARRAY_SORT(&sums->rows, compare_rows);
	return is_well ? 0 : -ENOMEM;
}

static int compare_arrivals(const void *left, const void *right)
{
	return COMPARE((*(const struct period_row *const *)left)->arrival,
		       (*(const struct period_row *const *)right)->arrival);
}

int period_table_fill(struct period_table *sums, const struct query *query, struct table *table)
{
	table->view = sums->model.view;
	table->sort = sums->model.sort;
	table->is_rising = sums->model.is_rising;
	table->status = sums->rows.count ? STATUS_OK : sums->model.status;
	table->column_count = table->rows.count = table->totals.count = 0;
	for (size_t i = 0; i < sums->column_count && table->column_count < TABLE_COLUMN_LIMIT; i++)
		if (sums->columns[i].is_shown)
			table->columns[table->column_count++] =
				(struct table_column){ .column = sums->columns[i].column,
						       .rank = sums->columns[i].rank };
	ARRAY_SORT(&sums->rows, compare_arrivals);
	for (size_t i = 0; i < sums->rows.count; i++) {
		const struct period_row *own = sums->rows.items[i];

		if (!ARRAY_PUSH(own->is_total ? &table->totals : &table->rows, own->row))
			return -ENOMEM;
	}
	table->dropped.count = table->unjudged.count = 0;
	order_rows(query, table);
	return where_drop_rows(query, table);
}

void period_table_clear(struct period_table *sums)
{
	for (size_t i = 0; i < sums->rows.count; i++)
		free_row(sums->rows.items[i]);
	free((void *)sums->rows.items);
	memset(&sums->rows, 0, sizeof sums->rows);
	sums->seconds = 0;
}
