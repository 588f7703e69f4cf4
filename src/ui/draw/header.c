/*
 * The node in four lines: load and tasks, CPUs, memory, and I/O with pressure. Each figure has a
 * field of its own, so that none moves when another gains a digit.
 */
#include "header.h"

#include <math.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/query/cell.h"

enum {
	WIDEST_METER = 64,
	LEAST_METER = 9,
	ROOMY_CELLS = 100, /* for whole words, and every figure */
	PERCENT_CELLS = 3,
	SIZE_CELLS = 4,
	RATE_CELLS = 6,
	SENSOR_CELLS = 14,
};

/* A line that is being drawn. */
struct header_line {
	const struct ui *ui;
	struct pen pen;
	bool is_roomy;
};

struct value header_figure(const struct ui *ui, enum figure figure)
{
	const struct query_host *node = ui_chosen_host(ui);
	struct value value = (node ? &node->summary : &ui->query->summary)->figures[figure];

	/* The first line says once that nodes are missing. */
	if (!node && ui->query->interval.lacks_hosts && value.status == STATUS_PARTIAL)
		value.status = STATUS_OK;
	return value;
}

const struct interval *header_interval(const struct ui *ui)
{
	return ui_chosen_host(ui) ? &ui_chosen_host(ui)->interval : &ui->query->interval;
}

static struct value figure(const struct header_line *line, enum figure which)
{
	return header_figure(line->ui, which);
}

static struct label label_of(const struct header_line *line, enum figure which, enum unit unit)
{
	return value_label(figure(line, which), unit, line->ui->spec);
}

static bool shows_several_hosts(const struct ui *ui)
{
	return ui_has_several_hosts(ui) && !ui_chosen_host(ui);
}

static int cells_of(const struct header_line *line, const char *text)
{
	return utf8_cells(span_of(text), line->pen.palette->charset);
}

/* What is too long ends the line, so that nothing is shown in part. */
static bool has_room_for(struct header_line *line, int cells)
{
	if (cells > pen_room(&line->pen))
		line->pen.x = line->pen.right;
	return pen_room(&line->pen) > 0;
}

/* A word, and its value at the left of a field of `cells`. */
static void put_styled(struct header_line *line, enum style word_style, const char *word,
		       enum style style, struct label label, int cells)
{
	if (!has_room_for(line, cells_of(line, word) + cells_of(line, label.text)))
		return;
	paint(&line->pen, word_style, word);
	paint(&line->pen, style, label.text);
	paint_blank(&line->pen, cells - cells_of(line, label.text));
}

static void put(struct header_line *line, const char *word, struct label label, int cells)
{
	put_styled(line, STYLE_FAINT, word, STYLE_PLAIN, label, cells);
}

static void put_share(struct header_line *line, const char *word, enum figure which,
		      double alarming)
{
	put_styled(line, STYLE_FAINT, word,
		   figure(line, which).number >= alarming ? STYLE_BAD : STYLE_PLAIN,
		   label_of(line, which, UNIT_INTEGER), PERCENT_CELLS);
}

/* "1.7G/24G", with the slash in a fixed place. */
static void put_part_of(struct header_line *line, const char *word, enum figure part,
			enum figure whole)
{
	const struct label used = label_of(line, part, UNIT_MEMORY);
	const struct label total = label_of(line, whole, UNIT_MEMORY);
	const int cells =
		MAX(MAX(cells_of(line, used.text), cells_of(line, total.text)), SIZE_CELLS);

	if (!has_room_for(line, cells_of(line, word) + cells + 1 + cells_of(line, total.text)))
		return;
	paint(&line->pen, STYLE_FAINT, word);
	paint_right(&line->pen, STYLE_PLAIN, used.text, cells);
	put(line, "/", total, 0);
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

/* A number at the right of a field of `cells`, and what it counts. */
static void put_count(struct header_line *line, enum figure which, int cells, const char *noun,
		      enum style style)
{
	const struct label count = label_of(line, which, UNIT_INTEGER);

