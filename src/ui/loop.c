/* Waits for a key, a signal, a snapshot or the time of the next sample, and draws what has changed.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "ui/draw/draw.h"
#include "ui/keys/keys.h"
#include "ui/terminal/terminal.h"

/* The first rates should not take a whole delay to appear. */
#define FIRST_INTERVAL_NS (300 * NS_PER_MS)
/* Rows that have just come into sight are read within moments: draw them once, complete. */
#define SETTLE_NS (40 * NS_PER_MS)

enum polled_fd {
	FD_KEYS,
	FD_SCREEN,
	FD_SIGNALS,
	FD_SOURCE,
	FD_UI_TASK,
	FD_BUILDER,
	FD_COUNT,
};

struct loop {
	struct ui ui;
	struct terminal terminal;
	struct canvas canvas;
	int64_t draw_at_ns;    /* 0 while the screen is up to date */
	int64_t sample_due_ns; /* of a live source, wherever in time the screen is */
	int ending_signal;
	bool takes_at_once; /* the history ring answers without making its descriptor readable */
};

/* Brings the table and the cursor up to date, if something has changed. */
static void refresh_table(struct ui *ui)
{
	if (ui->builder)
		builder_refresh(ui);
	else if (ui->needs_query && query_run(ui->query) < 0)
		ui_say(ui, STYLE_BAD, "This refresh failed: out of memory.");
	ui->needs_query = false;
	screen_arrange(ui);
	finding_list_arrive(ui);
	dialog_update(ui);
}

/* Returns whether the source has been asked for something new. */
static bool send_demand(struct ui *ui)
{
	const struct dialog_ops *dialog = ui->dialog.ops;
	const struct viewport viewport = {
		.first_row = ui->cursor.top,
		.row_count = cursor_lines(&ui->cursor),
		.proc_files = grid_proc_files(&ui->grid),
		.selected = ui_selected(ui),
		.selects_by_default = !ui->cursor.is_pinned && !dialog,
		.selected_proc_files = panes_prepare(ui) | job_region_proc_files(ui) |
				       (dialog ? dialog->of_selected : 0),
		.wants_open_files = panes_want_open_files(ui),
		.of_all = PROC_FILE(FROM_USER_NAMES) | (dialog ? dialog->of_all : 0),
		.withheld = ui->is_drawn ? 0 : PROC_FILE(FROM_GPUS),
	};

	if (ui->builder) {
		builder_demand(ui, &viewport);
		return false;
	}

	const int result = query_demand(ui->query, &viewport, ui->source);
	return ui_had_memory(ui, result >= 0) && result > 0;
}

static void draw_soon(struct loop *loop, int64_t wait_ns)
{
	const int64_t at_ns = clock_now_ns() + wait_ns;

	loop->draw_at_ns = loop->draw_at_ns ? MIN(loop->draw_at_ns, at_ns) : at_ns;
}

/* `result` is that of query_accept(). */
static void conclude_snapshot(struct loop *loop, int result)
{
	struct ui *ui = &loop->ui;

	if (result != 0)
		ui->asked_ns = 0;
	ui->samples_taken += result > 0;
	if (result >= 0)
		tags_prune(ui);
	else if (result != -ENODATA)
		ui_say(ui, STYLE_BAD, "This refresh failed: %s.", error_name(result));
	ui->needs_query |= !ui->builder;
	refresh_table(ui);
	seek_conclude(ui, result);

	const bool awaits_answer = send_demand(ui) && result > 0;
	const struct snapshot *now = ui->query->now;
	/* A read that has outlasted its own sample will not end within moments. */
	const bool awaits_reads =
		result >= 0 && now && now->unfinished_ns && now->unfinished_ns >= now->time_ns;
	draw_soon(loop,
		  (awaits_answer || awaits_reads) && !ui->query->interval.is_past ? SETTLE_NS : 0);
}

