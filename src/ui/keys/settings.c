/* Keys that change the delay, the time shown, the panes and the events, and save the settings. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"
#include "proctop/base/clock.h"
#include "proctop/base/timestamp.h"

static void accept_delay(struct ui *ui)
{
	struct error error;

	if (spec_parse_delay(span_of(ui->dialog.input), &ui->spec->delay_ns, &error) < 0)
		ui_say(ui, STYLE_BAD, "%s", error.text);
	else
		ui->due_ns = MIN(ui->due_ns, clock_now_ns() + ui->spec->delay_ns);
}

void settings_ask_delay(struct ui *ui)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "such as 0.5, 500ms, 2s or 1m",
		.accept = accept_delay,
	};

	dialog_open(ui, &prompt, "Delay");
	dialog_set_input(&ui->dialog, units_delay(ui->spec->delay_ns).text);
}

static void accept_time(struct ui *ui)
{
	struct timeline timeline;
	struct error error;
	struct when when;

	ui->source->seeker->overview(ui->source, &timeline);

	/* In a pipe, what is still to come has no known end. */
	const bool is_open = ui->source->is_forward_only;
	const struct timestamp_context context = { clock_read_ns(CLOCK_REALTIME), timeline.first_ns,
						   is_open ? INT64_MAX : timeline.last_ns,
						   ui->query->interval.now->wall_ns };
	if (timestamp_parse(span_of(ui->dialog.input), &context, &when, &error) < 0)
		ui_say(ui, STYLE_BAD, "%s", error.text);
	else if (!ui->source->is_recorded && when.first_ns >= context.now_ns)
		seek_move(ui, MOVE_TO_NOW);
	else
		seek_to(ui, MOVE_TO_TYPED, when.first_ns);
}

void settings_ask_time(struct ui *ui)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "03:00, yesterday 3:00, 10m ago, +1h",
		.accept = accept_time,
	};

	if (seek_is_possible(ui) && ui->query->interval.now)
		dialog_open(ui, &prompt, "Go to");
}

void settings_toggle_pause(struct ui *ui)
{
	ui->is_paused = !ui->is_paused;
}

void settings_toggle_panes(struct ui *ui)
{
	ui->spec->shows_panes = !ui->spec->shows_panes;
}

void settings_toggle_each_cpu(struct ui *ui)
{
	ui->spec->shows_each_cpu = !ui->spec->shows_each_cpu;
}

/* A call to one of the services. */
struct service_task {
	struct ui_task ui_task;
	struct ui_services *services;
	struct spec spec; /* a shallow copy: its arrays are not for the thread */
	int result;
	struct error message;
	struct buffer listing;
	struct event_list *events;
};

static struct service_task *service_of(struct async_call *call)
{
	return CONTAINER_OF(call, struct service_task, ui_task.call);
}

static void destroy_service(struct async_call *call)
{
	buffer_free(&service_of(call)->listing);
	event_list_drop(service_of(call)->events);
	free(service_of(call));
}

static struct service_task *new_service(struct ui *ui, void (*run)(struct async_call *),
					void (*finish)(struct async_call *, struct ui *))
{
	struct ui_task *ui_task = ui_task_new(ui, sizeof(struct service_task), run, finish);

	if (!ui_task)
		return NULL;

	struct service_task *self = service_of(&ui_task->call);
	ui_task->call.destroy = destroy_service;
	self->services = ui->options->services;
	self->spec = *ui->spec;
	return self;
}

static void run_save(struct async_call *call)
{
	struct service_task *self = service_of(call);

	self->result = self->services->save_settings(self->services, &self->spec, &self->message);
}

static void finish_save(struct async_call *call, struct ui *ui)
{
	const struct service_task *self = service_of(call);

	ui_say(ui, self->result < 0 ? STYLE_BAD : STYLE_GOOD, "%s", self->message.text);
}

void settings_save(struct ui *ui)
{
	struct service_task *self = new_service(ui, run_save, finish_save);

	if (!self)
		return;
	self->spec.view = ui_top_view(ui);
	ui_task_start(ui, &self->ui_task);
}

