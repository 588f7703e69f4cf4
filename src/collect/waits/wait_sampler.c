#include "wait_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/core/proc_table.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"

#define LEAST_PERIOD_NS (20 * NS_PER_MS)
#define HANGS_AFTER_NS NS_PER_S

enum {
	/* After each round it rests so many times what the round cost: 1.5% of a CPU. */
	REST_PER_COST = 66
};

struct wait_sampler {
	struct refcount refs;
	int proc_fd;
	size_t most_kept;     /* descriptors: opening costs more than reading */
	pthread_mutex_t lock; /* over the rest; never held during a read */
	pthread_cond_t wake;
	bool is_stopped;
	int64_t reading_since_ns; /* 0 between reads */
	sampled_thread_array threads;
};

static int open_wchan(int proc_fd, pid_t pid, pid_t tid)
{
	return file_open(proc_fd, proc_path(pid, tid, "wchan").text);
}

/* `fd` may be a negative errno. */
static int read_open_wchan(int fd, char name[WCHAN_SIZE])
{
	const ssize_t length = fd < 0 ? -1 : pread(fd, name, WCHAN_SIZE - 1, 0);

	name[MAX(length, 0)] = '\0';
	if (length < 0)
		return fd < 0 ? fd : -errno;
	return (int)wchan_parse(span_of(name));
}

int wchan_read(int proc_fd, pid_t pid, pid_t tid, char name[WCHAN_SIZE])
{
	const int fd = open_wchan(proc_fd, pid, tid);
	const int cause = read_open_wchan(fd, name);

	file_close(fd);
	return cause;
}

static int compare_threads(const void *left, const void *right)
{
	const struct sampled_thread *a = left;
	const struct sampled_thread *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

/* With the lock held. The array can be swapped during a read, so the descriptor leaves it. */
static void sample_one(struct wait_sampler *sampler, size_t index)
{
	struct sampled_thread *thread = &sampler->threads.items[index];
	const pid_t pid = thread->pid;
	const pid_t tid = thread->tid;
	int fd = thread->fd;
	char name[WCHAN_SIZE];

	thread->fd = -1;
	sampler->reading_since_ns = clock_now_ns();
	pthread_mutex_unlock(&sampler->lock);
	if (fd < 0)
		fd = open_wchan(sampler->proc_fd, pid, tid);

	const int cause = read_open_wchan(fd, name);
	pthread_mutex_lock(&sampler->lock);
	sampler->reading_since_ns = 0;
	thread = index < sampler->threads.count ? &sampler->threads.items[index] : NULL;

	const bool counts = cause >= 0 && thread && thread->tid == tid;
	if (counts)
		thread->counts[cause]++;
	if (counts && index < sampler->most_kept)
		thread->fd = fd;
	else
		file_close(fd);
}

static void close_all(const sampled_thread_array *threads)
{
	for (size_t i = 0; i < threads->count; i++)
		file_close(threads->items[i].fd);
}

static void drop(struct wait_sampler *sampler)
{
	if (!refcount_drop(&sampler->refs))
		return;
	file_close(sampler->proc_fd);
	pthread_mutex_destroy(&sampler->lock);
	pthread_cond_destroy(&sampler->wake);
	close_all(&sampler->threads);
	free(sampler->threads.items);
	free(sampler);
}

/* An even beat could fall in step with a program's own: it varies by half either way. */
static void rest(struct wait_sampler *sampler, int64_t cost_ns)
{
	const int64_t period_ns = MAX(LEAST_PERIOD_NS, REST_PER_COST * cost_ns);
	const int64_t now_ns = clock_now_ns();
	const struct timespec until = clock_timespec(
		now_ns + period_ns / 2 +
		(int64_t)(hash_mix((uint64_t)now_ns, (uint64_t)cost_ns) % (uint64_t)period_ns));

	while (!sampler->is_stopped &&
	       pthread_cond_timedwait(&sampler->wake, &sampler->lock, &until) == 0)
		continue;
}

static void *run(void *argument)
{
	struct wait_sampler *sampler = argument;
	int64_t paid_ns = 0;

	pthread_setname_np(pthread_self(), "wait-sampler");
	pthread_mutex_lock(&sampler->lock);
	while (!sampler->is_stopped) {
		const int64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		rest(sampler, used_ns - paid_ns);
		paid_ns = used_ns;
		while (!sampler->is_stopped && !sampler->threads.count)
			pthread_cond_wait(&sampler->wake, &sampler->lock);
		for (size_t i = 0; i < sampler->threads.count && !sampler->is_stopped; i++)
			sample_one(sampler, i);
	}
	pthread_mutex_unlock(&sampler->lock);
	drop(sampler);
	return NULL;
}

struct wait_sampler *wait_sampler_start(int proc_fd, size_t most_kept)
{
	struct wait_sampler *sampler = calloc(1, sizeof *sampler);
	pthread_condattr_t monotonic;

	if (!sampler)
		return NULL;
	refcount_init(&sampler->refs);
	sampler->most_kept = most_kept;
	pthread_mutex_init(&sampler->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	/* Its own descriptor, since it may outlive the collector. */
	sampler->proc_fd = fcntl(proc_fd, F_DUPFD_CLOEXEC, 0);
	if (sampler->proc_fd >= 0 && thread_start_holding(run, sampler, &sampler->refs) == 0)
		return sampler;
	drop(sampler);
	return NULL;
}

void wait_sampler_stop(struct wait_sampler *sampler)
{
	if (!sampler)
		return;
	pthread_mutex_lock(&sampler->lock);
	sampler->is_stopped = true;
	pthread_cond_signal(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	drop(sampler);
}

void wait_sampler_swap(struct wait_sampler *sampler, sampled_thread_array *threads)
{
	ARRAY_SORT(threads, compare_threads);
	pthread_mutex_lock(&sampler->lock);

	const sampled_thread_array old = sampler->threads;
	for (size_t i = 0; i < threads->count; i++) {
		struct sampled_thread *same = ARRAY_FIND(&old, &threads->items[i], compare_threads);

		threads->items[i].fd = -1;
		if (!same)
			continue;
		threads->items[i] = *same;
		same->fd = -1;
	}
	sampler->threads = *threads;
	if (!old.count)
		pthread_cond_signal(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	close_all(&old);
	*threads = old;
}

void wait_sampler_take(struct wait_sampler *sampler, struct sampled_thread *thread)
{
	if (!sampler)
		return;
	pthread_mutex_lock(&sampler->lock);

	struct sampled_thread *found = ARRAY_FIND(&sampler->threads, thread, compare_threads);
	if (found) {
		*thread = *found;
		memset(found->counts, 0, sizeof found->counts);
	}
	pthread_mutex_unlock(&sampler->lock);
}

bool wait_sampler_hangs(struct wait_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);

	const int64_t since_ns = sampler->reading_since_ns;
	pthread_mutex_unlock(&sampler->lock);
	return since_ns && clock_now_ns() - since_ns > HANGS_AFTER_NS;
}
