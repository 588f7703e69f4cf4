/* Three panes on the selected row: memory, I/O and counters, each with its recent history. */
#include <math.h>
#include <string.h>

#include "draw.h"

enum {
	LEAST_WIDTH = 60,
	LEAST_HEIGHT = 20,
	LEAST_CROWDED_HEIGHT = 36,
	FEW_JOB_ROWS = 5,
	PANE_COUNT = 3,
	MOST_LINES = 8,
	SIZE_CELLS = 4,
	VALUE_CELLS = 6,
	LEAST_GRAPH_CELLS = 5,
	GRAPH_STEPS = 4,
};

struct pane_line {
	const char *label;
	const struct column *column;
};

struct pane {
	const char *title;
	size_t count;
	struct pane_line lines[MOST_LINES];
	bool is_memory;
};

struct pane_recipe {
	const char *title;
	struct {
		const char *label;
		const char *column;
	} lines[MOST_LINES];
};

/* clang-format off */
static const struct pane_recipe task_recipes[] = {
	{ "Memory", { { "RSS", "rss" }, { "PSS", "pss" }, { "USS", "uss" }, { "swap", "swap" },
		      { "anon", "pss_anon" }, { "file", "pss_file" }, { "shmem", "pss_shmem" } } },
	{ "I/O", { { "read", "read" }, { "write", "write" }, { "disk read", "disk_read" },
		   { "disk write", "disk_write" }, { "read calls", "read_ops" },
		   { "write calls", "write_ops" }, { "children", "children_io" } } },
};

static const struct pane_recipe cpu_recipes[] = {
	{ "Busy", { { "all", "cpu" }, { "user", "cpu_user" }, { "system", "cpu_system" },
		    { "irq", "cpu_irq" } } },
	{ "Not busy", { { "idle", "cpu_idle" }, { "iowait", "cpu_iowait" }, { "steal", "cpu_steal" } } },
};

/* These counters come first, where their events are counted. */
static const struct pane_recipe counter_recipe = {
	"Counters", { { "IPC", "ipc" }, { "instr", "instructions" }, { "cache miss", "cache_miss" },
		      { "faults", "page-faults" }, { "switches", "context-switches" },
		      { "br. miss", "branch_miss" }, { "CPUs used", "task-clock" },
		      { "migrations", "cpu-migrations" } },
};
/* clang-format on */

int panes_rows(const struct ui *ui, int height)
{
	const struct view *view = spec_view(ui->spec);
	/* A few jobs leave room for both their map and the panes. */
	const bool is_crowded = view->adds_devices ||
				(view->lists_jobs && ui->query->table.rows.count > FEW_JOB_ROWS);

	if (!ui->spec->shows_panes || ui->width < LEAST_WIDTH ||
	    (view->subject != SUBJECT_TASK && view->subject != SUBJECT_CPU) ||
	    height < (is_crowded ? LEAST_CROWDED_HEIGHT : LEAST_HEIGHT))
		return 0;
	return 2 + CLAMP(height / 6, 4, MOST_LINES);
}

static bool has_line(const struct pane *pane, const struct column *column)
{
	for (size_t i = 0; i < pane->count; i++)
		if (pane->lines[i].column == column)
			return true;
	return false;
}

static bool is_counted(const struct catalog *catalog, const struct column *column)
{
	for (size_t i = 0; catalog_counter(catalog, i); i++)
		if (catalog_counter(catalog, i) == column)
			return true;
	return false;
}

static struct pane make_pane(const struct ui *ui, const struct pane_recipe *recipe, size_t room)
{
	const struct catalog *catalog = ui->query->catalog;
	struct pane pane = { .title = recipe->title, .is_memory = recipe == &task_recipes[0] };
	const bool is_counters = recipe == &counter_recipe;

	/* A last line tells the age of PSS, or why the counters are software ones. */
	room -= pane.is_memory || (is_counters && catalog_events(catalog)->hardware);
	for (size_t i = 0; i < MOST_LINES && recipe->lines[i].label && pane.count < room; i++) {
		const struct column *column = query_column(
			ui->query, ui->query->table.view->subject, recipe->lines[i].column);

		if (!is_counters || is_counted(catalog, column))
			pane.lines[pane.count++] =
				(struct pane_line){ recipe->lines[i].label, column };
	}
	for (size_t i = 0; is_counters && catalog_counter(catalog, i) && pane.count < room; i++) {
		const struct column *column = catalog_counter(catalog, i);

		if (!has_line(&pane, column))
			pane.lines[pane.count++] = (struct pane_line){ column->name, column };
	}
	return pane;
}

static struct pane pane_at(const struct ui *ui, size_t index)
{
	const bool is_cpu = ui->query->table.view->subject == SUBJECT_CPU;
	const struct pane_recipe *recipes = is_cpu ? cpu_recipes : task_recipes;

	return make_pane(ui, index < PANE_COUNT - 1 ? &recipes[index] : &counter_recipe,
			 (size_t)MIN(ui->regions[REGION_PANES].rows - 2, MOST_LINES));
}

