/* The stacked bar of the Waits view. Each cause of blocked time is a block with its name in it. */
#include "proctop/query/wait_bar.h"

#include <string.h>

#include "draw.h"

static bool continues(char first, char next)
{
	if (first >= 'A' && first <= 'Z')
		return next == WAIT_BAR_BLOCKED || (next >= 'a' && next <= 'z');
	return next == first;
}

/* What a program does when it has no work recedes. A short segment has only the name's start. */
static bool is_idling(struct span name)
{
	static const char *const idle[] = { "Sleep", "Poll", "Child", "Terminal" };

	for (size_t i = 0; name.length > 1 && i < ARRAY_SIZE(idle); i++)
		if (strncmp(idle[i], name.at, name.length) == 0)
			return true;
	return false;
}

static void draw_segment(struct pen *pen, struct span segment)
{
	const int cells = (int)segment.length;

	if (segment.at[0] == WAIT_BAR_RUNNING) {
		paint_repeat(pen, STYLE_GRAPH, pen_symbol(pen, "█", "#"), cells);
	} else if (segment.at[0] == WAIT_BAR_RUNNABLE) {
		paint_repeat(pen, STYLE_GRAPH_THIRD, pen_symbol(pen, "▒", "+"), cells);
	} else if (segment.at[0] == WAIT_BAR_UNKNOWN) {
		paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "·", "."), cells);
	} else {
		struct pen part = pen_take(pen, cells);
		const struct span name = span_cut(&segment, WAIT_BAR_BLOCKED);

		if (is_idling(name)) {
			paint_span(&part, STYLE_FAINT, name);
			paint_rule(&part, pen_room(&part));
		} else {
			paint_block(&part, STYLE_GRAPH_SECOND, name);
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
