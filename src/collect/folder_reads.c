/* Which files of which cgroups are due, and the one errand of the pool that reads them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

#define FILE_LIMIT ((size_t)1 << 16)
/* Limits are set just after a cgroup is made, and seldom change later. */
#define YOUNG_NS (3 * NS_PER_S)
#define YOUNG_LIMITS_NS (900 * NS_PER_MS)
#define ACTIVE_LIMITS_NS (5 * NS_PER_S)
#define IDLE_NS (25 * NS_PER_S)

/* A worker that is merely kept from its CPU should not lose its work. */
#define HUNG_AFTER_NS (500 * NS_PER_MS)

enum {
	/* Past this many, a lock that all cgroups share is the likely cause. */
	MOST_HUNG = 16
};

struct folder_read {
	struct folder *folder; /* of which the worker uses only what never changes */
	unsigned topics;
	bool has_failed; /* for a passing reason */
	struct cgroup_figures figures;
	bool is_measured;
	bool searches_kills; /* below it; the worker clears it where the kernel adds them up */
	kill_counts kills;
};

struct folders_job {
	struct job job;
	int root_fd;
	unsigned use_topics; /* for a folder that turns out to have a limit */
	bool has_local_events;
	struct value node_kills;
	int64_t (*now_ns)(void);
	int64_t read_ns;
	ARRAY_OF(struct folder_read) reads;
	atomic_size_t begun; /* how many of the reads; past their count once no more are to be */
	struct folder *hung; /* the scanner's: where it was when it was left behind */
};

static struct folders_job *folders_job_of(struct job *job)
{
	return CONTAINER_OF(job, struct folders_job, job);
}

static void read_files(int dir_fd, unsigned topics, struct folder_read *read, struct buffer *text)
{
	const struct cgroup_file *file;

	for (size_t i = 0; (file = cgroup_file(i)); i++) {
		if (file->hierarchy != read->folder->hierarchy || !(file->topic & topics))
			continue;

		int result = file_read_record(dir_fd, file->name, FILE_LIMIT, text);
		if (result == 0)
			result = file->parse(buffer_span(text), &read->figures, file->field);
		read->has_failed |= status_of_errno(result) == STATUS_PENDING;
	}
}

static bool has_limit(const struct item *figures)
{
	return item_has(figures, ALLOC_MEM_LIMIT) || item_has(figures, ALLOC_MEM_HIGH) ||
	       item_has(figures, ALLOC_QUOTA);
}

/* Whether it is the top of what a container sees of version 1. Only the true root has an agent. */
static bool has_hidden_parent(int dir_fd, const struct folder *folder)
{
	return folder->hierarchy == HIERARCHY_MEMORY &&
	       !(folder->parent && folder->parent->directory) &&
	       faccessat(dir_fd, "release_agent", F_OK, 0) != 0;
}

/* Version 1 never adds up the kills below; version 2 does since it has memory.events.local. */
static bool lacks_kills_below(const struct folders_job *self, int dir_fd,
			      const struct folder_read *read)
{
	const struct item *figures = &read->figures.item;

	if (!item_has(figures, ALLOC_OOM_KILLS))
		return false;
	if (read->folder->hierarchy == HIERARCHY_MEMORY)
		return true;
	return !figures->fields[ALLOC_OOM_KILLS] && self->node_kills.number > 0 &&
	       (self->has_local_events || faccessat(dir_fd, "memory.events.local", F_OK, 0) != 0);
}

/* A flat cgroup of a job neither counts nor limits the tasks in the cgroups below it. */
static void drop_flat_memory(int dir_fd, struct folder_read *read)
{
	struct stat status;

	if (!read->figures.is_flat || !read->is_measured || fstat(dir_fd, &status) ||
	    status.st_nlink <= 2)
		return;
	for (enum alloc_field field = ALLOC_MEM_LIMIT; field <= ALLOC_MEM_PEAK; field++)
		item_unset(&read->figures.item, field);
	read->figures.hierarchical_limit = 0;
}

static void read_folder(const struct folders_job *self, struct folder_read *read,
			struct buffer *text)
{
	const int dir_fd = file_open_dir(self->root_fd, read->folder->directory);

	if (dir_fd < 0) {
		read->has_failed = status_of_errno(dir_fd) == STATUS_PENDING;
		read->searches_kills = false;
		return;
	}
	read_files(dir_fd, read->topics & TOPIC_LIMITS, read, text);
	if (has_limit(&read->figures.item) || has_hidden_parent(dir_fd, read->folder))
		read->topics |= self->use_topics;
	read_files(dir_fd, read->topics & ~(unsigned)TOPIC_LIMITS, read, text);
	drop_flat_memory(dir_fd, read);
	read->searches_kills = read->searches_kills && lacks_kills_below(self, dir_fd, read);
	if (read->searches_kills)
		read->has_failed |=
			oom_kills_search(dir_fd, read->folder->hierarchy, text, &read->kills) < 0;
	file_close(dir_fd);
}

