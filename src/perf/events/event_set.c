#include "event_set.h"

#include "counter.h"
#include "event_name.h"

const struct event_set event_sets[] = {
	{
		.name = "overview",
		.description =
			"IPC, GHz and miss ratios; without hardware counters, faults and switches",
		.hardware = { "cycles", "instructions", "cache-references", "cache-misses",
			      "branches", "branch-misses" },
		.software = { "task-clock", "page-faults", "context-switches" },
		.fallback = { "task-clock", "page-faults", "major-faults", "context-switches",
			      "cpu-migrations" },
	},
	{
		.name = "cache",
		.description = "cache and TLB misses",
		.hardware = { "instructions", "cache-references", "cache-misses", "L1-dcache-loads",
			      "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses", "dTLB-loads",
			      "dTLB-load-misses" },
	},
	{
		.name = "branch",
		.description = "branch prediction and IPC",
		.hardware = { "cycles", "instructions", "branches", "branch-misses" },
	},
	{
		.name = "scheduler",
		.description = "CPU time, context switches and migrations",
		.software = { "task-clock", "context-switches", "cpu-migrations" },
	},
	{
		.name = "faults",
		.description = "page faults, minor and major",
		.software = { "page-faults", "minor-faults", "major-faults" },
	},
	{ 0 },
};

const struct event_set *event_set_find(struct span name)
{
	for (const struct event_set *set = event_sets; set->name; set++)
		if (span_is(name, set->name))
			return set;
	return NULL;
}

static void choose_all(struct set_choice *choice, const char *const *names)
{
	while (*names)
		choice->names[choice->count++] = *names++;
}

struct set_choice event_set_choose(struct perf_host *host, const struct event_set *set,
				   bool may_open)
{
	struct set_choice choice = { 0 };
	enum refusal first_refusal = REFUSAL_NONE;

	for (const char *const *name = set->hardware; *name; name++) {
		const struct event event = event_builtin(host, *name);
		const enum refusal refusal = may_open ? counter_try(host, &event) : event.refusal;

		if (!refusal)
			choice.names[choice.count++] = *name;
		else if (!first_refusal)
			first_refusal = refusal;
	}
	if (!choice.count)
		choice.hardware = first_refusal;
	if (!choice.hardware)
		choose_all(&choice, set->software);
	else /* lacking a fallback, the columns stay, and say why they are empty */
		choose_all(&choice, set->fallback[0] ? set->fallback : set->hardware);
	return choice;
}
