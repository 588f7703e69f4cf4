/* A time is a few pieces in any order. Each is a row of a table, and strptime() reads it. */
#include "time_parse.h"

#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/base/locale.h"

#define HOUR_S INT64_C(3600)
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define FULL_DATE (TIME_DATE | TIME_YEAR)
#define NAMED_DAY (FULL_DATE | TIME_DAY_BY_NAME)
#define FULL_CLOCK (TIME_CLOCK | TIME_SECONDS)

struct piece {
	const char *format; /* in small letters */
	unsigned parts;
	int hours;     /* to add to the clock */
	size_t digits; /* how many, where nothing separates them */
};

static const struct piece pieces[] = {
	{ "%Y-%m-%d", FULL_DATE, 0, 0 },
	{ "%Y/%m/%d", FULL_DATE, 0, 0 },
	{ "%Y%m%d", FULL_DATE, 0, 8 },
	{ "%d.%m.%Y", FULL_DATE, 0, 0 },
	{ "%Y年 %m月 %d日", FULL_DATE, 0, 0 },
	{ "%d-%b-%Y", FULL_DATE, 0, 0 },
	{ "%d/%b/%Y:", FULL_DATE, 0, 0 },
	{ "%m/%d/%Y", FULL_DATE | TIME_SLASHES, 0, 0 },
	{ "%d/%m/%Y", FULL_DATE | TIME_SLASHES, 0, 0 },
	{ "%b %d", TIME_DATE, 0, 0 },
	{ "%d %b", TIME_DATE, 0, 0 },
	{ "%d. %b", TIME_DATE, 0, 0 },
	{ "%Y", TIME_YEAR, 0, 4 },
	{ "%a", TIME_WEEKDAY, 0, 0 },
	{ "today", NAMED_DAY, 0, 0 },
	{ "yesterday", NAMED_DAY, -24, 0 },
	{ "ystday", NAMED_DAY, -24, 0 }, /* SLURM_TIME_FORMAT=relative */
	{ "%H:%M:%S", FULL_CLOCK, 0, 0 },
	{ "%H:%M", TIME_CLOCK, 0, 0 },
	{ "%H%M%S", FULL_CLOCK | TIME_NO_COLON, 0, 6 },
	{ "%H%M", TIME_CLOCK | TIME_NO_COLON, 0, 4 },
	{ "%H", TIME_CLOCK | TIME_NO_COLON, 0, 0 },
	{ "24:00:00", TIME_CLOCK, 24, 0 },
	{ "24:00", TIME_CLOCK, 24, 0 },
	{ "noon", TIME_CLOCK, 12, 0 },
	{ "midnight", TIME_CLOCK, 0, 0 },
	{ "am", TIME_AM_PM, 0, 0 }, /* %p is empty in most locales */
	{ "pm", TIME_AM_PM, 12, 0 },
	{ "+%H:%M", TIME_OFFSET, 0, 0 }, /* %z takes no colon in older C libraries */
	{ "+%H%M", TIME_OFFSET, 0, 4 },
	{ "+%H", TIME_OFFSET, 0, 0 },
	{ "-%H:%M", TIME_OFFSET | TIME_MAYBE_RANGE, 0, 0 },
	{ "-%H%M", TIME_OFFSET, 0, 4 },
	{ "-%H", TIME_OFFSET | TIME_MAYBE_RANGE, 0, 0 },
	{ "t", TIME_ISO_T, 0, 0 },
	{ "at", TIME_AT, 0, 0 },
};

/* The local zone's own abbreviations come first. BST, CST and IST are several zones elsewhere. */
static bool find_zone(struct span name, time_t now, int64_t *zone_s)
{
	static const struct {
		const char *names;
		int hours;
	} zones[] = {
		{ "z,utc,gmt,wet", 0 }, { "cet,west", 1 }, { "cest,eet", 2 }, { "eest,msk", 3 },
		{ "hkt,sgt,awst", 8 },	{ "jst,kst", 9 },  { "aest", 10 },    { "aedt", 11 },
		{ "nzst", 12 },		{ "nzdt", 13 },	   { "edt", -4 },     { "est,cdt", -5 },
		{ "mdt", -6 },		{ "mst,pdt", -7 }, { "pst", -8 },     { "hst", -10 },
	};
	char lower[8];
	struct tm local;

	for (time_t season = 0; season < 4; season++) {
		if (localtime_r(&(time_t){ now - season * 91 * 24 * HOUR_S }, &local) &&
		    span_is_any_case(name, local.tm_zone)) {
			*zone_s = local.tm_gmtoff;
			return true;
		}
	}
	span_copy(name, lower, sizeof lower);
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		if (span_lists(span_of(zones[i].names), lower)) {
			*zone_s = zones[i].hours * HOUR_S;
			return true;
		}
	}
	return false;
}

static int64_t seconds_of_day(const struct tm *clock)
{
	return clock->tm_hour * HOUR_S + clock->tm_min * INT64_C(60) + clock->tm_sec;
}

static const char *take_fraction(const char *text, struct time_fields *fields)
{
	if ((text[0] != '.' && text[0] != ',') || !strspn(text + 1, DIGITS))
		return text;
	for (text++; strspn(text, DIGITS); text++) {
		if (fields->grain_ns > 1) {
			fields->grain_ns /= 10;
			fields->fraction_ns += (*text - '0') * fields->grain_ns;
		}
	}
	return text;
}

