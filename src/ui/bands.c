/* Divides the terminal's lines among the parts of the screen. */
#include "state.h"

enum {
	HEADER_ROWS = 4,
	LEAST_TABLE_ROWS = 3,
	LEAST_HEIGHT_FOR_PANES = 20,
	LEAST_WIDTH_FOR_PANES = 60,
	LEAST_HEIGHT_FOR_CROWDED_PANES = 36,
	FEW_JOB_ROWS = 5,
};

/* Gives a part its rows if that many are left, or else none. */
static void allot(struct band *band, int wanted, int *left)
{
	band->rows = wanted <= *left ? wanted : 0;
	*left -= band->rows;
}

static int pane_rows(const struct ui *ui, int height)
{
	/* A few jobs leave room for both their map and the panes. */
	const bool is_crowded =
		ui->spec->view == VIEW_IO ||
		(ui->spec->view == VIEW_JOBS && ui->query->table.rows.count > FEW_JOB_ROWS);

	if (!ui->spec->shows_panes || !panes_apply(ui) || ui->bands.width < LEAST_WIDTH_FOR_PANES ||
	    height < (is_crowded ? LEAST_HEIGHT_FOR_CROWDED_PANES : LEAST_HEIGHT_FOR_PANES))
		return 0;
	return 2 + CLAMP(height / 6, 4, 8);
}

/* In the order of importance. */
static void allot_rows(struct ui *ui, int height)
{
	const struct query *query = ui->query;
	struct bands *bands = &ui->bands;
	const int device_rows = (int)MIN(query->devices.rows.count, (size_t)height / 5);
	int left = height;

	allot(&bands->table, 1, &left);
	allot(&bands->footer, 1, &left);
	allot(&bands->titles, 1, &left);
	bands->table.rows += MIN(left, LEAST_TABLE_ROWS - 1);
	left -= MIN(left, LEAST_TABLE_ROWS - 1);
	allot(&bands->caption, profiling_is_shown(ui), &left);
	allot(&bands->header, profiling_is_of_file(ui) ? 0 : MIN(left / 2, HEADER_ROWS), &left);
	allot(&bands->tabs, !profiling_is_of_file(ui), &left);
	allot(&bands->finding, query->findings.count > 0, &left);
	allot(&bands->limits, bands->header.rows && container_recital(query).count, &left);
	allot(&bands->timeline, timeline_rows(ui), &left);
	allot(&bands->note, ui->notes.count > 0, &left);
	allot(&bands->totals, (int)MIN(query->table.totals.count, (size_t)height / 4), &left);
	allot(&bands->devices, device_rows ? device_rows + 2 : 0, &left);
	allot(&bands->each_cpu, header_each_cpu_rows(ui, bands->width, left / 2), &left);
	allot(&bands->job, job_band_rows(ui, height), &left);
	allot(&bands->panes, pane_rows(ui, height), &left);
	bands->table.rows += left;
}

static void stack_bands(struct bands *bands)
{
	struct band *const order[] = { &bands->header,	&bands->limits,	  &bands->each_cpu,
				       &bands->finding, &bands->tabs,	  &bands->caption,
				       &bands->titles,	&bands->table,	  &bands->totals,
				       &bands->note,	&bands->devices,  &bands->job,
				       &bands->panes,	&bands->timeline, &bands->footer };
	int y = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		order[i]->y = y;
		y += order[i]->rows;
	}
}

void bands_arrange(struct ui *ui)
{
	ui->bands.width = ui->options->width ? MIN(ui->options->width, COLS) : COLS;
	allot_rows(ui, MAX(LINES, 1));
	stack_bands(&ui->bands);
}
