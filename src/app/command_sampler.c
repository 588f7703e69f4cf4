#include "command_sampler.h"

#include "proctop/base/clock.h"
#include "proctop/collect/live.h"

/* A short command is sampled too: the delay starts at this, and grows to the one asked for. */
#define FIRST_DELAY_NS (10 * NS_PER_MS)
/* A slow read is not lost after this: it counts in a later sample. */
#define PATIENCE_NS (250 * NS_PER_MS)
#define LAST_SAMPLE_NS (3 * NS_PER_S)

static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct sampler *sampler = CONTAINER_OF(sink, struct sampler, sink);
	const int64_t delay_ns = sampler->spec.delay_ns;

	(void)is_first;
	sampler->spec.delay_ns = MIN(delay_ns + delay_ns / 3, sampler->longest_delay_ns);
	pthread_mutex_lock(&sampler->lock);
	const int result = usage_observe(&sampler->usage, query);
	pthread_mutex_unlock(&sampler->lock);
	return result;
}

/* If it gives up, the usage lacks its last sample, and the summary is marked for that. */
static void run(struct errand *errand)
{
	struct sampler *sampler = CONTAINER_OF(errand, struct sampler, errand);
	struct error ignored;

	pace_run(&sampler->query, sampler->source, &sampler->options, &sampler->sink, &ignored);
}

int sampler_open(struct sampler *sampler, struct app *app)
{
	const struct spec *asked = &app->settings->spec;

	*sampler = (struct sampler){
		.errand = { .run = run, .destroy = errand_keep },
		.sink = { .take = take, .fd = -1, .wants_last_sample = true },
		.spec = { .selection = { .ancestor = asked->selection.ancestor,
					 .strangers = asked->selection.strangers },
			  .delay_ns = FIRST_DELAY_NS },
		.options = { .row_limit = SIZE_MAX, .timeout_ns = PATIENCE_NS },
		.longest_delay_ns = asked->delay_ns,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	usage_choose_columns(&sampler->spec);
	if (query_init(&sampler->query, &sampler->spec, AUDIENCE_MACHINE,
		       catalog_events(app->query.catalog)) < 0)
		return error_set(&app->error, "out of memory");
	return live_open(&(struct live_options){ 0 }, &sampler->source, &app->error);
}

int sampler_start(struct sampler *sampler, pid_t command, int stop_fd)
{
	usage_init(&sampler->usage, command);
	sampler->options.stop_fd = stop_fd;
	return errand_start(&sampler->errand);
}

const struct usage *sampler_finish(struct sampler *sampler, const struct outcome *outcome)
{
	errand_await(&sampler->errand, LAST_SAMPLE_NS);
	pthread_mutex_lock(&sampler->lock);
	usage_conclude(&sampler->usage, outcome);
	return &sampler->usage;
}
