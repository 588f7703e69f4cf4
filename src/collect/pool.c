#include "pool.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"

enum {
	RESIDENT_WORKERS = 2,
	ROUNDS_UNTIL_STUCK = 2,
};

/* Lives on its own thread's stack. */
struct worker {
	struct worker *next;
	struct job *job;
	clockid_t cpu_clock;
	int64_t inspected_cpu_ns;
	unsigned still_rounds;
};

static void enqueue(struct job_queue *queue, struct job *job)
{
	job->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
}

static struct job *dequeue(struct job_queue *queue)
{
	struct job *job = queue->first;

	if (job)
		queue->first = job->next;
	return job;
}

static unsigned able_workers(const struct pool *pool)
{
	return pool->worker_count - pool->stuck_count;
}

static bool has_queue(const struct pool *pool)
{
	return pool->light.first || pool->heavy.first;
}

static struct job *next_job(struct pool *pool)
{
	if (pool->light.first)
		return dequeue(&pool->light);
	if (pool->running_heavy && pool->running_heavy + 1 >= able_workers(pool))
		return NULL;
	return dequeue(&pool->heavy);
}

static void stop_counting(struct pool *pool, const struct job *job)
{
	pool->running--;
	pool->running_heavy -= job->ops->is_heavy;
}

static void perform(struct pool *pool, struct worker *worker, struct job *job)
{
	worker->job = job;
	worker->still_rounds = 0;
	pool->running++;
	pool->running_heavy += job->ops->is_heavy;
	pthread_mutex_unlock(&pool->crew->lock);

	const int64_t cpu_before_ns = job->ops->is_heavy ? clock_read_ns(worker->cpu_clock) : 0;
	job->ops->run(job);
	job->cpu_ns = job->ops->is_heavy ? clock_read_ns(worker->cpu_clock) - cpu_before_ns : 0;

	pthread_mutex_lock(&pool->crew->lock);
	worker->job = NULL;
	if (job->stuck)
		pool->stuck_count--;
	else
		stop_counting(pool, job);

	const bool is_news = !pool_is_busy(pool) || (!pool->done.first && !pool->is_awaited);
	enqueue(&pool->done, job);
	if (is_news) {
		crew_unlock_and_wake(pool->crew, &pool->crew->scanner_wake);
		pthread_mutex_lock(&pool->crew->lock);
	}
}

static void unlist(struct pool *pool, const struct worker *worker)
{
	struct worker **link = &pool->workers;

	while (*link != worker)
		link = &(*link)->next;
	*link = worker->next;
	pool->worker_count--;
}

static void *work(void *argument)
{
	struct pool *pool = argument;
	struct worker worker = { .job = NULL };

	pthread_getcpuclockid(pthread_self(), &worker.cpu_clock);
	pthread_mutex_lock(&pool->crew->lock);
	worker.next = pool->workers;
	pool->workers = &worker;
	while (!pool->crew->closing) {
		struct job *job = next_job(pool);

		if (job)
			perform(pool, &worker, job);
		else if (able_workers(pool) > RESIDENT_WORKERS)
			break;
		else
			pthread_cond_wait(&pool->crew->worker_wake, &pool->crew->lock);
	}
	unlist(pool, &worker);
	crew_leave(pool->crew);
	return NULL;
}

static void staff(struct pool *pool, unsigned wanted)
{
	while (able_workers(pool) < wanted && pool->worker_count < POOL_WORKER_LIMIT &&
	       crew_hire(pool->crew, work, pool) == 0)
		pool->worker_count++;
}

void pool_submit(struct pool *pool, struct job *job)
{
	struct job_queue *queue = job->ops->is_heavy ? &pool->heavy : &pool->light;

	job->submitted_ns = clock_now_ns();
	atomic_init(&job->stuck, false);
	pthread_mutex_lock(&pool->crew->lock);
	enqueue(queue, job);
	pthread_mutex_unlock(&pool->crew->lock);
}

