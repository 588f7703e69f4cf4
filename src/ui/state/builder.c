#include "builder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/thread.h"
#include "state.h"

enum {
	/* A table of this many is built within a few milliseconds, on the screen's thread. */
	MOST_PROCESSES_IN_LINE = 8000
};

struct unseen_snapshot {
	struct snapshot *snapshot;
	struct arrival arrival;
};

typedef ARRAY_OF(struct unseen_snapshot) unseen_array;

/* The spec is a copy, since keys go on changing the screen's. */
struct twin {
	struct query query;
	struct spec spec;
	unseen_array unseen;
};

struct build_request {
	struct async_call call;
	struct builder *builder;
	bool is_demand;
	size_t news_count;
	int received;
	int result;
};

struct builder {
	struct twin twins[2];
	struct query *shown;
	struct twin *spare;
	struct query outline; /* stands in while the rows shown would be of another view */
	struct catalog *catalog;
	bool is_stale;
	size_t news_count; /* snapshots that neither twin has seen */
	bool follows_break;
	bool has_lost_break; /* with a snapshot for which there was no room */

	/* While a request runs, its thread owns these, the spare twin, and the shown query's
	 * demand. */
	struct build_request *request;
	struct cached_value_plan plan;
	struct viewport viewport;
	bool has_viewport; /* the demand is that of `viewport` on the table shown */
};

void builder_free(struct builder *builder)
{
	if (!builder)
		return;
	if (builder->request) {
		async_call_join(&builder->request->call);
		async_call_drop(&builder->request->call);
	}
	for (size_t i = 0; i < ARRAY_SIZE(builder->twins); i++) {
		for (size_t k = 0; k < builder->twins[i].unseen.count; k++)
			snapshot_drop(builder->twins[i].unseen.items[k].snapshot);
		free(builder->twins[i].unseen.items);
		free(builder->twins[i].spec.folded.items);
		query_free(&builder->twins[i].query);
	}
	catalog_free(builder->catalog);
	free(builder);
}

/* The lists of PIDs and CPUs never change, and are shared. */
static bool copy_spec(struct spec *to, const struct spec *from)
{
	row_id_array folded = to->folded;
	const bool has_room = ARRAY_RESERVE(&folded, from->folded.count);

	folded.count = has_room ? from->folded.count : 0;
	if (folded.count)
		memcpy(folded.items, from->folded.items, folded.count * sizeof *folded.items);
	*to = *from;
	to->folded = folded;
	return has_room;
}

/* Both twins start afresh, so that they agree on trends and findings. */
static struct builder *builder_new(const struct ui *ui)
{
	struct builder *builder = calloc(1, sizeof *builder);
	bool ok = builder != NULL;

	for (size_t i = 0; ok && i < ARRAY_SIZE(builder->twins); i++) {
		struct twin *twin = &builder->twins[i];

		ok = copy_spec(&twin->spec, ui->spec) &&
		     query_init(&twin->query, &twin->spec, AUDIENCE_SCREEN,
				catalog_events(ui->query->catalog)) == 0;
	}
	if (!ok) {
		builder_free(builder);
		return NULL;
	}
	builder->catalog = catalog_hold(ui->query->catalog);
	builder->shown = ui->query;
	builder->spare = builder->twins;
	return builder;
}

bool builder_takes(struct ui *ui, struct snapshot *snapshot, struct arrival arrival)
{
	if (!ui->builder && snapshot->hosts &&
	    snapshot_process_count(snapshot) > MOST_PROCESSES_IN_LINE)
		ui->builder = builder_new(ui);
	if (!ui->builder)
		return false;

	struct builder *builder = ui->builder;
	bool has_room = true;
	for (size_t i = 0; i < ARRAY_SIZE(builder->twins); i++)
		has_room &= ARRAY_RESERVE(&builder->twins[i].unseen,
					  builder->twins[i].unseen.count + 1);
	arrival.follows_break |= builder->has_lost_break;
	builder->has_lost_break = !has_room && arrival.follows_break;
	for (size_t i = 0; has_room && i < ARRAY_SIZE(builder->twins); i++) {
		unseen_array *unseen = &builder->twins[i].unseen;

		unseen->items[unseen->count++] =
			(struct unseen_snapshot){ snapshot_hold(snapshot), arrival };
	}
	snapshot_drop(snapshot);
	if (!ui_had_memory(ui, has_room)) {
		ui->asked_ns = 0; /* or the next sample would never be asked for */
		return true;
	}
	builder->is_stale = true;
	builder->news_count++;
	builder->follows_break |= arrival.follows_break;
	return true;
}

static void build(struct build_request *request)
{
	struct twin *twin = request->builder->spare;

	for (size_t i = 0; i < twin->unseen.count; i++) {
		const struct unseen_snapshot next = twin->unseen.items[i];
		const int received = query_receive(&twin->query, next.snapshot, next.arrival);

		/* A snapshot that the other twin has seen is not a new sample. */
		if (twin->unseen.count - i <= request->news_count && request->received >= 0)
			request->received =
				received < 0 ? received : MAX(request->received, received);
	}
	twin->unseen.count = 0;
	request->result = query_run(&twin->query);
	if (request->result == 0)
		request->result = query_seal(&twin->query, &request->builder->plan);
}

/* A source is for one thread, so the demand is only worked out here, and passed on later. */
static int ignore_demand(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)source;
	(void)demand;
	(void)serial;
	return 0;
}

