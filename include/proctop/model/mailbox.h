/* Between a consumer and the thread of a live source: requests one way, snapshots the other. */
#pragma once

#include <pthread.h>

#include "proctop/model/source.h"

struct mailbox {
	struct source source;
	pthread_mutex_t *lock; /* the source's own; guards the second group of members */
	/* Tells the source's thread of a request. */
	void (*unlock_and_wake)(struct mailbox *mailbox);

	bool sample_is_wanted;
	bool demand_is_new;
	struct demand demand;
	uint64_t serial;
	struct snapshot *newest;
	int failure;
};

/* For the source's struct source_ops. */
void mailbox_advance(struct source *source);
int mailbox_demand(struct source *source, const struct demand *demand, uint64_t serial);
int mailbox_take(struct source *source, struct snapshot **snapshot);

/* With the lock held: takes a new demand, if there is one. Returns whether a sample is wanted. */
bool mailbox_fetch(struct mailbox *mailbox, struct demand *demand, uint64_t *serial);
/* With the lock held: replaces what the consumer has not taken. `snapshot` may be NULL. */
void mailbox_post_and_unlock(struct mailbox *mailbox, struct snapshot *snapshot, int failure);
/* Also closes the source's `ready_fd`. */
void mailbox_free(struct mailbox *mailbox);
