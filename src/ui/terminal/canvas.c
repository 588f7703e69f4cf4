#include "canvas.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

/* The bits of a cell. All zeros is a blank. */
enum {
	CODE_MASK = (1 << 21) - 1,
	IS_WIDE = 1 << 21,
	IS_SECOND_HALF = 1 << 22,
	HAS_MARKS = 1 << 23,
	LOOK_SHIFT = 24,
};

void canvas_free(struct canvas *canvas)
{
	free(canvas->cells);
	free(canvas->shown);
	free(canvas->marks.items);
	canvas->cells = canvas->shown = NULL;
	canvas->marks = (__typeof__(canvas->marks)){ 0 };
	canvas->width = canvas->height = 0;
}

void canvas_begin(struct canvas *canvas)
{
	const size_t count = (size_t)COLS * (size_t)LINES;

	canvas->marks.count = 0;
	if (canvas->width == COLS && canvas->height == LINES) {
		memset(canvas->cells, 0, count * sizeof *canvas->cells);
		return;
	}
	canvas_free(canvas);
	canvas->cells = calloc(count, sizeof *canvas->cells);
	canvas->shown = calloc(count, sizeof *canvas->shown);
	erase();
	if (!canvas->cells || !canvas->shown) {
		mvaddstr(0, 0, "Cannot draw the screen: out of memory.");
		return;
	}
	canvas->width = COLS;
	canvas->height = LINES;
}

static void drop_marks(struct canvas *canvas, size_t place)
{
	size_t kept = 0;

	for (size_t i = 0; i < canvas->marks.count; i++)
		if (canvas->marks.items[i].place != place)
			canvas->marks.items[kept++] = canvas->marks.items[i];
	canvas->marks.count = kept;
}

/* The first cell of the character that covers the place. */
static size_t start_of(const struct canvas *canvas, size_t place)
{
	return canvas->cells[place] & IS_SECOND_HALF ? place - 1 : place;
}

/* Blanks the whole character that covers the place. */
static void wipe(struct canvas *canvas, size_t place)
{
	place = start_of(canvas, place);
	if (canvas->cells[place] & HAS_MARKS)
		drop_marks(canvas, place);
	if (canvas->cells[place] & IS_WIDE)
		canvas->cells[place + 1] = 0;
	canvas->cells[place] = 0;
}

static void add_mark(struct canvas *canvas, size_t place, wchar_t code)
{
	if (ARRAY_PUSH(&canvas->marks, ((struct canvas_mark){ place, code })))
		canvas->cells[place] |= HAS_MARKS;
}

void canvas_put(struct canvas *canvas, int y, int x, wchar_t code, int cells, unsigned look)
{
	if (y < 0 || y >= canvas->height || x < !cells || x + cells > canvas->width)
		return;

	const size_t place = (size_t)y * (size_t)canvas->width + (size_t)x;
	if (!cells) {
		add_mark(canvas, start_of(canvas, place - 1), code);
		return;
	}
	for (int i = 0; i < cells; i++)
		if (canvas->cells[place + (size_t)i])
			wipe(canvas, place + (size_t)i);
	canvas->cells[place] = look << LOOK_SHIFT | (code == L' ' ? 0 : (uint32_t)code);
	if (cells > 1) {
		canvas->cells[place] |= IS_WIDE;
		canvas->cells[place + 1] = IS_SECOND_HALF;
	}
}

void canvas_clear_line(struct canvas *canvas, int y)
{
	for (int x = 0; x < canvas->width; x++)
		canvas_put(canvas, y, x, L' ', 1, 0);
}

static void show_cell(const struct canvas *canvas, int y, int x, size_t place)
{
	const uint32_t cell = canvas->cells[place];
	const struct canvas_look look = canvas->looks[cell >> LOOK_SHIFT];
	wchar_t codes[CCHARW_MAX + 1] = { cell & CODE_MASK ? (wchar_t)(cell & CODE_MASK) : L' ' };
	size_t count = 1;
	cchar_t made;

	for (size_t i = 0; cell & HAS_MARKS && i < canvas->marks.count && count < CCHARW_MAX; i++)
		if (canvas->marks.items[i].place == place)
			codes[count++] = canvas->marks.items[i].code;
	setcchar(&made, codes, look.attributes, look.pair, NULL);
	mvadd_wch(y, x, &made);
}

/* Two cells with marks may differ in those alone, so such a cell never counts as shown. */
static void show_line(struct canvas *canvas, int y)
{
	const size_t first = (size_t)y * (size_t)canvas->width;
	const uint32_t *cells = canvas->cells + first;
	uint32_t *shown = canvas->shown + first;

	if (memcmp(cells, shown, (size_t)canvas->width * sizeof *cells) == 0)
		return;
	for (int x = 0; x < canvas->width; x++) {
		if (cells[x] == shown[x])
			continue;
		if (!(cells[x] & IS_SECOND_HALF))
			show_cell(canvas, y, x, first + (size_t)x);
		shown[x] = cells[x] & HAS_MARKS ? UINT32_MAX : cells[x];
	}
}

void canvas_show(struct canvas *canvas)
{
	for (int y = 0; y < canvas->height; y++)
		show_line(canvas, y);
}
