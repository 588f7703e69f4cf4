#include "settings.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/base/clock.h"
#include "proctop/perf/event.h"
#include "proctop/query/where.h"

struct settings *settings_new(bool is_batch)
{
	struct settings *settings = calloc(1, sizeof *settings);

	if (!settings)
		return NULL;
	settings->place = "";
	settings->is_batch = is_batch;
	settings->spec.delay_ns = NS_PER_S;
	settings->spec.shows_panes = true;
	settings->spec.shows_command_line = !is_batch;
	settings->report.row_limit = SIZE_MAX;
	settings->report.timeout_ns = 5 * NS_PER_S;
	settings->report.stop_fd = -1;
	span_copy(span_of("/var/log/proctop-jobs"), settings->job_reports,
		  sizeof settings->job_reports);
	settings->record_age_ns = 28 * NS_PER_DAY;
	settings->record_size = UINT64_C(4) << 30;
	return settings;
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	spec_free(&settings->spec);
	for (size_t i = 0; i < settings->replays.count; i++)
		free(settings->replays.items[i]);
	free(settings->replays.items);
	free(settings->config_marks.items);
	free(settings);
}

bool settings_name_hosts(const struct settings *settings)
{
	return settings->nodes.list_count || settings->nodes.are_of_job;
}

static void move_text(struct placed_text *to, struct placed_text *from)
{
	if (from->text[0])
		*to = *from;
	from->text[0] = '\0';
}

void settings_bind_layout(struct settings *settings)
{
	struct placed_layout *layout = &settings->layouts[settings->spec.view];

	move_text(&layout->columns, &settings->unbound.columns);
	move_text(&layout->sort, &settings->unbound.sort);
	if (settings->where_view == VIEW_COUNT)
		settings->where_view = settings->spec.view;
}

typedef int layout_check(const struct query *query, enum view_id view, const char *text,
			 struct error *error);

struct layout_checker {
	const struct settings *settings;
	const struct query *query;
	struct perf_host *perf;
	enum view_id view;
};

static bool names_an_event(struct perf_host *perf, struct span column)
{
	struct event_list *events = NULL;
	struct error ignored;

	if (!span_strip_prefix(&column, "+"))
		span_strip_prefix(&column, "-");
	span_strip_suffix(&column, "_total");

	const bool is_event =
		column.length && event_list_parse_untried(perf, column, &events, &ignored) == 0;
	event_list_drop(events);
	return is_event;
}

/* Nodes share home folders, so a saved layout may name events that only another node counts. */
static int check_all_but_events(const struct layout_checker *checker, layout_check *check,
				const struct placed_text *typed, struct error *error)
{
	char name[sizeof typed->text];

	for (struct span rest = span_of(typed->text); rest.length;) {
		span_copy(span_trim(span_cut(&rest, ',')), name, sizeof name);
		if (check(checker->query, checker->view, name, error) < 0 &&
		    !names_an_event(checker->perf, span_of(name)))
			return -EINVAL;
	}
	return 0;
}

static int check_typed(const struct layout_checker *checker, layout_check *check,
		       const struct placed_text *typed, struct error *error)
{
	const struct settings *settings = checker->settings;

	if (check(checker->query, checker->view, typed->text, error) == 0)
		return 0;
	if (!typed->place[0])
		return -EINVAL;
	if (settings->names_events) /* -e has replaced the events that it was saved with */
		return 0;
	/* A script is better served by an error than by a missing column. */
	if (!settings->is_batch && check_all_but_events(checker, check, typed, error) == 0)
		return 0;
	return error_prefix(error, "%s", typed->place);
}

int settings_check_layout(const struct settings *settings, const struct query *query,
			  struct perf_host *perf, enum view_id view,
			  const struct placed_layout *typed, struct error *error)
{
	const struct layout_checker checker = { settings, query, perf, view };

	if (check_typed(&checker, query_check_columns, &typed->columns, error) < 0)
		return -EINVAL;
	return check_typed(&checker, query_check_sort, &typed->sort, error);
}

static int apply_where(struct settings *settings, const struct query *query, struct error *error)
{
	const struct placed_text *typed = &settings->where;

	if (settings->where_view == VIEW_COUNT) /* with --help and the like, no view is chosen */
		return 0;

	const enum subject subject = view_of(settings->where_view)->subject;
	if (where_check(query, subject, typed->text, error) < 0)
		return error_prefix(error, "%s", typed->place[0] ? typed->place : "--where");
	span_copy(span_trim_typed(span_of(typed->text)), settings->spec.where[subject],
		  CONDITIONS_SIZE);
	return 0;
}

int settings_apply_layouts(struct settings *settings, const struct query *query,
			   struct perf_host *perf, struct error *error)
{
	for (enum view_id view = 0; view < VIEW_COUNT; view++) {
		const struct placed_layout *typed = &settings->layouts[view];
		struct layout *layout = &settings->spec.layouts[view];

		if (settings_check_layout(settings, query, perf, view, typed, error) < 0)
			return -EINVAL;
		span_copy(span_of(typed->columns.text), layout->columns, sizeof layout->columns);
		span_copy(span_of(typed->sort.text), layout->sort, sizeof layout->sort);
	}
	return apply_where(settings, query, error);
}
