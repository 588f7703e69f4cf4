/*
 * Keeps the work on a very large table off the screen's thread. Two queries take in every
 * snapshot; one is shown while a thread builds the other, and then they change places.
 */
#pragma once

#include "proctop/query/query.h"

struct ui;
struct builder;

/* Whether the snapshot is for the builder, which is set up at the first that is large enough. */
bool builder_takes(struct ui *ui, struct snapshot *snapshot, struct arrival arrival);
/* In place of query_run(). Until that is done, the old rows stay if they are of the same view. */
void builder_refresh(struct ui *ui);
/* In place of query_demand(), once no table is due. */
void builder_demand(struct ui *ui, const struct viewport *viewport);
/* In place of query_set_events(). */
int builder_set_events(struct builder *builder, struct event_list *events);

/* These three take NULL too. */

/* Readable when its thread has finished; negative while it has none. */
int builder_busy_fd(const struct builder *builder);
/* Takes the thread's result. Returns as query_accept() if it took in snapshots; otherwise -EAGAIN.
 */
int builder_finish(struct ui *ui);
/* Waits for its thread. */
void builder_free(struct builder *builder);
