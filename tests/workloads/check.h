/* A workload ends at the first call that fails, and says which. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static inline void check(bool is_well, const char *what)
{
	if (is_well)
		return;
	perror(what);
	_exit(1);
}
