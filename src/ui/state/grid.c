#include "grid.h"

#include <stdlib.h>
#include <string.h>

enum {
	USUAL_WIDE_CELLS = 18,
	LEAST_WIDE_CELLS = 10,
	WIDEST_INNER_TEXT = 24,
	WIDEST_USER = 12,
	WIDEST_BAR = 40,
};

void grid_begin(struct grid *grid, const struct table *table)
{
	grid->table = table;
	grid->has_failed = false;
	grid->lines.count = 0;
	grid->cells.count = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = table->columns[i].column;
		struct grid_column *placed = &grid->columns[i];

		if (i >= grid->column_count || placed->column != column)
			placed->width = placed->whole_width = column->width;
		placed->column = column;
		placed->rank = column == table->sort ? 0 : table->columns[i].rank;
	}
	grid->column_count = table->column_count;
}

void grid_add(struct grid *grid, const struct query *query, const struct row *row, bool is_total)
{
	grid->has_failed = grid->has_failed ||
			   !ARRAY_RESERVE(&grid->cells, grid->cells.count + grid->column_count) ||
			   !ARRAY_PUSH(&grid->lines, ((struct grid_line){ row, is_total }));
	if (grid->has_failed)
		return;
	for (size_t i = 0; i < grid->column_count; i++) {
		struct cell cell = is_total && !grid->columns[i].shown
					   ? (struct cell){ 0 }
					   : cell_of(query, grid->columns[i].column, row);

		if (is_total && cell.value.status == STATUS_NONE)
			cell.label = i == total_label_place(grid->table) ? total_label(row)
									 : (struct label){ "" };
		grid->cells.items[grid->cells.count++] = cell;
	}
}

void grid_free(struct grid *grid)
{
	free(grid->lines.items);
	free(grid->cells.items);
	buffer_free(&grid->scratch);
}

/* An order such as cpu_with_children is marked on the column to which it adds. */
size_t grid_sort_place(const struct grid *grid)
{
	const char *sort = grid->table->sort->name;
	const char *with = strstr(sort, "_with_");
	const struct span base = { sort, with ? (size_t)(with - sort) : 0 };
	size_t place = grid->column_count;

	for (size_t i = 0; i < grid->column_count; i++) {
		if (grid->columns[i].column == grid->table->sort)
			return i;
		if (span_is(base, grid->columns[i].column->name))
			place = i;
	}
	return place;
}

size_t grid_wide_place(const struct grid *grid)
{
	size_t place = grid->column_count;

	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown && grid->columns[i].column->flags & COLUMN_WIDE)
			place = i;
	return place;
}

static void measure(struct grid *grid, size_t place, enum charset charset)
{
	struct grid_column *placed = &grid->columns[place];
	const struct column *column = placed->column;
	const int widest =
		column->proc_files & PROC_FILE(FROM_USER_NAMES) ? WIDEST_USER : WIDEST_INNER_TEXT;

	placed->width = MAX(placed->width, utf8_cells(span_of(column->title), charset) +
						   (place == grid_sort_place(grid)));
	for (size_t line = 0; line < grid->lines.count; line++) {
		const struct cell *cell = &grid->cells.items[line * grid->column_count + place];
		const struct span text =
			cell->text ? utf8_fit(cell_span(cell), widest, charset) : cell_span(cell);

		placed->width = MAX(placed->width, utf8_cells(text, charset));
		if (cell->text && !(column->flags & COLUMN_WIDE))
			placed->whole_width =
				MAX(placed->whole_width, utf8_cells(cell_span(cell), charset));
	}
	placed->shown = placed->width;
}

/* The command gives way further to columns that are essential, or that the user chose. */
static int least_wide_cells(const struct grid *grid, int width)
{
	const struct column *wide = grid->columns[grid_wide_place(grid)].column;

	if (wide->flags & COLUMN_PROSE)
		return MIN(MAX(wide->width, width / 3), width / 2);
	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown && grid->columns[i].rank > 0)
			return MAX(MIN(USUAL_WIDE_CELLS, width / 3), width / 5);
	return MIN(LEAST_WIDE_CELLS, width / 3);
}

static int cells_needed(const struct grid *grid, int width)
{
	const size_t wide = grid_wide_place(grid);
	int cells = GRID_MARGIN - 1;

	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown)
			cells += 1 + (i == wide ? least_wide_cells(grid, width) + 1
						: grid->columns[i].shown);
	return cells;
}

/* The name is never pushed off the screen. */
static bool drop_least_important(struct grid *grid)
{
	const size_t wide = grid_wide_place(grid);
	struct grid_column *least = NULL;
	size_t shown = 0;

	for (size_t i = 0; i < grid->column_count; i++) {
		struct grid_column *placed = &grid->columns[i];
		const bool is_protected = i == wide && placed->rank == 0;

		shown += placed->shown > 0;
		if (placed->shown && !is_protected && (!least || placed->rank >= least->rank))
			least = placed;
	}
	if (least && shown > 1)
		least->shown = 0;
	return least && shown > 1;
}

/* Text that was cut, such as a long user name, shares the spare room with the command. */
static void widen_cut_text(struct grid *grid, int width)
{
	const bool has_wide = grid_wide_place(grid) < grid->column_count;
	int spare = (width - cells_needed(grid, width)) / (has_wide ? 2 : 1);

	for (size_t i = 0; i < grid->column_count && spare > 0; i++) {
		struct grid_column *placed = &grid->columns[i];
		const int added =
			placed->shown ? CLAMP(placed->whole_width - placed->shown, 0, spare) : 0;

		placed->shown += added;
		spare -= added;
	}
}

void grid_fit(struct grid *grid, enum charset charset, int width)
{
	for (size_t i = 0; i < grid->column_count; i++)
		measure(grid, i, charset);
	while (cells_needed(grid, width) > width && drop_least_important(grid))
		continue;
	widen_cut_text(grid, width);

	const size_t wide = grid_wide_place(grid);
	int spare = width - GRID_MARGIN + 1;
	for (size_t i = 0; i < grid->column_count; i++)
		spare -= grid->columns[i].shown ? grid->columns[i].shown + 1 : 0;
	if (wide < grid->column_count) {
		grid->columns[wide].shown = MAX(grid->columns[wide].shown + spare, 1);
		return;
	}
	for (size_t i = 0; i < grid->column_count && spare > 0; i++) {
		if (grid->columns[i].shown && grid->columns[i].column->unit == UNIT_SHARE) {
			grid->columns[i].shown = MIN(grid->columns[i].shown + spare, WIDEST_BAR);
			break;
		}
	}
}

proc_file_set grid_proc_files(const struct grid *grid)
{
	proc_file_set proc_files = 0;

	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown)
			proc_files |= grid->columns[i].column->proc_files;
	return proc_files;
}
