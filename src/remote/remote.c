/* One thread attends to all links, and gathers their samples into one snapshot. */
#include "proctop/remote/remote.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "proctop/base/thread.h"
#include "proctop/model/mailbox.h"
#include "profiles.h"
#include "steps.h"

/* The screen goes on without a node that takes half the delay, within these bounds. */
#define LEAST_PATIENCE_NS (250 * NS_PER_MS)
#define MOST_PATIENCE_NS (2 * NS_PER_S)
/* What trickles in between samples is published no more often than this. */
#define TRICKLE_NS (250 * NS_PER_MS)
/* Logins come in waves, so as not to swamp this machine or a jump host. */
#define WAVE_NS (200 * NS_PER_MS)

enum {
	WAVE_SIZE = 32
};

struct remote {
	struct mailbox mailbox;
	pthread_mutex_t lock; /* of the mailbox and `is_closed` */
	bool is_closed;
	int wake_fd;

	/* The rest is the thread's. */
	struct link_terms terms;
	bool is_patient;
	size_t count;
	struct link *links;
	step_array steps;
	size_t step_limit;	 /* a node can be in one step that works and in one that is new */
	struct pollfd *fds;	 /* each link's, each step's, and then that of `wake_fd` */
	struct pollfd *open_fds; /* room for as many */
	int64_t wave_ns;
	unsigned wave_starts;

	uint64_t sample;
	int64_t time_ns;
	int64_t wall_ns;
	bool owes_sample;
	uint64_t published_serial;
	int64_t published_ns;
	struct profile_gathering profiles;
};

static void destroy(struct remote *remote)
{
	steps_free(&remote->steps);
	for (size_t i = 0; i < remote->count; i++)
		link_free(&remote->links[i]);
	free(remote->links);
	profile_gathering_free(&remote->profiles);
	free(remote->fds);
	free(remote->open_fds);
	launcher_free(&remote->terms.launcher);
	demand_free(&remote->terms.demand);
	mailbox_free(&remote->mailbox);
	pthread_mutex_destroy(&remote->lock);
	file_close(remote->wake_fd);
	free(remote);
}

/* False once the source is closed. */
static bool read_mail(struct remote *remote, bool *wants_sample)
{
	struct link_terms *terms = &remote->terms;

	wakeup_clear(remote->wake_fd);
	pthread_mutex_lock(&remote->lock);
	*wants_sample = mailbox_fetch(&remote->mailbox, &terms->demand, &terms->serial);

	const bool is_open = !remote->is_closed;
	pthread_mutex_unlock(&remote->lock);
	terms->patience_ns = remote->is_patient ? MAX(terms->timeout_ns, LEAST_PATIENCE_NS)
						: CLAMP(terms->demand.delay_ns / 2,
							LEAST_PATIENCE_NS, MOST_PATIENCE_NS);
	return is_open;
}

/* When the node should be reached anew, by ssh or srun. */
static int64_t start_ns(const struct remote *remote, const struct link *link)
{
	if (link->target.job)
		return remote->steps.count < remote->step_limit ? steps_launch_ns(link) : INT64_MAX;
	return link->phase == LINK_RESTING ? link->retry_ns : INT64_MAX;
}

static void start_due_links(struct remote *remote, int64_t now_ns)
{
	if (now_ns >= remote->wave_ns + WAVE_NS) {
		remote->wave_ns = now_ns;
		remote->wave_starts = 0;
	}
	for (size_t i = 0; i < remote->count && remote->wave_starts < WAVE_SIZE; i++) {
		struct link *link = &remote->links[i];

		if (now_ns < start_ns(remote, link))
			continue;
		if (link->target.job)
			steps_launch(&remote->steps, link, remote->count - i, &remote->terms,
				     now_ns);
		else
			link_start(link, &remote->terms, now_ns);
		remote->wave_starts++;
	}
}

static void give_orders(struct remote *remote, bool wants_sample)
{
	const int64_t now_ns = clock_now_ns();

	if (wants_sample) {
		remote->sample++;
		remote->time_ns = now_ns;
		remote->wall_ns = clock_read_ns(CLOCK_REALTIME);
		remote->owes_sample = true;
	}
	for (size_t i = 0; i < remote->count; i++)
		link_give_orders(&remote->links[i], &remote->terms, wants_sample, now_ns);
	for (size_t i = 0; i < remote->steps.count; i++)
		step_send(remote->steps.items[i], &remote->terms, now_ns);
	start_due_links(remote, now_ns);
}

