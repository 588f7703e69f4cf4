/* Turns what is known of jobs and cgroups into LIST_JOBS and LIST_CGROUPS. */
#include <errno.h>
#include <stdlib.h>

#include "collector.h"
#include "proctop/base/buffer.h"

typedef struct folder *const folder_set[HIERARCHY_COUNT];

static bool is_limit(enum alloc_field field)
{
	return alloc_field_topic(field) == TOPIC_LIMITS;
}

static bool is_throttling(enum alloc_field field)
{
	return field >= ALLOC_PERIODS && field <= ALLOC_THROTTLED_TIME;
}

static void lower_to(struct item *item, enum alloc_field field, uint64_t number)
{
	if (!item_has(item, field) || number < item->fields[field])
		item_set(item, field, number);
}

/* Takes what the folder has used, where the item does not say so yet. */
static void take_use(struct item *item, const struct folder *folder)
{
	for (enum alloc_field field = 0; folder && field < ALLOC_FIELD_COUNT; field++)
		if (!is_limit(field) && !item_has(item, field) && item_has(&folder->figures, field))
			item_set(item, field,
				 folder->figures.fields[field] +
					 (field == ALLOC_OOM_KILLS ? folder->kills_below : 0));
}

/* The folder with the least of a limit, at or above these; the innermost of equals. */
static const struct folder *tightest(folder_set folders, enum alloc_field field, bool within_job)
{
	const struct folder *best = NULL;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct folder *at = folders[h]; at && (at->is_in_job || !within_job);
		     at = folder_above(at))
			if (item_has(&at->figures, field) &&
			    (!best || at->figures.fields[field] < best->figures.fields[field]))
				best = at;
	return best;
}

/* Only the folder that has the quota counts the throttling. */
static void take_quota(struct item *item, const struct folder *folder)
{
	if (!folder)
		return;
	item_set(item, ALLOC_QUOTA, folder->figures.fields[ALLOC_QUOTA]);
	lower_to(item, ALLOC_CPUS, folder->figures.fields[ALLOC_QUOTA]);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (is_throttling(field) && item_has(&folder->figures, field))
			item_set(item, field, folder->figures.fields[field]);
}

/* A set of all the node's CPUs is no limit, unless a scheduler has granted it. */
static void take_cpu_set(const struct collector *collector, struct item *item, folder_set folders,
			 bool is_granted)
{
	const struct item_list *cpus = collector->node.lists[LIST_CPUS];
	const struct folder *folder = tightest(folders, ALLOC_CPUS, is_granted);

	if (!folder || (!is_granted &&
			(!cpus || folder->figures.fields[ALLOC_CPUS] >= cpus->all.count * 1000)))
		return;
	item_set(item, ALLOC_CPUS, folder->figures.fields[ALLOC_CPUS]);
	text_assign(&item->note, folder->figures.note);
}

/* The job's own folders overrule what Slurm has told the item, and outer ones cap it. */
static void take_folders(const struct collector *collector, struct item *item, folder_set measured,
			 folder_set folders)
{
	const struct folder *memory = tightest(folders, ALLOC_MEM_LIMIT, false);
	/* An outer memory.high is an item of LIST_CGROUPS. */
	const struct folder *high = tightest(folders, ALLOC_MEM_HIGH, true);

	if (tightest(folders, ALLOC_MEM_LIMIT, true))
		item_unset(item, ALLOC_MEM_LIMIT);
	if (memory)
		lower_to(item, ALLOC_MEM_LIMIT, memory->figures.fields[ALLOC_MEM_LIMIT]);
	if (high)
		item_set(item, ALLOC_MEM_HIGH, high->figures.fields[ALLOC_MEM_HIGH]);
	take_cpu_set(collector, item, folders, job_kind_is_batch((enum job_kind)item->number));
	take_quota(item, tightest(folders, ALLOC_QUOTA, false));
	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		take_use(item, measured[h]);
}

