#include "proctop/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/file.h"
#include "proctop/base/utf8.h"

enum {
	LONGEST_NAME = 63,
	LONGEST_QUOTE = 80,
};

int error_set(struct error *error, const char *format, ...)
{
	char raw[sizeof error->text];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(raw, sizeof raw, format, arguments);
	va_end(arguments);
	utf8_clean(span_of(raw), error->text, sizeof error->text);
	return -EINVAL;
}

int error_prefix(struct error *error, const char *format, ...)
{
	char place[sizeof error->text];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(place, sizeof place, format, arguments);
	va_end(arguments);
	return error_set(error, "%s: %s", place, error->text);
}

const char *error_name(int code)
{
	/* Messages are never translated here, so for a known code this is a constant. */
	return strerror(abs(code));
}

int error_from(struct error *error, int code)
{
	error_set(error, "%s", error_name(code));
	return -abs(code);
}

void error_say(int fd, const char *format, ...)
{
	char words[1024];
	char line[sizeof words + sizeof "proctop: \n"];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(words, sizeof words, format, arguments);
	va_end(arguments);
	file_write(fd, span_of(string_printf(line, sizeof line, "proctop: %s\n", words)));
}

bool error_is_denial(int code)
{
	return code == -EACCES || code == -EPERM;
}

bool error_is_shortage(int code)
{
	return code == -ENOMEM || code == -EMFILE || code == -ENFILE;
}

static bool same_letter(char a, char b)
{
	return lower_case(a) == lower_case(b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(struct span a, struct span b)
{
	size_t rows[3][LONGEST_NAME + 1] = { { 0 } };

	for (size_t i = 0; i <= a.length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b.length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same_letter(a.at[i - 1], b.at[j - 1]));
			if (i > 1 && j > 1 && same_letter(a.at[i - 1], b.at[j - 2]) &&
			    same_letter(a.at[i - 2], b.at[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a.length % 3][b.length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	const struct span offered = span_of(name);

	if (nearest->typed.length > LONGEST_NAME || offered.length > LONGEST_NAME)
		return;
	const size_t distance = edit_distance(nearest->typed, offered);
	if (distance > MAX(nearest->typed.length, offered.length) / 2 ||
	    (nearest->best[0] && distance >= nearest->distance))
		return;
	span_copy(offered, nearest->best, sizeof nearest->best);
	nearest->distance = distance;
}

int nearest_error(const struct nearest *nearest, const char *kind, const char *hint,
		  struct error *error)
{
	const struct span typed = { nearest->typed.at, MIN(nearest->typed.length, LONGEST_QUOTE) };

	if (nearest->best[0])
		return error_set(error, "unknown %s '%.*s'; did you mean '%s'?", kind,
				 SPAN_ARG(typed), nearest->best);
	return error_set(error, "unknown %s '%.*s'; %s", kind, SPAN_ARG(typed), hint);
}

bool choice_offer(struct choice *choice, const char *name)
{
	nearest_offer(&choice->nearest, name);
	string_append(choice->offered, sizeof choice->offered, "%s%s",
		      choice->offered[0] ? ", " : "use one of ", name);
	return span_is_any_case(choice->nearest.typed, name);
}

int choice_error(const struct choice *choice, const char *kind, struct error *error)
{
	return nearest_error(&choice->nearest, kind, choice->offered, error);
}
