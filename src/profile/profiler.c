#include "proctop/profile/profiler.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "aggregator.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/perf/sampler.h"
#include "proctop/symbols/frame_rule.h"
#include "python_sampler.h"

#define AGGREGATE_EVERY_NS (100 * NS_PER_MS)

/* To stay under 10% of a CPU: so many samples a second, and each so many frames count as one. */
enum {
	SAMPLES_PER_S = 4000,
	FRAMES_PER_SAMPLE = 100,
};

enum {
	VERDICT_POLL_MS = 5
};

struct profiler {
	struct refcount refs;
	int wakeup_fd;
	atomic_bool is_stopped;
	atomic_bool is_asked;

	/* The thread's own. */
	struct profile_demand demand;
	struct record_queue queue;
	struct aggregator *aggregator;
	struct python_sampler *python; /* NULL where it is not wanted */
	enum python_verdict verdict;
	struct sampler_state state;
	int64_t began_ns;
	int64_t drained_ns;
	bool lacked_memory;
	bool has_been_read;

	/* Never held while maps or symbols are read. */
	pthread_mutex_t sampler_lock;
	struct perf_host *host;
	size_t descriptor_limit;
	struct perf_sampler *sampler;

	/* Never held for long. */
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct profile_demand newest;
	bool is_demand_new;
	bool has_answer;
	struct profile *answer;
};

struct profiler *profiler_hold(struct profiler *profiler)
{
	refcount_hold(&profiler->refs);
	return profiler;
}

void profiler_drop(struct profiler *profiler)
{
	if (!profiler || !refcount_drop(&profiler->refs))
		return;
	profile_demand_free(&profiler->demand);
	profile_demand_free(&profiler->newest);
	profile_drop(profiler->answer);
	file_close(profiler->wakeup_fd);
	pthread_mutex_destroy(&profiler->sampler_lock);
	pthread_mutex_destroy(&profiler->lock);
	pthread_cond_destroy(&profiler->answered);
	free(profiler);
}

/* Copies of stacks fill a ring in a tenth of a second, and reading symbols can take longer. */
static void *collect(void *argument)
{
	struct profiler *profiler = argument;

	for (int64_t pause_ns = 1; pause_ns;) {
		const struct timespec pause = clock_timespec(pause_ns);

		nanosleep(&pause, NULL);
		pthread_mutex_lock(&profiler->sampler_lock);
		if (profiler->sampler)
			perf_sampler_collect(profiler->sampler);
		pause_ns = profiler->sampler ? perf_sampler_state(profiler->sampler).drain_ns : 0;
		pthread_mutex_unlock(&profiler->sampler_lock);
	}
	profiler_drop(profiler);
	return NULL;
}

static void open_sampler(struct profiler *profiler)
{
	profiler->sampler = perf_sampler_open(profiler->host, &profiler->demand,
					      profiler->descriptor_limit, symbols_can_unwind());
	if (profiler->sampler)
		profiler->lacked_memory |=
			thread_start_holding(collect, profiler, &profiler->refs) < 0;
}

/* The rings go first: they tell which of the new tasks have inherited the events. */
static void tend_sampler(struct profiler *profiler, bool is_demand_new)
{
	if (!profiler->sampler && profiler->host)
		open_sampler(profiler);
	if (!profiler->sampler) {
		profiler->state.refusal = profiler->host ? REFUSAL_NO_MEMORY : REFUSAL_TURNED_OFF;
		return;
	}
	perf_sampler_limit(
		profiler->sampler,
		SAMPLES_PER_S * FRAMES_PER_SAMPLE /
			(FRAMES_PER_SAMPLE + aggregator_usual_depth(profiler->aggregator)));
	profiler->lacked_memory |= perf_sampler_drain(profiler->sampler, &profiler->queue) < 0;
	profiler->drained_ns = clock_now_ns();
	if (is_demand_new)
		perf_sampler_follow(profiler->sampler, &profiler->demand);
	profiler->state = perf_sampler_state(profiler->sampler);
}

