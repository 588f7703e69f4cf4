/* What is done with the snapshots. A mode returns 0, or a negative errno and sets app->error. */
#pragma once

#include "app/setup/app.h"

/* Opens the source, and runs the mode that the settings choose on it. */
enum exit_status mode_run(struct app *app);
/* The same on a source that is open, which it closes. */
int mode_consume(struct app *app, struct source *source);

int mode_draw_screen(struct app *app, struct source *source);
int mode_print_reports(struct app *app, struct source *source);
int mode_only_record(struct app *app, struct source *source);
int mode_serve_viewer(struct app *app, struct source *source);
