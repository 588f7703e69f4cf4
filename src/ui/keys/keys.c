/* One table gives what the keys do, the help page and the function-key bar. */
#include <string.h>

#include "details.h"
#include "finding_list.h"
#include "hosts.h"
#include "keys_filter.h"
#include "keys_signal.h"
#include "keys_sort.h"
#include "navigation.h"
#include "settings.h"
#include "ui/state/state.h"

#define F(number) KEY(KEY_F(number))

enum {
	WIDTH_FOR_ALL_KEYS = 128 /* the time keys and the function keys */
};

struct binding {
	int keys[3];
	void (*act)(struct ui *ui, int argument);
	int argument;
	const char *names; /* NULL where the row above speaks for this one too */
	const char *help;
	const char *bar; /* its word beside its function key, which is then keys[0] */
	bool (*is_available)(const struct ui *ui);
};

static void quit(struct ui *ui, int unused)
{
	(void)unused;
	ui->is_done = true;
}

static void redraw(struct ui *ui, int unused)
{
	(void)ui;
	(void)unused;
	clearok(curscr, TRUE);
}

static void show_help(struct ui *ui, int unused);

/* clang-format off */
static const struct binding bindings[] = {
	{ { KEY(KEY_UP) }, navigate_rows, -1, .names = "Up Down", "Move the selection; so does the mouse" },
	{ { KEY(KEY_DOWN) }, navigate_rows, .argument = 1 },
	{ { KEY(KEY_PPAGE) }, navigate_pages, -1, .names = "PgUp PgDn Home End", "Move by a page, or to either end" },
	{ { KEY(KEY_NPAGE) }, navigate_pages, .argument = 1 },
	{ { KEY(KEY_HOME) }, navigate_to_end, .argument = -1 },
	{ { KEY(KEY_END) }, navigate_to_end, .argument = 1 },
	{ { KEY(KEY_LEFT) }, navigate_sideways, -1, .names = "Left Right", "Scroll the command line" },
	{ { KEY(KEY_RIGHT) }, navigate_sideways, .argument = 1 },
	{ { '\n' }, navigate_into, 0, .names = "Enter",
	  "Into the row: its members, threads, mappings or files" },
	{ { KEY_ESCAPE, KEY(KEY_BACKSPACE) }, navigate_back, 0, .names = "Esc Backspace",
	  "Back; then clear the tags, the filter, the selection" },
	{ { 'a' }, details_open, 0, .names = "a", "All that is known of the row" },
	{ { '!' }, finding_list_open, 0, .names = "!", "The findings; Enter goes to the row of one" },
	{ { '\t' }, navigate_views, 1, .names = "Tab Shift-Tab", "Next or previous view" },
	{ { KEY(KEY_BTAB) }, navigate_views, .argument = -1 },
	{ { 'm' }, navigate_toggle_view, VIEW_MEMORY, .names = "m i e J 1", "Memory, I/O, counters, jobs, CPUs; again to go back" },
	{ { 'i' }, navigate_toggle_view, .argument = VIEW_IO },
	{ { 'e' }, navigate_toggle_view, .argument = VIEW_COUNTERS },
	{ { 'J' }, navigate_toggle_view, .argument = VIEW_JOBS },
	{ { '1' }, navigate_toggle_view, .argument = VIEW_CPUS },
	{ { 'n' }, navigate_toggle_view, VIEW_HOSTS, "n", "The nodes; Enter narrows every view to one", NULL, hosts_are_several },
	{ { 'p' }, profiling_toggle, 0, .names = "p", "Profile the selected row; again to go back" },
	{ { 'F' }, profiling_toggle_flames, 0, "F", "Flame graph or table; Enter zooms, End climbs the widest", NULL, profiling_is_shown },
	{ { 'z' }, profiling_restart, 0, "z", "Forget the samples so far", NULL, profiling_is_shown },
	{ { 'D' }, navigate_to_devices, 0, .names = "D", "All of the node's devices" },
	{ { 'P' }, sort_by_key, SORT_BY_CPU, .names = "P M T N", "Sort by CPU, RSS, CPU time, PID" },
	{ { 'M' }, sort_by_key, .argument = SORT_BY_MEMORY },
	{ { 'T' }, sort_by_key, .argument = SORT_BY_TIME },
	{ { 'N' }, sort_by_key, .argument = SORT_BY_ID },
	{ { '<' }, sort_by_neighbour, -1, .names = "< >", "Sort by the next column; or click a title" },
	{ { '>' }, sort_by_neighbour, .argument = 1 },
	{ { F(6) }, sort_pick_column, 0, .names = "F6", "Sort by any column", "Sort" },
	{ { 'R', 'I' }, sort_reverse, 0, .names = "R I", "Reverse the order" },
	{ { F(3), '/' }, narrow_search, 0, .names = "/ F3", "Search for a name, command line or PID", "Search" },
	{ { F(4), '\\', 'o' }, narrow_filter, 0, .names = "\\ o F4", "List only what matches", "Filter" },
	{ { 'u' }, narrow_pick_user, 0, .names = "u", "List one user's processes" },
	{ { F(5), 't', 'V' }, narrow_toggle_tree, 0, .names = "t V F5", "Tree on or off", "Tree" },
	{ { '-' }, narrow_fold, 1, .names = "- + =", "Fold, unfold; a folded row totals its subtree" },
	{ { '+', '=' }, narrow_fold, .argument = 0 },
	{ { 'g' }, narrow_pick_grouping, 0, .names = "g", "Group the rows: by job, user, name, cgroup and more" },
	{ { 'H' }, narrow_toggle, TOGGLE_THREADS, .names = "H K A", "Threads, kernel threads, idle tasks: on or off" },
	{ { 'K' }, narrow_toggle, .argument = TOGGLE_KERNEL_THREADS },
	{ { 'A' }, narrow_toggle, .argument = TOGGLE_IDLE },
	{ { 'c' }, sort_toggle_command, 0, .names = "c", "Name or command line" },
	{ { F(9), 'k' }, keys_signal, 0, "k F9", "Send a signal", "Kill", keys_may_signal },
	{ { 'r' }, keys_renice, 0, "r F7 F8", "Renice: to a value, by one less, by one more", NULL, keys_may_signal },
	{ { F(7) }, keys_renice, .argument = -1 },
	{ { F(8) }, keys_renice, .argument = 1 },
	{ { ' ' }, keys_tag, 0, "Space", "Tag, to signal or renice several", NULL, keys_may_signal },
	{ { F(2), 'f' }, sort_pick_columns, 0, .names = "f F2", "Choose the columns", "Columns" },
	{ { 'E' }, settings_pick_events, 0, "E", "Choose the perf events", NULL, settings_has_events },
	{ { 'v' }, settings_toggle_panes, 0, .names = "v", "Panes on or off" },
	{ { 'd' }, settings_ask_delay, 0, .names = "d", "Set the delay" },
	{ { 'Z' }, settings_toggle_pause, 0, .names = "Z", "Pause or play" },
	{ { '[' }, seek_move, MOVE_SAMPLE_BACK, "[ ] { }", "Back or forward a sample, or a minute", NULL, seek_is_possible },
	{ { ']' }, seek_move, .argument = MOVE_SAMPLE_ON },
	{ { '{' }, seek_move, .argument = MOVE_MINUTE_BACK },
	{ { '}' }, seek_move, .argument = MOVE_MINUTE_ON },
	{ { 'b' }, seek_ask_time, 0, "b", "Go to a time; or click on the timeline", NULL, seek_is_possible },
	{ { 'W' }, settings_save, 0, .names = "W", "Save the settings" },
	{ { CONTROL('L') }, redraw, 0, .names = "Ctrl-L", "Draw the screen anew" },
	{ { F(1), 'h', '?' }, show_help, 0, .names = "h ? F1", "This help", "Help" },
	{ { F(10), 'q' }, quit, 0, .names = "q F10", "Quit", "Quit" },
};
/* clang-format on */

