/* Reads the settings, prepares the query, and ends the program as the run has ended. */
#include <errno.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/command/command.h"
#include "app/modes/modes.h"
#include "app/setup/config_file.h"
#include "app/setup/options.h"
#include "app/setup/process.h"
#include "app/setup/state_file.h"
#include "app/sources/sources.h"
#include "proctop/base/locale.h"
#include "proctop/base/safe_path.h"
#include "proctop/collect/live.h"
#include "proctop/perf/event.h"
#include "proctop/query/account.h"

/* Root goes on without a file that it did not ask for. */
static int load_usual_config(struct app *app, const char *path)
{
	const int result =
		config_load(app->settings, path, false, app->settings->is_batch, &app->error);

	if (result != -EUNTRUSTED)
		return result;
	error_set(&app->notice,
		  "root ignores the config file %s: %s; use sudo -H, or a file that only root can "
		  "change",
		  path, app->error.text);
	process_say(&app->notice);
	return 0;
}

static int load_named_config(struct app *app)
{
	const char *path = app->config_path;
	/* On screen, a named file that is not there yet is where W will save. */
	const int result =
		config_load(app->settings, path, app->settings->is_batch, false, &app->error);

	if (result != -EUNTRUSTED)
		return result;
	return error_set(&app->error,
			 "root does not trust %s: %s; copy it to where only root can change it",
			 path, app->error.text);
}

static int load_configs(struct app *app, bool is_named)
{
	const int result = load_usual_config(app, SYSCONFDIR "/proctop/config");

	if (result < 0)
		return result;
	if (is_named)
		return load_named_config(app);
	if (!config_user_path("XDG_CONFIG_HOME", ".config", "config", app->config_path,
			      sizeof app->config_path))
		return 0;
	return load_usual_config(app, app->config_path);
}

/* The command line is read twice: it says which files to read, and then overrides them. */
static enum exit_status read_settings(struct app *app, int argc, char **argv)
{
	struct settings *first = app->settings = settings_new(!isatty(STDOUT_FILENO));

	if (!first)
		return out_of_memory(app);
	if (command_line_parse(first, argc, argv, &app->error) < 0)
		return EXIT_WRONG_CALL;
	if (first->request != REQUEST_MONITOR)
		return EXIT_DONE;
	memcpy(app->config_path, first->config, sizeof app->config_path);
	app->settings = settings_new(first->is_batch || first->nodes.is_agent);
	settings_free(first);
	if (!app->settings)
		return out_of_memory(app);

	const int result = load_configs(app, app->config_path[0]);
	if (error_is_shortage(result))
		return EXIT_FAILED;
	if (result < 0 || command_line_parse(app->settings, argc, argv, &app->error) < 0 ||
	    settings_conclude(app->settings, &app->error) < 0)
		return EXIT_WRONG_CALL;
	return EXIT_DONE;
}

static enum audience audience_of(const struct settings *settings)
{
	if (!settings->is_batch)
		return AUDIENCE_SCREEN;
	return settings->report.format == FORMAT_TEXT ? AUDIENCE_TEXT : AUDIENCE_MACHINE;
}

static enum exit_status choose_events(struct app *app, struct event_list **events)
{
	const struct settings *settings = app->settings;
	const bool is_replay = settings->replays.count && settings->request == REQUEST_MONITOR;
	const bool may_try = !settings->has_no_counters && !settings->root[0] && !is_replay;
	const enum exit_status status = is_replay ? replay_prepare(app, events) : EXIT_DONE;

	if (status != EXIT_DONE || *events)
		return status;

	const int result = (may_try ? event_list_parse : event_list_parse_untried)(
		app->perf, span_of(settings->spec.events), events, &app->error);
	if (result < 0 && result != -ENOMEM && settings->events_place[0])
		error_prefix(&app->error, "%s", settings->events_place);
	if (result < 0)
		return result == -ENOMEM ? out_of_memory(app) : EXIT_WRONG_CALL;
	return EXIT_DONE;
}

/* The fonts of the Linux console lack the ellipsis and most blocks of the graphs. */
static enum charset charset_of(const struct settings *settings)
{
	const char *terminal = settings->is_batch ? NULL : getenv("TERM");
	struct span type = span_of(terminal ? terminal : "");

	if (settings->is_ascii || span_strip_prefix(&type, "linux"))
		return CHARSET_ASCII;
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? CHARSET_UNICODE : CHARSET_ASCII;
}

static enum exit_status prepare_query(struct app *app)
{
	struct settings *settings = app->settings;
	struct event_list *events = NULL;

	settings->spec.charset = charset_of(settings);
	if (!(app->perf = perf_host_new()))
		return out_of_memory(app);

	const enum exit_status status = choose_events(app, &events);
	if (status != EXIT_DONE)
		return status;

	const int result = query_init(&app->query, &settings->spec, audience_of(settings), events);
	event_list_drop(events);
	if (result < 0)
		return out_of_memory(app);
	if (settings_apply_layouts(settings, &app->query, app->perf, &app->error) < 0)
		return EXIT_WRONG_CALL;
	if (settings->report_count && !settings->command)
		account_shape_spec(&settings->spec, app->replay);
	if (!settings->command)
		settings_find_job_report(settings);
	app->state_file = state_file_load(settings, &app->query, app->perf, &app->notice);
	return query_run(&app->query) < 0 ? out_of_memory(app) : EXIT_DONE;
}

/* Even a wrong call must not end with a status that could be the command's own. */
static bool names_command(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (strcmp(argv[i], "--") == 0)
			return true;
	return false;
}

static int run(struct app *app, int argc, char **argv)
{
	enum exit_status status = read_settings(app, argc, argv);

	if (status == EXIT_DONE)
		status = prepare_query(app);
	if (status == EXIT_DONE && app->settings->request != REQUEST_MONITOR)
		status = mode_answer_request(app);
	else if (status == EXIT_DONE && app->settings->command)
		return command_run(app);
	else if (status == EXIT_DONE)
		status = mode_run(app);
	if (status == EXIT_DONE)
		return EXIT_DONE;
	process_say(&app->error);
	return names_command(argc, argv) ? EXIT_OUR_FAILURE : (int)status;
}

int main(int argc, char **argv)
{
	struct app app = { .output_fd = -1 };

	if (argc == 1 && strcmp(argv[0], GPU_HELPER_NAME) == 0) {
		gpu_helper_serve();
		_exit(EXIT_DONE);
	}
	process_begin(&app.ignored_signals);
	locale_init();

	const int status = run(&app, argc, argv);
	if (app.ending_signal)
		process_raise(app.ending_signal);
	process_end(status);
}
