/* The source of --hosts and -A. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/setup/options.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/query/job_list.h"
#include "proctop/remote/remote.h"
#include "sources.h"

/* A busy Slurm controller takes its time. */
#define SQUEUE_TIMEOUT_NS (30 * NS_PER_S)

enum {
	HOST_FILE_LIMIT = 1 << 22
};

static int add_host_file(target_array *targets, const char *name, struct error *error)
{
	struct buffer bytes = { 0 };
	char path[PATH_MAX + 1];
	int result =
		file_read(AT_FDCWD, expand_tilde(name, path, sizeof path), HOST_FILE_LIMIT, &bytes);

	if (result < 0)
		error_set(error, "cannot read '%.200s': %s", path, error_name(result));
	else
		result = targets_add_file(targets, buffer_span(&bytes), path, error);
	buffer_free(&bytes);
	return result;
}

static int add_hosts(target_array *targets, const char *list, struct error *error)
{
	if (list[0] != '@')
		return targets_add_list(targets, span_of(list), 0, error);
	if (!list[1])
		return error_set(error, "no file is named after the @; is its variable set here?");
	return add_host_file(targets, list + 1, error);
}

static bool is_selected(const void *list, const char *name, const char *id)
{
	return job_list_may_name(list, name, id);
}

static int add_jobs(target_array *targets, const struct job_list *list, struct error *error)
{
	struct buffer ids = { 0 };

	job_list_print_jobs(list, &ids);

	const struct job_query query = { buffer_string(&ids), is_selected, list,
					 SQUEUE_TIMEOUT_NS };
	const int result = ids.failed ? error_set(error, "out of memory")
				      : targets_add_jobs(targets, &query, error);
	buffer_free(&ids);
	return result;
}

static enum exit_status find_targets(struct app *app, target_array *targets)
{
	const struct settings *settings = app->settings;

	for (size_t i = 0; i < settings->nodes.list_count; i++) {
		if (add_hosts(targets, settings->nodes.lists[i], &app->error) < 0) {
			error_prefix(&app->error, "--hosts");
			return EXIT_WRONG_CALL;
		}
	}
	if (settings->nodes.are_of_job &&
	    add_jobs(targets, settings->spec.selection.job_list, &app->error) < 0) {
		if (settings->spec.job_report)
			string_append(app->error.text, sizeof app->error.text, "; its report is %s",
				      settings->spec.job_report);
		return EXIT_FAILED;
	}
	return EXIT_DONE;
}

enum exit_status hosts_source_open(struct app *app, struct source **source)
{
	const struct settings *settings = app->settings;
	target_array targets = { 0 };
	char own_path[PATH_MAX] = "";
	const struct remote_options options = {
		.targets = &targets,
		.ssh = settings->nodes.ssh,
		.program = settings->nodes.program,
		.own_path = own_path,
		.has_no_counters = settings->has_no_counters,
		.is_patient = settings->is_batch,
		.timeout_ns = settings->report.timeout_ns,
	};
	enum exit_status status = find_targets(app, &targets);

	if (readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0 || strchr(own_path, '\n'))
		own_path[0] = '\0';
	if (status == EXIT_DONE && remote_open(&options, source, &app->error) < 0)
		status = EXIT_FAILED;
	free(targets.items);
	return status;
}
