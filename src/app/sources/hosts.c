#include "app/setup/many_nodes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/query/job_list.h"
#include "proctop/remote/remote.h"

/* A busy Slurm controller takes its time. */
#define SQUEUE_TIMEOUT_NS (30 * NS_PER_S)

enum {
	HOST_FILE_LIMIT = 1 << 22
};

/* A file is read later, and once: it may be a pipe. */
int many_nodes_parse_hosts(struct settings *settings, const char *value, struct error *error)
{
	struct node_settings *nodes = &settings->nodes;

	if (nodes->list_count == ARRAY_SIZE(nodes->lists))
		return error_set(error, "given too often; join the lists with commas");
	nodes->lists[nodes->list_count++] = value;
	return 0;
}

static int keep_line(char *out, size_t size, const char *value, struct error *error)
{
	const struct span text = span_trim(span_of(value));

	if (!text.length || span_has(text, '\n') || !span_copy(text, out, size))
		return error_set(error, "give one line of 1 to %zu bytes", size - 1);
	return 0;
}

int many_nodes_parse_ssh(struct settings *settings, const char *value, struct error *error)
{
	return keep_line(settings->nodes.ssh, sizeof settings->nodes.ssh, value, error);
}

int many_nodes_parse_path(struct settings *settings, const char *value, struct error *error)
{
	if (value[0] == '-')
		return error_set(error, "'%.80s' is no path of proctop", value);
	return keep_line(settings->nodes.program, sizeof settings->nodes.program, value, error);
}

bool many_nodes_are_asked(const struct settings *settings)
{
	return settings->nodes.list_count || settings->nodes.are_of_job;
}

const char *many_nodes_option(const struct settings *settings)
{
	return settings->nodes.are_of_job ? "-A" : "--hosts";
}

int many_nodes_conclude(struct settings *settings, struct error *error)
{
	const struct node_settings *nodes = &settings->nodes;
	const char *option = many_nodes_option(settings);

	if (!many_nodes_are_asked(settings))
		return 0;
	settings->spec.selection.own_pid = 0;
	if (nodes->are_of_job && nodes->list_count)
		return error_set(error,
				 "-A finds the job's nodes, and --hosts names them; leave one out");
	if (settings->spec.profile.file[0] ||
	    (settings->is_batch && settings->spec.view == VIEW_PROFILE))
		return error_set(error, "a profile is of this machine or of a file; leave out %s",
				 option);
	if (settings->record[0])
		return error_set(error,
				 "--record does not go with %s: run --record DIR/ on each node, "
				 "into one folder, and replay that",
				 option);
	if (nodes->are_of_job && !settings->spec.selection.jobs[0])
		return error_set(error, "-A reaches the nodes of a job; name it with -j ID");
	if (settings->root[0] || nodes->is_agent)
		return error_set(error, "%s is for this machine, and %s for others; leave one out",
				 nodes->is_agent ? "--agent" : "--root", option);
	return 0;
}

/* A shell leaves the tilde of @~/FILE alone. */
static int add_host_file(target_array *targets, const char *name, struct error *error)
{
	const char *home = getenv("HOME");
	const bool is_at_home = home && strncmp(name, "~/", 2) == 0;
	struct buffer bytes = { 0 };
	char path[PATH_MAX + 1];

	string_printf(path, sizeof path, "%s%s", is_at_home ? home : "", name + is_at_home);

	int result = file_read(AT_FDCWD, path, HOST_FILE_LIMIT, &bytes);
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
	    add_jobs(targets, settings->spec.selection.job_list, &app->error) < 0)
		return EXIT_FAILED;
	return EXIT_DONE;
}

enum exit_status many_nodes_open(struct app *app, struct source **source)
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
