#include "paint.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>

#include "proctop/base/array.h"

enum {
	OWN = -1 /* the terminal's own colour */
};

struct colors {
	short text;
	short ground;
};

/* Of 256 colours, mid-tones that read on both dark and light backgrounds. */
/* clang-format off */
static const struct {
	struct colors rich;
	struct colors basic;
	attr_t with_color;
	attr_t without;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] =        { { OWN, OWN }, { OWN, OWN },                 A_NORMAL, A_NORMAL },
	[STYLE_FAINT] =        { { 244, OWN }, { OWN, OWN },                 A_NORMAL, A_DIM },
	[STYLE_STRONG] =       { { OWN, OWN }, { OWN, OWN },                 A_BOLD,   A_BOLD },
	[STYLE_ACCENT] =       { { 32, OWN },  { COLOR_CYAN, OWN },          A_BOLD,   A_BOLD },
	[STYLE_GRAPH] =        { { 32, OWN },  { COLOR_CYAN, OWN },          A_NORMAL, A_NORMAL },
	[STYLE_GRAPH_SECOND] = { { 134, OWN }, { COLOR_MAGENTA, OWN },       A_NORMAL, A_NORMAL },
	[STYLE_GRAPH_THIRD] =  { { 29, OWN },  { COLOR_GREEN, OWN },         A_NORMAL, A_NORMAL },
	[STYLE_HISTORY] =      { { 67, OWN },  { COLOR_CYAN, OWN },          A_NORMAL, A_NORMAL },
	[STYLE_GOOD] =         { { 35, OWN },  { COLOR_GREEN, OWN },         A_BOLD,   A_BOLD },
	[STYLE_MEDIUM] =       { { 31, OWN },  { COLOR_CYAN, OWN },          A_NORMAL, A_NORMAL },
	[STYLE_LARGE] =        { { 134, OWN }, { COLOR_MAGENTA, OWN },       A_BOLD,   A_BOLD },
	[STYLE_BAND] =         { { 231, 24 },  { COLOR_BLACK, COLOR_CYAN },  A_NORMAL, A_UNDERLINE },
	[STYLE_BAND_MARKED] =  { { 16, 117 },  { COLOR_BLACK, COLOR_GREEN }, A_NORMAL, A_UNDERLINE | A_BOLD },
	[STYLE_WARNING] =      { { 166, OWN }, { COLOR_RED, OWN },           A_NORMAL, A_BOLD },
	[STYLE_BAD] =          { { 166, OWN }, { COLOR_RED, OWN },           A_BOLD,   A_BOLD },
};
/* clang-format on */

/* Each style has these looks on the canvas. */
enum {
	LOOK_AS_BLOCK = STYLE_COUNT,
	LOOK_REVERSED = 2 * STYLE_COUNT,
};

_Static_assert(3 * STYLE_COUNT <= CANVAS_LOOKS, "the canvas has too few looks");

void palette_init(struct palette *palette, struct canvas *canvas, enum charset charset,
		  bool has_color)
{
	has_color = has_color && has_colors() && start_color() == OK && use_default_colors() == OK;

	/* To return to pair 0, ncurses resets everything; to another, it just sets the colour. */
	const short own = has_color && init_pair(STYLE_COUNT, OWN, OWN) == OK ? STYLE_COUNT : 0;
	*palette = (struct palette){ charset, canvas };
	bkgdset(' ' | COLOR_PAIR(own));
	for (int style = 0; style < STYLE_COUNT; style++) {
		const struct colors colors = COLORS >= 256 ? looks[style].rich : looks[style].basic;
		const bool is_colored = has_color && colors.text != OWN &&
					init_pair((short)style, colors.text, colors.ground) == OK;
		const struct canvas_look look = {
			(unsigned)(is_colored ? looks[style].with_color : looks[style].without),
			(short)(is_colored ? style : own),
		};

		canvas->looks[style] = canvas->looks[LOOK_AS_BLOCK + style] = look;
		canvas->looks[LOOK_AS_BLOCK + style].attributes |= A_REVERSE;
		canvas->looks[LOOK_REVERSED + style] = (struct canvas_look){
			style == STYLE_STRONG ? A_REVERSE | A_BOLD : A_REVERSE, own
		};
	}
}

static enum style style_by_steps(double number, double medium, double large)
{
	if (number >= large)
		return STYLE_LARGE;
	return number >= medium ? STYLE_MEDIUM : STYLE_PLAIN;
}

/* Sizes change colour with their suffix, so that 141K, 141M and 141G cannot be confused. */
enum style magnitude_style(double number, enum unit unit)
{
	if (number == 0)
		return STYLE_FAINT;
	switch (unit) {
	case UNIT_PERCENT:
	case UNIT_SHARE:
		return number < 0.05 ? STYLE_FAINT : style_by_steps(number, 9.95, 49.95);
	case UNIT_MEMORY:
	case UNIT_BYTES:
	case UNIT_BYTE_RATE:
	case UNIT_GROWTH:
		return style_by_steps(fabs(number), 999.5 * 1024, 999.5 * 1024 * 1024);
	default:
		return STYLE_PLAIN;
	}
}

