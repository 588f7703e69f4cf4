#pragma once

#include "proctop/base/error.h"

/*
 * Replaces a file whole or not at all, creating its folders. A link is followed, and an existing
 * file keeps its mode. One that is read-only (for root too), another user's or hard-linked is left
 * alone. Returns 0 or a negative errno. Root is held to SAFE_TO_SAVE.
 */
int file_replace(const char *path, struct span bytes, struct error *error);

/*
 * The same for a file that others read and that is soon replaced again: a new one has the usual
 * mode, no folder is created, any old one is replaced, and nothing waits for the disk. Root is held
 * to SAFE_TO_WRITE.
 */
int file_publish(const char *path, struct span bytes, struct error *error);
