/* The line of views, which also says whatever narrows or regroups the table. */
#include <string.h>

#include "draw.h"

static int tab_cells(enum view_id view)
{
	return (int)strlen(view_of(view)->title) + 2;
}

/* What narrows the table matters more than the last of the other views, which give way to it. */
static void draw_views(struct ui *ui, struct pen *pen, int reserved)
{
	int room = pen_room(pen) - reserved - tab_cells(ui->spec->view);

	for (enum view_id view = 0; view < VIEW_COUNT; view++) {
		const int left = pen->x;

		if (!ui_offers_tab(ui, view))
			continue;
		if (view == ui->spec->view)
			paintf(pen, STYLE_ACCENT, "[%s]", view_of(view)->title);
		else if ((room -= tab_cells(view)) >= 0)
			paintf(pen, STYLE_FAINT, " %s ", view_of(view)->title);
		screen_add_hotspot(ui, pen, left, HOTSPOT_TAB, (int)view);
	}
}

static void draw_trail(struct ui *ui, struct pen *pen)
{
	const char *step = pen_symbol(pen, " › ", " > ");
	const struct view *view = spec_view(ui->spec);

	paintf(pen, STYLE_FAINT, " %s", view_of(ui_top_view(ui))->title);
	screen_add_hotspot(ui, pen, 0, HOTSPOT_TRAIL, 0);
	for (size_t i = 0; i < ui->depth; i++)
		if (ui->levels[i].name[0])
			paintf(pen, STYLE_PLAIN, "%s%s", step, ui->levels[i].name);
	if (ui->depth &&
	    (ui->spec->scope.kind == SCOPE_PROCESS || spec_view(ui->spec)->lacks_tab)) {
		paint(pen, STYLE_FAINT, step);
		paint(pen, STYLE_ACCENT, view->subject == SUBJECT_TASK ? "Threads" : view->title);
	}
	if (ui->depth)
		paint(pen, STYLE_FAINT, "  (Esc goes back)");
}

static void describe_selection(const struct ui *ui, char *out, size_t size)
{
	const struct selection *selection = &ui->spec->selection;

	if (selection->filter[0])
		string_append(out, size, "  filter: %s", selection->filter);
	if (selection->has_user)
		string_append(out, size, "  user: %.40s", selection->user);
	if (selection->pids.count)
		string_append(out, size, "  pid: %d%s", selection->pids.items[0],
			      selection->pids.count > 1 ? ",..." : "");
	if (selection->jobs[0])
		string_append(out, size, "  job: %.40s", selection->jobs);
	if (selection->cgroup[0])
		string_append(out, size, "  cgroup: %s", selection->cgroup);
	if (selection->hides_idle)
		string_append(out, size, "  no idle");
	if (selection->hides_kernel_threads)
		string_append(out, size, "  no kernel");
}

/* A column that the user chose must not go missing without a word. */
static void describe_dropped(const struct ui *ui, char *out, size_t size)
{
	const char *lead = "  no room: ";

	if (!ui->spec->layouts[ui->spec->view].columns[0])
		return;
	for (size_t i = 0; i < ui->grid.column_count; i++) {
		if (ui->grid.columns[i].shown || ui->grid.columns[i].rank > 0)
			continue;
		string_append(out, size, "%s%s", lead, ui->grid.columns[i].column->name);
		lead = ",";
	}
}

static void describe_table(const struct ui *ui, char *out, size_t size)
{
	const enum grouping grouping = spec_grouping(ui->spec);

	if (ui->spec->selection.host_id && ui_chosen_host(ui))
		string_append(out, size, "  %s (Esc)",
			      text_chars(ui_chosen_host(ui)->interval.host->name));
	if (ui->tags.count)
		string_append(out, size, "  %zu tagged", ui->tags.count);
	if ((ui->query->table.view->subject == SUBJECT_TASK ||
	     spec_view(ui->spec)->compares_hosts) &&
	    ui->spec->scope.kind != SCOPE_PROCESS)
		describe_selection(ui, out, size);
	if (spec_lists_threads(ui->spec) && ui->spec->scope.kind != SCOPE_PROCESS)
		string_append(out, size, "  threads");
	if (grouping != GROUP_NONE && ui->spec->scope.kind == SCOPE_ALL &&
	    !(grouping == GROUP_JOB && spec_view(ui->spec)->lists_jobs))
		string_append(out, size, "  %s%s", grouping_rule(grouping)->key ? "by " : "",
			      grouping_rule(grouping)->name);
}

/* Only where the user has chosen an order, and no title carries the mark. */
static void describe_order(const struct ui *ui, char *out, size_t size)
{
	const size_t place = grid_sort_place(&ui->grid);

	if (ui->spec->layouts[ui->spec->view].sort[0] &&
	    (place == ui->grid.column_count || !ui->grid.columns[place].shown))
		string_append(out, size, "  sort: %s", ui->query->table.sort->name);
}

void tabs_draw(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);
	char state[512] = "";
	char order[EVENT_NAME_SIZE + 16] = "";

	describe_table(ui, state, sizeof state);
	describe_dropped(ui, state, sizeof state);
	describe_order(ui, order, sizeof order);

	const int cells = utf8_cells(span_of(state), ui->spec->charset) +
			  utf8_cells(span_of(order), ui->spec->charset);
	if (ui->depth || spec_view(ui->spec)->lacks_tab)
		draw_trail(ui, &pen);
	else
		draw_views(ui, &pen, cells);
	paint_blank(&pen, pen_room(&pen) - cells);
	paint_cut(&pen, STYLE_WARNING, span_of(state));
	paint_cut(&pen, STYLE_FAINT, span_of(order));
}
