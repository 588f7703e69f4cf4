#include "stack_texts.h"

#include <errno.h>
#include <stdlib.h>

#include "proctop/model/python_stack.h"

enum {
	/* A text ends in "..." once it is this long. */
	THREAD_TEXT_LIMIT = 4096,
	PROCESS_TEXT_LIMIT = 32768,
};

struct text_visitor {
	struct python_visitor base;
	struct stack_texts *texts;
	struct buffer text;
	bool has_failed;
};

static void describe(const struct python_stack *stack, struct buffer *out)
{
	size_t told = 0;

	for (; told < stack->frames.count && out->length < THREAD_TEXT_LIMIT; told++) {
		const struct python_frame *frame = &stack->frames.items[told];

		buffer_printf(out, "%s%s (%s:", told ? PYTHON_CALLED_BY : "",
			      stack->strings.bytes + frame->name,
			      python_file_label(stack->strings.bytes + frame->file));
		if (frame->line)
			buffer_printf(out, "%d)", frame->line);
		else
			buffer_add(out, "?)");
	}
	if (told < stack->frames.count || stack->is_cut)
		buffer_add(out, PYTHON_CALLED_BY "...");
}

static void take(struct python_visitor *base, pid_t tid, const struct python_stack *stack)
{
	struct text_visitor *self = CONTAINER_OF(base, struct text_visitor, base);

	buffer_clear(&self->text);
	if (stack)
		describe(stack, &self->text);
	else
		buffer_add(&self->text, "(it changed too fast to be read)");

	const struct thread_text thread = { tid, text_new(buffer_span(&self->text)) };
	if (self->text.failed || !thread.stack || !ARRAY_PUSH(&self->texts->threads, thread)) {
		text_drop(thread.stack);
		self->has_failed = true;
	}
}

static int compare_tids(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

struct text *stack_texts_of_thread(const struct stack_texts *texts, pid_t tid)
{
	const struct thread_text *thread = ARRAY_FIND(&texts->threads, &tid, compare_tids);

	return thread ? thread->stack : NULL;
}

static void join(struct stack_texts *texts, pid_t pid, struct buffer *out)
{
	buffer_add(out, text_chars(stack_texts_of_thread(texts, pid)));
	for (size_t i = 0; i < texts->threads.count; i++) {
		const struct thread_text *thread = &texts->threads.items[i];

		if (thread->tid == pid)
			continue;
		if (out->length >= PROCESS_TEXT_LIMIT) {
			buffer_add(out, PYTHON_NEXT_THREAD "...");
			return;
		}
		buffer_printf(out, "%s" PYTHON_THREAD_WORD "%d: %s",
			      out->length ? PYTHON_NEXT_THREAD : "", thread->tid,
			      thread->stack->chars);
	}
}

int stack_texts_read(struct stack_texts *texts, struct python_process *process, pid_t pid)
{
	struct text_visitor visitor = { { NULL, take, true }, .texts = texts };
	int result = python_process_walk(process, &visitor.base);

	ARRAY_SORT(&texts->threads, compare_tids);
	buffer_clear(&visitor.text);
	join(texts, pid, &visitor.text);
	if (result == 0 && (visitor.has_failed || visitor.text.failed ||
			    text_update(&texts->of_process, buffer_span(&visitor.text)) < 0))
		result = -ENOMEM;
	buffer_free(&visitor.text);
	return result;
}

void stack_texts_free(struct stack_texts *texts)
{
	for (size_t i = 0; i < texts->threads.count; i++)
		text_drop(texts->threads.items[i].stack);
	free(texts->threads.items);
	text_drop(texts->of_process);
	*texts = (struct stack_texts){ 0 };
}
