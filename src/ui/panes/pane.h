/* What the panes are filled with: lines of figures with their graphs, and words. */
#pragma once

#include "ui/state/state.h"
#include "ui/terminal/graph.h"

enum {
	PANE_VALUE_CELLS = 7, /* with the blank before */
	PANE_PEAK_CELLS = 5,  /* likewise */
	PANE_SHORT_LABEL_CELLS = 5,
	PANE_LABEL_CELLS = 10,
};

struct pane {
	const struct ui *ui;
	const struct row *row;
	struct pen next; /* the first free line */
	int rows;	 /* the free lines inside the frame */
	bool is_compact; /* its lower edge is one more line for words */
	int graph_cells; /* the same in every pane; 0 for no graphs */

	/* Where it has drawn graphs and bare peaks, for the frame to head them; 0 for none. */
	int graph_x;
	int peak_x;
};

struct pane_columns {
	size_t count;
	const struct column *all[HISTORY_SERIES_LIMIT];
};

/* A new pane is one of these, and a place in ui/draw/panes.c. */
struct pane_kind {
	const char *title;
	/* Names of the columns that it shows, with blanks between. The graphed have a history. */
	const char *graphed;
	const char *others;
	/* Adds graphed ones that depend on the machine; may be NULL. */
	void (*add_columns)(const struct ui *ui, struct pane_columns *columns);
	void (*draw)(struct pane *pane);
};

extern const struct pane_kind memory_pane, io_pane, counter_pane, busy_cpu_pane, idle_cpu_pane;

struct pane_line {
	const char *label;
	const struct column *column;
};

const struct column *pane_column(const struct ui *ui, const char *name);
struct value pane_value(const struct pane *pane, const char *column);
struct history_series pane_series(const struct pane *pane, const char *column);
/* A size in the user's unit. */
struct label pane_size_label(const struct pane *pane, struct value size);
/* The time that the last `samples` cover: "60 s", "5 min". */
struct label history_span_label(const struct ui *ui, size_t samples);

/* A pen without room where no line is left. */
struct pen pane_take_line(struct pane *pane);
/* Each with its value, and where there is room its graph and peak. */
void pane_draw_lines(struct pane *pane, const struct pane_line *lines, size_t count);

/* The lines that words may still take. */
int pane_word_rows(const struct pane *pane);
/* The lines that a text would take. */
int pane_rows_for(const struct pane *pane, const char *text);
/* Says the first of the wordings that fits in `rows`, or else the start of the last. */
void pane_say_one_of(struct pane *pane, enum style style, int rows, const char *const *wordings,
		     size_t count);
#define PANE_SAY(pane, style, rows, ...)                                         \
	pane_say_one_of(pane, style, rows, (const char *const[]){ __VA_ARGS__ }, \
			ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ })))
/* Says why a value of a file in /proc is missing. */
void pane_explain(struct pane *pane, const char *what, enum status status);