proc_file_set panes_prepare(struct ui *ui)
{
	const struct column *series[PANE_COUNT * MOST_LINES];
	proc_file_set proc_files = 0;
	size_t count = 0;

	if (!ui->regions[REGION_PANES].rows)
		return 0;
	for (size_t p = 0; p < PANE_COUNT; p++) {
		const struct pane pane = pane_at(ui, p);

		for (size_t i = 0; i < pane.count; i++) {
			series[count++] = pane.lines[i].column;
			proc_files |= pane.lines[i].column->proc_files;
		}
	}
	history_follow(&ui->history, series, count);
	ui->history_subject = ui->query->table.view->subject;
	return proc_files;
}

void panes_record(struct ui *ui)
{
	for (size_t line = 0; ui->regions[REGION_PANES].rows && line < cursor_lines(&ui->cursor);
	     line++)
		history_record(&ui->history, ui->query, ui_row_on(ui, line));
}

static enum graph_scale scale_of(const struct column *column)
{
	if (column->unit == UNIT_PERCENT && !(column->proc_files & PROC_FILE(FROM_PERF)))
		return SCALE_PERCENT;
	return column->unit == UNIT_MEMORY ? SCALE_CHANGE : SCALE_RATE;
}

static bool is_flat(const float *values, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!isnan(values[i - 1]) && values[i] != values[i - 1])
			return false;
	return true;
}

/*
 * Graphs that moved left at every sample would be most of what the terminal is sent. So a wide one
 * grows into a gap on its right, and then moves by the whole gap.
 */
static void draw_history(const struct ui *ui, const struct column *column, struct pen *pen)
{
	float values[HISTORY_LENGTH];
	const size_t count = (size_t)MIN(pen_room(pen), HISTORY_LENGTH);
	const size_t step = MAX(count / GRAPH_STEPS, 1);
	size_t gap = step - 1 - ui->query->interval.now->sample % step;

	history_read(&ui->history, ui->query, ui_selected(ui), column, values, count);
	if (ui->is_paused || is_flat(values, count))
		gap = 0;
	paint_graph(pen, values + gap, count - gap, scale_of(column));
}

static int label_cells(const struct pane *pane, int width)
{
	int cells = 0;

	for (size_t i = 0; i < pane->count; i++)
		cells = MAX(cells, (int)strlen(pane->lines[i].label));
	return MIN(cells, MAX(width - VALUE_CELLS - 2 - LEAST_GRAPH_CELLS, width / 2));
}

/* One width for all the lines of a pane keeps its bars and graphs in line. */
static int value_cells(const struct ui *ui, const struct pane *pane)
{
	int cells = pane->is_memory ? SIZE_CELLS : VALUE_CELLS;

	for (size_t i = 0; i < pane->count; i++) {
		const struct column *column = pane->lines[i].column;
		const struct label label = value_label_with_unit(
			query_value(ui->query, column, ui_selected(ui)), column->unit, ui->spec);

		cells = MAX(cells, utf8_cells(span_of(label.text), ui->spec->charset));
	}
	return cells;
}

static void draw_line(const struct ui *ui, const struct pane *pane, size_t index, struct pen pen)
{
	const struct pane_line *line = &pane->lines[index];
	const struct value value = query_value(ui->query, line->column, ui_selected(ui));
	struct pen label = pen_take(&pen, label_cells(pane, pen_room(&pen)));

	paint_cut(&label, STYLE_FAINT, span_of(line->label));
	paint_blank(&pen, 1);
	paint_right(&pen, value.number != 0 ? STYLE_PLAIN : STYLE_FAINT,
		    value_label_with_unit(value, line->column->unit, ui->spec).text,
		    value_cells(ui, pane));
	paint_blank(&pen, 1);
	if (!value_is_known(value))
		return;
	if (pane->is_memory) {
		const double rss =
			query_value(ui->query, pane->lines[0].column, ui_selected(ui)).number;

		paint_bar(&pen, STYLE_GRAPH, rss > 0 ? value.number / rss : 0, 0,
			  pen_room(&pen) / 2);
		paint_blank(&pen, 1);
	}
	draw_history(ui, line->column, &pen);
}

static const char *reason_for(const struct ui *ui, const struct column *column, enum status status)
{
	const enum refusal refusal = column_refusal(column, &ui->query->interval, ui_selected(ui));

	if (refusal)
		return refusal_text(refusal);
	if (status == STATUS_BLOCKED)
		return "stuck: the process does not answer; is its file system stalled?";
	if (status == STATUS_UNRECORDED)
		return "not recorded at that time";
	if (status == STATUS_DENIED)
		return "only its owner or root may read this";
	return column->proc_files & PROC_FILE(FROM_IO) ? "this kernel does no I/O accounting"
						       : "this kernel does not report it";
}

static struct value named_value(const struct ui *ui, const char *name)
{
	return query_value(ui->query, query_column(ui->query, SUBJECT_TASK, name), ui_selected(ui));
}

