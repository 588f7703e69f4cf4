/* Opens a file to record to, if that destroys nothing and tells nobody else. */
#pragma once

#include <stdbool.h>

#include "proctop/base/error.h"

/*
 * Creates it for its owner alone, or opens it to append, and locks it. Fails with -EINVAL for what
 * is not a recording of this user's, and with -EBUSY while another recorder has it.
 */
int recording_open(int dir_fd, const char *path, struct error *error);

/* Whether an open file is a recording of this user's, though its start may be damaged. */
bool recording_is_ours(int fd);
/* False while a recorder has it. */
bool recording_lock(int fd);
/* For duplicates of the descriptor too. */
void recording_unlock(int fd);
