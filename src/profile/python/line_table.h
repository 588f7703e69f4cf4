/* The three encodings of a code object's table from instructions to lines. */
#pragma once

#include "proctop/base/span.h"

/*
 * How many lines after the code's first the instruction at that many bytes is. One with no line
 * of its own gets that of the instructions before it.
 */
int64_t line_table_find(unsigned minor, struct span table, int64_t offset);
