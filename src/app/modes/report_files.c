#include "report_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modes.h"
#include "proctop/archive/frame.h"
#include "proctop/base/file.h"
#include "proctop/base/replace.h"
#include "proctop/report/account_writer.h"

/* What comes before a report's bytes in the queue. */
struct queued_report {
	size_t index;
	bool is_last;
};

static int send_report(struct report_file *file, struct span bytes, struct error *error)
{
	if (file->fd < 0)
		return file_publish(file->path, bytes, error);

	const int result = file_write(file->fd, bytes);
	return result < 0 && result != -EPIPE ? error_from(error, result) : 0;
}

/* A report that fails on the way costs nothing, if the last one gets through. */
static int handle(void *context, struct span record)
{
	struct report_files *files = context;
	struct queued_report queued;
	struct error cause;

	memcpy(&queued, record.at, sizeof queued);

	struct report_file *file = &files->all[queued.index];
	if (send_report(file, span_after(record, sizeof queued), &cause) < 0 && queued.is_last)
		error_set(&files->failure, "cannot write the report to %s: %s", file->path,
			  cause.text);
	return 0;
}

static bool is_same_file(const char *path, const struct stat *file)
{
	struct stat other;

	return path_names_file(path) && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static int refuse_overwriting(const struct settings *settings, const char *path,
			      struct error *error)
{
	struct buffer start = { 0 };
	struct frame_header header;
	struct stat file;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	file_read(AT_FDCWD, path, FRAME_HEADER_SIZE, &start);

	const int parsed = frame_header_parse(buffer_span(&start), &header);
	bool is_recording =
		parsed == 0 || parsed == -EPROTONOSUPPORT || is_same_file(settings->record, &file);
	buffer_free(&start);
	for (size_t i = 0; i < settings->replays.count; i++)
		is_recording |= is_same_file(settings->replays.items[i], &file);
	if (is_recording)
		return error_set(
			error,
			"the report would overwrite the recording %s; give it a file of its own",
			path);
	if (is_same_file(settings->output, &file) || is_same_file(settings->summary, &file))
		return error_set(
			error,
			"%s is taken by --output or --summary; give the report a file of its own",
			path);
	return 0;
}

/* Each task of a step has a report: "run.html" is that of rank 0, and "run.3.html" that of rank 3.
 */
static void name_for_task(struct report_file *file, const char *path, struct task_place place)
{
	const char *dot = strrchr(basename(path), '.');
	const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));

	if (place.rank)
		string_printf(file->path, sizeof file->path, "%.*s.%u%s", stem, path, place.rank,
			      path + stem);
}

static int open_file(struct report_file *file, const struct settings *settings, const char *path,
		     struct task_place place, struct error *error)
{
	const int is_replaced = path_names_file(path) ? output_check_replacing(path, error) : 0;

	span_copy(span_of(path), file->path, sizeof file->path);
	file->fd = -1;
	if (is_replaced > 0)
		name_for_task(file, path, place);
	if (is_replaced < 0 || refuse_overwriting(settings, file->path, error) < 0)
		return -EINVAL;
	if (!is_replaced)
		file->fd = output_open_path(path, error);
	return is_replaced ? 0 : MIN(file->fd, 0);
}

int report_files_open(struct report_files *files, const struct settings *settings,
		      struct task_place place, struct error *error)
{
	for (; files->count < settings->report_count; files->count++)
		if (open_file(&files->all[files->count], settings,
			      settings->report_paths[files->count], place, error) < 0)
			return -EINVAL;

	const int result = work_queue_open(handle, files, &files->queue);
	return result < 0 ? error_set(error, "cannot start the report: %s; check ulimit -u and -n",
				      error_name(result))
			  : 0;
}

bool report_files_are_behind(struct report_files *files)
{
	return work_queue_backlog(files->queue) > 0;
}

int report_files_add(struct report_files *files, const struct account_result *result, bool is_last)
{
	struct buffer record = { 0 };
	int failure = 0;

	for (size_t i = 0; i < files->count && failure == 0; i++) {
		const struct queued_report queued = { i, is_last };

		if (files->all[i].fd >= 0 && !is_last)
			continue;
		buffer_clear(&record);
		buffer_add_span(&record, (struct span){ (const char *)&queued, sizeof queued });
		account_write(result, account_format_of(files->all[i].path), &record);
		failure = record.failed ? -ENOMEM
					: work_queue_add(files->queue, buffer_span(&record));
	}
	buffer_free(&record);
	return failure;
}

int report_files_close(struct report_files *files, struct error *error)
{
	work_queue_close(files->queue);
	files->queue = NULL;
	for (; files->count; files->count--)
		if (files->all[files->count - 1].fd != STDOUT_FILENO)
			file_close(files->all[files->count - 1].fd);
	if (!files->failure.text[0])
		return 0;
	*error = files->failure;
	return -EIO;
}
