/* The page with all that is known of the selected row. */
#include "actions.h"

static void list_details(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	struct buffer *page = &ui->dialog.page;
	const struct column *column;

	buffer_clear(page);
	if (!row || !row_id_equal(row_id_of(row), ui->dialog.targets.items[0])) {
		buffer_add(page, ui->query->table.status == STATUS_PENDING ? "Reading...\n"
									   : "It has ended.\n");
		return;
	}
	for (size_t i = 0;
	     (column = catalog_column(ui->query->catalog, ui->query->table.view->subject, i));
	     i++) {
		const struct cell cell = cell_of(ui->query, column, row);
		const enum unit unit =
			column->flags & COLUMN_UNIT_OF_ROW ? row->label_column->unit : column->unit;
		const struct label label = value_label_with_unit(cell.value, unit, ui->spec);

		if (cell.value.status != STATUS_NONE &&
		    !(column->proc_files & PROC_FILE(FROM_PERF) && !value_is_known(cell.value)))
			buffer_printf(page, "%s\t%s\n", column->name,
				      cell.text ? cell.text : label.text);
	}
}

void details_open(struct ui *ui)
{
	static const struct dialog_ops details = {
		.kind = DIALOG_PAGE,
		.hint = "Arrows scroll; any other key goes back",
		.of_selected = ~PROC_FILE(FROM_THREADS),
		.update = list_details,
	};
	const struct row *row = ui_selected(ui);
	char title[128];

	ui->dialog.targets.count = 0;
	if (!row || !ui_had_memory(ui, ARRAY_PUSH(&ui->dialog.targets, row_id_of(row))))
		return;
	ui->cursor.is_pinned = true;
	dialog_open(ui, &details, "%s", row_title(row, title, sizeof title));
}
