#include "proctop/query/conditions.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/clock.h"
#include "proctop/base/quantity.h"
#include "proctop/base/search.h"

#define ORDERING_UNEQUAL (ORDERING_LESS | ORDERING_GREATER)

struct comparator {
	const char *sign;
	unsigned passing;
	bool takes_part;
};

/* Each comes before those that begin it. */
static const struct comparator comparators[] = {
	{ ">=", ORDERING_GREATER | ORDERING_EQUAL, false },
	{ "=>", ORDERING_GREATER | ORDERING_EQUAL, false },
	{ "\u2265", ORDERING_GREATER | ORDERING_EQUAL, false },
	{ "<=", ORDERING_LESS | ORDERING_EQUAL, false },
	{ "=<", ORDERING_LESS | ORDERING_EQUAL, false },
	{ "\u2264", ORDERING_LESS | ORDERING_EQUAL, false },
	{ "!=", ORDERING_UNEQUAL, false },
	{ "<>", ORDERING_UNEQUAL, false },
	{ "\u2260", ORDERING_UNEQUAL, false },
	{ "!~", ORDERING_UNEQUAL, true },
	{ "=~", ORDERING_EQUAL, true },
	{ "~", ORDERING_EQUAL, true },
	{ "==", ORDERING_EQUAL, false },
	{ "=", ORDERING_EQUAL, false },
	{ ">", ORDERING_GREATER, false },
	{ "<", ORDERING_LESS, false },
};

static const struct {
	const char *word;
	enum condition_joint joint;
} joints[] = {
	{ " and ", JOINT_AND }, { "&&", JOINT_AND }, { "&", JOINT_AND }, { ",", JOINT_AND },
	{ " or ", JOINT_OR },	{ "||", JOINT_OR },  { ";", JOINT_END },
};

/* These two look at the start of the text, and take what they find there. */
static const struct comparator *take_comparator(struct span *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(comparators); i++)
		if (span_strip_prefix(text, comparators[i].sign))
			return &comparators[i];
	return NULL;
}

static bool take_joint(struct span *text, enum condition_joint *joint)
{
	for (size_t i = 0; i < ARRAY_SIZE(joints); i++) {
		const size_t length = MIN(strlen(joints[i].word), text->length);

		if (span_is_any_case((struct span){ text->at, length }, joints[i].word)) {
			*text = span_after(*text, length);
			*joint = joints[i].joint;
			return true;
		}
	}
	return false;
}

static bool begins_condition(struct span text)
{
	enum condition_joint joint;

	for (; text.length && !take_joint(&text, &joint); text = span_after(text, 1))
		if (take_comparator(&text))
			return true;
	return false;
}

/* The name of an event may hold a sign itself: cpu/event=0x3c/. */
static int take_column(const struct catalog *catalog, enum subject subject, struct span *rest,
		       struct condition *condition, struct error *error)
{
	struct nearest nearest = { .typed = { NULL, 0 } };
	const struct column *column;

	for (size_t length = 1; length < rest->length; length++) {
		const struct span name = span_trim_typed((struct span){ rest->at, length });
		struct span after = span_after(*rest, length);
		const struct comparator *comparator = take_comparator(&after);

		if (comparator && (column = catalog_find(catalog, subject, name))) {
			*condition = (struct condition){ column, comparator->passing,
							 .takes_part = comparator->takes_part };
			*rest = span_trim_typed(after);
			return 0;
		}
		if (comparator && !nearest.typed.at)
			nearest.typed = name;
	}
	if (!nearest.typed.at)
		return error_set(error,
				 "'%.*s' is not a condition; write one such as 'pss>1G', which a "
				 "shell needs in quotes",
				 SPAN_ARG(*rest));
	for (size_t i = 0; (column = catalog_column(catalog, subject, i)); i++)
		nearest_offer(&nearest, column->name);
	return nearest_error(&nearest, "column", "see --list-columns for those of this view",
			     error);
}

