/* What a launcher's variables say of a process's place in a parallel program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/span.h"

/* From the bytes of /proc/PID/environ; false where the process is no rank. */
bool rank_parse(struct span environment, int64_t *rank);
/* A launcher's daemon can be a task of a Slurm step itself, and is no rank for that. */
bool rank_is_launcher(const char *name);
