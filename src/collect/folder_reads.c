/* Which files of which cgroups are due, and the one errand of the pool that reads them. */
#include <errno.h>
#include <stdlib.h>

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
	struct item figures;
};

struct folders_job {
	struct job job;
	int root_fd;
	unsigned use_topics; /* for a folder that turns out to have a limit */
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

static void read_folder(const struct folders_job *self, struct folder_read *read,
			struct buffer *text)
{
	const int dir_fd = file_open_dir(self->root_fd, read->folder->directory);

	if (dir_fd < 0) {
		read->has_failed = status_of_errno(dir_fd) == STATUS_PENDING;
		return;
	}
	read_files(dir_fd, read->topics & TOPIC_LIMITS, read, text);
	if (item_has(&read->figures, ALLOC_MEM_LIMIT) || item_has(&read->figures, ALLOC_QUOTA))
		read->topics |= self->use_topics;
	read_files(dir_fd, read->topics & ~(unsigned)TOPIC_LIMITS, read, text);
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

static void pass_kills_up(const struct folder *folder, const struct item *fresh)
{
	const uint64_t before = folder->figures.fields[ALLOC_OOM_KILLS];

	if (folder->hierarchy != HIERARCHY_MEMORY || fresh->fields[ALLOC_OOM_KILLS] <= before)
		return;
	for (struct folder *above = folder->parent; above; above = above->parent)
		above->kills_below += fresh->fields[ALLOC_OOM_KILLS] - before;
}

static void store(struct collector *collector, const struct folder_read *read)
{
	struct folder *folder = read->folder;
	const bool was_limited = folder_is_limited(folder);
	/* Details that are no longer read must not pass for fresh ones. */
	const unsigned replaced = read->topics | (read->topics & TOPIC_USAGE ? TOPIC_DETAILS : 0);

	pass_kills_up(folder, &read->figures);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++) {
		if (item_has(&read->figures, field))
			item_set(&folder->figures, field, read->figures.fields[field]);
		else if (alloc_field_topic(field) & replaced)
			item_unset(&folder->figures, field);
	}
	if (read->topics & TOPIC_USAGE)
		folder->usage_ns = collector->sample_ns;
	if (!(read->topics & TOPIC_LIMITS))
		return;
	text_assign(&folder->figures.note, read->figures.note);
	folder->limits_ns = collector->sample_ns;
	collector->jobs.folders.limits_serial += folder_is_limited(folder) != was_limited;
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
			store(collector, &self->reads.items[i]);
	}
	if (!has_failed)
		folders->read_ns = self->read_ns;
	folders->reading = NULL;
	folders->has_news = true;
}

static void destroy_folders(struct job *job)
{
	struct folders_job *self = folders_job_of(job);

	for (size_t i = 0; i < self->reads.count; i++)
		text_drop(self->reads.items[i].figures.note);
	free(self->reads.items);
	free(self);
}

static const struct job_ops folders_ops = { read_folders, finish_folders, destroy_folders, false };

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
	if (is_watched && (topics || is_active || !folder->usage_ns))
		topics |= use_topics;
	if (folder->is_in_job && folder->hierarchy == HIERARCHY_MEMORY && (topics || is_active))
		topics |= TOPIC_KILLS;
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
			.folder = folder, .topics = due_topics(collector, folder, use_topics)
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
	self->now_ns = collector->now_ns;
	folders->reading = self;
	pool_submit(collector->pool, &self->job);
}
