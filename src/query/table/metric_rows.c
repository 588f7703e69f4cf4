/* The rows of the Node view: one for each metric and host. */
#include <errno.h>

#include "build.h"
#include "query/columns/columns.h"

int metric_rows_build(const struct query *query, struct table *table)
{
#define AS_ENTITY(id, ...) { .kind = ENTITY_METRIC, .number = FIGURE_##id },
	static const struct entity metrics[] = { LISTED_METRICS(AS_ENTITY) };
#undef AS_ENTITY
	const size_t most = FIGURE_COUNT * query->hosts.count;

	if (!ARRAY_RESERVE(&table->listed, most) || !ARRAY_RESERVE(&table->rows, most))
		return -ENOMEM;
	for (size_t i = 0; i < most; i++) {
		const struct interval *interval = &query->hosts.items[i / FIGURE_COUNT].interval;
		const enum figure figure = i % FIGURE_COUNT;

		if (!interval->now || !selection_takes_host(&query->spec->selection, interval))
			continue;
		table->rows.items[table->rows.count++] = (struct row){
			.kind = ROW_ENTITY,
			.members = &table->listed.items[table->listed.count],
			.member_count = 1,
			.label_column = metric_column(figure),
			.hash = figure,
		};
		table->listed.items[table->listed.count++] =
			(struct member){ .entity = &metrics[figure],
					 .interval = interval->host ? interval : NULL };
	}
	order_rows(query, table);
	return 0;
}
