/* The findings: a line under the header, and the list behind the ! key. */
#include <string.h>

#include "draw.h"
#include "proctop/base/clock.h"

enum {
	DETAIL_ROWS = 4
};

static enum style style_of(const struct finding *finding)
{
	return finding->kind <= FINDING_STUCK ? STYLE_BAD : STYLE_WARNING;
}

/* The advice only where all of it fits. */
static void paint_sentence(struct pen *pen, enum style style, const struct finding *finding)
{
	const struct span advice = span_of(finding->text + finding->fact_length);

	paint_cut(pen, style, (struct span){ finding->text, finding->fact_length });
	if (utf8_cells(advice, pen->palette->charset) <= pen_room(pen))
		paint_span(pen, STYLE_FAINT, advice);
}

void finding_line_draw(struct ui *ui, struct region region)
{
	const finding_array *findings = &ui->query->findings;
	struct pen pen = screen_pen(ui, region.y);
	char count[40] = "";

	if (findings->count > 1)
		string_printf(count, sizeof count, " (1 of %zu)", findings->count);

	struct pen sentence = pen_take(&pen, MAX(pen_room(&pen) - (int)strlen(count), 0));
	paint(&sentence, style_of(findings->items), "! ");
	paint_sentence(&sentence, style_of(findings->items), findings->items);
	paint(&pen, STYLE_FAINT, count);
	screen_add_hotspot(ui, &pen, 0, HOTSPOT_FINDING, 0);
}

static void draw_detail(const struct ui *ui, const struct finding *finding, int y)
{
	const int64_t age_ns = ui->query->interval.now->wall_ns - finding->since_wall_ns;
	struct pen rule = screen_pen(ui, y);

	paint_rule(&rule, 1);
	paintf(&rule, STYLE_STRONG, " %s", finding_kind_name(finding->kind));
	paintf(&rule, STYLE_FAINT, ", first seen %s ago ",
	       units_duration((double)MAX(age_ns / NS_PER_S, 1)).text);
	paint_rule(&rule, pen_room(&rule));
	for (struct span rest = span_of(finding->text); rest.length && ++y < LINES - 1;) {
		struct pen pen = screen_pen(ui, y);

		paint_blank(&pen, 1);
		paint_span(&pen, STYLE_PLAIN, utf8_wrap(&rest, pen_room(&pen), ui->spec->charset));
	}
}

void finding_list_draw(struct ui *ui)
{
	const finding_array *findings = &ui->query->findings;
	struct dialog *dialog = &ui->dialog;
	const int detail_rows = dialog->selected < findings->count && LINES >= 12 ? DETAIL_ROWS : 0;
	const int wanted = (int)CLAMP(findings->count, 1, 999) + detail_rows;
	const int room = dialog_draw_frame(
		ui, MAX(LINES - 2 - wanted, LINES >= 20 ? ui->regions[REGION_TABS].y : 0));
	const size_t rows = (size_t)MAX(room - detail_rows, 1);

	dialog->rows = (int)rows;
	dialog->top = MIN(dialog->top, MAX(findings->count, rows) - rows);
	dialog_scroll_to_selected(dialog, rows);
	for (size_t line = 0; line < rows && dialog->top + line < findings->count; line++) {
		const struct finding *finding = &findings->items[dialog->top + line];
		struct pen pen = screen_pen(ui, dialog->first_y + (int)line);

		pen.is_reversed = dialog->top + line == dialog->selected;
		paint(&pen, style_of(finding), "! ");
		paint_sentence(&pen, STYLE_PLAIN, finding);
		paint_blank(&pen, pen_room(&pen));
	}
	dialog_draw_more(ui, findings->count);
	if (detail_rows)
		draw_detail(ui, &findings->items[dialog->selected], dialog->first_y + (int)rows);
	if (!findings->count) {
		struct pen pen = screen_pen(ui, dialog->first_y);

		paint(&pen, STYLE_FAINT,
		      " Nothing wrong was found. A problem takes up to 15 s to show here.");
	}
}
