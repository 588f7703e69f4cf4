#include "proctop/base/when.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"

#define DAY_S INT64_C(86400)
/* The year 2200: far from the end of 64 bits of nanoseconds. */
#define LATEST_S INT64_C(7258118400)

/* What a clock on the wall shows. Days and seconds count from 1970, as if it were in UTC. */
struct typed {
	bool has_day;
	bool has_zone;
	int64_t day;
	int64_t second_of_day;
	int64_t fraction_ns;
	int64_t grain_ns;
	int64_t zone_s;
};

static int64_t zone_at(int64_t utc_s)
{
	struct tm local;

	return localtime_r(&(time_t){ (time_t)utc_s }, &local) ? local.tm_gmtoff : 0;
}

static int64_t local_day(int64_t wall_ns)
{
	const int64_t utc_s = CLAMP(wall_ns / NS_PER_S, 0, LATEST_S);

	return (utc_s + zone_at(utc_s)) / DAY_S;
}

/* Takes from `least` to `most` digits. */
static bool take_digits(struct span *rest, size_t least, size_t most, int64_t *number)
{
	size_t count = 0;

	while (count < MIN(most, rest->length) && isdigit((unsigned char)rest->at[count]))
		count++;
	if (count < least || !span_to_i64((struct span){ rest->at, count }, number))
		return false;
	*rest = span_after(*rest, count);
	return true;
}

static struct span take_all_of(struct span *rest, const char *bytes)
{
	struct span taken = { rest->at, 0 };

	for (; rest->length && rest->at[0] && strchr(bytes, rest->at[0]); rest->length--) {
		rest->at++;
		taken.length++;
	}
	return taken;
}

static struct span take_letters(struct span *rest)
{
	return take_all_of(rest, "abcdefghijklmnopqrstuvwxyz");
}

static bool abbreviates(struct span word, const char *name, size_t least)
{
	return word.length >= least && word.length <= strlen(name) &&
	       memcmp(word.at, name, word.length) == 0;
}

static int64_t unit_seconds(struct span word)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = {
		{ "seconds", 1 },  { "secs", 1 },   { "minutes", 60 }, { "mins", 60 },
		{ "hours", 3600 }, { "hrs", 3600 }, { "days", DAY_S }, { "weeks", 7 * DAY_S },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (abbreviates(word, units[i].name, 1))
			return units[i].seconds;
	return 0;
}

/* "10m", "1h30m", "2 days". */
static bool parse_length(struct span rest, int64_t *length_ns)
{
	double total_s = 0;

	do {
		double count;

		rest = span_trim(rest);
		if (!span_to_decimal(take_all_of(&rest, "0123456789.,"), &count))
			return false;
		rest = span_trim(rest);

		const int64_t unit_s = unit_seconds(take_letters(&rest));
		total_s += count * (double)unit_s;
		if (!unit_s || total_s > (double)LATEST_S / 4)
			return false;
	} while (span_trim(rest).length);
	*length_ns = llround(total_s * (double)NS_PER_S);
	return true;
}

static bool parse_relative(struct span text, const struct when_context *context, int64_t *wall_ns)
{
	int64_t from_ns = context->near_ns;
	int64_t length_ns = 0;
	int sign = -1;

	if (span_is(text, "now")) {
		*wall_ns = context->now_ns;
		return true;
	}
	if (span_strip_suffix(&text, "ago"))
		from_ns = context->now_ns;
	else if (span_strip_prefix(&text, "+"))
		sign = 1;
	else if (!span_strip_prefix(&text, "-"))
		return false;
	if (!parse_length(text, &length_ns))
		return false;
	*wall_ns = CLAMP(from_ns, 0, LATEST_S * NS_PER_S) + sign * length_ns;
	return true;
}

