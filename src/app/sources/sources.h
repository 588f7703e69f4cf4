/* Where the snapshots of this run come from. */
#pragma once

#include "app/setup/app.h"

/* Opens the source that the settings name. On failure app->error says why. */
enum exit_status source_open(struct app *app, struct source **source);
void raise_descriptor_limit(void);
