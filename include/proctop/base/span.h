/* A view of bytes that someone else owns, and the means to take it apart. No locale, no NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
	const char *at;
	size_t length;
};

/* For printf's "%.*s". */
#define SPAN_ARG(span) (int)(span).length, (span).at

struct span span_of(const char *string);
struct span span_trim(struct span span);
/* Also drops no-break spaces, which text pasted from a web page has. */
struct span span_trim_typed(struct span span);
bool span_equals(struct span a, struct span b);
bool span_is(struct span span, const char *string);
bool span_is_any_case(struct span span, const char *string);
bool span_has(struct span span, char byte);
/* Whether the word is one of a list such as "rw,memory". */
bool span_lists(struct span list, const char *word);

/* What follows the first `count` bytes, which must be there. */
static inline struct span span_after(struct span span, size_t count)
{
	return (struct span){ span.at + count, span.length - count };
}

/* FNV-1a. */
uint64_t span_hash(struct span span);

/* Folds one more number into a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

/* Letter case is that of A to Z alone. The C library's follows the locale, as in Turkish. */
char lower_case(char byte);
int string_compare_any_case(const char *a, const char *b);
const char *string_find_any_case(const char *text, const char *part);

/* These remove the affix where it is present, and say whether it was. */
bool span_strip_prefix(struct span *span, const char *prefix);
bool span_strip_suffix(struct span *span, const char *suffix);

/* Takes from `rest` all before the separator, and drops that; takes all where there is none. */
struct span span_cut(struct span *rest, char separator);

/* Takes the next run of non-blank bytes; empty at the end. */
struct span span_word(struct span *rest);

/* Conversions of a whole span: false for anything else, overflow included. */
bool span_to_u64(struct span span, uint64_t *number);
bool span_to_i64(struct span span, int64_t *number);
bool span_to_hex(struct span span, uint64_t *number);
/* "2-5", or "2" for "2-2". */
bool span_to_range(struct span span, uint64_t *first, uint64_t *last);
/* Digits with an optional fraction, after a point or a comma. */
bool span_to_decimal(struct span span, double *number);

/* Takes up to `most` numbers from `rest`; returns how many. */
size_t span_numbers(struct span *rest, uint64_t *numbers, size_t most);

/* Copies with a closing NUL; false, and a cut copy, where it does not fit. */
bool span_copy(struct span span, char *out, size_t size);
bool span_copy_lower(struct span span, char *out, size_t size);
