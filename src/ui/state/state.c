#include "state.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/model/task_name.h"

#define MESSAGE_NS (5 * NS_PER_S)

const struct row *ui_selected(const struct ui *ui)
{
	const row_array *rows = &ui->query->table.rows;

	return ui->cursor.row_count && ui->cursor.index < rows->count
		       ? &rows->items[ui->cursor.index]
		       : NULL;
}

/* The footer has whole sentences, also where it passes on an error in the command line's style. */
static void make_sentence(char *message, size_t size)
{
	const size_t length = strlen(message);

	message[0] = (char)toupper((unsigned char)message[0]);
	if (length && !strchr(".?", message[length - 1]))
		string_append(message, size, ".");
}

void ui_say(struct ui *ui, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(ui->message, sizeof ui->message, format, arguments);
	va_end(arguments);
	make_sentence(ui->message, sizeof ui->message);
	ui->message_style = style;
	ui->message_until_ns = clock_now_ns() + MESSAGE_NS;
}

bool ui_had_memory(struct ui *ui, bool is_so)
{
	if (!is_so)
		ui_say(ui, STYLE_BAD, "Out of memory.");
	return is_so;
}

char *row_title(const struct row *row, char *out, size_t size)
{
	const struct task *task = row_task(row);

	if (task)
		return string_printf(out, size, "%s", task_name(task).text);
	if (row_is_of_job(row) && value_is_known(row->label))
		return string_printf(out, size, "%s %s", row->label_column->name,
				     job_short_id(row->label.text).text);
	if (row->kind == ROW_GROUP && row->label_column->flags & COLUMN_OF_RANKS &&
	    value_is_known(row->label))
		return string_printf(out, size, "rank %.0f", row->label.number);
	if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_CPU)
		return string_printf(out, size, "CPU %d", row->members[0].entity->number);
	if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_GPU)
		return string_printf(out, size, "GPU %s", gpu_label(row->members[0].entity).text);
	if (row->kind == ROW_ENTITY && row->members[0].entity->kind == ENTITY_METRIC)
		return string_printf(out, size, "%s", row->label_column->name);
	if (row->kind == ROW_ENTITY)
		return string_printf(out, size, "%s", text_chars(row->members[0].entity->name));
	return string_printf(out, size, "%s",
			     row->label.text ? row->label.text : total_label(row).text);
}

const struct row *ui_row_on(const struct ui *ui, size_t line)
{
	return &ui->query->table.rows.items[cursor_row_on(&ui->cursor, line)];
}

enum view_id ui_top_view(const struct ui *ui)
{
	return ui->depth ? ui->levels[0].view : ui->spec->view;
}

bool ui_offers_tab(const struct ui *ui, enum view_id view)
{
	if (view_of(view)->subject == SUBJECT_GPU)
		return view == ui->spec->view || ui->query->shows_gpus;
	return !view_of(view)->lacks_tab && (!view_of(view)->compares_hosts ||
					     view == ui->spec->view || ui_has_several_hosts(ui));
}

bool ui_has_several_hosts(const struct ui *ui)
{
	return ui->query->interval.now && ui->query->interval.now->hosts;
}

const struct query_host *ui_chosen_host(const struct ui *ui)
{
	return query_find_host(ui->query,
			       ui_has_several_hosts(ui) ? ui->spec->selection.host_id : 0);
}

bool ui_shows_perf_data(const struct ui *ui)
{
	return ui->spec->profile.file[0];
}

bool ui_may_signal(const struct ui *ui)
{
	const struct snapshot *now = ui->query->interval.now;

	return !ui->options->is_readonly && !ui->source->is_recorded &&
	       !ui->query->interval.is_past && (!now || now->is_local);
}

bool ui_set_events(struct ui *ui, struct event_list *events)
{
	/* The old events' columns go, and with them whatever refers to them. */
	ui->dialog.ops = NULL;
	history_follow(&ui->history, NULL, 0, 0);
	ui->grid.column_count = 0;
	ui->needs_query = true;
	return ui_had_memory(ui, (ui->builder ? builder_set_events(ui->builder, events)
					      : query_set_events(ui->query, events)) == 0);
}

void ui_free(struct ui *ui)
{
	selection_timeline_stop(ui->selection_timeline);
	ui_task_leave(ui);
	builder_free(ui->builder);
	grid_free(&ui->grid);
	grid_free(&ui->device_grid);
	cpu_map_free(&ui->cpu_map);
	history_free(&ui->history);
	flame_graph_close(&ui->flame);
	free(ui->dialog.entries.items);
	free(ui->dialog.targets.items);
	buffer_free(&ui->dialog.page);
	free(ui->tags.items);
}
