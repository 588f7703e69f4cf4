/* What is done with the snapshots. A mode returns 0, or a negative errno and sets app->error. */
#pragma once

#include "app/setup/app.h"

/* Opens the source, and runs the mode that the settings choose on it. */
enum exit_status mode_run(struct app *app);
/* Its two halves. The first also opens the recorder, and the second closes both. */
enum exit_status mode_open(struct app *app, struct source **source);
int mode_consume(struct app *app, struct source *source);

int mode_draw_screen(struct app *app, struct source *source);
int mode_print_reports(struct app *app, struct source *source);
int mode_only_record(struct app *app, struct source *source);
int mode_write_account(struct app *app, struct source *source);
int mode_serve_viewer(struct app *app, struct source *source);

/* Prints --help, --version, a listing, or --check. */
enum exit_status mode_answer_request(struct app *app);
/* With `is_brief`: lines of "name\tdescription", without the kinds that run to thousands. */
int list_events(struct perf_host *perf, bool is_brief, struct buffer *out);
/* `perf` is NULL where no event may be opened. */
void check_sources(const char *root, struct perf_host *perf, struct buffer *out);

/* Opens the file of --output, unless that has been done. */
int output_open(struct app *app);
/*
 * 1 if each report can replace the file, and 0 for a pipe or a device, which can only be written
 * to. The old file stays until the first report, but a wrong path should not wait for that.
 */
int output_check_replacing(const char *path, struct error *error);
/* A descriptor for the emptied file, or for standard output where the path is "-" or empty. */
int output_open_path(const char *path, struct error *error);
