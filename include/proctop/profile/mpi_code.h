/* Which of a process's code belongs to MPI and the libraries of its network. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/perf/thread_sampler.h"

enum code_kind {
	CODE_UNMAPPED,
	CODE_PROGRAM,
	CODE_MPI,
	CODE_SYSTEM, /* the C library and its like, which both call */
};

struct code_range {
	uint64_t start;
	uint64_t end;
	enum code_kind kind;
};

struct mpi_code {
	ARRAY_OF(struct code_range) ranges; /* in rising order */
	bool has_mpi;
};

/* Takes the lines of /proc/PID/maps in their order. False when memory runs out. */
bool mpi_code_add(struct mpi_code *code, struct span line);
/* A sample in the C library counts for its caller, where the top of the stack shows one. */
enum code_kind mpi_code_kind(const struct mpi_code *code, const struct thread_sample *sample);
