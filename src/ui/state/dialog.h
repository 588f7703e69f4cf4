/* One question at a time: a line to type, a yes or no, a menu, or a page to read. */
#pragma once

#include <stdbool.h>

#include "proctop/base/buffer.h"
#include "proctop/model/source.h"
#include "proctop/query/spec.h"

struct ui;

enum dialog_kind {
	DIALOG_PROMPT,
	DIALOG_CONFIRM,
	DIALOG_MENU,
	DIALOG_PAGE,
};

/* Every function is optional. */
struct dialog_ops {
	enum dialog_kind kind;
	const char *hint;
	proc_file_set of_all; /* what it needs read while it is open */
	proc_file_set of_selected;
	int column_cells; /* the least width of a page's columns; 0 for one column */
	/* Called with the dialog closed, so that it may open the next; never for an empty menu. */
	void (*accept)(struct ui *ui);
	void (*cancel)(struct ui *ui);
	void (*typed)(struct ui *ui);
	/* Sees each key first; true if it took it. */
	bool (*key)(struct ui *ui, int key);
	/* Before each frame, with the table up to date. */
	void (*update)(struct ui *ui);
	/* In place of the usual menu or page. */
	void (*draw)(struct ui *ui);
};

enum entry_mark {
	MARK_NONE,
	MARK_OFF,
	MARK_ON,
};

struct entry {
	char label[EVENT_NAME_SIZE + 8];
	char title[24]; /* a second name by which it is found: a column's title */
	char note[120];
	long value;
	enum entry_mark mark;
	bool is_hidden; /* it does not match what has been typed */
};

struct dialog {
	const struct dialog_ops *ops; /* NULL while none is open */
	char title[256];
	char input[sizeof((struct spec *)0)->events];
	bool is_untouched;  /* the first character typed replaces the input */
	bool is_failing;    /* the input finds nothing */
	bool lacks_entries; /* memory has run out */
	ARRAY_OF(struct entry) entries;
	/*
	 * Lines of "term\ttext" or "term\tvalue\texplanation". One without a tab is the heading of
	 * a section; what stands before the first has the whole width.
	 */
	struct buffer page;
	size_t selected;
	size_t top;
	int first_y; /* of the menu's entries, in the last frame */
	int rows;

	/* What the question is about. */
	struct action action;
	char what[64]; /* the action in words */
	row_id_array targets;
	struct layout layout; /* to go back to */
};
