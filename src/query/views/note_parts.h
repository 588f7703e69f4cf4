/* What notes_collect() gathers from the other files. */
#pragma once

#include "proctop/query/notes.h"

void host_notes_collect(const struct query *query, struct notes *notes);
/* Of all the hosts that are listed. */
struct restrictions host_restrictions(const struct query *query);
void file_notes_add(const struct query *query, struct notes *notes);
void gpu_notes_add(const struct query *query, struct notes *notes);
void network_notes_add(const struct query *query, struct notes *notes);
void profile_notes_add(const struct query *query, struct notes *notes);
void ended_notes_add(const struct query *query, struct notes *notes);
