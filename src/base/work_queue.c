#include "proctop/base/work_queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/thread.h"

struct queued_record {
	struct queued_record *next;
	size_t length;
	alignas(max_align_t) char bytes[];
};

struct work_queue {
	struct async_call thread;
	work_handler *handle;
	void *context;
	atomic_size_t backlog;
	atomic_int failure;

	pthread_mutex_t lock;
	pthread_cond_t has_news;
	struct queued_record *first;
	struct queued_record *last;
	bool is_closing;
};

/* NULL once it is closing and empty. */
static struct queued_record *await_record(struct work_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->is_closing)
		pthread_cond_wait(&queue->has_news, &queue->lock);

	struct queued_record *record = queue->first;
	if (record) {
		queue->first = record->next;
		queue->backlog -= record->length;
	}
	pthread_mutex_unlock(&queue->lock);
	return record;
}

static void work(struct async_call *thread)
{
	struct work_queue *queue = CONTAINER_OF(thread, struct work_queue, thread);

	for (struct queued_record *record; (record = await_record(queue)); free(record)) {
		const int result = queue->handle(queue->context,
						 (struct span){ record->bytes, record->length });

		if (!queue->failure)
			queue->failure = result;
	}
}

static void destroy(struct async_call *thread)
{
	struct work_queue *queue = CONTAINER_OF(thread, struct work_queue, thread);

	pthread_cond_destroy(&queue->has_news);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

int work_queue_open(work_handler *handle, void *context, struct work_queue **queue)
{
	struct work_queue *made = malloc(sizeof *made);

	if (!made)
		return -ENOMEM;
	*made = (struct work_queue){ .thread = { .run = work, .destroy = destroy },
				     .handle = handle,
				     .context = context,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_news = PTHREAD_COND_INITIALIZER };

	const int result = async_call_start(&made->thread);
	if (result == 0)
		*queue = made;
	return result;
}

int work_queue_add(struct work_queue *queue, struct span record)
{
	struct queued_record *copy = malloc(sizeof *copy + record.length);

	if (!copy)
		return -ENOMEM;
	copy->next = NULL;
	copy->length = record.length;
	memcpy(copy->bytes, record.at, record.length);
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = copy;
	queue->last = copy;
	queue->backlog += record.length;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_news);
	return 0;
}

size_t work_queue_backlog(struct work_queue *queue)
{
	return queue->backlog;
}

int work_queue_failure(struct work_queue *queue)
{
	return queue->failure;
}

int work_queue_close(struct work_queue *queue)
{
	if (!queue)
		return 0;
	pthread_mutex_lock(&queue->lock);
	queue->is_closing = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_news);
	async_call_join(&queue->thread);

	const int failure = queue->failure;
	async_call_drop(&queue->thread);
	return failure;
}
