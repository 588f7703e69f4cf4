#include "builder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/thread.h"
#include "state.h"

enum {
	/* Up to here a table is built within a few milliseconds. */
	PROCESSES_AT_ONCE = 8000
};

struct intake {
	struct snapshot *snapshot;
	struct arrival arrival;
};

typedef ARRAY_OF(struct intake) intake_array;

/* The spec is a copy, since keys go on changing the screen's. */
struct twin {
	struct query query;
	struct spec spec;
	intake_array unseen;
};

struct build_request {
	struct async_call async_call;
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

	/* A job's thread has these, the spare, and the demand of the one shown. */
	struct build_request *job;
	struct cached_value_plan plan;
	struct viewport viewport;
	bool has_viewport; /* the demand is that of `viewport` on the table shown */
};

static struct twin *other_twin(struct builder *builder)
{
	return &builder->twins[builder->spare == builder->twins];
}

static void forget(intake_array *intakes)
{
	while (intakes->count)
		snapshot_drop(intakes->items[--intakes->count].snapshot);
}

void builder_free(struct builder *builder)
{
	if (!builder)
		return;
	if (builder->job) {
		async_call_join(&builder->job->async_call);
		async_call_drop(&builder->job->async_call);
	}
	for (size_t i = 0; i < ARRAY_SIZE(builder->twins); i++) {
		forget(&builder->twins[i].unseen);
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

/* Both start afresh, so that they agree on trends and findings. */
static struct builder *builder_new(const struct ui *ui)
{
	struct builder *builder = calloc(1, sizeof *builder);
	bool is_well = builder != NULL;

	for (size_t i = 0; is_well && i < ARRAY_SIZE(builder->twins); i++) {
		struct twin *twin = &builder->twins[i];

		is_well = copy_spec(&twin->spec, ui->spec) &&
			  query_init(&twin->query, &twin->spec, AUDIENCE_SCREEN,
				     catalog_events(ui->query->catalog)) == 0;
	}
	if (!is_well) {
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
	if (!ui->builder && snapshot->hosts && snapshot_process_count(snapshot) > PROCESSES_AT_ONCE)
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
		intake_array *unseen = &builder->twins[i].unseen;

		unseen->items[unseen->count++] =
			(struct intake){ snapshot_hold(snapshot), arrival };
	}
	snapshot_drop(snapshot);
	if (!screen_had_memory(ui, has_room)) {
		ui->asked_ns = 0; /* or the next sample would never be asked for */
		return true;
	}
	builder->is_stale = true;
	builder->news_count++;
	builder->follows_break |= arrival.follows_break;
	return true;
}

static void build(struct build_request *job)
{
	struct twin *twin = job->builder->spare;

	for (size_t i = 0; i < twin->unseen.count; i++) {
		const struct intake intake = twin->unseen.items[i];
		const int received = query_receive(&twin->query, intake.snapshot, intake.arrival);

		/* Those that the other twin has seen are no news. */
		if (twin->unseen.count - i <= job->news_count && job->received >= 0)
			job->received = received < 0 ? received : MAX(job->received, received);
	}
	twin->unseen.count = 0;
	job->result = query_run(&twin->query);
	if (job->result == 0)
		job->result = query_seal(&twin->query, &job->builder->plan);
}

/* A source is for one thread, so the demand is only worked out here, and passed on later. */
static int hold_back(struct source *source, const struct demand *demand, uint64_t serial)
{
	(void)source;
	(void)demand;
	(void)serial;
	return 0;
}

static void run_job(struct async_call *async_call)
{
	static const struct source_ops held_back = { .demand = hold_back };
	struct build_request *job = CONTAINER_OF(async_call, struct build_request, async_call);

	if (job->is_demand)
		job->result = query_demand(job->builder->shown, &job->builder->viewport,
					   &(struct source){ .ops = &held_back });
	else
		build(job);
}

static void free_job(struct async_call *async_call)
{
	free(CONTAINER_OF(async_call, struct build_request, async_call));
}

static bool start_job(struct ui *ui, bool is_demand)
{
	struct builder *builder = ui->builder;
	struct build_request *job = malloc(sizeof *job);
	int result = -ENOMEM;

	if (job) {
		*job = (struct build_request){ .async_call = { .run = run_job,
							       .destroy = free_job },
					       .builder = builder,
					       .is_demand = is_demand,
					       .news_count = builder->news_count };
		result = async_call_start(&job->async_call);
	}
	if (result < 0)
		screen_say(ui, STYLE_BAD, "This refresh is put off: %s.", error_name(result));
	else
		builder->job = job;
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

	builder->is_stale |=
		ui->needs_query || (!builder->job && ui->spec->delay_ns != shown->spec->delay_ns);
	if (builder->is_stale && !builder->job) {
		screen_had_memory(ui, copy_spec(&builder->spare->spec, ui->spec));
		query_use_catalog(&builder->spare->query, builder->catalog);
		plan_value_cache(ui, &builder->plan);
		builder->is_stale = !start_job(ui, false);
	}
	ui->query = shown;
	if (shown->table.view != view_of(ui->spec->view) ||
	    !lists_the_same(shown->spec, ui->spec)) {
		query_outline(&builder->outline, shown, ui->spec);
		ui->query = &builder->outline;
	}
}

static bool viewports_equal(const struct viewport *a, const struct viewport *b)
{
	return a->first_row == b->first_row && a->row_count == b->row_count &&
	       a->proc_files == b->proc_files && a->selected == b->selected &&
	       a->selects_by_default == b->selects_by_default &&
	       a->selected_proc_files == b->selected_proc_files && a->of_all == b->of_all;
}

void builder_demand(struct ui *ui, const struct viewport *viewport)
{
	struct builder *builder = ui->builder;

	if (builder->job || builder->is_stale || ui->query != builder->shown ||
	    (builder->has_viewport && viewports_equal(&builder->viewport, viewport)))
		return;
	builder->viewport = *viewport;
	builder->has_viewport = start_job(ui, true);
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
	return builder && builder->job ? builder->job->async_call.done_fd : -1;
}

static void change_places(struct ui *ui)
{
	struct builder *builder = ui->builder;
	struct query *built = &builder->spare->query;
	const struct demand unused = built->sent;

	built->sent = builder->shown->sent;
	built->serial = builder->shown->serial;
	builder->shown->sent = unused;
	if (builder->follows_break || built->catalog != builder->shown->catalog)
		history_free(&ui->history);
	ui->query = builder->shown = built;
	builder->spare = other_twin(builder);
	builder->has_viewport = builder->follows_break = false;
	builder->news_count = 0;
}

int builder_finish(struct ui *ui)
{
	struct builder *builder = ui->builder;

	if (!builder || !builder->job || !async_call_is_done(&builder->job->async_call))
		return -EAGAIN;

	struct build_request *job = builder->job;
	const int received = !job->is_demand && job->news_count ? job->received : -EAGAIN;
	builder->job = NULL;
	if (!job->is_demand)
		change_places(ui);
	else if (job->result > 0)
		job->result = ui->source->ops->demand(ui->source, &builder->shown->sent,
						      builder->shown->serial);
	if (job->result < 0)
		screen_say(ui, STYLE_BAD, "Out of memory: this refresh is lost.");
	async_call_drop(&job->async_call);
	return received;
}
