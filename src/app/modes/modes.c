#include "modes.h"

#include "app/sources/sources.h"
#include "recorder.h"

static int consume(struct app *app, struct source *source)
{
	if (app->settings->report_count && !app->settings->command)
		return mode_write_account(app, source);
	if (app->settings->record[0] && !app->settings->asks_for_reports)
		return mode_only_record(app, source);
	if (app->settings->nodes.is_agent)
		return mode_serve_viewer(app, source);
	if (app->settings->is_batch)
		return mode_print_reports(app, source);
	return mode_draw_screen(app, source);
}

enum exit_status mode_open(struct app *app, struct source **source)
{
	const enum exit_status status = source_open(app, source);

	return status == EXIT_DONE && app->settings->record[0] ? recorder_open(app) : status;
}

int mode_consume(struct app *app, struct source *source)
{
	const int result = consume(app, source);

	source->ops->close(source);
	return app->settings->report.recorder ? recorder_close(app, result) : result;
}

enum exit_status mode_run(struct app *app)
{
	struct source *source = NULL;
	const enum exit_status status = mode_open(app, &source);

	if (status != EXIT_DONE)
		return status;
	return mode_consume(app, source) < 0 ? EXIT_FAILED : EXIT_DONE;
}
