/* The node in four lines: load and tasks, CPUs, memory, and I/O with pressure. */
#include <math.h>
#include <string.h>

#include "draw.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

enum {
	EACH_CPU_CELLS = 26,
	WIDEST_METER = 64,
	LABEL_CELLS = 15,
};

static struct value figure(const struct ui *ui, enum figure figure)
{
	const struct query_host *node = ui_chosen_host(ui);
	struct value value = (node ? &node->summary : &ui->query->summary)->figures[figure];

	/* The first line says once that nodes are missing. */
	if (!node && ui->query->interval.lacks_hosts && value.status == STATUS_PARTIAL)
		value.status = STATUS_OK;
	return value;
}

static const struct interval *interval_shown(const struct ui *ui)
{
	return ui_chosen_host(ui) ? &ui_chosen_host(ui)->interval : &ui->query->interval;
}

static struct label percent_label(const struct ui *ui, struct value value)
{
	return value_label(value, UNIT_INTEGER, ui->spec);
}

/* A faint word and its value, whole or not at all. */
static void put(struct pen *pen, const char *word, struct label label, enum style style)
{
	const enum charset charset = pen->palette->charset;

	if (utf8_cells(span_of(word), charset) + utf8_cells(span_of(label.text), charset) >
	    pen_room(pen)) {
		pen->x = pen->right;
		return;
	}
	paint(pen, STYLE_FAINT, word);
	paint(pen, style, label.text);
}

static void put_figure(const struct ui *ui, struct pen *pen, const char *word, enum figure which,
		       enum unit unit)
{
	put(pen, word, value_label(figure(ui, which), unit, ui->spec), STYLE_PLAIN);
}

static void put_share(const struct ui *ui, struct pen *pen, const char *word, enum figure which,
		      double alarming)
{
	put(pen, word, percent_label(ui, figure(ui, which)),
	    figure(ui, which).number >= alarming ? STYLE_BAD : STYLE_PLAIN);
}

static struct label refresh_label(const struct ui *ui, int64_t late_ns)
{
	const bool is_past = ui->query->interval.is_past;
	struct label label;

	if (late_ns)
		string_printf(label.text, sizeof label.text, is_past ? "reading %s" : "%s late",
			      units_duration(seconds(late_ns)).text);
	else if (ui->seeker.is_at_end || ui->is_paused)
		string_printf(label.text, sizeof label.text, "%s%s",
			      seek_is_in_live_past(ui) ? "past, " : "",
			      ui->seeker.is_at_end ? "end" : "paused");
	else
		string_printf(label.text, sizeof label.text, "%s%s", is_past ? "replay " : "",
			      units_delay(ui->spec->delay_ns).text);
	return label;
}

static void draw_clock(const struct ui *ui, struct pen *pen)
{
	const struct snapshot *now = ui->query->interval.now;
	const int64_t waited_ns = ui->asked_ns ? clock_now_ns() - ui->asked_ns : 0;
	const int64_t late_ns = waited_ns > 2 * NS_PER_S ? waited_ns : 0;
	const struct label pace = refresh_label(ui, late_ns);
	const enum timestamp_form form =
		ui->source->is_recorded ? TIMESTAMP_IN_FULL : TIMESTAMP_TIME;
	const struct label time =
		now ? timestamp_label(now->wall_ns, form) : (struct label){ "        " };
	struct pen corner = *pen;

	corner.x = MAX(pen->right - (int)(strlen(pace.text) + strlen(time.text)) - 2, 0);
	pen->right = corner.x - 1;
	paint(&corner,
	      ui->is_paused || late_ns || ui->query->interval.is_past ? STYLE_BAD : STYLE_FAINT,
	      pace.text);
	paintf(&corner, STYLE_PLAIN, "  %s", time.text);
}

static void put_count(const struct ui *ui, struct pen *pen, enum figure which, const char *noun,
		      enum style style)
{
	const struct label count = value_label(figure(ui, which), UNIT_INTEGER, ui->spec);
	const char *lead = which == FIGURE_PROCESSES ? "  " : ", ";

	if (utf8_cells(span_of(count.text), CHARSET_ASCII) +
		    utf8_cells(span_of(noun), CHARSET_ASCII) + 3 >
	    pen_room(pen))
		return;
	put(pen, lead, count, style);
	paintf(pen, STYLE_FAINT, " %s", noun);
}

static struct label load_label(const struct ui *ui, enum figure which)
{
	const struct value load = figure(ui, which);

	return value_label(load, load.number < 100 ? UNIT_PERCENT : UNIT_INTEGER, ui->spec);
}

static void draw_host(const struct ui *ui, struct pen *pen)
{
	const struct interval *interval = interval_shown(ui);
	struct span host = span_of(interval->now ? interval->now->host : "");

	host = interval->host ? span_of(text_chars(interval->host->name)) : span_cut(&host, '.');
	paint_span(pen, STYLE_STRONG, utf8_fit(host, pen_room(pen) / 4, ui->spec->charset));
	put_figure(ui, pen, pen->x ? "  up " : "up ", FIGURE_UPTIME, UNIT_SECONDS);
	put(pen, "  load ", load_label(ui, FIGURE_LOAD_1), STYLE_PLAIN);
	put(pen, " ", load_label(ui, FIGURE_LOAD_5), STYLE_PLAIN);
	put(pen, " ", load_label(ui, FIGURE_LOAD_15), STYLE_PLAIN);
}

