/* How the site's Slurm enforces --mem, from its slurm.conf. */
#pragma once

#include "proctop/query/advice.h"

/* From the file that Slurm's own commands would read. Unknown without one. It may block. */
struct site_rules slurm_conf_find_rules(void);
struct site_rules slurm_conf_read_rules(const char *path);
/* NULL where there is none. */
const char *slurm_conf_path(void);
