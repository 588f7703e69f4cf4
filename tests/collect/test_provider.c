/*
 * A new provider, which knows only provider.h. The Makefile links it with a copy of providers.c
 * that has one more line. It gives each process a figure from a file, at its own pace.
 */
#include <fcntl.h>

#include "collect/core/provider.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "rig.h"
#include "support/test.h"

#define PERIOD_NS (5 * NS_PER_S)

struct example {
	struct provider_context context;
	uint64_t bytes;
	enum status status;
};

struct example_process {
	int64_t first_bytes; /* when the process was first seen */
};

static struct example *example_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct example, context);
}

static void take_file(struct provider_context *context, const struct quick_read *read, int result,
		      struct span text)
{
	(void)read;
	example_of(context)->status = status_of_errno(result);
	span_to_u64(text, &example_of(context)->bytes);
}

static void sample(struct provider_context *context)
{
	context_read(context, (struct quick_read){ take_file, .path = "example" });
}

static void stamp(struct provider_context *context, struct proc_entry *proc, struct want want)
{
	struct example_process *own = context_process_state(context, proc);
	const int64_t bytes = (int64_t)example_of(context)->bytes;
	struct task draft;

	(void)want;
	own->first_bytes = own->first_bytes ? own->first_bytes : bytes;
	task_copy(&draft, proc->task);
	task_set(&draft, FIELD_DATA_LIMIT, bytes - own->first_bytes);
	task_set_status(&draft, FROM_LIMITS, example_of(context)->status, context->sample_ns);
	context_commit(context, proc, &draft);
}

static void update(struct provider_context *context)
{
	context_each_wanted(context, FROM_STAT, stamp);
}

const struct provider example_provider = {
	.state_size = sizeof(struct example),
	.process_state_size = sizeof(struct example_process),
	.period_ns = PERIOD_NS,
	.sample = sample,
	.update = update,
};

static void start(struct rig *rig)
{
	rig_write_process(rig, 7, 1);
	tree_write(rig->tree, "100", "proc/example");
	rig_open(rig, rig->tree->root, PROC_FILE(FROM_STAT));
	rig_sample(rig, NS_PER_S);
}

static void it_fills_a_sleepers_field_at_its_own_pace(void **state)
{
	struct rig *rig = *state;

	start(rig);
	tree_write(rig->tree, "130", "proc/example");
	rig_sample(rig, PERIOD_NS - 1);
	assert_int_equal(task_field(rig_task(rig, 7), FIELD_DATA_LIMIT), 0);
	rig_write_process(rig, 8, 1);
	rig_sample(rig, 1);
	assert_int_equal(task_field(rig_task(rig, 7), FIELD_DATA_LIMIT), 30);
	assert_int_equal(task_field(rig_task(rig, 8), FIELD_DATA_LIMIT), 0);
}

static void a_read_that_hangs_is_an_error_to_it_and_the_others_go_on(void **state)
{
	struct rig *rig = *state;

	start(rig);
	tree_fifo(rig->tree, "proc/example");
	rig_sample(rig, PERIOD_NS);
	assert_int_equal(task_status(rig_task(rig, 7), FIELD_DATA_LIMIT), STATUS_BLOCKED);
	assert_true(rig->now->restrictions.node_is_blocked);
	assert_true(value_is_known(rig->now->system[SYSTEM_MEM_TOTAL]));
	file_close(openat(rig->tree->fd, "proc/example", O_WRONLY | O_CLOEXEC));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(it_fills_a_sleepers_field_at_its_own_pace),
		WITH_RIG(a_read_that_hangs_is_an_error_to_it_and_the_others_go_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
