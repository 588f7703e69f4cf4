#include "sources.h"

#include <errno.h>
#include <sys/resource.h>

#include "proctop/collect/live.h"
#include "proctop/profile/file.h"

/* Counters need a descriptor for each event on each thread, and a replay one for each host. */
void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static enum exit_status open_live(struct app *app, struct source **source)
{
	const struct settings *settings = app->settings;
	const struct live_options options = {
		.root = settings->root[0] ? settings->root : NULL,
		.perf = settings->has_no_counters ? NULL : perf_host_new(),
		.followed = settings->has_no_counters ? 0 : app->command_pid,
		.has_gpu_helper = true,
	};

	if (!options.perf && !settings->has_no_counters)
		return out_of_memory(app);

	const int result = live_open(&options, source, &app->error);
	if (result == 0)
		return EXIT_DONE;
	return options.root && (result == -ENOENT || result == -ENOTDIR) ? EXIT_WRONG_CALL
									 : EXIT_FAILED;
}

/* In batch it also reads the whole file into the query. */
static enum exit_status open_perf_data(struct app *app, struct source **source)
{
	int result = profile_file_open(app->settings->spec.profile.file, !app->settings->is_batch,
				       source, &app->error);

	/* Here, so that a bad file leaves that of --output as it was. */
	if (result == 0 && app->settings->is_batch &&
	    (result = report_read_file(&app->query, *source, &app->error)) < 0)
		(*source)->ops->close(*source);
	if (result == -ENOENT)
		return EXIT_WRONG_CALL;
	return result == 0 ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status source_open(struct app *app, struct source **source)
{
	if (app->replay) {
		*source = app->replay;
		return EXIT_DONE;
	}
	raise_descriptor_limit();
	if (app->settings->spec.profile.file[0])
		return open_perf_data(app, source);
	if (settings_name_hosts(app->settings))
		return hosts_source_open(app, source);
	return open_live(app, source);
}
