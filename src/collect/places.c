#include "places.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"

/* What is inside a job is told by the job's own items. */
static int find_limits(struct place *place)
{
	struct buffer paths = { 0 };
	int result = 0;

	for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
		for (const struct folder *at = place->leaves[h]; at; at = folder_above(at))
			if (!at->is_in_job && folder_is_limited(at) &&
			    !(paths.length &&
			      limited_by_lists(buffer_string(&paths), at->path->chars)))
				buffer_printf(&paths, "%s//", at->path->chars);
	if (paths.failed) {
		result = -ENOMEM;
	} else if (paths.length) {
		result = text_update(&place->limited_by, buffer_span(&paths));
	} else {
		text_assign(&place->limited_by, NULL);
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

static struct folder *measured_folder(struct folder *leaf, struct span path, size_t length)
{
	struct folder *folder = folder_at_depth(leaf, path_depth((struct span){ path.at, length }));

	folder->is_measured = true;
	return folder;
}

static void find_job_folders(struct place *place, enum hierarchy hierarchy, struct span path,
			     const struct job_match *best)
{
	const struct job_match match = job_match_cgroup(path);
	struct folder *leaf = place->leaves[hierarchy];

	if (match.kind == JOB_NONE || match.kind != best->kind || strcmp(match.job, best->job) != 0)
		return;
	place->job_folders[hierarchy] = measured_folder(leaf, path, match.job_length);
	if (match.step_length && !match.is_keeper)
		place->step_folders[hierarchy] = measured_folder(leaf, path, match.step_length);
	for (; leaf != place->job_folders[hierarchy]->parent; leaf = leaf->parent)
		leaf->is_in_job = true;
}

static bool describe(struct collector *collector, struct span text, struct place *place)
{
	const struct job_match best = best_match(text);

	place->is_keepers = best.is_keeper;
	if (best.kind != JOB_NONE &&
	    !(place->step = job_book_step(&collector->jobs.book, &best, collector->sample_ns)))
		return false;
	for (struct cgroup_line line; cgroup_next_line(&text, &line);) {
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++) {
			if (place->leaves[h] || !cgroup_line_is_of(line, h))
				continue;
			if (!(place->leaves[h] = folders_get(collector, h, line)))
				return false;
			find_job_folders(place, h, line.path, &best);
		}
	}
	return find_limits(place) == 0;
}

static int compare_hashes(const void *left, const void *right)
{
	return COMPARE(((const struct place *)left)->hash, ((const struct place *)right)->hash);
}

static void free_place(struct places *places, struct place *place)
{
	tdelete(place, &places->by_hash, compare_hashes);
	text_drop(place->limited_by);
	free(place);
}

struct place *places_get(struct collector *collector, struct span cgroup_file)
{
	struct places *places = &collector->jobs.places;
	const struct place wanted = { .hash = span_hash(cgroup_file),
				      .needed_ns = collector->sample_ns };
	struct place *const *found = tfind(&wanted, &places->by_hash, compare_hashes);

	if (found)
		return *found;

	struct place *place = malloc(sizeof *place);
	if (!place)
		return NULL;
	*place = wanted;
	if (describe(collector, cgroup_file, place) &&
	    tsearch(place, &places->by_hash, compare_hashes) && ARRAY_PUSH(&places->all, place))
		return place;
	free_place(places, place);
	return NULL;
}

void places_conclude(struct collector *collector)
{
	const struct places *places = &collector->jobs.places;

	for (size_t i = 0; i < places->all.count; i++) {
		struct place *place = places->all.items[i];
		const bool is_active =
			place->has_run || place->population != place->population_before;

		if (place->population)
			place->needed_ns = collector->sample_ns;
		known_step_mark(place->step, collector->sample_ns);
		for (enum hierarchy h = 0; h < HIERARCHY_COUNT; h++)
			folder_mark(place->leaves[h], collector, is_active);
		place->population_before = place->population;
		place->population = 0;
		place->has_run = false;
	}
}

bool places_follow_limits(struct collector *collector)
{
	struct places *places = &collector->jobs.places;

	if (places->limits_serial == collector->jobs.folders.limits_serial)
		return false;
	for (size_t i = 0; i < places->all.count; i++)
		if (collector_check(collector, find_limits(places->all.items[i])) < 0)
			return false;
	places->limits_serial = collector->jobs.folders.limits_serial;
	return true;
}

void places_sweep(struct places *places, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < places->all.count; i++) {
		if (places->all.items[i]->needed_ns < before_ns)
			free_place(places, places->all.items[i]);
		else
			places->all.items[kept++] = places->all.items[i];
	}
	places->all.count = kept;
}

void places_free(struct places *places)
{
	places_sweep(places, INT64_MAX);
	free(places->all.items);
}
