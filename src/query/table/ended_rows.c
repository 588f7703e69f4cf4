/* Rows of the processes that have ended, and their part in the groups of the living. */
#include <errno.h>
#include <stdlib.h>

#include "build.h"
#include "proctop/derive/ended.h"
#include "proctop/model/ended.h"

enum ended_span {
	ENDED_ALL_KEPT,
	ENDED_IN_SAMPLE,
	/* The same, but a slow node's last interval stands in for the one that it has missed. */
	ENDED_IN_RATES,
};

static int list_of_host(const struct query *query, const struct query_host *host,
			enum ended_span span, member_array *out)
{
	const struct ended_log *log = &host->ended;
	const size_t first_fresh = log->kept.count - log->fresh;

	if (!host->interval.now ||
	    (span == ENDED_IN_SAMPLE && log->arrived_in != query->now->sample))
		return 0;
	for (size_t i = span == ENDED_ALL_KEPT ? 0 : first_fresh; i < log->kept.count; i++) {
		const struct task *ended = log->kept.items[i];
		const struct member member = {
			.task = ended,
			.task_before = i < first_fresh ? ended : NULL,
			.process = ended,
			.interval = host->interval.host ? &host->interval : NULL,
		};

		if ((span != ENDED_IN_RATES || ended_has_rates(ended)) &&
		    selection_takes_process(query, &member) && !ARRAY_PUSH(out, member))
			return -ENOMEM;
	}
	return 0;
}

static int list_ended(const struct query *query, enum ended_span span, member_array *out)
{
	int result = 0;

	for (size_t i = 0; i < query->hosts.count && result == 0; i++)
		result = list_of_host(query, &query->hosts.items[i], span, out);
	return result;
}

int query_list_ended(const struct query *query, member_array *out)
{
	return list_ended(query, ENDED_IN_SAMPLE, out);
}

bool query_closes_job(const struct query *query)
{
	member_array ended = { 0 };
	bool closes = false;

	query_list_ended(query, &ended);
	for (size_t i = 0; i < ended.count && !closes; i++)
		closes = ended_closes_job(member_interval(&query->interval, &ended.items[i])->now,
					  ended.items[i].task);
	free(ended.items);
	return closes;
}

/* In any other grouping, an ended process is nearly always in the group of its parent. */
bool ended_join_groups(const struct spec *spec)
{
	return spec_view(spec)->adds_ended &&
	       (spec_grouping(spec) == GROUP_NAME || spec_grouping(spec) == GROUP_USER);
}

int ended_add_to_groups(const struct query *query, struct table *table)
{
	if (!ended_join_groups(query->spec))
		return 0;
	if (list_ended(query, ENDED_IN_RATES, &table->listed) < 0)
		return -ENOMEM;
	return ARRAY_RESERVE(&table->members, table->listed.count + 1) ? 0 : -ENOMEM;
}

/* Each report lists its own interval, so that a log has every process once. */
int ended_rows_build(const struct query *query, struct table *table)
{
	const enum grouping grouping = spec_grouping(query->spec);
	member_array *listed = &table->listed;
	int result = list_ended(
		query, query->audience == AUDIENCE_SCREEN ? ENDED_ALL_KEPT : ENDED_IN_SAMPLE,
		listed);

	if (result < 0 || !ARRAY_RESERVE(&table->members, listed->count + 1) ||
	    !ARRAY_RESERVE(&table->rows, listed->count + 1))
		return -ENOMEM;
	if (grouping != GROUP_NONE)
		result = groups_build(query, grouping, listed, &table->members, &table->rows);
	for (size_t i = listed->count; grouping == GROUP_NONE && i-- > 0;)
		table->rows.items[table->rows.count++] = (struct row){ .kind = ROW_PROCESS,
								       .members = &listed->items[i],
								       .member_count = 1 };
	order_rows(query, table);
	return result;
}
