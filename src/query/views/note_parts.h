/* What notes_collect() gathers from the other files. */
#pragma once

#include "proctop/query/notes.h"

/*
 * A note says what is so, and after a colon what would help. It starts with a capital, a number or
 * a name, and has no full stop. This adds a clause that was written to stand inside a message.
 */
void notes_add_clause(struct notes *notes, const char *clause);
/* Counts the selected processes whose `file` is denied; `what` says what it would tell. */
void notes_add_denied(const struct query *query, enum proc_file file, const char *what,
		      struct notes *notes);

void host_notes_collect(const struct query *query, struct notes *notes);
/* Of all the hosts that are listed. */
struct restrictions host_restrictions(const struct query *query);
void file_notes_add(const struct query *query, struct notes *notes);
void gpu_notes_add(const struct query *query, struct notes *notes);
void network_notes_add(const struct query *query, struct notes *notes);
void profile_notes_add(const struct query *query, struct notes *notes);
void ended_notes_add(const struct query *query, struct notes *notes);
