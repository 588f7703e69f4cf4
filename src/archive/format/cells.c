#include "cells.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "proctop/base/bits.h"
#include "proctop/base/utf8.h"

/* Whatever a slot holds, but for characters. Every member starts at its first byte. */
union content {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	int32_t i32;
	uint64_t u64;
	double real;
	struct text *text;
};

static inline union content load(const struct slot *slot, const char *row)
{
	union content content = { .u64 = 0 };

	/* A copy of a known size needs no call. */
	if (slot->size == sizeof(uint64_t))
		memcpy(&content, row + slot->offset, sizeof(uint64_t));
	else if (slot->size == sizeof(uint8_t))
		content.u8 = (uint8_t)row[slot->offset];
	else if (slot->size)
		memcpy(&content, row + slot->offset, slot->size);
	return content;
}

static void store(const struct slot *slot, char *row, union content content)
{
	memcpy(row + slot->offset, &content, slot->size);
}

static uint64_t load_number(const struct slot *slot, const char *row)
{
	const union content content = load(slot, row);

	switch (slot->size) {
	case sizeof(uint8_t):
		return content.u8;
	case sizeof(uint16_t):
		return content.u16;
	case sizeof(uint32_t):
		return slot->type == SLOT_SIGNED ? (uint64_t)content.i32 : content.u32;
	default:
		return content.u64;
	}
}

static void store_number(const struct slot *slot, char *row, uint64_t number)
{
	union content content = { .u64 = number };

	if (slot->size == sizeof(uint8_t))
		content.u8 = (uint8_t)number;
	else if (slot->size == sizeof(uint16_t))
		content.u16 = (uint16_t)number;
	else if (slot->size == sizeof(uint32_t))
		content.u32 = (uint32_t)number;
	store(slot, row, content);
}

static size_t field_offset(const struct shape *shape, size_t column)
{
	return shape->fields_offset + column * sizeof(uint64_t);
}

static struct cell_value get_field(const struct shape *shape, size_t column, const char *row)
{
	struct cell_value cell = { bits_has((const uint8_t *)row + shape->known.offset, column), 0,
				   NULL };

	if (cell.is_present)
		memcpy(&cell.number, row + field_offset(shape, column), sizeof cell.number);
	return cell;
}

static void set_field(const struct shape *shape, size_t column, char *row, struct cell_value cell)
{
	memcpy(row + field_offset(shape, column), &cell.number, sizeof cell.number);
	bits_put((uint8_t *)row + shape->known.offset, column, cell.is_present);
}

/* A counter that was read before the sample began still holds then: see struct task. */
static bool is_needless(const struct slot *slot, uint64_t read_ns,
			const struct omissions *omissions)
{
	return omissions->drops_old_times && slot->proc_file & ~proc_files_with(OWN_TIME) &&
	       (int64_t)read_ns <= omissions->sample_ns;
}

static struct cell_value text_cell(const char *text)
{
	return (struct cell_value){ text != NULL, 0, text };
}

struct cell_value cell_get(const struct shape *shape, size_t column, const char *row,
			   const struct omissions *omissions)
{
	const struct slot *slot = &shape->slots[column];

	if (slot->type == SLOT_FIELD)
		return get_field(shape, column, row);
	if (slot->type == SLOT_CHARS)
		return text_cell(row[slot->offset] ? row + slot->offset : NULL);
	if (slot->type == SLOT_TEXT)
		return text_cell(load(slot, row).text ? load(slot, row).text->chars : NULL);

	uint64_t number = load_number(slot, row);
	if (slot->type == SLOT_WHOLE)
		number = (uint64_t)CLAMP(load(slot, row).real, 0, 0x1p63);
	if (slot->type == SLOT_CHOICE) {
		if (slot->proc_file & omissions->unrecorded && number == STATUS_PENDING)
			number = STATUS_UNRECORDED;
		return text_cell(number < slot->choices->count ? slot->choices->names[number]
							       : NULL);
	}
	if (slot->type == SLOT_MOMENT && is_needless(slot, number, omissions))
		number = 0;
	return (struct cell_value){ number != 0, number, NULL };
}

/* Most fields are in neither row, so this goes by the bytes of `known`. */
static size_t skip_alike_fields(const struct shape *shape, size_t column, const char *a,
				const char *b)
{
	const uint8_t *known = (const uint8_t *)a + shape->known.offset;
	const uint8_t *other = (const uint8_t *)b + shape->known.offset;

	for (; column < shape->field_count; column = (column | 7) + 1) {
		const size_t byte = column / 8;
		const unsigned in_both = known[byte] & other[byte];

		for (unsigned left = (known[byte] | other[byte]) & 0xFFU << column % 8; left;
		     left &= left - 1) {
			const size_t field = byte * 8 + (size_t)__builtin_ctz(left);
			const size_t offset = field_offset(shape, field);

			if (field >= shape->field_count)
				break;
			if (!(in_both >> field % 8 & 1) ||
			    memcmp(a + offset, b + offset, sizeof(uint64_t)) != 0)
				return field;
		}
	}
	return shape->field_count;
}