static void read_folders(struct job *job)
{
	struct folders_job *self = folders_job_of(job);
	struct buffer text = { 0 };

	self->read_ns = self->now_ns();
	for (size_t i; (i = atomic_fetch_add(&self->begun, 1)) < self->reads.count;)
		read_folder(self, &self->reads.items[i], &text);
	buffer_free(&text);
}

static void store_kills(struct folder *folder, struct folder_read *read, struct value node_kills)
{
	const kill_counts before = folder->kills_seen;

	if (read->topics & TOPIC_KILLS)
		folder->node_kills = node_kills;
	if (!read->searches_kills)
		return;
	folder->kills_below += oom_kills_since(&before, &read->kills);
	folder->kills_seen = read->kills;
	read->kills = before;
}

/*
 * Version 1 does not say how much of a cgroup's kernel memory is dentries and inodes. It is mostly
 * those where it is large, but cannot be more than the node has of them. lxcfs shows 0 for that.
 */
static void settle_cache(struct cgroup_figures *figures, struct value node_slab)
{
	struct item *item = &figures->item;

	if (!item_has(item, ALLOC_MEM_CACHE))
		return;
	item->fields[ALLOC_MEM_CACHE] +=
		node_slab.number > 0 ? MIN(figures->kernel_bytes, (uint64_t)node_slab.number)
				     : figures->kernel_bytes;
	/* The files are not read at one instant. */
	if (item_has(item, ALLOC_MEM_CHARGED))
		item->fields[ALLOC_MEM_CACHE] =
			MIN(item->fields[ALLOC_MEM_CACHE], item->fields[ALLOC_MEM_CHARGED]);
}

/* A limit that no folder in sight explains is a hidden ancestor's, and stands as this one's. */
static void take_hidden_limit(struct folder *folder, uint64_t limit)
{
	for (const struct folder *at = folder; limit && at; at = folder_above(at))
		if (item_has(&at->figures, ALLOC_MEM_LIMIT) &&
		    at->figures.fields[ALLOC_MEM_LIMIT] <= limit)
			return;
	if (limit)
		item_set(&folder->figures, ALLOC_MEM_LIMIT, limit);
}

/* Parents come before their children. */
static void store(struct collector *collector, struct folder_read *read, struct value node_kills)
{
	struct folder *folder = read->folder;
	const struct item *fresh = &read->figures.item;
	const bool was_limited = folder_is_limited(folder);
	/* Details that are no longer read must not pass for fresh ones. */
	const unsigned replaced = read->topics | (read->topics & TOPIC_USAGE ? TOPIC_DETAILS : 0);

	store_kills(folder, read, node_kills);
	settle_cache(&read->figures, collector->node.reclaimable_slab);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++) {
		if (item_has(fresh, field))
			item_set(&folder->figures, field, fresh->fields[field]);
		else if (item_has(&folder->figures, field) && alloc_field_topic(field) & replaced)
			item_unset(&folder->figures, field);
	}
	take_hidden_limit(folder, read->figures.hierarchical_limit);
	collector->jobs.folders.limits_serial += folder_is_limited(folder) != was_limited ||
						 folder->is_flat != read->figures.is_flat;
	if (read->topics & TOPIC_USAGE)
		folder->usage_ns = collector->sample_ns;
	if (!(read->topics & TOPIC_LIMITS))
		return;
	text_assign(&folder->figures.note, fresh->note);
	folder->is_flat = read->figures.is_flat;
	folder->limits_ns = collector->sample_ns;
}

static void finish_folders(struct job *job, struct collector *collector)
{
	const struct folders_job *self = folders_job_of(job);
	struct folders *folders = &collector->jobs.folders;
	bool has_failed = false;

	if (self->hung) { /* its other folders may be gone by now */
		self->hung->is_hung = false;
		self->hung->limits_ns = 0;
		folders->hung_count--;
		return;
	}
	for (size_t i = 0; i < self->reads.count; i++)
		has_failed |= self->reads.items[i].has_failed;
	/* All or none, as they share one time: old counters would pass for an idle job. */
	for (size_t i = 0; i < self->reads.count; i++) {
		if (has_failed)
			self->reads.items[i].folder->limits_ns = 0;
		else
			store(collector, &self->reads.items[i], self->node_kills);
	}
	if (!has_failed)
		folders->read_ns = self->read_ns;
	folders->reading = NULL;
	folders->has_news = true;
}

