/* What --report asks of the other settings, and where the reports of ended jobs are. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "settings.h"

/* The folder may be on a network file system. */
#define LOOK_UP_TIMEOUT_NS (300 * NS_PER_MS)

bool settings_report_to_stream(const struct settings *settings)
{
	for (size_t i = 0; i < settings->report_count; i++)
		if (path_is_stream(settings->report_paths[i]))
			return true;
	return false;
}

/* With a command the other options shape --output, and the report is of all of it. */
int report_rules_apply(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;

	if (!settings->report_count || settings->command)
		return 0;
	if (settings->names_format)
		return error_set(error, "the report's name gives its format: FILE.html, FILE.json "
					"or text; leave out -f");
	if (settings->output[0] || settings->report.every_ns)
		return error_set(error,
				 "--report writes one account in place of the tables; leave out %s",
				 settings->output[0] ? "--output" : "--every");
	if (spec->profile.file[0] || settings->nodes.is_agent)
		return error_set(
			error,
			"--report covers a command, a job, a node or a recording; leave out %s",
			settings->nodes.is_agent ? "--agent" : "--perf-data");
	if (spec->view != VIEW_PROCESSES || spec->grouping != GROUP_NONE || spec->shows_threads ||
	    settings->layouts[VIEW_PROCESSES].columns.text[0] || settings->names_events)
		return error_set(error, "a report has its own tables; leave out --view, --group, "
					"--columns, -e, -C and -H");
	if (path_is_stream(settings->record) && settings_report_to_stream(settings))
		return error_set(error, "--record - takes standard output; give --report a file");
	return 0;
}

struct report_search {
	struct async_call call;
	char paths[2][PATH_MAX + 400];
	const char *found;
};

static void look_for_report(struct async_call *call)
{
	struct report_search *search = CONTAINER_OF(call, struct report_search, call);

	for (size_t i = 0; i < ARRAY_SIZE(search->paths) && !search->found; i++)
		if (access(search->paths[i], R_OK) == 0)
			search->found = search->paths[i];
}

static void free_search(struct async_call *call)
{
	free(CONTAINER_OF(call, struct report_search, call));
}

/* The names are those that the epilog script gives. Another user's report cannot be read. */
void settings_find_job_report(struct settings *settings)
{
	const char *job = settings->spec.selection.jobs;
	char host[256] = "";

	if (!job[0] || job[strspn(job, "0123456789_+")] || settings->replays.count)
		return;

	struct report_search *search = calloc(1, sizeof *search);
	if (!search)
		return;
	gethostname(host, sizeof host - 1);
	search->call = (struct async_call){ .run = look_for_report, .destroy = free_search };
	string_printf(search->paths[0], sizeof search->paths[0], "%s/%s.html",
		      settings->job_reports, job);
	string_printf(search->paths[1], sizeof search->paths[1], "%s/%s.%s.html",
		      settings->job_reports, job, host);
	if (async_call_start(&search->call) < 0)
		return;
	if (async_call_await(&search->call, LOOK_UP_TIMEOUT_NS) && search->found) {
		utf8_clean(span_of(search->found), settings->job_report,
			   sizeof settings->job_report);
		settings->spec.job_report = settings->job_report;
	}
	async_call_drop(&search->call);
}
