/* Reads and sets the columns of a row, which is one of the model's structs seen as bytes. */
#pragma once

#include "proctop/base/span.h"
#include "schema.h"

struct cell_value {
	bool is_present;
	uint64_t number;  /* or the bits of a real */
	const char *text; /* in its place */
};

/* What a recording leaves out, since no view needs it. All zeros leaves out nothing. */
struct omissions {
	bool drops_old_times;
	int64_t sample_ns;
	proc_file_set unrecorded;
};

struct cell_value cell_get(const struct shape *shape, size_t column, const char *row,
			   const struct omissions *omissions);
bool cells_equal(struct cell_value a, struct cell_value b);

void cell_clear(const struct shape *shape, size_t column, char *row);
/* These fail with -EBADMSG for what the column cannot hold, or with -ENOMEM. */
int cell_set_number(const struct shape *shape, size_t column, char *row, uint64_t number);
int cell_set_text(const struct shape *shape, size_t column, char *row, struct span text);

/* Both set every column of a row that is all zeros, and nothing else in it. */
void cells_init(const struct shape *shape, char *row);
void cells_copy(const struct shape *shape, char *row, const char *model);
/* Lets go of the row's texts. */
void cells_release(const struct shape *shape, char *row);

/* The first column from this one on in which two rows may differ; slot_count if there is none. */
size_t cells_skip_alike(const struct shape *shape, size_t column, const char *a, const char *b);
bool cells_all_equal(const struct shape *shape, const char *a, const char *b,
		     const struct omissions *omissions);
