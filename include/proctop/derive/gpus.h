/* What GPUs did in an interval, and what some processes did on them. Busy is in per cent. */
#pragma once

#include "proctop/derive/interval.h"

/* A GPU that is less busy than this is idle. */
#define GPU_LEAST_WORK 1.0

struct value gpu_why_absent(const struct entity *gpu);
/* For a field that is no counter. */
struct value gpu_gauge(const struct entity *gpu, enum gpu_field field);
/* For the three busy times. */
struct value gpu_share(const struct member *gpu, enum gpu_field field);
struct value gpu_watts(const struct member *gpu);
/* Where the driver does not tell by process, a GPU's only client has the GPU's own figure. */
struct value gpu_client_busy(const struct interval *interval, const struct entity *client);
/* NULL where it is not visible. */
const struct task *gpu_client_process(const struct snapshot *now, const struct entity *client);

/* A sum that lacks a part is partial. */
void value_add_part(struct value *sum, struct value part, bool is_first);

/* What some processes have of one GPU. */
struct gpu_holding {
	size_t clients;
	struct value busy;
	struct value mem;
};

/* Gathers the processes of one node. */
struct gpu_tally {
	const struct interval *interval;
	size_t gpu_count;
	size_t processes;
	size_t unread; /* of those: they may be clients that are not listed */
	enum status why_unread;
	struct gpu_holding of[GPU_LIMIT]; /* as in LIST_GPUS */
};

struct gpu_use {
	struct value busy; /* of one GPU */
	struct value mem;
	unsigned held;
	unsigned working; /* of those, or not known to be idle */
};

void gpu_tally_begin(struct gpu_tally *tally, const struct interval *interval);
void gpu_tally_add(struct gpu_tally *tally, const struct task *process);
bool gpu_tally_is_working(const struct gpu_tally *tally, size_t place);
struct gpu_use gpu_tally_sum(const struct gpu_tally *tally);
/* Whether it is sure that no GPU has worked for them beyond those that they hold. */
bool gpu_tally_is_whole(const struct gpu_tally *tally);

/* The GPUs that the job has on this node, given those that it holds. Takes a NULL job too. */
struct value gpu_allocation(const struct entity *job, unsigned held);
