#include "profile_sampler.h"

#include "proctop/base/clock.h"
#include "proctop/collect/live.h"

#define PAUSE_NS NS_PER_S
/* For symbols. If they take longer, the report has the profile as it was a sample earlier. */
#define READ_TIMEOUT_NS (5 * NS_PER_S)

static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct profile_sampler *sampler = CONTAINER_OF(sink, struct profile_sampler, sink);

	(void)is_first;
	if (!query_profile(query))
		return 0;
	pthread_mutex_lock(sampler->lock);

	const int result = account_profile_take(&sampler->digest, query);
	pthread_mutex_unlock(sampler->lock);
	return result;
}

static void run(struct async_call *async_call)
{
	struct profile_sampler *sampler =
		CONTAINER_OF(async_call, struct profile_sampler, async_call);
	struct error ignored;

	batch_loop_run(&sampler->query, sampler->source, &sampler->options, &sampler->sink,
		       &ignored);
}

int profile_sampler_open(struct profile_sampler *sampler, struct app *app,
			 struct command_sampler *main_sampler)
{
	if (!main_sampler->reporter || !spec_view(&app->settings->spec)->is_sampled)
		return 0;
	*sampler = (struct profile_sampler){
		.async_call = { .run = run, .destroy = async_call_keep },
		.sink = { .take = take, .fd = -1, .wants_last_sample = true },
		.spec = { .view = app->settings->spec.view,
			  .selection = main_sampler->spec.selection,
			  .profile = { .asks_python = app->settings->spec.profile.asks_python,
				       .is_cumulative = true },
			  .delay_ns = PAUSE_NS },
		.options = { .timeout_ns = READ_TIMEOUT_NS },
		.lock = &main_sampler->lock,
	};
	reporter_show_profile(main_sampler->reporter, &sampler->digest);

	const bool is_allowed = !app->settings->has_no_counters;
	const struct live_options live = { .perf = is_allowed ? perf_host_new() : NULL };
	if ((is_allowed && !live.perf) ||
	    query_init(&sampler->query, &sampler->spec, AUDIENCE_MACHINE,
		       catalog_events(app->query.catalog)) < 0)
		return error_set(&app->error, "out of memory");
	return live_open(&live, &sampler->source, &app->error);
}

int profile_sampler_start(struct profile_sampler *sampler, int stop_fd)
{
	sampler->options.stop_fd = stop_fd;
	return sampler->source ? async_call_start(&sampler->async_call) : 0;
}

void profile_sampler_finish(struct profile_sampler *sampler)
{
	if (sampler->source)
		async_call_await(&sampler->async_call, READ_TIMEOUT_NS + PAUSE_NS);
}