static void draw_tasks(const struct ui *ui, struct pen pen)
{
	draw_clock(ui, &pen);
	if (ui_has_several_hosts(ui) && !ui_chosen_host(ui)) {
		hosts_draw_count(ui, &pen);
		put(&pen, "  load ", load_label(ui, FIGURE_LOAD_1), STYLE_PLAIN);
	} else {
		draw_host(ui, &pen);
	}
	put_count(ui, &pen, FIGURE_PROCESSES, pen_room(&pen) < 28 ? "procs" : "processes",
		  STYLE_PLAIN);
	put_count(ui, &pen, FIGURE_RUNNING, "running", STYLE_PLAIN);
	if (figure(ui, FIGURE_UNINTERRUPTIBLE).number > 0)
		put_count(ui, &pen, FIGURE_UNINTERRUPTIBLE, "in D", STYLE_BAD);
	if (figure(ui, FIGURE_ZOMBIES).number > 0)
		put_count(ui, &pen, FIGURE_ZOMBIES, "zombie", STYLE_WARNING);
	if (ui->width >= 100)
		put_count(ui, &pen, FIGURE_THREADS, "threads", STYLE_PLAIN);
}

/* A cell for several CPUs shows their mean, but is never flat while one of them is full. */
static void draw_levels(const struct interval *interval, struct pen *pen, size_t count)
{
	const size_t per_cell = (count - 1) / (size_t)MAX(pen_room(pen), 1) + 1;

	for (size_t first = 0; first < count; first += per_cell) {
		const size_t end = MIN(first + per_cell, count);
		double sum = 0;
		double most = 0;

		for (size_t i = first; i < end; i++) {
			const double busy = summary_cpu_load(interval, i).busy.number / 100;

			sum += busy;
			most = fmax(most, busy);
		}
		paint_level(pen, STYLE_GRAPH, fmax(sum / (double)(end - first), most / 6));
	}
}

static void draw_strip(const struct ui *ui, struct pen pen)
{
	const struct interval *interval = interval_shown(ui);
	const size_t count = summary_cpu_count(interval);
	const int cells = count ? (pen_room(&pen) + 1) / (int)count : 0;

	if (ui_has_several_hosts(ui) && !ui_chosen_host(ui))
		hosts_draw_strip(ui, pen);
	if (!count || !value_is_known(figure(ui, FIGURE_CPU)))
		return;
	if (cells < LEAST_CELLS_PER_BAR) {
		draw_levels(interval, &pen, count);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		paint_bar(&pen, STYLE_GRAPH, summary_cpu_load(interval, i).busy.number / 100, 0,
			  cells - 1);
		paint_blank(&pen, 1);
	}
}

static bool has_hugetlb_pool(const struct ui *ui)
{
	return figure(ui, FIGURE_HUGETLB_TOTAL).number > 0;
}

/* Both meters have one width, and leave room for the figures beside them. */
static int meter_cells(const struct ui *ui)
{
	const int least_room = has_hugetlb_pool(ui) ? 50 : 46;

	return CLAMP(ui->width - LABEL_CELLS - (ui->width < 110 ? least_room : 62), 9,
		     WIDEST_METER);
}

static void draw_cpus(const struct ui *ui, struct pen pen)
{
	struct pen label = pen_take(&pen, LABEL_CELLS);
	const struct value unseen = figure(ui, FIGURE_CPU_UNACCOUNTED);
	const bool has_unseen =
		unseen.number >= 2 && unseen.number * figure(ui, FIGURE_CPUS).number >= 10;

	paint(&label, STYLE_STRONG, "CPU ");
	paintf(&label, STYLE_PLAIN, "%s%s", percent_label(ui, figure(ui, FIGURE_CPU)).text,
	       value_is_known(figure(ui, FIGURE_CPU)) ? "%" : "");
	if (figure(ui, FIGURE_CPUS).number < 1000)
		put_figure(ui, &label, " of ", FIGURE_CPUS, UNIT_INTEGER);
	draw_strip(ui, pen_take(&pen, meter_cells(ui)));
	put_share(ui, &pen, "  user ", FIGURE_CPU_USER, INFINITY);
	put_share(ui, &pen, ui->width < 110 ? "  sys " : "  system ", FIGURE_CPU_SYSTEM, INFINITY);
	put_share(ui, &pen, "  iowait ", FIGURE_CPU_IOWAIT, 20);
	if (!has_unseen || figure(ui, FIGURE_CPU_STEAL).number >= 0.5 || ui->width >= 110)
		put_share(ui, &pen, "  steal ", FIGURE_CPU_STEAL, 10);
	if (has_unseen)
		put(&pen, "  unseen ", percent_label(ui, unseen), STYLE_WARNING);
}