/* Outside quotes a value ends at a joint, if a condition follows: "1,5G" is one value. */
static int take_value(struct span *rest, struct condition *condition, struct error *error)
{
	const bool is_quoted = rest->length && (rest->at[0] == '"' || rest->at[0] == '\'');
	struct span value = *rest;

	condition->joint = JOINT_END;
	if (is_quoted) {
		*rest = span_after(*rest, 1);
		if (!span_has(*rest, value.at[0]))
			return error_set(error, "the quote in %.*s is not closed", SPAN_ARG(value));
		value = span_cut(rest, value.at[0]);
	}

	struct span bare = { rest->at, 0 };
	for (; rest->length; *rest = span_after(*rest, 1), bare.length++) {
		struct span after = *rest;
		enum condition_joint joint;

		if (take_joint(&after, &joint) && begins_condition(after)) {
			condition->joint = joint;
			*rest = span_trim_typed(after);
			break;
		}
	}
	bare = span_trim_typed(bare);
	if (is_quoted && bare.length)
		return error_set(error, "'%.*s' follows the quotes; join conditions with and",
				 SPAN_ARG(bare));
	if (!is_quoted && !bare.length)
		return error_set(error, "nothing to compare %s with; an empty text is \"\"",
				 condition->column->name);
	span_copy(is_quoted ? value : bare, condition->text, sizeof condition->text);
	return 0;
}

static int parse_magnitude(struct span text, enum unit unit, double *number, struct error *error)
{
	int64_t duration_ns = 0;
	uint64_t bytes = 0;
	int result;

	if (unit == UNIT_BYTE_RATE || unit == UNIT_GROWTH || unit == UNIT_RATE)
		span_strip_suffix(&text, "/s");
	if (unit == UNIT_PERCENT || unit == UNIT_SHARE)
		span_strip_suffix(&text, "%");
	switch (unit) {
	case UNIT_MEMORY:
	case UNIT_BYTES:
	case UNIT_BYTE_RATE:
	case UNIT_GROWTH:
		result = quantity_parse_size(text, &bytes, error);
		*number = (double)bytes;
		return result;
	case UNIT_SECONDS:
	case UNIT_CPU_TIME:
		result = quantity_parse_duration(text, &duration_ns, error);
		*number = seconds(duration_ns);
		return result;
	default:
		return quantity_parse_number(text, number, error);
	}
}

static int parse_number(const char *typed, enum unit unit, double *number, struct error *error)
{
	struct span text = span_of(typed);
	const bool is_negative =
		span_strip_prefix(&text, "-") || span_strip_prefix(&text, "\u2212");

	if (!is_negative)
		span_strip_prefix(&text, "+");
	if (parse_magnitude(text, unit, number, error) < 0)
		return -EINVAL;
	*number = is_negative ? -*number : *number;
	return 0;
}

/* Where each row has its own unit, the value must do for some unit. */
static int check_value(struct condition *condition, struct error *error)
{
	const struct column *column = condition->column;
	const bool is_ordering =
		condition->passing != ORDERING_EQUAL && condition->passing != ORDERING_UNEQUAL;

	if (column->unit == UNIT_TEXT)
		return is_ordering
			       ? error_set(error,
					   "the column %s is text: compare it with =, !=, ~ or !~",
					   column->name)
			       : 0;
	if (condition->takes_part)
		return error_set(error, "the column %s is a number: compare it with <, >, = or !=",
				 column->name);
	for (enum unit unit = UNIT_INTEGER;
	     column->flags & COLUMN_UNIT_OF_ROW && unit <= UNIT_SECONDS; unit++)
		if (parse_number(condition->text, unit, &condition->number, error) == 0)
			return 0;
	if (parse_number(condition->text, column->unit, &condition->number, error) == 0)
		return 0;
	if (begins_condition(span_of(condition->text)))
		return error_set(error,
				 "'%s' is not one value; join conditions with and, or with or",
				 condition->text);
	return error_prefix(error, "%s", column->name);
}

int conditions_parse(const struct catalog *catalog, enum subject subject, const char *text,
		     struct conditions *conditions, struct error *error)
{
	struct span rest = span_trim_typed(span_of(text));

