/* The CRC-32 of zlib and Ethernet. */
#pragma once

#include <stdint.h>

#include "proctop/base/span.h"

/* `earlier` is the checksum of what came before the bytes: 0 for nothing. */
uint32_t checksum_add(uint32_t earlier, struct span bytes);
