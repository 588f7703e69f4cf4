/* Reports, to standard output or to the file of --output. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modes.h"

static bool names_file(const char *path)
{
	return path[0] && strcmp(path, "-") != 0;
}

int output_open_path(const char *path, struct error *error)
{
	if (!names_file(path))
		return STDOUT_FILENO;

	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
	return fd < 0 ? error_set(error, "cannot write to %s: %s", path, error_name(errno)) : fd;
}

/* A pipe or a device can only be written to. */
static bool is_replaced(const struct settings *settings)
{
	struct stat file;

	return settings->report.format == FORMAT_PROMETHEUS && names_file(settings->output) &&
	       (stat(settings->output, &file) || S_ISREG(file.st_mode));
}

/* The old file stays until the first report, but a wrong path should not wait for that. */
static int check_folder(const char *path, struct error *error)
{
	char file[PATH_MAX];

	if (!realpath(path, file))
		span_copy(span_of(path), file, sizeof file);

	const char *folder = dirname(file);
	if (access(folder, W_OK | X_OK) == 0)
		return 0;
	return error_set(error, "cannot write to %s, whose folder must be writable: %s", path,
			 error_name(errno));
}

int output_open(struct app *app)
{
	struct settings *settings = app->settings;

	if (app->output_fd >= 0)
		return 0;
	if (is_replaced(settings)) {
		settings->report.replaced_path = settings->output;
		return check_folder(settings->output, &app->error);
	}
	app->output_fd = output_open_path(settings->output, &app->error);
	return MIN(app->output_fd, 0);
}

int mode_print_reports(struct app *app, struct source *source)
{
	if (output_open(app) < 0)
		return -EINVAL;

	const int fd = app->output_fd;
	const int result = report_run(&app->query, source, &app->settings->report, fd, &app->error);
	/* NFS reports a full disk only here. With a command, a summary may follow on stdout. */
	if (fd >= 0 && !(app->settings->command && fd == STDOUT_FILENO) && close(fd) && result == 0)
		return error_set(&app->error, "cannot write the report: %s", error_name(errno));
	return result;
}
