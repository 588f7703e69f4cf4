#include "proctop/base/quantity.h"

#include <math.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LARGEST 1e18

struct unit_names {
	const char *names;
	int64_t factor; /* 0 for a unit that has no fixed length */
};

struct quantity_kind {
	const char *noun;
	const char *examples;
	const struct unit_names *units;
	int64_t usual_factor; /* of a number that has no unit */
	bool adds_up;	      /* as in "1h30m" */
};

static const struct unit_names time_units[] = {
	{ "us,usec,microsecond,microseconds", NS_PER_MS / 1000 },
	{ "ms,msec,msecs,millisecond,milliseconds", NS_PER_MS },
	{ "s,sec,secs,second,seconds", NS_PER_S },
	{ "m,min,mins,minute,minutes", 60 * NS_PER_S },
	{ "h,hr,hrs,hour,hours", 3600 * NS_PER_S },
	{ "d,day,days", NS_PER_DAY },
	{ "w,wk,wks,week,weeks", 7 * NS_PER_DAY },
	{ "mo,mon,month,months,y,yr,yrs,year,years", 0 },
	{ NULL, 0 },
};

/* In the order of enum memory_unit. */
static const struct unit_names size_units[] = {
	{ "b,byte,bytes", 1 },
	{ "k,kb,ki,kib,kilobyte,kilobytes", INT64_C(1) << 10 },
	{ "m,mb,mi,mib,megabyte,megabytes", INT64_C(1) << 20 },
	{ "g,gb,gi,gib,gigabyte,gigabytes", INT64_C(1) << 30 },
	{ "t,tb,ti,tib,terabyte,terabytes", INT64_C(1) << 40 },
	{ "p,pb,pi,pib,petabyte,petabytes", INT64_C(1) << 50 },
	{ NULL, 0 },
};

static const struct unit_names count_units[] = {
	{ "k", 1000 }, { "m", 1000000 }, { "g", 1000000000 }, { "t", 1000000000000 }, { NULL, 0 },
};

static const struct quantity_kind count = { "a number", "5, 0.5 or 10k", count_units, 1, false };
static const struct quantity_kind duration = { "a duration", "500ms, 2s, 1h30m or 7d", time_units,
					       NS_PER_S, true };
static const struct quantity_kind size = { "a size", "500M or 1.5G", size_units, 1, false };

/* Takes a run of these bytes, and the blanks after it. */
static struct span take(struct span *rest, const char *bytes)
{
	struct span taken = { rest->at, 0 };

	while (taken.length < rest->length && span_has(span_of(bytes), rest->at[taken.length]))
		taken.length++;
	*rest = span_trim_typed(span_after(*rest, taken.length));
	return taken;
}

static const struct unit_names *find_unit(const struct unit_names *units, struct span word)
{
	char lower[16];

	for (bool fits = span_copy_lower(word, lower, sizeof lower); fits && units->names; units++)
		if (span_lists(span_of(units->names), lower))
			return units;
	return NULL;
}

/*
 * "1,500" is a thousand times more in English than in German, and "1.500" the other way round.
 * Seconds with a point are let through: that is how programs print milliseconds.
 */
static int check_separator(struct span number, bool is_seconds, struct error *error)
{
	const struct span whole = take(&number, DIGITS);

	if (number.length != strlen(",000") || !whole.length || whole.length > 3 ||
	    whole.at[0] == '0' || (is_seconds && number.at[0] == '.'))
		return 0;
	return error_set(error,
			 "is ambiguous: write %.*s%.3s for thousands, or %.*s.%.3s0 for a fraction",
			 SPAN_ARG(whole), number.at + 1, SPAN_ARG(whole), number.at + 1);
}

static int refuse(const struct quantity_kind *kind, const char *cause, struct error *error)
{
	return error_set(error, "is not %s%s; use one such as %s", kind->noun, cause,
			 kind->examples);
}

