#include "proctop/query/spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/quantity.h"
#include "proctop/query/job_list.h"

/* The kernel's clocks step by a tick, so nothing shorter could be measured: top's 0 means this. */
#define LEAST_DELAY_NS (10 * NS_PER_MS)

int spec_parse_delay(struct span text, int64_t *delay_ns, struct error *error)
{
	int64_t parsed_ns;

	if (quantity_parse_duration(text, &parsed_ns, error) < 0)
		return -EINVAL;
	*delay_ns = MAX(parsed_ns, LEAST_DELAY_NS);
	return 0;
}

void spec_free(struct spec *spec)
{
	free(spec->selection.pids.items);
	free(spec->selection.cpus.items);
	free(spec->selection.strangers.items);
	job_list_free(spec->selection.job_list);
	free(spec->folded.items);
}

const struct view *spec_view(const struct spec *spec)
{
	return view_of(spec->view);
}

enum grouping spec_grouping(const struct spec *spec)
{
	if (spec_view(spec)->is_sampled)
		return spec->profile.group.is_set ? GROUP_NONE : spec->profile.grouping;
	if (spec->scope.kind != SCOPE_ALL)
		return spec->scope.kind == SCOPE_JOB ? GROUP_STEP : GROUP_NONE;
	if (spec_view(spec)->lists_jobs &&
	    !(grouping_rule(spec->grouping)->key &&
	      grouping_rule(spec->grouping)->subject == SUBJECT_TASK))
		return GROUP_JOB;
	if (spec->totals_cgroup && spec->view == VIEW_COUNTERS && spec->grouping == GROUP_NONE &&
	    !spec->shows_threads)
		return GROUP_CGROUP;
	if (grouping_rule(spec->grouping)->subject != spec_view(spec)->subject ||
	    (spec_view(spec)->lists_ended && !grouping_rule(spec->grouping)->key))
		return GROUP_NONE;
	return spec->grouping;
}

bool spec_lists_threads(const struct spec *spec)
{
	if (spec_view(spec)->subject != SUBJECT_TASK || spec_view(spec)->lists_ended)
		return false;
	return spec->scope.kind == SCOPE_PROCESS || spec->scope.kind == SCOPE_CPU ||
	       (spec->shows_threads && !grouping_rule(spec_grouping(spec))->key);
}

const char *spec_where(const struct spec *spec)
{
	return spec->scope.kind == SCOPE_ALL ? spec->where[spec_view(spec)->subject]
					     : spec->scope_where;
}

void spec_set_where(struct spec *spec, const char *text)
{
	span_copy(span_trim_typed(span_of(text)),
		  spec->scope.kind == SCOPE_ALL ? spec->where[spec_view(spec)->subject]
						: spec->scope_where,
		  CONDITIONS_SIZE);
}

void selection_clear_users(struct selection *selection)
{
	selection->has_user = selection->excludes_user = false;
	selection->user_count = 0;
	selection->user[0] = '\0';
}

bool selection_add_user(struct selection *selection, struct span name, uid_t uid)
{
	const size_t used = strlen(selection->user);

	if (selection->user_count == ARRAY_SIZE(selection->users) ||
	    used + strlen(",!") + name.length >= sizeof selection->user)
		return false;
	string_append(selection->user, sizeof selection->user, "%s%s%.*s", used ? "," : "",
		      selection->excludes_user ? "!" : "", SPAN_ARG(name));

	uint64_t number;
	selection->users[selection->user_count++] = (struct selected_user){
		.uid = uid,
		.name_at = (uint16_t)(strlen(selection->user) - name.length),
		.name_length = span_to_u64(name, &number) ? 0 : (uint16_t)name.length,
	};
	selection->has_user = true;
	return true;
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
