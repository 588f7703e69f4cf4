/*
 * Writes one run of a recorder on a made-up node (support/made_node.h) to standard output, so that
 * tests can replay days that never happened. The node has booted 1000 s before the first sample.
 *
 * usage: made_recording HOST BOOT_ID START_MS SAMPLES INTERVAL_MS BUSY_PERCENT PROCESSES ACTIVE
 *                       STUCK_FROM STUCK_TO [JOB]
 *
 * ACTIVE processes beyond the ranks run a little in every interval. PID 2 is in state D from one
 * sample to before the other, counted from 0. Used memory rises from a quarter to a half.
 */
#include <stdlib.h>
#include <unistd.h>

#include "proctop/archive/encoder.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"
#include "support/made_node.h"
#include "support/random.h"

#define UPTIME_NS (1000 * NS_PER_S)

enum {
	ARGUMENT_COUNT = 11,
	SAMPLES_UNTIL_STUCK = 7,
};

struct plan {
	struct made_node node;
	const char *boot_id;
	int64_t start_ns;
	int64_t samples;
	int64_t interval_ns;
	size_t active;
	int64_t stuck_from;
	int64_t stuck_to;
	uint64_t seed;
};

static void change(struct task **task, enum field field, int64_t number)
{
	struct task draft;

	task_copy(&draft, *task);
	task_set(&draft, field, number);
	if (task_commit(task, &draft) < 0)
		abort();
	task_clear(&draft);
}

static struct snapshot *sample(struct plan *plan, int64_t index, const struct snapshot *before)
{
	struct snapshot *made =
		made_node_sample(&plan->node, UPTIME_NS + index * plan->interval_ns, before);
	struct task **tasks = made->processes->tasks;
	const double used = 0.25 + 0.25 * (double)index / (double)plan->samples;

	made->wall_ns = plan->start_ns + index * plan->interval_ns;
	span_copy(span_of(plan->boot_id), made->boot_id, sizeof made->boot_id);
	made->system[SYSTEM_MEM_AVAILABLE].number =
		made->system[SYSTEM_MEM_TOTAL].number * (1 - used);
	made->system[SYSTEM_MEM_FREE] = made->system[SYSTEM_MEM_AVAILABLE];
	change(tasks, FIELD_STATE, index >= plan->stuck_from && index < plan->stuck_to ? 'D' : 'S');
	for (size_t i = MADE_CPUS + 1; i <= MADE_CPUS + plan->active && i < plan->node.processes;
	     i++)
		change(&tasks[i], FIELD_CPU_TIME,
		       tasks[i]->fields[FIELD_CPU_TIME] + 1 + random_below(&plan->seed, 100000));
	return made;
}

static int record(struct plan *plan, struct encoder *encoder)
{
	struct snapshot *before = NULL;
	struct buffer out = { 0 };
	int result = 0;

	for (int64_t i = 0; i < plan->samples && result == 0; i++) {
		struct snapshot *now = sample(plan, i, before);
		const bool is_stuck =
			i >= plan->stuck_from + SAMPLES_UNTIL_STUCK && i < plan->stuck_to;

		buffer_clear(&out);
		result = encoder_add(encoder, now, is_stuck, &out);
		if (result == 0)
			result = file_write(STDOUT_FILENO, buffer_span(&out));
		snapshot_drop(before);
		before = now;
	}
	snapshot_drop(before);
	buffer_free(&out);
	return result;
}

static int64_t number(const char *text)
{
	return strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
	if (argc != ARGUMENT_COUNT && argc != ARGUMENT_COUNT + 1)
		return 2;

	struct plan plan = {
		.node = { .name = argv[1],
			  .busy_percent = (int)number(argv[6]),
			  .processes = (size_t)number(argv[7]),
			  .uid = 1000,
			  .job = argv[ARGUMENT_COUNT] },
		.boot_id = argv[2],
		.start_ns = number(argv[3]) * NS_PER_MS,
		.samples = number(argv[4]),
		.interval_ns = number(argv[5]) * NS_PER_MS,
		.active = (size_t)number(argv[8]),
		.stuck_from = number(argv[9]),
		.stuck_to = number(argv[10]),
	};
	struct encoder *encoder = encoder_new(encoder_new_run(), 0);
	const int result = encoder ? record(&plan, encoder) : -1;

	encoder_free(encoder);
	return result < 0;
}