/* "2026-12-24" or "20261224". */
static bool take_date(struct span *rest, struct typed *typed)
{
	int64_t year;
	int64_t month;
	int64_t day;

	if (!take_digits(rest, 4, 4, &year))
		return false;

	const bool has_dashes = span_strip_prefix(rest, "-");
	const size_t least = has_dashes ? 1 : 2;
	if (!take_digits(rest, least, 2, &month) || span_strip_prefix(rest, "-") != has_dashes ||
	    !take_digits(rest, least, 2, &day))
		return false;

	struct tm date = { .tm_year = (int)year - 1900,
			   .tm_mon = (int)month - 1,
			   .tm_mday = (int)day };
	const int64_t midnight_s = timegm(&date);
	typed->day = midnight_s / DAY_S;
	return midnight_s >= 0 && midnight_s < LATEST_S && date.tm_mon == month - 1;
}

/* A day of the week is the last one, today included. */
static bool take_named_day(struct span *rest, int64_t today, struct typed *typed)
{
	static const char *const weekdays[] = { "thursday", "friday",  "saturday", "sunday",
						"monday",   "tuesday", "wednesday" };
	const struct span word = take_letters(rest);

	typed->day = today - span_is(word, "yesterday");
	if (span_is(word, "today") || span_is(word, "yesterday"))
		return true;
	for (; typed->day > today - 7 && typed->day >= 0; typed->day--)
		if (abbreviates(word, weekdays[typed->day % 7], 3))
			return true;
	return false;
}

static void take_day(struct span *text, int64_t today, struct typed *typed)
{
	struct span rest = *text;

	typed->has_day = isdigit((unsigned char)rest.at[0]) ? take_date(&rest, typed)
							    : take_named_day(&rest, today, typed);
	if (!typed->has_day)
		return;
	if (rest.length > 1)
		span_strip_prefix(&rest, "t");
	*text = span_trim(rest);
}

static bool take_fraction(struct span *rest, struct typed *typed)
{
	if (!span_strip_prefix(rest, ".") && !span_strip_prefix(rest, ","))
		return true;

	const struct span digits = take_all_of(rest, "0123456789");
	for (size_t i = 0; i < digits.length && typed->grain_ns > 1; i++) {
		typed->grain_ns /= 10;
		typed->fraction_ns += (digits.at[i] - '0') * typed->grain_ns;
	}
	return digits.length > 0;
}

/* Two digits, after a colon if there is one; 0 where neither follows. */
static bool take_sixtieths(struct span *rest, int64_t *number)
{
	const bool has_colon = span_strip_prefix(rest, ":");

	*number = 0;
	return (take_digits(rest, 2, 2, number) || !has_colon) && *number < 60;
}

static bool take_time(struct span *rest, struct typed *typed)
{
	const size_t length = rest->length;
	int64_t hour;
	int64_t minute;
	int64_t second;

	if (!take_digits(rest, 1, 2, &hour) || !take_sixtieths(rest, &minute) ||
	    !take_sixtieths(rest, &second))
		return false;

	const size_t taken = length - rest->length;
	if (taken >= strlen("030000") && !take_fraction(rest, typed))
		return false;
	*rest = span_trim(*rest);

	const bool is_pm = span_strip_prefix(rest, "pm");
	if (is_pm || span_strip_prefix(rest, "am")) {
		if (hour < 1 || hour > 12)
			return false;
		hour = hour % 12 + (is_pm ? 12 : 0);
	} else if (taken <= 2 && !typed->has_day) { /* "10" could as well mean ten minutes */
		return false;
	}
	typed->second_of_day = hour * 3600 + minute * 60 + second;
	return typed->second_of_day <= DAY_S;
}

static bool parse_zone(struct span rest, struct typed *typed)
{
	const bool is_west = span_strip_prefix(&rest, "-");
	int64_t hours;
	int64_t minutes;

	typed->has_zone = is_west || rest.length;
	if (!is_west && !span_strip_prefix(&rest, "+"))
		return !rest.length || span_is(rest, "z") || span_is(rest, "utc") ||
		       span_is(rest, "gmt");
	if (!take_digits(&rest, 1, 2, &hours) || !take_sixtieths(&rest, &minutes))
		return false;
	typed->zone_s = (is_west ? -1 : 1) * (hours * 3600 + minutes * 60);
	return hours < 24 && !rest.length;
}

