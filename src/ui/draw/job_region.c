/* Under the Jobs view: what holds the selected row back, and its threads on its CPUs. */
#include "draw.h"
#include "proctop/query/cell.h"

enum {
	LEAST_HEIGHT = 16,
	FIXED_ROWS = 2, /* the rule and the figures */
	LABEL_CELLS = 5,
	BAR_CELLS = 10,
	LEAST_CPU_CELLS = 19,
	ROOMY_CPU_CELLS = 40,
	CPUS_IN_A_CLUSTER = 8,
};

static void draw_job_summary(const struct job_summary *summary, struct pen *pen)
{
	for (size_t i = 0; i < summary->count; i++) {
		const char *words = summary->parts[i].words;
		const char *figure = summary->parts[i].figure.text;

		if (utf8_cells(span_of(words), CHARSET_ASCII) +
			    utf8_cells(span_of(figure), pen->palette->charset) >
		    pen_room(pen))
			return;
		paint(pen, STYLE_FAINT, words);
		paint(pen, summary->parts[i].is_alarming ? STYLE_BAD : STYLE_PLAIN, figure);
	}
}

/* The header's line for a container. */
void limits_draw(struct ui *ui, struct region region)
{
	const struct job_summary summary = job_summary_of_container(ui->query);
	struct pen pen = screen_pen(ui, region.y);

	paint(&pen, STYLE_STRONG, "Limits");
	draw_job_summary(&summary, &pen);
}

int job_region_rows(const struct ui *ui, int height)
{
	if (!spec_view(ui->spec)->lists_jobs || !ui->spec->shows_panes || height < LEAST_HEIGHT ||
	    !ui->query->table.rows.count)
		return 0;

	/* By the node's CPUs, so that the height stays as it is when the selection moves. */
	const double cpus = ui->query->summary.figures[FIGURE_CPUS].number;
	const int useful = 1 + ((int)cpus - 1) / MAX(ui->width / ROOMY_CPU_CELLS, 1);
	return FIXED_ROWS + CLAMP(MIN(height / 6 - 2, useful), 1, 8);
}

proc_file_set job_region_proc_files(const struct ui *ui)
{
	return ui->regions[REGION_JOB].rows
		       ? CPU_MAP_PROC_FILES | PROC_FILE(FROM_STATM) | PROC_FILE(FROM_SMAPS)
		       : 0;
}

static enum style crowding_style(const struct mapped_cpu *cpu)
{
	return cpu->thread_count > 1 && cpu->load >= 90 ? STYLE_WARNING : STYLE_GRAPH;
}

static int cells_of_tids(const struct mapped_cpu *cpu)
{
	int cells = 0;

	for (size_t i = 0; i < MIN(cpu->thread_count, MAP_THREAD_LIMIT); i++)
		cells += snprintf(NULL, 0, " %d", cpu->tids[i]);
	return cells;
}

static void draw_cpu(const struct mapped_cpu *cpu, pid_t selected, struct pen pen)
{
	paintf(&pen, STYLE_FAINT, "%*d ", LABEL_CELLS - 1, cpu->number);
	paint_bar(&pen, crowding_style(cpu), cpu->load / 100, 0,
		  MIN(BAR_CELLS, pen_room(&pen) / 3));
	if (!cpu->thread_count) {
		paint(&pen, STYLE_FAINT, " unused");
	} else if (cpu->thread_count > MAP_THREAD_LIMIT || cells_of_tids(cpu) > pen_room(&pen)) {
		paintf(&pen, STYLE_PLAIN, " %zu threads", cpu->thread_count);
	} else {
		for (size_t i = 0; i < cpu->thread_count; i++)
			paintf(&pen, cpu->tids[i] == selected ? STYLE_ACCENT : STYLE_PLAIN, " %d",
			       cpu->tids[i]);
	}
}

static void draw_each_cpu(const struct ui *ui, int rows, int columns)
{
	const struct task *selected = row_task(ui_selected(ui));
	const int cells = MIN(ui->width / columns, 2 * ROOMY_CPU_CELLS);

	for (int i = 0; i < (int)ui->cpu_map.cpus.count; i++) {
		struct pen line = screen_pen(ui, ui->regions[REGION_JOB].y + 1 + i % rows);

		pen_take(&line, i / rows * cells);
		draw_cpu(&ui->cpu_map.cpus.items[i], selected ? selected->id.tid : 0,
			 pen_take(&line, cells));
	}
}

