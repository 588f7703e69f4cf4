#include "listener.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/model/ended.h"

/* After a wake-up, records gather for this long. A time of exit can be so much too late. */
enum {
	NAP_MS = 20
};

struct listener *listener_new(void)
{
	struct listener *listener = calloc(1, sizeof *listener);

	if (!listener)
		return NULL;
	refcount_init(&listener->refs);
	pthread_mutex_init(&listener->lock, NULL);
	listener->stop_fd = listener->taskstats.fd = -1;
	listener->log.unseen_ns = INT64_MAX;
	return listener;
}

static void drop(struct listener *listener)
{
	if (!refcount_drop(&listener->refs))
		return;
	file_close(listener->stop_fd);
	file_close(listener->taskstats.fd);
	task_events_close(listener->task_events);
	exit_log_free(&listener->log);
	free(listener->scratch.items);
	pthread_mutex_destroy(&listener->lock);
	free(listener);
}

void listener_close(struct listener *listener)
{
	if (!listener)
		return;
	if (listener->stop_fd >= 0)
		wakeup_signal(listener->stop_fd);
	drop(listener);
}

void listener_lock(struct listener *listener)
{
	pthread_mutex_lock(&listener->lock);
	if (listener->taskstats.fd >= 0)
		taskstats_drain(&listener->taskstats, &listener->log);
	if (listener->task_events) {
		listener->log.lost += task_events_drain(listener->task_events, &listener->scratch);

		const int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
		for (size_t i = 0; i < listener->scratch.count; i++)
			exit_log_add_event(&listener->log, &listener->scratch.items[i], now_ns);
	}
	exit_log_bound(&listener->log);
}

void listener_unlock(struct listener *listener)
{
	pthread_mutex_unlock(&listener->lock);
}

unsigned listener_sources(const struct listener *listener)
{
	if (listener->taskstats.fd >= 0 && listener->taskstats.names_processes)
		return EXIT_SOURCE_TASKSTATS;
	return listener->follows_any ? EXIT_SOURCE_PERF : 0;
}

static void *keep_draining(void *argument)
{
	struct listener *listener = argument;

	do {
		listener_lock(listener);

		struct pollfd watched[] = {
			{ .fd = listener->stop_fd, .events = POLLIN },
			{ .fd = listener->task_events ? task_events_fd(listener->task_events)
						      : listener->taskstats.fd,
			  .events = POLLIN },
		};
		listener_unlock(listener);
		if (!file_await(listener->stop_fd, NAP_MS))
			poll(watched, ARRAY_SIZE(watched), -1);
	} while (!file_await(listener->stop_fd, 0));
	drop(listener);
	return NULL;
}

/* Without the thread, each sample still empties the buffers, and counts what did not fit. */
static void start_thread(struct listener *listener)
{
	if (listener->stop_fd < 0 && (listener->stop_fd = wakeup_open()) >= 0)
		thread_start_holding(keep_draining, listener, &listener->refs);
}

void listener_try_taskstats(struct listener *listener)
{
	struct taskstats_socket opened;
	const int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
	const int result = taskstats_open(&opened);

	pthread_mutex_lock(&listener->lock);
	listener->taskstats = opened;
	listener->taskstats_refusal = result;
	listener->log.since_ns = now_ns;
	pthread_mutex_unlock(&listener->lock);
	if (result == 0)
		start_thread(listener);
}

/* The entry must be there before its records come. A change of 0 only looks. */
static int count_threads(struct listener *listener, const struct followed *process, int change)
{
	const int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);

	listener_lock(listener);

	struct process_exit *entry = exit_log_running(&listener->log, process->id.pid);
	if (entry && !entry->threads) {
		entry->ppid = process->ppid;
		entry->cpu_ns = process->cpu_ns;
		entry->end_ns = now_ns;
		entry->elapsed_ns = now_ns - process->id.start_ns;
		memcpy(entry->name, process->name, sizeof entry->name);
	}

	const int threads = entry ? entry->threads += change : -1;
	listener_unlock(listener);
	return threads;
}

static bool open_task_events(struct listener *listener, pid_t first, size_t descriptor_limit)
{
	struct task_events *opened = NULL;

	if (listener->task_events)
		return true;
	if (listener->taskstats.fd >= 0 || task_events_open(first, descriptor_limit, &opened) < 0)
		return false;
	pthread_mutex_lock(&listener->lock);
	listener->task_events = opened;
	pthread_mutex_unlock(&listener->lock);
	start_thread(listener);
	return true;
}

void listener_follow(struct listener *listener, const struct followed *process,
		     size_t descriptor_limit)
{
	int_array tids = { 0 };
	char path[48];
	bool follows = false;

	/* One that has threads is the heir of a process that is followed. */
	if (!open_task_events(listener, process->id.pid, descriptor_limit) ||
	    count_threads(listener, process, 0) != 0)
		return;
	dir_list_numbers(AT_FDCWD,
			 string_printf(path, sizeof path, "/proc/%d/task", process->id.pid), &tids);
	for (size_t i = 0; i < tids.count && count_threads(listener, process, 1) > 0; i++) {
		if (task_events_follow(listener->task_events, tids.items[i]) == 0)
			follows = true;
		else
			count_threads(listener, process, -1);
	}
	free(tids.items);
	pthread_mutex_lock(&listener->lock);
	listener->follows_any |= follows;
	pthread_mutex_unlock(&listener->lock);
}
