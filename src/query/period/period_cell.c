#include "period_cell.h"

#include <string.h>

enum period_rule period_rule_of(const struct column *column, enum subject subject)
{
	const bool is_use_of_tasks = subject == SUBJECT_TASK && column->total == TOTAL_SUM &&
				     !(column->flags & (COLUMN_OF_PROCESS | COLUMN_OF_JOB));

	if (column->whole.of)
		return PERIOD_MEAN;
	switch (column->unit) {
	case UNIT_BYTE_RATE:
	case UNIT_RATE:
		return PERIOD_RATE;
	case UNIT_PERCENT:
		return is_use_of_tasks ? PERIOD_RATE : PERIOD_MEAN;
	case UNIT_MEMORY:
		return strstr(column->name, "_peak") ? PERIOD_LAST : PERIOD_MEAN;
	case UNIT_GROWTH:
	case UNIT_SHARE:
	case UNIT_RATIO:
		return PERIOD_MEAN;
	default:
		return PERIOD_LAST;
	}
}

enum period_rule period_rule_of_ended(const struct column *column)
{
	if (column->total == TOTAL_MAX && column->unit != UNIT_TEXT)
		return PERIOD_PEAK;
	if (column->total == TOTAL_SAME)
		return PERIOD_SAME;

	const enum period_rule usual = period_rule_of(column, SUBJECT_TASK);
	return usual == PERIOD_LAST && column->total == TOTAL_SUM &&
			       !(column->flags & (COLUMN_OF_HOST | COLUMN_OF_JOB))
		       ? PERIOD_SUM
		       : usual;
}

static bool differs(const struct period_cell *cell, struct value value)
{
	if (!value_is_known(value))
		return value.status == STATUS_NONE || cell->is_known;
	return cell->has_holes || (cell->is_known && (cell->number != value.number ||
						      strcmp(text_chars(cell->text),
							     value.text ? value.text : "") != 0));
}

bool period_cell_add(struct period_cell *cell, enum period_rule rule, struct value value,
		     double weight)
{
	cell->has_changed |= rule == PERIOD_SAME && differs(cell, value);
	if (!value_is_known(value)) {
		cell->status = cell->is_known ? cell->status : value.status;
		cell->has_holes |= value.status != STATUS_NONE;
		return true;
	}
	if (rule == PERIOD_LAST || !cell->is_known)
		cell->status = value.status;
	cell->status = status_worse(cell->status, value.status);
	if (rule == PERIOD_LAST || rule == PERIOD_SAME || (rule == PERIOD_PEAK && !cell->is_known))
		cell->number = value.number;
	else if (rule == PERIOD_PEAK)
		cell->number = MAX(cell->number, value.number);
	else
		cell->number += value.number * (rule == PERIOD_SUM ? 1 : weight);
	cell->weight += weight;
	cell->is_known = true;
	return !value.text || text_update(&cell->text, span_of(value.text)) >= 0;
}

struct value period_cell_value(const struct period_cell *cell, enum period_rule rule,
			       double presence)
{
	struct value value = { cell->number, cell->text ? cell->text->chars : NULL, cell->status };

	if (cell->has_changed)
		return value_missing(STATUS_NONE);
	if (!cell->is_known)
		return value_missing(MAX(cell->status, STATUS_PENDING));
	if (rule == PERIOD_MEAN || rule == PERIOD_RATE)
		value.number = cell->weight > 0 ? cell->number / cell->weight : 0;
	if (rule == PERIOD_RATE)
		value.number *= presence;
	if ((rule == PERIOD_RATE || rule == PERIOD_SUM) && cell->has_holes)
		value.status = status_worse(value.status, STATUS_PARTIAL);
	return value;
}
