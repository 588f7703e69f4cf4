/* What the formats of other programs ask of the table. */
#include <errno.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "settings.h"

#define TOP_COLUMNS "tid,user,priority,nice,vsize,rss,shr,state,cpu,mem,cpu_time,name"
/* Scripts expect top's first report at once, whatever the delay. */
#define TOP_FIRST_DELAY_NS (200 * NS_PER_MS)

static bool is_plain_table(const struct settings *settings)
{
	return settings->spec.view == VIEW_PROCESSES && settings->spec.grouping == GROUP_NONE &&
	       !settings->layouts[VIEW_PROCESSES].columns.text[0] && !settings_name_hosts(settings);
}

/* In top every order is from high to low, unless it has a "-". */
static void order_as_top(struct placed_text *sort)
{
	const struct placed_text typed = *sort;

	if (typed.text[0] != '+' && typed.text[0] != '-')
		string_printf(sort->text, sizeof sort->text, "+%s",
			      typed.text[0] ? typed.text : "cpu");
}

static int shape_for_top(struct settings *settings, struct error *error)
{
	struct placed_layout *layout = &settings->layouts[VIEW_PROCESSES];

	if (!is_plain_table(settings))
		return error_set(error,
				 "the top format has top's own rows and columns; for another "
				 "view, a grouping, --columns or --hosts use -f text");
	string_printf(layout->columns.text, sizeof layout->columns.text, TOP_COLUMNS "%s",
		      settings->spec.shows_command_line ? ",command" : "");
	order_as_top(&layout->sort);
	settings->report.first_delay_ns = TOP_FIRST_DELAY_NS;
	settings->report.of_all = PROC_FILE(FROM_LOGINS);
	if (settings->spec.shows_threads && !settings->spec.selection.pids.count)
		settings->report.of_all |= PROC_FILE(FROM_THREADS);
	return 0;
}

static enum grouping implied_grouping(const struct selection *selection)
{
	if (selection->jobs[0])
		return GROUP_JOB;
	return selection->cgroup[0] ? GROUP_CGROUP : GROUP_USER;
}

/* A series for each process would swamp the database. */
static int shape_for_prometheus(struct settings *settings, struct error *error)
{
	struct spec *spec = &settings->spec;

	if (spec_view(spec)->subject == SUBJECT_METRIC ||
	    spec_view(spec)->subject == SUBJECT_FILESYSTEM ||
	    spec_view(spec)->subject == SUBJECT_GPU)
		return 0;
	if (spec_grouping(spec) == GROUP_NONE && spec->grouping == GROUP_NONE)
		spec->grouping = implied_grouping(&spec->selection);

	const struct grouping_rule *rule = grouping_rule(spec_grouping(spec));
	if (!rule->key || rule->subject != SUBJECT_TASK || spec->shows_threads)
		return error_set(error,
				 "the prometheus format needs groups of processes; use "
				 "--group job, user, cgroup or name, with a view of processes; or "
				 "--view node, filesystems or gpus");
	return 0;
}

int format_rules_apply(struct settings *settings, struct error *error)
{
	if (!settings->is_batch)
		return 0;
	if (!settings->names_format && strcmp(program_invocation_short_name, "top") == 0 &&
	    is_plain_table(settings))
		settings->report.format = FORMAT_TOP;
	if (settings->report.format == FORMAT_JSON) /* `system` has every metric */
		settings->report.of_all = PROC_FILE(FROM_NODE_METRICS);
	if (settings->report.format == FORMAT_TOP)
		return shape_for_top(settings, error);
	return settings->report.format == FORMAT_PROMETHEUS ? shape_for_prometheus(settings, error)
							    : 0;
}