static const struct folder *anchor(folder_set folders)
{
	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		if (folders[h])
			return folders[h];
	return NULL;
}

/* For a job in several folders side by side: a limit holds only if each has one. */
static void add_part(struct item *sum, const struct item *part)
{
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++) {
		if (!item_has(sum, field) || !item_has(part, field))
			item_unset(sum, field);
		else if (field >= ALLOC_PRESSURE_CPU)
			item_set(sum, field, MAX(sum->fields[field], part->fields[field]));
		else
			item_set(sum, field, sum->fields[field] + part->fields[field]);
	}
	text_assign(&sum->note, NULL);
}

/* Some places that follow each other in an array. */
struct place_run {
	const struct place **items;
	size_t count;
};

static int compare_by_step(const void *left, const void *right)
{
	const struct place *a = *(const struct place *const *)left;
	const struct place *b = *(const struct place *const *)right;

	if (a->step->job != b->step->job)
		return COMPARE((uintptr_t)a->step->job, (uintptr_t)b->step->job);
	if (a->step != b->step)
		return COMPARE((uintptr_t)a->step, (uintptr_t)b->step);
	return COMPARE(a->hash, b->hash);
}

static int compare_by_job_folder(const void *left, const void *right)
{
	const struct place *a = *(const struct place *const *)left;
	const struct place *b = *(const struct place *const *)right;
	const struct folder *of_a = anchor(a->job_folders);
	const struct folder *of_b = anchor(b->job_folders);

	return of_a != of_b ? COMPARE((uintptr_t)of_a, (uintptr_t)of_b) : COMPARE(a->hash, b->hash);
}

static bool is_before_job(const void *place, const void *job)
{
	return (uintptr_t)(*(const struct place *const *)place)->step->job < (uintptr_t)job;
}

static bool is_before_step(const void *place, const void *step)
{
	return (uintptr_t)(*(const struct place *const *)place)->step < (uintptr_t)step;
}

/* Of places that are in the order of compare_by_step(). */
static struct place_run places_of_job(struct place_run all, const struct known_job *job)
{
	const size_t first = ARRAY_BISECT(&all, job, is_before_job);
	size_t end = first;

	while (end < all.count && all.items[end]->step->job == job)
		end++;
	return (struct place_run){ all.items + first, end - first };
}

/* The place that was last in use stands for the job. */
static const struct place *main_place(struct place_run places, bool *is_only)
{
	const struct place *best = NULL;
	size_t in_use = 0;

	for (size_t i = 0; i < places.count; i++) {
		const struct place *place = places.items[i];

		if (!anchor(place->job_folders))
			continue;
		in_use += place->population_before > 0;
		if (!best || place->needed_ns > best->needed_ns)
			best = place;
	}
	*is_only = in_use == 1;
	return best;
}

/* Reorders the job's places. */
static void measure_job(const struct collector *collector, struct place_run places,
			struct item *item)
{
	bool is_only;
	const struct place *first = main_place(places, &is_only);
	const struct folder *counted = NULL;

	if (!first)
		return;
	/* Some runtimes put the limits on one folder inside the container's. */
	take_folders(collector, item, first->job_folders,
		     is_only && !first->step->name ? first->leaves : first->job_folders);
	ARRAY_SORT(&places, compare_by_job_folder);
	for (size_t i = 0; i < places.count; i++) {
		const struct place *place = places.items[i];
		const struct folder *own = anchor(place->job_folders);
		struct item part = { .number = item->number };

		if (!own || own == counted || own == anchor(first->job_folders) ||
		    own->hierarchy != anchor(first->job_folders)->hierarchy ||
		    !place->population_before)
			continue;
		take_folders(collector, &part, place->job_folders, place->job_folders);
		add_part(item, &part);
		text_drop(part.note);
		counted = own;
	}
}

