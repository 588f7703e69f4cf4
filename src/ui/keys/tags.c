/* Tags, which make several tasks the targets of one action. */
#include <stdlib.h>

#include "targets.h"

void tags_prune(struct ui *ui)
{
	row_id_array *tags = &ui->tags;
	size_t kept = 0;

	for (size_t i = 0; i < tags->count; i++)
		if (ui->query->interval.is_past || targets_find(ui, tags->items[i].task))
			tags->items[kept++] = tags->items[i];
	tags->count = kept;
}

void tags_toggle(struct ui *ui)
{
	const struct row *row = targets_selected(ui);

	if (row && ui_had_memory(ui, row_ids_toggle(&ui->tags, row_id_of(row))))
		navigate_rows(ui, 1);
}

void tags_clear(struct ui *ui)
{
	ui->tags.count = 0;
}

static bool has_lower_pid(const void *item, const void *pid)
{
	return ((const struct member *)item)->task->id.pid < *(const pid_t *)pid;
}

/* The count of processes if there is none with that PID. */
static size_t index_of(const member_array *processes, pid_t pid)
{
	const size_t index = ARRAY_BISECT(processes, &pid, has_lower_pid);

	return index < processes->count && processes->items[index].task->id.pid == pid
		       ? index
		       : processes->count;
}

/* Children mostly follow their parents, so few rounds are needed. */
static void mark_descendants(const member_array *processes, bool *is_marked)
{
	for (bool found_more = true; found_more;) {
		found_more = false;
		for (size_t i = 0; i < processes->count; i++) {
			const struct task *child = processes->items[i].task;
			const size_t parent = index_of(processes, (pid_t)child->fields[FIELD_PPID]);

			/* A parent that is younger than its child has only inherited the PID. */
			if (!is_marked[i] && parent < processes->count && is_marked[parent] &&
			    processes->items[parent].task->id.start_ns <= child->id.start_ns)
				is_marked[i] = found_more = true;
		}
	}
}

static bool tag_marked(row_id_array *tags, const member_array *processes, bool *is_marked)
{
	for (size_t i = 0; i < tags->count; i++)
		if (tags->items[i].kind == ROW_PROCESS)
			is_marked[index_of(processes, tags->items[i].task.pid)] = false;
	for (size_t i = 0; i < processes->count; i++) {
		const struct row row = { ROW_PROCESS, &processes->items[i], .member_count = 1 };

		if (is_marked[i] && !ARRAY_PUSH(tags, row_id_of(&row)))
			return false;
	}
	return true;
}

/* From the snapshot, since a descendant need not have a row. A group tags all its members. */
void tags_add_subtree(struct ui *ui)
{
	const member_array *processes = &ui->query->processes;
	const struct row *row = ui_selected(ui);

	if (!targets_may_act(ui))
		return;
	if (!row || !row->member_count || !row->members[0].process) {
		ui_say(ui, STYLE_WARNING, "Select a process or a group of processes first.");
		return;
	}

	/* The spare mark is for a PID that is not found. */
	bool *is_marked = calloc(processes->count + 1, sizeof *is_marked);
	if (!is_marked) {
		ui_had_memory(ui, false);
		return;
	}
	for (size_t i = 0; i < row->member_count; i++)
		if (!task_has_ended(row->members[i].process))
			is_marked[index_of(processes, row->members[i].process->id.pid)] = true;
	mark_descendants(processes, is_marked);
	cursor_pin(&ui->cursor);
	ui_had_memory(ui, tag_marked(&ui->tags, processes, is_marked));
	free(is_marked);
}