static void draw_memory(const struct ui *ui, struct pen pen)
{
	const struct value total = figure(ui, FIGURE_MEM_TOTAL);
	const struct value used = figure(ui, FIGURE_MEM_USED);
	const double cache =
		figure(ui, FIGURE_MEM_AVAILABLE).number - figure(ui, FIGURE_MEM_FREE).number;

	paint(&pen, STYLE_STRONG, "Mem ");
	put_figure(ui, &pen, "", FIGURE_MEM_USED, UNIT_MEMORY);
	put_figure(ui, &pen, "/", FIGURE_MEM_TOTAL, UNIT_MEMORY);
	paint_blank(&pen, MAX(LABEL_CELLS - pen.x, 1));

	struct pen meter = pen_take(&pen, meter_cells(ui));
	if (value_is_known(used))
		paint_bar(&meter, used.number > 0.9 * total.number ? STYLE_BAD : STYLE_GRAPH,
			  used.number / total.number, fmax(cache, 0) / total.number,
			  pen_room(&meter));
	put_figure(ui, &pen, "  available ", FIGURE_MEM_AVAILABLE, UNIT_MEMORY);
	if (has_hugetlb_pool(ui)) {
		put_figure(ui, &pen, "  huge ", FIGURE_HUGETLB_USED, UNIT_MEMORY);
		put_figure(ui, &pen, "/", FIGURE_HUGETLB_TOTAL, UNIT_MEMORY);
	}
	if (value_is_known(figure(ui, FIGURE_SWAP_TOTAL)) &&
	    figure(ui, FIGURE_SWAP_TOTAL).number == 0) {
		put(&pen, "  swap ", (struct label){ "none" }, STYLE_PLAIN);
		return;
	}
	put_figure(ui, &pen, "  swap ", FIGURE_SWAP_USED, UNIT_MEMORY);
	put_figure(ui, &pen, "/", FIGURE_SWAP_TOTAL, UNIT_MEMORY);
}

static void put_rate(const struct ui *ui, struct pen *pen, const char *word, enum figure which)
{
	struct label label = value_label(figure(ui, which), UNIT_BYTE_RATE, ui->spec);

	if (figure(ui, which).number >= 0.5)
		string_append(label.text, sizeof label.text, "/s");
	put(pen, word, label, STYLE_PLAIN);
}

static void draw_io(const struct ui *ui, struct pen pen)
{
	paint(&pen, STYLE_STRONG, "Disk");
	put_rate(ui, &pen, " r ", FIGURE_DISK_READ);
	put_rate(ui, &pen, " w ", FIGURE_DISK_WRITE);
	paint_blank(&pen, MAX(22 - pen.x, 2));
	paint(&pen, STYLE_STRONG, "Net");
	put_rate(ui, &pen, " in ", FIGURE_NET_IN);
	put_rate(ui, &pen, " out ", FIGURE_NET_OUT);
	paint_blank(&pen, MAX(48 - pen.x, 2));
	if (!value_is_known(figure(ui, FIGURE_PRESSURE_CPU)) || pen_room(&pen) < 15)
		return;
	paint(&pen, STYLE_STRONG, "Pressure");
	put_share(ui, &pen, " cpu ", FIGURE_PRESSURE_CPU, 50);
	put_share(ui, &pen, " mem ", FIGURE_PRESSURE_MEMORY, 10);
	put_share(ui, &pen, " io ", FIGURE_PRESSURE_IO, 20);
}

int each_cpu_rows(const struct ui *ui, int most)
{
	const size_t count = ui->spec->shows_each_cpu ? summary_cpu_count(interval_shown(ui)) : 0;

	return count ? MIN(((int)count - 1) / MAX(ui->width / EACH_CPU_CELLS, 1) + 1, most) : 0;
}

void each_cpu_draw(struct ui *ui, struct region region)
{
	const int count = (int)summary_cpu_count(interval_shown(ui));
	const int per_line = (count - 1) / region.rows + 1;
	const int cells = MAX(ui->width / per_line, 10);

	for (int i = 0; i < count; i++) {
		const struct cpu_load load = summary_cpu_load(interval_shown(ui), (size_t)i);
		struct pen line = screen_pen(ui, region.y + i % region.rows);

		pen_take(&line, i / region.rows * cells);
		struct pen pen = pen_take(&line, cells - 1);
		paintf(&pen, STYLE_FAINT, "%3d ", load.number);
		paint_right(&pen, STYLE_PLAIN, percent_label(ui, load.busy).text, 3);
		paint(&pen, STYLE_FAINT, value_is_known(load.busy) ? "% " : "  ");
		paint_bar(&pen, STYLE_GRAPH, load.busy.number / 100, 0, pen_room(&pen));
	}
}

void header_draw(struct ui *ui, struct region region)
{
	static void (*const lines[])(const struct ui *, struct pen) = { draw_tasks, draw_cpus,
									draw_memory, draw_io };

	for (int i = 0; i < region.rows; i++)
		lines[i](ui, screen_pen(ui, region.y + i));
}
