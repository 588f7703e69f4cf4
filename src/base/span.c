#include "proctop/base/span.h"

#include <string.h>

#include "proctop/base/array.h"

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

struct span span_of(const char *string)
{
	return (struct span){ string, strlen(string) };
}

struct span span_trim(struct span span)
{
	while (span.length && is_blank(span.at[0]))
		span = span_after(span, 1);
	while (span.length && is_blank(span.at[span.length - 1]))
		span.length--;
	return span;
}

struct span span_trim_typed(struct span span)
{
	do
		span = span_trim(span);
	while (span_strip_prefix(&span, "\u00A0") || span_strip_suffix(&span, "\u00A0"));
	return span;
}

bool span_equals(struct span a, struct span b)
{
	return a.length == b.length && (!a.length || memcmp(a.at, b.at, a.length) == 0);
}

bool span_is(struct span span, const char *string)
{
	return span_strip_prefix(&span, string) && !span.length;
}

char lower_case(char byte)
{
	return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static bool begins_any_case(const char *text, struct span start)
{
	for (size_t i = 0; i < start.length; i++)
		if (!text[i] || lower_case(text[i]) != lower_case(start.at[i]))
			return false;
	return true;
}

bool span_is_any_case(struct span span, const char *string)
{
	return begins_any_case(string, span) && !string[span.length];
}

int string_compare_any_case(const char *a, const char *b)
{
	for (; *a && lower_case(*a) == lower_case(*b); a++)
		b++;
	return (unsigned char)lower_case(*a) - (unsigned char)lower_case(*b);
}

const char *string_find_any_case(const char *text, const char *part)
{
	const struct span wanted = span_of(part);
	const char first = lower_case(part[0]);

	for (; first && *text; text++)
		if (lower_case(*text) == first && begins_any_case(text, wanted))
			return text;
	return first ? NULL : text;
}

bool span_has(struct span span, char byte)
{
	return span.length && memchr(span.at, byte, span.length);
}

bool span_lists(struct span list, const char *word)
{
	while (list.length)
		if (span_is(span_cut(&list, ','), word))
			return true;
	return false;
}

bool span_strip_prefix(struct span *span, const char *prefix)
{
	size_t i = 0;

	for (; prefix[i]; i++)
		if (i == span->length || span->at[i] != prefix[i])
			return false;
	if (i)
		*span = span_after(*span, i);
	return true;
}

bool span_strip_suffix(struct span *span, const char *suffix)
{
	const size_t length = strlen(suffix);

	if (length > span->length || memcmp(span->at + span->length - length, suffix, length) != 0)
		return false;
	span->length -= length;
	return true;
}

struct span span_cut(struct span *rest, char separator)
{
	if (!rest->length)
		return *rest;

	const char *found = memchr(rest->at, separator, rest->length);
	const struct span part = { rest->at, found ? (size_t)(found - rest->at) : rest->length };

	*rest = span_after(*rest, part.length + (found ? 1 : 0));
	return part;
}

struct span span_word(struct span *rest)
{
	while (rest->length && is_blank(rest->at[0]))
		*rest = span_after(*rest, 1);

	struct span word = { rest->at, 0 };
	while (word.length < rest->length && !is_blank(word.at[word.length]))
		word.length++;
	if (word.length)
		*rest = span_after(*rest, word.length);
	return word;
}

static unsigned digit_value(char byte)
{
	if (byte >= '0' && byte <= '9')
		return (unsigned)(byte - '0');
	if ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'f')
		return (unsigned)((byte | 0x20) - 'a' + 10);
	return 16;
}

static bool to_unsigned(struct span span, unsigned base, uint64_t *number)
{
	uint64_t sum = 0;

	if (!span.length)
		return false;
	for (size_t i = 0; i < span.length; i++) {
		const unsigned digit = digit_value(span.at[i]);

		if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*number = sum;
	return true;
}

bool span_to_u64(struct span span, uint64_t *number)
{
	return to_unsigned(span, 10, number);
}

bool span_to_hex(struct span span, uint64_t *number)
{
	return to_unsigned(span, 16, number);
}

bool span_to_i64(struct span span, int64_t *number)
{
	const bool negative = span_strip_prefix(&span, "-");
	uint64_t size;

	if (!span_to_u64(span, &size) || size > INT64_MAX)
		return false;
	*number = negative ? -(int64_t)size : (int64_t)size;
	return true;
}

bool span_to_range(struct span span, uint64_t *first, uint64_t *last)
{
	const bool has_end = span_has(span, '-');
	const struct span start = span_cut(&span, '-');

	return span_to_u64(start, first) && span_to_u64(has_end ? span : start, last) &&
	       *first <= *last;
}

bool span_to_decimal(struct span span, double *number)
{
	double digits = 0;
	double divisor = 1;
	bool in_fraction = false;

	for (size_t i = 0; i < span.length; i++) {
		if ((span.at[i] == '.' || span.at[i] == ',') && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (digit_value(span.at[i]) > 9)
			return false;
		digits = digits * 10 + digit_value(span.at[i]);
		divisor *= in_fraction ? 10 : 1;
	}
	if (span.length == (in_fraction ? 1U : 0U) || span.length > 64)
		return false;
	*number = digits / divisor;
	return true;
}

size_t span_numbers(struct span *rest, uint64_t *numbers, size_t most)
{
	size_t count = 0;

	while (count < most && span_to_u64(span_word(rest), &numbers[count]))
		count++;
	return count;
}

bool span_copy(struct span span, char *out, size_t size)
{
	const size_t length = MIN(span.length, size - 1);

	if (length)
		memcpy(out, span.at, length);
	out[length] = '\0';
	return length == span.length;
}

bool span_copy_lower(struct span span, char *out, size_t size)
{
	const bool fits = span_copy(span, out, size);

	for (; *out; out++)
		*out = lower_case(*out);
	return fits;
}

uint64_t span_hash(struct span span)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < span.length; i++)
		hash = (hash ^ (unsigned char)span.at[i]) * UINT64_C(0x100000001b3);
	return hash;
}