/* Each part of the help page begins at the row of this key. */
static const struct {
	int first_key;
	const char *heading;
} parts[] = {
	{ '\t', "Views" },
	{ 'P', "Sort and choose" },
	{ F(9), "Act on a process" },
	{ F(2), "Settings and time" },
};

static const char legend[] =
	"denied\tThe kernel does not tell this user\n"
	"n/a\tThe kernel or the machine does not have it\n"
	"unrec\tNot recorded: it was not read at that time\n"
	"stuck, !\tThe read hangs, as on a stalled file system\n"
	"-\tIt means nothing for this row\n"
	"12M+\tPartial: some of it could not be read\n"
	"4.1Gu\tCounted in user mode only\n"
	"*\tTagged\n"
	"Timeline\t! is a finding; a blank or a bar on its axis is a gap\n"
	"Mem bar\tSolid is used; hollow is cache that can be freed\n"
	"SHARED\tThe part of RSS that other processes have too\n"
	"Memory graphs\tChange above the least value in sight; flat is steady\n"
	"USED, FULL\tA job's share of its CPUs, and of its memory limit\n"
	"stray\tA user's process outside every job, on a batch node\n"
	"+CHILD\tUsed by children that ended between two refreshes\n"
	"unseen\tPer cent of the node that no listed process explains\n"
	"Pressure\tPer cent of the last 10 s in which a task had to wait\n";

