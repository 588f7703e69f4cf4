#include "delta_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"

/* Takes steps until one makes a row. Returns that step, with any count left in `keeping`. */
static int take_step(struct delta_reader *reader)
{
	while (reader->steps.rest.length) {
		const uint64_t code = wire_take_number(&reader->steps);
		const enum step step = code & 3;
		const uint64_t count = code >> 2;
		const size_t left = reader->old_count - reader->old_next;

		if (step == STEP_EDIT || step == STEP_ADD)
			return count || (step == STEP_EDIT && !left) ? -EBADMSG : (int)step;
		if (!count || count > left)
			return -EBADMSG;
		if (step == STEP_KEEP) {
			reader->keeping = (size_t)count;
			return STEP_KEEP;
		}
		reader->old_next += (size_t)count;
	}
	reader->keeping = reader->old_count - reader->old_next;
	return reader->values.rest.length ? -EBADMSG : STEP_KEEP;
}

int delta_reader_next(struct delta_reader *reader, struct move *move)
{
	const int step = reader->keeping ? STEP_KEEP : take_step(reader);

	if (step < 0 || (step == STEP_ADD && !*reader->rows_allowed))
		return -EBADMSG;
	if (step == STEP_KEEP && !reader->keeping)
		return 0;
	*move = (struct move){ (enum step)step, reader->old_next };
	reader->keeping -= step == STEP_KEEP;
	reader->old_next += step != STEP_ADD;
	*reader->rows_allowed -= step == STEP_ADD;
	return 1;
}

size_t delta_reader_keep_rest(struct delta_reader *reader)
{
	const size_t count = reader->keeping;

	reader->old_next += count;
	reader->keeping = 0;
	return count;
}

static int set_value(struct delta_reader *reader, size_t slot, char *row)
{
	const struct shape *shape = reader->shape;
	const enum coding coding = slot_coding(&shape->slots[slot]);
	struct bytes *values = &reader->values;

	if (coding == CODING_INTEGER) {
		const uint64_t old = cell_get(shape, slot, row, &(struct omissions){ 0 }).number;

		return cell_set_number(shape, slot, row, wire_take_difference(values, old));
	}
	if (coding == CODING_MOMENT) {
		reader->last_moment = wire_take_difference(values, reader->last_moment);
		return cell_set_number(shape, slot, row, reader->last_moment);
	}

	const struct span bytes = wire_take_bytes(values);
	if (coding == CODING_TEXT)
		return cell_set_text(shape, slot, row, bytes);
	if (bytes.length != sizeof(double))
		return -EBADMSG;
	return cell_set_number(shape, slot, row, wire_load(bytes.at, bytes.length));
}

/* A moment counts from the one before, even where that is of a column that we do not know. */
static void skip_value(struct delta_reader *reader, uint8_t coding)
{
	if (coding & 1)
		wire_take_bytes(&reader->values);
	else if (coding == CODING_MOMENT)
		reader->last_moment = wire_take_difference(&reader->values, reader->last_moment);
	else
		wire_take_number(&reader->values);
}

static int change_cell(struct delta_reader *reader, size_t column, bool clears, char *row)
{
	const struct schema_map_column *foreign =
		reader->schema_map ? &reader->schema_map->columns.items[column] : NULL;

	if (foreign && foreign->slot == SCHEMA_MAP_UNKNOWN) {
		if (!clears)
			skip_value(reader, foreign->coding);
		return 0;
	}

	const size_t slot = foreign ? (size_t)foreign->slot : column;
	if (!clears)
		return set_value(reader, slot, row);
	cell_clear(reader->shape, slot, row);
	return 0;
}

int delta_reader_change(struct delta_reader *reader, char *row)
{
	const size_t count =
		reader->schema_map ? reader->schema_map->columns.count : reader->shape->slot_count;
	size_t next = 0;

	for (uint64_t code; (code = wire_take_number(&reader->steps)) != 0;) {
		const uint64_t distance = code >> 1;

		if (!distance || distance > count - next)
			return -EBADMSG;
		next += (size_t)distance;

		const int result = change_cell(reader, next - 1, code & 1, row);
		if (result < 0)
			return result;
	}
	return reader->steps.overran || reader->values.overran ? -EBADMSG : 0;
}

const char *built_row(const struct built_rows *built, size_t index)
{
	return built->first + index * built->shape->row_size;
}

static char *add_blank(struct built_rows *built)
{
	const size_t size = built->shape->row_size;

	if (built->count == built->capacity)
		built->first = array_grow(built->first, &built->capacity, built->count + 1, size);
	if (built->count == built->capacity)
		return NULL;
	return memset(built->first + built->count++ * size, 0, size);
}

int delta_reader_build(struct delta_reader *reader, struct rows old, struct built_rows *built)
{
	const struct shape *shape = reader->shape;
	struct move move;
	int result;

	*built = (struct built_rows){ .shape = shape };
	reader->old_count = old.count;
	while ((result = delta_reader_next(reader, &move)) > 0) {
		/* Beyond what the model takes, large rows would only use up memory. */
		if (built->count == shape->row_limit && shape->row_limit)
			return -EBADMSG;

		char *row = add_blank(built);
		if (!row)
			return -ENOMEM;
		if (move.step != STEP_ADD)
			cells_copy(shape, row, old.first + move.old * shape->row_size);
		else if (built->count > 1)
			cells_copy(shape, row, row - shape->row_size);
		else
			cells_init(shape, row);
		if (move.step != STEP_KEEP && (result = delta_reader_change(reader, row)) < 0)
			break;
	}
	return result;
}

void built_rows_free(struct built_rows *built)
{
	for (size_t i = 0; i < built->count; i++)
		cells_release(built->shape, built->first + i * built->shape->row_size);
	free(built->first);
	*built = (struct built_rows){ .shape = built->shape };
}
