/* CPU, memory and findings over all the time that can be reached, and the place in it. */
#include <math.h>
#include <string.h>

#include "draw.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

enum {
	LEAST_WIDTH = 40,
	ROWS = 3,
};

#define LONG_SPAN_NS (20 * 3600 * NS_PER_S)

struct timeline_scale {
	struct timeline timeline;
	struct label first;
	struct label last;
	int margin; /* on either side */
	size_t cells;
	bool is_of_selection;
	double most_cpu; /* what a full cell stands for */
	double most_memory;
};

int timeline_rows(const struct ui *ui)
{
	return seek_is_on(ui) && ui->width >= LEAST_WIDTH ? ROWS : 0;
}

static double mean_cpu(struct timeline_bin bin)
{
	return bin.cpu_count > 0 ? (double)(bin.cpu_sum / bin.cpu_count) : 0;
}

static void measure(struct ui *ui, struct timeline_scale *scale)
{
	const struct timeline *timeline = &scale->timeline;

	scale->is_of_selection = selection_timeline_get(&ui->selection_timeline, ui->query,
							ui->source, &scale->timeline);

	const bool is_long = (double)timeline->last_ns - (double)timeline->first_ns > LONG_SPAN_NS;
	scale->first =
		timestamp_label(timeline->first_ns, is_long ? TIMESTAMP_DAY_TIME : TIMESTAMP_TIME);
	scale->last =
		timestamp_label(timeline->last_ns, is_long ? TIMESTAMP_DAY_TIME : TIMESTAMP_TIME);
	scale->margin = (int)strlen(scale->first.text) + 1;
	scale->cells = (size_t)CLAMP(ui->width - 2 * scale->margin, 1, TIMELINE_BINS / 2);
	scale->most_cpu = scale->most_memory = 100;
	for (size_t cell = 0; scale->is_of_selection && cell < scale->cells; cell++) {
		const struct timeline_bin bin = timeline_cell(timeline, cell, scale->cells);

		scale->most_cpu = MAX(scale->most_cpu, 100 * ceil(mean_cpu(bin) / 100 - 0.05));
		scale->most_memory = MAX(scale->most_memory, (double)bin.memory_peak);
	}
}

static void draw_cpu(struct pen *pen, struct timeline_bin bin, double most)
{
	if (bin.cpu_count > 0)
		paint_level(pen, STYLE_GRAPH, mean_cpu(bin) / most);
	else
		paint_blank(pen, 1);
}

static void draw_memory(struct pen *pen, struct timeline_bin bin, double most)
{
	if (bin.has_memory)
		paint_level(pen, STYLE_HISTORY, (double)bin.memory_peak / most);
	else
		paint_blank(pen, 1);
}

static void draw_axis(struct pen *pen, struct timeline_bin bin, bool is_shown)
{
	if (is_shown)
		paint(pen, STYLE_STRONG, pen_symbol(pen, "▲", "^"));
	else if (bin.closes_job)
		paint(pen, bin.has_findings ? STYLE_WARNING : STYLE_STRONG,
		      pen_symbol(pen, "■", "#"));
	else if (bin.has_findings)
		paint(pen, STYLE_WARNING, "!");
	else if (bin.follows_gap)
		paint(pen, STYLE_FAINT, pen_symbol(pen, "├", "|"));
	else if (bin.has_samples)
		paint_rule(pen, 1);
	else
		paint_blank(pen, 1);
}

void timeline_draw(struct ui *ui, struct region region)
{
	struct pen cpu = screen_pen(ui, region.y);
	struct pen memory = screen_pen(ui, cpu.y + 1);
	struct pen axis = screen_pen(ui, cpu.y + 2);
	struct timeline_scale scale;

	measure(ui, &scale);

	const size_t shown =
		timeline_cell_at(&scale.timeline, ui->query->interval.now->wall_ns, scale.cells);
	paint_right(&cpu, STYLE_STRONG, "CPU ", scale.margin);
	paint_right(&memory, STYLE_STRONG, scale.is_of_selection ? "PSS " : "Mem ", scale.margin);
	paintf(&axis, STYLE_FAINT, "%s ", scale.first.text);
	for (size_t cell = 0; cell < scale.cells; cell++) {
		const struct timeline_bin bin = timeline_cell(&scale.timeline, cell, scale.cells);

		draw_cpu(&cpu, bin, scale.most_cpu);
		draw_memory(&memory, bin, scale.most_memory);
		draw_axis(&axis, bin, cell == shown);
	}
	paintf(&axis, STYLE_FAINT, " %s", scale.last.text);
	if (scale.timeline.share_read < 1) {
		paint(&cpu, STYLE_WARNING, " reading");
		paintf(&memory, STYLE_WARNING, " %d%%", (int)(scale.timeline.share_read * 100));
	} else if (scale.is_of_selection) {
		paintf(&cpu, STYLE_FAINT, " of %.0f", scale.most_cpu / 100);
		paintf(&memory, STYLE_FAINT, " of %s",
		       units_bytes(scale.most_memory, MEMORY_UNIT_AUTO).text);
	} else {
		paint(&cpu, STYLE_FAINT, " mean");
		paint(&memory, STYLE_FAINT, " peak");
	}
}

int64_t timeline_time_at(struct ui *ui, int x)
{
	struct timeline_scale scale;

	measure(ui, &scale);

	const size_t cell = (size_t)MAX(x - scale.margin, 0);
	return cell < scale.cells ? timeline_cell_start(&scale.timeline, cell, scale.cells)
				  : scale.timeline.last_ns;
}
