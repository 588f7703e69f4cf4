/* The screen, and the services that it asks of the program. */
#include <stdlib.h>

#include "app/setup/config_file.h"
#include "app/setup/process.h"
#include "app/setup/state_file.h"
#include "modes.h"
#include "proctop/archive/history_ring.h"
#include "proctop/perf/event.h"

static struct app *app_of(struct ui_services *services)
{
	return CONTAINER_OF(services, struct app, services);
}

static int save_settings(struct ui_services *services, const struct spec *spec,
			 struct error *message)
{
	const char *path = app_of(services)->config_path;

	if (!path[0])
		return error_set(message,
				 "cannot save: set HOME or XDG_CONFIG_HOME, or give --config");

	const int result = config_save(spec, path, message);
	if (result < 0)
		return result;
	state_file_note_saved(app_of(services)->state_file, spec);
	error_set(message, "Saved the settings in %s.", path);
	return 0;
}

static int offer_events(struct ui_services *services, struct buffer *listing)
{
	return list_events(app_of(services)->perf, true, listing);
}

static int parse_events(struct ui_services *services, const char *text, struct event_list **events,
			struct error *error)
{
	return event_list_parse(app_of(services)->perf, span_of(text), events, error);
}

int mode_draw_screen(struct app *app, struct source *source)
{
	const struct settings *settings = app->settings;
	const bool can_go_back = source->seeker && !source->is_forward_only;
	const char *no_color = getenv("NO_COLOR");
	const struct ui_options options = {
		.services = &app->services,
		.notice = app->notice.text,
		.iterations = settings->report.iterations,
		.row_limit = settings->report.row_limit,
		.width = settings->report.width,
		.is_readonly = settings->is_readonly,
		.starts_paused = can_go_back && !settings->report.iterations,
		.has_color = !settings->has_no_color && !(no_color && no_color[0]),
	};

	app->services.save_settings = save_settings;
	if (!settings->has_no_counters && !source->is_recorded) {
		app->services.list_events = offer_events;
		app->services.parse_events = parse_events;
	}

	const bool needs_history = !can_go_back && !settings->spec.profile.file[0];
	struct source *history = needs_history ? history_ring_open(source) : NULL;
	const int result = ui_run(&app->query, history ? history : source, &options, &app->error);
	struct error failure;

	if (state_file_save(app->state_file, &settings->spec, &failure) < 0)
		process_say(&failure);
	if (history)
		history->ops->close(history);
	app->ending_signal = MAX(result, 0);
	return result;
}
