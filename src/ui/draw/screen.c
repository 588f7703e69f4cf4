/* Draws a frame, region by region. A new region needs its id, its painter, and rows in layout.c. */
#include <string.h>

#include "draw.h"
#include "proctop/base/clock.h"
#include "ui/terminal/terminal.h"

struct pen screen_pen(const struct ui *ui, int y)
{
	return (struct pen){ .palette = &ui->palette, .y = y, .right = ui->width };
}

void screen_add_hotspot(struct ui *ui, const struct pen *pen, int left, enum hotspot_kind kind,
			int argument)
{
	if (ui->hotspot_count < ARRAY_SIZE(ui->hotspots))
		ui->hotspots[ui->hotspot_count++] =
			(struct hotspot){ pen->y, left, pen->x, kind, argument };
}

/* Several notes take turns. The help page has them all in full. */
static void draw_note(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);
	const size_t turn = (size_t)(clock_now_ns() / (4 * NS_PER_S)) % ui->notes.count;
	const struct span note = span_of(ui->notes.lines[turn]);
	const char *more = " (F1)";

	paint_blank(&pen, 1);
	if (ui->notes.count > 1)
		paintf(&pen, STYLE_FAINT, "%zu/%zu ", turn + 1, ui->notes.count);
	if (utf8_cells(note, ui->spec->charset) <= pen_room(&pen)) {
		paint_span(&pen, STYLE_WARNING, note);
		return;
	}

	struct pen start = pen_take(&pen, pen_room(&pen) - (int)strlen(more));
	paint_cut(&start, STYLE_WARNING, note);
	paint(&pen, STYLE_FAINT, more);
}

static void draw_footer(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);

	if (ui->message[0])
		paint_cut(&pen, ui->message_style, span_of(ui->message));
	else if (!ui->dialog.ops)
		key_bar_draw(ui, region);
}

/* clang-format off */
static region_draw *const painters[REGION_COUNT] = {
	[REGION_HEADER] = header_draw,
	[REGION_GPUS] = gpu_line_draw,
	[REGION_LIMITS] = limits_draw,
	[REGION_EACH_CPU] = each_cpu_draw,
	[REGION_FINDING] = finding_line_draw,
	[REGION_TABS] = tabs_draw,
	[REGION_CAPTION] = profile_caption_draw,
	[REGION_TABLE] = table_draw, /* with its titles and totals */
	[REGION_NOTE] = draw_note,
	[REGION_DEVICES] = devices_draw,
	[REGION_JOB] = job_region_draw,
	[REGION_PANES] = panes_draw,
	[REGION_TIMELINE] = timeline_draw,
	[REGION_FOOTER] = draw_footer,
};
/* clang-format on */

void screen_draw(struct ui *ui)
{
	canvas_begin(ui->palette.canvas);
	ui->hotspot_count = 0;
	table_fill_grids(ui);
	panes_record(ui);
	for (enum region_id id = 0; id < REGION_COUNT; id++)
		if (painters[id] && ui->regions[id].rows)
			painters[id](ui, ui->regions[id]);
	if (ui->dialog.ops)
		dialog_draw(ui);
	canvas_show(ui->palette.canvas);
	terminal_refresh();
}
