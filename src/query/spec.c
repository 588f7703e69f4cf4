#include "proctop/query/spec.h"

#include <stdlib.h>

#include "proctop/base/clock.h"

/* The kernel's clocks step by a tick, so nothing shorter could be measured: top's 0 means this. */
#define LEAST_DELAY_NS (10 * NS_PER_MS)

int spec_parse_delay(struct span text, int64_t *delay_ns, struct error *error)
{
	int64_t parsed_ns;

	if (!units_parse_duration(span_trim(text), &parsed_ns))
		return error_set(error, "'%.*s' is not a delay; use seconds, or 500ms, 2s, 1m",
				 (int)MIN(text.length, 80), text.at);
	*delay_ns = MAX(parsed_ns, LEAST_DELAY_NS);
	return 0;
}

void spec_free(struct spec *spec)
{
	free(spec->selection.pids.items);
	free(spec->selection.cpus.items);
	free(spec->selection.strangers.items);
	free(spec->folded.items);
}

enum grouping spec_grouping(const struct spec *spec)
{
	if (spec->view == VIEW_PROFILE)
		return spec->profile.group.is_set ? GROUP_NONE : spec->profile.grouping;
	if (spec->scope.kind != SCOPE_ALL)
		return spec->scope.kind == SCOPE_JOB ? GROUP_STEP : GROUP_NONE;
	if (spec->view == VIEW_JOBS && !(grouping_rule(spec->grouping)->key &&
					 grouping_rule(spec->grouping)->subject == SUBJECT_TASK))
		return GROUP_JOB;
	if (spec->totals_cgroup && spec->view == VIEW_COUNTERS && spec->grouping == GROUP_NONE &&
	    !spec->shows_threads)
		return GROUP_CGROUP;
	if (grouping_rule(spec->grouping)->subject != view_of(spec->view)->subject)
		return GROUP_NONE;
	return spec->grouping;
}

bool spec_lists_threads(const struct spec *spec)
{
	if (view_of(spec->view)->subject != SUBJECT_TASK)
		return false;
	return spec->scope.kind == SCOPE_PROCESS ||
	       (spec->shows_threads && !grouping_rule(spec_grouping(spec))->key);
}

bool selection_narrows_cgroups(const struct selection *selection)
{
	return selection->pids.count || selection->ancestor || selection->host_id ||
	       selection->has_user || selection->filter[0] || selection->jobs[0];
}

bool selection_narrows(const struct selection *selection)
{
	return selection->cgroup[0] || selection_narrows_cgroups(selection);
}