/* strptime() stops within a word or a number, and takes "3:5" for 03:05. */
static bool is_whole(const char *start, const char *end, const struct piece *piece)
{
	for (const char *at = start; at + 1 < end; at++)
		if (*at == ':' && strspn(at + 1, DIGITS) != 2)
			return false;
	return strspn(end - 1, DIGITS) < 2 && strspn(end - 1, LETTERS) < 2 &&
	       (!piece->digits || strspn(start + strspn(start, "+-"), DIGITS) == piece->digits);
}

/* Returns what follows the piece; NULL if it is not there. */
static const char *take_piece(const char *text, const struct piece *piece,
			      struct time_fields *fields)
{
	struct tm aside = { 0 };
	const bool is_aside = piece->parts & (TIME_WEEKDAY | TIME_OFFSET);
	const char *end = strptime(text, piece->format, is_aside ? &aside : &fields->date);

	if (!end || end == text || !is_whole(text, end, piece))
		return NULL;
	fields->parts |= piece->parts;
	fields->clock_s += piece->hours * HOUR_S;
	if (piece->parts & TIME_WEEKDAY)
		fields->weekday = aside.tm_wday;
	if (piece->parts & TIME_OFFSET)
		fields->zone_s = (text[0] == '-' ? -1 : 1) * seconds_of_day(&aside);
	return piece->parts & TIME_SECONDS ? take_fraction(end, fields) : end;
}

/* Tries each reading in turn: "mar 3" may begin "Mar 3 12:00", or Spanish "mar 3 nov". */
static bool take_pieces(const char *text, time_t now, struct time_fields *fields)
{
	text += strspn(text, " \t,[]()");
	if (!text[0])
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		struct time_fields tried = *fields;
		const char *rest = fields->parts & pieces[i].parts
					   ? NULL
					   : take_piece(text, &pieces[i], &tried);

		if (rest && take_pieces(rest, now, &tried)) {
			*fields = tried;
			return true;
		}
	}

	const struct span name = { text, strspn(text, LETTERS) };
	int64_t zone_s;
	if (fields->parts & TIME_ZONE_NAME || !name.length || !find_zone(name, now, &zone_s))
		return false;
	fields->parts |= TIME_ZONE_NAME;
	if (!(fields->parts & TIME_OFFSET))
		fields->zone_s = zone_s;
	return take_pieces(text + name.length, now, fields);
}

static bool is_complete(unsigned parts)
{
	if (parts & TIME_YEAR && !(parts & TIME_DATE))
		return false;
	if (!(parts & TIME_CLOCK))
		return parts & (TIME_DATE | TIME_WEEKDAY) &&
		       !(parts & (TIME_AM_PM | TIME_OFFSET | TIME_ISO_T | TIME_AT));
	/* "10" could as well mean ten minutes, and in "29 Dec 10" a year. */
	return !(parts & TIME_NO_COLON) || parts & (TIME_WEEKDAY | TIME_YEAR | TIME_AM_PM);
}

/* Programs that print an offset after a dash print the whole date, and the seconds or a T. */
static bool is_range(const struct time_fields *fields)
{
	const unsigned parts = fields->parts;
	const bool is_printed =
		(parts & NAMED_DAY) == FULL_DATE && parts & (TIME_SECONDS | TIME_ISO_T);

	return !is_printed && parts & TIME_CLOCK &&
	       (parts & TIME_MAYBE_RANGE ||
		(parts & TIME_NO_COLON && parts & TIME_OFFSET && fields->zone_s < 0));
}

static const char *find_fault(const struct time_fields *fields)
{
	const struct tm *date = &fields->date;

	if (is_range(fields))
		return "it is a range: give --begin and --end, or write a zone as -0400";
	if (!is_complete(fields->parts) || llabs(fields->zone_s) > 14 * HOUR_S ||
	    (fields->parts & TIME_AM_PM && (date->tm_hour < 1 || date->tm_hour > 12)))
		return "";
	if (fields->parts & TIME_SLASHES && date->tm_mday <= 12 &&
	    date->tm_mday != date->tm_mon + 1)
		return "either number could be the month";
	return NULL;
}

static bool take_epoch(const char *digits, struct time_fields *fields)
{
	const struct span whole = { digits, strspn(digits, DIGITS) };

	fields->parts = FULL_DATE | TIME_OFFSET;
	fields->date = (struct tm){ .tm_year = 70, .tm_mday = 1 };
	return span_to_i64(whole, &fields->clock_s) && fields->clock_s < TIME_LATEST_S &&
	       !*take_fraction(digits + whole.length, fields);
}

/* As from a web page, or before the PM of newer locales. */
static void blank_no_break_spaces(char *text)
{
	for (char *at; (at = strstr(text, "\u00A0"));)
		memset(at, ' ', strlen("\u00A0"));
	for (char *at; (at = strstr(text, "\u202F"));)
		memset(at, ' ', strlen("\u202F"));
}

const char *time_parse(struct span text, time_t now, struct time_fields *fields)
{
	struct tm *date = &fields->date;
	char lower[128];

	*fields = (struct time_fields){ .grain_ns = NS_PER_S };
	if (!span_copy_lower(text, lower, sizeof lower) || span_has(text, '\0') ||
	    !localtime_r(&now, date))
		return "";
	blank_no_break_spaces(lower);
	if (lower[0] == '@')
		return take_epoch(lower + 1, fields) ? NULL : "";
	date->tm_hour = date->tm_min = date->tm_sec = 0;

	const locale_t usual = uselocale(locale_of_input());
	const bool is_read = take_pieces(lower, now, fields);
	uselocale(usual);

	const char *fault = is_read ? find_fault(fields) : "";
	if (fields->parts & TIME_AM_PM)
		date->tm_hour %= 12;
	fields->clock_s += seconds_of_day(date);
	return fault;
}
