#include "proctop/profile/file.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "aggregator.h"
#include "file_events.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/perf/data.h"

#define PROGRESS_NS (250 * NS_PER_MS)

enum {
	RECORDS_BETWEEN_CLOCKS = 64
};

struct file_source {
	struct source source;
	struct refcount refs; /* the consumer's, and the reading thread's */
	struct perf_data_host host;
	atomic_bool is_closed;
	bool has_lines;

	/* The reading thread's. */
	struct perf_data *data;
	struct aggregator *aggregator;
	struct event_place *places; /* one for each event of the file */
	uint64_t published_lines_of;

	/* The consumer's. */
	uint64_t sample;
	uint64_t serial;

	pthread_mutex_t lock;
	pthread_cond_t asked;
	uint64_t lines_of;
	struct profile *profile; /* NULL if memory ran out */
};

static struct file_source *file_of(struct source *source)
{
	return CONTAINER_OF(source, struct file_source, source);
}

static void stop_reading(struct file_source *file)
{
	aggregator_free(file->aggregator);
	perf_data_close(file->data);
	free(file->places);
	file->places = NULL;
	file->aggregator = NULL;
	file->data = NULL;
}

static void file_source_drop(struct file_source *file)
{
	if (!refcount_drop(&file->refs))
		return;
	stop_reading(file);
	profile_drop(file->profile);
	file_close(file->source.ready_fd);
	pthread_mutex_destroy(&file->lock);
	pthread_cond_destroy(&file->asked);
	free(file);
}

/* `ending` is NULL while there is more to read. */
static void publish(struct file_source *file, const struct error *ending)
{
	pthread_mutex_lock(&file->lock);
	file->published_lines_of = file->lines_of;
	pthread_mutex_unlock(&file->lock);

	const struct perf_data_progress progress = perf_data_progress(file->data);
	struct profile *profile = aggregator_profile(file->aggregator, file->published_lines_of);
	const char *warning;

	if (profile) {
		profile->is_loading = !ending;
		profile->bytes_read = progress.done_bytes;
		profile->bytes_in_all = progress.total_bytes;
		if (ending)
			profile->failure = *ending;
		for (size_t i = 0; (warning = perf_data_warning(file->data, i)); i++)
			string_append(profile->damage.text, sizeof profile->damage.text, "%s%s",
				      i ? "; " : "", warning);
	}
	pthread_mutex_lock(&file->lock);

	struct profile *old = file->profile;
	file->profile = profile;
	pthread_mutex_unlock(&file->lock);
	profile_drop(old);
	wakeup_signal(file->source.ready_fd);
}

static int add_record(struct file_source *file, const struct record *record)
{
	if (record->kind != RECORD_SAMPLE)
		return aggregator_record(file->aggregator, record);
	if (record->event >= perf_data_event_count(file->data))
		return 0;

	const struct event_place place = file->places[record->event];
	struct record sample = *record;

	sample.event = place.own;
	const int result = aggregator_record(file->aggregator, &sample);
	sample.event = place.sum;
	return result < 0 || place.sum == place.own ? result
						    : aggregator_record(file->aggregator, &sample);
}

/* False once the source is closed. */
static bool await_other_lines(struct file_source *file)
{
	pthread_mutex_lock(&file->lock);
	while (!file->is_closed && file->lines_of == file->published_lines_of)
		pthread_cond_wait(&file->asked, &file->lock);
	pthread_mutex_unlock(&file->lock);
	return !file->is_closed;
}

static void ask_for_lines(struct file_source *file, uint64_t lines_of)
{
	pthread_mutex_lock(&file->lock);
	file->lines_of = lines_of;
	pthread_cond_signal(&file->asked);
	pthread_mutex_unlock(&file->lock);
}

