/* Which of the files that proctop reads exist here, and which this user may read. */
#pragma once

#include <stddef.h>

#include "proctop/model/value.h"

struct capability_check {
	size_t count;
	struct {
		const char *subject;
		enum status status;
		const char *reason; /* the cause and its cure; empty where all is well */
	} findings[32];
};

/* Opens files without reading those that could hang. `root` is NULL for /. */
void capability_check_run(const char *root, struct capability_check *capability_check);
