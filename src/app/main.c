/* Reads the settings, prepares the query, and ends the program as the run has ended. */
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config_file.h"
#include "listings.h"
#include "modes.h"
#include "options.h"
#include "proctop/base/file.h"
#include "proctop/perf/event.h"

/* Defined only in a build with LeakSanitizer. */
void lsan_check(void) __asm__("__lsan_do_leak_check") __attribute__((weak));

static int load_configs(struct app *app, bool is_named)
{
	struct settings *settings = app->settings;
	const bool is_batch = settings->is_batch;

	if (config_load(settings, SYSCONFDIR "/proctop/config", false, is_batch, &app->error) < 0)
		return -EINVAL;
	if (!is_named && !config_default_path(app->config_path, sizeof app->config_path))
		return 0;
	/* On screen, a named file that is not there yet is where W will save. */
	return config_load(settings, app->config_path, is_named && is_batch, is_batch && !is_named,
			   &app->error);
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
	app->settings = settings_new(first->is_batch);
	settings_free(first);
	if (!app->settings)
		return out_of_memory(app);
	if (load_configs(app, app->config_path[0]) < 0 ||
	    command_line_parse(app->settings, argc, argv, &app->error) < 0 ||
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

static enum exit_status prepare_query(struct app *app)
{
	struct settings *settings = app->settings;
	const bool is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	const bool may_try = !settings->has_no_counters && !settings->root[0];
	struct event_list *events = NULL;

	settings->spec.charset =
		is_unicode && !settings->is_ascii ? CHARSET_UNICODE : CHARSET_ASCII;
	if (!(app->perf = perf_host_new()))
		return out_of_memory(app);

	int result = (may_try ? event_list_parse : event_list_parse_untried)(
		app->perf, span_of(settings->spec.events), &events, &app->error);
	if (result < 0 && result != -ENOMEM && settings->events_place[0])
		error_prefix(&app->error, "%s", settings->events_place);
	if (result < 0)
		return result == -ENOMEM ? out_of_memory(app) : EXIT_WRONG_CALL;
	result = query_init(&app->query, &settings->spec, audience_of(settings), events);
	event_list_drop(events);
	if (result < 0)
		return out_of_memory(app);
	if (settings_apply_layouts(settings, &app->query, app->perf, &app->error) < 0)
		return EXIT_WRONG_CALL;
	return query_run(&app->query) < 0 ? out_of_memory(app) : EXIT_DONE;
}

static enum exit_status answer_request(struct app *app)
{
	const struct settings *settings = app->settings;
	struct perf_host *perf = settings->has_no_counters ? NULL : app->perf;
	struct buffer out = { 0 };
	int result = 0;

	if (settings->request == REQUEST_HELP)
		list_options(&out);
	else if (settings->request == REQUEST_VERSION)
		buffer_add(&out, "proctop " PACKAGE_VERSION "\n");
	else if (settings->request == REQUEST_COLUMNS)
		list_columns(app->query.catalog, &out);
	else if (settings->request == REQUEST_CHECK)
		check_sources(settings->root[0] ? settings->root : NULL, perf, &out);
	else if (perf)
		result = list_events(perf, &out);
	if (settings->request == REQUEST_EVENTS && !out.length)
		buffer_add(&out, "# No event opens here; proctop --check says why.\n");
	if (result == 0)
		result = out.failed ? -ENOMEM : file_write(STDOUT_FILENO, buffer_span(&out));
	buffer_free(&out);
	if (result == 0 || result == -EPIPE)
		return EXIT_DONE;
	error_set(&app->error, "cannot write: %s", error_name(result));
	return EXIT_FAILED;
}

/* Otherwise the next file to be opened would take a closed stream's number, and its output. */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

static void die_by(int signal_number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal_number);
	(void)signal(signal_number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	(void)raise(signal_number);
}

int main(int argc, char **argv)
{
	struct app app = { .ending_signal = 0 };
	char line[sizeof app.error.text + 16];

	reserve_standard_descriptors();
	/* Only characters follow the locale: numbers are the same everywhere. */
	(void)setlocale(LC_CTYPE, "");
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);

	enum exit_status status = read_settings(&app, argc, argv);
	if (status == EXIT_DONE)
		status = prepare_query(&app);
	if (status == EXIT_DONE)
		status = app.settings->request == REQUEST_MONITOR ? mode_run(&app)
								  : answer_request(&app);
	if (status != EXIT_DONE)
		file_write(STDERR_FILENO, span_of(string_printf(line, sizeof line, "proctop: %s\n",
								app.error.text)));
	if (app.ending_signal)
		die_by(app.ending_signal);
	if (lsan_check)
		lsan_check();
	/* exit() could wait for a lock that a stuck thread holds. */
	_exit((int)status);
}
