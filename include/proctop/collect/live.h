/* The source that reads a running Linux system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proctop/base/error.h"
#include "proctop/model/source.h"
#include "proctop/perf/host.h"

struct live_options {
	const char *root; /* the folder that holds proc and sys; NULL for / */
	/* NULL never opens an event. The source frees it, even if it fails to open. */
	struct perf_host *perf;
	int64_t (*now_ns)(void); /* the time on every reading; NULL for the monotonic clock */
	/* A process that has not started its work yet, whose descendants are all to be known. */
	pid_t followed;
	/* The program runs gpu_helper_serve() when it is called GPU_HELPER_NAME. */
	bool has_gpu_helper;
};

int live_open(const struct live_options *options, struct source **source, struct error *error);
/* Answers the source that has started this process, until that closes. */
void gpu_helper_serve(void);
