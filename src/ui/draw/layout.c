/* Divides the terminal's lines among the regions. */
#include "draw.h"

enum {
	HEADER_ROWS = 4,
	LEAST_TABLE_ROWS = 3,
};

/* Gives a region its rows if that many are left, or else none. */
static void allot(struct region *region, int wanted, int *left)
{
	region->rows = wanted <= *left ? wanted : 0;
	*left -= region->rows;
}

/* In the order of importance. */
static void allot_rows(struct ui *ui, int height)
{
	const struct query *query = ui->query;
	struct region *regions = ui->regions;
	const int device_rows = (int)MIN(query->devices.rows.count, (size_t)height / 5);
	int left = height;

	allot(&regions[REGION_TABLE], 1, &left);
	allot(&regions[REGION_FOOTER], 1, &left);
	allot(&regions[REGION_TITLES], 1, &left);
	regions[REGION_TABLE].rows += MIN(left, LEAST_TABLE_ROWS - 1);
	left -= MIN(left, LEAST_TABLE_ROWS - 1);
	allot(&regions[REGION_CAPTION], spec_view(ui->spec)->is_sampled, &left);
	allot(&regions[REGION_HEADER], ui_shows_perf_data(ui) ? 0 : MIN(left / 2, HEADER_ROWS),
	      &left);
	allot(&regions[REGION_TABS], !ui_shows_perf_data(ui), &left);
	allot(&regions[REGION_FINDING], query->findings.count > 0, &left);
	allot(&regions[REGION_GPUS],
	      regions[REGION_HEADER].rows == HEADER_ROWS && query->shows_gpus, &left);
	allot(&regions[REGION_LIMITS],
	      regions[REGION_HEADER].rows && job_summary_of_container(query).count, &left);
	allot(&regions[REGION_TIMELINE], timeline_rows(ui), &left);
	allot(&regions[REGION_NOTE], ui->notes.count > 0, &left);
	allot(&regions[REGION_TOTALS], (int)MIN(query->table.totals.count, (size_t)height / 4),
	      &left);
	allot(&regions[REGION_DEVICES], device_rows ? device_rows + 2 : 0, &left);
	allot(&regions[REGION_EACH_CPU], each_cpu_rows(ui, 2 * left / 3), &left);
	allot(&regions[REGION_JOB], job_region_rows(ui, height), &left);
	allot(&regions[REGION_PANES], panes_rows(ui, height), &left);
	regions[REGION_TABLE].rows += left;
}

void screen_arrange(struct ui *ui)
{
	const struct snapshot *now = ui->query->interval.now;

	notes_collect(ui->query, ui->cursor.top, (size_t)LINES, &ui->notes);
	ui->width = ui->options->width ? MIN(ui->options->width, COLS) : COLS;
	allot_rows(ui, MAX(LINES, 1));
	for (enum region_id id = 1; id < REGION_COUNT; id++)
		ui->regions[id].y = ui->regions[id - 1].y + ui->regions[id - 1].rows;
	cursor_follow(&ui->cursor, &ui->query->table.rows, ui->options->row_limit,
		      (size_t)ui->regions[REGION_TABLE].rows, now ? now->sample : 0);
	/* Cells can only widen the columns, so this shows all that the next frame will. */
	grid_begin(&ui->grid, &ui->query->table);
	grid_fit(&ui->grid, ui->spec->charset, ui->width);
}
