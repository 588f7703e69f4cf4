/* Frames as short lines, which srun can label with their task and mix with those of others. */
#pragma once

#include "proctop/base/buffer.h"

/* What a line of escaped bytes starts with. */
#define ESCAPED_LEAD "@="

void escape_lines(struct span bytes, struct buffer *out);
/* Of one line, without its lead and its end. `out` needs room for as many bytes. */
struct span unescape_line(struct span line, char *out);