static void describe_memory(const struct ui *ui, char *out, size_t size)
{
	const struct value growth = named_value(ui, "mem_growth");
	const struct value age = named_value(ui, "pss_age");

	if (value_is_known(growth) && growth.number > -1024 && growth.number < 1024)
		string_append(out, size, "steady, ");
	else if (value_is_known(growth))
		string_append(out, size, "%s/s, ", value_label(growth, UNIT_GROWTH, ui->spec).text);
	if (!value_is_known(age))
		string_append(out, size, "reading PSS");
	else if (age.number < 1)
		string_append(out, size, "read just now");
	else
		string_append(out, size, "read %s ago", units_duration(age.number).text);
}

/* Returns how many lines to draw; the reason for a missing value takes the place of the rest. */
static size_t explain(const struct ui *ui, const struct pane *pane, char *out, size_t size)
{
	enum refusal missing = REFUSAL_NONE;
	size_t usable = 0;

	for (size_t i = 0; i < pane->count; i++) {
		const struct column *column = pane->lines[i].column;
		const enum status status = query_value(ui->query, column, ui_selected(ui)).status;
		const enum refusal refusal =
			column_refusal(column, &ui->query->interval, ui_selected(ui));

		if (!missing && !status_is_known(status))
			missing = refusal;
		if (status_is_known(status) || status == STATUS_NONE ||
		    (status == STATUS_PENDING && !refusal))
			usable++;
		else if (!out[0] && (!usable || (pane->is_memory && i == 1)))
			string_printf(out, size, "%s%s",
				      !usable && status == STATUS_DENIED ? "denied: " : "",
				      reason_for(ui, column, status));
	}
	if (pane->is_memory && out[0])
		return 2;
	if (!usable)
		return 0;
	out[0] = '\0';
	if (pane->is_memory)
		describe_memory(ui, out, size);
	else if (pane->lines[0].column->proc_files & PROC_FILE(FROM_PERF))
		string_printf(
			out, size, "%s",
			refusal_summary(missing ? missing : ui->query->interval.events->hardware));
	return pane->count;
}

static void draw_pane(const struct ui *ui, const struct pane *pane, struct pen first)
{
	char words[256] = "";
	const size_t drawn = explain(ui, pane, words, sizeof words);
	struct span rest = span_of(words);

	for (int i = 0; i < ui->regions[REGION_PANES].rows - 2; i++) {
		struct pen pen = first;

		pen.y += i;
		if ((size_t)i < drawn)
			draw_line(ui, pane, (size_t)i, pen);
		else if (rest.length)
			paint_span(&pen, STYLE_FAINT,
				   utf8_wrap(&rest, pen_room(&pen), ui->spec->charset));
	}
}

static int edge(const struct ui *ui, size_t index)
{
	return (ui->width - 1) * (int)index / PANE_COUNT;
}

static void draw_edge(const struct ui *ui, size_t index)
{
	static const char *const corners[][2] = { { "┌", "└" }, { "┬", "┴" }, { "┐", "┘" } };
	const struct region region = ui->regions[REGION_PANES];
	const size_t kind = index == 0 ? 0 : 1 + (index == PANE_COUNT);

	for (int i = 0; i < region.rows; i++) {
		struct pen pen = screen_pen(ui, region.y + i);
		const bool is_end = i == 0 || i == region.rows - 1;

		pen.x = edge(ui, index);
		paint(&pen, STYLE_FAINT,
		      is_end ? pen_symbol(&pen, corners[kind][i > 0], "+")
			     : pen_symbol(&pen, "│", "|"));
	}
}

/* A pen for the cells between two edges. */
static struct pen inside(const struct ui *ui, size_t index, int line, int padding)
{
	struct pen pen = screen_pen(ui, ui->regions[REGION_PANES].y + line);

	pen.x = edge(ui, index) + 1 + padding;
	pen.right = edge(ui, index + 1) - padding;
	return pen;
}

static void draw_rule(struct pen pen, enum style style, const char *words)
{
	if (words[0]) {
		paint_blank(&pen, 1);
		pen.right--;
		paint_cut(&pen, style, span_of(words));
		pen.right++;
		paint_blank(&pen, 1);
	}
	paint_rule(&pen, pen_room(&pen));
}

void panes_draw(struct ui *ui, struct region region)
{
	const struct row *row = ui_selected(ui);
	char subject[128] = "";

	if (row)
		row_title(row, subject, sizeof subject);
	for (size_t i = 0; i < PANE_COUNT; i++) {
		const struct pane pane = pane_at(ui, i);

		draw_rule(inside(ui, i, 0, 0), STYLE_STRONG, pane.title);
		draw_rule(inside(ui, i, region.rows - 1, 0), STYLE_PLAIN, i ? "" : subject);
		if (row)
			draw_pane(ui, &pane, inside(ui, i, 1, 1));
	}
	for (size_t i = 0; i <= PANE_COUNT; i++)
		draw_edge(ui, i);
}