void pool_start(struct pool *pool)
{
	pthread_mutex_lock(&pool->crew->lock);
	if (!has_queue(pool)) {
		pthread_mutex_unlock(&pool->crew->lock);
		return;
	}
	staff(pool, RESIDENT_WORKERS);
	crew_alert_watchdog(pool->crew);
	crew_unlock_and_wake(pool->crew, &pool->crew->worker_wake);
}

bool pool_harvest(struct pool *pool, struct collector *collector)
{
	pthread_mutex_lock(&pool->crew->lock);
	struct job_queue done = pool->done;
	pool->done.first = NULL;
	pthread_mutex_unlock(&pool->crew->lock);

	const bool any = done.first != NULL;
	for (struct job *job; (job = dequeue(&done));) {
		job->ops->finish(job, collector);
		job->ops->destroy(job);
	}
	return any;
}

bool pool_drain(struct pool *pool, int64_t deadline_ns)
{
	bool in_time = clock_now_ns() < deadline_ns;

	pthread_mutex_lock(&pool->crew->lock);
	pool->is_awaited = true;
	while (in_time && pool_is_busy(pool) && !pool->crew->closing)
		in_time = crew_wait_until(pool->crew, &pool->crew->scanner_wake, deadline_ns);
	pool->is_awaited = false;
	pthread_mutex_unlock(&pool->crew->lock);
	return in_time;
}

bool pool_is_exhausted(const struct pool *pool)
{
	return pool->stuck_count >= POOL_WORKER_LIMIT;
}

bool pool_is_busy(const struct pool *pool)
{
	return pool->running || (has_queue(pool) && !pool_is_exhausted(pool));
}

int64_t pool_newest_ns(const struct pool *pool)
{
	int64_t newest_ns = 0;

	for (const struct worker *worker = pool->workers; worker; worker = worker->next)
		if (worker->job)
			newest_ns = MAX(newest_ns, worker->job->submitted_ns);
	for (const struct job *job = pool->done.first; job; job = job->next)
		newest_ns = MAX(newest_ns, job->submitted_ns);
	if (pool_is_exhausted(pool)) /* what is queued will not even start */
		return newest_ns;
	if (pool->light.first)
		newest_ns = MAX(newest_ns, pool->light.last->submitted_ns);
	if (pool->heavy.first)
		newest_ns = MAX(newest_ns, pool->heavy.last->submitted_ns);
	return newest_ns;
}

/* A long walk of page tables uses CPU time; a wait for a lock or a server does not. */
static bool has_stalled(struct worker *worker)
{
	const int64_t cpu_ns = clock_read_ns(worker->cpu_clock);

	worker->still_rounds = cpu_ns == worker->inspected_cpu_ns ? worker->still_rounds + 1 : 0;
	worker->inspected_cpu_ns = cpu_ns;
	return worker->still_rounds >= ROUNDS_UNTIL_STUCK;
}

void pool_inspect(struct pool *pool)
{
	unsigned stalled = 0;

	for (struct worker *worker = pool->workers; worker; worker = worker->next) {
		if (!worker->job || worker->job->stuck || !has_stalled(worker))
			continue;
		worker->job->stuck = true;
		stop_counting(pool, worker->job);
		pool->stuck_count++;
		stalled++;
	}
	/* One dead mount stops hundreds of processes: doubling gets past them in a few rounds. */
	if (has_queue(pool))
		staff(pool, MAX(RESIDENT_WORKERS, able_workers(pool) + 2 * stalled));
	if (stalled) {
		pthread_cond_broadcast(&pool->crew->worker_wake);
		pthread_cond_signal(&pool->crew->scanner_wake);
	}
}

void pool_destroy(struct pool *pool)
{
	struct job_queue *const queues[] = { &pool->light, &pool->heavy, &pool->done };

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		for (struct job *job; (job = dequeue(queues[i]));)
			job->ops->destroy(job);
}
