/* The profile as a flame graph: a box for each stack, on top of its caller's. */
#include <inttypes.h>
#include <string.h>

#include "draw.h"

enum {
	/* For the keys below the graph. */
	HOTSPOTS_KEPT_FREE = 24
};

static const struct profile_function *function_of(const struct flame_graph *graph, uint32_t call)
{
	if (call == PROFILE_ROOT)
		return NULL;
	return &graph->profile->functions.items[graph->profile->calls.items[call].function];
}

/* Names in brackets are the kernel, its modules, and generated or unknown code. */
static enum style style_of(const struct profile_function *function, int height)
{
	if (!function)
		return STYLE_FAINT;
	if (function->binary->chars[0] == '[')
		return STYLE_GRAPH_SECOND;
	return height % 2 ? STYLE_HISTORY : STYLE_GRAPH;
}

static void draw_box(struct ui *ui, int y, struct flame_box box)
{
	const struct flame_graph *graph = &ui->flame;
	const struct profile_function *function = function_of(graph, box.call);
	const bool is_selected = box.call == graph->selected;
	const int left = flame_cell_at(ui, box.start);
	const int right = flame_cell_at(ui, box.start + graph->flames.items[box.call].weight);
	struct pen pen = screen_pen(ui, y);
	char label[256];

	pen.x = left;
	pen.right = right - (right - left > 1 && right < ui->width);
	string_printf(label, sizeof label, "%s%s", is_selected ? ">" : "",
		      function ? function->name->chars : "all");
	paint_block(&pen, is_selected ? STYLE_STRONG : style_of(function, y),
		    span_of(pen_room(&pen) > 2 || is_selected ? label : ""));
	if (ui->hotspot_count + HOTSPOTS_KEPT_FREE < ARRAY_SIZE(ui->hotspots))
		screen_add_hotspot(ui, &pen, left, HOTSPOT_FLAME, (int)box.call);
}

static void draw_selected(const struct ui *ui, int y)
{
	const struct flame_graph *graph = &ui->flame;
	const struct profile_function *function = function_of(graph, graph->selected);
	const struct flame *flame = &graph->flames.items[graph->selected];
	struct pen pen = screen_pen(ui, y);

	paintf(&pen, STYLE_STRONG, " %s%%",
	       units_percent(100 * (double)flame->weight /
			     (double)graph->flames.items[PROFILE_ROOT].weight)
		       .text);
	paintf(&pen, STYLE_FAINT, "  %" PRIu64 " samples  %s%s", flame->samples,
	       function ? function->binary->chars : "", function ? "  " : "");
	paint_cut(&pen, STYLE_PLAIN, span_of(function ? function->name->chars : "all"));
}

bool flame_graph_draw(struct ui *ui)
{
	struct flame_graph *graph = &ui->flame;
	const int top = ui->regions[REGION_TITLES].y;
	const int bottom = ui->regions[REGION_TABLE].y + ui->regions[REGION_TABLE].rows - 1;
	struct flame_tier tier;

	if (!flame_graph_update(ui))
		return false;
	if (flame_height(graph, graph->selected) < 0)
		graph->selected = graph->base;
	draw_selected(ui, bottom);
	/* Some of its callees stay in sight above the selected box. */
	flame_find_tier(ui, flame_height(graph, graph->selected) - (bottom - top) * 2 / 3, &tier);
	for (int y = bottom - 1; y >= top; y--) {
		for (size_t i = 0; i < tier.count; i++)
			draw_box(ui, y, tier.boxes[i]);
		flame_climb(ui, &tier);
	}

	struct pen corner = screen_pen(ui, top);
	corner.x = MAX(corner.right - (int)strlen(" ^ more"), 0);
	if (tier.count)
		paint(&corner, STYLE_FAINT, pen_symbol(&corner, " ↑ more", " ^ more"));
	return true;
}
