/* The values of large rows, worked out once, so that showing them costs nothing. */
#include <errno.h>

#include "build.h"
#include "sum.h"

enum {
	/* Up to so many members, a row is as quickly added up as looked up. */
	FEW_MEMBERS = 16,
	TOO_MANY_MEMBERS = 2048,
};

static int compare_memos(const void *left, const void *right)
{
	const struct memo *a = left;
	const struct memo *b = right;

	return a->row != b->row ? COMPARE((uintptr_t)a->row, (uintptr_t)b->row)
				: COMPARE((uintptr_t)a->column, (uintptr_t)b->column);
}

/* Only the first `sorted` memos are looked at, as the others are of other rows. */
static bool note_row(struct query *query, const struct row *row,
		     const struct column *const *columns, size_t count, size_t sorted)
{
	struct tallied cells[TABLE_COLUMN_LIMIT + MEMO_PLAN_LIMIT];
	size_t missing = 0;

	if (row->member_count <= FEW_MEMBERS)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!array_find(&(struct memo){ .row = row, .column = columns[i] },
				query->memos.items, sorted, sizeof(struct memo), compare_memos))
			cells[missing++].column = columns[i];
	if (missing)
		column_tally(cells, missing, &query->frame, row);
	for (size_t i = 0; i < missing; i++)
		if (!ARRAY_PUSH(&query->memos,
				((struct memo){ row, cells[i].column, cells[i].value })))
			return false;
	return true;
}

void query_note_totals(struct query *query, const struct column *const *columns, size_t count)
{
	const size_t sorted = query->memos.count;

	for (size_t i = 0; !query->is_sealed && i < query->table.totals.count; i++)
		note_row(query, &query->table.totals.items[i], columns, count, sorted);
	ARRAY_SORT(&query->memos, compare_memos);
}

static size_t add_once(const struct column **columns, size_t count, const struct column *column)
{
	for (size_t i = 0; i < count; i++)
		if (columns[i] == column)
			return count;
	columns[count] = column;
	return count + 1;
}

static bool note_details(struct query *query, const struct row *row)
{
	const struct column *column;
	bool is_well = true;

	for (size_t i = 0;
	     is_well && (column = catalog_column(query->catalog, query->table.view->subject, i));
	     i++)
		is_well = note_row(query, row, &column, 1, 0);
	return is_well;
}

int query_seal(struct query *query, const struct memo_plan *plan)
{
	const struct table *table = &query->table;
	const struct column *columns[TABLE_COLUMN_LIMIT + MEMO_PLAN_LIMIT];
	size_t count = 0;
	bool is_well = true;

	query->memos.count = 0;
	for (size_t i = 0; i < table->column_count; i++)
		count = add_once(columns, count, table->columns[i].column);
	for (size_t i = 0; i < table->totals.count && is_well; i++)
		is_well = note_row(query, &table->totals.items[i], columns, count, 0);
	for (size_t i = 0; plan->subject == table->view->subject && i < plan->count; i++)
		count = add_once(columns, count, plan->columns[i]);
	for (size_t i = 0; i < table->rows.count && is_well; i++) {
		const struct row *row = &table->rows.items[i];

		if (row->member_count > FEW_MEMBERS)
			is_well = plan->has_details && row_id_equal(row_id_of(row), plan->detailed)
					  ? note_details(query, row)
					  : note_row(query, row, columns, count, 0);
	}
	ARRAY_SORT(&query->memos, compare_memos);
	query->is_sealed = true;
	return is_well ? 0 : -ENOMEM;
}

bool memos_recall(const struct query *query, const struct column *column, const struct row *row,
		  struct value *value)
{
	const struct memo key = { .row = row, .column = column };

	if (row->member_count <= FEW_MEMBERS)
		return false;

	const struct memo *memo = ARRAY_FIND(&query->memos, &key, compare_memos);
	*value = memo ? memo->value : value_missing(STATUS_PENDING);
	return memo || (query->is_sealed && row->member_count > TOO_MANY_MEMBERS);
}
