#include "flame_graph.h"

#include <math.h>
#include <stdlib.h>

#include "state.h"

void flame_graph_close(struct flame_graph *graph)
{
	free(graph->flames.items);
	profile_drop(graph->profile);
	*graph = (struct flame_graph){ 0 };
}

bool flame_graph_update(struct ui *ui)
{
	struct flame_graph *graph = &ui->flame;

	if (!graph->is_shown)
		return false;

	const struct profile_event *event = query_profile_event(ui->query);
	if (event != graph->event) {
		profile_drop(graph->profile);
		graph->profile = event ? profile_hold(ui->query->now->profile) : NULL;
		graph->event = event;
		if (!ui_had_memory(ui, query_flames(ui->query, &graph->flames) == 0))
			graph->event = NULL;
	}
	if (graph->selected >= graph->flames.count || !graph->flames.items[graph->selected].weight)
		graph->base = graph->selected = PROFILE_ROOT;
	return graph->flames.count;
}

int flame_height(const struct flame_graph *graph, uint32_t call)
{
	int height = 0;

	for (; call > graph->base; call = graph->profile->calls.items[call].caller)
		height++;
	return call == graph->base ? height : -1;
}

int flame_cell_at(const struct ui *ui, uint64_t weight)
{
	const struct flame_graph *graph = &ui->flame;
	const double share = (double)weight / (double)graph->flames.items[graph->base].weight;

	return (int)lround(MIN(share, 1) * ui->width);
}

void flame_climb(const struct ui *ui, struct flame_tier *tier)
{
	const struct flame *flames = ui->flame.flames.items;
	struct flame_tier next = { 0 };

	for (size_t i = 0; i < tier->count; i++) {
		struct flame_box box = { flames[tier->boxes[i].call].first_callee,
					 tier->boxes[i].start };

		for (; box.call != PROFILE_ROOT && next.count < BOX_LIMIT &&
		       flame_cell_at(ui, flames[box.call].weight) > 0;
		     box.start += flames[box.call].weight, box.call = flames[box.call].next_sibling)
			next.boxes[next.count++] = box;
	}
	*tier = next;
}

void flame_find_tier(const struct ui *ui, int height, struct flame_tier *tier)
{
	*tier = (struct flame_tier){ 1, { { ui->flame.base, 0 } } };
	while (height-- > 0)
		flame_climb(ui, tier);
}
