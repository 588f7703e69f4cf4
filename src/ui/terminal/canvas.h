/*
 * The frame that is being drawn. Most of a frame is like the one before, and a cell costs curses
 * many times what it costs here, so curses gets only the cells that differ.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

#include "proctop/base/array.h"

enum {
	CANVAS_LOOKS = 64
};

struct canvas_look {
	unsigned attributes;
	short pair;
};

/* A character of no width, such as an accent, which belongs to a cell. */
struct canvas_mark {
	size_t place;
	wchar_t code;
};

/* All zeros is an empty one. */
struct canvas {
	struct canvas_look looks[CANVAS_LOOKS]; /* the first is that of a blank */
	int width;
	int height;
	uint32_t *cells;
	uint32_t *shown; /* what curses has */
	ARRAY_OF(struct canvas_mark) marks;
};

/* Begins a blank frame of the screen's size. When memory runs out, the last frame stays. */
void canvas_begin(struct canvas *canvas);
/* `cells` is the character's width: 0, 1 or 2. */
void canvas_put(struct canvas *canvas, int y, int x, wchar_t code, int cells, unsigned look);
void canvas_clear_line(struct canvas *canvas, int y);
/* Hands the frame to curses, for the next refresh. */
void canvas_show(struct canvas *canvas);
/* Keeps the looks. The next frame is handed over whole, as after something else has used curses. */
void canvas_free(struct canvas *canvas);
