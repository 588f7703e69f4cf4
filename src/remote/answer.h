/* Runs one of Slurm's tools, and keeps what it prints. */
#pragma once

#include <stdint.h>

#include "last_line.h"
#include "proctop/base/buffer.h"

/* All zeros to begin with; free the lines afterwards. */
struct answer {
	struct buffer lines;
	struct last_line complaint;
	int wait_status;
};

/* 0 once it has ended, -ETIMEDOUT, or why it could not be started. */
int answer_get(const char *const *argv, int64_t timeout_ns, struct answer *answer);
