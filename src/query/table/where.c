#include "proctop/query/where.h"

#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/base/buffer.h"

int where_check(const struct query *query, enum subject subject, const char *text,
		struct error *error)
{
	struct conditions conditions;

	return conditions_parse(query->catalog, subject, text, &conditions, error);
}

/* It fails only after other events have replaced a column that it names. */
static int parse_in_force(const struct query *query, struct conditions *conditions,
			  struct error *error)
{
	return conditions_parse(query->catalog, spec_view(query->spec)->subject,
				spec_where(query->spec), conditions, error);
}

size_t where_columns(const struct query *query, const struct column *columns[CONDITION_LIMIT])
{
	struct conditions conditions;
	struct error ignored;

	parse_in_force(query, &conditions, &ignored);
	for (size_t i = 0; i < conditions.count; i++)
		columns[i] = conditions.items[i].column;
	return conditions.count;
}

proc_file_set where_proc_files(const struct query *query)
{
	const struct column *columns[CONDITION_LIMIT];
	proc_file_set files = 0;

	for (size_t i = where_columns(query, columns); i > 0; i--)
		files |= columns[i - 1]->proc_files;
	return files;
}

bool where_applies(const struct query *query, const struct table *table)
{
	return table->view == spec_view(query->spec) && spec_where(query->spec)[0];
}

static bool keeps_row(const struct query *query, const struct conditions *conditions,
		      struct table *table, const struct row *row)
{
	const struct column *doubt = NULL;
	const enum truth truth = conditions_judge(conditions, &query->interval, row, &doubt);

	if (truth == TRUTH_UNKNOWN && !table->unjudged.count++) {
		table->unjudged.column = doubt;
		table->unjudged.status = query_value(query, doubt, row).status;
	}
	return truth == TRUTH_YES;
}

/* In a tree, parents come first, and the children of a row that goes pass to its parent. */
int where_drop_rows(const struct query *query, struct table *table)
{
	row_array *rows = &table->rows;
	struct conditions conditions;
	struct error ignored;
	size_t kept = 0;

	if (!where_applies(query, table))
		return 0;

	const bool is_valid = parse_in_force(query, &conditions, &ignored) == 0;
	size_t *new_places = calloc(rows->count + 1, sizeof *new_places);
	if (!new_places || !ARRAY_RESERVE(&table->dropped, rows->count)) {
		free(new_places);
		return -ENOMEM;
	}
	for (size_t i = 0; i < rows->count; i++) {
		struct row row = rows->items[i];
		const bool stays = is_valid && keeps_row(query, &conditions, table, &row);

		if (table->is_tree) {
			row.parent = new_places[row.parent];
			row.place = new_places[i + 1] = stays ? kept + 1 : row.parent;
		}
		if (stays)
			rows->items[kept++] = row;
		else
			table->dropped.items[table->dropped.count++] = row;
	}
	rows->count = kept;
	free(new_places);
	return 0;
}

/* As in every total, a thread stands for its process, and a descriptor for its file. */
static uint64_t identity_of(const struct member *member)
{
	if (member->entity)
		return member->entity->kind == ENTITY_FILE ? file_identity(member)
							   : (uintptr_t)member->entity;
	return member->process ? (uintptr_t)member->process : (uintptr_t)member->interval;
}

static int compare_identities(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Fills `totalled` with those of `listed` that some row still holds. */
static bool gather_members(struct table *table)
{
	ARRAY_OF(uint64_t) in_rows = { 0 };
	const struct row *outer = NULL;
	bool is_well = ARRAY_RESERVE(&table->totalled, table->listed.count);

	for (size_t i = 0; i < table->rows.count && is_well; i++) {
		const struct row *row = &table->rows.items[i];
		const size_t count = row_members_to_visit(row, &outer);

		for (size_t k = 0; k < count && is_well; k++)
			is_well = ARRAY_PUSH(&in_rows, identity_of(&row->members[k]));
	}
	ARRAY_SORT(&in_rows, compare_identities);
	table->totalled.count = 0;
	for (size_t i = 0; i < table->listed.count && is_well; i++) {
		const struct member *member = &table->listed.items[i];
		const uint64_t identity = identity_of(member);

		/* A holder whose files cannot be listed is there to make the total partial. */
		if (ARRAY_FIND(&in_rows, &identity, compare_identities) ||
		    (table->view->lists_holdings && !member->entity))
			table->totalled.items[table->totalled.count++] = *member;
	}
	free(in_rows.items);
	return is_well;
}

int where_apply(const struct query *query, struct table *table)
{
	if (!where_applies(query, table))
		return 0;
	if (!table->is_tree && where_drop_rows(query, table) < 0)
		return -ENOMEM;
	/* Subtotals and remainders would take in what no row shows. */
	table->totals.count = 0;
	if (!table->view->has_total || !table->rows.count)
		return 0;
	if (!gather_members(table))
		return -ENOMEM;

	const struct row total = { ROW_TOTAL, table->totalled.items,
				   .member_count = table->totalled.count };
	return ARRAY_PUSH(&table->totals, total) ? 0 : -ENOMEM;
}

static const char *reason_for(enum status status)
{
	switch (status) {
	case STATUS_PENDING:
		return "has not been read";
	case STATUS_BLOCKED:
		return "cannot be read: the read is stuck";
	case STATUS_DENIED:
		return "is denied to this user";
	case STATUS_UNSUPPORTED:
		return "is not available here";
	case STATUS_UNRECORDED:
		return "was not recorded";
	default:
		return "is known only in part";
	}
}

bool where_describe_doubt(const struct query *query, char *out, size_t size)
{
	const size_t count = query->table.unjudged.count;
	struct conditions conditions;
	struct error error;

	if (parse_in_force(query, &conditions, &error) < 0)
		return string_printf(out, size, "No row can meet the condition: %s", error.text);
	if (count)
		string_printf(out, size, "%zu %s left out because %s %s %s", count,
			      count == 1 ? "row is" : "rows are", count == 1 ? "its" : "their",
			      query->table.unjudged.column->name,
			      reason_for(query->table.unjudged.status));
	return count;
}
