/* The files of --output and --summary. */
#pragma once

#include "app/setup/app.h"

/* Opens the file of --output, unless that has been done. */
int output_open(struct app *app);
/* A descriptor for the emptied file, or for standard output where the path is "-" or empty. */
int output_open_path(const char *path, struct error *error);
