/* The node's memory: meminfo, and what that file does not tell. */
#pragma once

#include "proctop/base/span.h"

struct collector;

/* Sets the node's memory fields. `meminfo` need only last until the next read. */
void host_memory_read(struct collector *collector, struct span meminfo);
