/* Every parser of /proc, cgroups and jobs, with what must hold whatever the bytes. */
#pragma once

#include "proctop/base/span.h"

/* A sound file of each kind; NULL past the last. */
const char *all_parsers_sample(size_t index);
void all_parsers_take(struct span bytes);
