/* Command lines. Reading one takes the target's mmap lock, so it can hang. */
#pragma once

#include "collect/core/collector.h"

void commands_dispatch(struct collector *collector);
