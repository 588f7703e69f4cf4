/* Growing bytes. A failed allocation sticks, so that a writer checks once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/base/span.h"
#include "proctop/base/utf8.h"

/* All zeros is an empty one. */
struct buffer {
	char *bytes;
	size_t length;
	size_t capacity;
	bool failed;
};

void buffer_free(struct buffer *buffer);
/* Empties it and forgets a failure; the memory is kept. */
void buffer_clear(struct buffer *buffer);
/* Takes away the first `count` bytes, which must be there. */
void buffer_shift(struct buffer *buffer, size_t count);
/* Makes room for `more` bytes and a NUL. */
bool buffer_reserve(struct buffer *buffer, size_t more);
void buffer_add_span(struct buffer *buffer, struct span span);
void buffer_add(struct buffer *buffer, const char *string);
/* Adds the text as an output in that charset shows it. */
void buffer_add_shown(struct buffer *buffer, struct span text, enum charset charset);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
							 ...);
struct span buffer_span(const struct buffer *buffer);
const char *buffer_string(struct buffer *buffer);

/* As snprintf, for text that may be cut to fit. Returns `out`. */
__attribute__((format(printf, 3, 4))) char *string_printf(char *out, size_t size,
							  const char *format, ...);
/* The same, at the end of the string that `out` holds. */
__attribute__((format(printf, 3, 4))) char *string_append(char *out, size_t size,
							  const char *format, ...);
