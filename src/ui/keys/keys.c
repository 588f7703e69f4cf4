/* One table gives what the keys do, and the help page. */
#include "actions.h"
#include "binding.h"

static void quit(struct ui *ui)
{
	ui->is_done = true;
}

static void redraw(struct ui *ui)
{
	(void)ui;
	clearok(curscr, TRUE);
}

static bool shows_profile(const struct ui *ui)
{
	return spec_view(ui->spec)->is_sampled;
}

static bool has_gpus(const struct ui *ui)
{
	return ui->query->shows_gpus;
}

#define WITH(function, value) .act_with = (function), .argument = (value)

/* clang-format off */
static const struct binding bindings[] = {
	{ { KEY(KEY_UP) }, "Up Down", "Move the selection; so does the mouse", WITH(navigate_rows, -1),
	  .heading = "Move and look" },
	{ { KEY(KEY_DOWN) }, WITH(navigate_rows, 1) },
	{ { KEY(KEY_PPAGE) }, "PgUp PgDn", "Move by a page", WITH(navigate_pages, -1) },
	{ { KEY(KEY_NPAGE) }, WITH(navigate_pages, 1) },
	{ { KEY(KEY_HOME) }, "Home End", "Move to either end", WITH(navigate_to_end, -1) },
	{ { KEY(KEY_END) }, WITH(navigate_to_end, 1) },
	{ { KEY(KEY_LEFT) }, "Left Right", "Scroll the command line", WITH(navigate_sideways, -1) },
	{ { KEY(KEY_RIGHT) }, WITH(navigate_sideways, 1) },
	{ { '\n' }, "Enter", "Open the row: its members, threads, mappings or files", .act = navigate_into },
	{ { KEY_ESCAPE, KEY(KEY_BACKSPACE) }, "Esc Backspace", "Go back: leave a row or view, clear tags or a filter",
	  .act = navigate_back },
	{ { 'a' }, "a", "Details of the row", .act = details_open },
	{ { 'l' }, "l X", "Its open files (l) or locks (X); again for every process", WITH(navigate_to_files, false) },
	{ { 'X' }, WITH(navigate_to_files, true) },
	{ { '$', CONTROL('N') }, "$ Ctrl-N", "Its environment", .act = environment_open },
	{ { '!' }, "!", "Findings: what is wrong; Enter goes to the process", .act = finding_list_open },
	{ { '\t' }, "Tab Shift-Tab", "Next or previous view", WITH(navigate_views, 1), .heading = "Views" },
	{ { KEY(KEY_BTAB) }, WITH(navigate_views, -1) },
	{ { 'm' }, "m i e J C", "Memory, I/O, counters, jobs, CPUs; again to go back",
	  WITH(navigate_toggle_view, VIEW_MEMORY) },
	{ { 'i' }, WITH(navigate_toggle_view, VIEW_IO) },
	{ { 'e' }, WITH(navigate_toggle_view, VIEW_COUNTERS) },
	{ { 'w' }, "w", "What each waits for; Enter goes to its blocker",
	  WITH(navigate_toggle_view, VIEW_WAITS) },
	{ { 'J' }, WITH(navigate_toggle_view, VIEW_JOBS) },
	{ { 's' }, "s", "TCP traffic; Enter lists a process's sockets", WITH(navigate_toggle_view, VIEW_NETWORK) },
	{ { 'C' }, WITH(navigate_toggle_view, VIEW_CPUS) },
	{ { 'G' }, "G", "The GPUs; Enter lists the processes on one",
	  WITH(navigate_toggle_view, VIEW_GPUS), .has_help = has_gpus },
	{ { 'n' }, "n", "The nodes; Enter narrows every view to one",
	  WITH(navigate_toggle_view, VIEW_HOSTS), .has_help = ui_has_several_hosts },
	{ { 'p' }, "p", "Profile the selected row; again to go back", .act = profiling_toggle },
	{ { 'F' }, "F", "Flame graph or table; Enter zooms, End follows the widest",
	  .act = profiling_toggle_flames, .has_help = shows_profile },
	{ { 'y' }, "y", "Python's functions or native code", .act = profiling_toggle_python, .has_help = shows_profile },
	{ { 'z' }, "z", "Start the profile again", .act = profiling_restart, .has_help = shows_profile },
	{ { 'x' }, "x", "The processes that have ended, and how", WITH(navigate_toggle_view, VIEW_ENDED) },
	{ { 'D' }, "D", "All of the node's devices", WITH(navigate_toggle_view, VIEW_DEVICES) },
	{ { 'B' }, "B", "File systems: space and inodes", WITH(navigate_toggle_view, VIEW_FILESYSTEMS) },
	{ { 'S' }, "S", "The node's metrics: memory, paging, network", WITH(navigate_toggle_view, VIEW_NODE) },
	{ { 'P' }, "P M T N", "Sort by CPU, RSS, CPU time, PID",
	  WITH(sort_by_key, SORT_BY_CPU), .heading = "Sort and choose" },
	{ { 'M' }, WITH(sort_by_key, SORT_BY_MEMORY) },
	{ { 'T' }, WITH(sort_by_key, SORT_BY_TIME) },
	{ { 'N' }, WITH(sort_by_key, SORT_BY_ID) },
	{ { '<' }, "< >", "Sort by the next column; or click a title", WITH(sort_by_neighbour, -1) },
	{ { '>' }, WITH(sort_by_neighbour, 1) },
	{ { F(6), '.' }, ". F6", "Sort by any column", .act = sort_pick_column },
	{ { 'R', 'I' }, "R I", "Reverse the order", .act = sort_reverse },
	{ { F(3), '/', 'L' }, "/ L F3", "Search for a name, command line or PID", .act = search_ask_text },
	{ { '#' }, "#", "Go to a PID; or just type its digits", .act = search_ask_pid },
	{ { F(4), '\\', 'o' }, "\\ o F4", "Filter by text; a|b matches either", .act = filter_ask_text },
	{ { 'O' }, "O", "Filter by a condition, such as pss>1G", .act = filter_ask_where },
	{ { 'u' }, "u", "List one user's processes", .act = filter_pick_user },
	{ { F(5), 't', 'V' }, "t V F5", "Tree on or off", .act = filter_toggle_tree },
	{ { '-' }, "- + =", "Fold, unfold; a folded row totals its subtree", WITH(filter_fold, 1) },
	{ { '+', '=' }, WITH(filter_fold, 0) },
	{ { '*' }, "*", "Fold or unfold all", .act = filter_fold_all },
	{ { 'g' }, "g", "Group the rows: by job, user, name, cgroup and more", .act = filter_pick_grouping },
	{ { 'H' }, "H K A", "Threads, kernel threads, idle tasks: on or off",
	  WITH(filter_toggle, TOGGLE_THREADS) },
	{ { 'K' }, WITH(filter_toggle, TOGGLE_KERNEL_THREADS) },
	{ { 'A' }, WITH(filter_toggle, TOGGLE_IDLE) },
	{ { 'c' }, "c", "Name or command line", .act = columns_toggle_command },
	{ { F(9), 'k' }, "k F9", "Send a signal",
	  .act = signals_pick, .has_help = ui_may_signal, .heading = "Act on a process" },
	{ { 'r' }, "r F7 F8", "Set the nice value; F7 lowers it, F8 raises it",
	  WITH(scheduling_renice, 0), .has_help = ui_may_signal },
	{ { F(7) }, WITH(scheduling_renice, -1) },
	{ { F(8) }, WITH(scheduling_renice, 1) },
	{ { '@' }, "@", "Set the CPUs on which it may run", .act = scheduling_ask_cpus, .has_help = ui_may_signal },
	{ { 'Y' }, "Y", "Set its I/O priority", .act = scheduling_pick_io_priority, .has_help = ui_may_signal },
	{ { ' ' }, "Space", "Tag, to act on several at once", .act = tags_toggle, .has_help = ui_may_signal },
	{ { ':', CONTROL('T') }, ": Ctrl-T", "Tag it and all its descendants",
	  .act = tags_add_subtree, .has_help = ui_may_signal },
	{ { 'U' }, "U", "Untag all", .act = tags_clear, .has_help = ui_may_signal },
	{ { F(2), 'f' }, "f F2", "Choose the columns", .act = columns_pick, .heading = "Settings and time" },
	{ { 'E' }, "E", "Choose the perf events",
	  .act = settings_pick_events, .has_help = settings_has_events },
	{ { '1' }, "1", "A meter for each CPU: on or off", .act = settings_toggle_each_cpu },
	{ { 'v' }, "v", "Panes on or off", .act = settings_toggle_panes },
	{ { 'd' }, "d", "Set the refresh interval", .act = settings_ask_delay },
	{ { 'Z' }, "Z", "Pause or play", .act = settings_toggle_pause },
	{ { '[' }, "[ ] { }", "Back or forward a sample, or a minute",
	  WITH(seek_move, MOVE_SAMPLE_BACK), .has_help = seek_is_possible },
	{ { ']' }, WITH(seek_move, MOVE_SAMPLE_ON) },
	{ { '{' }, WITH(seek_move, MOVE_MINUTE_BACK) },
	{ { '}' }, WITH(seek_move, MOVE_MINUTE_ON) },
	{ { 'b' }, "b", "Go to a time; or click on the timeline",
	  .act = settings_ask_time, .has_help = seek_is_possible },
	{ { 'W' }, "W", "Save the settings", .act = settings_save },
	{ { CONTROL('L') }, "Ctrl-L", "Redraw the screen", .act = redraw },
	{ { F(1), 'h', '?' }, "h ? F1", "This help", .act = help_open },
	{ { F(10), 'q' }, "q F10", "Quit", .act = quit },
};
/* clang-format on */

