/* Reports, to standard output or to the file of --output. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "modes.h"

int mode_print_reports(struct app *app, struct source *source)
{
	const char *path = app->settings->output;
	const bool is_file = path[0] && strcmp(path, "-") != 0;
	const int fd =
		is_file ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666)
			: STDOUT_FILENO;

	if (fd < 0)
		return error_set(&app->error, "cannot write to %s: %s", path, error_name(errno));

	const int result = report_run(&app->query, source, &app->settings->report, fd, &app->error);
	/* NFS reports a full disk only here. */
	if (close(fd) && result == 0)
		return error_set(&app->error, "cannot write the report: %s", error_name(errno));
	return result;
}
