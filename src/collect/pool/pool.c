#include "pool.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/base/thread.h"

/* A read that is merely slow, on a loaded node, should not be called blocked. */
#define BLOCKED_AFTER_NS (500 * NS_PER_MS)

enum {
	RESIDENT_WORKERS = 2,
	ROUNDS_UNTIL_STUCK = 2,
};

/* Lives on its own thread's stack. */
struct worker {
	struct worker *next;
	struct work *work;
	clockid_t cpu_clock;
	pid_t tid;
	int64_t inspected_cpu_ns;
	unsigned still_rounds;
};

bool work_hangs(const struct work *work)
{
	return work && work->stuck && work->submitted_ns < clock_now_ns() - BLOCKED_AFTER_NS;
}

static void enqueue(struct work_list *queue, struct work *work)
{
	work->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = work;
	queue->last = work;
}

static struct work *dequeue(struct work_list *queue)
{
	struct work *work = queue->first;

	if (work)
		queue->first = work->next;
	return work;
}

static unsigned live_workers(const struct pool *pool)
{
	return pool->worker_count - pool->stuck_count;
}

static bool has_queue(const struct pool *pool)
{
	return pool->light.first || pool->heavy.first;
}

static struct work *next_work(struct pool *pool)
{
	if (pool->light.first)
		return dequeue(&pool->light);
	if (pool->running_heavy && pool->running_heavy + 1 >= live_workers(pool))
		return NULL;
	return dequeue(&pool->heavy);
}

static void stop_counting(struct pool *pool, const struct work *work)
{
	pool->running--;
	pool->running_heavy -= work->ops->is_heavy;
}

static void perform(struct pool *pool, struct worker *worker, struct work *work)
{
	worker->work = work;
	worker->still_rounds = 0;
	pool->running++;
	pool->running_heavy += work->ops->is_heavy;
	pthread_mutex_unlock(&pool->thread_group->lock);

	const int64_t cpu_before_ns = work->ops->is_heavy ? clock_read_ns(worker->cpu_clock) : 0;
	work->ops->run(work);
	work->cpu_ns = work->ops->is_heavy ? clock_read_ns(worker->cpu_clock) - cpu_before_ns : 0;

	pthread_mutex_lock(&pool->thread_group->lock);
	worker->work = NULL;
	if (work->stuck)
		pool->stuck_count--;
	else
		stop_counting(pool, work);

	const bool is_news = !pool_is_busy(pool) || (!pool->done.first && !pool->is_awaited);
	enqueue(&pool->done, work);
	if (is_news) {
		thread_group_unlock_and_wake(pool->thread_group, &pool->thread_group->scanner_wake);
		pthread_mutex_lock(&pool->thread_group->lock);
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

static void *run_worker(void *argument)
{
	struct pool *pool = argument;
	struct worker worker = { .tid = thread_id() };

	pthread_getcpuclockid(pthread_self(), &worker.cpu_clock);
	pthread_mutex_lock(&pool->thread_group->lock);
	worker.next = pool->workers;
	pool->workers = &worker;
	while (!pool->thread_group->closing) {
		struct work *work = next_work(pool);

		if (work)
			perform(pool, &worker, work);
		else if (live_workers(pool) > RESIDENT_WORKERS)
			break;
		else
			pthread_cond_wait(&pool->thread_group->worker_wake,
					  &pool->thread_group->lock);
	}
	unlist(pool, &worker);
	thread_group_leave(pool->thread_group);
	return NULL;
}

static void start_workers(struct pool *pool, unsigned wanted)
{
	while (live_workers(pool) < wanted && pool->worker_count < POOL_WORKER_LIMIT &&
	       thread_group_spawn(pool->thread_group, run_worker, pool) == 0)
		pool->worker_count++;
}

void pool_submit(struct pool *pool, struct work *work)
{
	struct work_list *queue = work->ops->is_heavy ? &pool->heavy : &pool->light;

	work->submitted_ns = clock_now_ns();
	atomic_init(&work->stuck, false);
	pthread_mutex_lock(&pool->thread_group->lock);
	enqueue(queue, work);
	pthread_mutex_unlock(&pool->thread_group->lock);
}

void pool_start(struct pool *pool)
{
	pthread_mutex_lock(&pool->thread_group->lock);
	if (!has_queue(pool)) {
		pthread_mutex_unlock(&pool->thread_group->lock);
		return;
	}
	start_workers(pool, RESIDENT_WORKERS);
	thread_group_alert_watchdog(pool->thread_group);
	thread_group_unlock_and_wake(pool->thread_group, &pool->thread_group->worker_wake);
}

bool pool_harvest(struct pool *pool)
{
	pthread_mutex_lock(&pool->thread_group->lock);
	struct work_list done = pool->done;
	pool->done.first = NULL;
	pthread_mutex_unlock(&pool->thread_group->lock);

	const bool any = done.first != NULL;
	for (struct work *work; (work = dequeue(&done));) {
		work->ops->finish(work, work->owner);
		work->ops->destroy(work);
	}
	return any;
}

bool pool_drain(struct pool *pool, int64_t deadline_ns)
{
	bool in_time = clock_now_ns() < deadline_ns;

	pthread_mutex_lock(&pool->thread_group->lock);
	pool->is_awaited = true;
	while (in_time && pool_is_busy(pool) && !pool->thread_group->closing)
		in_time = thread_group_wait_until(pool->thread_group,
						  &pool->thread_group->scanner_wake, deadline_ns);
	pool->is_awaited = false;
	pthread_mutex_unlock(&pool->thread_group->lock);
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
		if (worker->work)
			newest_ns = MAX(newest_ns, worker->work->submitted_ns);
	for (const struct work *work = pool->done.first; work; work = work->next)
		newest_ns = MAX(newest_ns, work->submitted_ns);
	if (pool_is_exhausted(pool)) /* what is queued will not even start */
		return newest_ns;
	if (pool->light.first)
		newest_ns = MAX(newest_ns, pool->light.last->submitted_ns);
	if (pool->heavy.first)
		newest_ns = MAX(newest_ns, pool->heavy.last->submitted_ns);
	return newest_ns;
}

/* A long walk of page tables uses CPU time; a wait for a lock, a server or a CPU does not. */
static bool has_stalled(struct worker *worker)
{
	const int64_t cpu_ns = clock_read_ns(worker->cpu_clock);

	worker->still_rounds = cpu_ns == worker->inspected_cpu_ns ? worker->still_rounds + 1 : 0;
	worker->inspected_cpu_ns = cpu_ns;
	return worker->still_rounds >= ROUNDS_UNTIL_STUCK && !thread_is_runnable(worker->tid);
}

void pool_inspect(struct pool *pool)
{
	unsigned stalled = 0;

	for (struct worker *worker = pool->workers; worker; worker = worker->next) {
		if (!worker->work || worker->work->stuck || !has_stalled(worker))
			continue;
		worker->work->stuck = true;
		stop_counting(pool, worker->work);
		pool->stuck_count++;
		stalled++;
	}
	/* One dead mount stops hundreds of processes: doubling gets past them in a few rounds. */
	if (has_queue(pool))
		start_workers(pool, MAX(RESIDENT_WORKERS, live_workers(pool) + 2 * stalled));
	if (stalled) {
		pthread_cond_broadcast(&pool->thread_group->worker_wake);
		pthread_cond_signal(&pool->thread_group->scanner_wake);
	}
}

void pool_destroy(struct pool *pool)
{
	struct work_list *const queues[] = { &pool->light, &pool->heavy, &pool->done };

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++)
		for (struct work *work; (work = dequeue(queues[i]));)
			work->ops->destroy(work);
}