const struct binding *binding_at(size_t index)
{
	return index < ARRAY_SIZE(bindings) ? &bindings[index] : NULL;
}

static const struct binding *binding_for(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		for (size_t k = 0; k < ARRAY_SIZE(bindings[i].keys); k++)
			if (bindings[i].keys[k] == key)
				return &bindings[i];
	return NULL;
}

static void say_unbound(struct ui *ui, int key)
{
	if (key > ' ' && key <= '~')
		ui_say(ui, STYLE_WARNING, "The key %c does nothing; h lists the keys.", key);
	else
		ui_say(ui, STYLE_WARNING, "That key does nothing; h lists the keys.");
}

void keys_handle(struct ui *ui, int key)
{
	const struct binding *binding = binding_for(key);

	if (key == KEY(KEY_RESIZE))
		return;
	if (key == KEY(KEY_MOUSE)) {
		mouse_handle(ui);
		return;
	}
	ui->message[0] = '\0';
	if (ui->dialog.ops && key != CONTROL('L'))
		dialog_handle(ui, key);
	else if (search_handle_digit(ui, key) || profiling_handle_key(ui, key))
		return;
	else if (!binding)
		say_unbound(ui, key);
	else if (binding->act)
		binding->act(ui);
	else
		binding->act_with(ui, binding->argument);
}
