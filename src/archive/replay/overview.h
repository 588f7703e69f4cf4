/* Fills a replay's timeline from the frames' headers, on a thread of its own. */
#pragma once

#include "file_index.h"
#include "proctop/model/timeline.h"

struct overview;

/* Keeps no pointer into `index`, and signals `wakeup_fd` at each change. NULL without memory. */
struct overview *overview_new(const struct file_index *index, int64_t end_ns, int wakeup_fd);
/* Takes NULL too. */
void overview_drop(struct overview *overview);

/* Never blocks. The first call starts the reading; later ones look for what has been appended. */
void overview_get(struct overview *overview, struct timeline *timeline);