	cells = 1 + MAX(cells, cells_of(line, count.text));
	if (cells + cells_of(line, noun) > pen_room(&line->pen))
		return;
	paint_right(&line->pen, style, count.text, cells);
	paint(&line->pen, STYLE_FAINT, noun);
}

static void put_load(struct header_line *line, const char *word, enum figure which)
{
	put(line, word,
	    label_of(line, which, figure(line, which).number < 99.95 ? UNIT_PERCENT : UNIT_INTEGER),
	    4);
}

static void draw_host(struct header_line *line)
{
	const struct interval *interval = header_interval(line->ui);
	struct span host = span_of(interval->now ? interval->now->host : "");

	host = interval->host ? span_of(text_chars(interval->host->name)) : span_cut(&host, '.');
	paint_span(&line->pen, STYLE_STRONG,
		   utf8_fit(host, line->ui->width / 5, line->ui->spec->charset));
	put(line, line->pen.x ? "  up " : "up ", label_of(line, FIGURE_UPTIME, UNIT_SECONDS), 6);
	put_load(line, " load ", FIGURE_LOAD_1);
	put_load(line, " ", FIGURE_LOAD_5);
	put_load(line, " ", FIGURE_LOAD_15);
}

static void draw_tasks(struct header_line *line)
{
	const int running_cells = figure(line, FIGURE_CPUS).number < 10 ? 2 : 3;
	const bool has_stuck = figure(line, FIGURE_UNINTERRUPTIBLE).number > 0;

	draw_clock(line->ui, &line->pen);
	if (shows_several_hosts(line->ui)) {
		hosts_draw_count(line->ui, &line->pen);
		put_load(line, "  load ", FIGURE_LOAD_1);
	} else {
		draw_host(line);
	}
	put_count(line, FIGURE_PROCESSES, 4, line->is_roomy ? " processes" : " procs", STYLE_PLAIN);
	if (line->is_roomy)
		put_count(line, FIGURE_THREADS, 5, " threads", STYLE_PLAIN);
	/* On a node in trouble, the stuck matter more than the running. */
	if (!has_stuck || pen_room(&line->pen) >= running_cells + (int)strlen("  running 99 in D"))
		put_count(line, FIGURE_RUNNING, running_cells, " running", STYLE_PLAIN);
	if (has_stuck)
		put_count(line, FIGURE_UNINTERRUPTIBLE, 2, " in D", STYLE_BAD);
	if (figure(line, FIGURE_ZOMBIES).number > 0)
		put_count(line, FIGURE_ZOMBIES, 2, " zombie", STYLE_WARNING);
}

static bool has_hugetlb_pool(const struct header_line *line)
{
	return figure(line, FIGURE_HUGETLB_TOTAL).number > 0;
}

/* Both meters begin and end in the same columns, and leave room for the figures beside them. */
static struct pen take_meter(struct header_line *line)
{
	const int start = (int)strlen("CPU 100% of  ") +
			  MAX(snprintf(NULL, 0, "%.0f", figure(line, FIGURE_CPUS).number), 1);
	const int figure_cells = line->is_roomy ? 62 : has_hugetlb_pool(line) ? 48 : 45;

