/* Thresholds in bytes. Values are doubles, so these are too. */
#pragma once

#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
