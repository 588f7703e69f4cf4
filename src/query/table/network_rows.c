/* The rows of the Network view, and the traffic that is no listed process's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "proctop/derive/traffic.h"
#include "proctop/query/where.h"
#include "query/columns/sum.h"
#include "query/columns/traffic_columns.h"

enum remainder {
	REMAINDER_HIDDEN,
	REMAINDER_CLOSED,
	REMAINDER_OTHER,
	REMAINDER_COUNT,
};

static const struct {
	const char *label;
	const char *explanation;
} remainders[REMAINDER_COUNT] = {
	{ TRAFFIC_HIDDEN, "no visible process" },
	{ TRAFFIC_CLOSED, "connections that ended" },
	{ "other", "not TCP, or headers" },
};

struct traffic_sum {
	struct sum figures[TRAFFIC_FIGURE_COUNT];
};

/* It has had no TCP connection or port since they were first looked for. */
static bool is_offline(const struct query *query, const struct row *row)
{
	const struct task *process = row->members->process;

	return row->member_count == 1 && !bits_has(process->known, FIELD_TCP_IN) &&
	       traffic_status(member_interval(&query->interval, row->members), process) ==
		       STATUS_OK;
}

/* Most processes have no sockets. They are listed only in a tree, or when asked for by name. */
int network_rows_build(const struct query *query, struct table *table)
{
	const struct spec *spec = query->spec;
	const int result = task_rows_build(query, table);
	size_t kept = 0;

	if (result < 0 || spec_grouping(spec) != GROUP_NONE || spec->scope.kind != SCOPE_ALL ||
	    spec->selection.pids.count || spec->selection.filter[0])
		return result;
	for (size_t i = 0; i < table->rows.count; i++)
		if (!is_offline(query, &table->rows.items[i]))
			table->rows.items[kept++] = table->rows.items[i];
	table->rows.count = kept;
	return 0;
}

static void add_value(struct traffic_sum *sum, enum traffic_field field, struct value value)
{
	sum_add_value(&sum->figures[field], &(struct column){ .total = TOTAL_SUM }, value);
}

static void set_figures(struct row_network *network, const struct query *query,
			const struct traffic_sum *sum)
{
	network->has_figures = true;
	for (enum traffic_field field = 0; field < TRAFFIC_FIGURE_COUNT; field++) {
		const struct sum *figure = &sum->figures[field];
		const bool falls_short = figure->missing || query->interval.lacks_hosts;

		network->figures[field] =
			!figure->known && figure->missing
				? value_missing(figure->missing)
				: (struct value){ .number = figure->part,
						  .status = falls_short ? STATUS_PARTIAL
									: figure->worst_known };
	}
}

/* Hidden sockets */

/* A socket tells its user to all, so users' rows can be whole where nothing else is selected. */
static bool lists_whole_users(const struct query *query)
{
	const struct selection *selection = &query->spec->selection;

	return spec_grouping(query->spec) == GROUP_USER && !selection->pids.count &&
	       !selection->ancestor && !selection->filter[0] && !selection->jobs[0] &&
	       !selection->cgroup[0] && !spec_view(query->spec)->lists_jobs;
}

/* The index of the row of the entity's user; past the last row if there is none. */
static size_t row_of_user(const struct table *table, const struct interval *interval,
			  const struct entity *hidden)
{
	const struct user *user = user_list_find(interval->now->users, (uid_t)hidden->number);
	size_t i = user ? 0 : table->rows.count;

	while (i < table->rows.count &&
	       !(table->rows.items[i].label.text &&
		 strcmp(table->rows.items[i].label.text, text_chars(user->name)) == 0))
		i++;
	return i;
}

/* For each row where they are whole users, then for the total, and then for each remainder. */
struct traffic_sums {
	struct traffic_sum *of_rows;
	size_t row_count;
	struct traffic_sum total;
	struct traffic_sum remainders[REMAINDER_COUNT];
};

/* 0, or the reason why the node has no such figure. */
static struct value no_traffic(const struct interval *interval, enum traffic_field field)
{
	return (struct value){ .status = traffic_of_entity(interval, 0, field).status };
}

static void add_entity(struct traffic_sums *sums, const struct table *table,
		       const struct interval *interval, size_t index)
{
	const struct entity *entity = &interval->now->lists[LIST_TRAFFIC]->all.items[index];
	const bool is_hidden = strcmp(text_chars(entity->name), TRAFFIC_HIDDEN) == 0;
	const size_t row =
		is_hidden && sums->row_count ? row_of_user(table, interval, entity) : SIZE_MAX;

	for (enum traffic_field field = 0; field < TRAFFIC_FIGURE_COUNT; field++) {
		const struct value value = traffic_of_entity(interval, index, field);

		if (row < sums->row_count) {
			add_value(&sums->of_rows[row], field, value);
			add_value(&sums->total, field, value);
		} else if (is_hidden || strcmp(text_chars(entity->name), TRAFFIC_CLOSED) == 0) {
			add_value(
				&sums->remainders[is_hidden ? REMAINDER_HIDDEN : REMAINDER_CLOSED],
				field, value);
		} else if (index == 0) {
			add_value(&sums->remainders[REMAINDER_HIDDEN], field,
				  no_traffic(interval, field));
			add_value(&sums->remainders[REMAINDER_OTHER], field,
				  traffic_beyond_tcp(interval, field));
		}
	}
}

