/* Reports, to standard output or to the file of --output. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "modes.h"

int output_open_path(const char *path, struct error *error)
{
	if (!path[0] || strcmp(path, "-") == 0)
		return STDOUT_FILENO;

	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
	return fd < 0 ? error_set(error, "cannot write to %s: %s", path, error_name(errno)) : fd;
}

int output_open(struct app *app)
{
	if (app->output_fd < 0)
		app->output_fd = output_open_path(app->settings->output, &app->error);
	return MIN(app->output_fd, 0);
}

int mode_print_reports(struct app *app, struct source *source)
{
	if (output_open(app) < 0)
		return -EINVAL;

	const int fd = app->output_fd;
	const int result = report_run(&app->query, source, &app->settings->report, fd, &app->error);
	/* NFS reports a full disk only here. With a command, a summary may follow on stdout. */
	if (!(app->settings->command && fd == STDOUT_FILENO) && close(fd) && result == 0)
		return error_set(&app->error, "cannot write the report: %s", error_name(errno));
	return result;
}
