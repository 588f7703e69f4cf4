/* The largest summed PSS that each job and step has been seen to have. */
#pragma once

#include "proctop/derive/process_index.h"
#include "proctop/derive/pss_bounds.h"

struct job_peak {
	uint64_t hash; /* job_hash() or step_hash(), and which of them */
	bool is_of_step;
	struct pss_bounds bounds;
	struct pss_peak peak;
};

/* All zeros is an empty one. */
typedef struct {
	struct job_peak *items;
	size_t count;
	size_t capacity;
	bool has_gap; /* a share was lost for lack of memory, so a peak may be too low */
} job_peaks;

/* For every snapshot, since PSS arrives late. */
void job_peaks_update(job_peaks *peaks, const struct snapshot *now,
		      const struct process_index *processes);
struct value job_peaks_get(const job_peaks *peaks, const struct task *process, bool of_step);
void job_peaks_free(job_peaks *peaks);