size_t cells_skip_alike(const struct shape *shape, size_t column, const char *a, const char *b)
{
	if (column < shape->field_count &&
	    (column = skip_alike_fields(shape, column, a, b)) < shape->field_count)
		return column;
	if (shape->skip_alike)
		return shape->skip_alike(column, a, b);
	for (; column < shape->slot_count; column++) {
		const struct slot *slot = &shape->slots[column];

		if (slot->type == SLOT_CHARS || load(slot, a).u64 != load(slot, b).u64)
			break;
	}
	return column;
}

bool cells_equal(struct cell_value a, struct cell_value b)
{
	return a.is_present == b.is_present && a.number == b.number &&
	       (a.text == b.text || (a.text && b.text && strcmp(a.text, b.text) == 0));
}

void cell_clear(const struct shape *shape, size_t column, char *row)
{
	const struct slot *slot = &shape->slots[column];

	if (slot->type == SLOT_TEXT)
		text_drop(load(slot, row).text);
	if (slot->type == SLOT_FIELD)
		set_field(shape, column, row, (struct cell_value){ .is_present = false });
	else if (slot->type == SLOT_CHOICE)
		store_number(slot, row, (uint64_t)MAX(slot->choices->fallback, 0));
	else
		memset(row + slot->offset, 0, slot->size);
}

int cell_set_number(const struct shape *shape, size_t column, char *row, uint64_t number)
{
	const struct slot *slot = &shape->slots[column];
	const union content content = { .u64 = number };

	if ((slot->type == SLOT_FLAG && number > 1) ||
	    (slot->type == SLOT_MOMENT && number > INT64_MAX) ||
	    (slot->type == SLOT_REAL && !isfinite(content.real)))
		return -EBADMSG;
	if (slot->type == SLOT_FIELD)
		set_field(shape, column, row, (struct cell_value){ true, number, NULL });
	else if (slot->type == SLOT_WHOLE)
		store(slot, row, (union content){ .real = (double)number });
	else
		store_number(slot, row, number);
	return 0;
}

static int set_choice(const struct slot *slot, char *row, struct span name)
{
	int choice = slot->choices->fallback;

	for (size_t i = 0; i < slot->choices->count; i++)
		if (span_is(name, slot->choices->names[i]))
			choice = (int)i;
	if (choice < 0)
		return -EBADMSG;
	store_number(slot, row, (uint64_t)choice);
	return 0;
}

int cell_set_text(const struct shape *shape, size_t column, char *row, struct span text)
{
	const struct slot *slot = &shape->slots[column];

	if (slot->type == SLOT_CHOICE)
		return set_choice(slot, row, text);
	cell_clear(shape, column, row);
	if (slot->type == SLOT_CHARS) {
		utf8_clean(text, row + slot->offset, slot->size);
		return 0;
	}

	const union content content = { .text = text_new(text) };
	store(slot, row, content);
	return content.text ? 0 : -ENOMEM;
}

void cells_init(const struct shape *shape, char *row)
{
	for (size_t column = 0; column < shape->slot_count; column++)
		cell_clear(shape, column, row);
}

void cells_copy(const struct shape *shape, char *row, const char *model)
{
	for (size_t column = 0; column < shape->slot_count; column++) {
		const struct slot *slot = &shape->slots[column];

		if (slot->type == SLOT_FIELD)
			set_field(shape, column, row, get_field(shape, column, model));
		else
			memcpy(row + slot->offset, model + slot->offset, slot->size);
		if (slot->type == SLOT_TEXT)
			text_hold(load(slot, row).text);
	}
}

void cells_release(const struct shape *shape, char *row)
{
	for (size_t column = 0; column < shape->slot_count; column++)
		if (shape->slots[column].type == SLOT_TEXT)
			cell_clear(shape, column, row);
}

bool cells_all_equal(const struct shape *shape, const char *a, const char *b,
		     const struct omissions *omissions)
{
	for (size_t column = 0;
	     (column = cells_skip_alike(shape, column, a, b)) < shape->slot_count; column++)
		if (!cells_equal(cell_get(shape, column, a, omissions),
				 cell_get(shape, column, b, omissions)))
			return false;
	return true;
}
