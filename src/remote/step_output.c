/* Sorts what srun prints: each task's lines go to its link, and srun's own name the lost nodes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "escape.h"
#include "proctop/base/clock.h"
#include "step.h"

#define LEAST_GRACE_NS NS_PER_S

static struct step_task *find_task(struct step *step, struct span node)
{
	for (size_t i = 0; i < step->count; i++)
		if (span_is(node, step->tasks[i].link->target.name))
			return &step->tasks[i];
	return NULL;
}

/* Slurm chooses the tasks' numbers. The launch goes on for as long as nodes keep coming. */
static void place_task(struct step *step, struct step_task *task, struct span node,
		       const struct link_terms *terms, int64_t now_ns)
{
	struct step_task *named = find_task(step, node);

	if (!named || named->state != TASK_LAUNCHING)
		return;

	const struct step_task displaced = *task;
	*task = (struct step_task){ named->link, TASK_IDLE };
	if (named != task)
		*named = displaced;
	step->deadline_ns = now_ns + CLAMP(terms->timeout_ns / 2, LEAST_GRACE_NS, 30 * NS_PER_S);
}

static void end_agent(struct step *step, struct step_task *task, uint64_t status, int64_t now_ns)
{
	if (task->state == TASK_SERVING && task->link->phase != LINK_RESTING)
		link_end(task->link, W_EXITCODE((int)(status & 0xFF), 0), now_ns);
	task->state = TASK_IDLE;
	if (!status) /* the task ends with it */
		step_lose(step, task, NULL, now_ns);
}

static void take_agent_line(struct link *link, struct span line, const struct link_terms *terms,
			    int64_t now_ns)
{
	char bytes[STEP_LINE_SIZE];

	if (span_strip_prefix(&line, ESCAPED_LEAD))
		link_take_output(link, terms, unescape_line(line, bytes), now_ns);
	else if (frame_header_parse(line, &(struct frame_header){ 0 }) != -EBADMSG && line.length)
		link_fail(
			link,
			&(struct error){
				"its proctop is too old for -A: update it, or give --remote-path" },
			now_ns);
	else
		link_take_complaint(link, line);
}

static void take_task_line(struct step *step, struct step_task *task, struct span line,
			   const struct link_terms *terms, int64_t now_ns)
{
	uint64_t status;

	if (step->is_launching && span_strip_prefix(&line, LAUNCHER_NODE_LEAD)) {
		if (task->state != TASK_IDLE)
			place_task(step, task, line, terms, now_ns);
	} else if (step->is_launching) {
		last_line_add_line(&step->complaint, line);
	} else if (task->link->step != step || task->state == TASK_LOST) {
		step->backlog++; /* only the end of the step stops a flood */
	} else if (span_strip_prefix(&line, LAUNCHER_EXIT_LEAD) && span_to_u64(line, &status)) {
		end_agent(step, task, status, now_ns);
	} else if (task->state == TASK_SERVING && task->link->phase != LINK_RESTING) {
		take_agent_line(task->link, line, terms, now_ns);
	}
}

/* What follows the words; empty if they are not there. */
static struct span after(struct span line, const char *words)
{
	const char *found = memmem(line.at, line.length, words, strlen(words));

	return span_after(line, found ? (size_t)(found - line.at) + strlen(words) : line.length);
}

/*
 * "Task launch for StepId=4.0 failed on node n3: ...", "n[2-3]: tasks 1-2: Killed" or "Node failure
 * on n3". A launch that fails kills the tasks of the nodes that are well.
 */
static struct span nodes_at_fault(struct span error, bool is_launching)
{
	struct span rest = error;

	if (is_launching)
		rest = after(error, " failed on node ");
	else if (!span_strip_prefix(&rest, "Node failure on ") && !after(error, ": task").length)
		return span_of("");
	return span_cut(&rest, ':');
}

static void take_srun_line(struct step *step, struct span line, int64_t now_ns)
{
	target_array nodes = { 0 };
	struct error cause;

	targets_add_list(&nodes, nodes_at_fault(after(line, "srun: error: "), step->is_launching),
			 0, &cause);
	error_set(&cause, "%.*s", SPAN_ARG(line));
	for (size_t i = 0; i < nodes.count; i++) {
		struct step_task *task = find_task(step, span_of(nodes.items[i].name));

		if (task && (step->is_launching || task->link->step == step))
			step_lose(step, task, &cause, now_ns);
	}
	if (!nodes.count)
		last_line_add_line(&step->complaint, line);
	free(nodes.items);
}

/* A task's line starts with its number, as in " 7: ". */
static void take_line(struct step *step, struct span line, const struct link_terms *terms,
		      int64_t now_ns)
{
	struct span rest = line;
	uint64_t number;

	if (span_to_u64(span_trim(span_cut(&rest, ':')), &number) && number < step->count &&
	    span_strip_prefix(&rest, " "))
		take_task_line(step, &step->tasks[number], rest, terms, now_ns);
	else
		take_srun_line(step, line, now_ns);
}

void step_take_output(struct step *step, enum child_fd stream, struct span bytes,
		      const struct link_terms *terms, int64_t now_ns)
{
	struct partial_line *line = &step->lines[stream];

	for (size_t i = 0; i < bytes.length; i++) {
		if (bytes.at[i] == '\n') {
			take_line(step, (struct span){ line->text, line->length }, terms, now_ns);
			line->length = 0;
		} else if (line->length < sizeof line->text) {
			line->text[line->length++] = bytes.at[i];
		}
	}
}
