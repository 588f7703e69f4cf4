/* Each allocation of the source of several nodes fails in turn. The node is a shell script. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/model/hosts.h"
#include "proctop/remote/remote.h"
#include "remote/escape.h"
#include "support/alloc_fail.h"
#include "support/made_node.h"
#include "support/test.h"
#include "support/tree.h"

enum {
	SAMPLES = 2,
	PROCESSES = MADE_CPUS + 2,
	SERIAL = 1,
};

struct trial {
	struct tree *tree;
	struct snapshot *samples[SAMPLES];
	target_array targets;
	struct demand demand;
	char ssh[PATH_MAX + 128];
};

static int set_up(void **state)
{
	static struct trial trial;
	const struct made_node node = { "n1", PROCESSES, 50, 1000, 0, NULL };
	struct encoder *encoder = encoder_new(1, 0);
	struct error error;

	trial = (struct trial){ .tree = tree_new(), .demand.of_all = PROC_FILE(FROM_SMAPS) };
	for (size_t i = 0; i < SAMPLES; i++) {
		struct buffer frame = { 0 };
		struct buffer lines = { 0 };

		trial.samples[i] = made_node_sample(&node, (1000 + 10 * (int64_t)i) * NS_PER_S,
						    i ? trial.samples[i - 1] : NULL);
		trial.samples[i]->demand_serial = SERIAL;
		assert_int_equal(encoder_add(encoder, trial.samples[i], -1, &frame), 0);
		tree_write_span(trial.tree, buffer_span(&frame), "%zu", i);
		escape_lines(buffer_span(&frame), &lines);
		tree_write_span(trial.tree, buffer_span(&lines), "%zu.lines", i);
		buffer_free(&lines);
		buffer_free(&frame);
	}
	encoder_free(encoder);
	tree_write(trial.tree,
		   "n=0; while read -r order; do\n"
		   "[ \"$order\" != sample ] || { cat \"${0%/*}/$n\"; n=$((n + 1)); }; done\n",
		   "node");
	string_printf(trial.ssh, sizeof trial.ssh, "sh %s/node", trial.tree->root);
	*state = &trial;
	return targets_add_list(&trial.targets, span_of("n1"), 0, &error);
}

/* The same node, as the task of a step. */
static int set_up_srun(void **state)
{
	const int result = set_up(state);
	struct trial *trial = *state;
	char path[PATH_MAX + 32];

	tree_write(
		trial->tree,
		"#!/bin/sh\necho '0: @node n1'; n=0; while read -r order; do\n"
		"[ \"$order\" != sample ] || { sed 's/^/0: /' \"${0%/*}/$n.lines\"; n=1; }; done\n",
		"srun");
	trial->targets.items[0].job = 1;
	return result ||
	       chmod(string_printf(path, sizeof path, "%s/srun", trial->tree->root), 0700) ||
	       setenv("PATH",
		      string_printf(path, sizeof path, "%s:/usr/bin:/bin", trial->tree->root), 1);
}

static int tear_down(void **state)
{
	struct trial *trial = *state;

	for (size_t i = 0; i < SAMPLES; i++)
		snapshot_drop(trial->samples[i]);
	free(trial->targets.items);
	tree_free(trial->tree);
	return 0;
}

static void check_sample(const struct snapshot *sample, const struct snapshot *truth)
{
	assert_non_null(sample);
	assert_int_equal(sample->time_ns, truth->time_ns);
	assert_int_equal(sample->processes->count, PROCESSES);
	assert_int_equal(sample->lists[LIST_CPUS]->all.count, MADE_CPUS);
	for (size_t i = 0; i < PROCESSES; i++) {
		const struct task *task = sample->processes->tasks[i];
		const struct task *true_task = truth->processes->tasks[i];

		assert_memory_equal(task->fields, true_task->fields, sizeof task->fields);
		assert_string_equal(text_chars(task->texts[TEXT_COMMAND]),
				    text_chars(true_task->texts[TEXT_COMMAND]));
	}
}

/* Returns whether the node is up. */
static bool check_host(const struct trial *trial, const struct host *host)
{
	if (host->state == HOST_UP) {
		check_sample(host->now, trial->samples[1]);
		check_sample(host->before, trial->samples[0]);
		return true;
	}
	assert_int_equal(host->state, HOST_DOWN);
	assert_null(host->now);
	assert_non_null(strstr(text_chars(host->cause), "memory"));
	return false;
}

static bool sample_once(const struct trial *trial, struct source *source)
{
	struct snapshot *snapshot = NULL;
	int result = source->ops->demand(source, &trial->demand, SERIAL);

	source->ops->advance(source);
	while (result != -ENOMEM && !(snapshot && snapshot->sample)) {
		snapshot_drop(snapshot);
		assert_int_equal(poll(&(struct pollfd){ source->ready_fd, POLLIN, 0 }, 1, 30000),
				 1);
		result = source->ops->take(source, &snapshot);
	}

	const bool is_up = snapshot && check_host(trial, &snapshot->hosts->hosts[0]);
	snapshot_drop(snapshot);
	return is_up;
}

/* True for the whole truth; otherwise it has said that memory ran out. */
static bool attempt(const struct trial *trial)
{
	const struct remote_options options = { .targets = &trial->targets,
						.ssh = trial->ssh,
						.program = "",
						.own_path = "",
						.is_patient = true,
						.timeout_ns = 30 * NS_PER_S };
	struct source *source;
	struct error error;
	bool is_whole = false;

	if (remote_open(&options, &source, &error) == 0) {
		is_whole = sample_once(trial, source);
		source->ops->close(source);
	} else if (!strstr(error.text, "memory")) {
		fail_msg("allocation %d: says '%s'", alloc_fail_doomed, error.text);
	}
	while (wait(NULL) > 0) /* the node ends once the source has closed its pipes */
		continue;
	return is_whole;
}

static void test_a_node_is_whole_or_down_for_lack_of_memory(void **state)
{
	for (int lasts = 0; lasts < 2; lasts++) {
		alloc_fail_lasts = lasts;
		for (alloc_fail_doomed = 0;; alloc_fail_doomed += lasts ? 8 : 1) {
			alloc_fail_allocations = 0;

			const bool is_whole = attempt(*state);
			if (alloc_fail_allocations <= alloc_fail_doomed) {
				assert_true(is_whole);
				break;
			}
		}
		assert_true(alloc_fail_doomed > PROCESSES);
	}
	alloc_fail_doomed = -1;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_a_node_is_whole_or_down_for_lack_of_memory,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_a_node_is_whole_or_down_for_lack_of_memory,
						set_up_srun, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
