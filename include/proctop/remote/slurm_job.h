/* Asks Slurm about one job: squeue, and sacct once the controller has forgotten it. */
#pragma once

#include "proctop/base/span.h"
#include "proctop/model/job_record.h"

/* Waits for each of the two for at most that long. `id` is a number, or a name such as "1_7". */
struct job_record slurm_job_ask(const char *id, int64_t timeout_ns);
/* Finds the job among the lines that either has printed. */
struct job_record slurm_job_parse(struct span lines, const char *id);
