/* A snapshot as tables of named columns, and where each column lives in the model's structs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proctop/model/snapshot.h"

enum table_id {
	TABLE_NODE,
	TABLE_LISTS,
	TABLE_TASKS,
	TABLE_USERS,
	TABLE_EVENTS,
	TABLE_READINGS,
	TABLE_COUNTS,
	TABLE_ENDED,
	TABLE_ENTITIES, /* one for each enum list_id */
	TABLE_COUNT = TABLE_ENTITIES + LIST_COUNT,
};

/* These are in the format. An even coding takes a number and an odd one a string. */
enum coding {
	CODING_INTEGER = 0,
	CODING_TEXT = 1,
	CODING_MOMENT = 2,
	CODING_REAL = 3,
};

/* Likewise. The low two bits of a step; the first two have a count above them. */
enum step {
	STEP_KEEP,
	STEP_DROP,
	STEP_EDIT,
	STEP_ADD,
};

enum slot_type {
	SLOT_FIELD, /* the n-th of a row's `fields`, with its bit in `known` */
	SLOT_SIGNED,
	SLOT_UNSIGNED,
	SLOT_FLAG,
	SLOT_MOMENT,
	SLOT_REAL,
	SLOT_WHOLE, /* a double that is recorded as an integer */
	SLOT_TEXT,
	SLOT_CHARS,
	SLOT_CHOICE, /* an enum, recorded by name */
};

struct choices {
	const char *const *names;
	size_t count;
	int fallback; /* for an absent or unknown name; negative where none will do */
};

struct slot {
	const char *name;
	const char *unit;
	enum slot_type type;
	size_t offset;
	size_t size;
	const struct choices *choices;
	proc_file_set proc_file; /* of a task's status or read time */
};

struct shape {
	const char *name;
	size_t row_size;
	const struct slot *slots; /* those of SLOT_FIELD come first */
	size_t slot_count;
	size_t row_limit; /* 0 for none */
	size_t field_count;
	size_t fields_offset;
	struct slot known;
	/* May be NULL. As cells_skip_alike(), but quicker, for the columns after the fields. */
	size_t (*skip_alike)(size_t column, const char *a, const char *b);
};

/* The one row of TABLE_LISTS: what the other tables have besides their rows. */
struct lists_row {
	struct list_head {
		bool is_listed;
		enum status status;
		int64_t read_ns;
	} items[LIST_COUNT];
	bool has_counters;
	enum refusal hardware;
};

/* Rows that lie side by side in memory. */
struct rows {
	const char *first;
	size_t count;
};

const struct shape *schema_shape(enum table_id table);
enum coding slot_coding(const struct slot *slot);

/* Both take a NULL snapshot. The second is for all tables but the lists, tasks, ended and counts.
 */
struct lists_row schema_lists_row(const struct snapshot *snapshot);
struct rows schema_rows(const struct snapshot *snapshot, enum table_id table);