/* In version 1 a step may have a folder in some hierarchies only. */
static void measure_step(const struct collector *collector, struct place_run of_job,
			 const struct known_step *step, struct item *item)
{
	const struct place *best = NULL;

	for (size_t i = ARRAY_BISECT(&of_job, step, is_before_step);
	     i < of_job.count && of_job.items[i]->step == step; i++) {
		const struct place *place = of_job.items[i];

		if (anchor(place->step_folders) && (!best || place->needed_ns >= best->needed_ns))
			best = place;
	}
	if (!best)
		return;
	take_folders(collector, item, best->step_folders, best->step_folders);
	if (!item->note)
		take_cpu_set(collector, item, best->job_folders,
			     job_kind_is_batch(step->job->kind));
	if (item_has(item, ALLOC_QUOTA))
		lower_to(item, ALLOC_CPUS, item->fields[ALLOC_QUOTA]);
}

static bool is_blocked(struct place_run places)
{
	for (size_t i = 0; i < places.count; i++)
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
			if (folder_is_blocked(places.items[i]->leaves[h]))
				return true;
	return false;
}

static int add_job(const struct collector *collector, const struct known_job *job,
		   struct place_run places, struct item_list *list)
{
	const size_t index = list->all.count;
	const char *name = text_chars(known_job_name(job));
	char step_name[2 * JOB_NAME_SIZE];

	if (collector->jobs.folders.hung_count && is_blocked(places))
		return 0; /* without an item it is pending */
	if (!item_list_add(list, ITEM_JOB, (int)job->kind, span_of(name)))
		return -ENOMEM;
	for (size_t i = 0; i < job->steps.count; i++) {
		const struct known_step *step = job->steps.items[i];
		struct item unlisted = { 0 };
		struct item *item = &unlisted;

		string_printf(step_name, sizeof step_name, "%s.%s", name, text_chars(step->name));
		if (step->name &&
		    !(item = item_list_add(list, ITEM_STEP, (int)job->kind, span_of(step_name))))
			return -ENOMEM;
		known_step_tell(step, item, &list->all.items[index]);
		if (step->name)
			measure_step(collector, places, step, item);
	}
	measure_job(collector, places, &list->all.items[index]);
	return 0;
}

static int add_jobs(const struct collector *collector, struct item_list *list)
{
	const struct jobs *jobs = &collector->jobs;
	struct place_run all = { calloc(jobs->places.all.count + 1, sizeof(void *)), 0 };
	int result = 0;

	if (!all.items)
		return -ENOMEM;
	for (size_t i = 0; i < jobs->places.all.count; i++)
		if (jobs->places.all.items[i]->step)
			all.items[all.count++] = jobs->places.all.items[i];
	ARRAY_SORT(&all, compare_by_step);
	for (size_t i = 0; i < jobs->book.jobs.count && result == 0; i++) {
		const struct known_job *job = jobs->book.jobs.items[i];

		result = add_job(collector, job, places_of_job(all, job), list);
	}
	free((void *)all.items);
	return result;
}

static bool has_own_cgroup(const struct item *item)
{
	return item->kind != ITEM_CGROUP &&
	       (item_has(item, ALLOC_MEM_CHARGED) || item_has(item, ALLOC_CPU_TIME));
}

/*
 * Components of a heterogeneous job that cannot be told apart add up. Other items that share a
 * name are one thing seen in two ways, and each fills the other's gaps.
 */
static void merge(struct item *item, const struct item *namesake)
{
	if (has_own_cgroup(item) && has_own_cgroup(namesake)) {
		add_part(item, namesake);
		return;
	}

	const bool is_better = has_own_cgroup(namesake);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (item_has(namesake, field) && (is_better || !item_has(item, field)))
			item_set(item, field, namesake->fields[field]);
	if (is_better || !item->note)
		text_assign(&item->note, namesake->note);
}

