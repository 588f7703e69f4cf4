/* Turns what is known of jobs and cgroups into LIST_JOBS and LIST_CGROUPS. */
#include <errno.h>
#include <stdlib.h>

#include "jobs.h"
#include "proctop/base/buffer.h"

typedef struct cgroup *const cgroup_per_hierarchy[HIERARCHY_COUNT];

static bool is_limit(enum alloc_field field)
{
	return alloc_field_topic(field) & TOPIC_LIMITS;
}

static bool is_throttling(enum alloc_field field)
{
	return field >= ALLOC_PERIODS && field <= ALLOC_THROTTLED_TIME;
}

static void lower_to(struct entity *entity, enum alloc_field field, uint64_t number)
{
	if (!entity_has(entity, field) || number < entity->fields[field])
		entity_set(entity, field, number);
}

/* Takes what the cgroup has used, where the entity does not say so yet. */
static void take_use(struct entity *entity, const struct cgroup *cgroup)
{
	for (enum alloc_field field = 0; cgroup && field < ALLOC_FIELD_COUNT; field++)
		if (!is_limit(field) && !entity_has(entity, field) &&
		    entity_has(&cgroup->figures, field))
			entity_set(entity, field,
				   cgroup->figures.fields[field] +
					   (field == ALLOC_OOM_KILLS ? cgroup->kills_below : 0));
}

/* The cgroup with the least of a limit, at or above these; the innermost of equals. */
static const struct cgroup *tightest(cgroup_per_hierarchy cgroups, enum alloc_field field,
				     bool within_job)
{
	const struct cgroup *best = NULL;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct cgroup *at = cgroups[h]; at && (at->is_in_job || !within_job);
		     at = cgroup_above(at))
			if (entity_has(&at->figures, field) &&
			    (!best || at->figures.fields[field] < best->figures.fields[field]))
				best = at;
	return best;
}

/* Only the cgroup that has the quota counts the throttling. */
static void take_quota(struct entity *entity, const struct cgroup *cgroup)
{
	if (!cgroup)
		return;
	entity_set(entity, ALLOC_QUOTA, cgroup->figures.fields[ALLOC_QUOTA]);
	lower_to(entity, ALLOC_CPUS, cgroup->figures.fields[ALLOC_QUOTA]);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (is_throttling(field) && entity_has(&cgroup->figures, field))
			entity_set(entity, field, cgroup->figures.fields[field]);
}

/* A set of all the node's CPUs is no limit, unless a scheduler has granted it. */
static void take_cpu_set(const struct jobs *jobs, struct entity *entity,
			 cgroup_per_hierarchy cgroups, bool is_granted)
{
	const struct entity_list *cpus = jobs->host->lists[LIST_CPUS];
	const struct cgroup *cgroup = tightest(cgroups, ALLOC_CPUS, is_granted);

	if (!cgroup || (!is_granted &&
			(!cpus || cgroup->figures.fields[ALLOC_CPUS] >= cpus->all.count * 1000)))
		return;
	entity_set(entity, ALLOC_CPUS, cgroup->figures.fields[ALLOC_CPUS]);
	text_assign(&entity->note, cgroup->figures.note);
}

/* The job's own cgroups overrule what Slurm has told the entity, and outer ones cap it. */
static void take_cgroups(const struct jobs *jobs, struct entity *entity,
			 cgroup_per_hierarchy measured, cgroup_per_hierarchy cgroups)
{
	const struct cgroup *memory = tightest(cgroups, ALLOC_MEM_LIMIT, false);
	/* An outer memory.high is an entity of LIST_CGROUPS. */
	const struct cgroup *high = tightest(cgroups, ALLOC_MEM_HIGH, true);

	if (tightest(cgroups, ALLOC_MEM_LIMIT, true))
		entity_unset(entity, ALLOC_MEM_LIMIT);
	if (memory)
		lower_to(entity, ALLOC_MEM_LIMIT, memory->figures.fields[ALLOC_MEM_LIMIT]);
	if (high)
		entity_set(entity, ALLOC_MEM_HIGH, high->figures.fields[ALLOC_MEM_HIGH]);
	take_cpu_set(jobs, entity, cgroups, job_kind_is_batch((enum job_kind)entity->number));
	take_quota(entity, tightest(cgroups, ALLOC_QUOTA, false));
	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		take_use(entity, measured[h]);
}

