/* What the profile view draws around its table. */
#include <string.h>

#include "draw.h"

enum {
	PROGRESS_CELLS = 24
};

static void describe_target(const struct ui *ui, char *out, size_t size)
{
	const struct spec *spec = ui->spec;
	const struct selection *selection = &spec->selection;

	if (ui_shows_perf_data(ui))
		utf8_clean(span_of(strcmp(spec->profile.file, "-") ? spec->profile.file : "(pipe)"),
			   out, size);
	else if (spec->profile.target.has_row)
		string_printf(out, size, "%s", ui->profiling.target);
	else if (selection_narrows(selection))
		string_printf(out, size, "The selected processes");
	else
		string_printf(out, size,
			      selection->cpus.count ? "The selected CPUs" : "All processes");
}

static void draw_trail(const struct ui *ui, struct pen pen)
{
	const struct profile_spec *profile = &ui->spec->profile;
	const char *step = pen_symbol(&pen, " › ", " > ");
	char trail[PATH_MAX];

	describe_target(ui, trail, sizeof trail);
	if (profile->group.is_set)
		string_append(trail, sizeof trail, "%s%s", step, ui->profiling.group.name);
	if (profile->function.is_set && !ui->flame.is_shown)
		string_append(trail, sizeof trail, "%s%s", step, ui->profiling.function.name);
	paint_blank(&pen, 1);
	paint_tail(&pen, STYLE_STRONG, span_of(trail));
}

static void draw_progress(const struct profile *profile, struct pen pen)
{
	paintf(&pen, STYLE_PLAIN, "Reading %4s ",
	       units_bytes((double)profile->bytes_read, MEMORY_UNIT_AUTO).text);
	if (!profile->bytes_in_all)
		return;
	paint_bar(&pen, STYLE_GRAPH, profile_progress(profile), 0, PROGRESS_CELLS);
	paintf(&pen, STYLE_PLAIN, " %.0f%%", 100 * profile_progress(profile));
}

void profile_caption_draw(struct ui *ui, struct region region)
{
	const struct profile *profile = query_profile(ui->query);
	const bool shows_bar = profile && profile->is_loading && profile->bytes_in_all;
	struct pen pen = screen_pen(ui, region.y);
	struct buffer figures = { 0 };

	query_describe_profile(ui->query, &figures);
	if (profile && profile->is_loading)
		buffer_add(&figures, ", reading on");

	const struct span text = figures.failed ? span_of("out of memory") : buffer_span(&figures);
	const int cells = shows_bar ? (int)strlen("Reading 100M  100%") + PROGRESS_CELLS
				    : utf8_cells(text, ui->spec->charset);
	struct pen trail = pen_take(&pen, MAX(pen_room(&pen) - cells, pen_room(&pen) / 4));
	trail.right--;
	draw_trail(ui, trail);
	if (shows_bar)
		draw_progress(profile, pen);
	else
		paint_cut(&pen, profile && profile->lost ? STYLE_WARNING : STYLE_FAINT, text);
	buffer_free(&figures);
}

void profile_draw_empty(const struct ui *ui, struct pen *pen)
{
	const struct profile *profile = query_profile(ui->query);

	if (query_profile_absence(ui->query))
		paint(pen, STYLE_PLAIN, " There is no profile of these rows.");
	else if (profile && profile->refusal)
		paintf(pen, STYLE_PLAIN, " Cannot sample: %s.", refusal_summary(profile->refusal));
	else if (!profile || profile->is_loading)
		paint(pen, STYLE_FAINT, ui_shows_perf_data(ui) ? " Reading..." : " Sampling...");
	else if (ui_shows_perf_data(ui))
		paint(pen, STYLE_FAINT, " No samples.");
	else
		paint(pen, STYLE_FAINT, " No samples yet: only what runs on a CPU is sampled.");
}
