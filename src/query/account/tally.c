#include "proctop/query/tally.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* What is pending comes with a later sample, and so leaves no hole. */
static bool gather(struct gathered *gathered, struct value value)
{
	if (value.status >= STATUS_PARTIAL && value.status != STATUS_PENDING &&
	    value.status != STATUS_NONE)
		gathered->missing = status_worse(gathered->missing, value.status);
	gathered->is_known |= value_is_known(value);
	return value_is_known(value);
}

void gathered_add(struct gathered *sum, struct value value)
{
	if (gather(sum, value))
		sum->number += value.number;
}

void gathered_raise(struct gathered *peak, struct value value)
{
	if (gather(peak, value))
		peak->number = MAX(peak->number, value.number);
}

struct value gathered_value(struct gathered gathered)
{
	if (!gathered.is_known)
		return value_missing(status_worse(gathered.missing, STATUS_PENDING));
	return (struct value){ .number = gathered.number,
			       .status = gathered.missing ? STATUS_PARTIAL : STATUS_OK };
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(((const struct tally_row *)left)->number,
		       ((const struct tally_row *)right)->number);
}

static int compare_keys(const void *left, const void *right)
{
	const int order = compare_numbers(left, right);

	return order ? order
		     : strverscmp(text_chars(((const struct tally_row *)left)->name),
				  text_chars(((const struct tally_row *)right)->name));
}

static compare_fn *order_of(const struct tally *tally)
{
	return tally->is_keyed_by_number ? compare_numbers : compare_keys;
}

static void free_row(struct tally *tally, struct tally_row *row)
{
	if (!row->is_rest)
		tdelete(row, &tally->by_key, order_of(tally));
	text_drop(row->name);
	text_drop(row->owner);
	free(row);
}

static struct tally_row *add_row(struct tally *tally, struct tally_row model)
{
	struct tally_row *row =
		ARRAY_RESERVE(&tally->rows, tally->rows.count + 1) ? malloc(sizeof *row) : NULL;

	if (!row)
		return NULL;
	*row = model;
	if (!row->is_rest && !tsearch(row, &tally->by_key, order_of(tally))) {
		free(row);
		return NULL;
	}
	text_hold(row->name);
	return tally->rows.items[tally->rows.count++] = row;
}

struct tally_row *tally_row(struct tally *tally, struct text *name, int64_t number)
{
	const struct tally_row key = { .name = name,
				       .number = number,
				       .is_late = tally->folds_at > 0 };
	struct tally_row *const *found = tfind(&key, &tally->by_key, order_of(tally));

	return found ? *found : add_row(tally, key);
}

struct tally_row *tally_rest(struct tally *tally)
{
	if (!tally->rest)
		tally->rest = add_row(tally, (struct tally_row){ .is_rest = true });
	return tally->rest;
}

void tally_fold(struct tally *tally)
{
	size_t kept = TALLY_ROW_LIMIT / 2;

	if (tally->rows.count < MAX(tally->folds_at, TALLY_ROW_LIMIT) || !tally_rest(tally))
		return;
	tally_sort(tally, false);
	for (size_t i = kept; i < tally->rows.count; i++) {
		struct tally_row *row = tally->rows.items[i];

		if (row->members || row->is_rest) {
			tally->rows.items[kept++] = row;
			continue;
		}
		for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
			gathered_add(&tally->rest->flows[flow], gathered_value(row->flows[flow]));
		tally->rest->processes += row->processes;
		free_row(tally, row);
	}
	tally->rows.count = kept;
	tally->folds_at = kept + TALLY_ROW_LIMIT / 2;
}

static int compare_by_key(const void *left, const void *right)
{
	const struct tally_row *a = *(struct tally_row *const *)left;
	const struct tally_row *b = *(struct tally_row *const *)right;

	return a->is_rest != b->is_rest ? COMPARE(a->is_rest, b->is_rest) : compare_keys(a, b);
}

static int compare_by_use(const void *left, const void *right)
{
	const struct tally_row *a = *(struct tally_row *const *)left;
	const struct tally_row *b = *(struct tally_row *const *)right;
	int order = COMPARE(a->is_rest, b->is_rest);

	if (!order)
		order = COMPARE(b->flows[FLOW_CPU].number, a->flows[FLOW_CPU].number);
	if (!order)
		order = COMPARE(b->rss_peak.number, a->rss_peak.number);
	return order ? order : compare_keys(a, b);
}

void tally_sort(struct tally *tally, bool is_by_key)
{
	ARRAY_SORT(&tally->rows, is_by_key ? compare_by_key : compare_by_use);
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->rows.count; i++)
		free_row(tally, tally->rows.items[i]);
	free((void *)tally->rows.items);
}

static struct value unless_late(const struct tally_row *row, struct value value)
{
	if (row->is_late)
		value.status = status_worse(value.status, STATUS_PARTIAL);
	return value;
}

struct value tally_row_peak(const struct tally_row *row, struct gathered peak)
{
	return row->is_rest ? value_missing(STATUS_NONE) : unless_late(row, gathered_value(peak));
}

struct value tally_row_flow(const struct tally_row *row, enum flow flow)
{
	return unless_late(row, gathered_value(row->flows[flow]));
}
