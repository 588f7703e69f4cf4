/* Which files of which cgroups are due, and the one work item of the pool that reads them. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroups.h"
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

struct cgroup_read {
	struct cgroup *cgroup; /* of which the worker uses only what never changes */
	unsigned topics;
	bool has_failed; /* for a passing reason */
	struct cgroup_figures figures;
	bool is_measured;
	bool searches_kills; /* below it; the worker clears it where the kernel adds them up */
	kill_counts kills;
};

struct cgroups_work {
	struct work work;
	struct cgroups *cgroups; /* the scanner's */
	int root_fd;
	unsigned use_topics; /* for a cgroup that turns out to have a limit */
	bool has_local_events;
	struct value host_kills;
	int64_t (*now_ns)(void);
	int64_t read_ns;
	ARRAY_OF(struct cgroup_read) reads;
	atomic_size_t begun; /* how many of the reads; past their count once no more are to be */
	struct cgroup *hung; /* the scanner's: where it was when it was left behind */
};

static struct cgroups_work *cgroups_work_of(struct work *work)
{
	return CONTAINER_OF(work, struct cgroups_work, work);
}

static void read_files(int dir_fd, unsigned topics, struct cgroup_read *read, struct buffer *text)
{
	const struct cgroup_file *file;

	for (size_t i = 0; (file = cgroup_file(i)); i++) {
		if (file->hierarchy != read->cgroup->hierarchy || !(file->topic & topics))
			continue;

		int result = file_read_record(dir_fd, file->name, FILE_LIMIT, text);
		if (result == 0)
			result = file->parse(buffer_span(text), &read->figures, file->field);
		read->has_failed |= status_of_errno(result) == STATUS_PENDING;
	}
}

/* Whether it is the top of what a container sees of version 1. Only the true root has a
 * release_agent. */
static bool has_hidden_parent(int dir_fd, const struct cgroup *cgroup)
{
	return cgroup->hierarchy == HIERARCHY_MEMORY &&
	       !(cgroup->parent && cgroup->parent->directory) &&
	       faccessat(dir_fd, "release_agent", F_OK, 0) != 0;
}

/* Version 1 never adds up the kills below; version 2 does since it has memory.events.local. */
static bool lacks_kills_below(const struct cgroups_work *self, int dir_fd,
			      const struct cgroup_read *read)
{
	const struct entity *figures = &read->figures.entity;

	if (!entity_has(figures, ALLOC_OOM_KILLS))
		return false;
	if (read->cgroup->hierarchy == HIERARCHY_MEMORY)
		return true;
	return !figures->fields[ALLOC_OOM_KILLS] && self->host_kills.number > 0 &&
	       (self->has_local_events || faccessat(dir_fd, "memory.events.local", F_OK, 0) != 0);
}

/* A flat cgroup of a job neither counts nor limits the tasks in the cgroups below it. */
static void drop_flat_memory(int dir_fd, struct cgroup_read *read)
{
	struct stat status;

	if (!read->figures.is_flat || !read->is_measured || fstat(dir_fd, &status) ||
	    status.st_nlink <= 2)
		return;
	for (enum alloc_field field = ALLOC_MEM_LIMIT; field <= ALLOC_MEM_PEAK; field++)
		entity_unset(&read->figures.entity, field);
	read->figures.hierarchical_limit = 0;
}

static void read_cgroup(const struct cgroups_work *self, struct cgroup_read *read,
			struct buffer *text)
{
	const int dir_fd = file_open_dir(self->root_fd, read->cgroup->directory);

	if (dir_fd < 0) {
		read->has_failed = status_of_errno(dir_fd) == STATUS_PENDING;
		read->searches_kills = false;
		return;
	}
	read_files(dir_fd, read->topics & TOPIC_LIMITS, read, text);
	if (cgroup_has_limit(&read->figures.entity) || has_hidden_parent(dir_fd, read->cgroup))
		read->topics |= self->use_topics;
	read_files(dir_fd, read->topics & ~(unsigned)TOPIC_LIMITS, read, text);
	drop_flat_memory(dir_fd, read);
	read->searches_kills = read->searches_kills && lacks_kills_below(self, dir_fd, read);
	if (read->searches_kills)
		read->has_failed |=
			oom_kills_search(dir_fd, read->cgroup->hierarchy, text, &read->kills) < 0;
	file_close(dir_fd);
}

static void read_cgroups(struct work *work)
{
	struct cgroups_work *self = cgroups_work_of(work);
	struct buffer text = { 0 };

	self->read_ns = self->now_ns();
	for (size_t i; (i = atomic_fetch_add(&self->begun, 1)) < self->reads.count;)
		read_cgroup(self, &self->reads.items[i], &text);
	buffer_free(&text);
}

static void store_kills(struct cgroup *cgroup, struct cgroup_read *read, struct value host_kills)
{
	const kill_counts before = cgroup->kills_seen;

	if (read->topics & TOPIC_KILLS)
		cgroup->host_kills = host_kills;
	if (!read->searches_kills)
		return;
	cgroup->kills_below += oom_kills_since(&before, &read->kills);
	cgroup->kills_seen = read->kills;
	read->kills = before;
}

