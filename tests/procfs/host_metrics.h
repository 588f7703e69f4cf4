/* Gives a text to every parser of the node's metrics. */
#pragma once

#include <math.h>

#include "proctop/procfs/host_files.h"
#include "support/test.h"

static inline void parse_as_metrics(struct span text)
{
	struct value system[SYSTEM_FIELD_COUNT];
	const struct metric_sink sink = { system, SYSTEM_FIELD_COUNT, 4096 };

	metrics_clear(&sink);
	meminfo_parse(text, &sink);
	arcstats_parse(text, system);
	for (enum host_file file = 0; file < HOST_FILE_COUNT; file++) {
		keyed_metrics_parse(text, file, &sink);
		word_metrics_parse(text, file, &sink);
	}
	for (size_t i = 0; i < SYSTEM_FIELD_COUNT; i++)
		assert_true(isfinite(system[i].number) && system[i].number >= 0);
}
