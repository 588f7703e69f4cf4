#include "python_target.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

#define FIRST_PATIENCE_NS (5 * NS_PER_MS)
#define LONGEST_PATIENCE_NS NS_PER_S
#define OTHERS_EVERY_NS (100 * NS_PER_MS)
/* A CPU clock moves only at the scheduler's ticks, which a nohz_full CPU has once a second. */
#define ASLEEP_AFTER_NS (2 * NS_PER_S)

enum {
	CHILDREN_LIMIT = 1 << 20,
	/* Fields of `stat`, counted from the state. */
	STAT_USER_TIME = 11,
	STAT_SYSTEM_TIME = 12,
	STAT_CPU = 36,
};

struct thread_visitor {
	struct python_visitor base;
	struct python_target *target;
	struct target_visit *visit;
	struct buffer stat;
	struct span name; /* of the thread, in that */
	uint64_t thread_time;
};

static struct thread_visitor *thread_visitor_of(struct python_visitor *base)
{
	return CONTAINER_OF(base, struct thread_visitor, base);
}

static bool wants_thread(struct python_visitor *base, pid_t tid)
{
	struct thread_visitor *self = thread_visitor_of(base);
	uint64_t numbers[STAT_CPU + 1] = { 0 };
	char path[64];

	string_printf(path, sizeof path, "%d/task/%d/stat", self->target->pid, tid);
	if (file_read_record(self->visit->proc_fd, path, 4096, &self->stat) < 0)
		return false;

	struct span rest = buffer_span(&self->stat);
	span_cut(&rest, '(');

	const char *end = memrchr(rest.at, ')', rest.length);
	if (!end)
		return false;
	self->name = (struct span){ rest.at, (size_t)(end - rest.at) };
	rest = span_after(rest, self->name.length + 1);

	const bool runs = span_is(span_word(&rest), "R");
	for (size_t i = 1; i < ARRAY_SIZE(numbers); i++)
		span_to_u64(span_word(&rest), &numbers[i]);
	self->thread_time += numbers[STAT_USER_TIME] + numbers[STAT_SYSTEM_TIME];
	if (tid == self->target->pid)
		self->visit->was_short |= text_update(&self->target->name, self->name) < 0;
	return runs && self->visit->wants(self->visit, tid, (int)numbers[STAT_CPU]);
}

static void take_stack(struct python_visitor *base, pid_t tid, const struct python_stack *stack)
{
	struct thread_visitor *self = thread_visitor_of(base);
	const struct profile_thread thread = { self->target->pid, tid, text_new(self->name),
					       .process_name = self->target->name };

	if (thread.name)
		self->visit->take(self->visit, thread, stack);
	self->visit->was_short |= !thread.name;
	text_drop(thread.name);
}

static void sample(struct python_target *target, struct target_visit *visit)
{
	struct thread_visitor visitor = { { wants_thread, take_stack, false },
					  target,
					  .visit = visit };
	const int result = python_process_walk(target->process, &visitor.base);

	buffer_free(&visitor.stat);
	visit->was_short |= error_is_shortage(result);
	if (result == -EAGAIN)
		visit->take(visit, (struct profile_thread){ 0 }, NULL);
	if (result == -ESRCH) {
		python_process_free(target->process);
		target->process = NULL;
		target->patience_ns = 0;
	}
	/* When a thread comes or goes, the sum says nothing. */
	const int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	const int64_t grown_ns = (int64_t)(visitor.thread_time - target->thread_time) * tick_ns;
	visit->python_cpu_ns = result == 0 && target->thread_time && grown_ns >= 0 &&
					       grown_ns <= visit->cpu_ns + OTHERS_EVERY_NS
				       ? grown_ns
				       : visit->cpu_ns;
	target->thread_time = visitor.thread_time;
}

static void examine(struct python_target *target, struct target_visit *visit)
{
	char text[64];
	char path[32];
	const int result =
		python_process_find(visit->proc_fd, target->pid, &target->process, &visit->refusal);

	target->examined_ns = visit->now_ns;
	target->examined_cpu_ns = target->cpu_ns;
	/* The kernel logs each refusal. */
	target->patience_ns =
		visit->refusal.text[0]
			? INT64_MAX
			: CLAMP(2 * target->patience_ns, FIRST_PATIENCE_NS, LONGEST_PATIENCE_NS);
	visit->was_short |= error_is_shortage(result);
	if (result < 0)
		return;
	string_printf(path, sizeof path, "%d/comm", target->pid);
	if (file_read_value(visit->proc_fd, path, text, sizeof text) < 0 ||
	    text_update(&target->name, span_of(text)) < 0) {
		python_process_free(target->process);
		target->process = NULL;
	}
}

static void list_children(struct python_target *target, struct target_visit *visit)
{
	struct buffer text = { 0 };
	int_array tids = { 0 };
	char path[64];

	target->listed_cpu_ns = target->cpu_ns;
	target->listed_last_pid = visit->last_pid;
	dir_list_numbers(visit->proc_fd, string_printf(path, sizeof path, "%d/task", target->pid),
			 &tids);
	for (size_t i = 0; i < tids.count; i++) {
		uint64_t child;

		string_printf(path, sizeof path, "%d/task/%d/children", target->pid, tids.items[i]);
		if (file_read(visit->proc_fd, path, CHILDREN_LIMIT, &text) < 0)
			continue;
		for (struct span rest = buffer_span(&text); span_numbers(&rest, &child, 1);)
			visit->was_short |= !ARRAY_PUSH(&visit->children, (int)child);
	}
	buffer_free(&text);
	free(tids.items);
}

static bool read_clock(struct python_target *target, struct target_visit *visit)
{
	const bool is_first = !target->seen_ns;
	const int64_t cpu_ns = is_first && clock_getcpuclockid(target->pid, &target->clock) != 0
				       ? -ESRCH
				       : clock_read_ns(target->clock);

	if (cpu_ns < target->cpu_ns) /* or the PID is another's by now */
		return false;
	if (cpu_ns > target->cpu_ns)
		target->ran_ns = visit->now_ns;
	if (is_first)
		target->examined_cpu_ns = visit->spares_sleepers ? cpu_ns : -1;
	visit->cpu_ns = is_first ? 0 : cpu_ns - target->cpu_ns;
	target->cpu_ns = cpu_ns;
	target->seen_ns = visit->now_ns;
	return true;
}

bool python_target_is_due(const struct python_target *target, int64_t now_ns)
{
	return target->process || !target->seen_ns ||
	       now_ns - target->seen_ns >= (target->examined_ns
						    ? MIN(target->patience_ns, OTHERS_EVERY_NS)
						    : OTHERS_EVERY_NS);
}

void python_target_visit(struct python_target *target, struct target_visit *visit)
{
	target->has_ended = !read_clock(target, visit);
	if (target->has_ended)
		return;
	if (!target->process && target->cpu_ns != target->examined_cpu_ns &&
	    visit->now_ns - target->examined_ns >= target->patience_ns)
		examine(target, visit);
	if (target->process && visit->now_ns - target->ran_ns < ASLEEP_AFTER_NS)
		sample(target, visit);
	if (visit->last_pid != target->listed_last_pid && target->cpu_ns != target->listed_cpu_ns)
		list_children(target, visit);
}

void python_target_clear(struct python_target *target)
{
	python_process_free(target->process);
	text_drop(target->name);
}