/*
 * Version 1 does not say how much of a cgroup's kernel memory is dentries and inodes. It is mostly
 * those where it is large, but cannot be more than the node has of them. lxcfs shows 0 for that.
 */
static void settle_cache(struct cgroup_figures *figures, struct value host_slab)
{
	struct entity *entity = &figures->entity;

	if (!entity_has(entity, ALLOC_MEM_CACHE))
		return;
	entity->fields[ALLOC_MEM_CACHE] +=
		host_slab.number > 0 ? MIN(figures->kernel_bytes, (uint64_t)host_slab.number)
				     : figures->kernel_bytes;
	/* The files are not read at one instant. */
	if (entity_has(entity, ALLOC_MEM_CHARGED))
		entity->fields[ALLOC_MEM_CACHE] =
			MIN(entity->fields[ALLOC_MEM_CACHE], entity->fields[ALLOC_MEM_CHARGED]);
}

/* A limit that no cgroup in sight explains is a hidden ancestor's, and stands as this one's. */
static void take_hidden_limit(struct cgroup *cgroup, uint64_t limit)
{
	for (const struct cgroup *at = cgroup; limit && at; at = cgroup_above(at))
		if (entity_has(&at->figures, ALLOC_MEM_LIMIT) &&
		    at->figures.fields[ALLOC_MEM_LIMIT] <= limit)
			return;
	if (limit)
		entity_set(&cgroup->figures, ALLOC_MEM_LIMIT, limit);
}

/* Parents come before their children. */
static void store(struct cgroups *cgroups, struct cgroup_read *read, struct value host_kills)
{
	struct cgroup *cgroup = read->cgroup;
	const struct entity *fresh = &read->figures.entity;
	const bool was_limited = cgroup_has_limit(&cgroup->figures);
	/* Details that are no longer read must not pass for fresh ones. */
	const unsigned replaced = read->topics | (read->topics & TOPIC_USAGE ? TOPIC_DETAILS : 0);

	store_kills(cgroup, read, host_kills);
	settle_cache(&read->figures, cgroups->host->meminfo.reclaimable_slab);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++) {
		if (entity_has(fresh, field))
			entity_set(&cgroup->figures, field, fresh->fields[field]);
		else if (entity_has(&cgroup->figures, field) && alloc_field_topic(field) & replaced)
			entity_unset(&cgroup->figures, field);
	}
	take_hidden_limit(cgroup, read->figures.hierarchical_limit);
	cgroups->limits_serial += cgroup_has_limit(&cgroup->figures) != was_limited ||
				  cgroup->is_flat != read->figures.is_flat;
	if (read->topics & TOPIC_USAGE)
		cgroup->usage_ns = cgroups->context->sample_ns;
	if (read->topics & TOPIC_MEMORY_LIMITS) {
		cgroup->is_flat = read->figures.is_flat;
		cgroup->memory_limits_ns = cgroups->context->sample_ns;
	}
	if (!(read->topics & TOPIC_CPU_LIMITS))
		return;
	text_assign(&cgroup->figures.note, fresh->note);
	cgroup->limits_ns = cgroups->context->sample_ns;
}

static void finish_cgroups(struct work *work, struct provider_context *context)
{
	const struct cgroups_work *self = cgroups_work_of(work);
	struct cgroups *cgroups = self->cgroups;
	bool has_failed = false;

	(void)context;
	if (self->hung) { /* its other cgroups may be gone by now */
		self->hung->is_hung = false;
		self->hung->limits_ns = 0;
		cgroups->hung_count--;
		return;
	}
	for (size_t i = 0; i < self->reads.count; i++)
		has_failed |= self->reads.items[i].has_failed;
	/* All or none, as they share one time: old counters would pass for an idle job. */
	for (size_t i = 0; i < self->reads.count; i++) {
		if (has_failed)
			self->reads.items[i].cgroup->limits_ns = 0;
		else
			store(cgroups, &self->reads.items[i], self->host_kills);
	}
	if (!has_failed)
		cgroups->read_ns = self->read_ns;
	cgroups->reading = NULL;
	cgroups->has_news = true;
}

static void destroy_cgroups(struct work *work)
{
	struct cgroups_work *self = cgroups_work_of(work);

	for (size_t i = 0; i < self->reads.count; i++) {
		text_drop(self->reads.items[i].figures.entity.note);
		free(self->reads.items[i].kills.items);
	}
	free(self->reads.items);
	free(self);
}

static const struct work_ops cgroups_ops = { read_cgroups, finish_cgroups, destroy_cgroups, false };

/* The node's count spares the search of the cgroups below for nearly every sample. */
static bool may_have_new_kills(const struct cgroups *cgroups, const struct cgroup *cgroup)
{
	const struct value kills = cgroups->host->system[SYSTEM_OOM_KILLS];

	return !value_is_known(value_plus(kills, cgroup->host_kills)) ||
	       kills.number != cgroup->host_kills.number;
}