static void run_request(struct async_call *call)
{
	static const struct source_ops no_source = { .demand = ignore_demand };
	struct build_request *request = CONTAINER_OF(call, struct build_request, call);

	if (request->is_demand)
		request->result = query_demand(request->builder->shown, &request->builder->viewport,
					       &(struct source){ .ops = &no_source });
	else
		build(request);
}

static void free_request(struct async_call *call)
{
	free(CONTAINER_OF(call, struct build_request, call));
}

static bool start_request(struct ui *ui, bool is_demand)
{
	struct builder *builder = ui->builder;
	struct build_request *request = malloc(sizeof *request);
	int result = -ENOMEM;

	if (request) {
		*request = (struct build_request){ .call = { .run = run_request,
							     .destroy = free_request },
						   .builder = builder,
						   .is_demand = is_demand,
						   .news_count = builder->news_count };
		result = async_call_start(&request->call);
	}
	if (result < 0)
		ui_say(ui, STYLE_BAD, "This refresh is delayed: %s.", error_name(result));
	else
		builder->request = request;
	return result == 0;
}

static void plan_value_cache(const struct ui *ui, struct cached_value_plan *plan)
{
	const struct query *shown = ui->builder->shown;
	const bool columns_last = shown->catalog == ui->builder->catalog;

	*plan = (struct cached_value_plan){
		.subject = ui->history_subject,
		.count = columns_last ? MIN(ui->history.series_count, CACHED_VALUE_PLAN_LIMIT) : 0,
		.has_details = ui->dialog.ops && ui->dialog.ops->of_selected,
		.detailed = ui->cursor.id,
	};
	memcpy((void *)plan->columns, (const void *)ui->history.series,
	       plan->count * sizeof(const struct column *));
}

static bool lists_the_same(const struct spec *a, const struct spec *b)
{
	return a->view == b->view && a->scope.kind == b->scope.kind &&
	       row_id_equal(a->scope.row, b->scope.row) &&
	       a->selection.host_id == b->selection.host_id;
}

void builder_refresh(struct ui *ui)
{
	struct builder *builder = ui->builder;
	struct query *shown = builder->shown;

	builder->is_stale |= ui->needs_query ||
			     (!builder->request && ui->spec->delay_ns != shown->spec->delay_ns);
	if (builder->is_stale && !builder->request) {
		ui_had_memory(ui, copy_spec(&builder->spare->spec, ui->spec));
		query_use_catalog(&builder->spare->query, builder->catalog);
		plan_value_cache(ui, &builder->plan);
		builder->is_stale = !start_request(ui, false);
	}
	ui->query = shown;
	if (shown->table.view != spec_view(ui->spec) || !lists_the_same(shown->spec, ui->spec)) {
		query_outline(&builder->outline, shown, ui->spec);
		ui->query = &builder->outline;
	}
}

static bool viewports_equal(const struct viewport *a, const struct viewport *b)
{
	return a->first_row == b->first_row && a->row_count == b->row_count &&
	       a->proc_files == b->proc_files && a->selected == b->selected &&
	       a->selects_by_default == b->selects_by_default &&
	       a->selected_proc_files == b->selected_proc_files && a->of_all == b->of_all &&
	       a->wants_open_files == b->wants_open_files && a->withheld == b->withheld;
}

void builder_demand(struct ui *ui, const struct viewport *viewport)
{
	struct builder *builder = ui->builder;

	if (builder->request || builder->is_stale || ui->query != builder->shown ||
	    (builder->has_viewport && viewports_equal(&builder->viewport, viewport)))
		return;
	builder->viewport = *viewport;
	builder->has_viewport = start_request(ui, true);
}

int builder_set_events(struct builder *builder, struct event_list *events)
{
	struct catalog *catalog = catalog_new(events);

	if (!catalog)
		return -ENOMEM;
	catalog_free(builder->catalog);
	builder->catalog = catalog;
	return 0;
}

int builder_busy_fd(const struct builder *builder)
{
	return builder && builder->request ? builder->request->call.done_fd : -1;
}

static void swap_twins(struct ui *ui)
{
	struct builder *builder = ui->builder;
	struct query *built = &builder->spare->query;
	const struct demand unused = built->sent;

	built->sent = builder->shown->sent;
	built->serial = builder->shown->serial;
	builder->shown->sent = unused;
	if (builder->follows_break)
		history_forget(&ui->history);
	if (built->catalog != builder->shown->catalog)
		history_follow(&ui->history, NULL, 0, 0);
	ui->query = builder->shown = built;
	builder->spare = &builder->twins[builder->spare == builder->twins];
	builder->has_viewport = builder->follows_break = false;
	builder->news_count = 0;
}

int builder_finish(struct ui *ui)
{
	struct builder *builder = ui->builder;

	if (!builder || !builder->request || !async_call_is_done(&builder->request->call))
		return -EAGAIN;

	struct build_request *request = builder->request;
	const int received =
		!request->is_demand && request->news_count ? request->received : -EAGAIN;
	builder->request = NULL;
	if (!request->is_demand)
		swap_twins(ui);
	else if (request->result > 0)
		request->result = ui->source->ops->demand(ui->source, &builder->shown->sent,
							  builder->shown->serial);
	if (request->result < 0)
		ui_say(ui, STYLE_BAD, "This refresh failed: out of memory.");
	async_call_drop(&request->call);
	return received;
}