static bool parse_typed(struct span rest, int64_t today, struct typed *typed)
{
	if (span_strip_prefix(&rest, "@")) {
		typed->has_day = typed->has_zone = true;
		return take_digits(&rest, 1, 10, &typed->second_of_day) &&
		       typed->second_of_day < LATEST_S && take_fraction(&rest, typed) &&
		       !rest.length;
	}
	take_day(&rest, today, typed);
	if (!rest.length)
		return typed->has_day;
	return take_time(&rest, typed) && parse_zone(span_trim(rest), typed);
}

static double distance_outside(const struct when_context *context, int64_t wall_ns)
{
	return fmax(0, fmax((double)context->first_ns - (double)wall_ns,
			    (double)wall_ns - (double)context->last_ns));
}

/* When summer time ends an hour comes twice: the first is meant, unless only the second fits. */
static int64_t resolve_on(const struct typed *typed, const struct when_context *context,
			  int64_t day)
{
	const int64_t shown_s = day * DAY_S + typed->second_of_day;

	if (typed->has_zone)
		return (shown_s - typed->zone_s) * NS_PER_S;

	const int64_t early_s = shown_s - zone_at(shown_s - DAY_S);
	const int64_t late_s = shown_s - zone_at(shown_s + DAY_S);
	if (late_s + zone_at(late_s) != shown_s) /* also in the hour that spring leaves out */
		return early_s * NS_PER_S;
	if (early_s + zone_at(early_s) != shown_s ||
	    distance_outside(context, late_s * NS_PER_S) <
		    distance_outside(context, early_s * NS_PER_S))
		return late_s * NS_PER_S;
	return early_s * NS_PER_S;
}

static int64_t resolve_bare(const struct typed *typed, const struct when_context *context)
{
	const int64_t near_ns = CLAMP(context->near_ns, context->first_ns, context->last_ns);
	int64_t best_ns = resolve_on(typed, context, local_day(near_ns) - 2);

	for (int64_t day = local_day(near_ns) - 1; day <= local_day(near_ns) + 2; day++) {
		const int64_t wall_ns = resolve_on(typed, context, day);
		const double gain =
			distance_outside(context, best_ns) - distance_outside(context, wall_ns);

		if (gain > 0 || (gain == 0 && fabs((double)wall_ns - (double)near_ns) <
						      fabs((double)best_ns - (double)near_ns)))
			best_ns = wall_ns;
	}
	return best_ns;
}

int when_parse(struct span text, const struct when_context *context, struct when *when,
	       struct error *error)
{
	struct typed typed = { .grain_ns = NS_PER_S };
	char lower[80] = "";
	const bool fits = span_copy(span_trim(text), lower, sizeof lower);

	for (char *letter = lower; *letter; letter++)
		*letter = lower_case(*letter);
	if (fits && parse_relative(span_of(lower), context, &when->first_ns)) {
		when->last_ns = when->first_ns;
		return 0;
	}
	if (!fits || !parse_typed(span_of(lower), local_day(context->now_ns), &typed))
		return error_set(error,
				 "'%.*s' is not a time; use 03:00, yesterday 3:00, "
				 "2026-12-24 03:00 or 10m ago",
				 (int)MIN(text.length, sizeof lower), text.at);
	when->first_ns = typed.fraction_ns + (typed.has_day ? resolve_on(&typed, context, typed.day)
							    : resolve_bare(&typed, context));
	when->last_ns = when->first_ns + typed.grain_ns - 1;
	return 0;
}

struct label when_label(int64_t wall_ns, enum when_form form)
{
	struct label label = { "" };
	struct tm local;

	if (!localtime_r(&(time_t){ (time_t)(wall_ns / NS_PER_S) }, &local))
		return label;

	const size_t length = form == WHEN_TIME
				      ? strftime(label.text, sizeof label.text, "%T", &local)
			      : form == WHEN_DAY_TIME
				      ? strftime(label.text, sizeof label.text, "%b %d %R", &local)
				      : strftime(label.text, sizeof label.text, "%F %T", &local);
	label.text[length] = '\0';
	return label;
}
