#include "seek.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"
#include "proctop/derive/rates.h"
#include "proctop/model/ended.h"
#include "state.h"

#define MINUTE_NS (60 * NS_PER_S)
/* Samples are taken a little before or after they are due. */
#define SLACK_NS (50 * NS_PER_MS)
/* A source that takes longer, such as a silent pipe, holds up no jump. */
#define BUSY_TIMEOUT_NS (500 * NS_PER_MS)

bool seek_is_possible(const struct ui *ui)
{
	return ui->source->seeker != NULL;
}

bool seek_is_on(const struct ui *ui)
{
	return seek_is_possible(ui) && ui->query->interval.now &&
	       (ui->is_paused || ui->query->interval.is_past);
}

bool seek_is_in_live_past(const struct ui *ui)
{
	return ui->query->interval.is_past && !ui->source->is_recorded;
}

bool seek_is_behind(const struct ui *ui)
{
	return seek_is_on(ui) && !ui->source->is_recorded;
}

void seek_to(struct ui *ui, enum move_kind kind, int64_t wall_ns)
{
	struct seek_state *seeker = &ui->seeker;

	if (!seek_is_possible(ui) || !ui->query->interval.now)
		return;
	ui->is_paused = kind != MOVE_TO_NOW;
	if (seeker->waiting_count < ARRAY_SIZE(seeker->waiting))
		seeker->waiting[seeker->waiting_count++] = (struct seek_move){ kind, wall_ns };
}

void seek_move(struct ui *ui, int kind)
{
	seek_to(ui, (enum move_kind)kind, INT64_MAX);
}

static int64_t shifted(int64_t wall_ns, int64_t by_ns)
{
	return CLAMP(wall_ns, 0, INT64_MAX - MINUTE_NS) + by_ns;
}

static int64_t target_of(struct seek_move move, int64_t from_ns)
{
	switch (move.kind) {
	case MOVE_SAMPLE_BACK:
		return shifted(from_ns, -1);
	case MOVE_SAMPLE_ON:
		return from_ns;
	case MOVE_MINUTE_BACK:
		return shifted(from_ns, SLACK_NS - MINUTE_NS);
	case MOVE_MINUTE_ON:
		return shifted(from_ns, MINUTE_NS - SLACK_NS);
	default:
		return move.wall_ns;
	}
}

static bool goes_back(enum move_kind kind)
{
	return kind == MOVE_SAMPLE_BACK || kind == MOVE_MINUTE_BACK;
}

bool seek_go_on(struct ui *ui)
{
	struct seek_state *seeker = &ui->seeker;

	if (seeker->is_left_behind && !seek_is_behind(ui)) { /* a pause has ended */
		seeker->is_left_behind = false;
		seek_move(ui, MOVE_TO_NOW);
	}

	struct seek_move move = seeker->waiting[0];
	if (!seeker->waiting_count ||
	    (ui->asked_ns && clock_now_ns() - ui->asked_ns < BUSY_TIMEOUT_NS))
		return false;
	memmove(seeker->waiting, seeker->waiting + 1, --seeker->waiting_count * sizeof move);
	if (ui->asked_ns && move.kind == MOVE_SAMPLE_ON)
		return true;
	seeker->from_ns = ui->query->interval.now->wall_ns;
	move.wall_ns = target_of(move, seeker->under_way.kind ? seeker->under_way.wall_ns
							      : seeker->from_ns);
	seeker->under_way = move;
	ui->asked_ns = clock_now_ns();
	if (move.kind == MOVE_SAMPLE_ON)
		ui->source->ops->advance(ui->source);
	else
		ui->source->seeker->seek(ui->source, move.wall_ns,
					 goes_back(move.kind) ? SEEK_BACK : SEEK_FORWARD);
	return true;
}

static uint8_t summary_percent(double percent, enum status status)
{
	return status_is_known(status) && percent >= 0 ? (uint8_t)lround(fmin(percent, 100))
						       : FRAME_SUMMARY_UNKNOWN;
}

static void annotate(const struct ui *ui)
{
	const struct seek_ops *ops = ui->source->seeker;
	const struct value *figures = ui->query->summary.figures;
	const struct value used = figures[FIGURE_MEM_USED];
	const double total = fmax(figures[FIGURE_MEM_TOTAL].number, 1);

	if (ops && ops->annotate)
		ops->annotate(ui->source,
			      (struct frame_summary){
				      summary_percent(figures[FIGURE_CPU].number,
						      figures[FIGURE_CPU].status),
				      summary_percent(100 * used.number / total, used.status),
				      ui->query->findings.count > 0,
				      snapshot_closes_job(ui->query->now),
			      });
}

enum {
	MOST_LEAD_IN_THREADS = 2000,
	MOST_LEAD_IN_TASKS = 64,
};

/* The rows whose graphs are filled from the samples before a jump's target. */
struct lead_in {
	struct row_id selected; /* it may not exist yet */
	/* A large table of threads is too slow to build for each sample; its first gives these. */
	size_t task_count;
	struct row_id tasks[MOST_LEAD_IN_TASKS];
};

