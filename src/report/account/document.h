/* An account as sections of tables, charts and sentences, for each format to write in its way. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/account.h"
#include "proctop/query/cell.h"

enum sheet_column_flag {
	SHEET_JSON_ONLY = 1 << 0,
	SHEET_HAS_BAR = 1 << 1, /* beside the number, against the column's largest */
	SHEET_IS_CODE = 1 << 2, /* a command line */
};

struct sheet_column {
	const char *name; /* in JSON */
	const char *title;
	enum unit unit;
	unsigned flags;
};

enum {
	SHEET_COLUMN_LIMIT = 24
};

/* A table. All zeros is an empty one. */
struct sheet {
	const struct account_result *result;
	size_t column_count;
	struct sheet_column columns[SHEET_COLUMN_LIMIT];
	ARRAY_OF(struct cell) cells; /* row after row */
	size_t row_limit;	     /* rows beyond it are only counted */
	size_t left_out;
	const char *remark; /* for people; may be NULL */
	enum status status; /* why there is none, where that is unknown */
	bool is_for_json;
	bool has_columns; /* its first row is whole */
	bool has_failed;
};

/* Before each row. False once the sheet is full. */
bool sheet_start_row(struct sheet *sheet);
/* The first row makes the columns, so every row has to put the same ones. */
void sheet_put_cell(struct sheet *sheet, struct sheet_column column, struct cell cell);
void sheet_put(struct sheet *sheet, struct sheet_column column, struct value value);
/* `words` may be NULL. */
void sheet_put_words(struct sheet *sheet, const char *name, const char *title, unsigned flags,
		     const char *words);

size_t sheet_row_count(const struct sheet *sheet);
const struct cell *sheet_cell(const struct sheet *sheet, size_t row, size_t column);
/* Whether people are shown it: it is not for JSON alone, and says something in some row. */
bool sheet_shows(const struct sheet *sheet, size_t column);

void sheet_of_resources(struct sheet *sheet, int unused);
void sheet_of_totals(struct sheet *sheet, int unused);
void sheet_of_time_shares(struct sheet *sheet, int unused);
void sheet_of_peaks(struct sheet *sheet, int unused);
void sheet_of_tally(struct sheet *sheet, int tally_id);
void sheet_of_ended(struct sheet *sheet, int unused);

/* A number, or the reason why there is none, in whole words. */
struct label figure_text(const struct account_result *result, struct value value, enum unit unit);
/* With the day, where the account spans several. */
struct label moment_text(const struct account_result *result, int64_t wall_ns);

/* When it began, and for how long it lasted. */
struct label finding_period(const struct account_result *result, const struct finding *finding);

enum line_style {
	LINE_NONE,  /* ends a chart's lines */
	LINE_MEAN,  /* of each bin, over a shade up to its peak */
	LINE_PEAK,  /* what memory is judged by */
	LINE_LIMIT, /* dashed */
};

struct chart {
	const char *title;
	struct chart_line {
		enum series_id id;
		enum line_style style;
	} lines[8];
};

bool series_is_limit(enum series_id id);

struct document;

/* What a format for people has to draw. */
struct document_ops {
	void (*begin)(struct document *document, const char *subtitle);
	void (*heading)(struct document *document, const char *title);
	void (*paragraph)(struct document *document, const char *text, bool is_aside);
	void (*code)(struct document *document, const char *line);
	void (*table)(struct document *document, const struct sheet *sheet);
	/* Each of its lines has values. */
	void (*chart)(struct document *document, const struct chart *chart);
	/* The first `count`, on the time axis of the charts. */
	void (*findings)(struct document *document, size_t count);
	void (*flames)(struct document *document);
	void (*end)(struct document *document);
};

struct document {
	const struct document_ops *ops;
	const struct account_result *result;
	struct buffer *out;
};

extern const struct document_ops html_ops;
extern const struct document_ops text_ops;

struct account_section {
	const char *name; /* of its table in JSON; NULL for none */
	const char *title;
	bool (*is_shown)(const struct account_result *result, int argument); /* to people */
	void (*fill)(struct sheet *sheet, int argument);
	int argument;
	size_t rows_shown;
	void (*write)(struct document *document); /* in place of a table */
};

/* NULL past the last. */
const struct account_section *section_at(size_t index);
void document_write(struct document *document);
/* The time that the charts span. */
void document_axis(const struct account_result *result, int64_t *from_ns, int64_t *to_ns);

void account_json_write(const struct account_result *result, struct buffer *out);

void html_add_escaped(struct buffer *out, struct span text);

/* profile_sections.c */
void sheet_of_functions(struct sheet *sheet, int unused);
/* Both need a profile with samples. */
void html_write_flames(struct document *document);
void text_write_flames(struct document *document);

/* svg.c */
void svg_write_chart(struct document *document, const struct chart *chart);
void svg_write_findings(struct document *document, size_t count);
