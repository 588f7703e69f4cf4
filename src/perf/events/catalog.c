#include "proctop/perf/catalog.h"

#include "proctop/base/buffer.h"

#include "builtin.h"
#include "counter.h"
#include "event_name.h"
#include "event_set.h"
#include "libpfm.h"
#include "tracepoint.h"

/* Passes on to `output` the entries whose events open. */
struct event_filter {
	struct catalog_visitor input;
	struct perf_host *host;
	struct catalog_visitor *output;
};

const char *catalog_kind_name(enum catalog_kind kind)
{
	static const char *const names[] = {
		[CATALOG_SET] = "set",
		[CATALOG_HARDWARE] = "hardware",
		[CATALOG_SOFTWARE] = "software",
		[CATALOG_CACHE] = "cache",
		[CATALOG_PMU] = "pmu",
		[CATALOG_LIBPFM] = "libpfm",
		[CATALOG_TRACEPOINT] = "tracepoint",
	};

	return names[kind];
}

static bool opens(struct perf_host *host, const char *name, struct event *event)
{
	struct error ignored;

	return event_name_parse(host, span_of(name), event, &ignored) == 0 &&
	       counter_try(host, event) == REFUSAL_NONE;
}

static int pass_if_opens(struct catalog_visitor *input, const struct catalog_entry *entry)
{
	const struct event_filter *filter = CONTAINER_OF(input, struct event_filter, input);
	struct event event;

	if (!opens(filter->host, entry->name, &event))
		return 0;
	return filter->output->visit(filter->output, entry);
}

static bool is_useful(struct perf_host *host, const struct event_set *set)
{
	const struct set_choice choice = event_set_choose(host, set, true);
	struct event event;

	for (size_t i = 0; i < choice.count; i++)
		if (opens(host, choice.names[i], &event))
			return true;
	return false;
}

static int list_sets(const struct event_filter *filter)
{
	int result = 0;

	for (const struct event_set *set = event_sets; set->name && result == 0; set++) {
		const struct catalog_entry entry = { set->name, CATALOG_SET, set->description };

		if (is_useful(filter->host, set))
			result = filter->output->visit(filter->output, &entry);
	}
	return result;
}

static int list_builtins(struct event_filter *filter, uint32_t type, enum catalog_kind kind)
{
	struct builtin builtin;
	int result = 0;

	for (size_t i = 0; result == 0 && builtin_at(i, &builtin); i++)
		if (builtin.type == type)
			result = pass_if_opens(
				&filter->input,
				&(struct catalog_entry){ builtin.name, kind, builtin.description });
	return result;
}

static int list_alias(const struct event_filter *filter, const struct pmu *pmu, const char *alias)
{
	char name[2 * EVENT_NAME_SIZE];
	char description[64];
	struct event event;

	if (!opens(filter->host, string_printf(name, sizeof name, "%s/%s/", pmu->name, alias),
		   &event))
		return 0;
	string_printf(description, sizeof description, "%s",
		      pmu->source == EVENT_SOURCE_UNCORE ? "per CPU only" : "");
	if (event.unit[0])
		string_append(description, sizeof description, "%sin %s",
			      description[0] ? ", " : "", event.unit);
	return filter->output->visit(filter->output,
				     &(struct catalog_entry){ name, CATALOG_PMU, description });
}

static int list_aliases(const struct event_filter *filter)
{
	struct dir pmus;
	struct pmu pmu;
	int result = 0;

	(void)pmus_open(filter->host, &pmus);
	while (result == 0 && pmus_next(filter->host, &pmus, &pmu)) {
		struct dir aliases;
		const char *alias;

		pmu_aliases_open(filter->host, &pmu, &aliases);
		while (result == 0 && pmu_aliases_next(&aliases, &alias))
			result = list_alias(filter, &pmu, alias);
		dir_close(&aliases);
	}
	dir_close(&pmus);
	return result;
}

/*
 * Closing a tracepoint takes tens of milliseconds, so the first that needs kernel mode stands for
 * all that do, and likewise the first that does not.
 */
static int list_tracepoints_in(const struct event_filter *filter, const struct tracefs *tracefs)
{
	enum support by_share[EVENT_USER_NONE + 1] = { SUPPORT_UNKNOWN };
	struct tracepoint_walk walk;
	int result = 0;

	tracepoint_walk_start(&walk, tracefs);
	for (const char *name; result == 0 && (name = tracepoint_walk_next(&walk));) {
		struct event event = { 0 };

		if (tracefs_find(tracefs, span_of(name), &event) < 0)
			continue;
		enum support *support = &by_share[event.user_share];
		if (*support == SUPPORT_UNKNOWN)
			*support = counter_try(filter->host, &event) ? SUPPORT_ABSENT
								     : SUPPORT_PRESENT;
		if (*support == SUPPORT_PRESENT)
			result = filter->output->visit(
				filter->output,
				&(struct catalog_entry){ name, CATALOG_TRACEPOINT, "" });
	}
	tracepoint_walk_end(&walk);
	return result;
}

static int list_tracepoints(const struct event_filter *filter)
{
	struct tracefs tracefs;

	if (tracefs_open(&tracefs, filter->host))
		return 0;
	const int result = list_tracepoints_in(filter, &tracefs);
	tracefs_close(&tracefs);
	return result;
}

static int list_kind(struct event_filter *filter, enum catalog_kind kind)
{
	switch (kind) {
	case CATALOG_SET:
		return list_sets(filter);
	case CATALOG_HARDWARE:
		return list_builtins(filter, PERF_TYPE_HARDWARE, kind);
	case CATALOG_SOFTWARE:
		return list_builtins(filter, PERF_TYPE_SOFTWARE, kind);
	case CATALOG_CACHE:
		return list_builtins(filter, PERF_TYPE_HW_CACHE, kind);
	case CATALOG_PMU:
		return list_aliases(filter);
	case CATALOG_LIBPFM:
		return filter->host->core_count ? libpfm_list(&filter->input) : 0;
	case CATALOG_TRACEPOINT:
		return list_tracepoints(filter);
	}
	return 0;
}

int catalog_list(struct perf_host *host, enum catalog_kind last, struct catalog_visitor *visitor)
{
	struct event_filter filter = { { pass_if_opens }, host, visitor };
	int result = 0;

	for (enum catalog_kind kind = CATALOG_SET; kind <= last && result == 0; kind++)
		result = list_kind(&filter, kind);
	return result;
}
