/* The line of keys at the bottom. A click on one presses it. */
#include <string.h>

#include "draw.h"

enum {
	WIDTH_FOR_ALL_KEYS = 128 /* the time keys and the function keys */
};

struct bar_key {
	int key;
	const char *name;
	const char *word; /* empty for the first of a pair; NULL to leave the key out */
};

static void draw_key(struct ui *ui, struct pen *pen, struct bar_key key)
{
	const int left = pen->x;

	paint(pen, STYLE_ACCENT, key.name);
	paint_blank(pen, 1);
	paint(pen, STYLE_PLAIN, key.word);
	screen_add_hotspot(ui, pen, left, HOTSPOT_KEY, key.key);
	paint_blank(pen, key.word[0] ? 2 : 0);
}

static void draw_time_keys(struct ui *ui, struct pen *pen)
{
	const struct bar_key keys[] = {
		{ 'Z', "Z", ui->is_paused ? "Play" : "Pause" },
		{ '[', "[", "" },
		{ ']', "]", "Sample" },
		{ '{', "{", "" },
		{ '}', "}", "Minute" },
		{ 'b', "b", "Go to" },
		{ KEY_ESCAPE, "Esc", seek_is_in_live_past(ui) && !ui->depth ? "Now" : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys) && keys[i].word; i++) {
		if (keys[i].key != ']' && keys[i].key != '}' &&
		    pen_room(pen) < (int)strlen("{ } Minute  F10 Quit"))
			return;
		draw_key(ui, pen, keys[i]);
	}
}

static const char *enter_word(const struct ui *ui)
{
	if (ui->flame.is_shown)
		return "Zoom";
	return spec_grouping(ui->spec) == GROUP_NONE ? "Callers" : "Functions";
}

static void draw_profile_keys(struct ui *ui, struct pen *pen)
{
	const struct profile_event *event = query_profile_event(ui->query);
	const struct bar_key keys[] = {
		{ '\n', "Enter", enter_word(ui) },
		{ 'F', "F", ui->flame.is_shown ? "Table" : "Flames" },
		{ 'y', "y",
		  event && event->is_python		      ? "Native"
		  : ui->spec->profile.frames == FRAMES_NATIVE ? "Python"
							      : NULL },
		{ 'g', "g", "Group" },
		ui_shows_perf_data(ui) ? (struct bar_key){ 'E', "E", "Event" }
				       : (struct bar_key){ 'z', "z", "Reset" },
		{ KEY_ESCAPE, "Esc", "Back" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i].word)
			continue;
		if ((size_t)pen_room(pen) <
		    strlen(keys[i].name) + strlen(keys[i].word) + strlen("   F10 Quit"))
			return;
		draw_key(ui, pen, keys[i]);
	}
}

/* A wide screen has room for the keys that a user of htop would not guess. */
static void draw_further_keys(struct ui *ui, struct pen *pen)
{
	const bool lists_tasks = spec_view(ui->spec)->subject == SUBJECT_TASK;
	const struct bar_key keys[] = {
		{ KEY_ESCAPE, "Esc", ui->depth || spec_view(ui->spec)->key ? "Back" : NULL },
		{ '\n', "Enter",
		  lists_tasks && ui->spec->scope.kind != SCOPE_PROCESS ? "Open" : NULL },
		{ 'a', "a", "Details" },
		{ 'l', "l", lists_tasks ? "Files" : NULL },
		{ 'g', "g", lists_tasks && !ui->depth ? "Group" : NULL },
		{ 'u', "u", lists_tasks ? "User" : NULL },
		{ '1', "1", "Each CPU" },
		{ 'v', "v", lists_tasks ? "Panes" : NULL },
		{ '!', "!", "Findings" },
		{ 'D', "D", "Devices" },
		{ 'B', "B", "File systems" },
		{ 'S', "S", "Node" },
	};

	paint_blank(pen, 2);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i].word)
			continue;
		if (strlen(keys[i].name) + 1 + strlen(keys[i].word) > (size_t)pen_room(pen))
			return;
		draw_key(ui, pen, keys[i]);
	}
}

void key_bar_draw(struct ui *ui, struct region region)
{
	struct pen pen = screen_pen(ui, region.y);
	const bool is_crowded = seek_is_on(ui) && pen_room(&pen) < WIDTH_FOR_ALL_KEYS;
	const bool is_profile = spec_view(ui->spec)->is_sampled;
	const struct bar_key keys[] = {
		{ F(1), "F1", "Help" },
		{ F(2), "F2", "Columns" },
		{ F(3), "F3", "Search" },
		{ F(4), "F4", is_profile ? NULL : "Filter" },
		{ F(5), "F5", is_profile ? NULL : "Tree" },
		{ F(6), "F6", "Sort" },
		{ F(9), "F9", is_profile || !ui_may_signal(ui) ? NULL : "Kill" },
	};

	if (seek_is_on(ui))
		draw_time_keys(ui, &pen);
	if (is_profile)
		draw_profile_keys(ui, &pen);
	/* Where all do not fit, the way out is the last to go. */
	for (size_t i = 0; i < (is_crowded ? 1 : ARRAY_SIZE(keys)); i++)
		if (keys[i].word &&
		    strlen(keys[i].word) + strlen("F1   F10 Quit") <= (size_t)pen_room(&pen))
			draw_key(ui, &pen, keys[i]);
	if (pen_room(&pen) >= (int)strlen("F10 Qu"))
		draw_key(ui, &pen, (struct bar_key){ F(10), "F10", "Quit" });
	if (!is_profile && !is_crowded)
		draw_further_keys(ui, &pen);
}
