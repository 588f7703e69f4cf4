/* What the sources of ended processes cannot tell, and what would help. */
#include "note_parts.h"
#include "proctop/model/ended.h"
#include "query/table/build.h"

/* Of the hosts that are listed. */
struct ended_state {
	unsigned sources; /* that all of them have */
	size_t lost;
	bool is_shortened;
};

static struct ended_state state_of(const struct query *query)
{
	const bool keeps = query->audience == AUDIENCE_SCREEN && query->table.view->lists_ended;
	struct ended_state state = { .sources = ~0U };

	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct query_host *host = &query->hosts.items[i];
		const struct snapshot *now = host->interval.now;

		if (!now || !selection_takes_host(&query->spec->selection, &host->interval))
			continue;
		state.sources &= now->restrictions.exit_sources;
		state.lost += keeps ? host->ended.lost : now->restrictions.exits_lost;
		state.is_shortened |= keeps && host->ended.is_shortened;
	}
	return state;
}

static void note_sources(const struct query *query, unsigned sources, struct notes *notes)
{
	if (sources & EXIT_SOURCE_TASKSTATS)
		return;
	if (!sources)
		NOTE(notes, "Exits were not recorded: these are the processes' last samples");
	else if (sources & EXIT_SOURCE_PERF)
		NOTE(notes, "Short processes show only their name and CPU time; --check says why");
	else if (query->interval.is_past)
		NOTE(notes, "Processes too short for any sample were not recorded");
	else
		NOTE(notes, "Processes too short for any sample are missing; --check says why");
}

static bool has_summed_rows(const struct table *table)
{
	for (size_t i = 0; i < table->rows.count; i++)
		if (row_task(&table->rows.items[i]) &&
		    ended_count(row_task(&table->rows.items[i])) > 1)
			return true;
	return false;
}

void ended_notes_add(const struct query *query, struct notes *notes)
{
	if (!query->table.view->lists_ended && !query->interval.names_ended)
		return;

	const struct ended_state state = state_of(query);
	if (state.lost)
		NOTE(notes, "%zu exit %s lost: processes ended faster than proctop could read",
		     state.lost, state.lost == 1 ? "event was" : "events were");
	if (!query->table.view->lists_ended)
		return;
	note_sources(query, state.sources, notes);
	if (has_summed_rows(&query->table))
		NOTE(notes,
		     "When over %d short processes end in one sample, they are summed by name",
		     ENDED_LISTED_SINGLY);
	if (state.is_shortened)
		NOTE(notes, "Only the latest ended processes are kept; --record keeps all");
}