bool settings_has_events(const struct ui *ui)
{
	return ui->options->services->parse_events != NULL;
}

static void run_parse(struct async_call *call)
{
	struct service_task *self = service_of(call);

	self->result = self->services->parse_events(self->services, self->spec.events,
						    &self->events, &self->message);
}

static void finish_parse(struct async_call *call, struct ui *ui)
{
	const struct service_task *self = service_of(call);

	if (self->result < 0) {
		ui_say(ui, STYLE_BAD, "%s", self->message.text);
		return;
	}
	if (!ui_set_events(ui, self->events))
		return;
	memcpy(ui->spec->events, self->spec.events, sizeof ui->spec->events);
	ui_say(ui, STYLE_GOOD, "Counting %s.",
	       ui->spec->events[0] ? ui->spec->events : "the default events");
}

static void count_events(struct ui *ui, const char *text)
{
	struct service_task *self = new_service(ui, run_parse, finish_parse);

	if (!self)
		return;
	span_copy(span_of(text), self->spec.events, sizeof self->spec.events);
	ui_task_start(ui, &self->ui_task);
}

static void accept_typed_events(struct ui *ui)
{
	count_events(ui, ui->dialog.input);
}

static void accept_events(struct ui *ui)
{
	static const struct dialog_ops prompt = {
		.kind = DIALOG_PROMPT,
		.hint = "as for perf stat -e",
		.accept = accept_typed_events,
	};
	const struct dialog *dialog = &ui->dialog;
	char list[sizeof ui->spec->events] = "";

	for (size_t i = 0; i < dialog->entries.count; i++)
		if (dialog->entries.items[i].mark == MARK_ON)
			string_append(list, sizeof list, "%s%s", list[0] ? "," : "",
				      dialog->entries.items[i].label);
	if (list[0] || dialog->selected > 0) {
		count_events(ui, list[0] ? list : dialog_entry(dialog)->label);
		return;
	}
	dialog_open(ui, &prompt, "Events");
	dialog_set_input(&ui->dialog, ui->spec->events);
}

static bool event_key(struct ui *ui, int key)
{
	struct entry *entry = dialog_entry(&ui->dialog);

	if (key != ' ' || !entry || ui->dialog.is_failing)
		return false;
	if (entry->mark != MARK_NONE)
		entry->mark = entry->mark == MARK_ON ? MARK_OFF : MARK_ON;
	dialog_set_input(&ui->dialog, "");
	return true;
}

static void run_listing(struct async_call *call)
{
	struct service_task *self = service_of(call);

	self->result = self->services->list_events(self->services, &self->listing);
}

static void finish_listing(struct async_call *call, struct ui *ui)
{
	static const struct dialog_ops menu = {
		.kind = DIALOG_MENU,
		.hint = "Enter counts  Space marks several  type to find  Esc cancels",
		.accept = accept_events,
		.key = event_key,
	};
	const struct service_task *self = service_of(call);
	struct entry entry;

	if (ui->dialog.ops || !ui_had_memory(ui, self->result != -ENOMEM))
		return;
	dialog_open(ui, &menu, "Events (now: %s)",
		    ui->spec->events[0] ? ui->spec->events : "overview");
	dialog_add(&ui->dialog, "(type a list)", "Any events, in perf's syntax", 0, MARK_NONE);
	for (struct span rest = buffer_span(&self->listing); rest.length;) {
		struct span line = span_cut(&rest, '\n');

		span_copy(span_cut(&line, '\t'), entry.label, sizeof entry.label);
		span_copy(line, entry.note, sizeof entry.note);
		dialog_add(&ui->dialog, entry.label, entry.note, 0, MARK_OFF);
	}
}

void settings_pick_events(struct ui *ui)
{
	if (!settings_has_events(ui)) {
		ui_say(ui, STYLE_WARNING, "%s",
		       ui->source->is_recorded ? "A recording has only the events that it counted."
					       : refusal_text(REFUSAL_TURNED_OFF));
		return;
	}

	struct service_task *self = new_service(ui, run_listing, finish_listing);
	if (self)
		ui_task_start(ui, &self->ui_task);
}