static void add_host(struct traffic_sums *sums, const struct table *table,
		     const struct interval *interval)
{
	const enum status status = list_status(interval, LIST_TRAFFIC);

	for (size_t i = 0;
	     status != STATUS_OK && i < (size_t)REMAINDER_COUNT * TRAFFIC_FIGURE_COUNT; i++)
		add_value(&sums->remainders[i / TRAFFIC_FIGURE_COUNT], i % TRAFFIC_FIGURE_COUNT,
			  value_missing(status_worse(status, STATUS_PENDING)));
	for (size_t i = 0; status == STATUS_OK && i < interval->now->lists[LIST_TRAFFIC]->all.count;
	     i++)
		add_entity(sums, table, interval, i);
}

/* The sockets of a process that is denied are among the hidden ones of its user. */
static void add_members(struct traffic_sum *sum, const struct query *query, const struct row *row)
{
	for (size_t i = 0; i < row->member_count; i++) {
		const struct member *member = &row->members[i];
		const struct interval *interval = member_interval(&query->interval, member);
		const bool is_denied = traffic_status(interval, member->task) == STATUS_DENIED &&
				       interval->now->lists[LIST_TRAFFIC]->all.count;

		for (enum traffic_field field = 0; field < TRAFFIC_FIGURE_COUNT; field++)
			add_value(sum, field,
				  is_denied ? no_traffic(interval, field)
					    : traffic_of_process(interval, member, field));
	}
}

/* The table has room. */
static struct row_network *attach(struct table *table, struct row *row)
{
	if (!row->network) {
		row->network = &table->networks.items[table->networks.count++];
		*row->network = (struct row_network){ .has_figures = false };
	}
	return row->network;
}

static void complete_users(const struct query *query, struct table *table,
			   struct traffic_sums *sums)
{
	for (size_t i = 0; i < sums->row_count; i++) {
		add_members(&sums->of_rows[i], query, &table->rows.items[i]);
		set_figures(attach(table, &table->rows.items[i]), query, &sums->of_rows[i]);
	}
	if (table->totals.count) {
		add_members(&sums->total, query, table->totals.items);
		set_figures(attach(table, table->totals.items), query, &sums->total);
	}
	order_rows(query, table);
}

static bool add_remainders(const struct query *query, struct table *table,
			   const struct traffic_sums *sums)
{
	for (enum remainder each = 0; each < REMAINDER_COUNT; each++) {
		struct row row = { .kind = ROW_TOTAL,
				   .hash = each + 1,
				   .label.text = remainders[each].label };
		struct row_network *network = attach(table, &row);

		network->explanation = remainders[each].explanation;
		set_figures(network, query, &sums->remainders[each]);
		if (each != REMAINDER_HIDDEN)
			network->figures[TRAFFIC_CONNECTIONS] = value_missing(STATUS_NONE);
		if (!ARRAY_PUSH(&table->totals, row))
			return false;
	}
	return true;
}

static bool share_out_remainder(const struct query *query, struct table *table)
{
	struct traffic_sums sums = { .row_count =
					     lists_whole_users(query) ? table->rows.count : 0 };

	if (!(sums.of_rows = calloc(sums.row_count + 1, sizeof *sums.of_rows)))
		return false;
	for (size_t i = 0; i < query->hosts.count; i++)
		if (selection_takes_host(&query->spec->selection, &query->hosts.items[i].interval))
			add_host(&sums, table, &query->hosts.items[i].interval);
	if (sums.row_count)
		complete_users(query, table, &sums);
	free(sums.of_rows);
	return !table->view->has_remainder || add_remainders(query, table, &sums);
}

/* Ports */

static bool join_ports(const struct query *query, struct table *table, struct row *group)
{
	int_array ports = { 0 };
	struct buffer joined = { 0 };
	bool is_well = true;

	for (size_t i = 0; i < group->member_count && is_well; i++) {
		const struct member *member = &group->members[i];

		if (traffic_status(member_interval(&query->interval, member), member->task) ==
		    STATUS_OK)
			is_well = ports_parse(span_of(text_chars(member->task->texts[TEXT_PORTS])),
					      &ports);
	}
	ports_format(&ports, &joined);
	is_well = is_well && !joined.failed &&
		  (!ports.count ||
		   text_update(&attach(table, group)->ports, buffer_span(&joined)) == 0);
	buffer_free(&joined);
	free(ports.items);
	return is_well;
}

bool table_needs_traffic(const struct query *query, const struct table *table)
{
	proc_file_set files = table->sort->proc_files | where_proc_files(query);

	for (size_t i = 0; i < table->column_count; i++)
		files |= table->columns[i].column->proc_files;
	return files & PROC_FILE(FROM_TCP);
}

static void forget_networks(struct table *table)
{
	while (table->networks.count)
		text_drop(table->networks.items[--table->networks.count].ports);
}

int network_rows_complete(const struct query *query, struct table *table)
{
	const bool has_groups = table->rows.count && table->rows.items->kind == ROW_GROUP;

	forget_networks(table);
	if (!table_needs_traffic(query, table))
		return 0;
	if (!ARRAY_RESERVE(&table->networks,
			   (has_groups ? table->rows.count : 0) + 1 + REMAINDER_COUNT))
		return -ENOMEM;
	for (size_t i = 0; has_groups && i < table->rows.count; i++)
		if (!join_ports(query, table, &table->rows.items[i]))
			return -ENOMEM;
	return share_out_remainder(query, table) ? 0 : -ENOMEM;
}

void network_rows_free(struct table *table)
{
	forget_networks(table);
	free(table->networks.items);
}