/* A limit on CPUs concerns no one while nothing runs, unless it is a job's allocation. */
static unsigned idle_limits(const struct cgroup *cgroup)
{
	if (cgroup->is_measured)
		return TOPIC_LIMITS;
	return cgroup->hierarchy == HIERARCHY_CPU || cgroup->hierarchy == HIERARCHY_CPUSET
		       ? 0
		       : TOPIC_MEMORY_LIMITS;
}

/* Where processes have hardly run, and none has come or gone, the counters are as they were. */
static unsigned due_topics(const struct cgroups *cgroups, const struct cgroup *cgroup,
			   unsigned use_topics)
{
	const int64_t now_ns = cgroups->context->sample_ns;
	const bool is_active = cgroup->active_in == cgroups->context->sample;
	const bool is_watched = cgroup->is_measured || cgroup_has_limit(&cgroup->figures);
	unsigned topics = 0;

	if (!cgroup->directory || cgroup->is_hung)
		return 0;
	if (!cgroup->limits_ns || (is_watched && use_topics & TOPIC_DETAILS) ||
	    (is_active && now_ns - cgroup->found_ns < YOUNG_NS &&
	     now_ns - cgroup->limits_ns >= YOUNG_LIMITS_NS) ||
	    (is_active && now_ns - cgroup->limits_ns >= ACTIVE_LIMITS_NS))
		topics = TOPIC_LIMITS;
	else if (now_ns - cgroup->memory_limits_ns >= IDLE_NS)
		topics = idle_limits(cgroup);
	if (is_watched &&
	    (topics || is_active || !cgroup->usage_ns ||
	     cgroups->host->system[SYSTEM_OOM_KILLS].number > cgroup->host_kills.number))
		topics |= use_topics;
	return topics;
}

/* NULL where nothing is due. */
static struct cgroups_work *plan(struct cgroups *cgroups, unsigned use_topics)
{
	struct cgroups_work *self = NULL;

	for (size_t i = 0; i < cgroups->all.count; i++) {
		struct cgroup *cgroup = cgroups->all.items[i];
		const unsigned topics = due_topics(cgroups, cgroup, use_topics);

		if (!topics)
			continue;

		const struct cgroup_read read = {
			.cgroup = cgroup,
			.topics = topics,
			.figures.is_flat = cgroup->is_flat,
			.is_measured = cgroup->is_measured,
			.searches_kills = may_have_new_kills(cgroups, cgroup),
		};
		if (!self)
			self = calloc(1, sizeof *self);
		if (!self || !ARRAY_PUSH(&self->reads, read))
			context_check(cgroups->context, -ENOMEM);
	}
	return self;
}

/* Counters that stood still would claim that it had been idle. */
static void forget_use(struct cgroup *cgroup)
{
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (!(alloc_field_topic(field) & (TOPIC_LIMITS | TOPIC_KILLS)))
			entity_unset(&cgroup->figures, field);
}

/* Leaves a read that hangs with its one cgroup, so that the others can be read anew. */
static void leave_hung_read(struct cgroups *cgroups)
{
	struct cgroups_work *self = cgroups->reading;
	size_t begun = atomic_load(&self->begun);

	if (!self->work.stuck || clock_now_ns() - self->work.submitted_ns < HUNG_AFTER_NS ||
	    cgroups->hung_count == MOST_HUNG || !begun || begun > self->reads.count ||
	    !atomic_compare_exchange_strong(&self->begun, &begun, self->reads.count))
		return;
	self->hung = self->reads.items[begun - 1].cgroup;
	self->hung->is_hung = true;
	forget_use(self->hung);
	cgroups->hung_count++;
	cgroups->reading = NULL;
	cgroups->asked_in = 0;
	for (size_t i = 0; i < cgroups->all.count; i++)
		cgroups->all.items[i]->limits_ns = 0;
}

void cgroups_update(struct cgroups *cgroups, bool wants_details)
{
	const unsigned use_topics = TOPIC_KILLS | TOPIC_USAGE | (wants_details ? TOPIC_DETAILS : 0);

	if (cgroups->reading)
		leave_hung_read(cgroups);
	if (cgroups->reading || (cgroups->asked_in == cgroups->context->sample &&
				 (cgroups->asked_details || !wants_details)))
		return;
	cgroups->asked_in = cgroups->context->sample;
	cgroups->asked_details = wants_details;

	struct cgroups_work *self = plan(cgroups, use_topics);
	if (!self) {
		cgroups->read_ns = cgroups->context->now_ns();
		cgroups->has_news = true;
		return;
	}
	self->cgroups = cgroups;
	self->root_fd = cgroups->context->root_fd;
	self->use_topics = use_topics;
	self->has_local_events = cgroups->host->has_local_memory_events;
	self->host_kills = cgroups->host->system[SYSTEM_OOM_KILLS];
	self->now_ns = cgroups->context->now_ns;
	cgroups->reading = self;
	context_submit(cgroups->context, &self->work, &cgroups_ops);
}
