#include "flame_graph.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "state.h"

enum {
	BOX_LIMIT = 512,
	/* For the keys below the graph. */
	HOTSPOTS_KEPT_FREE = 24,
};

struct box {
	uint32_t call;
	uint64_t start; /* the weight to its left */
};

/* The boxes of one line that are wide enough to be seen. */
struct tier {
	size_t count;
	struct box boxes[BOX_LIMIT];
};

void flame_graph_close(struct flame_graph *graph)
{
	free(graph->flames.items);
	profile_drop(graph->profile);
	*graph = (struct flame_graph){ 0 };
}

/* False while there is nothing to draw. A call keeps its number as the profile grows. */
static bool update(struct ui *ui)
{
	struct flame_graph *graph = &ui->profiling.flame;
	const struct profile_event *event = query_profile_event(ui->query);

	if (event != graph->event) {
		profile_drop(graph->profile);
		graph->profile = event ? profile_hold(ui->query->now->profile) : NULL;
		graph->event = event;
		if (!screen_had_memory(ui, query_flames(ui->query, &graph->flames) == 0))
			graph->event = NULL;
	}
	if (graph->selected >= graph->flames.count || !graph->flames.items[graph->selected].weight)
		graph->base = graph->selected = PROFILE_ROOT;
	return graph->flames.count;
}

static uint32_t caller_of(const struct flame_graph *graph, uint32_t call)
{
	return graph->profile->calls.items[call].caller;
}

/* -1 if it does not stand on the base. */
static int height_of(const struct flame_graph *graph, uint32_t call)
{
	int height = 0;

	for (; call > graph->base; call = caller_of(graph, call))
		height++;
	return call == graph->base ? height : -1;
}

static int cell_at(const struct ui *ui, uint64_t weight)
{
	const struct flame_graph *graph = &ui->profiling.flame;
	const double share = (double)weight / (double)graph->flames.items[graph->base].weight;

	return (int)lround(MIN(share, 1) * ui->screen_layout.width);
}

static int right_of(const struct ui *ui, struct box box)
{
	return cell_at(ui, box.start + ui->profiling.flame.flames.items[box.call].weight);
}

static void climb(const struct ui *ui, struct tier *tier)
{
	const struct flame *flames = ui->profiling.flame.flames.items;
	struct tier next = { 0 };

	for (size_t i = 0; i < tier->count; i++) {
		struct box box = { flames[tier->boxes[i].call].first_callee, tier->boxes[i].start };

		for (; box.call != PROFILE_ROOT && next.count < BOX_LIMIT &&
		       cell_at(ui, flames[box.call].weight) > 0;
		     box.start += flames[box.call].weight, box.call = flames[box.call].next_sibling)
			next.boxes[next.count++] = box;
	}
	*tier = next;
}

static void find_tier(const struct ui *ui, int height, struct tier *tier)
{
	*tier = (struct tier){ 1, { { ui->profiling.flame.base, 0 } } };
	while (height-- > 0)
		climb(ui, tier);
}

static void move_sideways(struct ui *ui, int step)
{
	struct flame_graph *graph = &ui->profiling.flame;
	struct tier tier;

	find_tier(ui, height_of(graph, graph->selected), &tier);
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
	struct flame_graph *graph = &ui->profiling.flame;

	while (steps--) {
		const uint32_t callee = graph->flames.items[graph->selected].first_callee;

		if (callee == PROFILE_ROOT || !cell_at(ui, graph->flames.items[callee].weight))
			return;
		graph->selected = callee;
	}
}

static void move_down(struct flame_graph *graph, int steps)
{
	while (steps-- && graph->selected != PROFILE_ROOT)
		graph->selected = caller_of(graph, graph->selected);
	graph->base = MIN(graph->base, graph->selected);
}

bool flame_graph_handle_key(struct ui *ui, int key)
{
	struct flame_graph *graph = &ui->profiling.flame;

	if (!graph->is_shown || !update(ui))
		return false;
	if (key == KEY(KEY_LEFT) || key == KEY(KEY_RIGHT))
		move_sideways(ui, key == KEY(KEY_LEFT) ? -1 : 1);
	else if (key == KEY(KEY_UP) || key == KEY(KEY_PPAGE))
		move_up(ui, key == KEY(KEY_UP) ? 1 : ui->screen_layout.table.rows);
	else if (key == KEY(KEY_DOWN) || key == KEY(KEY_NPAGE))
		move_down(graph, key == KEY(KEY_DOWN) ? 1 : ui->screen_layout.table.rows);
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

static void select_call(struct ui *ui, int call)
{
	ui->profiling.flame.selected = (uint32_t)call;
}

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
		return STYLE_WARNING;
	return height % 2 ? STYLE_HISTORY : STYLE_GRAPH;
}

static void draw_box(struct ui *ui, int y, struct box box)
{
	const struct flame_graph *graph = &ui->profiling.flame;
	const struct profile_function *function = function_of(graph, box.call);
	const bool is_selected = box.call == graph->selected;
	const int left = cell_at(ui, box.start);
	const int right = right_of(ui, box);
	struct pen pen = screen_pen(ui, y);
	char label[256];

	pen.x = left;
	pen.right = right - (right - left > 1 && right < ui->screen_layout.width);
	string_printf(label, sizeof label, "%s%s", is_selected ? ">" : "",
		      function ? function->name->chars : "all");
	paint_block(&pen, is_selected ? STYLE_STRONG : style_of(function, y),
		    span_of(pen_room(&pen) > 2 || is_selected ? label : ""));
	if (ui->hotspot_count + HOTSPOTS_KEPT_FREE < ARRAY_SIZE(ui->hotspots))
		screen_add_hotspot(ui, &pen, left, select_call, (int)box.call);
}

static void draw_selected(const struct ui *ui, int y)
{
	const struct flame_graph *graph = &ui->profiling.flame;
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
	struct flame_graph *graph = &ui->profiling.flame;
	const int top = ui->screen_layout.titles.y;
	const int bottom = ui->screen_layout.table.y + ui->screen_layout.table.rows - 1;
	struct tier tier;

	if (!graph->is_shown || !update(ui))
		return false;
	if (height_of(graph, graph->selected) < 0)
		graph->selected = graph->base;
	draw_selected(ui, bottom);
	/* Some of its callees stay in sight above the selected box. */
	find_tier(ui, height_of(graph, graph->selected) - (bottom - top) * 2 / 3, &tier);
	for (int y = bottom - 1; y >= top; y--) {
		for (size_t i = 0; i < tier.count; i++)
			draw_box(ui, y, tier.boxes[i]);
		climb(ui, &tier);
	}

	struct pen corner = screen_pen(ui, top);
	corner.x = MAX(corner.right - (int)strlen(" ^ more"), 0);
	if (tier.count)
		paint(&corner, STYLE_FAINT, pen_symbol(&corner, " ↑ more", " ^ more"));
	return true;
}
