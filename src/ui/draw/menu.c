/* A menu: the entries that match what has been typed. */
#include <string.h>

#include "draw.h"

enum {
	WIDEST_LABEL = 32,
	FIELD_GAP = 2,
};

static const char *const marks[] = { [MARK_NONE] = " ", [MARK_OFF] = " [ ] ", [MARK_ON] = " [x] " };

struct menu_shape {
	size_t count;	 /* of the entries that are not hidden */
	size_t selected; /* among those */
	int title_x;
	int note_x;
};

/* Hidden entries count for the widths, so that nothing shifts while the user types. */
static struct menu_shape shape_of(const struct dialog *dialog)
{
	struct menu_shape shape = { 0 };
	size_t label = 0;
	size_t title = 0;

	for (size_t i = 0; i < dialog->entries.count; i++) {
		const struct entry *entry = &dialog->entries.items[i];

		if (i == dialog->selected)
			shape.selected = shape.count;
		shape.count += !entry->is_hidden;
		label = MAX(label,
			    strlen(marks[entry->mark]) + MIN(strlen(entry->label), WIDEST_LABEL));
		title = MAX(title, strlen(entry->title));
	}
	shape.title_x = (int)label + FIELD_GAP;
	shape.note_x = shape.title_x + (title ? (int)title + FIELD_GAP : 0);
	return shape;
}

static void draw_field(struct pen *pen, enum style style, const char *text, int right)
{
	struct pen field = pen_take(pen, right - pen->x);

	paint_cut(&field, style, span_of(text));
	paint_blank(&field, pen_room(&field));
}

static void draw_entry(const struct entry *entry, struct menu_shape shape, struct pen pen)
{
	paint(&pen, entry->mark == MARK_ON ? STYLE_ACCENT : STYLE_FAINT, marks[entry->mark]);
	draw_field(&pen, STYLE_PLAIN, entry->label, shape.title_x);
	draw_field(&pen, STYLE_GRAPH, entry->title, shape.note_x);
	draw_field(&pen, STYLE_FAINT, entry->note, pen.right);
}

/* It rises from the bottom, and leaves the top of the table in sight. */
void menu_draw(struct ui *ui)
{
	struct dialog *dialog = &ui->dialog;
	const struct menu_shape shape = shape_of(dialog);
	const int highest = LINES >= 20 ? ui->regions[REGION_TABLE].y + 3 : 0;
	const size_t rows =
		(size_t)dialog_draw_frame(ui, MAX(LINES - 2 - (int)shape.count, highest));
	size_t line = 0;

	dialog->top = MIN(dialog->top, MAX(shape.count, rows) - rows);
	dialog->top = CLAMP(dialog->top, MAX(shape.selected + 1, rows) - rows, shape.selected);
	for (size_t i = 0; i < dialog->entries.count && line < dialog->top + rows; i++) {
		if (dialog->entries.items[i].is_hidden || line++ < dialog->top)
			continue;

		struct pen pen = screen_pen(ui, dialog->first_y + (int)(line - 1 - dialog->top));
		pen.is_reversed = i == dialog->selected;
		draw_entry(&dialog->entries.items[i], shape, pen);
	}
	dialog_draw_more(ui, shape.count);
}
