/* Gives a text to every parser of the node's metrics. */
#pragma once

#include <math.h>

#include "proctop/procfs/host_files.h"
#include "support/test.h"

static inline void parse_as_metrics(struct span text)
{
	struct value system[SYSTEM_FIELD_COUNT] = { { 0 } };

	meminfo_parse(text, system);
	vmstat_parse(text, 4096, system);
	arcstats_parse(text, system);
	loadavg_parse(text, system);
	uptime_parse(text, system);
	pressure_parse(text, &system[SYSTEM_PRESSURE_IO]);
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		assert_true(isfinite(system[i].number) && system[i].number >= 0);
}
