/* The target that takes what srun prints for a step of two nodes. */
#include "fuzz.h"
#include "remote/step.h"
#include "support/test.h"

enum {
	NODE_COUNT = 2
};

static bool seed_step(size_t index, struct buffer *out)
{
	static const char *const seeds[] = {
		"1: @node n1\n0: @node n2\nsrun: error: Task launch failed on node n1: down\n",
		"\1 0: @=a\\@b\\J\n1: proctop: no\n1: @exit 127\nsrun: error: n[1-2]: tasks 0-1: "
		"Killed\n",
		"\1srun: error: Node failure on n2\n0: @exit 0\n",
		NULL,
	};

	return fuzz_seed_from(seeds, index, out);
}

/* The first byte says whether the launch is over. */
static void take_step(const struct fuzz_bench *bench, struct span input)
{
	static const struct remote_target targets[NODE_COUNT] = { { .name = "n1", .job = 1 },
								  { .name = "n2", .job = 1 } };
	const struct link_terms terms = { .patience_ns = 1 };
	struct link links[NODE_COUNT];
	struct step_task tasks[NODE_COUNT];
	struct step step = { .is_launching = !span_strip_prefix(&input, "\1"),
			     .count = NODE_COUNT,
			     .tasks = tasks };

	(void)bench;
	for (unsigned i = 0; i < NODE_COUNT; i++) {
		assert_int_equal(link_init(&links[i], &targets[i], i), 0);
		tasks[i] = (struct step_task){ &links[i],
					       step.is_launching ? TASK_LAUNCHING : TASK_SERVING };
		if (!step.is_launching) {
			links[i].step = &step;
			link_begin(&links[i], &terms, 1);
		}
	}
	step_take_output(&step, CHILD_OUTPUT, input, &terms, 1);
	assert_ptr_not_equal(tasks[0].link, tasks[1].link);
	for (size_t i = 0; i < NODE_COUNT; i++) {
		if (links[i].host.cause)
			fuzz_check_message(text_chars(links[i].host.cause));
		link_free(&links[i]);
	}
}

const struct fuzz_target fuzz_step = { "step", seed_step, take_step };
