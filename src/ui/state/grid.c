#include "grid.h"

#include <stdlib.h>
#include <string.h>

enum {
	/* The last wide column keeps more, the less the other columns matter. */
	COMMAND_CELLS = 40,
	USUAL_WIDE_CELLS = 19,
	LEAST_WIDE_CELLS = 14,
	FIRST_LESSER_RANK = 3,

	WIDEST_INNER_TEXT = 24,
	WIDEST_USER = 12,
	WIDEST_DISTINCT_TEXT = 34, /* a user's name has at most 32 characters */
	WIDEST_BAR = 40,
};

void grid_choose(struct grid *grid, const struct column *column)
{
	for (size_t i = ARRAY_SIZE(grid->chosen) - 1; i > 0; i--)
		grid->chosen[i] = grid->chosen[i - 1];
	grid->chosen[0] = column;
}

/* The user's latest choice stays longest, then the row's id, and then the earlier choices. */
static int rank_of(const struct grid *grid, const struct table *table, size_t place)
{
	const struct table_column listed = table->columns[place];
	const int count = (int)ARRAY_SIZE(grid->chosen);

	if (listed.rank > 0) /* the layout has changed since any choice of it */
		return listed.rank;
	if (listed.column == grid->chosen[0])
		return RANK_CHOSEN - count - 1;
	if (place == 0)
		return RANK_CHOSEN - count;
	for (int i = 1; i < count; i++)
		if (grid->chosen[i] == listed.column)
			return RANK_CHOSEN - count + i;
	return listed.rank;
}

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
		placed->rank = rank_of(grid, table, i);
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

size_t grid_sort_place(const struct grid *grid)
{
	size_t place = 0;

	while (place < grid->column_count && grid->columns[place].column != grid->table->sort)
		place++;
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

static const struct cell *cell_at(const struct grid *grid, size_t line, size_t place)
{
	return &grid->cells.items[line * grid->column_count + place];
}

/* To show a text up to where it differs from all the others in sight, and then an ellipsis. */
static int distinct_cells(const struct grid *grid, size_t line, size_t place, enum charset charset)
{
	const char *text = cell_at(grid, line, place)->text;
	size_t shared = 0;

	for (size_t other = 0; other < grid->lines.count; other++) {
		const char *theirs = cell_at(grid, other, place)->text;
		size_t length = 0;

		if (!theirs || theirs == text)
			continue;
		while (text[length] && text[length] == theirs[length])
			length++;
		if (text[length] != theirs[length])
			shared = MAX(shared, length);
	}
	return MIN(utf8_cells((struct span){ text, shared }, charset) + 2, WIDEST_DISTINCT_TEXT);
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
		const struct cell *cell = cell_at(grid, line, place);
		const bool may_be_huge = cell->text && column->flags & COLUMN_WIDE;
		const int whole = utf8_cells(
			may_be_huge ? utf8_fit(cell_span(cell), widest, charset) : cell_span(cell),
			charset);
		int cells = cell->text ? MIN(whole, widest) : whole;

		if (whole > MAX(cells, placed->width))
			cells = CLAMP(distinct_cells(grid, line, place, charset), cells, whole);
		placed->width = MAX(placed->width, cells);
		placed->whole_width = MAX(placed->whole_width, may_be_huge ? 0 : whole);
	}
	placed->shown = placed->width;
}

/* The command gives way to the columns that a view is about, and further to the user's own. */
static int least_wide_cells(const struct grid *grid, int width)
{
	const struct column *wide = grid->columns[grid_wide_place(grid)].column;
	int rank = 0;

	if (wide->flags & COLUMN_PROSE)
		return MIN(MAX(wide->width, width / 3), width / 2);
	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown)
			rank = MAX(rank, grid->columns[i].rank);
	if (rank >= FIRST_LESSER_RANK && wide->proc_files & PROC_FILE(FROM_CMDLINE))
		return MAX(COMMAND_CELLS, width / 4);
	if (rank > 0)
		return MAX(MIN(USUAL_WIDE_CELLS, width / 3), width / 5);
	return MIN(LEAST_WIDE_CELLS, width / 3 + 1);
}

static int cells_needed(const struct grid *grid, int width)
{
	const size_t wide = grid_wide_place(grid);
	int cells = GRID_MARGIN - 1;

	for (size_t i = 0; i < grid->column_count; i++)
		if (grid->columns[i].shown)
			cells += 1 + (i == wide ? least_wide_cells(grid, width)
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
		const bool is_protected = i == wide && placed->rank <= 0;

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
