/* --record: writes each sample that the batch loop completes. */
#pragma once

#include "app/setup/app.h"

/* Opens the place to record to, and has the query ask for what every view needs. */
enum exit_status recorder_open(struct app *app);
/* Takes what the mode returned, and returns that or the recorder's own failure. */
int recorder_close(struct app *app, int result);