static const struct cgroup *anchor(cgroup_per_hierarchy cgroups)
{
	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		if (cgroups[h])
			return cgroups[h];
	return NULL;
}

/* For a job in several cgroups side by side: a limit holds only if each has one. */
static void add_part(struct entity *sum, const struct entity *part)
{
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++) {
		if (!entity_has(sum, field) || !entity_has(part, field))
			entity_unset(sum, field);
		else if (field >= ALLOC_PRESSURE_CPU)
			entity_set(sum, field, MAX(sum->fields[field], part->fields[field]));
		else
			entity_set(sum, field, sum->fields[field] + part->fields[field]);
	}
	text_assign(&sum->note, NULL);
}

/* Some sets that follow each other in an array. */
struct cgroup_set_run {
	const struct cgroup_set **items;
	size_t count;
};

static int compare_by_step(const void *left, const void *right)
{
	const struct cgroup_set *a = *(const struct cgroup_set *const *)left;
	const struct cgroup_set *b = *(const struct cgroup_set *const *)right;

	if (a->step->job != b->step->job)
		return COMPARE((uintptr_t)a->step->job, (uintptr_t)b->step->job);
	if (a->step != b->step)
		return COMPARE((uintptr_t)a->step, (uintptr_t)b->step);
	return COMPARE(a->hash, b->hash);
}

static int compare_by_job_cgroup(const void *left, const void *right)
{
	const struct cgroup_set *a = *(const struct cgroup_set *const *)left;
	const struct cgroup_set *b = *(const struct cgroup_set *const *)right;
	const struct cgroup *of_a = anchor(a->job_cgroups);
	const struct cgroup *of_b = anchor(b->job_cgroups);

	return of_a != of_b ? COMPARE((uintptr_t)of_a, (uintptr_t)of_b) : COMPARE(a->hash, b->hash);
}

static bool is_before_job(const void *set, const void *job)
{
	return (uintptr_t)(*(const struct cgroup_set *const *)set)->step->job < (uintptr_t)job;
}

static bool is_before_step(const void *set, const void *step)
{
	return (uintptr_t)(*(const struct cgroup_set *const *)set)->step < (uintptr_t)step;
}

/* Of sets that are in the order of compare_by_step(). */
static struct cgroup_set_run cgroup_sets_of_job(struct cgroup_set_run all,
						const struct known_job *job)
{
	const size_t first = ARRAY_BISECT(&all, job, is_before_job);
	size_t end = first;

	while (end < all.count && all.items[end]->step->job == job)
		end++;
	return (struct cgroup_set_run){ all.items + first, end - first };
}

/* The cgroup set that was last in use stands for the job. */
static const struct cgroup_set *main_cgroup_set(struct cgroup_set_run sets, bool *is_only)
{
	const struct cgroup_set *best = NULL;
	size_t in_use = 0;

	for (size_t i = 0; i < sets.count; i++) {
		const struct cgroup_set *set = sets.items[i];

		if (!anchor(set->job_cgroups))
			continue;
		in_use += set->population_before > 0;
		if (!best || set->needed_ns > best->needed_ns)
			best = set;
	}
	*is_only = in_use == 1;
	return best;
}

/* Reorders the job's sets. */
static void measure_job(const struct jobs *jobs, struct cgroup_set_run sets, struct entity *entity)
{
	bool is_only;
	const struct cgroup_set *first = main_cgroup_set(sets, &is_only);
	const struct cgroup *counted = NULL;

	if (!first)
		return;
	/* Some runtimes put the limits on one cgroup inside the container's. */
	take_cgroups(jobs, entity, first->job_cgroups,
		     is_only && !first->step->name ? first->leaves : first->job_cgroups);
	ARRAY_SORT(&sets, compare_by_job_cgroup);
	for (size_t i = 0; i < sets.count; i++) {
		const struct cgroup_set *set = sets.items[i];
		const struct cgroup *own = anchor(set->job_cgroups);
		struct entity part = { .number = entity->number };

		if (!own || own == counted || own == anchor(first->job_cgroups) ||
		    own->hierarchy != anchor(first->job_cgroups)->hierarchy ||
		    !set->population_before)
			continue;
		take_cgroups(jobs, &part, set->job_cgroups, set->job_cgroups);
		add_part(entity, &part);
		text_drop(part.note);
		counted = own;
	}
}

