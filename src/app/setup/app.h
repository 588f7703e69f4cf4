/* What the parts of the program share while it runs. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "proctop/ui/ui.h"
#include "settings.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_WRONG_CALL = 2,
};

/* Threads that are left behind may use it until the process ends, so it is never freed. */
struct app {
	struct ui_services services;
	struct settings *settings;
	struct perf_host *perf;
	struct query query;
	struct source *replay;	       /* open before the query is; NULL without --replay */
	struct state_file *state_file; /* NULL where nothing is remembered */
	char config_path[PATH_MAX];
	struct error error;
	struct error notice; /* of a config or state file that was ignored */
	int ending_signal;
	pid_t command_pid;	  /* of -- COMMAND, in its watcher; otherwise 0 */
	int output_fd;		  /* negative until output_open() */
	sigset_t ignored_signals; /* as we were started */
};

static inline enum exit_status out_of_memory(struct app *app)
{
	error_set(&app->error, "out of memory");
	return EXIT_FAILED;
}
