/* The live source on a made-up tree, with a clock that only the test moves. */
#pragma once

#include <stdatomic.h>

#include "proctop/collect/live.h"
#include "support/tree.h"

struct rig {
	struct tree *tree;
	struct source *source;
	struct demand demand;
	uint64_t serial;
	struct snapshot *now;
	struct snapshot *before;
};

/* The source's clock takes no argument, so these are shared by all rigs. */
extern _Atomic int64_t rig_time_ns;
/* If set, the source's threads call it at each look at the clock. */
extern void (*_Atomic rig_on_clock)(void);

/* cmocka fixtures: *state is the rig. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* A sleeper of 100 pages, with `ticks` of CPU time and as many KiB of PSS and bytes read. */
void rig_write_process(const struct rig *rig, pid_t pid, int ticks);

/* Opens the tree, or the real /proc for a NULL root, and asks this of every process. */
void rig_open(struct rig *rig, const char *root, proc_file_set of_all);
/* Waits until the source has freed itself. */
void rig_close(struct rig *rig);
void rig_focus(struct rig *rig, pid_t pid, proc_file_set proc_files);

/* Moves the clock, and takes a sample with all its slow reads; 0 or why it failed. */
int rig_try_sample(struct rig *rig, int64_t elapsed_ns);
void rig_sample(struct rig *rig, int64_t elapsed_ns);

/* In the last sample; a missing one fails the test. */
const struct task *rig_task(const struct rig *rig, pid_t pid);