/* Sorts the list, and makes one of items that share a name. */
static void settle(struct item_list *list, int64_t read_ns)
{
	size_t kept = 0;

	list->read_ns = read_ns;
	ARRAY_SORT(&list->all, item_compare);
	for (size_t i = 0; i < list->all.count; i++) {
		const struct item next = list->all.items[i];

		if (!kept || item_compare(&list->all.items[kept - 1], &next)) {
			list->all.items[kept++] = next;
			continue;
		}
		merge(&list->all.items[kept - 1], &next);
		text_drop(next.name);
		text_drop(next.note);
	}
	list->all.count = kept;
}

static void take_memory(struct item *item, const struct folder *folder)
{
	take_use(item, folder);
	for (enum alloc_field field = ALLOC_MEM_LIMIT; field <= ALLOC_MEM_HIGH; field++)
		if (item_has(&folder->figures, field))
			item_set(item, field, folder->figures.fields[field]);
}

static int add_cgroup(const struct folder *folder, struct item_list *list)
{
	struct item *item = item_list_add(list, ITEM_CGROUP, 0, span_of(folder->path->chars));

	if (!item)
		return -ENOMEM;
	take_memory(item, folder);
	if (item_has(&folder->figures, ALLOC_CPUS))
		item_set(item, ALLOC_CPUS, folder->figures.fields[ALLOC_CPUS]);
	text_assign(&item->note, folder->figures.note);
	take_quota(item, item_has(&folder->figures, ALLOC_QUOTA) ? folder : NULL);
	return 0;
}

/* Use is that of the folder with the limit, since all that is in there shares it. */
static int add_container(const struct collector *collector, struct item_list *list)
{
	const struct place *own = collector->jobs.own_place;
	const struct value node_memory = collector->node.system[SYSTEM_MEM_TOTAL];
	struct item limits = { .kind = ITEM_CONTAINER };

	if (!own)
		return 0;

	const struct folder *quota = tightest(own->leaves, ALLOC_QUOTA, false);
	const struct folder *memory = folders_binding_memory(own->leaves, node_memory);
	take_cpu_set(collector, &limits, own->leaves, false);
	take_quota(&limits, quota);
	if (quota && item_has(&quota->figures, ALLOC_CPU_TIME))
		item_set(&limits, ALLOC_CPU_TIME, quota->figures.fields[ALLOC_CPU_TIME]);
	if (memory)
		take_memory(&limits, memory);
	if (!limits.known || ARRAY_PUSH(&list->all, limits))
		return 0;
	text_drop(limits.note);
	return -ENOMEM;
}

static int fill(const struct collector *collector, struct item_list *job_list,
		struct item_list *cgroup_list)
{
	const struct jobs *jobs = &collector->jobs;
	int result = add_container(collector, cgroup_list);

	/* This marks a batch node, even while it has no job. */
	if (jobs->is_batch_node && !item_list_add(job_list, ITEM_BATCH_NODE, 0, span_of("")))
		result = -ENOMEM;
	if (result == 0)
		result = add_jobs(collector, job_list);
	for (size_t i = 0; i < jobs->folders.all.count && result == 0; i++) {
		const struct folder *folder = jobs->folders.all.items[i];

		if (!folder->is_in_job && folder_is_limited(folder))
			result = add_cgroup(folder, cgroup_list);
	}
	settle(job_list, jobs->folders.read_ns);
	settle(cgroup_list, jobs->folders.read_ns);
	return result;
}

static void swap(struct item_list **a, struct item_list **b)
{
	struct item_list *first = *a;

	*a = *b;
	*b = first;
}

int job_lists_build(struct collector *collector)
{
	struct item_list *job_list = item_list_new();
	struct item_list *cgroup_list = item_list_new();
	const int result =
		job_list && cgroup_list ? fill(collector, job_list, cgroup_list) : -ENOMEM;

	if (result == 0) {
		swap(&collector->jobs.job_list, &job_list);
		swap(&collector->jobs.cgroup_list, &cgroup_list);
	}
	item_list_drop(job_list);
	item_list_drop(cgroup_list);
	return result;
}
