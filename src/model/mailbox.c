#include "proctop/model/mailbox.h"

#include <errno.h>

#include "proctop/base/file.h"
#include "proctop/base/thread.h"

static struct mailbox *lock_mailbox(struct source *source)
{
	struct mailbox *mailbox = CONTAINER_OF(source, struct mailbox, source);

	pthread_mutex_lock(mailbox->lock);
	return mailbox;
}

void mailbox_advance(struct source *source)
{
	struct mailbox *mailbox = lock_mailbox(source);

	mailbox->sample_is_wanted = true;
	mailbox->unlock_and_wake(mailbox);
}

int mailbox_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	struct mailbox *mailbox = lock_mailbox(source);
	const int result = demand_copy(&mailbox->demand, demand);

	if (result == 0) {
		mailbox->serial = serial;
		mailbox->demand_is_new = true;
	}
	mailbox->unlock_and_wake(mailbox);
	return result;
}

int mailbox_take(struct source *source, struct snapshot **snapshot)
{
	wakeup_clear(source->ready_fd);

	struct mailbox *mailbox = lock_mailbox(source);
	const int failure = mailbox->failure ? mailbox->failure : -EAGAIN;
	*snapshot = mailbox->newest;
	mailbox->newest = NULL;
	mailbox->failure = 0;
	pthread_mutex_unlock(mailbox->lock);
	return *snapshot ? 0 : failure;
}

bool mailbox_fetch(struct mailbox *mailbox, struct demand *demand, uint64_t *serial)
{
	const bool sample_is_wanted = mailbox->sample_is_wanted;

	if (mailbox->demand_is_new) {
		const struct demand old = *demand; /* its arrays serve the next copy */

		*demand = mailbox->demand;
		*serial = mailbox->serial;
		mailbox->demand = old;
	}
	mailbox->sample_is_wanted = mailbox->demand_is_new = false;
	return sample_is_wanted;
}

void mailbox_post_and_unlock(struct mailbox *mailbox, struct snapshot *snapshot, int failure)
{
	struct snapshot *untaken = mailbox->newest;

	mailbox->newest = snapshot;
	mailbox->failure = failure;
	pthread_mutex_unlock(mailbox->lock);
	wakeup_signal(mailbox->source.ready_fd);
	snapshot_drop(untaken);
}

void mailbox_free(struct mailbox *mailbox)
{
	demand_free(&mailbox->demand);
	snapshot_drop(mailbox->newest);
	file_close(mailbox->source.ready_fd);
}