static void record_task(struct ui *ui, struct row_id id)
{
	const struct interval *interval = &ui->query->interval;
	const struct task *task = task_list_find(interval->now->processes, id.task.pid, 0);

	if (!task || !ui->history.series_count)
		return;

	struct member member = {
		.task = task,
		.task_before = interval->before
				       ? task_list_find_id(interval->before->processes, task->id)
				       : NULL,
		.process = task,
	};
	if (id.kind == ROW_THREAD && (task = task_list_find_id(task->threads, id.task)))
		member = thread_member(&member, task);
	if (task_id_equal(member.task->id, id.task))
		history_record(&ui->history, ui->query,
			       &(struct row){ id.kind, &member, .member_count = 1 });
}

static void record_table(struct ui *ui, struct lead_in *lead_in)
{
	const row_array *rows = &ui->query->table.rows;
	const bool is_by_task = rows->count > MOST_LEAD_IN_THREADS &&
				spec_lists_threads(ui->spec) && !ui->query->now->hosts;
	size_t count = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = &rows->items[i];

		if (i - ui->cursor.top >= (size_t)ui->regions[REGION_TABLE].rows &&
		    !row_id_equal(row_id_of(row), lead_in->selected))
			continue;
		if (ui->history.series_count)
			history_record(&ui->history, ui->query, row);
		if (row->member_count == 1 && count < MOST_LEAD_IN_TASKS)
			lead_in->tasks[count++] = row_id_of(row);
	}
	lead_in->task_count = is_by_task ? count : 0;
}

static void record_lead_in(struct ui *ui, struct lead_in *lead_in)
{
	if (!lead_in->task_count) {
		if (query_run(ui->query) < 0)
			return;
		annotate(ui);
	}
	history_record_node(&ui->history, ui->query);
	/* The series are those of the last view that had panes. */
	if (ui->history_subject != ui->query->table.view->subject)
		return;
	if (!lead_in->task_count) {
		record_table(ui, lead_in);
		return;
	}
	for (size_t i = 0; i < lead_in->task_count; i++)
		record_task(ui, lead_in->tasks[i]);
	if (lead_in->selected.kind == ROW_THREAD)
		record_task(ui, lead_in->selected);
}

static bool have_same_names(const struct event_list *a, const struct event_list *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (strcmp(a->events[i].name, b->events[i].name) != 0)
			return false;
	return a->count == b->count;
}

/* Each run of a recorder may have counted other events. Those named with -e stay. */
static void follow_recorded_events(struct ui *ui)
{
	const struct counter_readings *counters = ui->query->interval.now->counters;

	if (ui->source->is_recorded && !ui->spec->adds_counters && counters &&
	    counters->events->count &&
	    !have_same_names(counters->events, ui->query->interval.events))
		ui_set_events(ui, counters->events);
}

int seek_receive(struct ui *ui)
{
	struct source *source = ui->source;
	struct lead_in lead_in = { .selected = ui_selected(ui) ? row_id_of(ui_selected(ui))
							       : (struct row_id){ 0 } };

	for (bool is_first = true;; is_first = false) {
		struct snapshot *snapshot = NULL;
		int result = source->ops->take(source, &snapshot);

		if (result < 0)
			return result != -EAGAIN || is_first ? result
			       : ui->builder		     ? -EINPROGRESS
							     : 0;
		if (builder_takes(ui, snapshot, source->arrival)) {
			if (source->arrival.is_lead_in)
				continue;
			return -EINPROGRESS;
		}
		if (source->arrival.follows_break)
			history_forget(&ui->history);
		result = query_receive(ui->query, snapshot, source->arrival);
		if (result > 0)
			follow_recorded_events(ui);
		if (result < 0 || !source->arrival.is_lead_in)
			return result;
		record_lead_in(ui, &lead_in);
	}
}

static void report_outcome(struct ui *ui, struct seek_move move)
{
	const struct interval *interval = &ui->query->interval;
	const bool is_stuck = interval->now->wall_ns == ui->seeker.from_ns;
	const double off_ns = fabs((double)interval->now->wall_ns - (double)move.wall_ns);
	const double interval_ns = interval->before ? (double)interval->now->wall_ns -
							      (double)interval->before->wall_ns
						    : 0;

	if (move.kind == MOVE_TO_TYPED && off_ns > interval_ns + (double)NS_PER_S)
		ui_say(ui, STYLE_WARNING, "There is no sample from %s; this is the %s.",
		       timestamp_label(move.wall_ns, TIMESTAMP_IN_FULL).text,
		       interval->now->wall_ns > move.wall_ns ? "next" : "last");
	else if (is_stuck && goes_back(move.kind))
		ui_say(ui, STYLE_WARNING, "This is the oldest sample%s.",
		       ui->source->seeker->annotate ? " that is kept" : "");
	else if (is_stuck && (move.kind == MOVE_SAMPLE_ON || move.kind == MOVE_MINUTE_ON))
		ui_say(ui, STYLE_WARNING, "This is the newest sample.");
}

void seek_conclude(struct ui *ui, int received)
{
	struct seek_state *seeker = &ui->seeker;
	struct error news;

	if (!seek_is_possible(ui) || !ui->query->interval.now)
		return;
	if (received >= 0)
		annotate(ui);
	if (received == 0)
		return;
	if (received > 0 || (ui->source->is_recorded && !goes_back(seeker->under_way.kind)))
		seeker->is_at_end = received == -ENODATA;
	if (received > 0 || received == -ENODATA)
		report_outcome(ui, seeker->under_way);
	if (ui->source->seeker->news(ui->source, &news))
		ui_say(ui, STYLE_WARNING, "%s", news.text);
	seeker->under_way.kind = MOVE_NONE;
}