static void destroy_folders(struct job *job)
{
	struct folders_job *self = folders_job_of(job);

	for (size_t i = 0; i < self->reads.count; i++) {
		text_drop(self->reads.items[i].figures.item.note);
		free(self->reads.items[i].kills.items);
	}
	free(self->reads.items);
	free(self);
}

static const struct job_ops folders_ops = { read_folders, finish_folders, destroy_folders, false };

/* The node's count spares the search of the cgroups below for nearly every sample. */
static bool may_have_new_kills(const struct collector *collector, const struct folder *folder)
{
	const struct value kills = collector->node.system[SYSTEM_OOM_KILLS];

	return !value_is_known(value_plus(kills, folder->node_kills)) ||
	       kills.number != folder->node_kills.number;
}

/* Where no process has run, come or gone, the counters are as they were. */
static unsigned due_topics(const struct collector *collector, const struct folder *folder,
			   unsigned use_topics)
{
	const int64_t now_ns = collector->sample_ns;
	const bool is_active = folder->active_in == collector->sample;
	const bool is_watched = folder->is_measured || folder_is_limited(folder);
	unsigned topics = 0;

	if (!folder->directory || folder->is_hung)
		return 0;
	if (!folder->limits_ns || (is_watched && use_topics & TOPIC_DETAILS) ||
	    (is_active && now_ns - folder->found_ns < YOUNG_NS &&
	     now_ns - folder->limits_ns >= YOUNG_LIMITS_NS) ||
	    now_ns - folder->limits_ns >= (is_active ? ACTIVE_LIMITS_NS : IDLE_NS))
		topics |= TOPIC_LIMITS;
	if (is_watched &&
	    (topics || is_active || !folder->usage_ns ||
	     collector->node.system[SYSTEM_OOM_KILLS].number > folder->node_kills.number))
		topics |= use_topics;
	return topics;
}

/* NULL where nothing is due. */
static struct folders_job *plan(struct collector *collector, unsigned use_topics)
{
	const struct folders *folders = &collector->jobs.folders;
	struct folders_job *self = NULL;

	for (size_t i = 0; i < folders->all.count; i++) {
		struct folder *folder = folders->all.items[i];
		const struct folder_read read = {
			.folder = folder,
			.topics = due_topics(collector, folder, use_topics),
			.figures.is_flat = folder->is_flat,
			.is_measured = folder->is_measured,
			.searches_kills = may_have_new_kills(collector, folder),
		};

		if (!read.topics)
			continue;
		if (!self)
			self = calloc(1, sizeof *self);
		if (!self || !ARRAY_PUSH(&self->reads, read))
			collector_check(collector, -ENOMEM);
	}
	return self;
}

/* Counters that stood still would claim that it had been idle. */
static void forget_use(struct folder *folder)
{
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (!(alloc_field_topic(field) & (TOPIC_LIMITS | TOPIC_KILLS)))
			item_unset(&folder->figures, field);
}

/* Leaves a read that hangs with its one folder, so that the others can be read anew. */
static void leave_hung_read(struct folders *folders)
{
	struct folders_job *self = folders->reading;
	size_t begun = atomic_load(&self->begun);

	if (!self->job.stuck || clock_now_ns() - self->job.submitted_ns < HUNG_AFTER_NS ||
	    folders->hung_count == MOST_HUNG || !begun || begun > self->reads.count ||
	    !atomic_compare_exchange_strong(&self->begun, &begun, self->reads.count))
		return;
	self->hung = self->reads.items[begun - 1].folder;
	self->hung->is_hung = true;
	forget_use(self->hung);
	folders->hung_count++;
	folders->reading = NULL;
	folders->asked_in = 0;
	for (size_t i = 0; i < folders->all.count; i++)
		folders->all.items[i]->limits_ns = 0;
}

void folders_dispatch(struct collector *collector, bool wants_details)
{
	struct folders *folders = &collector->jobs.folders;
	const unsigned use_topics = TOPIC_KILLS | TOPIC_USAGE | (wants_details ? TOPIC_DETAILS : 0);

	if (folders->reading)
		leave_hung_read(folders);
	if (folders->reading ||
	    (folders->asked_in == collector->sample && (folders->asked_details || !wants_details)))
		return;
	folders->asked_in = collector->sample;
	folders->asked_details = wants_details;

	struct folders_job *self = plan(collector, use_topics);
	if (!self) {
		folders->read_ns = collector->now_ns();
		folders->has_news = true;
		return;
	}
	self->job.ops = &folders_ops;
	self->root_fd = collector->root_fd;
	self->use_topics = use_topics;
	self->has_local_events = collector->node.has_local_memory_events;
	self->node_kills = collector->node.system[SYSTEM_OOM_KILLS];
	self->now_ns = collector->now_ns;
	folders->reading = self;
	pool_submit(collector->pool, &self->job);
}