	conditions->count = 0;
	if (rest.length >= CONDITIONS_SIZE)
		return error_set(error, "the conditions are longer than %d bytes",
				 CONDITIONS_SIZE - 1);
	for (; rest.length; conditions->count++) {
		struct condition *condition = &conditions->items[conditions->count];

		if (conditions->count == CONDITION_LIMIT)
			return error_set(error, "there are more than %d conditions",
					 CONDITION_LIMIT);
		if (take_column(catalog, subject, &rest, condition, error) < 0 ||
		    take_value(&rest, condition, error) < 0 || check_value(condition, error) < 0)
			return -EINVAL;
	}
	return 0;
}

static bool is_one_of(const char *text, const char *alternatives)
{
	struct span rest = span_of(alternatives);

	do {
		if (span_is_any_case(span_trim_typed(span_cut(&rest, '|')), text))
			return true;
	} while (rest.length);
	return false;
}

static enum truth judge_text(const struct condition *condition, const char *text)
{
	const bool is_equal = condition->takes_part ? search_alternatives(text, condition->text)
						    : is_one_of(text, condition->text);

	return condition->passing & (is_equal ? ORDERING_EQUAL : ORDERING_UNEQUAL) ? TRUTH_YES
										   : TRUTH_NO;
}

static enum truth judge_number(const struct condition *condition, const struct row *row,
			       struct value value)
{
	double typed = condition->number;
	struct error ignored;

	if (condition->column->flags & COLUMN_UNIT_OF_ROW && row->label_column &&
	    parse_number(condition->text, row->label_column->unit, &typed, &ignored) < 0)
		return TRUTH_NO;

	unsigned possible = 1U << (COMPARE(value.number, typed) + 1);
	/* A partial value is a lower bound: the whole may be anything above it. */
	if (value.status == STATUS_PARTIAL)
		possible |= (possible << 1 | possible << 2) & (ORDERING_EQUAL | ORDERING_GREATER);
	if (!(possible & condition->passing))
		return TRUTH_NO;
	return possible & ~condition->passing ? TRUTH_UNKNOWN : TRUTH_YES;
}

static enum truth judge_value(const struct condition *condition, const struct row *row,
			      struct value value)
{
	if (!value_is_known(value) && value.status != STATUS_NONE)
		return TRUTH_UNKNOWN;
	if (condition->column->unit == UNIT_TEXT)
		return judge_text(condition, value.text ? value.text : "");
	return value.status == STATUS_NONE ? TRUTH_NO : judge_number(condition, row, value);
}

/* A group has no state or PID of its own, so it passes if one of its members does. */
static enum truth judge_row(const struct condition *condition, const struct interval *interval,
			    const struct row *row)
{
	const struct column *column = condition->column;
	const struct value value = row->frozen ? row->frozen->value(row->frozen, column)
					       : column_value(column, interval, row);
	enum truth truth = TRUTH_NO;

	if (row->kind != ROW_GROUP || row->frozen || value.status != STATUS_NONE ||
	    (column->total != TOTAL_NONE && column->total != TOTAL_SAME))
		return judge_value(condition, row, value);
	for (size_t i = 0; i < row->member_count && truth != TRUTH_YES; i++) {
		const struct row member = { row->members[i].task ? ROW_PROCESS : ROW_ENTITY,
					    &row->members[i], .member_count = 1 };
		const enum truth own =
			judge_value(condition, &member, column_value(column, interval, &member));

		truth = MAX(truth, own);
	}
	return truth;
}

enum truth conditions_judge(const struct conditions *conditions, const struct interval *interval,
			    const struct row *row, const struct column **doubt)
{
	enum truth all = TRUTH_YES;
	enum truth any = TRUTH_NO;
	enum truth run = TRUTH_YES; /* of conditions that "and" joins */

	for (size_t i = 0; i < conditions->count; i++) {
		const struct condition *condition = &conditions->items[i];
		const enum truth own = judge_row(condition, interval, row);

		if (own == TRUTH_UNKNOWN)
			*doubt = condition->column;
		run = MIN(run, own);
		if (condition->joint >= JOINT_OR) {
			any = MAX(any, run);
			run = TRUTH_YES;
		}
		if (condition->joint == JOINT_END) {
			all = MIN(all, any);
			any = TRUTH_NO;
		}
	}
	return all;
}
