/* One libFuzzer program holds every target. tests/fuzz/run drives it. */
#pragma once

#include "perf/fake_kernel.h"
#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

/* What a target may touch: a made-up kernel, and the temporary tree that holds its files. */
struct fuzz_bench {
	const struct tree *tree;
	struct perf_host *perf;
};

struct fuzz_target {
	const char *name;
	/* Adds a sound input to `out`; false past the last. */
	bool (*seed)(size_t index, struct buffer *out);
	void (*take)(const struct fuzz_bench *bench, struct span input);
};

extern const struct fuzz_target fuzz_proc, fuzz_events, fuzz_hosts, fuzz_times, fuzz_config,
	fuzz_orders, fuzz_stream, fuzz_snapshots, fuzz_replay, fuzz_perf_data, fuzz_jit_map,
	fuzz_eh_frame, fuzz_slurm_conf, fuzz_step, fuzz_python, fuzz_sent_profile;

/* For a seed() that has a list of strings, which ends with NULL. */
bool fuzz_seed_from(const char *const *seeds, size_t index, struct buffer *out);
/* Takes up to `count` bytes from the start of the input. */
struct span fuzz_take(struct span *input, size_t count);
/* The same, as a little-endian number. */
uint64_t fuzz_take_number(struct span *input, size_t size);
/* Whatever the input, a message is one line of clean text. */
void fuzz_check_message(const char *message);