static void aggregate_queued(struct profiler *profiler)
{
	const struct record *record;

	if (!profiler->began_ns && profiler->state.event[0]) {
		profiler->began_ns = profiler->drained_ns;
		profiler->lacked_memory |=
			aggregator_add_event(profiler->aggregator, profiler->state.event, true) < 0;
	}
	while (!profiler->is_stopped && (record = record_queue_pop(&profiler->queue, UINT64_MAX)))
		profiler->lacked_memory |= aggregator_record(profiler->aggregator, record) < 0;
}

/* The first read only shows that sampling has begun: no report is made of it. */
static bool restarts_at_read(const struct profiler *profiler)
{
	return !profiler->demand.is_cumulative && profiler->has_been_read;
}

static struct profile *make_native_profile(struct profiler *profiler)
{
	struct profile *profile =
		aggregator_profile(profiler->aggregator, profiler->demand.lines_of);

	if (!profile)
		return NULL;
	profile->duration_ns = profiler->drained_ns - profiler->began_ns;
	profile->refusal = profiler->state.refusal;
	profile->gaps = profiler->state.gaps;
	if (profiler->lacked_memory)
		profile_warn(profile, "out of memory: some samples are left out");
	if (restarts_at_read(profiler) && profiler->began_ns &&
	    aggregator_restart(profiler->aggregator) == 0) {
		profiler->began_ns = profiler->drained_ns;
		profiler->lacked_memory = false;
	}
	return profile;
}

static struct profile *make_profile(struct profiler *profiler)
{
	struct profile *profile =
		profiler->verdict == VERDICT_PYTHON
			? python_sampler_read(profiler->python, restarts_at_read(profiler))
			: make_native_profile(profiler);

	if (!profile)
		return NULL;
	profile->run = profiler->demand.run;
	if (profiler->python)
		python_sampler_warn(profiler->python, profile);
	profiler->has_been_read = true;
	return profile;
}

static void answer(struct profiler *profiler, struct profile *profile)
{
	pthread_mutex_lock(&profiler->lock);
	profile_drop(profiler->answer);
	profiler->answer = profile;
	profiler->has_answer = true;
	pthread_cond_broadcast(&profiler->answered);
	pthread_mutex_unlock(&profiler->lock);
}

/* Returns whether it is new. */
static bool take_demand(struct profiler *profiler)
{
	pthread_mutex_lock(&profiler->lock);

	const bool is_new = profiler->is_demand_new;
	if (is_new)
		profiler->lacked_memory |=
			profile_demand_copy(&profiler->demand, &profiler->newest) < 0;
	profiler->is_demand_new = false;
	pthread_mutex_unlock(&profiler->lock);
	return is_new;
}

static void work(struct profiler *profiler)
{
	const bool is_demand_new = take_demand(profiler);

	if (profiler->verdict != VERDICT_NATIVE) {
		if (is_demand_new)
			python_sampler_follow(profiler->python, &profiler->demand);
		profiler->verdict = python_sampler_tend(profiler->python);
		profiler->drained_ns = clock_now_ns();
	}
	if (profiler->verdict == VERDICT_PENDING)
		return;

	const bool is_asked = atomic_exchange(&profiler->is_asked, false);
	if (profiler->verdict == VERDICT_NATIVE) {
		pthread_mutex_lock(&profiler->sampler_lock);
		if (!profiler->is_stopped)
			tend_sampler(profiler, is_demand_new || !profiler->sampler);
		pthread_mutex_unlock(&profiler->sampler_lock);
		aggregator_refresh(profiler->aggregator);
		aggregate_queued(profiler);
	}
	if (is_asked)
		answer(profiler, make_profile(profiler));
}