/* When what there is should be published; INT64_MAX for not until something happens. */
static int64_t publish_at_ns(const struct remote *remote)
{
	const bool is_owed =
		remote->owes_sample || remote->published_serial != remote->terms.serial;
	bool is_awaited = false;
	bool has_news = false;

	for (size_t i = 0; i < remote->count; i++) {
		is_awaited |= link_is_awaited(&remote->links[i]);
		has_news |= remote->links[i].has_news;
	}
	if (!remote->sample || (is_awaited && (remote->owes_sample || remote->is_patient)))
		return INT64_MAX;
	if (is_owed && !is_awaited)
		return 0;
	return has_news ? remote->published_ns + TRICKLE_NS : INT64_MAX;
}

static void add_link(struct snapshot *snapshot, const struct link *link)
{
	const struct snapshot *now = link->host.now;

	snapshot_add_host(snapshot, &link->host);
	if (link->host.state == HOST_UP && now->unfinished_ns) {
		const int64_t since_ns =
			(int64_t)((uint64_t)now->unfinished_ns + (uint64_t)link->clock_offset_ns);

		snapshot->unfinished_ns =
			MAX(snapshot->unfinished_ns, MIN(since_ns, clock_now_ns()));
	}
}

/* NULL, with the snapshot dropped, when memory runs out. */
static struct snapshot *with_profile(struct remote *remote, struct snapshot *snapshot,
				     bool is_awaited)
{
	const struct profile_occasion occasion = { remote->links, remote->count, &remote->terms,
						   snapshot, is_awaited };

	if (profile_gathering_update(&remote->profiles, &occasion, &snapshot->profile) == 0)
		return snapshot;
	snapshot_drop(snapshot);
	return NULL;
}

static void publish(struct remote *remote)
{
	struct snapshot *snapshot = snapshot_of_hosts(remote->count);
	bool is_awaited = false;

	for (size_t i = 0; i < remote->count; i++) {
		struct link *link = &remote->links[i];

		link_note_absence(link, &remote->terms);
		link->has_news = false;
		is_awaited |= link_is_awaited(link);
		if (snapshot)
			add_link(snapshot, link);
	}
	if (!is_awaited)
		remote->published_serial = remote->terms.serial;
	remote->published_ns = clock_now_ns();
	remote->owes_sample = false;
	if (snapshot) {
		snapshot->sample = remote->sample;
		snapshot->demand_serial = remote->published_serial;
		snapshot->time_ns = remote->time_ns;
		snapshot->wall_ns = remote->wall_ns;
		snapshot = with_profile(remote, snapshot, is_awaited);
	}
	pthread_mutex_lock(&remote->lock);
	mailbox_post_and_unlock(&remote->mailbox, snapshot, snapshot ? 0 : -ENOMEM);
}

/* poll() refuses more entries than the descriptor limit, even if most of them are unused. */
static void poll_open_fds(struct remote *remote, size_t count, int timeout_ms)
{
	size_t open_count = 0;

	for (size_t i = 0; i < count; i++)
		if (remote->fds[i].fd >= 0)
			remote->open_fds[open_count++] = remote->fds[i];
	poll(remote->open_fds, open_count, timeout_ms);
	for (size_t i = count; i--;)
		if (remote->fds[i].fd >= 0)
			remote->fds[i] = remote->open_fds[--open_count];
}

static void wait_and_attend(struct remote *remote, int64_t deadline_ns)
{
	struct pollfd *step_fds = &remote->fds[remote->count * CHILD_FD_COUNT];
	const size_t fd_count = (remote->count + remote->steps.count) * CHILD_FD_COUNT;
	const int64_t next_wave_ns =
		remote->wave_starts < WAVE_SIZE ? 0 : remote->wave_ns + WAVE_NS;
	int64_t now_ns = clock_now_ns();

	for (size_t i = 0; i < remote->count; i++) {
		const struct link *link = &remote->links[i];

		link_watch(link, &remote->fds[i * CHILD_FD_COUNT]);
		deadline_ns = MIN(deadline_ns, link_deadline_ns(link, &remote->terms, now_ns));
		deadline_ns = MIN(deadline_ns, MAX(start_ns(remote, link), next_wave_ns));
	}
	for (size_t i = 0; i < remote->steps.count; i++) {
		step_watch(remote->steps.items[i], &step_fds[i * CHILD_FD_COUNT]);
		deadline_ns = MIN(deadline_ns, step_deadline_ns(remote->steps.items[i], now_ns));
	}
	remote->fds[fd_count] = (struct pollfd){ .fd = remote->wake_fd, .events = POLLIN };
	poll_open_fds(remote, fd_count + 1, clock_ms_until(deadline_ns));
	now_ns = clock_now_ns();
	steps_attend(&remote->steps, &remote->terms, step_fds, now_ns);
	for (size_t i = 0; i < remote->count; i++)
		link_attend(&remote->links[i], &remote->terms, &remote->fds[i * CHILD_FD_COUNT],
			    now_ns);
}

