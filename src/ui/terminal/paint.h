/* Text, bars and graphs on one line, clipped by cells. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "canvas.h"
#include "proctop/base/span.h"
#include "proctop/base/utf8.h"
#include "proctop/derive/unit.h"

/* Colour only ever repeats what the text or the shape already says. */
enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_ACCENT, /* keys and headings */
	STYLE_GRAPH,
	STYLE_GRAPH_SECOND, /* further parts of a stacked bar, or further graphs */
	STYLE_GRAPH_THIRD,
	STYLE_HISTORY,
	STYLE_GOOD,
	STYLE_MEDIUM, /* magnitudes: see magnitude_style() */
	STYLE_LARGE,
	STYLE_BAND, /* on a ground of its own: titles, the present tab, the key bar */
	STYLE_BAND_MARKED,
	STYLE_WARNING, /* these two share a colour, which nothing else may use */
	STYLE_BAD,
	STYLE_COUNT,
};

struct palette {
	enum charset charset;
	struct canvas *canvas;
};

struct pen {
	const struct palette *palette;
	int y;
	int x;
	int right; /* the first cell that it may not touch */
	bool is_reversed;
	bool is_block; /* within paint_block() */
};

void palette_init(struct palette *palette, struct canvas *canvas, enum charset charset,
		  bool has_color);
/* The same in the table, the header and the panes. */
enum style magnitude_style(double number, enum unit unit);

int pen_room(const struct pen *pen);
/* A pen for the next `cells`, which this one skips. */
struct pen pen_take(struct pen *pen, int cells);
const char *pen_symbol(const struct pen *pen, const char *unicode, const char *ascii);

void paint_span(struct pen *pen, enum style style, struct span text);
void paint(struct pen *pen, enum style style, const char *text);
__attribute__((format(printf, 3, 4))) void paintf(struct pen *pen, enum style style,
						  const char *format, ...);
/* Ends in an ellipsis where it is cut. */
void paint_cut(struct pen *pen, enum style style, struct span text);
/* Cuts the start instead. */
void paint_tail(struct pen *pen, enum style style, struct span text);
/* Fills all of its room, with the style as the background. */
void paint_block(struct pen *pen, enum style style, struct span text);
void paint_right(struct pen *pen, enum style style, const char *text, int cells);
void paint_repeat(struct pen *pen, enum style style, const char *symbol, int count);
void paint_blank(struct pen *pen, int cells);
/* A faint horizontal line. */
void paint_rule(struct pen *pen, int cells);

enum {
	/* In a strip of CPUs or nodes; with fewer, each gets a level. */
	LEAST_CELLS_PER_BAR = 6
};

/* Shares of 0 to 1: a solid part, then a shaded one, on a faint track. */
void paint_bar(struct pen *pen, enum style style, double solid, double shaded, int cells);
/* One cell whose height is the share. */
void paint_level(struct pen *pen, enum style style, double share);
