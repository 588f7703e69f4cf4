/* Each kind of row keeps the user's choice while the table shows another kind. */
#include "actions.h"

/* NULL where the rows do not outlast the view. */
static struct cursor *choice_for_view(struct ui *ui)
{
	const struct spec *spec = ui->spec;
	const bool has_groups = grouping_rule(spec_grouping(spec))->key;

	if (spec_view(spec)->is_sampled || spec->scope.kind == SCOPE_PROCESS)
		return NULL;
	return &ui->choices[spec_view(spec)->subject][has_groups];
}

void chosen_row_keep(struct ui *ui)
{
	struct cursor *choice = choice_for_view(ui);

	/* Inside a row, the cursor starts afresh: that undoes no choice. */
	if (choice && (ui->cursor.is_pinned || !ui->depth))
		*choice = ui->cursor;
}

void chosen_row_restore(struct ui *ui)
{
	const struct cursor *choice = choice_for_view(ui);

	ui->cursor = choice ? *choice : (struct cursor){ 0 };
	ui->cursor.index = 0;
	cursor_rewind(&ui->cursor);
}
