/* The charts of a page. They hold only numbers and proctop's own words, and share one time axis. */
#include <math.h>
#include <time.h>

#include "document.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

/* In the units of the picture. */
enum {
	WIDTH = 800,
	LEFT = 52,
	RIGHT = WIDTH - 24,
	TOP = 8,
	PLOT_HEIGHT = 100,
	AXIS_HEIGHT = 18,
	LANE_HEIGHT = 14,
	MOST_TIME_TICKS = 8,
	COLOURS = 5,
};

struct plot {
	struct buffer *out;
	int64_t from_ns;
	int64_t to_ns;
	double top; /* the value at the top */
	int bottom;
};

static int x_of(const struct plot *plot, int64_t wall_ns)
{
	const double share =
		((double)wall_ns - (double)plot->from_ns) / (double)(plot->to_ns - plot->from_ns);

	return LEFT + (int)lround(CLAMP(share, 0, 1) * (RIGHT - LEFT));
}

static int y_of(const struct plot *plot, double value)
{
	return plot->bottom - (int)lround(CLAMP(value / plot->top, 0, 1) * PLOT_HEIGHT);
}

static int64_t time_step_s(int64_t span_s)
{
	static const int64_t steps[] = { 1,   2,   5,	 10,   15,   30,    60,	   120,	 300,
					 600, 900, 1800, 3600, 7200, 10800, 21600, 43200 };
	int64_t step_s = 86400;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (span_s < steps[i] * MOST_TIME_TICKS)
			return steps[i];
	while (span_s >= step_s * MOST_TIME_TICKS)
		step_s *= 2;
	return step_s;
}

/* Ticks fall on round local times. */
static void write_time_axis(const struct plot *plot)
{
	const int64_t span_s = (plot->to_ns - plot->from_ns) / NS_PER_S;
	const int64_t step_s = time_step_s(span_s);
	const time_t from_s = plot->from_ns / NS_PER_S + (plot->from_ns % NS_PER_S > 0);
	struct tm local;

	localtime_r(&from_s, &local);
	for (int64_t at_s = from_s + (step_s - (from_s + local.tm_gmtoff) % step_s) % step_s;
	     at_s <= plot->to_ns / NS_PER_S; at_s += step_s) {
		const int x = x_of(plot, at_s * NS_PER_S);
		const bool has_day = span_s > 86400;
		const struct label label = timestamp_label(
			at_s * NS_PER_S, has_day ? TIMESTAMP_DAY_TIME : TIMESTAMP_TIME);
		/* "Dec 24" of whole days, and "03:00" of whole minutes. */
		const int length = step_s >= 86400 ? 6 : !has_day && step_s >= 60 ? 5 : 31;

		buffer_printf(plot->out,
			      "<path class=\"grid\" d=\"M%d %dV%d\"/>"
			      "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.*s</text>\n",
			      x, TOP, plot->bottom + 3, x, plot->bottom + 14, length, label.text);
	}
}

