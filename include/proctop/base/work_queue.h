/* Hands records to a thread of its own, in order, so that whoever adds them never blocks. */
#pragma once

#include <stddef.h>

#include "proctop/base/span.h"

struct work_queue;

/* Returns 0 or a negative errno. The record has the alignment of malloc(). */
typedef int work_handler(void *context, struct span record);

int work_queue_open(work_handler *handle, void *context, struct work_queue **queue);
/* Copies the record. It sets no limit: see work_queue_backlog(). */
int work_queue_add(struct work_queue *queue, struct span record);
/* The bytes of the records that have not been begun. */
size_t work_queue_backlog(struct work_queue *queue);
/* The handler's first failure, or 0. */
int work_queue_failure(struct work_queue *queue);
/* Waits for all records, however long they take, and returns that failure. Takes NULL too. */
int work_queue_close(struct work_queue *queue);