/* Takes a number and its unit, which only a lone number may lack. */
static int take_term(const struct quantity_kind *kind, struct span *rest, bool is_first,
		     double *amount, struct error *error)
{
	const struct span number = take(rest, DIGITS ".,");
	const struct span word = take(rest, LETTERS);
	const struct unit_names *unit = find_unit(kind->units, word);
	const int64_t factor = unit ? unit->factor : kind->usual_factor;
	const bool is_alone = is_first && !rest->length;

	if (!span_to_decimal(number, amount))
		return refuse(kind,
			      number.length > 4 ? " (write it without thousands separators)" : "",
			      error);
	if (word.length && !unit)
		return refuse(kind, " (the unit is unknown)", error);
	if (!is_alone && (!unit || !kind->adds_up))
		return refuse(kind, kind->adds_up ? " (each number needs a unit)" : "", error);
	if (!factor)
		return error_set(error, "has no fixed length; give days, such as 90d");
	if (is_alone && kind == &duration && span_is(word, "M")) /* systemd's month */
		return error_set(error, "is ambiguous: write min for minutes, or months as days");
	*amount *= (double)factor;
	return check_separator(number, factor == NS_PER_S, error);
}

static int add_terms(const struct quantity_kind *kind, struct span rest, double *total,
		     struct error *error)
{
	for (bool is_first = true; is_first || rest.length; is_first = false) {
		double amount = 0;
		const int result = take_term(kind, &rest, is_first, &amount, error);

		if (result < 0)
			return result;
		*total += amount;
	}
	return 0;
}

/* Slurm's [DAYS-]HOURS:MINUTES:SECONDS and DAYS-HOURS:MINUTES. */
static int add_clock_fields(struct span rest, double *total_ns, struct error *error)
{
	const bool has_days = span_has(rest, '-');
	int64_t field_s = 3600;
	uint64_t number = 0;

	if (rest.at[rest.length - 1] == ':' ||
	    (has_days && !span_to_u64(span_cut(&rest, '-'), &number)))
		return refuse(&duration, "", error);
	*total_ns = (double)number * (double)NS_PER_DAY;
	for (; rest.length; field_s /= 60) {
		if (!field_s || !span_to_u64(span_cut(&rest, ':'), &number) ||
		    (field_s < 3600 && number >= 60))
			return refuse(&duration, "", error);
		*total_ns += (double)number * (double)(field_s * NS_PER_S);
	}
	if (field_s && !has_days)
		return error_set(error, "is ambiguous: write it with units, as in 1h30m or 1m30s");
	return 0;
}

static int parse(const struct quantity_kind *kind, struct span text, double *total,
		 struct error *error)
{
	const struct span bare = span_trim_typed(text);
	struct error cause;
	int result = kind == &duration && span_has(bare, ':')
			     ? add_clock_fields(bare, total, &cause)
			     : add_terms(kind, bare, total, &cause);

	if (result == 0 && *total > LARGEST)
		result = error_set(&cause, "is too large");
	if (result < 0)
		error_set(error, "'%.*s' %s", (int)MIN(text.length, 80), text.at, cause.text);
	return result;
}

int quantity_parse_duration(struct span text, int64_t *duration_ns, struct error *error)
{
	double total = 0;
	const int result = parse(&duration, text, &total, error);

	if (result == 0)
		*duration_ns = llround(total);
	return result;
}

int quantity_parse_size(struct span text, uint64_t *bytes, struct error *error)
{
	double total = 0;
	const int result = parse(&size, text, &total, error);

	if (result == 0) /* upwards, as 0 may mean no limit */
		*bytes = (uint64_t)ceil(total);
	return result;
}

int quantity_parse_number(struct span text, double *number, struct error *error)
{
	*number = 0;
	return parse(&count, text, number, error);
}

bool quantity_parse_memory_unit(struct span text, enum memory_unit *unit)
{
	const struct unit_names *found = find_unit(size_units + MEMORY_UNIT_KIB, text);

	if (!found && !span_is_any_case(text, "auto"))
		return false;
	*unit = found ? (enum memory_unit)(found - size_units) : MEMORY_UNIT_AUTO;
	return true;
}

bool quantity_lacks_unit(struct span text)
{
	double number;

	return span_to_decimal(span_trim_typed(text), &number);
}
