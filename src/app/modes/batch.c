/* Reports, to standard output or to the file of --output. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/base/file.h"

static bool is_fifo(const char *path)
{
	struct stat file;

	return path_names_file(path) && stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

int mode_print_reports(struct app *app, struct source *source)
{
	struct settings *settings = app->settings;

	if (settings->report.recorder && app->output_fd < 0 && is_fifo(settings->output))
		settings->report.fifo_path = settings->output;
	else if (output_open(app) < 0)
		return -EINVAL;

	const int fd = app->output_fd;
	const int result = report_run(&app->query, source, &settings->report, fd, &app->error);
	/* NFS reports a full disk only here. With a command, a summary may follow on stdout. */
	if (fd >= 0 && !(settings->command && fd == STDOUT_FILENO) && close(fd) && result == 0)
		return error_set(&app->error, "cannot write the report: %s", error_name(errno));
	return result;
}