/* Where even a cell for each CPU is too much, one shows the most crowded of several. */
static void draw_digit(const struct cpu_map *map, size_t first, size_t count, struct pen *pen)
{
	const struct mapped_cpu *most = &map->cpus.items[first];

	for (size_t i = first; i < MIN(first + count, map->cpus.count); i++)
		if (map->cpus.items[i].thread_count > most->thread_count)
			most = &map->cpus.items[i];
	if (!most->thread_count)
		paint(pen, STYLE_FAINT, pen_symbol(pen, "·", "."));
	else
		paintf(pen, crowding_style(most), "%c",
		       most->thread_count > 9 ? '+' : (int)('0' + most->thread_count));
}

static void draw_digits(const struct ui *ui, int rows)
{
	const struct cpu_map *map = &ui->cpu_map;
	const size_t per_line =
		(size_t)MAX((ui->width - LABEL_CELLS) / (CPUS_IN_A_CLUSTER + 1), 1) *
		CPUS_IN_A_CLUSTER;
	const size_t per_cell = (map->cpus.count - 1) / (per_line * (size_t)rows) + 1;
	size_t next = 0;

	for (int line = 0; next < map->cpus.count; line++) {
		struct pen pen = screen_pen(ui, ui->regions[REGION_JOB].y + 1 + line);

		paintf(&pen, STYLE_FAINT, "%*d", LABEL_CELLS - 1, map->cpus.items[next].number);
		for (size_t i = 0; i < per_line && next < map->cpus.count; i++, next += per_cell) {
			paint_blank(&pen, i % CPUS_IN_A_CLUSTER == 0);
			draw_digit(map, next, per_cell, &pen);
		}
	}
}

static void draw_rule(const struct ui *ui, const struct row *row)
{
	const struct cpu_map *map = &ui->cpu_map;
	const struct interval *node = row->members[0].interval;
	struct pen pen = screen_pen(ui, ui->regions[REGION_JOB].y);

	paint_rule(&pen, 1);
	paint(&pen, STYLE_STRONG, " Threads on CPUs ");
	if (node)
		paintf(&pen, STYLE_PLAIN, "of %s ", text_chars(node->host->name));
	if (status_is_known(map->status))
		paintf(&pen, STYLE_PLAIN, " %zu running and %zu idle, on %zu allowed ",
		       map->running, map->idle, map->cpus.count);
	else if (map->status == STATUS_UNRECORDED)
		paint(&pen, STYLE_FAINT, " not recorded at that time ");
	else
		paintf(&pen, STYLE_FAINT, " %s ",
		       value_label(value_missing(map->status), UNIT_COUNT, ui->spec).text);
	paint_rule(&pen, pen_room(&pen));
}

static void draw_figures(const struct ui *ui, const struct row *row)
{
	const struct column *program = query_column(ui->query, SUBJECT_TASK, "program");
	const struct cell name = cell_of(ui->query, program, row);
	const struct job_summary summary = job_summary_of(ui->query, row);
	struct pen pen =
		screen_pen(ui, ui->regions[REGION_JOB].y + ui->regions[REGION_JOB].rows - 1);

	paint_blank(&pen, 1);
	paint_span(&pen, STYLE_STRONG, cell_span(&name));
	draw_job_summary(&summary, &pen);
}

void job_region_draw(struct ui *ui, struct region region)
{
	const struct row *row = ui_selected(ui);
	const int rows = region.rows - FIXED_ROWS;

	if (!row || !row->member_count)
		return;
	cpu_map_build(&ui->cpu_map, ui->query, row);
	draw_rule(ui, row);
	draw_figures(ui, row);
	if (!status_is_known(ui->cpu_map.status) || !ui->cpu_map.cpus.count)
		return;

	const int columns = ((int)ui->cpu_map.cpus.count - 1) / rows + 1;
	if (columns * LEAST_CPU_CELLS <= ui->width)
		draw_each_cpu(ui, rows, columns);
	else
		draw_digits(ui, rows);
}
