/* Keys that move in the flame graph. */
#include "actions.h"

static void move_sideways(struct ui *ui, int step)
{
	struct flame_graph *graph = &ui->flame;
	struct flame_tier tier;

	flame_find_tier(ui, flame_height(graph, graph->selected), &tier);
	for (size_t i = 0; i < tier.count; i++) {
		const size_t neighbour = step < 0 ? i - 1 : i + 1;

		if (tier.boxes[i].call == graph->selected && neighbour < tier.count) {
			graph->selected = tier.boxes[neighbour].call;
			return;
		}
	}
}

/* To the widest callee, as long as that can be seen. */
static void move_up(struct ui *ui, int steps)
{
	struct flame_graph *graph = &ui->flame;

	while (steps--) {
		const uint32_t callee = graph->flames.items[graph->selected].first_callee;

		if (callee == PROFILE_ROOT ||
		    !flame_cell_at(ui, graph->flames.items[callee].weight))
			return;
		graph->selected = callee;
	}
}

static void move_down(struct flame_graph *graph, int steps)
{
	while (steps-- && graph->selected != PROFILE_ROOT)
		graph->selected = graph->profile->calls.items[graph->selected].caller;
	graph->base = MIN(graph->base, graph->selected);
}

bool flame_graph_handle_key(struct ui *ui, int key)
{
	struct flame_graph *graph = &ui->flame;

	if (!flame_graph_update(ui))
		return false;
	if (key == KEY(KEY_LEFT) || key == KEY(KEY_RIGHT))
		move_sideways(ui, key == KEY(KEY_LEFT) ? -1 : 1);
	else if (key == KEY(KEY_UP) || key == KEY(KEY_PPAGE))
		move_up(ui, key == KEY(KEY_UP) ? 1 : ui->regions[REGION_TABLE].rows);
	else if (key == KEY(KEY_DOWN) || key == KEY(KEY_NPAGE))
		move_down(graph, key == KEY(KEY_DOWN) ? 1 : ui->regions[REGION_TABLE].rows);
	else if (key == KEY(KEY_END))
		move_up(ui, INT_MAX);
	else if (key == KEY(KEY_HOME))
		move_down(graph, INT_MAX);
	else if (key == '\n')
		graph->base = graph->selected;
	else
		return false;
	return true;
}
