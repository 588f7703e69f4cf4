#include "proctop/base/timestamp.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "proctop/base/quantity.h"
#include "time_parse.h"

#define DAY_S INT64_C(86400)
#define LATEST_NS (TIME_LATEST_S * NS_PER_S)

/* The moment, of those tried so far, that fits the recording best. */
struct best_moment {
	const struct timestamp_context *context;
	bool is_found;
	int64_t day; /* since 1970 */
	int64_t wall_ns;
};

static int64_t zone_at(int64_t utc_s)
{
	struct tm local;

	return localtime_r(&(time_t){ (time_t)utc_s }, &local) ? local.tm_gmtoff : 0;
}

static int64_t local_day(int64_t wall_ns)
{
	const int64_t utc_s = CLAMP(wall_ns / NS_PER_S, 0, TIME_LATEST_S);

	return (utc_s + zone_at(utc_s)) / DAY_S;
}

static int weekday_of(int64_t day)
{
	return (int)((day + 4) % 7); /* 1970 began on a Thursday */
}

static double distance_outside(const struct timestamp_context *context, int64_t wall_ns)
{
	return fmax(0, fmax((double)context->first_ns - (double)wall_ns,
			    (double)wall_ns - (double)context->last_ns));
}

/* When summer time ends an hour comes twice: the first is meant, unless only the second fits. */
static int64_t resolve_on(const struct time_fields *typed, const struct timestamp_context *context,
			  int64_t day)
{
	const int64_t shown_s = day * DAY_S + typed->clock_s;

	if (typed->parts & (TIME_OFFSET | TIME_ZONE_NAME))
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

static void try_day(struct best_moment *best, const struct time_fields *typed, int64_t day)
{
	const struct timestamp_context *context = best->context;
	const double near_ns = (double)context->near_ns;
	const int64_t wall_ns = resolve_on(typed, context, day);
	const double gain =
		distance_outside(context, best->wall_ns) - distance_outside(context, wall_ns);

	if (!best->is_found || gain > 0 ||
	    (gain == 0 && fabs((double)wall_ns - near_ns) < fabs((double)best->wall_ns - near_ns)))
		*best = (struct best_moment){ context, true, day, wall_ns };
}

static void try_year(struct best_moment *best, const struct time_fields *typed, int year)
{
	struct tm date = { .tm_year = year,
			   .tm_mon = typed->date.tm_mon,
			   .tm_mday = typed->date.tm_mday };
	const int64_t midnight_s = timegm(&date);

	if (midnight_s >= 0 && midnight_s < TIME_LATEST_S && date.tm_mon == typed->date.tm_mon)
		try_day(best, typed, midnight_s / DAY_S);
}

/* Chooses the day or the year that was left out. Returns NULL, or the cause of a refusal. */
static const char *resolve(const struct time_fields *typed, struct timestamp_context context,
			   int64_t *wall_ns)
{
	struct best_moment best = { .context = &context };

	context.near_ns = CLAMP(context.near_ns, context.first_ns, context.last_ns);

	const int64_t near_day = local_day(context.near_ns);
	if (typed->parts & TIME_YEAR) {
		try_year(&best, typed, typed->date.tm_year);
	} else if (typed->parts & TIME_DATE) {
		if (context.last_ns > LATEST_NS) /* a stream will not run until next year's */
			context.last_ns = context.near_ns;
		for (int apart = -4; apart <= 4; apart++) /* one of them has a 29th of February */
			try_year(&best, typed, 70 + (int)(near_day / 365) + apart);
	} else if (typed->parts & TIME_WEEKDAY) {
		const int64_t today = local_day(context.now_ns);

		try_day(&best, typed, today - (weekday_of(today) - typed->weekday + 7) % 7);
	} else {
		for (int64_t day = near_day - 2; day <= near_day + 2; day++)
			try_day(&best, typed, day);
	}
	*wall_ns = best.wall_ns + typed->fraction_ns;
	if (!best.is_found)
		return "there is no such day from 1970 to 2199";

	const bool knows_date =
		typed->parts & TIME_YEAR || (typed->parts & TIME_DATE && context.last_ns);
	if (knows_date && typed->parts & TIME_WEEKDAY && !(typed->parts & TIME_DAY_BY_NAME) &&
	    weekday_of(best.day) != typed->weekday)
		return "that date is on another day of the week";
	return NULL;
}

static int refuse(struct span text, const char *cause, struct error *error)
{
	return error_set(error,
			 "'%.*s' is not a time%s%s; use 03:00, yesterday 3:00, "
			 "2026-12-24 03:00 or 10m ago",
			 (int)MIN(text.length, 80), text.at, cause[0] ? ", as " : "", cause);
}

static bool strip_word_at_end(struct span *text, const char *word)
{
	const size_t length = strlen(word);

	if (text->length < length ||
	    !span_is_any_case(span_after(*text, text->length - length), word))
		return false;
	text->length -= length;
	return true;
}

/* "10m ago", "-10m", "+1h", "now", "now-1hour". Returns 1 for text of another form. */
static int parse_relative(struct span text, const struct timestamp_context *context,
			  struct when *when, struct error *error)
{
	struct span rest = text;
	const bool is_from_now =
		span_is_any_case((struct span){ text.at, MIN(text.length, 3) }, "now");
	int64_t length_ns = 0;
	struct error cause;

	if (is_from_now)
		rest = span_trim(span_after(rest, 3));

	const bool is_later = span_strip_prefix(&rest, "+");
	const bool has_sign = is_later || span_strip_prefix(&rest, "-");
	const bool is_ago = !has_sign && !is_from_now && strip_word_at_end(&rest, "ago");
	if (!has_sign && !is_ago && !(is_from_now && !rest.length))
		return 1;
	if ((has_sign || is_ago) && quantity_parse_duration(rest, &length_ns, &cause) < 0)
		return refuse(text, cause.text, error);
	if (!is_from_now && quantity_lacks_unit(rest)) /* Slurm's now-3600 is in seconds */
		return refuse(text, "it has no unit", error);

	const int64_t from_ns = is_from_now || is_ago ? context->now_ns : context->near_ns;
	when->first_ns = CLAMP(from_ns, 0, LATEST_NS) + (is_later ? length_ns : -length_ns);
	when->last_ns = when->first_ns;
	return 0;
}

/* Returns NULL, or the cause of a refusal. */
static const char *parse_absolute(struct span text, const struct timestamp_context *context,
				  struct when *when)
{
	struct time_fields typed;
	const char *cause = time_parse(text, (time_t)(context->now_ns / NS_PER_S), &typed);

	if (cause || (cause = resolve(&typed, *context, &when->first_ns)))
		return cause;
	when->last_ns = when->first_ns + typed.grain_ns - 1;
	return NULL;
}

/* The last word, if it is such as Europe/Berlin; else empty. */
static struct span zone_name(struct span text)
{
	const char *space = text.length ? memrchr(text.at, ' ', text.length) : NULL;
	const struct span word =
		span_after(text, space ? (size_t)(space + 1 - text.at) : text.length);
	const bool is_name = span_has(word, '/') && !span_has(word, '.') &&
			     lower_case(word.at[0]) >= 'a' && lower_case(word.at[0]) <= 'z';

	return (struct span){ word.at, is_name ? word.length : 0 };
}

int timestamp_parse(struct span text, const struct timestamp_context *context, struct when *when,
		    struct error *error)
{
	text = span_trim_typed(text);

	const int result = parse_relative(text, context, when, error);
	if (result <= 0)
		return result;

	const char *cause = zone_name(text).length ? "only --begin and --end take a zone's name"
						   : parse_absolute(text, context, when);
	return cause ? refuse(text, cause, error) : 0;
}

/* NULL for the machine's own. */
static bool set_zone(const char *zone)
{
	const int result = zone ? setenv("TZ", zone, 1) : unsetenv("TZ");

	tzset();
	return result == 0;
}

int timestamp_parse_with_zone(struct span text, const struct timestamp_context *context,
			      struct when *when, struct error *error)
{
	const struct span zone = zone_name(span_trim_typed(text));
	const char *folder = getenv("TZDIR");
	const char *usual = getenv("TZ");
	char path[PATH_MAX];
	char kept[PATH_MAX];
	struct stat file;

	if (!zone.length)
		return timestamp_parse(text, context, when, error);
	string_printf(path, sizeof path, "%s/%.*s", folder ? folder : "/usr/share/zoneinfo",
		      SPAN_ARG(zone));
	if (stat(path, &file) || !S_ISREG(file.st_mode)) /* tzset() would silently take UTC */
		return refuse(text, "this machine has no zone of that name", error);
	span_copy(span_of(usual ? usual : ""), kept, sizeof kept);
	if (!set_zone(path))
		return error_from(error, ENOMEM);

	const struct span rest = { text.at, (size_t)(zone.at - text.at) };
	const char *cause = parse_absolute(rest, context, when);
	if (!set_zone(usual ? kept : NULL))
		return error_from(error, ENOMEM);
	return cause ? refuse(text, cause, error) : 0;
}

struct label timestamp_label(int64_t wall_ns, enum timestamp_form form)
{
	struct label label = { "" };
	struct tm local;

	if (!localtime_r(&(time_t){ (time_t)(wall_ns / NS_PER_S) }, &local))
		return label;

	const size_t length = form == TIMESTAMP_TIME
				      ? strftime(label.text, sizeof label.text, "%T", &local)
			      : form == TIMESTAMP_DAY_TIME
				      ? strftime(label.text, sizeof label.text, "%b %d %R", &local)
				      : strftime(label.text, sizeof label.text, "%F %T", &local);
	label.text[length] = '\0';
	return label;
}
