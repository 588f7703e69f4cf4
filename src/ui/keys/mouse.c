/* The wheel, and clicks on what the last frame drew. */
#include "actions.h"
#include "ui/draw/draw.h"

enum {
	WHEEL_ROWS = 3
};

static void press(struct ui *ui, struct hotspot hotspot)
{
	switch (hotspot.kind) {
	case HOTSPOT_KEY:
		keys_handle(ui, hotspot.argument);
		break;
	case HOTSPOT_TAB:
		navigate_to_view(ui, (enum view_id)hotspot.argument);
		break;
	case HOTSPOT_TITLE:
		sort_by_place(ui, hotspot.argument);
		break;
	case HOTSPOT_FLAME:
		ui->flame.selected = (uint32_t)hotspot.argument;
		break;
	case HOTSPOT_TRAIL:
		navigate_back(ui);
		break;
	case HOTSPOT_FINDING:
		finding_list_open(ui);
	}
}

static void click(struct ui *ui, int y, int x)
{
	const struct region timeline = ui->regions[REGION_TIMELINE];
	const int line = y - ui->regions[REGION_TABLE].y;

	if (y >= timeline.y && y < timeline.y + timeline.rows) {
		seek_to(ui, MOVE_TO_CLICKED, timeline_time_at(ui, x));
		return;
	}
	for (size_t i = 0; i < ui->hotspot_count; i++) {
		const struct hotspot hotspot = ui->hotspots[i];

		if (hotspot.y == y && x >= hotspot.left && x < hotspot.right) {
			press(ui, hotspot);
			return;
		}
	}
	if (line >= 0 && (size_t)line < cursor_lines(&ui->cursor))
		cursor_select(&ui->cursor, &ui->query->table.rows,
			      cursor_row_on(&ui->cursor, (size_t)line));
}

void mouse_handle(struct ui *ui)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;

	const int wheel = !!(event.bstate & WHEEL_DOWN) - !!(event.bstate & BUTTON4_PRESSED);
	if (wheel && ui->dialog.ops &&
	    (ui->dialog.ops->kind != DIALOG_CONFIRM || ui->dialog.ops->key))
		dialog_handle(ui, KEY(wheel > 0 ? KEY_DOWN : KEY_UP));
	else if (wheel)
		cursor_scroll(&ui->cursor, &ui->query->table.rows, (long)wheel * WHEEL_ROWS);
	else if (event.bstate & BUTTON1_PRESSED && ui->dialog.ops)
		dialog_click(ui, event.y);
	else if (event.bstate & BUTTON1_PRESSED)
		click(ui, event.y, event.x);
}
