#pragma once

#include "proctop/base/span.h"

/*
 * Replaces a file whole or not at all, creating its folders. A link is followed, and an existing
 * file keeps its mode. Returns 0 or a negative errno.
 */
int file_replace(const char *path, struct span bytes);
