/* Which of the files that proctop reads exist here, and which this user may read. */
#pragma once

#include <stddef.h>

#include "proctop/model/value.h"

struct capability_check {
	size_t count;
	struct {
		const char *subject;
		enum status status;
		const char *reason; /* the cause and its cure; where all is well, how, or empty */
	} findings[40];
};

/* Opens files without reading those that could hang. `root` is NULL for /. */
void capability_check_run(const char *root, bool may_use_perf,
			  struct capability_check *capability_check);
