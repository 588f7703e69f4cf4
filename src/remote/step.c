#include "step.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/remote/protocol.h"

/* Longer than srun itself waits for the controller. */
#define LAUNCH_TIMEOUT_NS (35 * NS_PER_S)
#define REAPING_STEP_NS NS_PER_S
#define REPLACE_AGAIN_NS (10 * NS_PER_S)

enum {
	/*
	 * srun keeps its input for a task that has ended or hangs, and stops reading for all tasks
	 * once it holds 2,048 messages.
	 */
	BACKLOG_LIMIT = 1000,
	MESSAGE_SIZE = 1024,
};

void step_lose(struct step *step, struct step_task *task, const struct error *cause, int64_t now_ns)
{
	struct link *link = task->link;

	if (task->state == TASK_LOST)
		return;
	task->state = TASK_LOST;
	step->backlog = MAX(step->backlog, 1); /* the count begins */
	if (link->next_step == step)
		link->next_step = NULL;
	if (link->step == step || cause)
		link->step = NULL;
	if (cause)
		link_fail(link, cause, now_ns);
}

static size_t count_tasks(const struct step *step, enum task_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < step->count; i++)
		count += step->tasks[i].state == state;
	return count;
}

/*
 * One node that does not take its task spoils the launch for all, so the others are free to go at
 * once without it. Where no node took one, those that an older step serves stay there for a while.
 */
static void give_up_launch(struct step *step, const struct error *cause, int64_t now_ns)
{
	const bool knows_culprit = count_tasks(step, TASK_LOST);
	const bool has_reached_any = count_tasks(step, TASK_IDLE);

	for (size_t i = 0; i < step->count; i++) {
		struct step_task *task = &step->tasks[i];
		bool is_blamed = task->state == TASK_LAUNCHING && !knows_culprit;

		if (is_blamed && !has_reached_any && task->link->step) {
			task->link->step->replace_ns = now_ns + REPLACE_AGAIN_NS;
			is_blamed = false;
		}
		if (has_reached_any)
			task->link->missed_launch = task->state != TASK_IDLE;
		step_lose(step, task, is_blamed ? cause : NULL, now_ns);
	}
	step->is_launching = false;
}

static void finish_launch(struct step *step)
{
	for (size_t i = 0; i < step->count; i++) {
		step->tasks[i].link->step = step;
		step->tasks[i].link->next_step = NULL;
		step->tasks[i].link->missed_launch = false;
	}
	step->is_launching = false;
}

struct step *step_launch(struct step_task *tasks, size_t count, struct link_terms *terms,
			 int64_t now_ns)
{
	struct step begun = { .is_launching = true,
			      .deadline_ns = now_ns + LAUNCH_TIMEOUT_NS,
			      .replace_ns = INT64_MAX,
			      .count = count,
			      .tasks = tasks };
	struct step *step = malloc(sizeof *step);
	struct buffer nodes = { 0 };
	struct error cause;

	for (size_t i = 0; i < count; i++)
		buffer_printf(&nodes, "%s%s", i ? "," : "", tasks[i].link->target.name);

	const int result = !step || nodes.failed
				   ? -ENOMEM
				   : launcher_start_step(&terms->launcher, &tasks[0].link->target,
							 buffer_string(&nodes), count, &begun.srun);
	buffer_free(&nodes);
	if (result < 0) {
		error_set(&cause, "cannot start srun here: %s; check ulimit -n and -u",
			  error_name(result));
		give_up_launch(&begun, &cause, now_ns);
		free(tasks);
		free(step);
		return NULL;
	}
	*step = begun;
	for (size_t i = 0; i < count; i++)
		tasks[i].link->next_step = step;
	return step;
}

void step_free(struct step *step)
{
	child_stop(&step->srun, 0);
	buffer_free(&step->unsent);
	free(step->tasks);
	free(step);
}

static void steer_task(struct step *step, size_t number, const struct link_terms *terms,
		       int64_t now_ns)
{
	struct step_task *task = &step->tasks[number];
	const bool is_resting = task->link->phase == LINK_RESTING;
	const bool is_due = link_is_due(task->link, now_ns);

	if (task->link->step != step || (task->state == TASK_STOPPING && is_due)) {
		step_lose(step, task, NULL, now_ns);
	} else if (task->state == TASK_SERVING && is_resting) {
		protocol_write_stop(number, &step->unsent);
		task->state = TASK_STOPPING;
	} else if (task->state == TASK_IDLE && (is_due || !is_resting)) {
		buffer_printf(&step->unsent, LAUNCHER_START_WORD " %zu\n", number);
		link_begin(task->link, terms, now_ns);
		task->state = TASK_SERVING;
	}
}

