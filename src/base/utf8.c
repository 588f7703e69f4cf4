#include "proctop/base/utf8.h"

#include <stdint.h>
#include <string.h>

#include "proctop/base/array.h"

static const char placeholder[] = "\xEF\xBF\xBD";

/* Decodes one character; returns its length, or 0 where the bytes are not valid UTF-8. */
static size_t decode(struct span text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text.at;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
		return 0;

	const size_t length = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
	if (length > text.length)
		return 0;
	*code &= 0x7FU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xC0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3FU);
	}
	if (*code < least[length] || *code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF))
		return 0;
	return length;
}

static bool is_harmless(uint32_t code)
{
	static const struct {
		uint32_t first, last;
	} harmful[] = {
		{ 0x0000, 0x001F },   /* C0 controls */
		{ 0x007F, 0x009F },   /* DEL, C1 controls */
		{ 0x061C, 0x061C },   /* Arabic letter mark */
		{ 0x200B, 0x200F },   /* zero-width characters, direction marks */
		{ 0x2028, 0x202E },   /* line separators, direction overrides */
		{ 0x2060, 0x206F },   /* invisible operators, direction isolates */
		{ 0xFEFF, 0xFEFF },   /* byte-order mark */
		{ 0xFFF9, 0xFFFB },   /* annotation controls */
		{ 0xE0000, 0xE007F }, /* tags */
	};

	for (size_t i = 0; i < ARRAY_SIZE(harmful) && code >= harmful[i].first; i++)
		if (code <= harmful[i].last)
			return false;
	return true;
}

/* Nearly all text is, and needs neither decoding nor a table of widths. */
static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~';
}

static struct glyph next_plain(struct span *rest)
{
	const char *at = rest->at++;

	rest->length--;
	return (struct glyph){ (wchar_t)*at, 1, { at, 1 } };
}

static struct glyph next_clean(struct span *rest)
{
	uint32_t code;
	const size_t length = decode(*rest, &code);
	struct glyph glyph = { (wchar_t)code, 1, { rest->at, length } };

	if (!length || !is_harmless(code))
		glyph = (struct glyph){ UTF8_PLACEHOLDER, 1, span_of(placeholder) };
	rest->at += MAX(length, 1);
	rest->length -= MAX(length, 1);
	return glyph;
}

size_t utf8_clean(struct span raw, char *out, size_t size)
{
	size_t length = 0;
	size_t written = 0;

	while (raw.length) {
		const struct span bytes =
			(is_plain(raw.at[0]) ? next_plain(&raw) : next_clean(&raw)).bytes;

		length += bytes.length;
		if (length < size) {
			memcpy(out + written, bytes.at, bytes.length);
			written = length;
		}
	}
	if (size)
		out[written] = '\0';
	return length;
}

bool utf8_is_valid(struct span text)
{
	uint32_t code;

	for (size_t length; text.length && (length = decode(text, &code));)
		text = (struct span){ text.at + length, text.length - length };
	return !text.length;
}

wchar_t utf8_next_code(struct span *rest)
{
	return (is_plain(rest->at[0]) ? next_plain(rest) : next_clean(rest)).code;
}

struct glyph utf8_next(struct span *rest, enum charset charset)
{
	if (is_plain(rest->at[0]))
		return next_plain(rest);

	struct glyph glyph = next_clean(rest);
	glyph.cells = charset == CHARSET_ASCII ? -1 : wcwidth(glyph.code);
	return glyph.cells < 0 ? (struct glyph){ L'?', 1, span_of("?") } : glyph;
}

int utf8_cells(struct span text, enum charset charset)
{
	int cells = 0;

	while (text.length)
		cells += (is_plain(text.at[0]) ? next_plain(&text) : utf8_next(&text, charset))
				 .cells;
	return cells;
}

struct span utf8_fit(struct span text, int cells, enum charset charset)
{
	struct span rest = text;
	struct span fitting = { text.at, 0 };

	while (rest.length && (cells -= utf8_next(&rest, charset).cells) >= 0)
		fitting.length = text.length - rest.length;
	return fitting;
}

struct span utf8_wrap(struct span *rest, int cells, enum charset charset)
{
	/* Two cells hold any character, so that every call takes something. */
	struct span line = utf8_fit(*rest, MAX(cells, 2), charset);

	if (line.length < rest->length) {
		const char *space = memrchr(line.at, ' ', line.length + 1);

		if (space && space > line.at)
			line.length = (size_t)(space - line.at);
	}
	*rest = span_trim((struct span){ rest->at + line.length, rest->length - line.length });
	return line;
}
