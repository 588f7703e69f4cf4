#include "rig.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"
#include "support/test.h"

enum {
	PATIENCE_MS = 60000
};

_Atomic int64_t rig_time_ns;
void (*_Atomic rig_on_clock)(void);

static int64_t read_clock(void)
{
	void (*const hook)(void) = rig_on_clock;

	if (hook)
		hook();
	return rig_time_ns;
}

int rig_setup(void **state)
{
	struct rig *rig = calloc(1, sizeof *rig);

	assert_non_null(rig);
	rig->tree = tree_new();
	rig_time_ns = 1000 * NS_PER_S;
	rig_on_clock = NULL;
	tree_write(rig->tree, "cpu0 1 2 3 4 5 6 7 8\ncpu1 1 2 3 4 5 6 7 8\n", "proc/stat");
	tree_write(rig->tree, "MemTotal: 8 kB\nMemAvailable: 4 kB\n", "proc/meminfo");
	*state = rig;
	return 0;
}

int rig_teardown(void **state)
{
	struct rig *rig = *state;

	rig_close(rig);
	tree_free(rig->tree);
	free(rig);
	return 0;
}

void rig_write_process(const struct rig *rig, pid_t pid, int ticks)
{
	const struct tree *tree = rig->tree;
	char text[256];

	string_printf(text, sizeof text,
		      "%d (worker) S 1 0 0 0 0 0 0 0 0 0 %d 0 0 0 20 0 1 0 100 4096 100\n", pid,
		      ticks);
	tree_write(tree, text, "proc/%d/stat", pid);
	tree_write(tree, string_printf(text, sizeof text, "Pss: %d kB\n", ticks),
		   "proc/%d/smaps_rollup", pid);
	tree_write(tree, string_printf(text, sizeof text, "rchar: %d\n", ticks), "proc/%d/io", pid);
	tree_write(tree, "Uid: 0 0 0 0\nVmSwap: 4 kB\nCpus_allowed_list: 0-1\n", "proc/%d/status",
		   pid);
	tree_write(tree, "200 100 40 1 0 1 0\n", "proc/%d/statm", pid);
	tree_write(tree, "0::/job\n", "proc/%d/cgroup", pid);
	tree_write(tree, "worker --fast", "proc/%d/cmdline", pid);
	tree_symlink(tree, "..", "proc/%d/task/%d", pid, pid);
}

static void send_demand(struct rig *rig)
{
	demand_seal(&rig->demand);
	assert_int_equal(rig->source->ops->demand(rig->source, &rig->demand, ++rig->serial), 0);
}

void rig_open(struct rig *rig, const char *root, proc_file_set of_all)
{
	const struct live_options options = { .root = root, .now_ns = read_clock };
	struct error error;

	assert_int_equal(live_open(&options, &rig->source, &error), 0);
	rig->demand.of_all = of_all;
	rig->demand.delay_ns = NS_PER_S;
	send_demand(rig);
}

void rig_focus(struct rig *rig, pid_t pid, proc_file_set proc_files)
{
	const struct want want = { pid, 0, proc_files, URGENCY_FOCUSED, 0 };

	assert_true(ARRAY_PUSH(&rig->demand.wants, want));
	send_demand(rig);
}

void rig_close(struct rig *rig)
{
	char wakeup[32];

	if (!rig->source)
		return;
	string_printf(wakeup, sizeof wakeup, "/proc/self/fd/%d", rig->source->ready_fd);
	rig->source->ops->close(rig->source);
	for (int waited_ms = 0; access(wakeup, F_OK) == 0; waited_ms++) {
		assert_true(waited_ms < PATIENCE_MS);
		poll(NULL, 0, 1);
	}
	snapshot_drop(rig->now);
	snapshot_drop(rig->before);
	demand_free(&rig->demand);
	*rig = (struct rig){ .tree = rig->tree };
}

static int take(const struct rig *rig, struct snapshot **snapshot)
{
	struct pollfd ready = { .fd = rig->source->ready_fd, .events = POLLIN };
	int result;

	while ((result = rig->source->ops->take(rig->source, snapshot)) == -EAGAIN)
		assert_int_equal(poll(&ready, 1, PATIENCE_MS), 1);
	return result;
}

int rig_try_sample(struct rig *rig, int64_t elapsed_ns)
{
	const int64_t time_ns = atomic_fetch_add(&rig_time_ns, elapsed_ns) + elapsed_ns;
	struct snapshot *snapshot = NULL;

	rig->source->ops->advance(rig->source);
	do {
		snapshot_drop(snapshot);

		const int result = take(rig, &snapshot);
		if (result < 0)
			return result;
	} while (snapshot->time_ns != time_ns || snapshot->unfinished_ns);
	snapshot_drop(rig->before);
	rig->before = rig->now;
	rig->now = snapshot;
	return 0;
}

void rig_sample(struct rig *rig, int64_t elapsed_ns)
{
	assert_int_equal(rig_try_sample(rig, elapsed_ns), 0);
}

const struct task *rig_task(const struct rig *rig, pid_t pid)
{
	const struct task *task = task_list_find(rig->now->processes, pid, 0);

	assert_non_null(task);
	return task;
}
