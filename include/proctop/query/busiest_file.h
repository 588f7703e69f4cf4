/* Which of its files the selected process reads or writes the most, at little cost. */
#pragma once

#include "proctop/query/query.h"

/* All zeros knows nothing. */
struct busiest_file {
	struct row_id row;
	uint64_t next_sample; /* from which its open files are wanted again */
	uint64_t seen_in;     /* the last sample in which the row was busy */
	enum status status;   /* STATUS_NONE where no file has moved; pending until it is known */
	double rate;
	char path[256]; /* the end of a longer one */
};

/*
 * Takes what the last two samples say about `row`, which may be NULL. Returns whether its open
 * files are wanted: never while it does next to no I/O, and otherwise for two samples in several.
 * A row that is selected only for being on top must stay there for a while first.
 */
bool busiest_file_update(struct busiest_file *busiest, const struct query *query,
			 const struct row *row, bool is_chosen);
