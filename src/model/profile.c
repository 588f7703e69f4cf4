#include "proctop/model/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Into an array that has the room. */
#define COPY_ENTITIES(to, from)       \
	((to)->count = (from)->count, \
	 copy_bytes((to)->items, (from)->items, (from)->count * sizeof *(from)->items))
#define RESERVE_LIKE(to, from, array) ARRAY_RESERVE(&(to)->array, (from)->array.count)

static void copy_bytes(void *to, const void *from, size_t size)
{
	if (size)
		memcpy(to, from, size);
}

struct profile *profile_new(void)
{
	struct profile *profile = calloc(1, sizeof *profile);

	if (profile)
		refcount_init(&profile->refs);
	return profile;
}

struct profile *profile_hold(struct profile *profile)
{
	if (profile)
		refcount_hold(&profile->refs);
	return profile;
}

static void each_text(const struct profile *profile, void (*handle)(struct text *))
{
	for (size_t i = 0; i < profile->events.count; i++)
		handle(profile->events.items[i].name);
	for (size_t i = 0; i < profile->functions.count; i++) {
		handle(profile->functions.items[i].name);
		handle(profile->functions.items[i].binary);
		handle(profile->functions.items[i].path);
	}
	for (size_t i = 0; i < profile->threads.count; i++) {
		handle(profile->threads.items[i].name);
		handle(profile->threads.items[i].process_name);
		handle(profile->threads.items[i].host);
	}
	for (size_t i = 0; i < profile->lines.count; i++)
		handle(profile->lines.items[i].place);
	for (size_t i = 0; i < profile->warnings.count; i++)
		handle(profile->warnings.items[i]);
}

void profile_drop(struct profile *profile)
{
	if (!profile || !refcount_drop(&profile->refs))
		return;
	each_text(profile, text_drop);
	free(profile->events.items);
	free(profile->functions.items);
	free(profile->calls.items);
	free(profile->threads.items);
	free(profile->counts.items);
	free(profile->lines.items);
	free(profile->warnings.items);
	free(profile);
}

static void hold_text(struct text *text)
{
	text_hold(text);
}

static bool reserve_like(struct profile *to, const struct profile *from)
{
	return RESERVE_LIKE(to, from, events) && RESERVE_LIKE(to, from, functions) &&
	       RESERVE_LIKE(to, from, calls) && RESERVE_LIKE(to, from, threads) &&
	       RESERVE_LIKE(to, from, counts) && RESERVE_LIKE(to, from, lines) &&
	       RESERVE_LIKE(to, from, warnings);
}

struct profile *profile_copy(const struct profile *model)
{
	struct profile *copy = profile_new();

	if (!copy || !reserve_like(copy, model)) {
		profile_drop(copy);
		return NULL;
	}
	COPY_ENTITIES(&copy->events, &model->events);
	COPY_ENTITIES(&copy->functions, &model->functions);
	COPY_ENTITIES(&copy->calls, &model->calls);
	COPY_ENTITIES(&copy->threads, &model->threads);
	COPY_ENTITIES(&copy->counts, &model->counts);
	COPY_ENTITIES(&copy->lines, &model->lines);
	for (size_t i = 0; i < model->warnings.count; i++)
		copy->warnings.items[copy->warnings.count++] = model->warnings.items[i];
	each_text(copy, hold_text);
	copy->duration_ns = model->duration_ns;
	copy->lost = model->lost;
	copy->shortened = model->shortened;
	return copy;
}

uint64_t profile_function_hash(const struct profile_function *function)
{
	return hash_mix(span_hash(span_of(function->path->chars)),
			span_hash(span_of(function->name->chars)));
}

bool *profile_cut_calls(const struct profile *profile)
{
	bool *is_cut = calloc(profile->calls.count + 1, sizeof *is_cut);

	for (size_t i = PROFILE_ROOT + 1; is_cut && i < profile->calls.count; i++) {
		const struct profile_call call = profile->calls.items[i];

		is_cut[i] = is_cut[call.caller] ||
			    strcmp(profile->functions.items[call.function].name->chars,
				   PROFILE_MISSING_CALLERS) == 0;
	}
	return is_cut;
}

double profile_progress(const struct profile *profile)
{
	return (double)MIN(profile->bytes_read, profile->bytes_in_all) /
	       (double)MAX(profile->bytes_in_all, 1);
}

void profile_warn(struct profile *profile, const char *text)
{
	struct text *warning = text_new(span_of(text));
	bool is_new = warning != NULL;

	for (size_t i = 0; i < profile->warnings.count && is_new; i++)
		is_new = strcmp(profile->warnings.items[i]->chars, warning->chars) != 0;
	if (!is_new || !ARRAY_PUSH(&profile->warnings, warning))
		text_drop(warning);
}

void profile_demand_clear(struct profile_demand *demand)
{
	text_drop(demand->cgroup);
	*demand = (struct profile_demand){ .tasks = demand->tasks,
					   .cpus = demand->cpus,
					   .remote_tasks = demand->remote_tasks };
	demand->remote_tasks.count = 0;
	demand->tasks.count = 0;
	demand->cpus.count = 0;
}

void profile_demand_free(struct profile_demand *demand)
{
	text_drop(demand->cgroup);
	free(demand->tasks.items);
	free(demand->cpus.items);
	free(demand->remote_tasks.items);
	*demand = (struct profile_demand){ 0 };
}

int profile_demand_copy(struct profile_demand *to, const struct profile_demand *from)
{
	if (!RESERVE_LIKE(to, from, tasks) || !RESERVE_LIKE(to, from, cpus) ||
	    !RESERVE_LIKE(to, from, remote_tasks))
		return -ENOMEM;
	profile_demand_clear(to);
	to->run = from->run;
	to->is_cumulative = from->is_cumulative;
	to->is_owed = from->is_owed;
	to->lines_of = from->lines_of;
	to->wants_python = from->wants_python;
	to->insists_on_python = from->insists_on_python;
	to->takes_all_tasks = from->takes_all_tasks;
	to->takes_children = from->takes_children;
	to->cgroup = text_hold(from->cgroup);
	COPY_ENTITIES(&to->tasks, &from->tasks);
	COPY_ENTITIES(&to->cpus, &from->cpus);
	COPY_ENTITIES(&to->remote_tasks, &from->remote_tasks);
	return 0;
}

bool profile_demand_equal(const struct profile_demand *a, const struct profile_demand *b)
{
	bool is_equal = a->run == b->run && a->is_cumulative == b->is_cumulative &&
			a->is_owed == b->is_owed && a->lines_of == b->lines_of &&
			a->insists_on_python == b->insists_on_python &&
			a->wants_python == b->wants_python &&
			a->remote_tasks.count == b->remote_tasks.count &&
			a->takes_all_tasks == b->takes_all_tasks &&
			a->takes_children == b->takes_children &&
			strcmp(text_chars(a->cgroup), text_chars(b->cgroup)) == 0 &&
			a->tasks.count == b->tasks.count && a->cpus.count == b->cpus.count;

	for (size_t i = 0; is_equal && i < a->tasks.count; i++)
		is_equal = task_id_equal(a->tasks.items[i], b->tasks.items[i]);
	for (size_t i = 0; is_equal && i < a->cpus.count; i++)
		is_equal = a->cpus.items[i] == b->cpus.items[i];
	for (size_t i = 0; is_equal && i < a->remote_tasks.count; i++)
		is_equal = a->remote_tasks.items[i].host == b->remote_tasks.items[i].host &&
			   task_id_equal(a->remote_tasks.items[i].id, b->remote_tasks.items[i].id);
	return is_equal;
}
