/* --replay. It opens before the query is made, since a recording has its own events. */
#pragma once

#include "app.h"

/* Refuses what makes no sense with a replay, or without one. */
int replay_check(const struct settings *settings, struct error *error);

/* Keeps the source in `app->replay`. `events` stays NULL unless the recording's are to be shown. */
enum exit_status replay_prepare(struct app *app, struct event_list **events);
