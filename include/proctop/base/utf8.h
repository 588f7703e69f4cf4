/* Makes untrusted bytes safe to show, and measures text in terminal cells. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <wchar.h>

#include "proctop/base/span.h"

#define UTF8_PLACEHOLDER 0xFFFD

enum charset {
	CHARSET_UNICODE,
	CHARSET_ASCII,
};

/* One character as an output shows it. */
struct glyph {
	wchar_t code;
	int cells;
	struct span bytes;
};

/*
 * Copies `raw`, with U+FFFD in place of broken UTF-8 and of every character that could move the
 * cursor, end a line or reorder text. The same in every locale. Writes whole characters and a NUL
 * within `size`, and returns the length of the full result, as snprintf does.
 */
size_t utf8_clean(struct span raw, char *out, size_t size);

bool utf8_is_valid(struct span text);

/* Takes the next character from a span that is not empty; '?' for what cannot be shown. */
struct glyph utf8_next(struct span *rest, enum charset charset);

/* The same in every locale: the character itself, or U+FFFD. */
wchar_t utf8_next_code(struct span *rest);

int utf8_cells(struct span text, enum charset charset);

/* The longest start of `text` that fits in `cells`. */
struct span utf8_fit(struct span text, int cells, enum charset charset);

/* Takes one line of at most `cells` from `rest`, broken at a space where there is one. */
struct span utf8_wrap(struct span *rest, int cells, enum charset charset);
