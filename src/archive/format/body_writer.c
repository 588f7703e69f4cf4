#include "body_writer.h"

#include "proctop/model/task_prefetch.h"
#include "wire.h"

/* The changes to one table. Steps repeat and values do not, so they compress better apart. */
struct section {
	enum table_id table;
	const struct shape *shape;
	const struct omissions *omissions;
	struct buffer steps;
	struct buffer values;
	enum step run_step; /* keeping or dropping, not yet written */
	size_t run_length;
	const char *last_row; /* of the new table */
	uint64_t last_moment;
	size_t added;
};

struct body {
	const struct snapshot *base;
	const struct snapshot *target;
	const struct omissions *omissions;
	struct buffer *out;
	size_t added;
};

void body_write_schema(struct buffer *out)
{
	wire_put_number(out, TABLE_COUNT);
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		const struct shape *shape = schema_shape(table);

		wire_put_bytes(out, span_of(shape->name));
		wire_put_number(out, shape->slot_count);
		for (size_t i = 0; i < shape->slot_count; i++) {
			wire_put_bytes(out, span_of(shape->slots[i].name));
			wire_put_bytes(out, span_of(shape->slots[i].unit));
			wire_put_number(out, slot_coding(&shape->slots[i]));
		}
	}
}

static struct section open_section(const struct body *body, enum table_id table)
{
	return (struct section){ table, schema_shape(table), .omissions = body->omissions };
}

static void end_run(struct section *section)
{
	if (section->run_length)
		wire_put_number(&section->steps,
				(uint64_t)section->run_length << 2 | section->run_step);
	section->run_length = 0;
}

static void close_section(struct body *body, struct section *section)
{
	/* Rows after the last step are kept. */
	if (section->run_step == STEP_DROP)
		end_run(section);
	if (section->steps.length) {
		wire_put_number(body->out, section->table);
		wire_put_bytes(body->out, buffer_span(&section->steps));
		wire_put_bytes(body->out, buffer_span(&section->values));
	}
	body->out->failed |= section->steps.failed || section->values.failed;
	body->added += section->added;
	buffer_free(&section->steps);
	buffer_free(&section->values);
}

static void extend_run(struct section *section, enum step step, size_t count)
{
	if (section->run_step != step)
		end_run(section);
	section->run_step = step;
	section->run_length += count;
}

static void put_value(struct section *section, size_t column, struct cell_value old,
		      struct cell_value cell)
{
	char real[sizeof(double)];

	switch (slot_coding(&section->shape->slots[column])) {
	case CODING_INTEGER:
		wire_put_difference(&section->values, old.number, cell.number);
		break;
	case CODING_MOMENT:
		wire_put_difference(&section->values, section->last_moment, cell.number);
		section->last_moment = cell.number;
		break;
	case CODING_REAL:
		wire_store(real, sizeof real, cell.number);
		wire_put_bytes(&section->values, (struct span){ real, sizeof real });
		break;
	case CODING_TEXT:
		wire_put_bytes(&section->values, span_of(cell.text));
		break;
	}
}

static void put_step(struct section *section, enum step step)
{
	end_run(section);
	wire_put_number(&section->steps, step);
}

/* `model` is NULL for the first row of all. An edit that changes nothing keeps the row. */
static void put_row(struct section *section, enum step step, const char *model, const char *row)
{
	const struct shape *shape = section->shape;
	size_t next = 0;

	if (step == STEP_ADD)
		put_step(section, step);
	for (size_t column = 0; column < shape->slot_count; column++) {
		if (model &&
		    (column = cells_skip_alike(shape, column, model, row)) == shape->slot_count)
			break;

		const struct cell_value cell = cell_get(shape, column, row, section->omissions);
		const struct cell_value old =
			model ? cell_get(shape, column, model, section->omissions)
			      : (struct cell_value){ .is_present = false };

		if (cells_equal(old, cell))
			continue;
		if (step == STEP_EDIT && !next)
			put_step(section, step);
		wire_put_number(&section->steps, (column + 1 - next) << 1 | !cell.is_present);
		if (cell.is_present)
			put_value(section, column, old, cell);
		next = column + 1;
	}
	if (step == STEP_EDIT && !next)
		extend_run(section, STEP_KEEP, 1);
	else
		wire_put_number(&section->steps, 0);
}

/* Takes the next row of the old table, of the new one, or of both; the other is NULL. */
static void put_pair(struct section *section, const char *old, const char *row)
{
	if (!row) {
		extend_run(section, STEP_DROP, 1);
		return;
	}
	if (!old)
		put_row(section, STEP_ADD, section->last_row, row);
	else if (old == row)
		extend_run(section, STEP_KEEP, 1);
	else
		put_row(section, STEP_EDIT, old, row);
	section->added += !old;
	section->last_row = row;
}

static const char *row_at(const struct section *section, struct rows rows, size_t index)
{
	return index < rows.count ? rows.first + index * section->shape->row_size : NULL;
}

static void put_rows(struct section *section, struct rows old, struct rows rows)
{
	for (size_t i = 0; i < MAX(old.count, rows.count); i++)
		put_pair(section, row_at(section, old, i), row_at(section, rows, i));
}

static void write_rows(struct body *body, enum table_id table, struct rows old, struct rows rows)
{
	struct section section = open_section(body, table);

	put_rows(&section, old, rows);
	close_section(body, &section);
}

static void write_table(struct body *body, enum table_id table)
{
	write_rows(body, table, schema_rows(body->base, table), schema_rows(body->target, table));
}

