#include "proctop/query/notes.h"

#include "proctop/base/buffer.h"

#define NOTE(notes, ...)                                                                          \
	((notes)->count < ARRAY_SIZE((notes)->lines)                                              \
		 ? (void)string_printf((notes)->lines[(notes)->count++], sizeof(notes)->lines[0], \
				       __VA_ARGS__)                                               \
		 : (void)0)

static void note_limits(struct limits limits, struct notes *notes)
{
	if (limits.out_of_readers)
		NOTE(notes, "so many reads hang that no more are started");
	if (limits.blocked)
		NOTE(notes, "%u %s not answer: is a file system stalled?", limits.blocked,
		     limits.blocked == 1 ? "process does" : "processes do");
	if (limits.hides_others)
		NOTE(notes, "restricted view: /proc hides other users' processes (hidepid)");
	if (limits.pss_waiting)
		NOTE(notes, "PSS is read within 2%% of one CPU: %u to go", limits.pss_waiting);
	if (limits.counters_waiting)
		NOTE(notes, "counters for %u more wait at the descriptor limit: raise ulimit -Hn",
		     limits.counters_waiting);
}

static void note_empty_list(const struct table *table, struct notes *notes)
{
	if (table->status == STATUS_DENIED)
		NOTE(notes, "denied: only the process's owner and root may read this");
	else if (table->status == STATUS_UNSUPPORTED)
		NOTE(notes, "unsupported: this kernel does not list it");
	else if (table->status == STATUS_NONE)
		NOTE(notes, "no such process");
	else if (table->status == STATUS_PARTIAL)
		NOTE(notes, "partial: there are more than can be listed");
}

static void note_refusals(const struct query *query, size_t first_row, size_t row_count,
			  struct notes *notes)
{
	const struct table *table = &query->table;
	const size_t end = MIN(first_row + row_count, table->rows.count);
	bool is_told[REFUSAL_COUNT] = { [REFUSAL_NONE] = true, [REFUSAL_GONE] = true };
	bool has_counters = false;

	for (size_t c = 0; c < table->column_count; c++) {
		const struct column *column = table->columns[c].column;

		if (!(column->origins & ORIGIN(FROM_PERF)))
			continue;
		has_counters = true;
		for (size_t i = first_row; i < end; i++) {
			const enum refusal refusal =
				column_refusal(column, &query->frame, &table->rows.items[i]);

			if (!is_told[refusal])
				NOTE(notes, "counters: %s", refusal_text(refusal));
			is_told[refusal] = true;
		}
	}
	if (has_counters && !is_told[query->frame.events->hardware] && !is_told[REFUSAL_TURNED_OFF])
		NOTE(notes, "software events only: %s",
		     refusal_text(query->frame.events->hardware));
}

void notes_collect(const struct query *query, size_t first_row, size_t row_count,
		   struct notes *notes)
{
	notes->count = 0;
	if (!query->frame.now)
		return;
	note_empty_list(&query->table, notes);
	note_limits(query->frame.now->limits, notes);
	note_refusals(query, first_row, row_count, notes);
}
