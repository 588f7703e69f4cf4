#include "cgroup_sets.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

/* Lists the limited cgroups outside the job. Limits inside it are in the job's own entity. */
static int find_limits(struct cgroup_set *set)
{
	struct buffer paths = { 0 };
	int result = 0;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct cgroup *at = set->leaves[h]; at; at = cgroup_above(at))
			if (!at->is_in_job && cgroup_has_limit(&at->figures) &&
			    !(paths.length &&
			      limited_by_lists(buffer_string(&paths), at->path->chars)))
				buffer_printf(&paths, "%s//", at->path->chars);
	if (paths.failed) {
		result = -ENOMEM;
	} else if (paths.length) {
		result = text_update(&set->limited_by, buffer_span(&paths));
	} else {
		text_assign(&set->limited_by, NULL);
	}
	buffer_free(&paths);
	return result;
}

/* A hybrid host has lines that have nothing to do with the job. */
static struct job_match best_match(struct span text)
{
	struct job_match best = { .kind = JOB_NONE };

	for (struct cgroup_line line; cgroup_next_line(&text, &line);) {
		const struct job_match match = job_match_cgroup(line.path);

		if (match.rank > best.rank)
			best = match;
	}
	return best;
}

static struct cgroup *measured_cgroup(struct cgroup *leaf, struct span path, size_t length)
{
	struct cgroup *cgroup = cgroup_at_depth(leaf, path_depth((struct span){ path.at, length }));

	cgroup->is_measured = true;
	return cgroup;
}

static void find_job_cgroups(struct cgroup_set *set, enum hierarchy hierarchy, struct span path,
			     const struct job_match *best)
{
	const struct job_match match = job_match_cgroup(path);
	struct cgroup *leaf = set->leaves[hierarchy];

	if (match.kind == JOB_NONE || match.kind != best->kind || strcmp(match.job, best->job) != 0)
		return;
	set->job_cgroups[hierarchy] = measured_cgroup(leaf, path, match.job_length);
	if (match.step_length && !match.is_supervisor)
		set->step_cgroups[hierarchy] = measured_cgroup(leaf, path, match.step_length);
	for (; leaf != set->job_cgroups[hierarchy]->parent; leaf = leaf->parent)
		leaf->is_in_job = true;
}

static bool describe(struct jobs *jobs, struct span text, struct cgroup_set *set)
{
	const struct job_match best = best_match(text);

	set->holds_supervisor = best.is_supervisor;
	if (best.kind != JOB_NONE &&
	    !(set->step = job_table_step(&jobs->table, &best, jobs->context.sample_ns)))
		return false;
	for (struct cgroup_line line; cgroup_next_line(&text, &line);) {
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++) {
			if (set->leaves[h] || !cgroup_line_is_of(line, h))
				continue;
			if (!(set->leaves[h] = cgroups_get(&jobs->cgroups, h, line)))
				return false;
			find_job_cgroups(set, h, line.path, &best);
		}
	}
	return find_limits(set) == 0;
}

static int compare_hashes(const void *left, const void *right)
{
	return COMPARE(((const struct cgroup_set *)left)->hash,
		       ((const struct cgroup_set *)right)->hash);
}

static void free_cgroup_set(struct cgroup_sets *sets, struct cgroup_set *set)
{
	tdelete(set, &sets->by_hash, compare_hashes);
	text_drop(set->limited_by);
	free(set);
}

struct cgroup_set *cgroup_sets_get(struct jobs *jobs, struct span cgroup_file)
{
	struct cgroup_sets *sets = &jobs->cgroup_sets;
	const struct cgroup_set wanted = { .hash = span_hash(cgroup_file),
					   .needed_ns = jobs->context.sample_ns };
	struct cgroup_set *const *found = tfind(&wanted, &sets->by_hash, compare_hashes);

	if (found)
		return *found;

	struct cgroup_set *set = malloc(sizeof *set);
	if (!set)
		return NULL;
	*set = wanted;
	if (describe(jobs, cgroup_file, set) && tsearch(set, &sets->by_hash, compare_hashes) &&
	    ARRAY_PUSH(&sets->all, set))
		return set;
	free_cgroup_set(sets, set);
	return NULL;
}

void cgroup_sets_conclude(struct jobs *jobs)
{
	const struct cgroup_sets *sets = &jobs->cgroup_sets;

	for (size_t i = 0; i < sets->all.count; i++) {
		struct cgroup_set *set = sets->all.items[i];

		if (set->population != set->population_before)
			set->run_ns += BRIEF_RUN_NS;
		if (set->population)
			set->needed_ns = jobs->context.sample_ns;
		known_step_mark(set->step, jobs->context.sample_ns);
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
			cgroup_mark(set->leaves[h], &jobs->context, set->run_ns);
		set->population_before = set->population;
		set->population = 0;
		set->run_ns = 0;
	}
}

bool cgroup_sets_follow_limits(struct jobs *jobs)
{
	struct cgroup_sets *sets = &jobs->cgroup_sets;

	if (sets->limits_serial == jobs->cgroups.limits_serial)
		return false;
	for (size_t i = 0; i < sets->all.count; i++)
		if (context_check(&jobs->context, find_limits(sets->all.items[i])) < 0)
			return false;
	sets->limits_serial = jobs->cgroups.limits_serial;
	return true;
}

void cgroup_sets_sweep(struct cgroup_sets *sets, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < sets->all.count; i++) {
		if (sets->all.items[i]->needed_ns < before_ns)
			free_cgroup_set(sets, sets->all.items[i]);
		else
			sets->all.items[kept++] = sets->all.items[i];
	}
	sets->all.count = kept;
}

void cgroup_sets_free(struct cgroup_sets *sets)
{
	cgroup_sets_sweep(sets, INT64_MAX);
	free(sets->all.items);
}