static int pause_ms(const struct profiler *profiler)
{
	if (profiler->verdict == VERDICT_PENDING)
		return VERDICT_POLL_MS;
	return profiler->state.refusal ? -1
				       : clock_ms_until(profiler->drained_ns + AGGREGATE_EVERY_NS);
}

/* Of a whole node or CPU, Python's functions are shown only when they are asked for. */
static void choose_sampler(struct profiler *profiler)
{
	const struct profile_demand *demand = &profiler->newest;

	pthread_mutex_lock(&profiler->lock);

	const bool tries_python =
		demand->wants_python && (demand->insists_on_python || !demand->takes_all_tasks);
	pthread_mutex_unlock(&profiler->lock);
	profiler->python = tries_python ? python_sampler_start("/proc") : NULL;
	profiler->lacked_memory = tries_python && !profiler->python;
	profiler->verdict = profiler->python ? VERDICT_PENDING : VERDICT_NATIVE;
}

static void *run(void *argument)
{
	struct profiler *profiler = argument;

	choose_sampler(profiler);
	while (!profiler->is_stopped) {
		work(profiler);
		file_await(profiler->wakeup_fd, pause_ms(profiler));
		wakeup_clear(profiler->wakeup_fd);
	}
	python_sampler_stop(profiler->python);
	record_queue_free(&profiler->queue);
	aggregator_free(profiler->aggregator);
	profiler_drop(profiler);
	return NULL;
}

int profiler_follow(struct profiler *profiler, const struct profile_demand *demand)
{
	pthread_mutex_lock(&profiler->lock);

	const bool is_new = !profile_demand_equal(&profiler->newest, demand);
	const int result = is_new ? profile_demand_copy(&profiler->newest, demand) : 0;
	profiler->is_demand_new |= is_new;
	pthread_mutex_unlock(&profiler->lock);
	if (is_new)
		wakeup_signal(profiler->wakeup_fd);
	return result;
}

struct profiler *profiler_start(struct perf_host *host, const struct profile_demand *demand,
				size_t descriptor_limit)
{
	struct profiler *profiler = calloc(1, sizeof *profiler);

	if (!profiler)
		return NULL;
	refcount_init(&profiler->refs);
	pthread_mutex_init(&profiler->sampler_lock, NULL);
	pthread_mutex_init(&profiler->lock, NULL);
	pthread_cond_init(&profiler->answered, NULL);
	profiler->host = host;
	profiler->descriptor_limit = descriptor_limit;
	profiler->wakeup_fd = wakeup_open();
	profiler->aggregator =
		aggregator_new(&(struct symbols_options){ .is_live = true }, OWN_MACHINE);
	if (profiler->aggregator && demand->is_cumulative)
		aggregator_count_lines(profiler->aggregator);
	if (profiler->wakeup_fd >= 0 && profiler->aggregator &&
	    profiler_follow(profiler, demand) == 0 &&
	    thread_start_holding(run, profiler, &profiler->refs) == 0)
		return profiler;
	aggregator_free(profiler->aggregator);
	profiler_drop(profiler);
	return NULL;
}

struct profile *profiler_read(struct profiler *profiler)
{
	pthread_mutex_lock(&profiler->lock);
	profiler->is_asked = true;
	wakeup_signal(profiler->wakeup_fd);
	while (!profiler->has_answer && !profiler->is_stopped)
		pthread_cond_wait(&profiler->answered, &profiler->lock);

	struct profile *profile = profiler->answer;
	profiler->answer = NULL;
	profiler->has_answer = false;
	pthread_mutex_unlock(&profiler->lock);
	return profile;
}

void profiler_stop(struct profiler *profiler)
{
	profiler->is_stopped = true;
	wakeup_signal(profiler->wakeup_fd);
	answer(profiler, NULL);
	pthread_mutex_lock(&profiler->sampler_lock);
	if (profiler->sampler)
		perf_sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	pthread_mutex_unlock(&profiler->sampler_lock);
}