static void take_snapshot(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	const int result = seek_receive(ui);

	loop->takes_at_once = false;
	if (result == -EAGAIN &&
	    (ui->source->is_recorded || seek_is_on(ui))) /* a longer timeline */
		draw_soon(loop, 0);
	if (result == -EINPROGRESS)
		refresh_table(ui);
	else if (result != -EAGAIN)
		conclude_snapshot(loop, result);
}

static void take_built(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	const struct query *shown = ui->query;
	const int result = builder_finish(ui);

	if (result != -EAGAIN) {
		conclude_snapshot(loop, result);
		return;
	}
	refresh_table(ui);
	send_demand(ui);
	if (ui->query != shown)
		draw_soon(loop, 0);
}

static void take_keys(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	/* Each key acts on the table that the one before it has made. */
	for (int key; !ui->is_done && (key = keyboard_key());) {
		keys_handle(ui, key);
		refresh_table(ui);
	}
}

static bool has_shown_enough(const struct ui *ui)
{
	/* The first live sample only starts the rates. */
	return ui->options->iterations &&
	       (ui->seeker.is_at_end ||
		ui->samples_taken + ui->source->is_recorded > ui->options->iterations);
}

/* The live history has no hole where the screen was paused or in the past. */
static void sample_for_history(struct loop *loop, int64_t now_ns)
{
	struct ui *ui = &loop->ui;

	loop->sample_due_ns = MIN(loop->sample_due_ns, now_ns + ui->spec->delay_ns);
	if (ui->seeker.is_left_behind && !seek_is_behind(ui)) /* back in the present */
		ui->due_ns = loop->sample_due_ns;
	if (!seek_is_behind(ui) || ui->asked_ns || now_ns < loop->sample_due_ns)
		return;
	loop->sample_due_ns = clock_next_beat(loop->sample_due_ns, ui->spec->delay_ns, now_ns);
	ui->source->seeker->sample_ahead(ui->source);
	ui->seeker.is_left_behind = true;
}

static void schedule_next_sample(struct loop *loop, int64_t now_ns)
{
	struct ui *ui = &loop->ui;
	const int64_t delay_ns = ui->spec->delay_ns;

	if (!ui->query->interval.now)
		ui->due_ns = now_ns + MIN(delay_ns, FIRST_INTERVAL_NS);
	else if (seek_is_behind(ui)) /* it would otherwise never catch up with the present */
		ui->due_ns = now_ns + delay_ns / 2;
	else
		ui->due_ns = clock_next_beat(ui->due_ns, delay_ns, now_ns);
	if (!seek_is_behind(ui))
		loop->sample_due_ns = ui->due_ns;
}

static void sample_when_due(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	const int64_t now_ns = clock_now_ns();

	sample_for_history(loop, now_ns);
	loop->takes_at_once |= seek_go_on(ui);
	if (ui->is_paused || ui->asked_ns || now_ns < ui->due_ns)
		return;
	if (has_shown_enough(ui)) {
		ui->is_done = true;
		return;
	}
	schedule_next_sample(loop, now_ns);
	ui->asked_ns = now_ns;
	if (loop->draw_at_ns) /* at a short delay, this sample may never be drawn */
		panes_record(ui);
	ui->source->ops->advance(ui->source);
	loop->takes_at_once = ui->query->interval.is_past;
}

static int64_t next_deadline_ns(const struct loop *loop)
{
	const struct ui *ui = &loop->ui;
	int64_t deadline_ns = ui->is_paused ? INT64_MAX : ui->due_ns;

	if (seek_is_behind(ui))
		deadline_ns = MIN(deadline_ns, loop->sample_due_ns);
	if (ui->asked_ns) /* to say how late it is */
		deadline_ns = clock_now_ns() + NS_PER_S;
	if (ui->message[0])
		deadline_ns = MIN(deadline_ns, ui->message_until_ns);
	return loop->draw_at_ns ? MIN(deadline_ns, loop->draw_at_ns) : deadline_ns;
}