	paint_blank(&line->pen, MAX(start - line->pen.x, 1));
	return pen_take(&line->pen,
			CLAMP(pen_room(&line->pen) - figure_cells, LEAST_METER, WIDEST_METER));
}

static bool is_sensed(struct value value)
{
	return value_is_known(value) || value.status == STATUS_BLOCKED;
}

static void put_sensors(struct header_line *line)
{
	const struct value mhz = figure(line, FIGURE_CPU_MHZ);
	const struct value celsius = figure(line, FIGURE_CPU_CELSIUS);
	const int end = line->pen.x + SENSOR_CELLS;

	if (mhz.status == STATUS_BLOCKED)
		put(line, " sensors ", label_of(line, FIGURE_CPU_MHZ, UNIT_INTEGER), 0);
	if (value_is_known(mhz))
		put(line, " ", units_fixed(mhz.number / 1000, true, "GHz"), 0);
	if (value_is_known(celsius))
		put(line, "  ",
		    units_fixed(celsius.number, false, pen_symbol(&line->pen, "°C", "C")), 0);
	paint_blank(&line->pen, end - line->pen.x);
}

/* A machine with sensors is seldom a virtual one, so they take the place of steal time. */
static void put_steal_or_sensors(struct header_line *line)
{
	if (figure(line, FIGURE_CPU_STEAL).number < 0.5 &&
	    (is_sensed(figure(line, FIGURE_CPU_MHZ)) ||
	     is_sensed(figure(line, FIGURE_CPU_CELSIUS)))) {
		put_sensors(line);
		return;
	}
	put_share(line, " steal ", FIGURE_CPU_STEAL, 10);
	paint_blank(&line->pen, SENSOR_CELLS - (int)strlen(" steal 100"));
}

static void draw_cpu_figures(struct header_line *line)
{
	const struct value unaccounted = figure(line, FIGURE_CPU_UNACCOUNTED);
	const bool has_unaccounted = unaccounted.number >= 2 &&
				     unaccounted.number * figure(line, FIGURE_CPUS).number >= 10;

	/* These two words are the key to the meters' colours. */
	put_styled(line, STYLE_GRAPH, "  user ", STYLE_PLAIN,
		   label_of(line, FIGURE_CPU_USER, UNIT_INTEGER), PERCENT_CELLS);
	put_styled(line, STYLE_GRAPH_SECOND, line->is_roomy ? " system " : " sys ", STYLE_PLAIN,
		   label_of(line, FIGURE_CPU_SYSTEM, UNIT_INTEGER), PERCENT_CELLS);
	put_share(line, " iowait ", FIGURE_CPU_IOWAIT, 20);
	if (line->is_roomy || !has_unaccounted ||
	    figure(line, FIGURE_CPU_STEAL).number > unaccounted.number)
		put_steal_or_sensors(line);
	if (has_unaccounted)
		put(line, " unaccounted ", label_of(line, FIGURE_CPU_UNACCOUNTED, UNIT_INTEGER), 0);
}

static void draw_cpus(struct header_line *line)
{
	const struct value busy = figure(line, FIGURE_CPU);
	struct label percent = label_of(line, FIGURE_CPU, UNIT_INTEGER);

	string_append(percent.text, sizeof percent.text, "%s", value_is_known(busy) ? "%" : "");
	paint(&line->pen, STYLE_STRONG, "CPU ");
	paint_right(&line->pen, STYLE_PLAIN, percent.text, PERCENT_CELLS + 1);
	put(line, " of ", label_of(line, FIGURE_CPUS, UNIT_INTEGER), 0);

	const struct pen meter = take_meter(line);
	if (shows_several_hosts(line->ui))
		hosts_draw_strip(line->ui, meter);
	else if (value_is_known(busy))
		cpu_strip_draw(header_interval(line->ui), meter);
	draw_cpu_figures(line);
}

static void draw_memory(struct header_line *line)
{
	const struct value total = figure(line, FIGURE_MEM_TOTAL);
	const struct value used = figure(line, FIGURE_MEM_USED);
	const struct value swap = figure(line, FIGURE_SWAP_TOTAL);
	const double cache =
		figure(line, FIGURE_MEM_AVAILABLE).number - figure(line, FIGURE_MEM_FREE).number;

	paint(&line->pen, STYLE_STRONG, "Mem");
	put_part_of(line, " ", FIGURE_MEM_USED, FIGURE_MEM_TOTAL);

	struct pen meter = take_meter(line);
	if (value_is_known(used))
		paint_bar(&meter, used.number > 0.9 * total.number ? STYLE_BAD : STYLE_GRAPH_THIRD,
			  used.number / total.number, fmax(cache, 0) / total.number,
			  pen_room(&meter));
	put(line, "  available ", label_of(line, FIGURE_MEM_AVAILABLE, UNIT_MEMORY), SIZE_CELLS);
	if (has_hugetlb_pool(line))
		put_part_of(line, "  huge ", FIGURE_HUGETLB_USED, FIGURE_HUGETLB_TOTAL);
	if (value_is_known(swap) && swap.number == 0)
		put(line, "  swap ", (struct label){ "none" }, 0);
	else
		put_part_of(line, "  swap ", FIGURE_SWAP_USED, FIGURE_SWAP_TOTAL);
}

static void put_rate(struct header_line *line, const char *word, enum figure which)
{
	put(line, word, value_label_with_unit(figure(line, which), UNIT_BYTE_RATE, line->ui->spec),
	    RATE_CELLS);
}

static void put_heading(struct header_line *line, const char *heading)
{
	if (has_room_for(line, (int)strlen(heading) + (int)strlen(" cpu 0")))
		paint(&line->pen, STYLE_STRONG, heading);
}

static void draw_io(struct header_line *line)
{
	put_heading(line, "Disk");
	put_rate(line, line->is_roomy ? " read " : " r ", FIGURE_DISK_READ);
	put_rate(line, line->is_roomy ? "  write " : " w ", FIGURE_DISK_WRITE);
	put_heading(line, line->is_roomy ? "   Net" : "  Net");
	put_rate(line, " in ", FIGURE_NET_IN);
	put_rate(line, line->is_roomy ? "  out " : " out ", FIGURE_NET_OUT);
	if (!value_is_known(figure(line, FIGURE_PRESSURE_CPU)))
		return;
	put_heading(line, line->is_roomy ? "   Pressure" : " Pressure");
	put_share(line, " cpu ", FIGURE_PRESSURE_CPU, 50);
	put_share(line, " mem ", FIGURE_PRESSURE_MEMORY, 10);
	put_share(line, " io ", FIGURE_PRESSURE_IO, 20);
}

/* A new line goes here, and into HEADER_ROWS in layout.c. */
void header_draw(struct ui *ui, struct region region)
{
	static void (*const painters[])(struct header_line *) = { draw_tasks, draw_cpus,
								  draw_memory, draw_io };
	const int cells = ui->width - node_graphs_cells(ui, region.rows);

	for (int i = 0; i < MIN(region.rows, (int)ARRAY_SIZE(painters)); i++) {
		struct header_line line = { ui, screen_pen(ui, region.y + i),
					    cells >= ROOMY_CELLS };

		line.pen.right = cells;
		painters[i](&line);
	}
	node_graphs_draw(ui, region);
}
