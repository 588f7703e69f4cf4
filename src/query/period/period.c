#include "proctop/query/period.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "period_table.h"
#include "proctop/base/clock.h"
#include "query/columns/columns.h"

enum {
	FINDING_LIMIT = 100
};

struct period {
	struct query query;	/* from `first` to `last`, for what a writer takes from snapshots */
	struct snapshot *first; /* since the last gap */
	struct snapshot *last;

	struct period_table table;
	struct period_table devices;
	struct period_cell figures[FIGURE_COUNT];
	struct period_cell mem_used_max;
	struct period_cell swap_used_max;
	finding_array findings; /* each once, in its last wording */
	struct period_facts facts;
};

struct period *period_new(const struct query *model)
{
	struct period *period = calloc(1, sizeof *period);

	if (!period)
		return NULL;
	if (query_init(&period->query, model->spec, model->audience,
		       catalog_events(model->catalog)) < 0) {
		period_free(period);
		return NULL;
	}
	query_use_catalog(&period->query, model->catalog);
	return period;
}

void period_clear(struct period *period)
{
	period_table_clear(&period->table);
	period_table_clear(&period->devices);
	snapshot_drop(period->first);
	snapshot_drop(period->last);
	period->first = period->last = NULL;
	memset(period->figures, 0, sizeof period->figures);
	period->mem_used_max = period->swap_used_max = (struct period_cell){ 0 };
	period->findings.count = 0;
}

void period_free(struct period *period)
{
	if (!period)
		return;
	period_clear(period);
	query_free(&period->query);
	free(period->findings.items);
	free(period);
}

static bool add_finding(finding_array *all, const struct finding *finding)
{
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].key == finding->key) {
			all->items[i] = *finding;
			return true;
		}
	}
	return all->count == FINDING_LIMIT || ARRAY_PUSH(all, *finding);
}

static enum period_rule rule_of_figure(enum figure figure)
{
	return period_rule_of(metric_column(figure), SUBJECT_HOST);
}

static void add_figures(struct period *period, const struct value *figures, double interval_s)
{
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		period_cell_add(&period->figures[figure], rule_of_figure(figure), figures[figure],
				interval_s);
	period_cell_add(&period->mem_used_max, PERIOD_PEAK, figures[FIGURE_MEM_USED], 1);
	period_cell_add(&period->swap_used_max, PERIOD_PEAK, figures[FIGURE_SWAP_USED], 1);
}

int period_add(struct period *period, const struct query *query)
{
	const double interval_s = seconds(query->now->time_ns - query->before->time_ns);

	if (query->before != period->last) {
		snapshot_drop(period->first);
		period->first = snapshot_hold(query->before);
	}
	snapshot_drop(period->last);
	period->last = snapshot_hold(query->now);
	add_figures(period, query->summary.figures, interval_s);
	for (size_t i = 0; i < query->findings.count; i++)
		if (!add_finding(&period->findings, &query->findings.items[i]))
			return -ENOMEM;
	if (query->table.view->adds_devices &&
	    period_table_add(&period->devices, query, &query->devices, interval_s) < 0)
		return -ENOMEM;
	return period_table_add(&period->table, query, &query->table, interval_s);
}

static bool span_period(struct period *period)
{
	struct query *query = &period->query;

	return query_receive(query, snapshot_hold(period->first),
			     (struct arrival){ .follows_break = true, .is_past = true }) >= 0 &&
	       query_receive(query, snapshot_hold(period->last),
			     (struct arrival){ .is_past = true }) >= 0 &&
	       query_run(query) == 0;
}

const struct query *period_conclude(struct period *period)
{
	struct query *query = &period->query;

	if (!span_period(period) || period_table_fill(&period->table, query, &query->table) < 0 ||
	    (period->devices.model.view &&
	     period_table_fill(&period->devices, query, &query->devices) < 0))
		return NULL;
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		query->summary.figures[figure] =
			period_cell_value(&period->figures[figure], rule_of_figure(figure), 1);
	query->findings.count = 0;
	for (size_t i = 0; i < period->findings.count; i++)
		if (!ARRAY_PUSH(&query->findings, period->findings.items[i]))
			return NULL;
	period->facts = (struct period_facts){
		period->table.seconds,
		period_cell_value(&period->mem_used_max, PERIOD_PEAK, 1),
		period_cell_value(&period->swap_used_max, PERIOD_PEAK, 1),
	};
	query->period = &period->facts;
	return query;
}
