#include "body_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "cells.h"
#include "task_reader.h"

struct assembly {
	const struct snapshot *base;
	const struct snapshot *earlier;
	struct snapshot *made;
	struct lists_row lists;
	struct delta_reader readers[TABLE_COUNT];
	bool is_changed[TABLE_COUNT];
	struct built_rows built[TABLE_COUNT];
};

/* TABLE_COUNT or more for one that is not known. */
static uint64_t own_table(const struct schema_map *schema_map, uint64_t number)
{
	for (size_t i = 0; schema_map && i < TABLE_COUNT; i++)
		if (schema_map->tables[i].is_present && schema_map->tables[i].number == number)
			return i;
	return schema_map ? TABLE_COUNT : number;
}

static int find_sections(struct assembly *work, struct body_source *source, struct span changes)
{
	struct bytes in = { .rest = changes };

	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		work->readers[table] = (struct delta_reader){
			.shape = schema_shape(table),
			.schema_map =
				source->schema_map ? &source->schema_map->tables[table] : NULL,
			.rows_allowed = &source->rows_allowed,
		};
	while (in.rest.length) {
		const uint64_t table = own_table(source->schema_map, wire_take_number(&in));
		const struct span steps = wire_take_bytes(&in);
		const struct span values = wire_take_bytes(&in);

		if (table >= TABLE_COUNT)
			continue;
		if (work->is_changed[table])
			return -EBADMSG;
		work->is_changed[table] = true;
		work->readers[table].steps.rest = steps;
		work->readers[table].values.rest = values;
	}
	return in.overran ? -EBADMSG : 0;
}

static int build(struct assembly *work, enum table_id table)
{
	return delta_reader_build(&work->readers[table], schema_rows(work->base, table),
				  &work->built[table]);
}

/* Copies what was built into rows of the model, which are all zeros. */
static size_t copy_out(const struct built_rows *built, char *first)
{
	for (size_t i = 0; i < built->count; i++)
		cells_copy(built->shape, first + i * built->shape->row_size, built_row(built, i));
	return built->count;
}

static int read_node(struct assembly *work)
{
	const struct lists_row old = schema_lists_row(work->base);
	const struct snapshot *made = work->made;
	int result = build(work, TABLE_NODE);

	if (result == 0)
		result = delta_reader_build(&work->readers[TABLE_LISTS],
					    (struct rows){ (const char *)&old, work->base != NULL },
					    &work->built[TABLE_LISTS]);
	if (result < 0)
		return result;
	copy_out(&work->built[TABLE_LISTS], (char *)&work->lists);
	if (copy_out(&work->built[TABLE_NODE], (char *)work->made) != 1)
		return -EBADMSG;
	/* So that no difference of two times overflows. */
	return made->time_ns < 0 || made->wall_ns < 0 || made->boot_ns < 0 ||
			       made->unfinished_ns < 0
		       ? -EBADMSG
		       : 0;
}

static int read_users(struct assembly *work)
{
	struct user_list *old = work->base ? work->base->users : NULL;

	if (!work->is_changed[TABLE_USERS]) {
		work->made->users = user_list_hold(old);
		return 0;
	}

	const int result = build(work, TABLE_USERS);
	if (result < 0)
		return result;

	struct user_list *list = work->made->users = user_list_new(work->built[TABLE_USERS].count);
	if (!list)
		return -ENOMEM;
	list->count = copy_out(&work->built[TABLE_USERS], (char *)list->users);
	return 0;
}

static int read_entities(struct assembly *work, enum list_id id)
{
	const enum table_id table = TABLE_ENTITIES + (enum table_id)id;
	const struct list_head *head = &work->lists.items[id];
	struct entity_list *old = work->base ? work->base->lists[id] : NULL;

	if (!head->is_listed)
		return 0;
	if (old && !work->is_changed[table] && old->status == head->status &&
	    old->read_ns == head->read_ns) {
		work->made->lists[id] = entity_list_hold(old);
		return 0;
	}

	const int result = build(work, table);
	if (result < 0)
		return result;

	struct entity_list *list = work->made->lists[id] = entity_list_new();
	const size_t count = work->built[table].count;
	if (!list || !(list->all.items = calloc(count + 1, sizeof *list->all.items)))
		return -ENOMEM;
	list->status = head->status;
	list->read_ns = head->read_ns;
	list->all.count = list->all.capacity =
		copy_out(&work->built[table], (char *)list->all.items);
	return 0;
}

