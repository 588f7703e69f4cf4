/* The stacked bar of the Waits view. Each cause of blocked time is a block with its name in it. */
#include "proctop/query/wait_bar.h"

#include "draw.h"

static bool continues(char first, char next)
{
	if (first >= 'A' && first <= 'Z')
		return next == WAIT_BAR_BLOCKED || (next >= 'a' && next <= 'z');
	return next == first;
}

/* Waits that are what a program does when it has no work recede. */
static bool is_idling(struct span name)
{
	return span_is(name, "Sleep") || span_is(name, "Poll") || span_is(name, "Child") ||
	       span_is(name, "Terminal");
}

static void draw_segment(struct pen *pen, struct span segment)
{
	const int cells = (int)segment.length;

	if (segment.at[0] == WAIT_BAR_RUNNING) {
		paint_repeat(pen, STYLE_GRAPH, pen_symbol(pen, "█", "#"), cells);
	} else if (segment.at[0] == WAIT_BAR_RUNNABLE) {
		paint_repeat(pen, STYLE_GRAPH_SECOND, pen_symbol(pen, "▒", "+"), cells);
	} else if (segment.at[0] == WAIT_BAR_UNKNOWN) {
		paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "·", "."), cells);
	} else {
		struct pen part = pen_take(pen, cells);
		const struct span name = span_cut(&segment, WAIT_BAR_BLOCKED);

		if (is_idling(name)) {
			paint_span(&part, STYLE_FAINT, name);
			paint_rule(&part, pen_room(&part));
		} else {
			paint_block(&part, STYLE_GRAPH_THIRD, name);
		}
	}
}

void wait_bar_draw(struct pen *pen, const char *bar)
{
	for (size_t length; *bar; bar += length) {
		for (length = 1; continues(bar[0], bar[length]);)
			length++;
		draw_segment(pen, (struct span){ bar, length });
	}
}