static void *read_all(void *argument)
{
	struct file_source *file = argument;
	int64_t due_ns = clock_now_ns() + PROGRESS_NS;
	struct error ending = { "" };
	const struct record *record;

	for (size_t count = 1; !file->is_closed && perf_data_next(file->data, &record, &ending) > 0;
	     count++) {
		if (add_record(file, record) < 0) {
			error_set(&ending, "out of memory while reading the samples");
			break;
		}
		if (count % RECORDS_BETWEEN_CLOCKS || clock_now_ns() < due_ns)
			continue;
		publish(file, NULL);
		due_ns = clock_now_ns() + PROGRESS_NS;
	}
	if (aggregator_settle(file->aggregator) < 0)
		error_set(&ending, "out of memory while reading the samples");
	do
		publish(file, &ending);
	while (file->has_lines && await_other_lines(file));
	stop_reading(file);
	file_source_drop(file);
	return NULL;
}

static void file_advance(struct source *source)
{
	file_of(source)->sample++;
	wakeup_signal(source->ready_fd);
}

static int file_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	ask_for_lines(file_of(source), demand->profile.lines_of);
	file_of(source)->serial = serial;
	wakeup_signal(source->ready_fd);
	return 0;
}

/* Every request is answered with the newest profile, so `ready_fd` alone says that one is due. */
static int file_take(struct source *source, struct snapshot **snapshot)
{
	struct file_source *file = file_of(source);

	if (!wakeup_clear(source->ready_fd))
		return -EAGAIN;
	pthread_mutex_lock(&file->lock);
	struct profile *profile = profile_hold(file->profile);
	pthread_mutex_unlock(&file->lock);

	struct snapshot *made = profile ? snapshot_new_empty() : NULL;
	if (!made) {
		profile_drop(profile);
		return -ENOMEM;
	}
	made->profile = profile;
	made->sample = file->sample;
	made->demand_serial = file->serial;
	made->time_ns = clock_now_ns();
	made->wall_ns = clock_read_ns(CLOCK_REALTIME);
	span_copy(span_of(file->host.name), made->host, sizeof made->host);
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		made->system[i] = value_missing(STATUS_UNSUPPORTED);
	*snapshot = made;
	return 0;
}

static void file_source_close(struct source *source)
{
	file_of(source)->is_closed = true;
	ask_for_lines(file_of(source), 0);
	file_source_drop(file_of(source));
}

static const struct source_ops file_ops = {
	.advance = file_advance,
	.demand = file_demand,
	.take = file_take,
	.close = file_source_close,
};

static int start_reading(struct file_source *file)
{
	int result = file->source.ready_fd = wakeup_open();

	file->host = *perf_data_host(file->data);
	file->aggregator = aggregator_new(
		&(struct symbols_options){
			.kernel_release = file->host.kernel_release,
			.is_from_this_host = file->host.is_this_one,
			.recorded_ns = file->host.written_ns,
		},
		file->host.machine);
	if (!file->aggregator)
		return -ENOMEM;
	if (file->has_lines)
		aggregator_count_lines(file->aggregator);
	if (result >= 0)
		result = file_events_declare(file->data, file->aggregator, &file->places);
	if (result < 0)
		return result;
	publish(file, NULL);
	return thread_start_holding(read_all, file, &file->refs);
}

int profile_file_open(const char *path, bool has_lines, struct source **source, struct error *error)
{
	struct file_source *file = calloc(1, sizeof *file);

	if (!file) {
		error_set(error, "out of memory");
		return -ENOMEM;
	}
	file->source = (struct source){ .ops = &file_ops, .ready_fd = -1 };
	refcount_init(&file->refs);
	file->has_lines = has_lines;
	pthread_mutex_init(&file->lock, NULL);
	pthread_cond_init(&file->asked, NULL);

	int result = perf_data_open(path, &file->data, error);
	if (result == 0 && (result = start_reading(file)) < 0)
		error_set(error, "cannot start reading %s: %s", path, error_name(result));
	if (result < 0)
		file_source_drop(file);
	else
		*source = &file->source;
	return result;
}
