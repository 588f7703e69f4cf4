/* Where the snapshots of this run come from. */
#pragma once

#include "app/setup/app.h"

/* Opens the source that the settings name. On failure app->error says why. */
enum exit_status source_open(struct app *app, struct source **source);
void raise_descriptor_limit(void);

enum exit_status hosts_source_open(struct app *app, struct source **source);
/*
 * Opens --replay into `app->replay`, before the query is made, since a recording has its own
 * events. `events` stays NULL unless those are to be shown.
 */
enum exit_status replay_prepare(struct app *app, struct event_list **events);
