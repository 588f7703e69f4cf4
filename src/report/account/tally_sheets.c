/* The tables of users, jobs, programs, nodes and ranks. */
#include <stdlib.h>
#include <string.h>

#include "document.h"

/* In seconds, of a row that has no process. */
#define LEAST_TIME_SHOWN 0.005

static void put_key_of(struct sheet *sheet, enum tally_id id, const struct tally_row *row)
{
	static const struct sheet_column keys[TALLY_COUNT] = {
		[TALLY_USERS] = { "user", "User", UNIT_TEXT, 0 },
		[TALLY_JOBS] = { "job", "Job", UNIT_TEXT, 0 },
		[TALLY_PROGRAMS] = { "name", "Program", UNIT_TEXT, 0 },
		[TALLY_NODES] = { "host", "Node", UNIT_TEXT, 0 },
		[TALLY_RANKS] = { "rank", "Rank", UNIT_INTEGER, 0 },
	};
	const struct value number =
		row->is_rest ? value_missing(STATUS_NONE) : value_of((double)row->number);

	if (row->is_rest)
		sheet_put_cell(sheet, keys[id], (struct cell){ number, .label = { "(others)" } });
	else if (id == TALLY_JOBS)
		sheet_put_cell(sheet, keys[id],
			       (struct cell){ { .text = row->name->chars },
					      .label = job_short_id(row->name->chars) });
	else if (row->name)
		sheet_put(sheet, keys[id], (struct value){ .text = row->name->chars });
	else if (id == TALLY_USERS) /* it has no name */
		sheet_put_cell(
			sheet, keys[id],
			(struct cell){ value_missing(STATUS_UNSUPPORTED),
				       .label = figure_text(sheet->result, number, UNIT_INTEGER) });
	else
		sheet_put(sheet, keys[id],
			  id == TALLY_RANKS ? number : value_missing(STATUS_UNSUPPORTED));
	if (id == TALLY_USERS)
		sheet_put(sheet,
			  (struct sheet_column){ "uid", NULL, UNIT_INTEGER, SHEET_JSON_ONLY },
			  number);
	if (id == TALLY_JOBS)
		sheet_put_words(sheet, "user", "User", 0, row->owner ? row->owner->chars : NULL);
	if (id == TALLY_RANKS)
		sheet_put_words(sheet, "host", "Node", 0, row->owner ? row->owner->chars : NULL);
}

/* A row's PSS is a sum of readings of different ages, which the bounded peak of all can correct. */
static struct value pss_peak_of(const struct account_result *result, const struct tally_row *row)
{
	struct value peak = tally_row_peak(row, row->pss_peak);

	if (value_is_known(peak) && result->pss_peak.status == STATUS_OK)
		peak.number = MIN(peak.number, result->pss_peak.number);
	peak.status = status_worse(peak.status, STATUS_STALE);
	return peak;
}

static bool is_compared(enum tally_id id)
{
	return id == TALLY_NODES || id == TALLY_RANKS;
}

static void put_tally_row(struct sheet *sheet, enum tally_id id, const struct tally_row *row)
{
	const bool compares = is_compared(id);

	put_key_of(sheet, id, row);
	sheet_put(sheet,
		  (struct sheet_column){ "count", "Processes", UNIT_INTEGER,
					 compares ? SHEET_JSON_ONLY : 0 },
		  row->processes > 0 ? value_of(row->processes) : value_missing(STATUS_NONE));
	sheet_put(sheet,
		  (struct sheet_column){ "cpu_time", "CPU time", UNIT_SECONDS, SHEET_HAS_BAR },
		  tally_row_flow(row, FLOW_CPU));
	sheet_put(sheet, (struct sheet_column){ "pss_peak", "Peak PSS", UNIT_MEMORY, 0 },
		  pss_peak_of(sheet->result, row));
	sheet_put(sheet,
		  (struct sheet_column){ "rss_peak", "Peak RSS", UNIT_MEMORY,
					 compares ? SHEET_HAS_BAR : 0 },
		  tally_row_peak(row, row->rss_peak));
	for (enum flow flow = FLOW_CPU + 1; flow < FLOW_COUNT; flow++) {
		const struct figure_label *label = flow_label(flow);
		const bool is_shown = flow == FLOW_READ || flow == FLOW_WRITE ||
				      (flow == FLOW_CPU_WAIT && compares);
		struct value total = tally_row_flow(row, flow);

		/* Too short a life for any reading. */
		if (total.status == STATUS_PENDING && value_is_known(sheet->result->flows[flow]))
			total = value_missing(STATUS_UNSUPPORTED);
		sheet_put(sheet,
			  (struct sheet_column){ label->name, label->title, label->unit,
						 is_shown ? 0 : SHEET_JSON_ONLY },
			  total);
	}
}

/* Of more nodes or ranks than there is room for, those at either end of CPU time tell the most. */
static void keep_extremes(struct sheet *sheet, struct tally *tally)
{
	tally_row_array *rows = &tally->rows;
	const size_t half = sheet->row_limit / 2;

	tally_sort(tally, false);
	memmove((void *)(rows->items + half), (void *)(rows->items + rows->count - half),
		half * sizeof(struct tally_row *));
	sheet->left_out = rows->count - 2 * half;
	sheet->remark = "These have the least and the most CPU time.";
	rows->count = 2 * half;
	tally_sort(tally, true);
}

static double memory_of(const struct tally_row *row)
{
	return row->rss_peak.number;
}

static double io_of(const struct tally_row *row)
{
	return row->flows[FLOW_READ].number + row->flows[FLOW_WRITE].number;
}

static double rest_first(const struct tally_row *row)
{
	return row->is_rest;
}

/* The rows go by CPU time, but the last places are for the largest of the others in other ways. */
static void keep_largest(const struct sheet *sheet, tally_row_array *rows)
{
	static double (*const measures[])(const struct tally_row *row) = {
		memory_of, memory_of, memory_of, io_of, io_of, rest_first,
	};

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++) {
		struct tally_row **place =
			&rows->items[sheet->row_limit - ARRAY_SIZE(measures) + i];
		struct tally_row **largest = place;

		for (struct tally_row **row = place; row < rows->items + rows->count; row++)
			largest = measures[i](*row) > measures[i](*largest) ? row : largest;

		struct tally_row *moved = *largest;
		memmove((void *)(place + 1), (void *)place,
			(size_t)(largest - place) * sizeof(struct tally_row *));
		*place = moved;
	}
}

void sheet_of_tally(struct sheet *sheet, int tally_id)
{
	const tally_row_array *all = &sheet->result->tallies[tally_id].rows;
	struct tally shown = { 0 };

	for (size_t i = 0; i < all->count; i++) {
		struct tally_row *row = all->items[i];

		if (row->processes > 0 || row->flows[FLOW_CPU].number >= LEAST_TIME_SHOWN ||
		    tally_id == TALLY_USERS)
			sheet->has_failed |= !ARRAY_PUSH(&shown.rows, row);
	}
	if (is_compared((enum tally_id)tally_id) && shown.rows.count > sheet->row_limit)
		keep_extremes(sheet, &shown);
	else if (shown.rows.count > sheet->row_limit)
		keep_largest(sheet, &shown.rows);
	for (size_t i = 0; i < shown.rows.count; i++)
		if (sheet_start_row(sheet))
			put_tally_row(sheet, (enum tally_id)tally_id, shown.rows.items[i]);
	free((void *)shown.rows.items);
}