static bool is_connecting(const struct remote *remote)
{
	for (size_t i = 0; i < remote->count; i++)
		if (remote->links[i].host.state == HOST_CONNECTING)
			return true;
	return false;
}

/* Logins take their time, which must not come out of a report's first interval. */
static void connect_all(struct remote *remote)
{
	const int64_t deadline_ns = clock_now_ns() +
				    MAX(remote->terms.timeout_ns, LEAST_PATIENCE_NS) +
				    (int64_t)(remote->count / WAVE_SIZE) * WAVE_NS;

	remote->terms.patience_ns = MAX(remote->terms.timeout_ns, LEAST_PATIENCE_NS);
	while (is_connecting(remote) && clock_now_ns() < deadline_ns) {
		give_orders(remote, false);
		wait_and_attend(remote, is_connecting(remote) ? deadline_ns : 0);
	}
	publish(remote);
}

static void *run(void *argument)
{
	struct remote *remote = argument;

	if (remote->is_patient)
		connect_all(remote);
	for (bool wants_sample; read_mail(remote, &wants_sample);) {
		give_orders(remote, wants_sample);
		if (clock_now_ns() >= publish_at_ns(remote))
			publish(remote);
		wait_and_attend(remote, publish_at_ns(remote));
	}
	destroy(remote);
	return NULL;
}

/* Signals under the lock: once that is released, a closed source may be gone. */
static void wake_thread(struct mailbox *mailbox)
{
	wakeup_signal(CONTAINER_OF(mailbox, struct remote, mailbox)->wake_fd);
	pthread_mutex_unlock(mailbox->lock);
}

static void remote_close(struct source *source)
{
	struct remote *remote = CONTAINER_OF(source, struct remote, mailbox.source);

	pthread_mutex_lock(&remote->lock);
	remote->is_closed = true;
	wake_thread(&remote->mailbox);
}

static const struct source_ops remote_ops = {
	.advance = mailbox_advance,
	.demand = mailbox_demand,
	.take = mailbox_take,
	.close = remote_close,
};

static int prepare(struct remote *remote, const struct remote_options *options)
{
	const target_array *targets = options->targets;

	pthread_mutex_init(&remote->lock, NULL);
	remote->mailbox = (struct mailbox){ { &remote_ops, .ready_fd = wakeup_open() },
					    &remote->lock,
					    .unlock_and_wake = wake_thread };
	remote->wake_fd = wakeup_open();
	remote->is_patient = options->is_patient;
	remote->terms.timeout_ns = options->timeout_ns;
	remote->links = calloc(targets->count, sizeof *remote->links);
	remote->step_limit =
		targets->count && targets->items[0].job ? 2 * targets->count + WAVE_SIZE : 0;

	const size_t fd_count = (targets->count + remote->step_limit) * CHILD_FD_COUNT + 1;
	remote->fds = calloc(fd_count, sizeof *remote->fds);
	remote->open_fds = calloc(fd_count, sizeof *remote->open_fds);

	int result = remote->links && remote->fds && remote->open_fds
			     ? launcher_init(&remote->terms.launcher, options)
			     : -ENOMEM;
	for (; result == 0 && remote->count < targets->count; remote->count++)
		result = link_init(&remote->links[remote->count], &targets->items[remote->count],
				   (unsigned)remote->count);
	return MIN(result, MIN(remote->mailbox.source.ready_fd, remote->wake_fd));
}

static int explain_if_all_down(const struct host_list *list, struct error *error)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->hosts[i].state != HOST_DOWN)
			return 0;
	error_set(error, "%s%s: %s", list->count > 1 ? "no node can be reached; " : "",
		  text_chars(list->hosts[0].name), text_chars(list->hosts[0].cause));
	return -EHOSTUNREACH;
}

/* On failure the source is closed. */
static int await_connections(struct source *source, struct error *error)
{
	struct snapshot *snapshot = NULL;
	int result;

	while ((result = mailbox_take(source, &snapshot)) == -EAGAIN)
		file_await(source->ready_fd, -1);
	if (result < 0)
		error_set(error, "out of memory");
	else
		result = explain_if_all_down(snapshot->hosts, error);
	snapshot_drop(snapshot);
	if (result < 0)
		remote_close(source);
	return result;
}

int remote_open(const struct remote_options *options, struct source **source, struct error *error)
{
	struct remote *remote = calloc(1, sizeof *remote);
	int result = remote ? prepare(remote, options) : -ENOMEM;

	if (result == 0)
		result = thread_start(run, remote);
	if (result < 0) {
		if (remote)
			destroy(remote);
		error_set(error, "cannot connect to the nodes: %s; check ulimit -n, -u and -v",
			  error_name(result));
		return result;
	}
	*source = &remote->mailbox.source;
	return options->is_patient ? await_connections(*source, error) : 0;
}