/* Walks two lists of tasks in step. */
struct pairing {
	const struct task_list *lists[2];
	size_t next[2];
	const struct task *old;
	const struct task *task;
};

static const struct task *peek(const struct pairing *pairing, size_t side)
{
	const struct task_list *list = pairing->lists[side];

	return list && pairing->next[side] < list->count ? list->tasks[pairing->next[side]] : NULL;
}

static bool next_pair(struct pairing *pairing)
{
	const struct task *old = peek(pairing, 0);
	const struct task *task = peek(pairing, 1);
	int order = 0;

	if (old && task && old != task)
		order = old->id.pid != task->id.pid ? COMPARE(old->id.pid, task->id.pid)
						    : COMPARE(old->id.tid, task->id.tid);
	pairing->old = order <= 0 ? old : NULL;
	pairing->task = order >= 0 ? task : NULL;
	pairing->next[0] += pairing->old != NULL;
	pairing->next[1] += pairing->task != NULL;
	return old || task;
}

/* Passes over the records that both lists share, without touching them. */
static void keep_shared(struct section *section, struct pairing *pairing)
{
	const size_t first = pairing->next[1];

	if (!pairing->lists[1] || !pairing->lists[1]->has_no_threads)
		return;
	for (; peek(pairing, 1) && peek(pairing, 0) == peek(pairing, 1); pairing->next[1]++)
		pairing->next[0]++;
	if (pairing->next[1] == first)
		return;
	extend_run(section, STEP_KEEP, pairing->next[1] - first);
	section->last_row = (const char *)pairing->lists[1]->tasks[pairing->next[1] - 1];
}

/* Each process is followed by its threads. */
static void write_tasks(struct body *body)
{
	struct section section = open_section(body, TABLE_TASKS);
	struct pairing each = { .lists = { body->base ? body->base->processes : NULL,
					   body->target->processes } };

	for (keep_shared(&section, &each); next_pair(&each); keep_shared(&section, &each)) {
		struct pairing threads = { .lists = { each.old ? each.old->threads : NULL,
						      each.task ? each.task->threads : NULL } };

		task_prefetch_changed(each.lists[0], each.next[0], each.lists[1], each.next[1]);
		put_pair(&section, (const char *)each.old, (const char *)each.task);
		while (next_pair(&threads))
			put_pair(&section, (const char *)threads.old, (const char *)threads.task);
	}
	close_section(body, &section);
}

/* Each sample has rows of its own, which are more like each other than like those before. */
static void write_ended(struct body *body)
{
	struct section section = open_section(body, TABLE_ENDED);
	const struct task_list *old = body->base ? body->base->ended : NULL;
	const struct task_list *ended = body->target->ended;
	const size_t old_count = old ? old->count : 0;
	const size_t count = ended ? ended->count : 0;

	if (old == ended)
		return;
	if (old_count && count) /* this spares the first row its statuses */
		put_pair(&section, (const char *)old->tasks[0], (const char *)ended->tasks[0]);
	for (size_t i = count > 0; i < old_count; i++)
		put_pair(&section, (const char *)old->tasks[i], NULL);
	for (size_t i = old_count > 0; i < count; i++)
		put_pair(&section, NULL, (const char *)ended->tasks[i]);
	close_section(body, &section);
}

static const struct counter_reading *reading_at(const struct counter_readings *all, size_t index)
{
	return all && index < all->count ? &all->readings[index] : NULL;
}

static struct rows counts_of(const struct counter_readings *all, const struct counter_reading *one)
{
	return one ? (struct rows){ (const char *)one->counts, all->events->count }
		   : (struct rows){ NULL, 0 };
}

static void write_counters(struct body *body)
{
	const struct counter_readings *old_all = body->base ? body->base->counters : NULL;
	const struct counter_readings *all = body->target->counters;
	struct section readings = open_section(body, TABLE_READINGS);
	struct section counts = open_section(body, TABLE_COUNTS);

	for (size_t i = 0, j = 0; reading_at(old_all, i) || reading_at(all, j);) {
		const struct counter_reading *old = reading_at(old_all, i);
		const struct counter_reading *now = reading_at(all, j);
		const int order = old && now ? counted_compare(&old->what, &now->what) : 0;

		old = order <= 0 ? old : NULL;
		now = order >= 0 ? now : NULL;
		put_pair(&readings, (const char *)old, (const char *)now);
		put_rows(&counts, counts_of(old_all, old), counts_of(all, now));
		i += old != NULL;
		j += now != NULL;
	}
	close_section(body, &readings);
	close_section(body, &counts);
}

size_t body_write_changes(const struct snapshot *base, const struct snapshot *target,
			  const struct omissions *omissions, struct buffer *out)
{
	struct body body = { base, target, omissions, out, 0 };
	const struct lists_row old_lists = schema_lists_row(base);
	const struct lists_row lists = schema_lists_row(target);

	write_table(&body, TABLE_NODE);
	write_rows(&body, TABLE_LISTS, (struct rows){ (const char *)&old_lists, base != NULL },
		   (struct rows){ (const char *)&lists, 1 });
	write_tasks(&body);
	write_ended(&body);
	write_table(&body, TABLE_USERS);
	write_table(&body, TABLE_EVENTS);
	write_counters(&body);
	for (enum table_id table = TABLE_ENTITIES; table < TABLE_COUNT; table++)
		write_table(&body, table);
	return body.added;
}
