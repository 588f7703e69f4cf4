/* Reports, to standard output or to the file of --output. */
#include <errno.h>
#include <unistd.h>

#include "modes.h"
#include "output.h"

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
