/* The files of --output and --summary. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/base/file.h"
#include "proctop/base/safe_path.h"

int output_open_path(const char *path, struct error *error)
{
	if (!path_names_file(path))
		return STDOUT_FILENO;

	const int fd = safe_path_open(path, SAFE_TO_WRITE, O_WRONLY | O_CREAT | O_TRUNC, error);
	return fd < 0 ? error_prefix(error, "cannot write to %s", path) : fd;
}

int output_check_replacing(const char *path, struct error *error)
{
	struct location at;
	int result = safe_path_locate(path, SAFE_TO_WRITE, &at, error);

	if (result == -EUNTRUSTED)
		return error_prefix(error, "cannot write to %s", path);
	if (result == 0 && !at.is_descriptor && (!at.exists || S_ISREG(at.status.st_mode)))
		result = faccessat(at.folder_fd, ".", W_OK | X_OK, 0) ? -errno : 1;
	file_close(at.folder_fd);
	if (result >= 0)
		return result;
	return error_set(error, "cannot write to %s, whose folder must be writable: %s", path,
			 error_name(result));
}

int output_open(struct app *app)
{
	struct settings *settings = app->settings;

	if (app->output_fd >= 0)
		return 0;

	const int result =
		settings->report.format == FORMAT_PROMETHEUS && path_names_file(settings->output)
			? output_check_replacing(settings->output, &app->error)
			: 0;
	if (result) {
		settings->report.replaced_path = settings->output;
		return MIN(result, 0);
	}
	app->output_fd = output_open_path(settings->output, &app->error);
	return MIN(app->output_fd, 0);
}
