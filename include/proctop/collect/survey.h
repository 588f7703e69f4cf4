/* Which of the files that proctop reads exist here, and which this user may read. */
#pragma once

#include <stddef.h>

#include "proctop/model/value.h"

struct survey {
	size_t count;
	struct {
		const char *subject;
		enum status status;
		const char *reason; /* the cause and its cure; empty where all is well */
	} findings[32];
};

/* Opens files without reading those that could hang. `root` is NULL for /. */
void survey_run(const char *root, struct survey *survey);
