/* The line of views, which also says whatever narrows or regroups the table. */
#include <limits.h>
#include <string.h>

#include "draw.h"

/* From the longest to the shortest. */
enum tab_form {
	TAB_FULL,
	TAB_SHORT,
	TAB_KEY,
	TAB_ABSENT,
};

static const char *tab_title(const struct view *view, enum tab_form form)
{
	if (form == TAB_KEY && view->key)
		return "";
	return form != TAB_FULL && view->short_title ? view->short_title : view->title;
}

/* With the blank after it. "m:Memory" is as wide as "[Memory]", so tabs stay in place. */
static int tab_cells(const struct view *view, enum tab_form form)
{
	if (form == TAB_ABSENT)
		return 0;
	if (form == TAB_KEY && view->key)
		return 2;
	return (int)strlen(tab_title(view, form)) + (view->key || form == TAB_FULL ? 3 : 1);
}

/* The highest goes first. A tab without a key is the first, and would shift all the others. */
static size_t readiness_to_shrink(const struct view *view, enum tab_form form)
{
	const size_t length = form == TAB_FULL && view->key ? strlen(view->title) : 0;

	return (size_t)(TAB_ABSENT - form) * UCHAR_MAX + length;
}

/* The longest titles shorten first. Then tabs keep only their keys, and go, from the last. */
static enum view_id next_to_shrink(const struct ui *ui, const enum tab_form *forms)
{
	enum view_id next = VIEW_COUNT;
	size_t highest = 1; /* above that of an absent tab */

	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		const size_t readiness = readiness_to_shrink(view_of(id), forms[id]);

		if (id != ui->spec->view && readiness >= highest) {
			highest = readiness;
			next = id;
		}
	}
	return next;
}

/* Returns the blanks between two tabs. */
static int fit_tabs(const struct ui *ui, int room, enum tab_form *forms)
{
	int excess = -room - 1;
	int count = 0;

	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		forms[id] = ui_offers_tab(ui, id) ? TAB_FULL : TAB_ABSENT;
		excess += tab_cells(view_of(id), forms[id]);
		count += forms[id] == TAB_FULL;
	}
	if (excess + count <= 0)
		return 2;
	for (enum view_id id; excess > 0 && (id = next_to_shrink(ui, forms)) != VIEW_COUNT;) {
		excess -= tab_cells(view_of(id), forms[id]);
		excess += tab_cells(view_of(id), ++forms[id]);
	}
	return 1;
}

static void draw_tab(struct pen *pen, const struct view *view, enum tab_form form)
{
	if (!view->key) {
		paintf(pen, STYLE_PLAIN, form == TAB_FULL ? " %s " : "%s", tab_title(view, form));
		return;
	}
	paintf(pen, STYLE_ACCENT, "%c", view->key);
	if (form == TAB_KEY)
		return;
	paint(pen, STYLE_FAINT, ":");
	paint(pen, STYLE_PLAIN, tab_title(view, form));
}

/* What narrows the table matters more than the other views, which give way to it. */
static void draw_views(struct ui *ui, struct pen *pen, int reserved)
{
	enum tab_form forms[VIEW_COUNT];
	const int gap = fit_tabs(ui, pen_room(pen) - reserved, forms);

	for (enum view_id id = 0; id < VIEW_COUNT; id++) {
		if (forms[id] == TAB_ABSENT)
			continue;
		paint_blank(pen, pen->x ? gap : 0);

		const int left = pen->x;
		if (id == ui->spec->view)
			paintf(pen, STYLE_BAND, "[%s]", view_of(id)->title);
		else
			draw_tab(pen, view_of(id), forms[id]);
		screen_add_hotspot(ui, pen, left, HOTSPOT_TAB, (int)id);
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
		paint(pen, STYLE_BAND, view->subject == SUBJECT_TASK ? "Threads" : view->title);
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
	if (spec_where(ui->spec)[0])
		string_append(out, size, "  where: %s", spec_where(ui->spec));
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

void tabs_draw(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);
	char state[512] = "";
	char dropped[512] = "";

	describe_table(ui, state, sizeof state);
	describe_dropped(ui, dropped, sizeof dropped);

	const int cells = utf8_cells(span_of(state), ui->spec->charset) +
			  utf8_cells(span_of(dropped), ui->spec->charset);
	if (ui->depth || spec_view(ui->spec)->lacks_tab)
		draw_trail(ui, &pen);
	else
		draw_views(ui, &pen, cells);
	paint_blank(&pen, pen_room(&pen) - cells);
	paint_cut(&pen, STYLE_ACCENT, span_of(state));
	paint_cut(&pen, STYLE_WARNING, span_of(dropped));
}
