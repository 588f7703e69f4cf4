#include "hosts.h"

#include <string.h>

#include "navigation.h"

bool hosts_are_several(const struct ui *ui)
{
	return ui->query->interval.now && ui->query->interval.now->hosts;
}

const struct query_node *hosts_focus(const struct ui *ui)
{
	return query_find_node(ui->query, hosts_are_several(ui) ? ui->spec->selection.host_id : 0);
}

static void draw_state_count(const struct host_list *list, enum host_state state, enum style style,
			     struct pen *pen)
{
	const size_t count = host_list_count(list, state);

	if (count)
		paintf(pen, style, ", %zu %s", count, host_state_name(state));
}

void hosts_draw_count(const struct ui *ui, struct pen *pen)
{
	const struct host_list *list = ui->query->interval.now->hosts;

	paintf(pen, STYLE_STRONG, "%zu %s", list->count, list->count == 1 ? "node" : "nodes");
	draw_state_count(list, HOST_DOWN, STYLE_BAD, pen);
	draw_state_count(list, HOST_SLOW, STYLE_WARNING, pen);
	draw_state_count(list, HOST_CONNECTING, STYLE_FAINT, pen);
}

/* A cell for several nodes shows their mean, unless one of them is down. */
static void draw_cell(const struct query_node *nodes, size_t count, int cells, struct pen *pen)
{
	double sum = 0;
	size_t known = 0;
	bool is_down = false;

	for (size_t i = 0; i < count; i++) {
		const struct value busy = nodes[i].summary.figures[FIGURE_CPU];

		is_down |= nodes[i].interval.host->state == HOST_DOWN;
		known += value_is_known(busy);
		sum += busy.number / 100;
	}
	if (is_down)
		paint_repeat(pen, STYLE_BAD, "x", cells);
	else if (!known)
		paint_repeat(pen, STYLE_FAINT, ".", cells);
	else if (cells == 1)
		paint_level(pen, STYLE_GRAPH, sum / (double)known);
	else
		paint_bar(pen, STYLE_GRAPH, sum / (double)known, 0, cells);
}

void hosts_draw_strip(const struct ui *ui, struct pen pen)
{
	const size_t count = ui->query->nodes.count;
	const int cells = (pen_room(&pen) + 1) / (int)MAX(count, 1);
	const size_t per_cell = (MAX(count, 1) - 1) / (size_t)MAX(pen_room(&pen), 1) + 1;
	const bool has_bars = cells >= LEAST_CELLS_PER_BAR;

	for (size_t first = 0; first < count; first += per_cell) {
		draw_cell(&ui->query->nodes.items[first], MIN(per_cell, count - first),
			  has_bars ? cells - 1 : 1, &pen);
		paint_blank(&pen, has_bars);
	}
}

void hosts_enter(struct ui *ui, const struct row *row)
{
	const uint64_t host_id = member_host_id(row->members);

	navigate_to_view(ui, VIEW_PROCESSES);
	ui->spec->selection.host_id = host_id;
}

void hosts_leave(struct ui *ui)
{
	const struct row_id left = { .kind = ROW_HOST, .hash = ui->spec->selection.host_id };

	navigate_to_view(ui, VIEW_HOSTS);
	ui->cursor = (struct cursor){ .id = left, .has_id = true, .is_pinned = true };
}

static bool is_offered(const struct dialog *dialog, const char *name)
{
	for (size_t i = 0; i < dialog->entries.count; i++)
		if (strcmp(dialog->entries.items[i].label, name) == 0)
			return true;
	return false;
}

void hosts_offer_users(struct ui *ui)
{
	for (size_t i = 0; i < ui->query->nodes.count; i++) {
		const struct snapshot *now = ui->query->nodes.items[i].interval.now;

		for (size_t k = 0; now && now->users && k < now->users->count; k++) {
			const struct user *user = &now->users->users[k];

			if (!is_offered(&ui->dialog, text_chars(user->name)))
				dialog_add(&ui->dialog, text_chars(user->name), "", user->uid,
					   MARK_NONE);
		}
	}
}
