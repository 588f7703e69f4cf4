/* The page with all that is known of the selected row. */
#include <stdlib.h>
#include <string.h>

#include "actions.h"
#include "detail_labels.h"
#include "proctop/model/python_stack.h"

enum {
	LONGEST_EXPLAINED_VALUE = 12
};

struct detail {
	const struct column *column;
	size_t index; /* in the catalog */
	struct detail_label label;
	struct cell cell;
	bool is_wide; /* it stands above the sections, with the whole width */
};

typedef ARRAY_OF(struct detail) detail_array;

static int compare_details(const void *left, const void *right)
{
	const struct detail *a = left;
	const struct detail *b = right;

	if (a->is_wide != b->is_wide)
		return COMPARE(b->is_wide, a->is_wide);
	if (a->label.section != b->label.section)
		return COMPARE(a->label.section, b->label.section);
	return a->label.place != b->label.place ? COMPARE(a->label.place, b->label.place)
						: COMPARE(a->index, b->index);
}

/* Columns that only order or draw the table, or that count to one in a single task. */
static bool says_nothing(const struct column *column, const struct row *row)
{
	return column->proc_files & PROC_FILE(FROM_PYTHON) || /* it has a section of its own */
	       span_lists(span_of("io_activity,wait_bar,wait_concern,cpu_bar,self_bar,use_bar"),
			  column->name) ||
	       (row_task(row) && row->member_count == 1 && !task_has_ended(row_task(row)) &&
		span_lists(span_of("count,nodes,program,ended_count"), column->name));
}

static bool gather_details(const struct query *query, const struct row *row, detail_array *details)
{
	const enum subject subject = query->table.view->subject;
	const struct column *column;

	for (size_t i = 0; (column = catalog_column(query->catalog, subject, i)); i++) {
		struct detail detail = { column, i, detail_label_of(subject, column),
					 cell_of(query, column, row), column->flags & COLUMN_WIDE };
		const struct value value = detail.cell.value;
		const enum unit unit =
			column->flags & COLUMN_UNIT_OF_ROW ? row->label_column->unit : column->unit;

		if (value.status == STATUS_NONE || (value.text && !value.text[0]) ||
		    says_nothing(column, row) ||
		    (column->proc_files & PROC_FILE(FROM_GPUS) && !query->shows_gpus) ||
		    (column->proc_files & PROC_FILE(FROM_PERF) && !value_is_known(value)))
			continue;
		if (value_is_known(value) && value.text)
			detail.cell.text = value.text; /* a container's id in full */
		else
			detail.cell.label = value_label_with_unit(value, unit, query->spec);
		if (!ARRAY_PUSH(details, detail))
			return false;
	}
	ARRAY_SORT(details, compare_details);
	return true;
}

/* "numa_node" becomes "NUMA node". */
static const char *words_of_name(const char *name, char *out, size_t size)
{
	static const char acronyms[] = "cpu,fd,io,irq,numa,oom,pid,pss,rss,rtt,tcp,thp,tid,udp,uss";

	span_copy(span_of(name), out, size);
	for (char *word = out; *word;) {
		const size_t length = strcspn(word, "_-");
		const bool is_last = !word[length];

		word[length] = '\0';
		for (size_t i = span_lists(span_of(acronyms), word) ? length : word == out; i--;)
			word[i] = (char)(word[i] >= 'a' && word[i] <= 'z' ? word[i] - 'a' + 'A'
									  : word[i]);
		word[length] = is_last ? '\0' : ' ';
		word += length + !is_last;
	}
	return out;
}

/* Outside the tasks, whose columns have labels, a title needs its explanation beside it. */
static void add_detail(struct buffer *page, const struct detail *detail, bool explains)
{
	const struct span value = cell_span(&detail->cell);
	char words[EVENT_NAME_SIZE + 8];

	buffer_printf(page, "%s\t%.*s",
		      detail->label.words
			      ? detail->label.words
			      : words_of_name(detail->column->name, words, sizeof words),
		      SPAN_ARG(value));
	if (explains && !detail->is_wide && value.length <= LONGEST_EXPLAINED_VALUE)
		buffer_printf(page, "\t%s", detail->column->help);
	buffer_add(page, "\n");
}

/* One frame a line, below the other wide details. */
static void add_python_stacks(struct buffer *page, const struct task *task)
{
	struct span stacks = span_of(task ? text_chars(task->texts[TEXT_PYTHON_STACK]) : "");

	if (task && stacks.length && !status_is_known(task->status[FROM_PYTHON])) {
		buffer_printf(page, "Python stack\t%s\n", stacks.at);
		return;
	}
	while (stacks.length) {
		struct span stack = python_stack_cut(&stacks, PYTHON_NEXT_THREAD);

		if (span_strip_prefix(&stack, PYTHON_THREAD_WORD)) {
			const struct span tid = python_stack_cut(&stack, ": ");

			buffer_printf(page, "Thread %.*s", SPAN_ARG(tid));
		} else {
			buffer_add(page, "Python stack");
		}
		do {
			const struct span frame = python_stack_cut(&stack, PYTHON_CALLED_BY);

			buffer_printf(page, "\t%.*s\n", SPAN_ARG(frame));
		} while (stack.length);
	}
}

static void list_details(struct ui *ui)
{
	const struct row *row = ui_selected(ui);
	struct buffer *page = &ui->dialog.page;
	detail_array details = { 0 };
	size_t section = SIZE_MAX;

	buffer_clear(page);
	if (!row || !row_id_equal(row_id_of(row), ui->dialog.targets.items[0])) {
		buffer_add(page, ui->query->table.status == STATUS_PENDING
					 ? "\tReading...\n"
					 : "\tIt has ended, or is not listed any more.\n");
		return;
	}
	page->failed |= !gather_details(ui->query, row, &details);
	for (size_t i = 0; i < details.count; i++) {
		const struct detail *detail = &details.items[i];

		if (!detail->is_wide && detail->label.section != section) {
			if (section == SIZE_MAX)
				add_python_stacks(page, row_task(row));
			section = detail->label.section;
			buffer_printf(page, "%s\n", detail_section_title(section));
		}
		add_detail(page, detail, ui->query->table.view->subject != SUBJECT_TASK);
	}
	free(details.items);
}

#define DETAILS_PAGE(cells)                                                                      \
	{                                                                                        \
		.kind = DIALOG_PAGE, .hint = PAGE_HINT, .of_selected = ~PROC_FILE(FROM_THREADS), \
		.update = list_details, .column_cells = (cells)                                  \
	}

void details_open(struct ui *ui)
{
	static const struct dialog_ops of_task = DETAILS_PAGE(39);
	static const struct dialog_ops of_other_row = DETAILS_PAGE(90);
	const struct row *row = ui_selected(ui);
	char title[128];

	ui->dialog.targets.count = 0;
	if (!row || !ui_had_memory(ui, ARRAY_PUSH(&ui->dialog.targets, row_id_of(row))))
		return;
	cursor_pin(&ui->cursor);
	dialog_open(ui, ui->query->table.view->subject == SUBJECT_TASK ? &of_task : &of_other_row,
		    "%s", row_title(row, title, sizeof title));
}
