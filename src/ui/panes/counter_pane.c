/* The row's perf counters: the hardware's first, where there are any, and never CPU time again. */
#include <string.h>

#include "pane.h"

enum {
	LINE_LIMIT = 8,
	LEAST_LINES = 2,
};

static const struct known_counter {
	const char *column;
	const char *label;   /* NULL for one that is left out */
	const char *meaning; /* may be NULL */
} known_counters[] = {
	{ "ipc", "IPC", "IPC: instructions per CPU cycle" },
	{ "cache_miss", "cache miss", "cache miss: of all cache references" },
	{ "branch_miss", "mispredict", "mispredict: of all branches" },
	{ "page-faults", "faults", "faults: first uses of a page" },
	{ "context-switches", "switches", "switches: a thread leaves its CPU" },
	{ "major-faults", "major", "major: faults that wait for a disk" },
	{ "cpu-migrations", "migrations", "migrations: it moves to another CPU" },
	{ "instructions", "instr", NULL },
	{ "ghz", "GHz", NULL },
	{ "task-clock", NULL, NULL },
	{ "cpu-clock", NULL, NULL },
};

struct counter_lines {
	size_t count;
	struct pane_line lines[LINE_LIMIT];
};

static const struct known_counter *known_as(const struct column *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_counters); i++)
		if (strcmp(known_counters[i].column, column->name) == 0)
			return &known_counters[i];
	return NULL;
}

/* Adds the counted columns that are `known`; for NULL, all those that are not known. */
static void add_counted(const struct catalog *catalog, const struct known_counter *known,
			struct counter_lines *list)
{
	const struct column *column;

	for (size_t i = 0; list->count < LINE_LIMIT && (column = catalog_counter(catalog, i)); i++)
		if (known ? strcmp(known->column, column->name) == 0 : !known_as(column))
			list->lines[list->count++] =
				(struct pane_line){ known ? known->label : column->name, column };
}

static struct counter_lines counted_lines(const struct ui *ui)
{
	struct counter_lines list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(known_counters); i++)
		if (known_counters[i].label)
			add_counted(ui->query->catalog, &known_counters[i], &list);
	add_counted(ui->query->catalog, NULL, &list);
	return list;
}

/* Anyone may read these of any task. */
static struct counter_lines lines_from_proc(const struct ui *ui)
{
	const struct column *minor = pane_column(ui, "minor_faults");

	return (struct counter_lines){
		minor ? 2 : 0, { { "faults", minor }, { "major", pane_column(ui, "major_faults") } }
	};
}

static void add_columns(const struct ui *ui, struct pane_columns *columns)
{
	const struct counter_lines lists[] = { counted_lines(ui), lines_from_proc(ui) };

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++)
		for (size_t i = 0; i < lists[list].count; i++)
			columns->all[columns->count++] = lists[list].lines[i].column;
}

/* Takes out the lines that have no value and will get none, and returns the first reason. */
static enum refusal drop_missing(const struct pane *pane, struct counter_lines *list)
{
	const struct query *query = pane->ui->query;
	enum refusal reason = REFUSAL_NONE;
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct column *column = list->lines[i].column;
		const enum status status = query_value(query, column, pane->row).status;
		const enum refusal refusal =
			status_is_known(status)
				? REFUSAL_NONE
				: column_refusal(column, &query->interval, pane->row);

		reason = reason ? reason : refusal;
		if (status <= STATUS_PENDING || status == STATUS_NONE)
			list->lines[kept++] = list->lines[i];
	}
	list->count = kept;
	return reason;
}

static void explain_absence(struct pane *pane, enum refusal refusal)
{
	const char *lead = refusal_status(refusal) == STATUS_DENIED ? "Counters denied: " : "";
	struct counter_lines instead = lines_from_proc(pane->ui);
	char full[256] = "Counters were not recorded at that time";
	char brief[256];

	if (refusal)
		string_printf(full, sizeof full, "%s%s", lead, refusal_text(refusal));
	else if (!pane->ui->query->interval.is_past)
		string_printf(full, sizeof full, "None of the chosen events belongs here");
	string_printf(brief, sizeof brief, "%s%s", lead[0] ? "denied: " : "",
		      refusal_text(refusal));
	instead.count = MIN(instead.count, (size_t)MAX(pane->rows - pane_rows_for(pane, full), 0));
	pane_draw_lines(pane, instead.lines, instead.count);
	PANE_SAY(pane, STYLE_FAINT, pane_word_rows(pane), full, brief);
}

static void explain_counters(struct pane *pane, const struct counter_lines *list)
{
	bool is_user_only = false;

	for (size_t i = 0; i < list->count; i++)
		is_user_only |=
			query_value(pane->ui->query, list->lines[i].column, pane->row).status ==
			STATUS_USER_ONLY;
	if (is_user_only)
		PANE_SAY(pane, STYLE_FAINT, 1, "u: counted in user mode only", "u: user mode only",
			 "");
	for (size_t i = 0; i < list->count && pane->rows > 0; i++) {
		const struct known_counter *known = known_as(list->lines[i].column);

		if (known && known->meaning)
			PANE_SAY(pane, STYLE_FAINT, 1, known->meaning, "");
	}
}

static void draw_counters(struct pane *pane)
{
	struct counter_lines list = counted_lines(pane->ui);
	const enum refusal missing = drop_missing(pane, &list);
	const char *note =
		refusal_summary(missing ? missing : pane->ui->query->interval.events->hardware);

	if (!list.count) {
		explain_absence(pane, missing);
		return;
	}

	/* A pane that is not small keeps a line to explain its first figure. */
	const int word_rows = pane_rows_for(pane, note) + !pane->is_compact;
	list.count = MIN(list.count, (size_t)MAX(pane->rows - word_rows, LEAST_LINES));
	pane_draw_lines(pane, list.lines, list.count);
	PANE_SAY(pane, STYLE_FAINT, pane_word_rows(pane), note);
	explain_counters(pane, &list);
}

const struct pane_kind counter_pane = { "Counters", "", "", add_columns, draw_counters };