/* In version 1 a step may have a cgroup in some hierarchies only. */
static void measure_step(const struct jobs *jobs, struct cgroup_set_run of_job,
			 const struct known_step *step, struct entity *entity)
{
	const struct cgroup_set *best = NULL;

	for (size_t i = ARRAY_BISECT(&of_job, step, is_before_step);
	     i < of_job.count && of_job.items[i]->step == step; i++) {
		const struct cgroup_set *set = of_job.items[i];

		if (anchor(set->step_cgroups) && (!best || set->needed_ns >= best->needed_ns))
			best = set;
	}
	if (!best)
		return;
	take_cgroups(jobs, entity, best->step_cgroups, best->step_cgroups);
	if (!entity->note)
		take_cpu_set(jobs, entity, best->job_cgroups, job_kind_is_batch(step->job->kind));
	if (entity_has(entity, ALLOC_QUOTA))
		lower_to(entity, ALLOC_CPUS, entity->fields[ALLOC_QUOTA]);
}

static bool is_blocked(struct cgroup_set_run sets)
{
	for (size_t i = 0; i < sets.count; i++)
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
			if (cgroup_is_blocked(sets.items[i]->leaves[h]))
				return true;
	return false;
}

static int add_job(const struct jobs *jobs, const struct known_job *job, struct cgroup_set_run sets,
		   struct entity_list *list)
{
	const size_t index = list->all.count;
	const char *name = text_chars(known_job_name(job));
	char step_name[2 * JOB_NAME_SIZE];

	if (jobs->cgroups.hung_count && is_blocked(sets))
		return 0; /* without an entity it is pending */
	if (!entity_list_add(list, ENTITY_JOB, (int)job->kind, span_of(name)))
		return -ENOMEM;
	for (size_t i = 0; i < job->steps.count; i++) {
		const struct known_step *step = job->steps.items[i];
		struct entity unlisted = { 0 };
		struct entity *entity = &unlisted;

		string_printf(step_name, sizeof step_name, "%s.%s", name, text_chars(step->name));
		if (step->name && !(entity = entity_list_add(list, ENTITY_STEP, (int)job->kind,
							     span_of(step_name))))
			return -ENOMEM;
		known_step_tell(step, entity, &list->all.items[index]);
		if (step->name)
			measure_step(jobs, sets, step, entity);
	}
	measure_job(jobs, sets, &list->all.items[index]);
	return 0;
}

static int add_jobs(const struct jobs *jobs, struct entity_list *list)
{
	struct cgroup_set_run all = { calloc(jobs->cgroup_sets.all.count + 1, sizeof(void *)), 0 };
	int result = 0;

	if (!all.items)
		return -ENOMEM;
	for (size_t i = 0; i < jobs->cgroup_sets.all.count; i++)
		if (jobs->cgroup_sets.all.items[i]->step)
			all.items[all.count++] = jobs->cgroup_sets.all.items[i];
	ARRAY_SORT(&all, compare_by_step);
	for (size_t i = 0; i < jobs->table.jobs.count && result == 0; i++) {
		const struct known_job *job = jobs->table.jobs.items[i];

		result = add_job(jobs, job, cgroup_sets_of_job(all, job), list);
	}
	free((void *)all.items);
	return result;
}

static bool has_own_cgroup(const struct entity *entity)
{
	return entity->kind != ENTITY_CGROUP &&
	       (entity_has(entity, ALLOC_MEM_CHARGED) || entity_has(entity, ALLOC_CPU_TIME));
}

/*
 * Components of a heterogeneous job that cannot be told apart add up. Other entities that share a
 * name are one thing seen in two ways, and each fills the other's gaps.
 */
static void merge(struct entity *entity, const struct entity *namesake)
{
	if (has_own_cgroup(entity) && has_own_cgroup(namesake)) {
		add_part(entity, namesake);
		return;
	}

	const bool is_better = has_own_cgroup(namesake);
	for (enum alloc_field field = 0; field < ALLOC_FIELD_COUNT; field++)
		if (entity_has(namesake, field) && (is_better || !entity_has(entity, field)))
			entity_set(entity, field, namesake->fields[field]);
	if (is_better || !entity->note)
		text_assign(&entity->note, namesake->note);
}