static bool has_the_events(const struct snapshot *snapshot, const struct assembly *work)
{
	const struct built_rows *built = &work->built[TABLE_EVENTS];
	const struct event_list *list =
		snapshot && snapshot->counters ? snapshot->counters->events : NULL;
	bool is_same =
		list && list->count == built->count && list->hardware == work->lists.hardware;

	for (size_t i = 0; is_same && i < built->count; i++)
		is_same = cells_all_equal(built->shape, (const char *)&list->events[i],
					  built_row(built, i), &(struct omissions){ 0 });
	return is_same;
}

/* The same events stay the same list, which is how counts are known to be comparable. */
static struct event_list *make_events(const struct assembly *work)
{
	const struct snapshot *last = work->base ? work->base : work->earlier;

	if (has_the_events(last, work))
		return event_list_hold(last->counters->events);

	struct event_list *list = event_list_new();
	if (list) {
		list->hardware = work->lists.hardware;
		list->count = copy_out(&work->built[TABLE_EVENTS], (char *)list->events);
	}
	return list;
}

static int make_counters(struct assembly *work)
{
	const struct built_rows *readings = &work->built[TABLE_READINGS];
	struct event_list *events = make_events(work);
	struct counter_readings *all =
		events ? counter_readings_new(events, readings->count) : NULL;

	event_list_drop(events);
	if (!(work->made->counters = all))
		return -ENOMEM;
	for (size_t i = 0; i < readings->count; i++) {
		struct counter_reading one = { .counts = NULL };

		cells_copy(readings->shape, (char *)&one, built_row(readings, i));
		counter_readings_add(all, one.what, one.opened_ns, one.read_ns);
		cells_release(readings->shape, (char *)&one);
	}
	copy_out(&work->built[TABLE_COUNTS], (char *)all->counts);
	return 0;
}

static int read_counters(struct assembly *work)
{
	const struct counter_readings *old = work->base ? work->base->counters : NULL;
	const struct rows old_counts = { old ? (const char *)old->counts : NULL,
					 old ? old->count * old->events->count : 0 };
	struct built_rows *built = work->built;

	if (!work->lists.has_counters)
		return 0;

	int result = build(work, TABLE_EVENTS);
	if (result == 0)
		result = build(work, TABLE_READINGS);
	if (result == 0)
		result = delta_reader_build(&work->readers[TABLE_COUNTS], old_counts,
					    &built[TABLE_COUNTS]);
	if (result < 0)
		return result;
	if (built[TABLE_COUNTS].count != built[TABLE_READINGS].count * built[TABLE_EVENTS].count)
		return -EBADMSG;
	return make_counters(work);
}

static int read_tables(struct assembly *work)
{
	int result = read_node(work);

	if (result == 0)
		result = tasks_read(&work->readers[TABLE_TASKS], work->base, work->earlier,
				    work->made);
	if (result == 0)
		result = ended_read(&work->readers[TABLE_ENDED], work->base, work->made);
	if (result == 0)
		result = read_users(work);
	if (result == 0)
		result = read_counters(work);
	for (enum list_id id = 0; id < LIST_COUNT && result == 0; id++)
		result = read_entities(work, id);
	return result;
}

int body_read(struct body_source *source, struct span changes, struct snapshot **snapshot)
{
	struct assembly work = { source->base, source->earlier, .made = snapshot_new() };
	int result = work.made ? find_sections(&work, source, changes) : -ENOMEM;

	if (result == 0)
		result = read_tables(&work);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		built_rows_free(&work.built[i]);
	if (result < 0)
		snapshot_drop(work.made);
	else
		*snapshot = work.made;
	return result;
}
