#include "proctop/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/array.h"

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void buffer_clear(struct buffer *buffer)
{
	buffer->length = 0;
	buffer->failed = false;
}

void buffer_shift(struct buffer *buffer, size_t count)
{
	buffer->length -= count;
	if (count)
		memmove(buffer->bytes, buffer->bytes + count, buffer->length);
}

bool buffer_reserve(struct buffer *buffer, size_t more)
{
	const size_t wanted = buffer->length + more + 1;

	if (wanted <= more) { /* it wrapped around */
		buffer->failed = true;
		return false;
	}
	if (wanted > buffer->capacity)
		buffer->bytes = array_grow(buffer->bytes, &buffer->capacity, wanted, 1);
	buffer->failed |= wanted > buffer->capacity;
	return !buffer->failed;
}

void buffer_add_span(struct buffer *buffer, struct span span)
{
	if (!span.length || !buffer_reserve(buffer, span.length))
		return;
	memcpy(buffer->bytes + buffer->length, span.at, span.length);
	buffer->length += span.length;
}

void buffer_add(struct buffer *buffer, const char *string)
{
	buffer_add_span(buffer, span_of(string));
}

void buffer_add_shown(struct buffer *buffer, struct span text, enum charset charset)
{
	while (text.length)
		buffer_add_span(buffer, utf8_next(&text, charset).bytes);
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
	if (!buffer_reserve(buffer, count))
		return;
	memset(buffer->bytes + buffer->length, byte, count);
	buffer->length += count;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 64; buffer_reserve(buffer, room);) {
		va_list arguments;

		va_start(arguments, format);
		const int length =
			vsnprintf(buffer->bytes + buffer->length, room + 1, format, arguments);
		va_end(arguments);
		if (length < 0) {
			buffer->failed = true;
		} else if ((size_t)length <= room) {
			buffer->length += (size_t)length;
			return;
		}
		room = (size_t)MAX(length, 0);
	}
}

struct span buffer_span(const struct buffer *buffer)
{
	return (struct span){ buffer->bytes ? buffer->bytes : "", buffer->length };
}

const char *buffer_string(struct buffer *buffer)
{
	if (!buffer->bytes)
		return "";
	buffer->bytes[buffer->length] = '\0';
	return buffer->bytes;
}

char *string_printf(char *out, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(out, size, format, arguments);
	va_end(arguments);
	return out;
}

char *string_append(char *out, size_t size, const char *format, ...)
{
	const size_t used = strlen(out);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(out + used, size - used, format, arguments);
	va_end(arguments);
	return out;
}
