/* The help page: the notes in full, the columns in sight, the keys and the marks. */
#include "actions.h"
#include "binding.h"

static const char legend[] =
	"denied\tYou may not read it; its owner and root may\n"
	"n/a\tThe kernel or the machine does not have it\n"
	"unrec\tNot recorded: it was not read at that time\n"
	"stuck, !\tThe read does not return, as on a stalled file system\n"
	"-\tIt means nothing for this row\n"
	"12M+\tPartial: some of it could not be read\n"
	"4.1Gu\tCounted in user mode only\n"
	"*\tTagged\n"
	"Colours\tBlue is 10% or megabytes; violet is 50% or gigabytes; orange is a warning\n"
	"Around the table\n"
	"Timeline\t! is a finding; a blank or a bar on its axis is a gap\n"
	"Mem bar\tSolid is used; hollow is cache that can be freed\n"
	"CPU meters\tSolid is user time; the second colour is system time\n"
	"Memory pane\tThe bar is RSS: its own, its share of shared pages, others' share. The first "
	"two are PSS\n"
	"Graphs\tThe last 60 refreshes, from zero up; now is at the right, and dots were not read\n"
	"WALL-TIME\tSolid is running; shaded is waiting for a CPU; a word is what it waits for\n"
	"stray\tA user's process outside every job, on a batch node\n"
	"unaccounted\tPer cent of the node that no listed process explains\n"
	"Pressure\tPer cent of the last 10 s in which a task had to wait\n";

static void list_columns(const struct ui *ui, struct buffer *page)
{
	buffer_printf(page, "Columns of %s\n", ui->query->table.view->title);
	for (size_t i = 0; i < ui->grid.column_count; i++) {
		const struct column *column = ui->grid.columns[i].column;

		if (ui->grid.columns[i].shown)
			buffer_printf(page, "%s\t%s\n", column->title, column->help);
	}
}

static void list_keys(const struct ui *ui, struct buffer *page)
{
	const struct binding *row;
	const char *heading = NULL;

	for (size_t i = 0; (row = binding_at(i)); i++) {
		heading = row->heading ? row->heading : heading;
		if (!row->names || (row->has_help && !row->has_help(ui)))
			continue;
		if (heading)
			buffer_printf(page, "%s\n", heading);
		heading = NULL;
		buffer_printf(page, "%s\t%s\n", row->names, row->help);
	}
}

void help_open(struct ui *ui)
{
	static const struct dialog_ops help = {
		.kind = DIALOG_PAGE,
		.hint = PAGE_HINT,
		.column_cells = 58,
	};
	struct buffer *page = &ui->dialog.page;

	dialog_open(ui, &help, "Help");
	for (size_t i = 0; i < ui->notes.count; i++)
		buffer_printf(page, "Note\t%s\n", ui->notes.lines[i]);
	list_columns(ui, page);
	list_keys(ui, page);
	buffer_printf(page, "What the marks mean\n%s\tNot read yet; a rate needs two readings\n%s",
		      value_label(value_missing(STATUS_PENDING), UNIT_COUNT, ui->spec).text,
		      legend);
}
