#include "sources.h"

#include <errno.h>
#include <sys/resource.h>

#include "app/modes/recorder.h"
#include "app/setup/many_nodes.h"
#include "app/setup/source_perf_data.h"
#include "proctop/collect/live.h"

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
	};

	if (!options.perf && !settings->has_no_counters)
		return out_of_memory(app);

	const int result = live_open(&options, source, &app->error);
	if (result == 0)
		return settings->record[0] ? recorder_open(app) : EXIT_DONE;
	return options.root && (result == -ENOENT || result == -ENOTDIR) ? EXIT_WRONG_CALL
									 : EXIT_FAILED;
}

enum exit_status source_open(struct app *app, struct source **source)
{
	if (app->replay) {
		*source = app->replay;
		return EXIT_DONE;
	}
	raise_descriptor_limit();
	if (app->settings->spec.profile.file[0])
		return perf_data_source_open(app, source);
	if (many_nodes_are_asked(app->settings))
		return many_nodes_open(app, source);
	return open_live(app, source);
}
