/* Fills a replay's timeline from the frames' headers, on a thread of its own. */
#pragma once

#include "proctop/model/timeline.h"
#include "shelf.h"

struct overview;

/* It copies what it needs of the shelf, and rings the bell at each change. NULL without memory. */
struct overview *overview_new(const struct shelf *shelf, int64_t end_ns, int bell_fd);
/* Takes NULL too. */
void overview_drop(struct overview *overview);

/* Never blocks. The first call starts the reading; later ones look for what has been appended. */
void overview_get(struct overview *overview, struct timeline *timeline);
