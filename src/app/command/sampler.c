#include "sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/collect/live.h"
#include "tasks.h"

/* A short command is sampled too: the pause between samples starts at this, and grows. */
#define FIRST_PAUSE_NS (10 * NS_PER_MS)
/* Whatever -d says, or a peak could pass unseen. */
#define LONGEST_PAUSE_NS NS_PER_S
#define POLL_NS (100 * NS_PER_MS)
#define LEAST_RISE (16.0 * (1 << 20))
/* A slow read is not lost after this: it counts in a later sample. */
#define READ_TIMEOUT_NS (250 * NS_PER_MS)
#define LAST_SAMPLE_NS (3 * NS_PER_S)

static double level_of(struct kernel_memory kernel)
{
	return kernel.mapped + kernel.shmem;
}

static double poll_kernel(struct command_sampler *sampler)
{
	const struct kernel_memory kernel = memory_gauge_read(&sampler->gauge);

	pthread_mutex_lock(&sampler->lock);
	footprint_poll(&sampler->usage.memory, kernel);
	pthread_mutex_unlock(&sampler->lock);
	return level_of(kernel);
}

/* Ends early when the kernel's figure has risen so far that the command may be at a new peak. */
static void pause_until(struct command_sampler *sampler, int64_t until_ns, double level)
{
	const struct footprint_tracker *memory = &sampler->usage.memory;
	const double alarm =
		level + memory->headroom + MAX(memory->capped.with_tmpfs / 20, sampler->least_rise);
	bool is_due;

	do {
		is_due = file_await(sampler->options.stop_fd,
				    clock_ms_until(MIN(clock_now_ns() + POLL_NS, until_ns))) ||
			 clock_now_ns() >= until_ns;
		sampler->is_early = poll_kernel(sampler) > alarm && !is_due;
	} while (!is_due && !sampler->is_early);
}

/* The loop's own delay stays at the shortest, and the pause is made here. */
static int take(struct sink *sink, const struct query *query, bool is_first)
{
	struct command_sampler *sampler = CONTAINER_OF(sink, struct command_sampler, sink);
	/* What has come since the poll before the sample may be missing from the sample. */
	const double level_before = level_of(sampler->usage.memory.newest);
	const double level_after = poll_kernel(sampler);
	const double peak = sampler->usage.memory.capped.with_tmpfs;

	(void)is_first;
	pthread_mutex_lock(&sampler->lock);
	int result = usage_observe(&sampler->usage, query);
	if (sampler->reporter)
		result = reporter_observe(sampler->reporter, query) < 0 ? -ENOMEM : result;
	pthread_mutex_unlock(&sampler->lock);

	/* Busy neighbours must not keep the sampling fast. */
	if (sampler->usage.memory.capped.with_tmpfs > peak + LEAST_RISE / 2)
		sampler->least_rise = LEAST_RISE;
	else
		sampler->least_rise = sampler->is_early
					      ? 2 * sampler->least_rise
					      : MAX(sampler->least_rise * 0.9, LEAST_RISE);
	sampler->pause_ns =
		MIN(sampler->pause_ns + sampler->pause_ns / 3, sampler->longest_pause_ns);
	pause_until(sampler, query->interval.now->time_ns + sampler->pause_ns,
		    MIN(level_before, level_after));
	return result;
}

/* If it gives up, the usage lacks its last sample, and the summary is marked for that. */
static void run(struct async_call *async_call)
{
	struct command_sampler *sampler =
		CONTAINER_OF(async_call, struct command_sampler, async_call);
	struct error ignored;

	memory_gauge_open(&sampler->gauge, file_open_dir(AT_FDCWD, "/"));

	const struct kernel_memory kernel = memory_gauge_read(&sampler->gauge);
	pthread_mutex_lock(&sampler->lock);
	footprint_start(&sampler->usage.memory, kernel);
	pthread_mutex_unlock(&sampler->lock);
	wakeup_signal(sampler->started_fd);
	batch_loop_run(&sampler->query, sampler->source, &sampler->options, &sampler->sink,
		       &ignored);
}

int command_sampler_open(struct command_sampler *sampler, struct app *app)
{
	const struct spec *asked = &app->settings->spec;
	const bool has_report = app->settings->report_count;
	/* To follow its descendants costs the command a little for each fork. */
	const struct live_options live = { .has_gpu_helper = true,
					   .followed = has_report && !app->settings->has_no_counters
							       ? app->command_pid
							       : 0 };

	*sampler = (struct command_sampler){
		.async_call = { .run = run, .destroy = async_call_keep },
		.sink = { .take = take, .fd = -1, .wants_last_sample = true },
		.spec = { .selection = { .ancestor = asked->selection.ancestor,
					 .strangers = asked->selection.strangers },
			  .delay_ns = FIRST_PAUSE_NS,
			  .memory_unit = asked->memory_unit,
			  .charset = asked->charset },
		.options = { .row_limit = SIZE_MAX, .timeout_ns = READ_TIMEOUT_NS },
		.pause_ns = FIRST_PAUSE_NS,
		.longest_pause_ns = MIN(asked->delay_ns, LONGEST_PAUSE_NS),
		.least_rise = LEAST_RISE,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	usage_choose_columns(&sampler->spec);
	if (has_report)
		account_shape_spec(&sampler->spec, false);
	if (query_init(&sampler->query, &sampler->spec, AUDIENCE_MACHINE,
		       catalog_events(app->query.catalog)) < 0)
		return error_set(&app->error, "out of memory");
	return live_open(&live, &sampler->source, &app->error);
}

int command_sampler_start(struct command_sampler *sampler, pid_t command, const char *name,
			  int stop_fd)
{
	usage_init(&sampler->usage, command);
	sampler->usage.has_other_nodes = allocation_has_other_nodes();
	usage_note_program(&sampler->usage, basename(name), "");
	sampler->options.stop_fd = stop_fd;
	if ((sampler->started_fd = wakeup_open()) < 0)
		return sampler->started_fd;

	const int result = async_call_start(&sampler->async_call);
	if (result == 0)
		file_await(sampler->started_fd, READ_TIMEOUT_NS / NS_PER_MS);
	return result;
}

const struct usage *command_sampler_finish(struct command_sampler *sampler,
					   const struct outcome *outcome)
{
	async_call_await(&sampler->async_call, LAST_SAMPLE_NS);
	pthread_mutex_lock(&sampler->lock);
	usage_conclude(&sampler->usage, outcome);
	return &sampler->usage;
}