/* Sorts the list, and makes one of entities that share a name. */
static void settle(struct entity_list *list, int64_t read_ns)
{
	size_t kept = 0;

	list->read_ns = read_ns;
	ARRAY_SORT(&list->all, entity_compare);
	for (size_t i = 0; i < list->all.count; i++) {
		const struct entity next = list->all.items[i];

		if (!kept || entity_compare(&list->all.items[kept - 1], &next)) {
			list->all.items[kept++] = next;
			continue;
		}
		merge(&list->all.items[kept - 1], &next);
		text_drop(next.name);
		text_drop(next.note);
	}
	list->all.count = kept;
}

static void take_memory(struct entity *entity, const struct cgroup *cgroup)
{
	take_use(entity, cgroup);
	for (enum alloc_field field = ALLOC_MEM_LIMIT; field <= ALLOC_MEM_HIGH; field++)
		if (entity_has(&cgroup->figures, field))
			entity_set(entity, field, cgroup->figures.fields[field]);
}

static int add_cgroup(const struct cgroup *cgroup, struct entity_list *list)
{
	struct entity *entity =
		entity_list_add(list, ENTITY_CGROUP, 0, span_of(cgroup->path->chars));

	if (!entity)
		return -ENOMEM;
	take_memory(entity, cgroup);
	if (entity_has(&cgroup->figures, ALLOC_CPUS))
		entity_set(entity, ALLOC_CPUS, cgroup->figures.fields[ALLOC_CPUS]);
	text_assign(&entity->note, cgroup->figures.note);
	take_quota(entity, entity_has(&cgroup->figures, ALLOC_QUOTA) ? cgroup : NULL);
	return 0;
}

/* Use is that of the cgroup with the limit, since all that is in there shares it. */
static int add_container(const struct jobs *jobs, struct entity_list *list)
{
	const struct cgroup_set *own = jobs->own_set;
	const struct value host_memory = jobs->host->system[SYSTEM_MEM_TOTAL];
	struct entity limits = { .kind = ENTITY_CONTAINER };

	if (!own)
		return 0;

	const struct cgroup *quota = tightest(own->leaves, ALLOC_QUOTA, false);
	const struct cgroup *memory = cgroups_binding_memory(own->leaves, host_memory);
	take_cpu_set(jobs, &limits, own->leaves, false);
	take_quota(&limits, quota);
	if (quota && entity_has(&quota->figures, ALLOC_CPU_TIME))
		entity_set(&limits, ALLOC_CPU_TIME, quota->figures.fields[ALLOC_CPU_TIME]);
	if (memory)
		take_memory(&limits, memory);
	if (!entity_has_any(&limits) || ARRAY_PUSH(&list->all, limits))
		return 0;
	text_drop(limits.note);
	return -ENOMEM;
}

static int fill(const struct jobs *jobs, struct entity_list *job_list,
		struct entity_list *cgroup_list)
{
	int result = add_container(jobs, cgroup_list);

	/* This marks a batch node, even while it has no job. */
	if (jobs->is_batch_node && !entity_list_add(job_list, ENTITY_BATCH_NODE, 0, span_of("")))
		result = -ENOMEM;
	if (result == 0)
		result = add_jobs(jobs, job_list);
	for (size_t i = 0; i < jobs->cgroups.all.count && result == 0; i++) {
		const struct cgroup *cgroup = jobs->cgroups.all.items[i];

		if (!cgroup->is_in_job && cgroup_has_limit(&cgroup->figures))
			result = add_cgroup(cgroup, cgroup_list);
	}
	settle(job_list, jobs->cgroups.read_ns);
	settle(cgroup_list, jobs->cgroups.read_ns);
	return result;
}

int job_lists_build(struct jobs *jobs)
{
	struct entity_list *job_list = entity_list_new();
	struct entity_list *cgroup_list = entity_list_new();
	const int result = job_list && cgroup_list ? fill(jobs, job_list, cgroup_list) : -ENOMEM;

	entity_list_drop(result < 0 ? job_list : jobs->job_list);
	entity_list_drop(result < 0 ? cgroup_list : jobs->cgroup_list);
	if (result < 0)
		return result;
	jobs->job_list = job_list;
	jobs->cgroup_list = cgroup_list;
	return 0;
}