/* Sizes go by powers of two, and all else by 1, 2 and 5. */
static double value_step(double most, enum unit unit)
{
	if (unit != UNIT_RATIO && unit != UNIT_COUNT)
		return exp2(ceil(log2(MAX(most, 4) / 4)));

	const double least = MAX(most, 0.04) / 4;
	const double power = pow(10, floor(log10(least)));
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void write_value_axis(struct plot *plot, const struct account_result *result, double most,
			     enum unit unit)
{
	const double step = value_step(most, unit);
	const int steps = (int)CLAMP(ceil(most / step - 1e-9), 1, 5);

	plot->top = steps * step;
	for (int i = 0; i <= steps; i++) {
		const int y = y_of(plot, i * step);
		struct label label = figure_text(result, value_of(i * step), unit);

		if (unit == UNIT_RATIO)
			string_printf(label.text, sizeof label.text, "%g", i * step);
		buffer_printf(plot->out,
			      "<path class=\"grid\" d=\"M%d %dH%d\"/>"
			      "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
			      LEFT, y, RIGHT, LEFT - 5, y + 4, label.text);
	}
}

/* -1 for a gap. */
static int y_of_bin(const struct plot *plot, const struct series_bin *bin, bool is_of_peak)
{
	if (bin->covered_s <= 0)
		return -1;
	return y_of(plot, is_of_peak ? bin->peak : bin->sum / bin->covered_s);
}

/* Steps, with a break at each gap. A shade is closed along the bottom. */
static void write_path(const struct plot *plot, const struct time_series *series, bool is_of_peaks,
		       bool is_shade)
{
	int pen_y = -1; /* while the pen is up */

	for (size_t i = 0; i <= series->bin_count; i++) {
		const bool is_end = i == series->bin_count;
		const int x = x_of(plot, is_end ? series->end_ns
						: series->origin_ns + (int64_t)i * series->bin_ns);
		const int y = is_end ? -1 : y_of_bin(plot, &series->bins[i], is_of_peaks);

		if (y == pen_y)
			continue;
		if (pen_y < 0)
			buffer_printf(plot->out, "M%d %d", x, is_shade ? plot->bottom : y);
		else
			buffer_printf(plot->out, "H%d", x);
		if (is_shade || (y >= 0 && pen_y >= 0))
			buffer_printf(plot->out, "V%d", y < 0 ? plot->bottom : y);
		pen_y = y;
	}
}

static struct label class_of(const struct chart *chart, const struct chart_line *line)
{
	struct label name = { "limit" };

	if (line->style != LINE_LIMIT)
		string_printf(name.text, sizeof name.text, "s%d",
			      (int)(line - chart->lines) % COLOURS);
	return name;
}

static void write_legend(struct document *document, const struct chart *chart)
{
	const struct account_result *result = document->result;

	buffer_printf(document->out, "<figcaption><b>%s</b>", chart->title);
	for (const struct chart_line *line = chart->lines; line->style; line++) {
		const struct figure_label *label = series_label(line->id);

		buffer_printf(
			document->out,
			"\n<span><svg viewBox=\"0 0 20 8\"><path class=\"line %s\" d=\"M0 4H20\"/>"
			"</svg>%s <small>%s%s</small></span>",
			class_of(chart, line).text, label->title,
			line->style == LINE_LIMIT ? "" : "peak ",
			figure_text(result, series_peak(&result->series[line->id]), label->unit)
				.text);
	}
	buffer_add(document->out, "</figcaption>\n");
}

static struct plot open_plot(struct document *document, const char *title, int height)
{
	struct plot plot = { document->out, .bottom = TOP + height };

	document_axis(document->result, &plot.from_ns, &plot.to_ns);
	buffer_printf(plot.out,
		      "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s over time\">\n",
		      WIDTH, plot.bottom + AXIS_HEIGHT, title);
	write_time_axis(&plot);
	return plot;
}

void svg_write_chart(struct document *document, const struct chart *chart)
{
	const struct time_series *all = document->result->series;
	const struct chart_line *line = chart->lines;
	double most = 0;

	buffer_add(document->out, "<figure>");
	write_legend(document, chart);

	struct plot plot = open_plot(document, chart->title, PLOT_HEIGHT);
	for (; line->style; line++)
		most = MAX(most, all[line->id].peak);
	write_value_axis(&plot, document->result, most, series_label(chart->lines[0].id)->unit);
	/* The first line matters most, so it is drawn last. */
	while (line > chart->lines) {
		line--;
		if (line->style != LINE_LIMIT) {
			buffer_printf(plot.out, "<path class=\"shade %s\" d=\"",
				      class_of(chart, line).text);
			write_path(&plot, &all[line->id], true, true);
			buffer_add(plot.out, "\"/>");
		}
		buffer_printf(plot.out, "<path class=\"line %s\" d=\"", class_of(chart, line).text);
		write_path(&plot, &all[line->id], line->style != LINE_MEAN, false);
		buffer_add(plot.out, "\"/>\n");
	}
	buffer_add(plot.out, "</svg></figure>\n");
}

void svg_write_findings(struct document *document, size_t count)
{
	buffer_add(document->out, "<figure>");

	const struct plot plot = open_plot(document, "Findings", (int)count * LANE_HEIGHT);
	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = &document->result->findings.items[i];
		const int x = MIN(x_of(&plot, finding->since_wall_ns), RIGHT - 4);
		const int y = TOP + (int)i * LANE_HEIGHT;

		buffer_printf(
			plot.out,
			"<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%zu</text>"
			"<rect class=\"mark\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"8\"/>\n",
			LEFT - 5, y + 10, i + 1, x, y + 2,
			MAX(x_of(&plot, finding->seen_wall_ns) - x, 4));
	}
	buffer_add(plot.out, "</svg></figure>\n");
}
