/* For flame-graph tools: a line for each stack, "thread;outermost;...;innermost samples". */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/query/profile.h"
#include "writers.h"

struct stack {
	const char *thread;
	uint32_t call;
	uint64_t samples;
};

typedef ARRAY_OF(struct stack) stack_array;
typedef ARRAY_OF(uint32_t) function_array;

static int compare_stacks(const void *left, const void *right)
{
	const struct stack *a = left;
	const struct stack *b = right;
	const int order = strcmp(a->thread, b->thread);

	return order ? order : COMPARE(a->call, b->call);
}

static bool list_stacks(const struct query *query, stack_array *stacks)
{
	const struct profile *profile = query_profile(query);
	const struct profile_event *event = query_profile_event(query);

	for (size_t i = 0; event && i < profile->counts.count; i++) {
		const struct profile_count *count = &profile->counts.items[i];
		const struct stack stack = { profile->threads.items[count->thread].name->chars,
					     count->call, count->samples };

		if (query_takes_count(query, event, count) && !ARRAY_PUSH(stacks, stack))
			return false;
	}
	ARRAY_SORT(stacks, compare_stacks);
	return true;
}

/* The format has no escapes, and Java's names hold its separator. */
static void write_frame(struct buffer *out, const char *name)
{
	for (struct span rest = span_of(name); rest.length;) {
		buffer_add_span(out, span_cut(&rest, ';'));
		buffer_add(out, rest.length ? ":" : "");
	}
}

static void write_stack(const struct profile *profile, struct stack stack,
			function_array *functions, struct buffer *out)
{
	for (uint32_t call = stack.call; call != PROFILE_ROOT;
	     call = profile->calls.items[call].caller)
		out->failed |= !ARRAY_PUSH(functions, profile->calls.items[call].function);
	write_frame(out, stack.thread);
	while (functions->count) {
		buffer_add(out, ";");
		write_frame(
			out,
			profile->functions.items[functions->items[--functions->count]].name->chars);
	}
	buffer_printf(out, " %" PRIu64 "\n", stack.samples);
}

void folded_write(const struct report *report)
{
	stack_array stacks = { 0 };
	function_array functions = { 0 };

	report->out->failed |= !list_stacks(report->query, &stacks);
	for (size_t i = 0; i < stacks.count; i++) {
		if (i + 1 < stacks.count && !compare_stacks(&stacks.items[i], &stacks.items[i + 1]))
			stacks.items[i + 1].samples += stacks.items[i].samples;
		else
			write_stack(query_profile(report->query), stacks.items[i], &functions,
				    report->out);
	}
	free(stacks.items);
	free(functions.items);
}
