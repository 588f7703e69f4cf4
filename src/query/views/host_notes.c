/* Which nodes are in trouble, in few lines however many they are. */
#include <string.h>

#include "note_parts.h"
#include "query/table/build.h"

enum {
	CAUSE_LIMIT = 4
};

/* Ssh's messages name the host, which must not make each a cause of its own. */
static bool is_alike(const struct host *a, const struct host *b)
{
	const char *first = text_chars(a->cause);
	const char *second = text_chars(b->cause);
	const char *first_end = strrchr(first, ':');
	const char *second_end = strrchr(second, ':');

	return a->state == b->state &&
	       strcmp(first_end ? first_end : first, second_end ? second_end : second) == 0;
}

void host_notes_collect(const struct query *query, struct notes *notes)
{
	const struct host *firsts[CAUSE_LIMIT];
	size_t counts[CAUSE_LIMIT] = { 0 };
	size_t causes = 0;

	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct interval *interval = &query->hosts.items[i].interval;
		size_t cause = 0;

		if (!interval->host || interval->host->state == HOST_UP ||
		    !selection_takes_host(&query->spec->selection, interval))
			continue;
		while (cause < causes && !is_alike(firsts[cause], interval->host))
			cause++;
		if (cause == causes && causes < CAUSE_LIMIT)
			firsts[causes++] = interval->host;
		if (cause < causes)
			counts[cause]++;
	}
	for (size_t i = 0; i < causes; i++) {
		char more[48];

		string_printf(more, sizeof more, " and %zu more are", counts[i] - 1);
		NOTE(notes, "%s%s %s%s%s", text_chars(firsts[i]->name),
		     counts[i] > 1 ? more : " is", host_state_name(firsts[i]->state),
		     firsts[i]->cause ? ": " : "", text_chars(firsts[i]->cause));
	}
}

struct restrictions host_restrictions(const struct query *query)
{
	struct restrictions all = { 0 };

	for (size_t i = 0; i < query->hosts.count; i++) {
		const struct interval *interval = &query->hosts.items[i].interval;

		if (!interval->now || !selection_takes_host(&query->spec->selection, interval))
			continue;
		all.hides_others |= interval->now->restrictions.hides_others;
		all.is_filtered |= interval->now->restrictions.is_filtered;
		all.out_of_readers |= interval->now->restrictions.out_of_readers;
		all.node_is_blocked |= interval->now->restrictions.node_is_blocked;
		all.blocked += interval->now->restrictions.blocked;
		all.pss_waiting += interval->now->restrictions.pss_waiting;
		all.counters_waiting += interval->now->restrictions.counters_waiting;
	}
	return all;
}
