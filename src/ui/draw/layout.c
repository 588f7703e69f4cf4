/* Divides the terminal's lines among the parts of the screen. */
#include "ui/state/state.h"

enum {
	HEADER_ROWS = 4,
	LEAST_TABLE_ROWS = 3,
	LEAST_HEIGHT_FOR_PANES = 20,
	LEAST_WIDTH_FOR_PANES = 60,
	LEAST_HEIGHT_FOR_CROWDED_PANES = 36,
	FEW_JOB_ROWS = 5,
};

/* Gives a part its rows if that many are left, or else none. */
static void allot(struct region *region, int wanted, int *left)
{
	region->rows = wanted <= *left ? wanted : 0;
	*left -= region->rows;
}

static int pane_rows(const struct ui *ui, int height)
{
	/* A few jobs leave room for both their map and the panes. */
	const bool is_crowded =
		ui->spec->view == VIEW_IO ||
		(ui->spec->view == VIEW_JOBS && ui->query->table.rows.count > FEW_JOB_ROWS);

	if (!ui->spec->shows_panes || !panes_apply(ui) ||
	    ui->screen_layout.width < LEAST_WIDTH_FOR_PANES ||
	    height < (is_crowded ? LEAST_HEIGHT_FOR_CROWDED_PANES : LEAST_HEIGHT_FOR_PANES))
		return 0;
	return 2 + CLAMP(height / 6, 4, 8);
}

/* In the order of importance. */
static void allot_rows(struct ui *ui, int height)
{
	const struct query *query = ui->query;
	struct screen_layout *screen_layout = &ui->screen_layout;
	const int device_rows = (int)MIN(query->devices.rows.count, (size_t)height / 5);
	int left = height;

	allot(&screen_layout->table, 1, &left);
	allot(&screen_layout->footer, 1, &left);
	allot(&screen_layout->titles, 1, &left);
	screen_layout->table.rows += MIN(left, LEAST_TABLE_ROWS - 1);
	left -= MIN(left, LEAST_TABLE_ROWS - 1);
	allot(&screen_layout->caption, profiling_is_shown(ui), &left);
	allot(&screen_layout->header, profiling_is_of_file(ui) ? 0 : MIN(left / 2, HEADER_ROWS),
	      &left);
	allot(&screen_layout->tabs, !profiling_is_of_file(ui), &left);
	allot(&screen_layout->finding, query->findings.count > 0, &left);
	allot(&screen_layout->limits,
	      screen_layout->header.rows && job_summary_of_container(query).count, &left);
	allot(&screen_layout->timeline, timeline_rows(ui), &left);
	allot(&screen_layout->note, ui->notes.count > 0, &left);
	allot(&screen_layout->totals, (int)MIN(query->table.totals.count, (size_t)height / 4),
	      &left);
	allot(&screen_layout->devices, device_rows ? device_rows + 2 : 0, &left);
	allot(&screen_layout->each_cpu, header_each_cpu_rows(ui, screen_layout->width, left / 2),
	      &left);
	allot(&screen_layout->job, job_region_rows(ui, height), &left);
	allot(&screen_layout->panes, pane_rows(ui, height), &left);
	screen_layout->table.rows += left;
}

static void stack_regions(struct screen_layout *screen_layout)
{
	struct region *const order[] = {
		&screen_layout->header,	 &screen_layout->limits,   &screen_layout->each_cpu,
		&screen_layout->finding, &screen_layout->tabs,	   &screen_layout->caption,
		&screen_layout->titles,	 &screen_layout->table,	   &screen_layout->totals,
		&screen_layout->note,	 &screen_layout->devices,  &screen_layout->job,
		&screen_layout->panes,	 &screen_layout->timeline, &screen_layout->footer
	};
	int y = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		order[i]->y = y;
		y += order[i]->rows;
	}
}

void screen_layout_arrange(struct ui *ui)
{
	ui->screen_layout.width = ui->options->width ? MIN(ui->options->width, COLS) : COLS;
	allot_rows(ui, MAX(LINES, 1));
	stack_regions(&ui->screen_layout);
}
