/* Sizes and durations as people type them, for every option, config key and prompt. */
#pragma once

#include <stdint.h>

#include "proctop/base/error.h"
#include "proctop/base/units.h"

/* "0.5" and "0,5" are seconds; "500ms", "1min", "7 days", "1h30m", Slurm's "1-12:00:00". */
int quantity_parse_duration(struct span text, int64_t *duration_ns, struct error *error);

/* "4096" is bytes; "500mb", "1,5G" and "2 GiB" are in powers of 1024. */
int quantity_parse_size(struct span text, uint64_t *bytes, struct error *error);

/* "2.5", "10k" or "1,5M": powers of 1000, as counts are shown. */
int quantity_parse_number(struct span text, double *number, struct error *error);

/* "k", "MB", "GiB" or "auto". */
bool quantity_parse_memory_unit(struct span text, enum memory_unit *unit);

/* Whether it is a number and nothing else. */
bool quantity_lacks_unit(struct span text);
