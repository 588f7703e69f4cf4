/* Enter, on a row that waits for another. */
#include "actions.h"

/* 0 for none, and in a view where Enter means something else. */
static pid_t blocker_number(const struct ui *ui, const struct row *row)
{
	const struct task *task = row_task(row);

	return spec_view(ui->spec)->follows_blockers && task && task->status[FROM_WAIT] == STATUS_OK
		       ? (pid_t)task_field(task, FIELD_BLOCKER)
		       : 0;
}

static bool is_blocker(const struct member *member, const struct row *row, pid_t number)
{
	return task_id_number(member->task->id) == number && member->task != row_task(row) &&
	       member_host_id(member) == member_host_id(row->members);
}

bool blocker_select(struct ui *ui, const struct row *row)
{
	const row_array *rows = &ui->query->table.rows;
	const pid_t number = blocker_number(ui, row);

	for (size_t i = 0; number && i < ui->cursor.row_count; i++) {
		if (row_task(&rows->items[i]) && is_blocker(rows->items[i].members, row, number)) {
			cursor_select(&ui->cursor, rows, i);
			return true;
		}
	}
	return false;
}

const struct member *blocker_of(const struct ui *ui, const struct row *row)
{
	const member_array *all = &ui->query->processes;
	const pid_t number = blocker_number(ui, row);

	for (size_t i = 0; number && i < all->count; i++)
		if (is_blocker(&all->items[i], row, number) &&
		    all->items[i].task != row->members->process)
			return &all->items[i];
	return NULL;
}