int pen_room(const struct pen *pen)
{
	return MAX(pen->right - pen->x, 0);
}

struct pen pen_take(struct pen *pen, int cells)
{
	struct pen part = *pen;

	part.right = pen->x + CLAMP(cells, 0, pen_room(pen));
	pen->x = part.right;
	return part;
}

const char *pen_symbol(const struct pen *pen, const char *unicode, const char *ascii)
{
	return pen->palette->charset == CHARSET_ASCII ? ascii : unicode;
}

static unsigned look_of(const struct pen *pen, enum style style)
{
	if (pen->is_block)
		return LOOK_AS_BLOCK + style;
	return pen->is_reversed ? LOOK_REVERSED + style : style;
}

static void put_glyph(struct pen *pen, unsigned look, struct glyph glyph)
{
	canvas_put(pen->palette->canvas, pen->y, pen->x, glyph.code, glyph.cells, look);
	pen->x += glyph.cells;
}

void paint_span(struct pen *pen, enum style style, struct span text)
{
	if (!pen->is_reversed && !pen->is_block &&
	    span_is(text, " ")) /* a blank needs no change of colour */
		style = STYLE_PLAIN;
	while (text.length && pen_room(pen)) {
		const struct glyph glyph = utf8_next(&text, pen->palette->charset);

		put_glyph(pen, look_of(pen, style),
			  glyph.cells > pen_room(pen) ? (struct glyph){ L' ', 1, text } : glyph);
	}
}

void paint(struct pen *pen, enum style style, const char *text)
{
	paint_span(pen, style, span_of(text));
}

void paintf(struct pen *pen, enum style style, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	paint(pen, style, text);
}

void paint_cut(struct pen *pen, enum style style, struct span text)
{
	const enum charset charset = pen->palette->charset;

	if (utf8_fit(text, pen_room(pen), charset).length == text.length) {
		paint_span(pen, style, text);
		return;
	}
	paint_span(pen, style, utf8_fit(text, pen_room(pen) - 1, charset));
	paint(pen, pen->is_block ? style : STYLE_FAINT, pen_symbol(pen, "…", ">"));
}

void paint_tail(struct pen *pen, enum style style, struct span text)
{
	int excess = utf8_cells(text, pen->palette->charset) - pen_room(pen);

	if (excess > 0) {
		paint(pen, STYLE_FAINT, pen_symbol(pen, "…", "<"));
		excess++;
	}
	while (excess > 0 && text.length)
		excess -= utf8_next(&text, pen->palette->charset).cells;
	paint_span(pen, style, text);
}

void paint_block(struct pen *pen, enum style style, struct span text)
{
	struct pen block = pen_take(pen, pen_room(pen));

	block.is_block = true;
	paint_cut(&block, style, text);
	paint_repeat(&block, style, " ", pen_room(&block));
}

void paint_right(struct pen *pen, enum style style, const char *text, int cells)
{
	paint_blank(pen, cells - utf8_cells(span_of(text), pen->palette->charset));
	paint(pen, style, text);
}

void paint_repeat(struct pen *pen, enum style style, const char *symbol, int count)
{
	struct span text = span_of(symbol);
	const struct glyph glyph = { utf8_next(&text, pen->palette->charset).code, 1, text };

	for (count = MIN(count, pen_room(pen)); count > 0; count--)
		put_glyph(pen, look_of(pen, style), glyph);
}

void paint_blank(struct pen *pen, int cells)
{
	struct pen blank = pen_take(pen, cells);

	if (pen->is_reversed) /* otherwise the screen was erased already */
		paint_repeat(&blank, STYLE_PLAIN, " ", cells);
}

void paint_rule(struct pen *pen, int cells)
{
	paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "─", "-"), cells);
}

void paint_bar(struct pen *pen, enum style style, double solid, double shaded, int cells)
{
	const int least = solid > 0.005;
	const int solid_cells = CLAMP((int)lround(CLAMP(solid, 0, 1) * cells), least, cells);
	const int both =
		CLAMP((int)lround(CLAMP(solid + shaded, 0, 1) * cells), solid_cells, cells);

	paint_repeat(pen, style, pen_symbol(pen, "■", "#"), solid_cells);
	paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "□", "="), both - solid_cells);
	paint_repeat(pen, STYLE_FAINT, pen_symbol(pen, "·", "."), cells - both);
}

void paint_level(struct pen *pen, enum style style, double share)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	static const char *const marks[] = { "_", ".", ":", "-", "=", "*", "#" };
	/* The full block is left out: graphs on neighbouring lines would run together. */
	const int top = (int)ARRAY_SIZE(blocks) - 1;
	const int level = (int)lround(CLAMP(share, 0, 1) * top);

	paint_repeat(pen, share > 0.005 ? style : STYLE_FAINT,
		     pen_symbol(pen, blocks[level], marks[level]), 1);
}