static void handle_user(struct loop *loop, const struct pollfd *fds)
{
	struct ui *ui = &loop->ui;

	if (fds[FD_SIGNALS].revents) {
		loop->ending_signal = terminal_handle_signals(&loop->terminal);
		canvas_free(&loop->canvas); /* a resize or a suspension changes what curses has */
	}
	/* A terminal can hang up with no SIGHUP for us. */
	if ((fds[FD_KEYS].revents | fds[FD_SCREEN].revents) & (POLLHUP | POLLERR | POLLNVAL))
		loop->ending_signal = SIGHUP;
	if (loop->ending_signal) {
		ui->is_done = true;
		return;
	}
	ui_task_finish(ui);
	refresh_table(ui);
	if (fds[FD_KEYS].revents)
		take_keys(loop);
	send_demand(ui);
	draw_soon(loop, 0);
}

static void wait_and_handle(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	/* The source keeps only its newest snapshot, so none pile up behind a busy builder. */
	const bool may_take = builder_busy_fd(ui->builder) < 0;
	struct pollfd fds[FD_COUNT] = {
		[FD_KEYS] = { .fd = loop->terminal.input_fd, .events = POLLIN },
		[FD_SCREEN] = { .fd = STDOUT_FILENO },
		[FD_SIGNALS] = { .fd = loop->terminal.signal_fd, .events = POLLIN },
		[FD_BUILDER] = { .fd = builder_busy_fd(ui->builder), .events = POLLIN },
		[FD_SOURCE] = { .fd = may_take ? ui->source->ready_fd : -1, .events = POLLIN },
		[FD_UI_TASK] = { .fd = ui->task ? ui->task->call.done_fd : -1, .events = POLLIN },
	};
	const int ready =
		poll(fds, FD_COUNT,
		     loop->takes_at_once && may_take ? 0 : clock_ms_until(next_deadline_ns(loop)));

	if (ready > (fds[FD_SOURCE].revents != 0) + (fds[FD_BUILDER].revents != 0))
		handle_user(loop, fds);
	if (fds[FD_BUILDER].revents)
		take_built(loop);
	if ((fds[FD_SOURCE].revents || loop->takes_at_once) && builder_busy_fd(ui->builder) < 0)
		take_snapshot(loop);
	if (ui->message[0] && clock_now_ns() >= ui->message_until_ns) {
		ui->message[0] = '\0';
		draw_soon(loop, 0);
	}
	if (ready == 0 && ui->asked_ns)
		draw_soon(loop, 0);
}

static void run(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	palette_init(&ui->palette, &loop->canvas, ui->spec->charset, ui->options->has_color);
	ui->is_paused = ui->options->starts_paused;
	if (ui->options->notice[0])
		ui_say(ui, STYLE_WARNING, "%s", ui->options->notice);
	refresh_table(ui);
	send_demand(ui);
	draw_soon(loop, FIRST_INTERVAL_NS);
	for (sample_when_due(loop); !ui->is_done; sample_when_due(loop)) {
		wait_and_handle(loop);
		if (ui->is_done || !loop->draw_at_ns || clock_now_ns() < loop->draw_at_ns)
			continue;
		loop->draw_at_ns = 0;
		screen_draw(ui);
		if (!ui->is_drawn) { /* a GPU driver takes seconds to start */
			ui->is_drawn = true;
			send_demand(ui);
		}
	}
}

int ui_run(struct query *query, struct source *source, const struct ui_options *options,
	   struct error *error)
{
	struct loop loop = {
		.ui = { .options = options, .query = query, .spec = query->spec, .source = source }
	};

	tzset(); /* reads a file, which the loop must not */

	const int result = terminal_open(&loop.terminal, error);
	if (result < 0)
		return result;
	run(&loop);
	if (!loop.ending_signal && has_shown_enough(&loop.ui))
		terminal_leave_frame(); /* as top -n 1 does */
	terminal_close(&loop.terminal);
	canvas_free(&loop.canvas);
	ui_free(&loop.ui);
	return loop.ending_signal == SIGINT ? 0 : loop.ending_signal;
}
