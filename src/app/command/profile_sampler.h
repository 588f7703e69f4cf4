/* The thread that profiles a wrapped command for its report. */
#pragma once

#include "sampler.h"

/* It lasts until the process ends. */
struct profile_sampler {
	struct async_call async_call;
	struct sink sink;
	struct source *source; /* NULL where the report has no profile */
	struct spec spec;
	struct query query;
	struct report_options options;
	pthread_mutex_t *lock; /* of the reporter, which reads the digest */
	struct account_profile digest;
};

/* Does nothing without --report and --view profile. On failure app->error says why. */
int profile_sampler_open(struct profile_sampler *sampler, struct app *app,
			 struct command_sampler *main_sampler);
/* It takes a last sample once `stop_fd` is readable. */
int profile_sampler_start(struct profile_sampler *sampler, int stop_fd);
/* Waits a short while for that sample. */
void profile_sampler_finish(struct profile_sampler *sampler);