static const struct binding *binding_for(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		for (size_t k = 0; k < ARRAY_SIZE(bindings[i].keys); k++)
			if (bindings[i].keys[k] == key)
				return &bindings[i];
	return NULL;
}

static bool is_available(const struct ui *ui, const struct binding *binding)
{
	return !binding->is_available || binding->is_available(ui);
}

void keys_handle(struct ui *ui, int key)
{
	const struct binding *binding = binding_for(key);

	if (key == KEY(KEY_RESIZE))
		return;
	if (key == KEY(KEY_MOUSE)) {
		navigate_mouse(ui);
		return;
	}
	ui->message[0] = '\0';
	if (ui->dialog.ops && key != CONTROL('L'))
		dialog_handle(ui, key);
	else if (!profiling_handle_key(ui, key) && binding)
		binding->act(ui, binding->argument);
}

static void describe(const struct binding *binding, struct buffer *page)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].first_key == binding->keys[0])
			buffer_printf(page, "\n%s\n", parts[i].heading);
	buffer_printf(page, "%s\t%s\n", binding->names, binding->help);
}

static void show_help(struct ui *ui, int unused)
{
	static const struct dialog_ops help = { .kind = DIALOG_PAGE,
						.hint = "Arrows scroll; any other key goes back" };

	(void)unused;
	dialog_open(ui, &help, "Help");
	for (size_t i = 0; i < ui->notes.count; i++)
		buffer_printf(&ui->dialog.page, "Note\t%s\n%s", ui->notes.lines[i],
			      i + 1 == ui->notes.count ? "\n" : "");
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (bindings[i].names && is_available(ui, &bindings[i]))
			describe(&bindings[i], &ui->dialog.page);
	buffer_printf(&ui->dialog.page,
		      "\nWhat the marks mean\n%s\tNot read yet; a rate needs two readings\n%s",
		      value_label(value_missing(STATUS_PENDING), UNIT_COUNT, ui->spec).text,
		      legend);
}

void keys_draw_key(struct ui *ui, struct pen *pen, int key, const char *name, const char *word)
{
	const int left = pen->x;

	paintf(pen, STYLE_ACCENT, "%s ", name);
	paint(pen, STYLE_PLAIN, word);
	screen_add_hotspot(ui, pen, left, keys_handle, key);
	paint_blank(pen, word[0] ? 2 : 0);
}

static void draw_time_keys(struct ui *ui, struct pen *pen)
{
	const struct {
		int key;
		const char *name;
		const char *word;
	} keys[] = {
		{ 'Z', "Z", ui->is_paused ? "Play" : "Pause" },
		{ '[', "[", "" },
		{ ']', "]", "Sample" },
		{ '{', "{", "" },
		{ '}', "}", "Minute" },
		{ 'b', "b", "Go to" },
		{ KEY_ESCAPE, "Esc", "Now" },
	};
	const bool offers_now = seek_is_in_live_past(ui) && !ui->depth;

	for (size_t i = 0; i < ARRAY_SIZE(keys) - !offers_now; i++) {
		if (keys[i].key != ']' && keys[i].key != '}' &&
		    pen_room(pen) < (int)strlen("{ } Minute  F10 Quit"))
			return;
		keys_draw_key(ui, pen, keys[i].key, keys[i].name, keys[i].word);
	}
}

void keys_draw_bar(struct ui *ui, struct pen *pen)
{
	const bool is_crowded = seek_is_on(ui) && pen_room(pen) < WIDTH_FOR_ALL_KEYS;

	if (seek_is_on(ui))
		draw_time_keys(ui, pen);
	if (profiling_is_shown(ui))
		profile_draw_keys(ui, pen);
	for (int number = 1; number <= 10; number++) {
		const struct binding *binding = binding_for(F(number));
		char name[8];
		/* Where all do not fit, the way out is the last to go. */
		const int reserved = number < 10 ? (int)strlen("F10 Quit") : -3;

		if (!binding->bar || !is_available(ui, binding) ||
		    (is_crowded && number != 1 && number != 10) ||
		    (profiling_is_shown(ui) && (number == 4 || number == 5 || number == 9)) ||
		    (int)strlen(binding->bar) + 5 + reserved > pen_room(pen))
			continue;
		keys_draw_key(ui, pen, F(number), string_printf(name, sizeof name, "F%d", number),
			      binding->bar);
	}
}
