/* The values of large rows, worked out once, so that showing them costs nothing. */
#include <errno.h>

#include "build.h"
#include "query/columns/sum.h"

enum {
	/* Up to so many members, a row is as quickly added up as looked up. */
	FEW_MEMBERS = 16,
	TOO_MANY_MEMBERS = 2048,
};

static int compare_cached_values(const void *left, const void *right)
{
	const struct cached_value *a = left;
	const struct cached_value *b = right;

	return a->row != b->row ? COMPARE((uintptr_t)a->row, (uintptr_t)b->row)
				: COMPARE((uintptr_t)a->column, (uintptr_t)b->column);
}

/* Only the first `sorted` cached values are looked at, as the others are of other rows. */
static bool cache_row(struct query *query, const struct row *row,
		      const struct column *const *columns, size_t count, size_t sorted)
{
	struct tallied cells[TABLE_COLUMN_LIMIT + CACHED_VALUE_PLAN_LIMIT];
	size_t missing = 0;

	if (row->member_count <= FEW_MEMBERS)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!array_find(&(struct cached_value){ .row = row, .column = columns[i] },
				query->value_cache.items, sorted, sizeof(struct cached_value),
				compare_cached_values))
			cells[missing++].column = columns[i];
	if (missing)
		column_tally(cells, missing, &query->interval, row);
	for (size_t i = 0; i < missing; i++)
		if (!ARRAY_PUSH(&query->value_cache,
				((struct cached_value){ row, cells[i].column, cells[i].value })))
			return false;
	return true;
}

void query_note_totals(struct query *query, const struct column *const *columns, size_t count)
{
	const size_t sorted = query->value_cache.count;

	for (size_t i = 0; !query->is_sealed && i < query->table.totals.count; i++)
		cache_row(query, &query->table.totals.items[i], columns, count, sorted);
	ARRAY_SORT(&query->value_cache, compare_cached_values);
}

static size_t add_once(const struct column **columns, size_t count, const struct column *column)
{
	for (size_t i = 0; i < count; i++)
		if (columns[i] == column)
			return count;
	columns[count] = column;
	return count + 1;
}

static bool cache_all_columns(struct query *query, const struct row *row)
{
	const struct column *column;
	bool is_well = true;

	for (size_t i = 0;
	     is_well && (column = catalog_column(query->catalog, query->table.view->subject, i));
	     i++)
		is_well = cache_row(query, row, &column, 1, 0);
	return is_well;
}

int query_seal(struct query *query, const struct cached_value_plan *plan)
{
	const struct table *table = &query->table;
	const struct column *columns[TABLE_COLUMN_LIMIT + CACHED_VALUE_PLAN_LIMIT];
	size_t count = 0;
	bool is_well = true;

	query->value_cache.count = 0;
	for (size_t i = 0; i < table->column_count; i++)
		count = add_once(columns, count, table->columns[i].column);
	for (size_t i = 0; i < table->totals.count && is_well; i++)
		is_well = cache_row(query, &table->totals.items[i], columns, count, 0);
	for (size_t i = 0; plan->subject == table->view->subject && i < plan->count; i++)
		count = add_once(columns, count, plan->columns[i]);
	for (size_t i = 0; i < table->rows.count && is_well; i++) {
		const struct row *row = &table->rows.items[i];

		if (row->member_count > FEW_MEMBERS)
			is_well = plan->has_details && row_id_equal(row_id_of(row), plan->detailed)
					  ? cache_all_columns(query, row)
					  : cache_row(query, row, columns, count, 0);
	}
	ARRAY_SORT(&query->value_cache, compare_cached_values);
	query->is_sealed = true;
	return is_well ? 0 : -ENOMEM;
}

bool value_cache_recall(const struct query *query, const struct column *column,
			const struct row *row, struct value *value)
{
	const struct cached_value key = { .row = row, .column = column };

	if (row->member_count <= FEW_MEMBERS)
		return false;

	const struct cached_value *found =
		ARRAY_FIND(&query->value_cache, &key, compare_cached_values);
	*value = found ? found->value : value_missing(STATUS_PENDING);
	return found || (query->is_sealed && row->member_count > TOO_MANY_MEMBERS);
}