static struct span orders_of(const struct step *step, size_t number)
{
	const bool is_serving = number < step->count && step->tasks[number].state == TASK_SERVING;

	return is_serving ? buffer_span(&step->tasks[number].link->unsent) : span_of("");
}

/* Every node gets every byte, so what is the same for a run of tasks goes once. */
static void gather_orders(struct step *step)
{
	for (size_t first = 0, end; first < step->count; first = end) {
		const struct span orders = orders_of(step, first);

		end = first + 1;
		if (!orders.length)
			continue;
		while (span_equals(orders, orders_of(step, end)))
			end++;
		protocol_write_address(first, end - 1, &step->unsent);
		buffer_add_span(&step->unsent, orders);
		for (size_t i = first; i < end; i++)
			link_note_sent(step->tasks[i].link, orders.length);
	}
}

static void lose_all(struct step *step, const struct error *cause, int64_t now_ns)
{
	if (step->is_launching)
		give_up_launch(step, cause, now_ns);
	for (size_t i = 0; i < step->count; i++)
		step_lose(step, &step->tasks[i], step->tasks[i].link->step == step ? cause : NULL,
			  now_ns);
}

static void write_unsent(struct step *step, int64_t now_ns)
{
	const ssize_t sent =
		write(step->srun.fds[CHILD_INPUT], step->unsent.bytes, step->unsent.length);

	if (sent < 0 && errno != EAGAIN) /* its output will end too, and tell why */
		step->unsent.length = 0;
	if (sent <= 0)
		return;
	buffer_shift(&step->unsent, (size_t)sent);
	if (step->backlog)
		step->backlog += 1 + (size_t)sent / MESSAGE_SIZE;
	if (step->backlog > BACKLOG_LIMIT && step->replace_ns == INT64_MAX)
		step->replace_ns = now_ns;
}

static bool has_nodes(const struct step *step)
{
	return count_tasks(step, TASK_LOST) < step->count;
}

void step_send(struct step *step, const struct link_terms *terms, int64_t now_ns)
{
	const bool has_room = !step->unsent.length;

	if (step->is_launching)
		return;
	for (size_t i = 0; i < step->count; i++)
		steer_task(step, i, terms, now_ns);
	if (has_room)
		gather_orders(step);
	if (step->unsent.failed)
		lose_all(step, &(struct error){ "out of memory on this machine" }, now_ns);
	if (has_nodes(step) && step->unsent.length)
		write_unsent(step, now_ns);
	else if (!has_nodes(step) && step->srun.fds[CHILD_INPUT] >= 0)
		child_stop(&step->srun, SIGTERM);
}

void step_watch(const struct step *step, struct pollfd *fds)
{
	child_watch(&step->srun, step->unsent.length, fds);
}

static void explain(const struct step *step, const char *otherwise, struct error *cause)
{
	error_set(cause, "%s", step->complaint.length ? step->complaint.text : otherwise);
}

bool step_attend(struct step *step, const struct link_terms *terms, const struct pollfd *fds,
		 int64_t now_ns)
{
	char room[CHILD_READ_SIZE];
	struct error cause;

	for (enum child_fd stream = CHILD_OUTPUT; stream <= CHILD_ERRORS; stream++)
		if (fds[stream].revents)
			step_take_output(step, stream, child_read(&step->srun, stream, room), terms,
					 now_ns);
	if (step->srun.fds[CHILD_OUTPUT] < 0 && step->srun.fds[CHILD_ERRORS] < 0) {
		explain(step, "its srun has ended", &cause);
		lose_all(step, &cause, now_ns);
		return !child_reap(&step->srun);
	}
	if (step->is_launching && count_tasks(step, TASK_IDLE) == step->count) {
		finish_launch(step);
	} else if (step->is_launching && now_ns >= step->deadline_ns) {
		explain(step, "srun has started no task there; its slurmd may hang", &cause);
		give_up_launch(step, &cause, now_ns);
	}
	return true;
}

int64_t step_deadline_ns(const struct step *step, int64_t now_ns)
{
	if (!has_nodes(step))
		return now_ns + REAPING_STEP_NS;
	return step->is_launching ? step->deadline_ns : INT64_MAX;
}
