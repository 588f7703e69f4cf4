/* What the profile view draws around its table. */
#include <string.h>

#include "ui/state/state.h"

enum {
	PROGRESS_CELLS = 24
};

static void describe_target(const struct ui *ui, char *out, size_t size)
{
	const struct spec *spec = ui->spec;
	const struct selection *selection = &spec->selection;

	if (profiling_is_of_file(ui))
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
	if (profile->function.is_set && !ui->profiling.flame.is_shown)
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

void profile_draw_caption(const struct ui *ui)
{
	const struct profile *profile = query_profile(ui->query);
	const bool shows_bar = profile && profile->is_loading && profile->bytes_in_all;
	struct pen pen = screen_pen(ui, ui->screen_layout.caption.y);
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
		paint(pen, STYLE_FAINT, profiling_is_of_file(ui) ? " Reading..." : " Sampling...");
	else if (profiling_is_of_file(ui))
		paint(pen, STYLE_FAINT, " No samples.");
	else
		paint(pen, STYLE_FAINT, " No samples yet: only what runs on a CPU is sampled.");
}

static const char *enter_word(const struct ui *ui)
{
	if (ui->profiling.flame.is_shown)
		return "Zoom";
	return spec_grouping(ui->spec) == GROUP_NONE ? "Callers" : "Functions";
}

void profile_draw_keys(struct ui *ui, struct pen *pen)
{
	const bool is_of_file = profiling_is_of_file(ui);
	const struct {
		int key;
		const char *name;
		const char *word;
	} keys[] = {
		{ '\n', "Enter", enter_word(ui) },
		{ 'F', "F", ui->profiling.flame.is_shown ? "Table" : "Flames" },
		{ 'g', "g", "Group" },
		{ is_of_file ? 'E' : 'z', is_of_file ? "E" : "z", is_of_file ? "Event" : "Reset" },
		{ KEY_ESCAPE, "Esc", "Back" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if ((size_t)pen_room(pen) <
		    strlen(keys[i].name) + strlen(keys[i].word) + strlen("   F10 Quit"))
			return;
		keys_draw_key(ui, pen, keys[i].key, keys[i].name, keys[i].word);
	}
}
