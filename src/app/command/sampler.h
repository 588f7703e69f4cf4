/* The thread that samples a wrapped command for its summary. */
#pragma once

#include <pthread.h>

#include "app/modes/reporter.h"
#include "app/setup/app.h"
#include "proctop/base/thread.h"
#include "proctop/collect/memory_gauge.h"
#include "proctop/query/usage.h"
#include "proctop/report/batch_loop.h"

/* It lasts until the process ends. */
struct command_sampler {
	struct async_call async_call;
	struct sink sink;
	struct source *source;
	struct spec spec;
	struct query query;
	struct report_options options;
	int started_fd; /* readable once the kernel's figures from before the command are in */
	struct memory_gauge gauge;
	int64_t pause_ns; /* between samples */
	int64_t longest_pause_ns;
	double least_rise; /* of the kernel's figure, that is worth an early sample */
	bool is_early;

	pthread_mutex_t lock; /* of these two */
	struct usage usage;
	struct reporter *reporter; /* NULL without --report */
};

/* On failure app->error says why. */
int command_sampler_open(struct command_sampler *sampler, struct app *app);
/* It takes a last sample once `stop_fd` is readable. */
int command_sampler_start(struct command_sampler *sampler, pid_t command, const char *name,
			  int stop_fd);
/* Waits a short while for that sample. The usage changes no more. */
const struct usage *command_sampler_finish(struct command_sampler *sampler,
					   const struct outcome *outcome);
