/* --perf-data, and the other options of the profile view. */
#pragma once

#include "app.h"

/* Before the rest of settings_conclude(). */
int profile_conclude(struct settings *settings, struct error *error);

/* In batch it also reads the whole file into the query. */
enum exit_status perf_data_source_open(struct app *app, struct source **source);
